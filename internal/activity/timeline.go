package activity

import (
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/vino-bmc/vino-bmc/vm"
)

const (
	// Reads are kept apart, so that polling never pushes out a write.
	maxWrites = 50
	maxReads  = 16
	// maxText bounds each string that a client chose.
	maxText = 300
)

// Entry is a line of a timeline. Reads that repeat share one, which has the
// time of the last.
type Entry struct {
	Request
	Time   time.Time `json:"time"`
	Millis int64     `json:"millis"`
	Count  int       `json:"count"`
}

// Request is the part of a [Record] that is equal when a read repeats.
type Request struct {
	Verb    string  `json:"method"`
	Target  string  `json:"path"`
	Summary string  `json:"summary,omitempty"`
	User    string  `json:"user,omitempty"`
	Client  string  `json:"client,omitempty"`
	Host    string  `json:"host"`
	Reads   bool    `json:"reads,omitempty"`
	Outcome Outcome `json:"outcome"`
	Status  int     `json:"status"`
	Message string  `json:"message,omitempty"`
	Fault   string  `json:"fault,omitempty"`
}

// Timelines keeps the latest requests to each machine. The zero value is ready.
type Timelines struct {
	mu     sync.Mutex
	byUUID map[string]timeline
}

type timeline struct{ writes, reads []Entry }

// Add puts a request on the timeline of the machine that it addressed.
func (all *Timelines) Add(r Record) {
	// A client without access must not be able to push out the history.
	if r.UUID == "" || r.Refresh || r.Outcome == Denied && r.Fault == "" {
		return
	}
	host, _, _ := net.SplitHostPort(r.Remote)
	request := Request{
		Verb: clip(r.Verb), Target: clip(r.Target), Summary: clip(r.Summary), User: r.User, Client: clip(r.Client),
		Host: host, Reads: r.Reads, Outcome: r.Outcome, Status: r.Status, Message: clip(r.Message), Fault: clip(r.Fault),
	}
	entry := Entry{Request: request, Time: r.Start, Millis: r.Duration.Milliseconds(), Count: 1}

	all.mu.Lock()
	defer all.mu.Unlock()
	t := all.byUUID[r.UUID]
	if r.Reads {
		if i := slices.IndexFunc(t.reads, func(old Entry) bool { return old.Request == request }); i >= 0 {
			entry.Count += t.reads[i].Count
			t.reads = slices.Delete(t.reads, i, i+1)
		}
		t.reads = keepLatest(t.reads, entry, maxReads)
	} else {
		t.writes = keepLatest(t.writes, entry, maxWrites)
	}
	if all.byUUID == nil {
		all.byUUID = map[string]timeline{}
	}
	all.byUUID[r.UUID] = t
}

// clip always copies, since a short text may be a slice of a long request.
func clip(text string) string {
	if len(text) <= maxText {
		return strings.Clone(text)
	}
	return strings.ToValidUTF8(text[:maxText], "") + "…"
}

func keepLatest(list []Entry, e Entry, limit int) []Entry {
	if len(list) == limit {
		list = slices.Delete(list, 0, 1)
	}
	return append(list, e)
}

// Of returns a copy of a machine's timeline, oldest first.
func (all *Timelines) Of(uuid string) []Entry {
	all.mu.Lock()
	defer all.mu.Unlock()
	t := all.byUUID[uuid]
	list := append(append([]Entry{}, t.writes...), t.reads...)
	slices.SortStableFunc(list, func(a, b Entry) int { return a.Time.Compare(b.Time) })
	return list
}

// ForgetRemoved drops the timeline of a machine that the event says is gone.
func (all *Timelines) ForgetRemoved(e vm.Event) {
	if e.After == nil {
		all.mu.Lock()
		defer all.mu.Unlock()
		delete(all.byUUID, e.Before.UUID)
	}
}
