package vm

import (
	"context"
	"errors"
	"hash/maphash"
	"reflect"
	"time"

	"github.com/vino-bmc/vino-bmc/internal/domxml"
)

// entry is what a fleet knows of one domain.
type entry struct {
	// Writing these takes the machine's lock and Fleet.mu; reading takes either.
	machine *Machine
	hidden  bool

	// The rest is guarded by the machine's lock.
	domain    Domain
	readAt    time.Time
	digest    uint64   // of the XML that machine was made from
	images    []string // the stored images that its definitions name
	needsWork bool     // a write was cut short, or a restart waits for the guest
	// mediaMayLag tells that a change of media may be saved but missing from the
	// running guest, as an earlier process or an unanswered call left it half done.
	mediaMayLag bool
	diskSizes   map[string]int64

	// seenRun is the run of the last reading, and bootedRun the one whose start has been dealt with.
	seenRun, bootedRun int
	rebootedAt         time.Time
	// knowsStart tells that this process has begun or already seen the start under
	// way. A start that another process began is left to it until othersStartUntil.
	knowsStart       bool
	othersStartUntil time.Time
	// lastMediaRequest has, for each of allSlots, the number of the last request applied.
	lastMediaRequest [len(allSlots)]uint64
	// releaseSetupKey, if set, stops the pressing of the key that enters the setup.
	releaseSetupKey context.CancelFunc
}

var digestSeed = maphash.MakeSeed()

func (f *Fleet) tracked(uuid string) *entry {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.byUUID[uuid]
}

// refresh reads a domain and publishes its snapshot. It returns nil if the
// domain is gone. The caller holds the machine's lock, and may pass what a
// listing said of the domain to save a call.
func (f *Fleet) refresh(ctx context.Context, uuid string, known *Domain, booted bool) (*entry, error) {
	readAt := time.Now()
	domain, savedXML, liveXML, err := f.dump(ctx, uuid, known, 0)
	switch {
	case errors.Is(err, ErrNotFound):
		f.forget(uuid)
		f.clearStale(uuid)
		f.dropUnfinishedOff(uuid, f.unfinishedOff(uuid))
		return nil, nil
	case err != nil && ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case err != nil:
		domain.UUID = uuid
		f.noteUnread(domain, err)
		return nil, err
	}

	e := f.tracked(uuid)
	if e == nil {
		e = &entry{mediaMayLag: true}
	}
	before, after := e.machine, e.machine
	wasHidden, hidden := e.hidden, e.hidden
	if digest := maphash.Comparable(digestSeed, [3]string{savedXML, liveXML, f.knownHostCPU().Model}); digest != e.digest || domain != e.domain {
		v, err := f.parseView(ctx, domain, savedXML, liveXML)
		if err != nil {
			f.noteUnread(domain, err)
			return nil, err
		}
		if m := f.snapshot(v); !reflect.DeepEqual(m, before) {
			after = m
		}
		hidden = f.hides(domain, savedXML)
		names := v.imageNames()
		f.images.SwapUses(e.images, names)
		e.domain, e.digest, e.images, e.diskSizes = domain, digest, names, nil
		e.noteWork(v)
		f.watchFiles(uuid, v.watchedFiles())
	}
	e.readAt = readAt
	if after != before || hidden != wasHidden {
		f.store(e, after, hidden)
	}
	f.clearStale(uuid)
	if wasHidden {
		before = nil
	}
	if hidden {
		after, booted = nil, false
	}
	if after != before || booted {
		f.publish(Event{Before: before, After: after, Booted: booted})
	}
	return e, nil
}

// hides tells that a domain is none of this fleet's machines.
func (f *Fleet) hides(domain Domain, savedXML string) bool {
	return f.opts.Only != nil && !f.opts.Only(domain.UUID, domain.Name) ||
		f.opts.Owns != nil && !f.opts.Owns(domain.UUID, savedXML)
}

func (f *Fleet) dump(ctx context.Context, uuid string, known *Domain, flags XMLFlags) (domain Domain, saved, live string, err error) {
	if known != nil {
		domain = *known
	} else if domain, err = f.hv.LookupDomain(ctx, uuid); err != nil {
		return domain, "", "", err
	}
	if saved, err = f.hv.DomainXML(ctx, uuid, XMLSaved|flags); err == nil && domain.Power != PowerOff {
		live, err = f.hv.DomainXML(ctx, uuid, 0)
	}
	return domain, saved, live, err
}

func (f *Fleet) parseView(ctx context.Context, domain Domain, savedXML, liveXML string) (*view, error) {
	v := &view{domain: domain}
	var err error
	if v.saved, err = domxml.Parse(savedXML); err != nil {
		return nil, err
	}
	if v.support, err = f.knownFirmware(ctx, v.saved.Kind()); err != nil {
		return nil, err
	}
	v.state, v.stateErr = v.saved.State()
	v.dropOutdatedState()
	if liveXML != "" {
		if v.live, err = domxml.Parse(liveXML); err != nil {
			return nil, err
		}
		v.liveState, _ = v.live.State() // Unreadable state compares as none.
	}
	return v, nil
}

func (f *Fleet) store(e *entry, m *Machine, hidden bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if e.machine == nil || e.machine.Name != m.Name {
		f.unname(e)
		f.byUUID[m.UUID], f.byName[m.Name] = e, e
	}
	e.machine, e.hidden = m, hidden
}

func (f *Fleet) forget(uuid string) {
	e := f.tracked(uuid)
	if e == nil {
		return
	}
	f.mu.Lock()
	delete(f.byUUID, uuid)
	delete(f.watched, uuid)
	f.unname(e)
	f.mu.Unlock()
	f.images.SwapUses(e.images, nil)
	if !e.hidden {
		f.publish(Event{Before: e.machine})
	}
}

// unname needs f.mu. Another domain may have taken the name already.
func (f *Fleet) unname(e *entry) {
	if e.machine != nil && f.byName[e.machine.Name] == e {
		delete(f.byName, e.machine.Name)
	}
	f.sorted = nil
}
