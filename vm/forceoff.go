package vm

import (
	"context"
	"errors"
	"time"
)

// A guest that is stuck holds libvirt's job for its domain, and every write
// begins with a dump that may wait for that job. Destroying the guest does not
// wait, and frees the job. So a ForceOff that gets no answer destroys the guest
// at once, and updates the stored state when the domain can be read again.

const (
	// forceOffWait is how long a ForceOff is tried as an ordinary write.
	forceOffWait = 5 * time.Second
	// rereadTime is how long it then waits for a snapshot that shows the guest off.
	rereadTime = 2 * time.Second
)

// unfinishedOff is a ForceOff of which only the destroying has been done.
type unfinishedOff struct {
	run   int // The one that was destroyed.
	write func(*edit) error
}

// forceOffAnyhow runs write, which is an ordinary ForceOff, even on a machine that cannot be read.
func (f *Fleet) forceOffAnyhow(ctx context.Context, id string, write func(*edit) error) error {
	if err := f.awaitReady(ctx); err != nil {
		return err
	}
	m, err := f.Machine(id)
	if stale, ok := errors.AsType[*StaleError](err); ok {
		return f.destroyUnread(ctx, stale.Last.UUID, write)
	} else if err != nil {
		return err
	}
	waitCtx, cancel := context.WithTimeoutCause(ctx, forceOffWait, errNotAnswered)
	defer cancel()
	err = f.detach(waitCtx, func(context.Context) error { return f.write(waitCtx, m.UUID, write) })
	if ctx.Err() != nil || !errors.Is(err, ErrUnavailable) && !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	if err := f.awaitReady(ctx); err != nil {
		return err
	}
	return f.destroyUnread(ctx, m.UUID, write)
}

// destroyUnread takes no lock, since a hung call may hold it.
func (f *Fleet) destroyUnread(ctx context.Context, uuid string, write func(*edit) error) error {
	domain, err := f.hv.LookupDomain(ctx, uuid)
	if err != nil {
		return err
	}
	// Noted first, or the guest's end could set off a restart that was waiting for it.
	unfinished := &unfinishedOff{domain.Run, write}
	f.mu.Lock()
	f.unfinishedOffs[uuid] = unfinished
	f.mu.Unlock()
	if domain.Power != PowerOff {
		err = f.hv.SignalDomain(context.WithoutCancel(ctx), uuid, SignalDestroy)
	}
	if errors.Is(err, ErrConflict) || errors.Is(err, ErrNotFound) {
		err = nil // It has stopped meanwhile.
	}
	if err != nil {
		f.dropUnfinishedOff(uuid, unfinished)
		return err
	}
	f.setStale(domain, errNotAnswered)
	f.enqueue(DomainEvent{UUID: uuid})
	f.await(ctx, rereadTime, func() bool { return f.unfinishedOff(uuid) == nil && !f.isStale(uuid) })
	return nil
}

func (f *Fleet) unfinishedOff(uuid string) *unfinishedOff {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.unfinishedOffs[uuid]
}

func (f *Fleet) dropUnfinishedOff(uuid string, unfinished *unfinishedOff) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.unfinishedOffs[uuid] == unfinished {
		delete(f.unfinishedOffs, uuid)
	}
}

// finishForceOff completes an unfinished ForceOff, if there is one. A guest that
// has been started since keeps running, unless overtaken is set: then this edit
// started it, and the ForceOff, which was asked for later, wins.
func (e *edit) finishForceOff(uuid string, overtaken bool) error {
	unfinished := e.fleet.unfinishedOff(uuid)
	if unfinished == nil {
		return nil
	}
	err := e.attempt(uuid, func(e *edit) error {
		if overtaken || e.domain.Run == 0 || e.domain.Run == unfinished.run {
			return unfinished.write(e)
		}
		return nil
	})
	if !errors.Is(err, ErrUnavailable) {
		e.fleet.dropUnfinishedOff(uuid, unfinished)
	}
	return err
}
