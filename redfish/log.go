package redfish

import (
	"github.com/vino-bmc/vino-bmc/internal/eventlog"
	"github.com/vino-bmc/vino-bmc/redfish/internal/odata"
)

const logEntrySchema = "LogEntry.v1_21_0"

var logEntryPath = SystemPath.Sub("LogServices/EventLog/Entries/{entry}")

func init() {
	log := SystemPath.Sub("LogServices/EventLog")
	register(FeaturesFull, []Resource{
		{Path: SystemPath.Sub("LogServices"), Schema: "LogServiceCollection", Linked: true, Get: Allow(login, listLogServices)},
		{Path: log, Schema: "LogService.v1_9_0", Get: Allow(login, getLogService)},
		{Path: log.Sub("Entries"), Schema: "LogEntryCollection", Linked: true, Get: Allow(login, listLogEntries)},
		{Path: logEntryPath, Schema: logEntrySchema, Get: Allow(login, getLogEntry)},
		{Path: log.Sub("Actions/LogService.ClearLog"), Post: Allow(configureComponents, with(decoded[struct{}], clearLog))},
	})
}

func listLogServices(r *Request) (any, error) {
	return newCollection(r, "Log services", []link{{r.URI("EventLog")}}), nil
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

func newLogEntry(r *Request, logged eventlog.Entry) logEntry {
	e := eventOf(r.layout, logged)
	entry := logEntry{
		Common:    odata.NewCommon(logEntrySchema, r.uriOf(logEntryPath, logged.UUID, e.GivenID), "Log entry"),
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
		entries = append(entries, newLogEntry(r, e))
	}
	return newCollection(r, "Log entries", entries), nil
}

func getLogEntry(r *Request) (any, error) {
	for _, e := range r.opts.EventLog.Of(r.Machine.UUID).Entries {
		if logEntryID(e) == r.Param("entry") {
			return newLogEntry(r, e), nil
		}
	}
	return nil, r.NotFound()
}

func clearLog(r *Request, _ struct{}) (any, error) {
	r.Summary = "clear the log"
	r.opts.EventLog.Clear(r.Machine.UUID)
	return nil, nil
}
