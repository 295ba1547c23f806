package libvirt

import (
	"context"
	"fmt"
	"time"

	golibvirt "github.com/digitalocean/go-libvirt"
)

// libvirt runs one job at a time on a domain, and a guest that is stuck on its
// storage never ends its job. A call that waits for it takes one of libvirtd's
// 20 workers for 30 s, even if its caller gives up. So the waiting is done here:
// a domain gets one such call at a time, and for a while after any slow one,
// calls first ask whether the job is free.

const (
	slowAfter = 500 * time.Millisecond
	waryFor   = time.Minute
	jobPoll   = 250 * time.Millisecond
)

func (c *Client) noteSlow() { c.lastSlow.Store(new(time.Now())) }

func (c *Client) wary() bool {
	last := c.lastSlow.Load()
	return last != nil && time.Since(*last) < waryFor
}

// onJob is onDomain for a call that needs the domain's job. Once it is slow, it
// no longer counts among the maxCalls that other domains need.
func (c *Client) onJob(ctx context.Context, limit time.Duration, id string, fn func(*golibvirt.Libvirt, golibvirt.Domain) error) error {
	domain, err := domainRef(id)
	if err != nil {
		return err
	}
	ctx, cancel := c.deadline(ctx, limit)
	defer cancel()
	leave, err := c.enterDomain(ctx, domain.UUID)
	if err != nil {
		return err
	}
	defer leave()
	release, err := c.takeJobTurn(ctx, domain)
	if err != nil {
		return err
	}
	defer release()
	defer time.AfterFunc(slowAfter, func() { c.noteSlow(); release() }).Stop()
	return c.call(ctx, func(l *golibvirt.Libvirt) error { return fn(l, domain) })
}

// enterDomain waits until no other call of this client needs the domain's job.
func (c *Client) enterDomain(ctx context.Context, id golibvirt.UUID) (leave func(), _ error) {
	left := make(chan struct{})
	for {
		other, taken := c.onDomains.LoadOrStore(id, left)
		if !taken {
			return func() { c.onDomains.Delete(id); close(left) }, nil
		}
		select {
		case <-other.(chan struct{}):
		case <-ctx.Done():
			return nil, errDomainBusy(ctx)
		}
	}
}

func errDomainBusy(ctx context.Context) error {
	return fmt.Errorf("%w: the domain is busy with an earlier call", context.Cause(ctx))
}

func (c *Client) takeJobTurn(ctx context.Context, domain golibvirt.Domain) (release func(), err error) {
	if !c.wary() {
		if release, err = c.takeTurn(ctx); err != nil || !c.wary() {
			return release, err
		}
		release() // The turn may be that of a call that hangs.
	}
	if err := c.awaitJob(ctx, domain); err != nil {
		return nil, err
	}
	return c.takeTurn(ctx)
}

// awaitJob returns when the domain's job is likely to be free. A failure to
// ask is left for the call itself to meet.
func (c *Client) awaitJob(ctx context.Context, domain golibvirt.Domain) error {
	for c.wary() {
		if taken, _ := ask(ctx, c, func(l *golibvirt.Libvirt) (bool, error) { return jobIsTaken(l, domain) }); !taken {
			break
		}
		c.noteSlow()
		select {
		case <-time.After(jobPoll):
		case <-ctx.Done():
			return errDomainBusy(ctx)
		}
	}
	return nil
}

// jobIsTaken uses only calls that libvirtd answers even when all workers are busy.
func jobIsTaken(l *golibvirt.Libvirt, ref golibvirt.Domain) (bool, error) {
	domain, err := l.DomainLookupByUUID(ref.UUID)
	if err != nil || domain.ID <= 0 {
		return false, err
	}
	state, details, _, err := l.DomainGetControlInfo(domain, 0)
	// An "internal error" is a job that waits for something other than QEMU's monitor.
	return state == uint32(golibvirt.DomainControlOccupied) ||
		state == uint32(golibvirt.DomainControlError) && details == uint32(golibvirt.DomainControlErrorReasonInternal), err
}
