package vm

import (
	"context"
	"errors"
	"time"
)

// A guest that is stuck holds libvirt's job for its domain, and every write
// begins with a dump that may wait for that job. Destroying the guest does not
// wait, and is the cure. So a ForceOff that cannot get through destroys the
// guest at once, and the rest of it is done when the domain can be read.

const (
	// forceOffPatience is how long a ForceOff is tried as an ordinary write.
	forceOffPatience = 5 * time.Second
	// rereadTime is how long it then waits for a snapshot that shows the guest off.
	rereadTime = 2 * time.Second
)

// owedOff is a ForceOff of which only the destroying has been done.
type owedOff struct {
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
	patience, cancel := context.WithTimeoutCause(ctx, forceOffPatience, errNotAnswered)
	defer cancel()
	err = f.detach(patience, func(context.Context) error { return f.write(patience, m.UUID, write) })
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
	owed := &owedOff{domain.Run, write}
	f.mu.Lock()
	f.owedOffs[uuid] = owed
	f.mu.Unlock()
	if domain.Power != PowerOff {
		err = f.hv.SignalDomain(context.WithoutCancel(ctx), uuid, SignalDestroy)
	}
	if errors.Is(err, ErrConflict) || errors.Is(err, ErrNotFound) {
		err = nil // It has stopped meanwhile.
	}
	if err != nil {
		f.dropOwedOff(uuid, owed)
		return err
	}
	f.setStale(domain, errNotAnswered)
	f.enqueue(DomainEvent{UUID: uuid})
	f.await(ctx, rereadTime, func() bool { return f.owedOff(uuid) == nil && !f.isStale(uuid) })
	return nil
}

func (f *Fleet) owedOff(uuid string) *owedOff {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.owedOffs[uuid]
}

func (f *Fleet) dropOwedOff(uuid string, owed *owedOff) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.owedOffs[uuid] == owed {
		delete(f.owedOffs, uuid)
	}
}

// finishForceOff completes the ForceOff that is owed, if any. A guest that has
// been started since is left alone, unless that was the work of this edit,
// which the ForceOff overtook.
func (e *edit) finishForceOff(uuid string, overtaken bool) error {
	owed := e.fleet.owedOff(uuid)
	if owed == nil {
		return nil
	}
	err := e.attempt(uuid, func(e *edit) error {
		if overtaken || e.domain.Run == 0 || e.domain.Run == owed.run {
			return owed.write(e)
		}
		return nil
	})
	if !errors.Is(err, ErrUnavailable) {
		e.fleet.dropOwedOff(uuid, owed)
	}
	return err
}
