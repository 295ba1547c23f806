package redfish

import (
	"net/http"
	"sync"
)

const (
	logServicesPath = systemPath + "/LogServices"
	logServicePath  = logServicesPath + "/EventLog"
	logEntriesPath  = logServicePath + "/Entries"
	logEntryPath    = logEntriesPath + "/{entry}"
	clearLogPath    = logServicePath + "/Actions/LogService.ClearLog"

	logServicesType odataType = "#LogServiceCollection.LogServiceCollection"
	logServiceType  odataType = "#LogService.v1_9_0.LogService"
	logEntriesType  odataType = "#LogEntryCollection.LogEntryCollection"
	logEntryType    odataType = "#LogEntry.v1_21_0.LogEntry"

	maxLogEntries = 100
)

func (s *Service) logFamily() family {
	return family{
		types: []odataType{logServicesType, logServiceType, logEntriesType, logEntryType},
		routes: []route{
			{http.MethodGet, logServicesPath, login, s.listLogServices},
			{http.MethodGet, logServicePath, login, s.getLogService},
			{http.MethodGet, logEntriesPath, login, s.listLogEntries},
			{http.MethodGet, logEntryPath, login, s.getLogEntry},
			{http.MethodPost, clearLogPath, configureComponents, s.clearLog},
		},
	}
}

// systemLogs holds each system's latest events. One to which nothing has
// happened costs nothing.
type systemLogs struct {
	mu     sync.Mutex
	events map[string][]*event
}

func (l *systemLogs) record(e *event) {
	uuid := e.systems[0]
	if e.kind == eventRemoved {
		l.clear(uuid)
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.events == nil {
		l.events = map[string][]*event{}
	}
	l.events[uuid] = appendBounded(l.events[uuid], e, maxLogEntries)
}

func (l *systemLogs) clear(uuid string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.events, uuid)
}

// of returns a system's events, oldest first.
func (l *systemLogs) of(uuid string) []*event {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.events[uuid]
}

func (s *Service) listLogServices(r *request) (any, error) {
	id := r.machine.UUID
	return newCollection(logServicesType, fill(logServicesPath, id), "Log services", []link{{fill(logServicePath, id)}}), nil
}

type logService struct {
	resource
	Status             status
	ServiceEnabled     bool
	LogEntryType       string
	MaxNumberOfRecords int
	OverWritePolicy    string
	Persistency        bool
	Entries            link
	Actions            struct {
		ClearLog action `json:"#LogService.ClearLog"`
	}
}

func (s *Service) getLogService(r *request) (any, error) {
	id := r.machine.UUID
	body := logService{
		resource:           newResource(logServiceType, fill(logServicePath, id), "Event log"),
		Status:             statusOK,
		ServiceEnabled:     true,
		LogEntryType:       "Event",
		MaxNumberOfRecords: maxLogEntries,
		OverWritePolicy:    "WrapsWhenFull",
		Entries:            link{fill(logEntriesPath, id)},
	}
	body.Actions.ClearLog.Target = fill(clearLogPath, id)
	return body, nil
}

type logEntry struct {
	resource
	EntryType   string
	Created     string
	EventID     string `json:"EventId"`
	Severity    string
	Message     string
	MessageID   string   `json:"MessageId"`
	MessageArgs []string `json:",omitempty"`
	Links       struct{ OriginOfCondition link }
}

func newLogEntry(e *event) logEntry {
	entry := logEntry{
		resource:  newResource(logEntryType, fill(logEntryPath, e.systems[0], e.idText()), "Log entry"),
		EntryType: "Event", Created: e.when(), EventID: e.idText(),
		Severity: e.severity, Message: e.text, MessageID: e.messageID, MessageArgs: e.args,
	}
	entry.Links.OriginOfCondition = link{e.origin}
	return entry
}

// listLogEntries holds whole entries, as the schema asks.
func (s *Service) listLogEntries(r *request) (any, error) {
	var entries []logEntry
	for _, e := range s.logs.of(r.machine.UUID) {
		entries = append(entries, newLogEntry(e))
	}
	return newCollection(logEntriesType, fill(logEntriesPath, r.machine.UUID), "Log entries", entries), nil
}

func (s *Service) getLogEntry(r *request) (any, error) {
	for _, e := range s.logs.of(r.machine.UUID) {
		if e.idText() == r.param("entry") {
			return newLogEntry(e), nil
		}
	}
	return nil, r.notFound()
}

func (s *Service) clearLog(r *request) (any, error) {
	if err := s.decode(r, &struct{}{}); err != nil {
		return nil, err
	}
	r.summary = "clear the log"
	s.logs.clear(r.machine.UUID)
	return nil, nil
}
