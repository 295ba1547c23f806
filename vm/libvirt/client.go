// Package libvirt is a [vm.Hypervisor] that speaks libvirt's RPC protocol, to a
// local or remote daemon. Every call has a deadline, and a lost connection is
// replaced by the next call.
package libvirt

import (
	"context"
	"errors"
	"fmt"
	"sync"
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
	calls    chan struct{}
	dials    chan struct{}

	mu     sync.Mutex
	closed bool
	open   map[*conn]struct{}
	idle   []*conn
}

var _ vm.Hypervisor = (*Client)(nil)

// Connect reaches the daemon at a libvirt URI, such as qemu:///system,
// qemu:///session or qemu+ssh://user@host/system.
func Connect(ctx context.Context, uri string) (*Client, error) {
	endpoint, err := parseURI(uri)
	if err != nil {
		return nil, err
	}
	c := &Client{endpoint: endpoint, calls: make(chan struct{}, maxCalls), dials: make(chan struct{}, maxDials), open: map[*conn]struct{}{}}
	if err := c.do(ctx, quickCall, func(*golibvirt.Libvirt) error { return nil }); err != nil {
		return nil, err
	}
	return c, nil
}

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
	ctx, cancel := deadline(ctx, limit)
	defer cancel()
	select {
	case c.calls <- struct{}{}:
		defer func() { <-c.calls }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	conn := c.takeIdle()
	if conn == nil {
		var err error
		if conn, err = c.dial(ctx); err != nil {
			return err
		}
	}
	defer c.putIdle(conn)
	return conn.run(ctx, fn)
}

// ask is do for a quick call with a result.
func ask[T any](ctx context.Context, c *Client, fn func(*golibvirt.Libvirt) (T, error)) (result T, err error) {
	err = c.do(ctx, quickCall, func(l *golibvirt.Libvirt) (err error) {
		result, err = fn(l)
		return err
	})
	return result, err
}

func deadline(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, limit, errNoAnswer)
}

var errNoAnswer = fmt.Errorf("%w: libvirt did not answer in time", vm.ErrUnavailable)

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
	ctx, cancel := deadline(ctx, c.endpoint.dialLimit())
	defer cancel()
	select {
	case c.dials <- struct{}{}:
		defer func() { <-c.dials }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	conn, err := openConn(ctx, c.endpoint)
	if errors.Is(err, context.Canceled) || errors.Is(err, errNoAnswer) {
		return nil, err
	} else if err != nil {
		return nil, &daemonError{vm.ErrUnavailable, fmt.Sprintf("cannot connect to libvirt at %s: %v", c.endpoint, err)}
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
