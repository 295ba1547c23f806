package vm

import (
	"context"
	"errors"
	"time"
)

const (
	// reconnectWait is how long a write waits for a hypervisor that is restarting.
	// Ironic does not repeat a write that is refused.
	reconnectWait = 15 * time.Second
	// outageNotice is how much later than a call the watch may learn of a lost hypervisor.
	outageNotice = 100 * time.Millisecond
	pollEvery    = 20 * time.Millisecond
)

// awaitReady is [Fleet.Ready] for a write, which waits out a short outage.
func (f *Fleet) awaitReady(ctx context.Context) (err error) {
	f.await(ctx, reconnectWait, func() bool { err = f.Ready(); return err == nil })
	return err
}

// outageEnded tells that a call failed because an outage was beginning, and waits for its end.
func (f *Fleet) outageEnded(ctx context.Context) bool {
	return f.await(ctx, outageNotice, func() bool { return f.Ready() != nil }) && f.awaitReady(ctx) == nil
}

// await returns false if limit passes, ctx ends or the fleet is closed before done is true.
func (f *Fleet) await(ctx context.Context, limit time.Duration, done func() bool) bool {
	for deadline := time.Now().Add(limit); !done(); time.Sleep(pollEvery) {
		if ctx.Err() != nil || f.ctx.Err() != nil || time.Now().After(deadline) {
			return false
		}
	}
	return true
}

// firstConnect tries again, for [Options.OpenWait], while the hypervisor is unavailable.
func (f *Fleet) firstConnect() (watch, error) {
	deadline := time.Now().Add(f.opts.OpenWait)
	for first := true; ; first = false {
		w, err := f.connect()
		if !errors.Is(err, ErrUnavailable) || !time.Now().Before(deadline) || !f.pause() {
			return w, err
		}
		if first {
			f.opts.Logger.Warn("waiting for the hypervisor", "error", err)
		}
	}
}
