package hardware

// A Sensor is simulated: its reading follows the power state and nothing else.
type Sensor struct {
	Number int
	Name   string
	// Max ends its range, which starts at zero. Critical is an upper threshold, or zero for none.
	Max, Critical int

	off, on int
}

// The sensors of every machine.
var (
	CPUCelsius   = Sensor{Number: 1, Name: "CPU", Max: 120, Critical: 95, off: 22, on: 48}
	InletCelsius = Sensor{Number: 2, Name: "Inlet", Max: 120, Critical: 45, off: 22, on: 22}
	FanRPM       = Sensor{Number: 3, Name: "System fan", Max: 12000, on: 4200}
	SystemWatts  = Sensor{Number: 4, Name: "System power", Max: 800, off: 8, on: 180}
	LineVolts    = Sensor{Number: 5, Name: "Line voltage", Max: 255, off: 230, on: 230}
)

// Reading returns the sensor's value.
func (s Sensor) Reading(powered bool) int {
	if powered {
		return s.on
	}
	return s.off
}
