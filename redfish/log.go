package redfish

import (
	"github.com/vino-bmc/vino-bmc/auth"
	"github.com/vino-bmc/vino-bmc/internal/eventlog"
	"github.com/vino-bmc/vino-bmc/redfish/internal/odata"
)

const logEntrySchema = "LogEntry.v1_21_0"

// A machine has one log. Some clients look for it below the system, and some below the manager.
func init() {
	for parent, toClear := range map[Path]auth.Privilege{SystemPath: configureComponents, ManagerPath: configureManager} {
		log := parent.Sub("LogServices/EventLog")
		register(FeaturesFull, []Resource{
			{Path: parent.Sub("LogServices"), Schema: "LogServiceCollection", Linked: true, Get: Allow(login, listLogServices)},
			{Path: log, Schema: "LogService.v1_9_0", Get: Allow(login, getLogService)},
			{Path: log.Sub("Entries"), Schema: "LogEntryCollection", Linked: true, Get: Allow(login, listLogEntries)},
			{Path: log.Sub("Entries/{entry}"), Schema: logEntrySchema, Get: Allow(login, getLogEntry)},
			{Path: log.Sub("Actions/LogService.ClearLog"), Post: Allow(toClear, with(decoded[struct{}], clearLog))},
		})
	}
}

func listLogServices(r *Request) (any, error) {
	return newCollection(r, "Log services", []link{r.LinkTo(r.route.Path.Sub("EventLog"))}), nil
}

type logService struct {
	Common
	Status             status
	ServiceEnabled     bool
	LogEntryType       string
	MaxNumberOfRecords int
	OverWritePolicy    string
	Persistency        bool
	Actions            struct {
		ClearLog action `json:"#LogService.ClearLog"`
	}
}

func getLogService(r *Request) (any, error) {
	body := logService{
		Common:             r.Common("Event log"),
		Status:             statusOK,
		ServiceEnabled:     true,
		LogEntryType:       "Event",
		MaxNumberOfRecords: eventlog.MaxEntries,
		OverWritePolicy:    "WrapsWhenFull",
	}
	body.Actions.ClearLog.Target = r.URI("Actions/LogService.ClearLog")
	return body, nil
}

type logEntry struct {
	Common
	EntryType   string
	Created     string
	EventID     string `json:"EventId"`
	Severity    string
	Message     string
	MessageID   string   `json:"MessageId"`
	MessageArgs []string `json:",omitempty"`
	Links       struct{ OriginOfCondition link }
}

func newLogEntry(r *Request, uri string, logged eventlog.Entry) logEntry {
	e := eventOf(r.layout, logged)
	entry := logEntry{
		Common:    odata.NewCommon(logEntrySchema, uri, "Log entry"),
		EntryType: "Event", Created: e.GivenTime, EventID: e.GivenID,
		Severity: e.Message.Severity, Message: e.Message.Message, MessageID: e.Message.ID, MessageArgs: e.Message.MessageArgs,
	}
	entry.Links.OriginOfCondition = link{e.Origin}
	return entry
}

// listLogEntries holds whole entries, as the schema asks.
func listLogEntries(r *Request) (any, error) {
	var entries []logEntry
	for _, e := range r.opts.EventLog.Of(r.Machine.UUID).Entries {
		entries = append(entries, newLogEntry(r, r.URI(logEntryID(e)), e))
	}
	return newCollection(r, "Log entries", entries), nil
}

func getLogEntry(r *Request) (any, error) {
	for _, e := range r.opts.EventLog.Of(r.Machine.UUID).Entries {
		if logEntryID(e) == r.Param("entry") {
			return newLogEntry(r, r.URI(), e), nil
		}
	}
	return nil, r.NotFound()
}

func clearLog(r *Request, _ struct{}) (any, error) {
	r.Summary = "clear the log"
	r.opts.EventLog.Clear(r.Machine.UUID)
	return nil, nil
}
