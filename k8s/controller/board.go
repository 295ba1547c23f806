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

// goal is where a host is heading.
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
}

// order is a task with what it takes. It is never changed once posted.
type order struct {
	task
	vino   *v1.Vino
	leases *leases
	// share differs when the host's own leases do.
	share uint64
	// serial differs between tasks, even when an earlier one comes back.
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

// board is where the two loops meet. Hosts act only on leases that are
// committed, because they get them in an order. A lease is freed only on a
// report about the current task, after which no pass over that host can use it.
// All of this is found again after a restart.
type board struct {
	vinoes bell[owner]
	hosts  bell[string]

	mu      sync.Mutex
	entries map[owner]map[string]*entry
	serial  int
}

type entry struct {
	order  *order
	report *report
	// warning is the last that was reported, on any task.
	warning *string
}

func newBoard() *board { return &board{entries: map[owner]map[string]*entry{}} }

// post replaces the orders of a Vino's hosts, and wakes those that have news.
func (b *board) post(o owner, orders map[string]*order) {
	b.mu.Lock()
	defer b.mu.Unlock()
	entries := map[string]*entry{}
	for host, order := range orders {
		e := b.entries[o][host]
		if e == nil {
			e = &entry{}
		}
		if e.order != nil && e.order.task == order.task {
			order.serial = e.order.serial
		} else {
			b.serial++
			order.serial, e.report = b.serial, nil
		}
		if e.order == nil || e.order.serial != order.serial || e.order.share != order.share {
			b.hosts.ring(host)
		}
		e.order, entries[host] = order, e
	}
	if b.entries[o] = entries; len(entries) == 0 {
		delete(b.entries, o)
	}
}

// order returns a host's order, or nil.
func (b *board) order(o owner, host string) *order {
	b.mu.Lock()
	defer b.mu.Unlock()
	if e := b.entries[o][host]; e != nil {
		return e.order
	}
	return nil
}

// file records a report, unless the host has a new task by now. It tells
// whether the report's warning is news.
func (b *board) file(o owner, host string, about *order, r *report) (warn bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	e := b.entries[o][host]
	if e == nil || e.order.serial != about.serial || reflect.DeepEqual(e.report, r) {
		return false
	}
	warn = r.warning != "" && e.warning != nil && *e.warning != r.warning
	e.report, e.warning = r, &r.warning
	b.vinoes.ring(o)
	return warn
}

// report returns what a host has reported on a task, or nil.
func (b *board) report(o owner, host string, t task) *report {
	b.mu.Lock()
	defer b.mu.Unlock()
	if e := b.entries[o][host]; e != nil && e.order.task == t {
		return e.report
	}
	return nil
}

// bell queues work for a loop that may not have started yet.
type bell[K comparable] struct {
	mu     sync.Mutex
	add    func(K)
	missed []K
}

func (b *bell[K]) ring(key K) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.add == nil {
		b.missed = append(b.missed, key)
		return
	}
	b.add(key)
}

func (b *bell[K]) source(delay time.Duration) source.TypedSource[K] {
	return source.TypedFunc[K](func(_ context.Context, q workqueue.TypedRateLimitingInterface[K]) error {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.add = func(key K) { q.AddAfter(key, delay) }
		for _, key := range b.missed {
			b.add(key)
		}
		b.missed = nil
		return nil
	})
}
