package vm

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/vino-bmc/vino-bmc/internal/domxml"
	"github.com/vino-bmc/vino-bmc/internal/keylock"
	"github.com/vino-bmc/vino-bmc/vm/internal/images"
)

// closeTime bounds the removal of abandoned downloads at the end.
const closeTime = 3 * time.Second

// Fleet is the machines of one hypervisor. It is safe for concurrent use.
// Its methods address a machine by UUID or by name.
type Fleet struct {
	hv     Hypervisor
	opts   Options
	locks  keylock.Table
	images *images.Store

	// ctx ends with Close, and workers counts what runs under it.
	ctx     context.Context
	stop    context.CancelFunc
	workers sync.WaitGroup

	mu     sync.RWMutex
	byUUID map[string]*entry
	byName map[string]*entry
	sorted []*entry // nil after the set of names changed
	outage error    // why the snapshots cannot be trusted, or nil
	// stale has the same for single domains, by UUID, until they are read again.
	stale          map[string]*StaleError
	unfinishedOffs map[string]*unfinishedOff
	backlog        map[string]*DomainEvent
	watched        map[string]watchedFiles // by UUID

	subscribersMu sync.RWMutex
	subscribers   map[*func(Event)]struct{}

	poolMu sync.Mutex

	hostCPU atomic.Pointer[domxml.HostCPU] // nil until it is known
	// firmware has the [FirmwareSupport] of each kind of domain.
	firmware sync.Map
	// parsedFiles has the [filesByDigest] of the last search for a file's users.
	parsedFiles atomic.Value
}

// Open reads every domain of hv, and keeps up with them until [Fleet.Close].
// ctx bounds only that first reading.
func Open(ctx context.Context, hv Hypervisor, opts Options) (*Fleet, error) {
	f := &Fleet{
		hv:             hv,
		opts:           opts.withDefaults(),
		byUUID:         map[string]*entry{},
		byName:         map[string]*entry{},
		stale:          map[string]*StaleError{},
		unfinishedOffs: map[string]*unfinishedOff{},
		backlog:        map[string]*DomainEvent{},
		watched:        map[string]watchedFiles{},
		subscribers:    map[*func(Event)]struct{}{},
		outage:         ErrUnavailable,
	}
	f.ctx, f.stop = context.WithCancel(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, f.stop)()

	if err := f.openImages(); err != nil {
		f.stop()
		return nil, err
	}
	watch, err := f.firstConnect()
	if err != nil {
		f.Close()
		return nil, err
	}
	f.workers.Go(func() { f.follow(watch) })
	if !f.opts.Passive {
		f.workers.Go(f.upkeep)
	}
	return f, nil
}

// Close stops following the hypervisor and abandons downloads. It leaves the
// guests running and the hypervisor open.
func (f *Fleet) Close() error {
	f.mu.Lock()
	wasReady := f.outage == nil
	f.outage = refuse(ErrUnavailable, "the BMC is shutting down")
	f.stop()
	f.mu.Unlock()
	f.workers.Wait()
	defer f.images.Maker.Close()
	if wasReady && f.mayDelete() {
		ctx, cancel := context.WithTimeout(context.Background(), closeTime)
		defer cancel()
		f.images.DeleteUnused(ctx)
	}
	return nil
}

// Ready returns nil while the snapshots are current, and otherwise an
// [ErrUnavailable] that says why they are not.
func (f *Fleet) Ready() error {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.outage
}

// Machine returns a machine's snapshot without calling the hypervisor. The
// error for one that alone cannot be read is a [StaleError].
func (f *Fleet) Machine(id string) (*Machine, error) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	e, err := f.find(id)
	if err != nil {
		return nil, err
	}
	return e.machine, nil
}

// Machines returns all snapshots in order of name, without calling the
// hypervisor. It includes the [StaleError.Last] of those that cannot be read.
func (f *Fleet) Machines() ([]*Machine, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.outage != nil {
		return nil, f.outage
	}
	if f.sorted == nil {
		f.sorted = slices.SortedFunc(maps.Values(f.byUUID), func(a, b *entry) int {
			return compareNames(a.machine.Name, b.machine.Name)
		})
	}
	machines := make([]*Machine, 0, len(f.sorted))
	for _, e := range f.sorted {
		if !e.hidden {
			machines = append(machines, e.machine)
		}
	}
	return f.withNeverRead(machines), nil
}

// Subscribe calls fn after each change to a machine, whoever made it, until
// cancel is called. One machine's events come in order. fn may read snapshots,
// but must neither block, write nor cancel.
func (f *Fleet) Subscribe(fn func(Event)) (cancel func()) {
	f.subscribersMu.Lock()
	defer f.subscribersMu.Unlock()
	f.subscribers[&fn] = struct{}{}
	return func() {
		f.subscribersMu.Lock()
		defer f.subscribersMu.Unlock()
		delete(f.subscribers, &fn)
	}
}

func (f *Fleet) publish(event Event) {
	f.subscribersMu.RLock()
	defer f.subscribersMu.RUnlock()
	for fn := range f.subscribers {
		(*fn)(event)
	}
}

// find needs f.mu.
func (f *Fleet) find(id string) (*entry, error) {
	if f.outage != nil {
		return nil, f.outage
	}
	e := f.byUUID[strings.ToLower(id)]
	if e == nil {
		e = f.byName[id]
	}
	if e == nil || e.hidden {
		return nil, f.notFound(id)
	}
	if err := f.stale[e.machine.UUID]; err != nil {
		return nil, err
	}
	return e, nil
}

// entry returns a machine's entry, and its snapshot at this moment.
func (f *Fleet) entry(id string) (*entry, *Machine, error) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	e, err := f.find(id)
	if err != nil {
		return nil, nil, err
	}
	return e, e.machine, nil
}

// detach runs fn to its end even if the caller gives up, so that no write stops
// halfway and a client's retry finds the work done. Only Close cancels fn.
func (f *Fleet) detach(ctx context.Context, fn func(context.Context) error) error {
	done := make(chan error, 1)
	f.mu.RLock()
	if f.ctx.Err() != nil {
		defer f.mu.RUnlock()
		return cmp.Or(f.outage, ErrUnavailable)
	}
	f.workers.Go(func() { done <- fn(f.ctx) })
	f.mu.RUnlock()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}
