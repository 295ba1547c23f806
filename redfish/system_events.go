package redfish

import (
	"strconv"

	"github.com/vino-bmc/vino-bmc/internal/eventlog"
	"github.com/vino-bmc/vino-bmc/redfish/internal/events"
	"github.com/vino-bmc/vino-bmc/redfish/internal/odata"
)

const resourceEventPrefix = "ResourceEvent.1.4."

// eventOf says in Redfish's terms what an entry of the event log says.
func eventOf(layout *layout, entry eventlog.Entry) *events.Event {
	uri := layout.uriOf(SystemPath, entry.UUID)
	event := func(kind, key, severity string, args ...string) *events.Event {
		return &events.Event{
			Type: kind, Message: odata.NewMessage(resourceEventPrefix+key, severity, entry.Text, args...),
			Origin: uri, OriginType: "ComputerSystem", Systems: []string{entry.UUID},
			GivenID: logEntryID(entry), GivenTime: odata.Timestamp(entry.Time),
		}
	}
	switch entry.Kind {
	case eventlog.Added:
		return event(events.Added, "ResourceCreated", odata.SeverityOK)
	case eventlog.Removed:
		return event(events.Removed, "ResourceRemoved", odata.SeverityOK)
	case eventlog.Booted:
		return event(events.StatusChange, "ResourceStateChanged", odata.SeverityOK, uri, "Booting")
	case eventlog.PoweredOn:
		return event(events.StatusChange, "ResourcePoweredOn", odata.SeverityOK, uri)
	case eventlog.PoweredOff:
		return event(events.StatusChange, "ResourcePoweredOff", odata.SeverityOK, uri)
	case eventlog.Paused:
		return event(events.StatusChange, "ResourcePaused", odata.SeverityOK, uri)
	case eventlog.Failed:
		return event(events.Alert, "ResourceErrorsDetected", odata.SeverityWarning, uri, "FailedRequest")
	default:
		return event(events.Updated, "ResourceChanged", odata.SeverityOK)
	}
}

// logEntryID is the entry's time. A counter would tell a limited account how
// much happens to the systems that it cannot see.
func logEntryID(entry eventlog.Entry) string { return strconv.FormatInt(entry.Time.UnixMicro(), 10) }
