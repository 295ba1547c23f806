package vm

import (
	"context"
	"errors"
	"sync/atomic"
	"time"
)

const (
	syncParallel = 4
	// A reading stops counting against syncParallel after slowRead, and after
	// hungRead a resync ends without it. So a domain that hangs holds up no other.
	slowRead = time.Second
	hungRead = 3 * time.Second
)

// resync reads every domain again, then removes the images that none uses.
// It fails only if the domains cannot be listed.
func (f *Fleet) resync(ctx context.Context) error {
	listed := time.Now()
	domains, err := f.hv.ListDomains(ctx)
	if err != nil {
		return err
	}
	f.learnHostCPU(ctx)
	domains = append(f.missingFrom(domains), domains...)

	var incomplete atomic.Bool
	var running atomic.Int32
	ended := make([]atomic.Bool, len(domains))
	slots, allEnded := make(chan struct{}, syncParallel), make(chan struct{})
	running.Store(int32(len(domains)))
	for i, domain := range domains {
		slots <- struct{}{}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		slow := time.AfterFunc(slowRead, func() { <-slots })
		f.workers.Go(func() {
			if !f.resyncOne(ctx, domain, listed) {
				incomplete.Store(true)
			}
			if ended[i].Store(true); slow.Stop() {
				<-slots
			}
			if running.Add(-1) == 0 {
				close(allEnded)
			}
		})
	}
	if len(domains) > 0 {
		select {
		case <-allEnded:
		case <-time.After(hungRead):
		}
	}
	for i, domain := range domains {
		if !ended[i].Load() {
			incomplete.Store(true)
			f.readLater(domain)
		}
	}
	if !incomplete.Load() {
		f.sweep(ctx)
	}
	return nil
}

// readLater is for a domain that a resync did not wait for. Its snapshot is out
// of date only after an outage, when events may have been missed.
func (f *Fleet) readLater(domain Domain) {
	if f.Ready() != nil {
		f.setStale(domain, errNotAnswered)
		f.enqueue(DomainEvent{UUID: domain.UUID})
	}
}

// resyncOne tells whether it could read the domain, which has no name if the listing lacked it.
func (f *Fleet) resyncOne(ctx context.Context, domain Domain, listed time.Time) bool {
	unlock, err := f.locks.Lock(ctx, domain.UUID)
	if err != nil {
		return false
	}
	defer unlock()
	if e := f.tracked(domain.UUID); e != nil {
		e.diskSizes = nil
		if e.readAt.After(listed) {
			return true // The list is older than what we know.
		}
	}
	known := &domain
	if domain.Name == "" {
		known = nil
	}
	e, err := f.refresh(ctx, domain.UUID, known, false)
	if errors.Is(err, ErrUnavailable) || e != nil && e.needsWork {
		f.enqueue(DomainEvent{UUID: domain.UUID})
	}
	if err != nil && ctx.Err() == nil {
		f.opts.Logger.Warn("cannot read a domain, so unused files may stay until it can be read", "domain", domain.Name, "uuid", domain.UUID, "error", err)
	}
	return err == nil
}

// missingFrom returns the UUIDs, as domains, that the fleet knows and a listing lacks.
func (f *Fleet) missingFrom(domains []Domain) []Domain {
	listed := make(map[string]bool, len(domains))
	for _, d := range domains {
		listed[d.UUID] = true
	}
	f.mu.RLock()
	defer f.mu.RUnlock()
	var missing []Domain
	for uuid := range f.byUUID {
		if !listed[uuid] {
			missing = append(missing, Domain{UUID: uuid})
		}
	}
	return missing
}
