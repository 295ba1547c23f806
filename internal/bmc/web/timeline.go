package web

import (
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/vino-bmc/vino-bmc/auth"
	"github.com/vino-bmc/vino-bmc/internal/caller"
	"github.com/vino-bmc/vino-bmc/redfish"
	"github.com/vino-bmc/vino-bmc/vm"
)

const (
	// Reads are kept apart, so that polling never pushes out a write.
	maxWrites = 50
	maxReads  = 16
	// maxText bounds each string that a client chose.
	maxText = 300
)

// request is an entry of a timeline. Reads that repeat share one, which has the
// time of the last.
type request struct {
	requestKind
	Time   time.Time `json:"time"`
	Millis int64     `json:"millis"`
	Count  int       `json:"count"`
}

type requestKind struct {
	Method  string `json:"method"`
	Path    string `json:"path"`
	Summary string `json:"summary,omitempty"`
	User    string `json:"user,omitempty"`
	Client  string `json:"client,omitempty"`
	Host    string `json:"host"`
	Status  int    `json:"status"`
	Message string `json:"message,omitempty"`
	Fault   string `json:"fault,omitempty"`
}

// timeline holds a machine's latest requests, oldest first.
type timeline struct {
	mu            sync.Mutex
	writes, reads []request
}

// timelines has one for each machine that was asked anything.
type timelines struct {
	mu     sync.RWMutex
	byUUID map[string]*timeline
}

// Observe adds a request to the timeline of the machine that it addressed.
func (d *Dashboard) Observe(e redfish.Exchange) {
	reads := e.Method == http.MethodGet || e.Method == http.MethodHead
	// Whoever is turned away must not be able to push out the history.
	denied := e.Fault == "" && (e.Status == http.StatusUnauthorized || e.Status == http.StatusForbidden)
	if e.System == "" || denied || caller.DashboardRead(e.Method, e.Client) {
		return
	}
	host, _, _ := net.SplitHostPort(e.Remote)
	kind := requestKind{
		Method: e.Method, Path: clip(e.Path), Summary: clip(e.Summary), User: e.User,
		Client: clip(e.Client), Host: host, Status: e.Status, Message: clip(e.Message), Fault: clip(e.Fault),
	}
	d.timelines.of(e.System).add(request{kind, e.Start, e.Duration.Milliseconds(), 1}, reads)
}

func clip(text string) string {
	if len(text) <= maxText {
		return text
	}
	return strings.ToValidUTF8(text[:maxText], "") + "…"
}

func (all *timelines) of(uuid string) *timeline {
	all.mu.RLock()
	t := all.byUUID[uuid]
	all.mu.RUnlock()
	if t != nil {
		return t
	}
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.byUUID == nil {
		all.byUUID = map[string]*timeline{}
	}
	if all.byUUID[uuid] == nil {
		all.byUUID[uuid] = &timeline{}
	}
	return all.byUUID[uuid]
}

func (all *timelines) forgetRemoved(e vm.Event) {
	if e.After == nil {
		all.mu.Lock()
		defer all.mu.Unlock()
		delete(all.byUUID, e.Before.UUID)
	}
}

func (t *timeline) add(r request, reads bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !reads {
		t.writes = keepLatest(t.writes, r, maxWrites)
		return
	}
	if i := slices.IndexFunc(t.reads, func(old request) bool { return old.requestKind == r.requestKind }); i >= 0 {
		r.requestKind, r.Count = t.reads[i].requestKind, t.reads[i].Count+1
		t.reads = append(slices.Delete(t.reads, i, i+1), r)
		return
	}
	t.reads = keepLatest(t.reads, r, maxReads)
}

func keepLatest(list []request, r request, limit int) []request {
	if len(list) == limit {
		list = slices.Delete(list, 0, 1)
	}
	// A short path is part of its request's first line, which may be long.
	r.Method, r.Path = strings.Clone(r.Method), strings.Clone(r.Path)
	return append(list, r)
}

func (t *timeline) list() []request {
	t.mu.Lock()
	defer t.mu.Unlock()
	list := append(append([]request{}, t.writes...), t.reads...)
	slices.SortStableFunc(list, func(a, b request) int { return a.Time.Compare(b.Time) })
	return list
}

func (d *Dashboard) listRequests(w http.ResponseWriter, r *http.Request, c caller.Caller) error {
	m, err := d.machine(c, r.PathValue("id"))
	if err != nil {
		return err
	}
	list := d.timelines.of(m.UUID).list()
	for i, entry := range list {
		// A refusal may quote the body, and so a secret in the wrong place.
		quotes := entry.Status < http.StatusInternalServerError && entry.Fault == ""
		if quotes && entry.User != c.Name && !c.Can(auth.ConfigureManager) {
			list[i].Message = ""
		}
	}
	return writeJSON(w, list)
}
