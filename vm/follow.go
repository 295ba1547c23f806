package vm

import (
	"context"
	"errors"
	"fmt"
	"time"
)

const (
	// resyncEvery bounds how long a change that raised no event goes unseen.
	resyncEvery = 2 * time.Minute
	// collectEvery is for the images that could not be removed when their last use ended.
	collectEvery = 3 * time.Second
	retryEvery   = 500 * time.Millisecond
)

var errLost = fmt.Errorf("%w: the connection was lost", ErrUnavailable)

// watch is one unbroken subscription to the hypervisor's events, which lasts as long as ctx.
type watch struct {
	ctx    context.Context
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
	w := watch{ctx, cancel}
	f.workers.Go(func() {
		for event := range events {
			f.enqueue(event)
		}
		f.lose(w)
	})
	err = f.resync(ctx)

	f.mu.Lock()
	defer f.mu.Unlock()
	if ctx.Err() != nil {
		err = errLost
	}
	if err != nil {
		cancel()
		return watch{}, err
	}
	f.outage = nil
	return w, nil
}

// lose ends a watch and begins an outage. It ignores a watch that has ended
// already, since a newer one may be working.
func (f *Fleet) lose(w watch) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if w.ctx.Err() == nil {
		f.outage = errLost
		w.cancel()
	}
}

// follow keeps the snapshots current until the fleet is closed.
func (f *Fleet) follow(w watch) {
	resync, collect := time.Tick(resyncEvery), time.Tick(collectEvery)
	for {
		select {
		case <-collect:
			f.collect(w.ctx)
		case <-resync:
			if err := f.resync(w.ctx); err != nil {
				f.lose(w)
			}
		case <-w.ctx.Done():
			if f.ctx.Err() != nil {
				return
			}
			f.opts.Logger.Warn("lost the hypervisor; reconnecting")
			if w = f.reconnect(); w.ctx == nil {
				return
			}
			f.opts.Logger.Info("reconnected to the hypervisor")
		}
	}
}

// reconnect returns the zero watch if the fleet is closed first.
func (f *Fleet) reconnect() watch {
	for f.pause() {
		w, err := f.connect()
		if err == nil {
			return w
		}
		if !errors.Is(err, ErrUnavailable) {
			err = fmt.Errorf("%w: %v", ErrUnavailable, err) //nolint:errorlint // Callers must see this one kind.
		}
		f.setOutage(err)
	}
	return watch{}
}

func (f *Fleet) setOutage(err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.ctx.Err() == nil {
		f.outage = err
	}
}

// enqueue merges a machine's waiting events into one. A machine has a goroutine
// only while it has a backlog, so a slow one delays no other.
func (f *Fleet) enqueue(event DomainEvent) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.ctx.Err() != nil {
		return
	}
	waiting, running := f.backlog[event.UUID]
	if waiting == nil || event.Run > waiting.Run || event.Run == waiting.Run && event.Kind > waiting.Kind {
		f.backlog[event.UUID] = &event
	}
	if !running {
		f.workers.Go(func() { f.handleBacklog(event.UUID) })
	}
}

// handleBacklog keeps an event until the hypervisor has answered: it may be the only
// sign of a reboot, and the watch can outlive the connection of a call.
func (f *Fleet) handleBacklog(uuid string) {
	retrying := false
	for event := f.dequeue(uuid); event != nil; event = f.dequeue(uuid) {
		err := f.handle(*event)
		if err != nil && !retrying && f.ctx.Err() == nil && !errors.Is(err, ErrNotFound) {
			f.opts.Logger.Warn("cannot follow a change to a domain", "uuid", uuid, "error", err)
		}
		if retrying = errors.Is(err, ErrUnavailable); retrying {
			f.enqueue(*event)
			f.pause()
		}
	}
}

// pause waits before another try, and returns false if the fleet is closed first.
func (f *Fleet) pause() bool {
	select {
	case <-f.ctx.Done():
		return false
	case <-time.After(retryEvery):
		return true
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

func (f *Fleet) handle(event DomainEvent) error {
	unlock, err := f.locks.Lock(f.ctx, event.UUID)
	if err != nil {
		return err
	}
	e, err := f.refresh(f.ctx, event.UUID, nil, false)
	act := err == nil && e != nil && !f.opts.Passive && !e.hidden && (e.needsWork || e.bootedBy(event))
	act = act || e != nil && f.unfinishedOff(event.UUID) != nil
	unlock()
	defer f.collect(f.ctx)
	if !act {
		return err
	}
	if unlock, err = f.lockForWrite(f.ctx, event.UUID); err != nil {
		return err
	}
	defer unlock()
	return f.writeLocked(f.ctx, event.UUID, func(ed *edit) error {
		if f.opts.Passive {
			return nil // It only had a ForceOff to finish.
		}
		return ed.react(event)
	})
}
