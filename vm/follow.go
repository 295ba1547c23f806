package vm

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	// resyncEvery bounds how long a change that raised no event goes unseen.
	resyncEvery  = 2 * time.Minute
	retryEvery   = 500 * time.Millisecond
	syncParallel = 4
)

// watch is one unbroken subscription to the hypervisor's events.
type watch struct {
	lost   <-chan struct{}
	cancel context.CancelFunc
}

// connect subscribes and only then lists, so that no change falls between the two.
func (f *Fleet) connect() (watch, error) {
	ctx, cancel := context.WithCancel(f.ctx)
	events, err := f.hv.Watch(ctx)
	if err != nil {
		cancel()
		return watch{}, err
	}
	f.workers.Go(func() {
		for event := range events {
			f.enqueue(event)
		}
		cancel()
		f.setOutage(fmt.Errorf("%w: the connection was lost", ErrUnavailable))
	})
	if err := f.resync(ctx); err != nil {
		cancel()
		return watch{}, err
	}

	f.mu.Lock()
	defer f.mu.Unlock()
	if ctx.Err() != nil {
		return watch{}, fmt.Errorf("%w: the connection was lost", ErrUnavailable)
	}
	f.outage = nil
	return watch{ctx.Done(), cancel}, nil
}

// follow keeps the snapshots current until the fleet is closed.
func (f *Fleet) follow(w watch) {
	resync := time.NewTicker(resyncEvery)
	defer resync.Stop()
	for {
		select {
		case <-resync.C:
			if err := f.resync(f.ctx); err != nil {
				w.cancel()
			}
		case <-w.lost:
			if f.ctx.Err() != nil {
				return
			}
			f.opts.Logger.Warn("lost the hypervisor; reconnecting")
			if w = f.reconnect(); w.lost == nil {
				return
			}
			f.opts.Logger.Info("reconnected to the hypervisor")
		}
	}
}

// reconnect returns the zero watch if the fleet is closed first.
func (f *Fleet) reconnect() watch {
	for {
		select {
		case <-f.ctx.Done():
			return watch{}
		case <-time.After(retryEvery):
		}
		w, err := f.connect()
		if err == nil {
			return w
		}
		if !errors.Is(err, ErrUnavailable) {
			err = fmt.Errorf("%w: %v", ErrUnavailable, err) //nolint:errorlint // Callers must see this one kind.
		}
		f.setOutage(err)
	}
}

func (f *Fleet) setOutage(err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.ctx.Err() == nil {
		f.outage = err
	}
}

// resync reads every domain again, then removes the images that none uses.
func (f *Fleet) resync(ctx context.Context) error {
	listed := time.Now()
	domains, err := f.hv.ListDomains(ctx)
	if err != nil {
		return err
	}
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(syncParallel)
	var unread atomic.Bool
	read := func(uuid string, known *Domain) {
		group.Go(func() error {
			err := f.resyncOne(groupCtx, uuid, known, listed)
			if err == nil || errors.Is(err, ErrUnavailable) || groupCtx.Err() != nil {
				return err
			}
			// One unreadable domain must not take the others' BMCs down.
			f.opts.Logger.Warn("cannot read a domain", "uuid", uuid, "error", err)
			unread.Store(true)
			return nil
		})
	}
	for _, uuid := range f.missingFrom(domains) {
		read(uuid, nil)
	}
	for i := range domains {
		read(domains[i].UUID, &domains[i])
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if !unread.Load() {
		f.images.sweep(ctx)
	}
	return nil
}

func (f *Fleet) resyncOne(ctx context.Context, uuid string, known *Domain, listed time.Time) error {
	unlock, err := f.locks.lock(ctx, uuid)
	if err != nil {
		return err
	}
	defer unlock()
	if e := f.tracked(uuid); e != nil {
		e.diskSizes = nil
		if e.readAt.After(listed) {
			return nil // The list is older than what we know.
		}
	}
	e, err := f.refresh(ctx, uuid, known, false)
	if e != nil && e.unsettled {
		f.enqueue(DomainEvent{UUID: uuid})
	}
	return err
}

func (f *Fleet) missingFrom(domains []Domain) []string {
	listed := make(map[string]bool, len(domains))
	for _, d := range domains {
		listed[d.UUID] = true
	}
	f.mu.RLock()
	defer f.mu.RUnlock()
	var missing []string
	for uuid := range f.byUUID {
		if !listed[uuid] {
			missing = append(missing, uuid)
		}
	}
	return missing
}

// enqueue merges a machine's waiting events into one. A machine has a goroutine
// only while it has a backlog, so a slow one delays no other.
func (f *Fleet) enqueue(event DomainEvent) {
	f.mu.Lock()
	defer f.mu.Unlock()
	waiting, running := f.backlog[event.UUID]
	if waiting == nil || event.Run > waiting.Run || event.Run == waiting.Run && event.Kind > waiting.Kind {
		f.backlog[event.UUID] = &event
	}
	if !running {
		f.workers.Go(func() {
			for event := f.dequeue(event.UUID); event != nil; event = f.dequeue(event.UUID) {
				f.handle(*event)
			}
		})
	}
}

func (f *Fleet) dequeue(uuid string) *DomainEvent {
	f.mu.Lock()
	defer f.mu.Unlock()
	event := f.backlog[uuid]
	if event == nil || f.ctx.Err() != nil {
		delete(f.backlog, uuid)
		return nil
	}
	f.backlog[uuid] = nil
	return event
}

func (f *Fleet) handle(event DomainEvent) {
	unlock, err := f.locks.lock(f.ctx, event.UUID)
	if err != nil {
		return
	}
	e, err := f.refresh(f.ctx, event.UUID, nil, false)
	act := err == nil && e != nil && !f.opts.Passive && !e.hidden && (e.unsettled || e.bootedBy(event))
	unlock()
	if act {
		err = f.writeLocked(f.ctx, event.UUID, func(ed *edit) error { return ed.react(event) })
	}
	if err != nil && f.ctx.Err() == nil && !errors.Is(err, ErrNotFound) {
		f.opts.Logger.Warn("cannot follow a change to a domain", "uuid", event.UUID, "error", err)
	}
	f.images.collect(f.ctx)
}
