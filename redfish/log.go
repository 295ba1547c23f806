package redfish

import (
	"sync"

	"github.com/vino-bmc/vino-bmc/redfish/internal/events"
	"github.com/vino-bmc/vino-bmc/redfish/internal/odata"
)

const (
	logEntrySchema = "LogEntry.v1_21_0"

	maxLogEntries = 100
)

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

// systemLogs holds each system's latest events. One to which nothing has
// happened costs nothing.
type systemLogs struct {
	mu     sync.Mutex
	events map[string][]*events.Event
}

func (l *systemLogs) record(e *events.Event) {
	uuid := e.Systems[0]
	if e.Type == events.Removed {
		l.clear(uuid)
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.events == nil {
		l.events = map[string][]*events.Event{}
	}
	kept := l.events[uuid]
	l.events[uuid] = append(kept[max(0, len(kept)+1-maxLogEntries):], e)
}

func (l *systemLogs) clear(uuid string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.events, uuid)
}

// of returns a system's events, oldest first.
func (l *systemLogs) of(uuid string) []*events.Event {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.events[uuid]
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
		MaxNumberOfRecords: maxLogEntries,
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

func newLogEntry(r *Request, e *events.Event) logEntry {
	entry := logEntry{
		Common:    odata.NewCommon(logEntrySchema, r.uriOf(logEntryPath, e.Systems[0], e.ID()), "Log entry"),
		EntryType: "Event", Created: e.Time(), EventID: e.ID(),
		Severity: e.Message.Severity, Message: e.Message.Message, MessageID: e.Message.ID, MessageArgs: e.Message.MessageArgs,
	}
	entry.Links.OriginOfCondition = link{e.Origin}
	return entry
}

// listLogEntries holds whole entries, as the schema asks.
func listLogEntries(r *Request) (any, error) {
	var entries []logEntry
	for _, e := range r.logs.of(r.Machine.UUID) {
		entries = append(entries, newLogEntry(r, e))
	}
	return newCollection(r, "Log entries", entries), nil
}

func getLogEntry(r *Request) (any, error) {
	for _, e := range r.logs.of(r.Machine.UUID) {
		if e.ID() == r.Param("entry") {
			return newLogEntry(r, e), nil
		}
	}
	return nil, r.NotFound()
}

func clearLog(r *Request, _ struct{}) (any, error) {
	r.Summary = "clear the log"
	r.logs.clear(r.Machine.UUID)
	return nil, nil
}
