package libvirt

import (
	"context"
	"fmt"
	"net"
	"sync"
	"sync/atomic"

	golibvirt "github.com/digitalocean/go-libvirt"
	"github.com/digitalocean/go-libvirt/socket/dialers"

	"github.com/vino-bmc/vino-bmc/vm"
)

// conn is one open connection. go-libvirt's calls have no deadline, but they
// return when the connection is closed under them.
type conn struct {
	net.Conn
	rpc       *golibvirt.Libvirt
	broken    atomic.Bool
	closeOnce sync.Once
}

func openConn(ctx context.Context, e endpoint) (*conn, error) {
	transport, err := e.dial(ctx)
	if err != nil {
		return nil, err
	}
	c := &conn{Conn: transport}
	c.rpc = golibvirt.NewWithDialer(dialers.NewAlreadyConnected(c))
	stop := context.AfterFunc(ctx, func() { c.Close() })
	err = c.rpc.ConnectToURI(golibvirt.ConnectURI(e.name))
	if !stop() {
		return nil, context.Cause(ctx)
	}
	if err != nil {
		c.Close()
		if tunnel, ok := transport.(*sshTunnel); ok {
			err = tunnel.explain(err)
		}
		return nil, err
	}
	return c, nil
}

// Read is where a lost connection shows, since go-libvirt is always reading.
func (c *conn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if err != nil {
		c.broken.Store(true)
		err = net.ErrClosed // go-libvirt retries for ever on errors that call themselves temporary.
	}
	return n, err
}

func (c *conn) Write(p []byte) (int, error) {
	n, err := c.Conn.Write(p)
	if err != nil {
		c.broken.Store(true)
	}
	return n, err
}

func (c *conn) Close() error {
	c.broken.Store(true)
	c.closeOnce.Do(func() { c.Conn.Close() })
	return nil
}

// run calls fn, and closes the connection if ctx ends first.
func (c *conn) run(ctx context.Context, fn func(*golibvirt.Libvirt) error) error {
	stop := context.AfterFunc(ctx, func() { c.Close() })
	err := fn(c.rpc)
	interrupted := !stop()
	if interrupted {
		c.Close()
	}
	switch {
	case err == nil:
		return nil
	case interrupted:
		return context.Cause(ctx)
	case c.broken.Load():
		return fmt.Errorf("%w: the connection to libvirt was lost", vm.ErrUnavailable)
	default:
		return translate(err)
	}
}

// stream is run for calls with a stream. It returns when ctx ends even if
// go-libvirt does not, as happens when the daemon reports two errors for one call.
func (c *conn) stream(ctx context.Context, fn func(*golibvirt.Libvirt) error) error {
	done := make(chan error, 1)
	go func() { done <- c.run(ctx, fn) }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
