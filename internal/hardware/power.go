package hardware

import "strconv"

// SettingPowerLimit is the key of [vm.Machine.Settings] for the most watts that it may draw.
const SettingPowerLimit = "power-limit-watts"

// Limited returns the sensor under the power limit in settings, which only [SystemWatts] obeys.
func (s Sensor) Limited(settings map[string]string) Sensor {
	if limit, err := strconv.Atoi(settings[SettingPowerLimit]); err == nil && s == SystemWatts {
		s.off, s.on = min(s.off, limit), min(s.on, limit)
	}
	return s
}
