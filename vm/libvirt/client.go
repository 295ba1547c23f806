// Package libvirt is a [vm.Hypervisor] that speaks libvirt's RPC protocol, to a
// local or remote daemon. Every call has a deadline, and a lost connection is
// replaced by the next call.
package libvirt

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	golibvirt "github.com/digitalocean/go-libvirt"

	"github.com/vino-bmc/vino-bmc/vm"
)

const (
	// A connection carries one call at a time, so that closing it is a way to
	// give up on that call. libvirtd has 20 workers.
	maxCalls = 16
	maxIdle  = 8
	// sshd drops connections at random once ten wait to authenticate.
	maxDials = 4

	quickCall = 20 * time.Second
	// slowCall is for calls that wait for QEMU, and stays under Ironic's minute.
	slowCall = 50 * time.Second
	// diskCall is for calls that may write a whole disk.
	diskCall = 30 * time.Minute
)

// Client is the connections to one libvirt daemon. It is safe for concurrent use.
type Client struct {
	endpoint endpoint
	opts     Options
	// onDomains has, by UUID, a channel that is closed when the domain's running call ends.
	onDomains sync.Map
	// lastSlow is when a call last had to wait for a domain's job.
	lastSlow atomic.Pointer[time.Time]
	calls    chan struct{}
	dials    chan struct{}

	mu     sync.Mutex
	closed bool
	open   map[*conn]struct{}
	idle   []*conn

	// rewound has the reboot events that [vm.SignalRewind] has caused, until they arrive.
	rewound sync.Map
}

var _ vm.Hypervisor = (*Client)(nil)

// Close implements [vm.Hypervisor].
func (c *Client) Close() error {
	c.mu.Lock()
	c.closed = true
	c.mu.Unlock()
	c.dropAll()
	return nil
}

// dropAll closes every connection, which fails the calls that wait on them.
func (c *Client) dropAll() {
	c.mu.Lock()
	open := c.open
	c.open, c.idle = map[*conn]struct{}{}, nil
	c.mu.Unlock()
	for conn := range open {
		conn.Close()
	}
}

// do runs fn on a connection of its own, and gives up after limit.
func (c *Client) do(ctx context.Context, limit time.Duration, fn func(*golibvirt.Libvirt) error) error {
	ctx, cancel := c.deadline(ctx, limit)
	defer cancel()
	release, err := c.takeTurn(ctx)
	if err != nil {
		return err
	}
	defer release()
	return c.call(ctx, fn)
}

// takeTurn waits for one of the maxCalls. release may be called more than once.
func (c *Client) takeTurn(ctx context.Context) (release func(), _ error) {
	select {
	case c.calls <- struct{}{}:
		return sync.OnceFunc(func() { <-c.calls }), nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// call runs fn on an idle connection, or on a new one if there is none that works.
//
// A modular daemon passes storage and network calls on to its peers, over one
// link for each of our connections, which it never opens again. So after a peer
// has restarted, every connection that has used it is of no more use.
func (c *Client) call(ctx context.Context, fn func(*golibvirt.Libvirt) error) error {
	if conn := c.takeIdle(); conn != nil {
		if err := c.callOn(ctx, conn, fn); !errors.Is(err, errPeerWasLost) {
			return err
		}
	}
	conn, err := c.dial(ctx)
	if err != nil {
		return err
	}
	return c.callOn(ctx, conn, fn)
}

func (c *Client) callOn(ctx context.Context, conn *conn, fn func(*golibvirt.Libvirt) error) error {
	defer c.putIdle(conn)
	err := conn.run(ctx, fn)
	if errors.Is(err, errPeerLost) {
		conn.Close()
		for idle := c.takeIdle(); idle != nil; idle = c.takeIdle() {
			c.drop(idle)
		}
	}
	return err
}

// ask runs a quick call through [Client.do], and returns its result.
func ask[T any](ctx context.Context, c *Client, fn func(*golibvirt.Libvirt) (T, error)) (result T, err error) {
	err = c.do(ctx, quickCall, func(l *golibvirt.Libvirt) (err error) {
		result, err = fn(l)
		return err
	})
	return result, err
}

func (c *Client) takeIdle() *conn {
	for {
		c.mu.Lock()
		if len(c.idle) == 0 {
			c.mu.Unlock()
			return nil
		}
		conn := c.idle[len(c.idle)-1]
		c.idle = c.idle[:len(c.idle)-1]
		c.mu.Unlock()
		if !conn.broken.Load() {
			return conn
		}
		c.drop(conn)
	}
}

func (c *Client) putIdle(conn *conn) {
	c.mu.Lock()
	keep := !conn.broken.Load() && len(c.idle) < maxIdle
	if keep {
		c.idle = append(c.idle, conn)
	}
	c.mu.Unlock()
	if !keep {
		c.drop(conn)
	}
}

func (c *Client) drop(conn *conn) {
	c.mu.Lock()
	delete(c.open, conn)
	c.mu.Unlock()
	conn.Close()
}

// dial opens a connection, which the caller must drop or put idle.
func (c *Client) dial(ctx context.Context) (*conn, error) {
	return c.dialWithin(ctx, c.timeout(c.endpoint.dialLimit()))
}

func (c *Client) dialWithin(ctx context.Context, timeout *TimeoutError) (*conn, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, timeout.Limit, timeout)
	defer cancel()
	select {
	case c.dials <- struct{}{}:
		defer func() { <-c.dials }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	conn, err := openConn(ctx, c.endpoint)
	if err != nil && ctx.Err() != nil {
		return nil, context.Cause(ctx)
	} else if err != nil {
		return nil, &daemonError{errors.Join(vm.ErrUnavailable, err), fmt.Sprintf("cannot connect to libvirt at %s: %v", c.endpoint, err)}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		conn.Close()
		return nil, fmt.Errorf("%w: the client is closed", vm.ErrUnavailable)
	}
	c.open[conn] = struct{}{}
	return conn, nil
}
