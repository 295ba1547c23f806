package activity

import (
	"net"
	"slices"
	"strings"
	"sync"
	"time"
	"unique"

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

type timeline struct{ writes, reads, refusals []line }

// A line is an [Entry] as it is kept. A fleet gets the same requests over and
// over, so its lines share one copy of each. The target, which names the machine, is apart.
type line struct {
	request unique.Handle[Request]
	target  string
	// at is in Unix nanoseconds.
	at            int64
	millis, count uint32
}

// Add puts a request on the timeline of the machine that it addressed.
func (all *Timelines) Add(r Record) {
	if r.UUID == "" || r.Refresh {
		return
	}
	host, _, _ := net.SplitHostPort(r.Remote)
	request := Request{
		Verb: clip(r.Verb), Summary: clip(r.Summary), User: r.User, Client: clip(r.Client),
		Host: host, Reads: r.Reads, Outcome: r.Outcome, Status: r.Status, Message: clip(r.Message), Fault: clip(r.Fault),
	}
	// The target is copied, as it may be a slice of a long request.
	entry := line{unique.Make(request), strings.Clone(clip(r.Target)), r.Start.UnixNano(), uint32(r.Duration.Milliseconds()), 1}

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

func clip(text string) string {
	if len(text) <= maxText {
		return text
	}
	return strings.ToValidUTF8(text[:maxText], "") + "…"
}

// merge appends an entry, in place of an earlier one for the same request.
func merge(list []line, e line) []line {
	if i := slices.IndexFunc(list, func(old line) bool { return old.request == e.request && old.target == e.target }); i >= 0 {
		e.count += list[i].count
		list = slices.Delete(list, i, i+1)
	}
	return append(list, e)
}

func keepLatest(list []line, limit int) []line {
	return slices.Delete(list, 0, max(0, len(list)-limit))
}

// keepVaried drops the oldest entry of the commonest sort, so that a flood
// pushes out only its own. Entries of one user and status are a sort, and within
// that, those of one host.
func keepVaried(list []line, limit int) []line {
	if len(list) <= limit {
		return list
	}
	var drop, mostAlike, mostOfHost int
	for i, l := range list {
		var alike, ofHost int
		e := l.request.Value()
		for _, l := range list {
			if other := l.request.Value(); other.User == e.User && other.Status == e.Status {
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
	list := []Entry{}
	for _, l := range slices.Concat(t.writes, t.reads, t.refusals) {
		entry := Entry{l.request.Value(), time.Unix(0, l.at), int64(l.millis), int(l.count)}
		entry.Target = l.target
		list = append(list, entry)
	}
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
