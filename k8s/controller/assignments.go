package controller

import (
	"context"
	"net/netip"
	"reflect"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/vino-bmc/vino-bmc/internal/vino/plan"
	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
)

// goal is the state that a host should reach.
type goal int

const (
	// goalRun is for a selected node.
	goalRun goal = iota
	// goalKeep is for a node that is gone or no longer selected. Its machines
	// may still be running, so it keeps its leases.
	goalKeep
	// goalDrop is goalKeep for a host whose agent never reported, and so has nothing to keep.
	goalDrop
	// goalRemove is for a host whose Vino is being deleted.
	goalRemove
	// goalAbandon is goalRemove without waiting for the agent.
	goalAbandon
)

// task is what a host is told to achieve.
type task struct {
	host types.UID
	goal goal
	// lab is nil when an invalid Vino is being deleted.
	lab *plan.Lab
	// consent lets the lab destroy disks that may hold data.
	consent bool
	// machineKey is empty until the agents' Secret has one.
	machineKey plan.Key
}

// assignment is a task with the Vino and the leases that it needs. It is never
// changed once it has been assigned.
type assignment struct {
	task
	vino   *v1.Vino
	leases *leases
	// leaseDigest differs when the host's own leases do.
	leaseDigest uint64
	// serial numbers the assignments, so that a report on an old one is not taken for a
	// report on a later, equal task.
	serial int
}

// report is what a pass over a host found.
type report struct {
	cause   cause
	warning string
	bmhs    int
	// needed names the BareMetalHosts whose leases must stay. It is nil while
	// the node may have machines that its agent has not listed.
	needed sets.Set[string]
	// exact tells that the node has the machines that the Vino describes, and no others.
	exact bool
	// bridges are the subnets in which the node needs its own lease, if exact or cleared.
	bridges []netip.Prefix
	// cleared tells that a host which is leaving has no machines left, and
	// done that its leases and Secrets are gone too.
	cleared, done bool
	// replace tells that the VinoHost was deleted by hand, and holds nothing
	// that a new one would lack.
	replace bool
}

// assignments passes tasks from the Vino loop to the host loop, and reports
// back. Hosts act only on leases that are committed, because they get them in
// an assignment. A lease is freed only on a report about the current task, after
// which no pass over that host can use it. It is rebuilt after a restart.
type assignments struct {
	vinoes trigger[owner]
	hosts  trigger[string]

	mu      sync.Mutex
	entries map[owner]map[string]*entry
	serial  int
}

type entry struct {
	assignment *assignment
	report     *report
	// warning is the host's last warning, kept so that it raises only one event.
	warning *string
}

func newAssignments() *assignments { return &assignments{entries: map[owner]map[string]*entry{}} }

// assign replaces the assignments of a Vino's hosts, and queues those whose own has changed.
func (a *assignments) assign(o owner, byHost map[string]*assignment) {
	a.mu.Lock()
	defer a.mu.Unlock()
	entries := map[string]*entry{}
	for host, next := range byHost {
		e := a.entries[o][host]
		if e == nil {
			e = &entry{}
		}
		if e.assignment != nil && e.assignment.task == next.task {
			next.serial = e.assignment.serial
		} else {
			a.serial++
			next.serial, e.report = a.serial, nil
		}
		if e.assignment == nil || e.assignment.serial != next.serial || e.assignment.leaseDigest != next.leaseDigest {
			a.hosts.enqueue(host)
		}
		e.assignment, entries[host] = next, e
	}
	if a.entries[o] = entries; len(entries) == 0 {
		delete(a.entries, o)
	}
}

// of returns a host's assignment, or nil.
func (a *assignments) of(o owner, host string) *assignment {
	a.mu.Lock()
	defer a.mu.Unlock()
	if e := a.entries[o][host]; e != nil {
		return e.assignment
	}
	return nil
}

// setReport records a report, unless the host has a new task by now. It tells
// whether the report's warning is new.
func (a *assignments) setReport(o owner, host string, about *assignment, r *report) (warn bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	e := a.entries[o][host]
	if e == nil || e.assignment.serial != about.serial || reflect.DeepEqual(e.report, r) {
		return false
	}
	warn = r.warning != "" && e.warning != nil && *e.warning != r.warning
	e.report, e.warning = r, &r.warning
	a.vinoes.enqueue(o)
	return warn
}

// report returns what a host has reported on a task, or nil.
func (a *assignments) report(o owner, host string, t task) *report {
	a.mu.Lock()
	defer a.mu.Unlock()
	if e := a.entries[o][host]; e != nil && e.assignment.task == t {
		return e.report
	}
	return nil
}

// trigger queues work for a loop that may not have started yet.
type trigger[K comparable] struct {
	mu     sync.Mutex
	add    func(K)
	missed []K
}

func (t *trigger[K]) enqueue(key K) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.add == nil {
		t.missed = append(t.missed, key)
		return
	}
	t.add(key)
}

func (t *trigger[K]) source(delay time.Duration) source.TypedSource[K] {
	return source.TypedFunc[K](func(_ context.Context, q workqueue.TypedRateLimitingInterface[K]) error {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.add = func(key K) { q.AddAfter(key, delay) }
		for _, key := range t.missed {
			t.add(key)
		}
		t.missed = nil
		return nil
	})
}
