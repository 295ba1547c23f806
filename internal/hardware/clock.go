package hardware

import (
	"strconv"
	"time"

	"github.com/vino-bmc/vino-bmc/vm"
)

// The keys of [vm.Machine.Settings] for the BMC's clock.
const (
	SettingClockSkew   = "clock-skew-ms" // how far it is ahead of the host's
	SettingClockOffset = "clock-offset"  // "+02:00", or "Z"
	SettingLastReset   = "manager-reset" // as [FormatTime] writes it
)

// OffsetLayout is the layout of a time zone's offset.
const OffsetLayout = "-07:00"

// Time returns what the clock of a machine's BMC shows at a time of the host's.
func Time(m *vm.Machine, host time.Time) time.Time {
	// A setting that is absent parses to zero: the host's time, in UTC.
	skew, _ := strconv.ParseInt(m.Settings[SettingClockSkew], 10, 64)
	zoned, _ := time.Parse(OffsetLayout, m.Settings[SettingClockOffset])
	_, offset := zoned.Zone()
	return time.UnixMilli(host.UnixMilli() + skew).In(time.FixedZone("", offset))
}

// FormatTime writes UTC as the client last did, since Ironic compares strings.
func FormatTime(m *vm.Machine, t time.Time) string {
	if m.Settings[SettingClockOffset] == "Z" {
		return t.Format(time.RFC3339)
	}
	return t.Format("2006-01-02T15:04:05" + OffsetLayout)
}

// ResetSettings returns the settings that note a reset of a machine's BMC now.
func ResetSettings(m *vm.Machine) map[string]string {
	return map[string]string{SettingLastReset: FormatTime(m, Time(m, time.Now()))}
}
