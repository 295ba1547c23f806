package libvirt

import (
	"context"
	"errors"
	"net"
	"syscall"
	"time"
)

const (
	// absentWait bounds the wait for a daemon that does not even listen. More
	// often than not, it is not installed or the URI is wrong.
	absentWait   = 15 * time.Second
	connectEvery = 250 * time.Millisecond
)

// Options tell how patient a [Client] is. The zero value suits a daemon that is up.
type Options struct {
	// StartWait is how long [Options.Connect] waits for a daemon that is busy or starting.
	StartWait time.Duration
	// Waiting, if set, is told the reason when that wait begins.
	Waiting func(error)
	// MinLimit is the least time that any call is given. Without it, calls give
	// up before a Redfish client would.
	MinLimit time.Duration
}

// Connect reaches the daemon at a libvirt URI, such as qemu:///system,
// qemu:///session or qemu+ssh://user@host/system.
func Connect(ctx context.Context, uri string) (*Client, error) { return Options{}.Connect(ctx, uri) }

// Connect is [Connect] with options.
func (o Options) Connect(ctx context.Context, uri string) (*Client, error) {
	endpoint, err := parseURI(uri)
	if err != nil {
		return nil, err
	}
	c := &Client{
		endpoint: endpoint, opts: o,
		calls: make(chan struct{}, maxCalls), dials: make(chan struct{}, maxDials),
		open: map[*conn]struct{}{},
	}
	for began, first := time.Now(), true; ; first = false {
		// The first try is a short one even with MinLimit, so that a wait is announced.
		conn, err := c.dialWithin(ctx, &TimeoutError{"Connect", endpoint.dialLimit()})
		if err == nil {
			c.putIdle(conn)
			return c, nil
		}
		if time.Since(began) >= o.waitFor(err) {
			if timeout, ok := errors.AsType[*TimeoutError](err); ok {
				timeout.Limit = max(timeout.Limit, o.StartWait)
			}
			return nil, err
		}
		if first && o.Waiting != nil {
			o.Waiting(err)
		}
		select {
		case <-time.After(connectEvery):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// waitFor returns how long a failure to connect is worth waiting out.
func (o Options) waitFor(err error) time.Duration {
	_, timeout := errors.AsType[*TimeoutError](err)
	_, dialing := errors.AsType[*net.OpError](err)
	switch {
	case timeout, errors.Is(err, syscall.EAGAIN): // The latter is a full backlog.
		return o.StartWait
	case errors.Is(err, errConnLost), dialing && (errors.Is(err, syscall.ENOENT) || errors.Is(err, syscall.ECONNREFUSED)):
		return min(o.StartWait, absentWait)
	default:
		return 0
	}
}
