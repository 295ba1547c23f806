package libvirt

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"

	golibvirt "github.com/digitalocean/go-libvirt"
	"github.com/digitalocean/go-libvirt/socket/dialers"

	"github.com/vino-bmc/vino-bmc/vm"
)

// lingerLimit bounds how long a closed connection waits for the answer to [conn.attach].
const lingerLimit = 10 * time.Minute

var errConnLost = fmt.Errorf("%w: the connection to libvirt was lost", vm.ErrUnavailable)

// conn is one open connection. go-libvirt's calls have no deadline, but they
// return when the connection is closed under them.
type conn struct {
	net.Conn
	rpc       *golibvirt.Libvirt
	incoming  *bufio.Reader
	unread    []byte
	broken    atomic.Bool
	attaching atomic.Bool
	closed    chan struct{}
	closeOnce sync.Once
	cut       func() // Closes the transport.
	// endedStream is the serial of the last stream that has ended. Serials start at 1.
	endedStream uint32
}

func openConn(ctx context.Context, e endpoint) (*conn, error) {
	transport, err := e.dial(ctx)
	if err != nil {
		return nil, err
	}
	c := &conn{
		Conn:     transport,
		incoming: bufio.NewReader(transport),
		closed:   make(chan struct{}),
		cut:      sync.OnceFunc(func() { transport.Close() }),
	}
	c.rpc = golibvirt.NewWithDialer(dialers.NewAlreadyConnected(c))
	stop := context.AfterFunc(ctx, func() { c.Close() })
	err = c.rpc.ConnectToURI(golibvirt.ConnectURI(e.name))
	if !stop() {
		return nil, context.Cause(ctx)
	}
	if err != nil {
		if _, local := transport.(*net.UnixConn); local && c.broken.Load() && !hasReply(err) {
			err = errConnLost
		}
		c.Close()
		if tunnel, ok := transport.(*sshTunnel); ok {
			err = tunnel.explain(err)
		}
		return nil, err
	}
	return c, nil
}

func (c *conn) Read(p []byte) (n int, err error) {
	if len(c.unread) == 0 {
		c.unread, err = c.receive()
	}
	n = copy(p, c.unread)
	c.unread = c.unread[n:]
	return n, err
}

// receive returns the next packets. A lost connection shows here, since go-libvirt is always reading.
//
// libvirtd may start a stream before it answers the call, and go-libvirt takes
// whatever comes first for the answer. So receive puts the answer first.
func (c *conn) receive() ([]byte, error) {
	var early []byte
	for {
		p, err := c.nextPacket()
		switch {
		case err != nil:
			c.broken.Store(true)
			if c.attaching.Swap(false) {
				c.cut()
			}
			return nil, net.ErrClosed // go-libvirt retries for ever on errors that call themselves temporary.
		case !c.attaching.Load():
			return p, nil
		case p.isReply():
			c.attaching.Store(false)
			if c.broken.Load() {
				c.cut()
				return nil, net.ErrClosed
			}
			return append(p, early...), nil
		}
		early = append(early, p...)
	}
}

// nextPacket drops what follows the end of a stream. libvirtd may report an error
// and then confirm the stream too, and go-libvirt deadlocks on a second ending.
func (c *conn) nextPacket() (packet, error) {
	for {
		p, err := readPacket(c.incoming)
		if err != nil {
			return nil, err
		}
		if p.isStream() && p.word(serialOffset) == c.endedStream {
			continue
		}
		if p.endsStream() {
			c.endedStream = p.word(serialOffset)
		}
		return p, nil
	}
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
	c.closeOnce.Do(func() {
		close(c.closed)
		if c.attaching.Load() {
			time.AfterFunc(lingerLimit, c.cut)
		} else {
			c.cut()
		}
	})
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
		return errConnLost
	default:
		return translate(err)
	}
}

// attach is like [conn.run], for a call that attaches a stream or a subscription to
// the connection. libvirtd 9.0 can crash if its client leaves before it has answered
// such a call, so giving up on one leaves the socket open until then.
//
// It does not wait for go-libvirt either, which hangs when the daemon reports
// two errors for one call.
func (c *conn) attach(ctx context.Context, fn func(*golibvirt.Libvirt) error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	c.attaching.Store(true)
	if c.broken.Load() {
		c.cut()
		return errConnLost
	}
	done := make(chan error, 1)
	go func() { done <- c.run(ctx, fn) }()
	select {
	case err := <-done:
		return err
	case <-c.closed:
		return cmp.Or(context.Cause(ctx), errConnLost)
	}
}
