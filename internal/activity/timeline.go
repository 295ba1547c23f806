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
	// Each kind is kept apart, so that neither polling nor a client without
	// access pushes out a write.
	maxWrites   = 50
	maxReads    = 16
	maxRefusals = 20
	// maxText bounds each string that a client chose.
	maxText = 300
)

// Entry is a line of a timeline. Reads and refusals that repeat share one,
// which has the time of the last.
type Entry struct {
	Request
	Time   time.Time `json:"time"`
	Millis int64     `json:"millis"`
	Count  int       `json:"count"`
}

// Request is the part of a [Record] that is equal when a request repeats.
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

type timeline struct{ writes, reads, refusals []Entry }

// Add puts a request on the timeline of the machine that it addressed.
func (all *Timelines) Add(r Record) {
	if r.UUID == "" || r.Refresh {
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
	switch {
	case (r.Outcome == Denied || r.Outcome == Refused) && r.Fault == "":
		t.refusals = keepVaried(merge(t.refusals, entry), maxRefusals)
	case r.Reads:
		t.reads = keepLatest(merge(t.reads, entry), maxReads)
	default:
		t.writes = keepLatest(append(t.writes, entry), maxWrites)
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

// merge appends an entry, in place of an earlier one for the same request.
func merge(list []Entry, e Entry) []Entry {
	if i := slices.IndexFunc(list, func(old Entry) bool { return old.Request == e.Request }); i >= 0 {
		e.Count += list[i].Count
		list = slices.Delete(list, i, i+1)
	}
	return append(list, e)
}

func keepLatest(list []Entry, limit int) []Entry {
	return slices.Delete(list, 0, max(0, len(list)-limit))
}

// keepVaried drops the oldest entry of the commonest sort, so that a flood
// pushes out only its own. Entries of one user and status are a sort, and within
// that, those of one host.
func keepVaried(list []Entry, limit int) []Entry {
	if len(list) <= limit {
		return list
	}
	var drop, mostAlike, mostOfHost int
	for i, e := range list {
		var alike, ofHost int
		for _, other := range list {
			if other.User == e.User && other.Status == e.Status {
				if alike++; other.Host == e.Host {
					ofHost++
				}
			}
		}
		if alike > mostAlike || alike == mostAlike && ofHost > mostOfHost {
			drop, mostAlike, mostOfHost = i, alike, ofHost
		}
	}
	return slices.Delete(list, drop, drop+1)
}

// Of returns a copy of a machine's timeline, oldest first.
func (all *Timelines) Of(uuid string) []Entry {
	all.mu.Lock()
	defer all.mu.Unlock()
	t := all.byUUID[uuid]
	list := append([]Entry{}, slices.Concat(t.writes, t.reads, t.refusals)...)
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
