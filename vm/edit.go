package vm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/vino-bmc/vino-bmc/vm/internal/refusal"
)

const (
	// writeAttempts bounds the retries of a write that other libvirt clients disturb.
	writeAttempts = 5
	// outcomeTime bounds the look at what became of a write that got no answer.
	outcomeTime = time.Second
)

// edit is one write to a locked machine. Its definitions hold secrets.
type edit struct {
	*view
	ctx   context.Context
	fleet *Fleet
	entry *entry
	// stored is the saved definition as the hypervisor has it, and dumped the
	// hypervisor's own text of it at the last reading.
	stored, dumped string
	// booted tells that the guest began a boot during this edit.
	booted bool
}

// write runs fn on a fresh reading of a machine, under its lock, and refreshes
// its snapshot. fn may be run again if the domain changes under it.
// It waits out a short outage, unless that comes after fn has begun.
func (f *Fleet) write(ctx context.Context, id string, fn func(*edit) error) error {
	if err := f.awaitReady(ctx); err != nil {
		return err
	}
	begun := false
	err := f.writeNow(ctx, id, func(e *edit) error { begun = true; return fn(e) })
	if !begun && errors.Is(err, ErrUnavailable) && f.outageEnded(ctx) {
		return f.writeNow(ctx, id, fn)
	}
	return err
}

func (f *Fleet) writeNow(ctx context.Context, id string, fn func(*edit) error) error {
	m, err := f.Machine(id)
	if err != nil {
		return err
	}
	defer f.collect(context.WithoutCancel(ctx))
	unlock, err := f.lockForWrite(ctx, m.UUID)
	if err != nil {
		return err
	}
	defer unlock()
	// If a call hung while this one waited for the lock, fail now rather than hang too.
	if _, err := f.Machine(m.UUID); err != nil {
		return err
	}
	return f.writeLocked(ctx, m.UUID, func(e *edit) error {
		// Finish an interrupted start first. One that fails is abandoned, so fn can go on.
		if e.rowFor(reread) != nil {
			if err := e.settle(); errors.Is(err, ErrUnavailable) {
				return err
			}
			if err := e.reload(); err != nil {
				return err
			}
		}
		return fn(e)
	})
}

// writeLocked needs the lock of [Fleet.lockForWrite].
func (f *Fleet) writeLocked(ctx context.Context, uuid string, fn func(*edit) error) error {
	// From here on a write takes several calls, and must not stop between them.
	e := &edit{ctx: context.WithoutCancel(ctx), fleet: f, entry: f.tracked(uuid)}
	if e.entry == nil {
		return fmt.Errorf("machine %s: %w", uuid, ErrNotFound)
	}
	err := e.finishForceOff(uuid, false)
	if err == nil {
		err = e.attempt(uuid, fn)
	}
	if !errors.Is(err, ErrUnavailable) {
		err = cmp.Or(err, e.finishForceOff(uuid, true))
	}
	ctx = e.ctx
	if errors.Is(err, ErrUnavailable) {
		e.entry.mediaMayLag, e.entry.digest = true, 0
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, outcomeTime, err)
		defer cancel()
	}
	_, refreshErr := f.refresh(ctx, uuid, nil, e.booted)
	if errors.Is(refreshErr, ErrUnavailable) {
		f.setStale(Domain{UUID: uuid}, refreshErr)
	}
	if refreshErr != nil || errors.Is(err, ErrUnavailable) {
		f.enqueue(DomainEvent{UUID: uuid})
	}
	return cmp.Or(err, refreshErr)
}

// attempt runs fn on a fresh reading, and again if another libvirt client got in its way.
func (e *edit) attempt(uuid string, fn func(*edit) error) (err error) {
	for range writeAttempts {
		if err = e.load(uuid); err == nil {
			err = fn(e)
		}
		if _, ours := errors.AsType[*refusal.Error](err); ours || !errors.Is(err, ErrConflict) {
			break
		}
	}
	return err
}

func (e *edit) load(uuid string) error {
	domain, saved, live, err := e.fleet.dump(e.ctx, uuid, nil, XMLSecure)
	if err != nil {
		return err
	}
	if e.view, err = e.fleet.parseView(e.ctx, domain, saved, live); err != nil {
		return err
	}
	e.stored, e.dumped = e.saved.String(), saved
	return nil
}

func (e *edit) reload() error { return e.load(e.domain.UUID) }

// editable tells why the saved definition cannot be changed, if so.
func (e *edit) editable() error {
	if e.domain.Transient {
		return refuse(ErrUnsupported, "domain %s is transient: it has no saved definition to change", e.domain.Name)
	}
	if e.stateErr != nil {
		return refuse(ErrConflict, "domain %s cannot be changed: %v", e.domain.Name, e.stateErr)
	}
	return nil
}

// save defines the domain together with its state, unless nothing has changed.
func (e *edit) save() error {
	if err := e.editable(); err != nil {
		return err
	}
	if e.state.OneTime {
		e.undoOneTime()
	}
	e.applyBootMenu()
	if err := e.saved.SetState(e.state); err != nil {
		return err
	}
	return e.define(e.saved.String())
}

func (e *edit) define(xml string) error {
	if xml == e.stored {
		return nil
	}
	if err := e.checkUnchanged(); err != nil {
		return err
	}
	if err := e.fleet.hv.DefineDomain(e.ctx, xml); err != nil {
		return err
	}
	e.stored = xml
	return nil
}

// checkUnchanged checks that the saved definition is still the one that was read.
// A define would undo another client's edit, or bring back what it undefined,
// and libvirt has no conditional define. A short gap remains after this check.
func (e *edit) checkUnchanged() error {
	saved, err := e.fleet.hv.DomainXML(e.ctx, e.domain.UUID, XMLSaved|XMLSecure)
	if err != nil {
		return err
	}
	domain, err := e.fleet.hv.LookupDomain(e.ctx, e.domain.UUID)
	if err == nil && (domain.Transient || saved != e.dumped) {
		return fmt.Errorf("%w: another libvirt client is changing domain %s", ErrConflict, domain.Name)
	}
	return err
}

// needFreshStart notes a change that only a new run of the guest can take on.
func (e *edit) needFreshStart() {
	// The saved one is the lower after a user has defined an old copy.
	e.state.Generation = max(e.state.Generation, e.liveState.Generation) + 1
}
