package ipmi

import (
	"slices"
	"time"

	"github.com/vino-bmc/vino-bmc/internal/hardware"
	"github.com/vino-bmc/vino-bmc/vm"
)

func init() {
	register(
		command{opcode: 0x0A20, name: "Get SDR Repository Info", level: user, run: getRepositoryInfo},
		command{opcode: 0x0A22, name: "Reserve SDR Repository", level: user, run: reserve},
		command{opcode: 0x0A23, name: "Get SDR", level: user, size: 6, run: getSensorRecord},
		command{opcode: 0x0427, name: "Get Sensor Thresholds", level: user, size: 1, run: withSensor(getThresholds)},
		command{opcode: 0x042D, name: "Get Sensor Reading", level: user, size: 1, live: true, run: withSensor(getReading)},
		command{opcode: 0x2C02, name: "Get Power Reading", level: user, size: 1, live: true, run: getPowerReading},
	)
}

const (
	// recordFormat is the version of sensor records and of the event log.
	recordFormat = 0x51
	canReserve   = 0x02
	// firstRecord and lastRecord stand for an ID. The second also ends a list.
	firstRecord = 0x0000
	lastRecord  = 0xFFFF

	upperCritical = 0x10
)

// reserve hands out a reservation that is never checked: a record does not
// change, and some clients invent theirs.
var reserve = always(1, 0)

// sensor adds IPMI's numbers for what is measured, where, and in which unit.
type sensor struct {
	hardware.Sensor
	kind, entity, unit byte
	// step is the value of one unit of a reading, which has to fit a byte.
	step int
}

var sensors = []sensor{
	{hardware.CPUCelsius, 0x01, 0x03, 1, 1},   // temperature, processor, degrees C
	{hardware.InletCelsius, 0x01, 0x37, 1, 1}, // temperature, air inlet, degrees C
	{hardware.FanRPM, 0x04, 0x1D, 18, 50},     // fan, fan, RPM
	{hardware.SystemWatts, 0x03, 0x07, 6, 4},  // current, system board, watts
	{hardware.LineVolts, 0x02, 0x0A, 4, 1},    // voltage, power supply, volts
}

func (s sensor) raw(value int) byte { return byte(value / s.step) }

func (s sensor) thresholds() byte {
	if s.Critical == 0 {
		return 0
	}
	return upperCritical
}

// record returns a Full Sensor Record. Its ID is the sensor's number.
func (s sensor) record() []byte {
	const headerSize, fixedSize = 5, 47
	b := append(make([]byte, fixedSize), textField(s.Name)...)
	le.PutUint16(b, uint16(s.Number))
	b[2], b[3], b[4] = recordFormat, 0x01, byte(len(b)-headerSize)
	b[5], b[7], b[8], b[9] = bmcAddress, byte(s.Number), s.entity, 1
	b[10], b[11] = 0x41, 0x43 // It scans from the start, rearms itself and raises no events.
	b[12], b[13] = s.kind, 0x01
	if s.Critical != 0 {
		b[11] |= 0x04 // Thresholds can be read,
		b[17] = 0x20  // and a reading is compared with the upper critical one.
	}
	b[18], b[21], b[24] = s.thresholds(), s.unit, byte(s.step)
	b[34], b[37] = s.raw(s.Max), s.raw(s.Critical)
	return b
}

func getRepositoryInfo(*request) ([]byte, error) {
	// It has no free space, and nothing was ever added or erased.
	return slices.Concat([]byte{recordFormat, byte(len(sensors)), 0}, make([]byte, 2+4+4), []byte{canReserve}), nil
}

func getSensorRecord(r *request) ([]byte, error) {
	return readRecord(r, sensors, func(s sensor) uint16 { return uint16(s.Number) }, sensor.record)
}

// readRecord answers a request for a part of a record with the next one's ID, and that part.
func readRecord[T any](r *request, items []T, idOf func(T) uint16, encode func(T) []byte) ([]byte, error) {
	id, offset, count := le.Uint16(r.data[2:]), r.data[4], r.data[5]
	i := slices.IndexFunc(items, func(item T) bool { return id == firstRecord || id == idOf(item) })
	if id == lastRecord {
		i = len(items) - 1
	}
	if i < 0 {
		return nil, codeNotPresent
	}
	next := uint16(lastRecord)
	if i+1 < len(items) {
		next = idOf(items[i+1])
	}
	part, err := slice(encode(items[i]), int(offset), count)
	if err != nil {
		return nil, err
	}
	return append(le.AppendUint16(nil, next), part...), nil
}

func withSensor(read func(sensor, *vm.Machine) []byte) func(*request) ([]byte, error) {
	return func(r *request) ([]byte, error) {
		i := slices.IndexFunc(sensors, func(s sensor) bool { return s.Number == int(r.data[0]) })
		if i < 0 {
			return nil, codeNotPresent
		}
		return read(sensors[i], r.machine), nil
	}
}

func getThresholds(s sensor, _ *vm.Machine) []byte {
	return []byte{s.thresholds(), 0, 0, 0, 0, s.raw(s.Critical), 0}
}

func getReading(s sensor, m *vm.Machine) []byte {
	const scanning, withinThresholds = 0xC0, 0xC0
	return []byte{s.raw(s.Limited(m.Settings).Reading(m.Power != vm.PowerOff)), scanning, withinThresholds}
}

// getPowerReading is of DCMI, which exporters of metrics use for power.
func getPowerReading(r *request) ([]byte, error) {
	const dcmi, measuring, periodMillis = 0xDC, 0x40, 1000
	if r.data[0] != dcmi {
		return nil, codeUnknownCommand
	}
	watts := le.AppendUint16(nil, uint16(hardware.SystemWatts.Limited(r.machine.Settings).Reading(r.machine.Power != vm.PowerOff)))
	// The current value is also the least, the most and the mean.
	return slices.Concat([]byte{dcmi}, slices.Repeat(watts, 4), r.timestamp(time.Now()), le.AppendUint32(nil, periodMillis), []byte{measuring}), nil
}
