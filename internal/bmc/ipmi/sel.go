package ipmi

import (
	"fmt"
	"slices"
	"time"

	"github.com/vino-bmc/vino-bmc/internal/eventlog"
	"github.com/vino-bmc/vino-bmc/internal/hardware"
)

func init() {
	register(
		command{opcode: 0x0A40, name: "Get SEL Info", level: user, run: getLogInfo},
		command{opcode: 0x0A42, name: "Reserve SEL", level: user, run: reserve},
		command{opcode: 0x0A43, name: "Get SEL Entry", level: user, size: 6, run: getLogEntry},
		command{opcode: 0x0A44, name: "Add SEL Entry", level: operator, size: entrySize, writes: true, live: true, run: addLogEntry},
		command{opcode: 0x0A47, name: "Clear SEL", level: operator, size: 6, writes: true, run: clearLog},
		command{opcode: 0x0A48, name: "Get SEL Time", level: user, run: getLogTime},
		command{opcode: 0x0402, name: "Platform Event", level: operator, size: 7, writes: true, live: true, run: addEvent},
	)
}

// An entry of the System Event Log is an ID, a type, a time, and what its type says.
const (
	entrySize = 16
	typeAt    = 2
	timeAt    = 3

	systemEvent = 0x02
	// firstUntimed is the first of the types whose entries have no time.
	firstUntimed = 0xE0
)

// sensorEvents has, for each kind of entry, a type of sensor and one of its events.
var sensorEvents = map[eventlog.Kind]struct{ sensor, event byte }{
	eventlog.Added:      {0x12, 0}, // system event: reconfigured
	eventlog.Changed:    {0x12, 0},
	eventlog.Failed:     {0x12, 2}, // system event: undetermined failure
	eventlog.Booted:     {0x1D, 7}, // boot initiated: system restart
	eventlog.PoweredOn:  {0x22, 0}, // ACPI state: S0, working
	eventlog.Paused:     {0x22, 1}, // ACPI state: S1, sleeping
	eventlog.PoweredOff: {0x22, 5}, // ACPI state: S5, soft off
}

// timestamp gives a time by the BMC's clock. The zero time is "unspecified".
func (e *Endpoint) timestamp(t time.Time) []byte {
	if t.IsZero() {
		return []byte{0xFF, 0xFF, 0xFF, 0xFF}
	}
	return le.AppendUint32(nil, uint32(hardware.Time(e.machine, t).Unix()))
}

// eventRecord returns an entry that lacks its ID and time.
func eventRecord(sender byte, event ...byte) []byte {
	return append([]byte{0, 0, systemEvent, 0, 0, 0, 0, sender, 0}, event...)
}

func (e *Endpoint) encodeEntry(entry eventlog.Entry) []byte {
	const format, sensorSpecific, unspecified = 0x04, 0x6F, 0xFF
	b := slices.Clone(entry.Data)
	if entry.Kind != eventlog.External {
		what := sensorEvents[entry.Kind]
		b = eventRecord(bmcAddress, format, what.sensor, 0, sensorSpecific, what.event, unspecified, unspecified)
	}
	if le.PutUint16(b, entry.Number); b[typeAt] < firstUntimed {
		copy(b[timeAt:], e.timestamp(entry.Time))
	}
	return b
}

func getLogInfo(r *request) ([]byte, error) {
	log := r.opts.EventLog.Of(r.uuid)
	count := len(log.Entries)
	var added time.Time
	if count > 0 {
		added = log.Entries[count-1].Time
	}
	reply := le.AppendUint16([]byte{recordFormat}, uint16(count))
	reply = le.AppendUint16(reply, uint16((eventlog.MaxEntries-count)*entrySize))
	return slices.Concat(reply, r.timestamp(added), r.timestamp(log.Cleared), []byte{canReserve}), nil
}

func getLogEntry(r *request) ([]byte, error) {
	return readRecord(r, r.opts.EventLog.Of(r.uuid).Entries, func(e eventlog.Entry) uint16 { return e.Number }, r.encodeEntry)
}

func (r *request) logRecord(record []byte) eventlog.Entry {
	r.record.Summary = "add to the log"
	text := fmt.Sprintf("%s: an IPMI client logged % X.", r.machine.Name, record[typeAt:])
	return r.opts.EventLog.Add(eventlog.Entry{UUID: r.uuid, Kind: eventlog.External, Text: text, Data: slices.Clone(record)})
}

func addLogEntry(r *request) ([]byte, error) {
	return le.AppendUint16(nil, r.logRecord(r.data[:entrySize]).Number), nil
}

func addEvent(r *request) ([]byte, error) {
	const remoteConsole = 0x81
	r.logRecord(eventRecord(remoteConsole, r.data[:7]...))
	return nil, nil
}

func clearLog(r *request) ([]byte, error) {
	const erase, askProgress, finished = 0xAA, 0x00, 0x01
	switch action := r.data[5]; {
	case string(r.data[2:5]) != "CLR" || action != erase && action != askProgress:
		return nil, codeInvalidField
	case action == erase:
		r.record.Summary = "clear the log"
		r.opts.EventLog.Clear(r.uuid)
	}
	return []byte{finished}, nil
}

func getLogTime(r *request) ([]byte, error) { return r.timestamp(time.Now()), nil }
