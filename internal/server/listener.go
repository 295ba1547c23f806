package server

import (
	"container/list"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// defaultMaxConnections leaves descriptors for libvirt, downloads and files.
func defaultMaxConnections() int {
	const most = 16384
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil {
		return most
	}
	return int(min(limit.Cur/2, most))
}

// connections bounds those of all listeners. When it is full, a new connection takes
// the place of the oldest one that has never authenticated. Merely refusing it
// would let a flood of silent connections lock everybody out.
type connections struct {
	limit int
	// writeTimeout is how long a client may leave one write of a response unread.
	writeTimeout time.Duration

	mu        sync.Mutex
	open      int
	untrusted list.List // of *conn, oldest first
}

type listener struct {
	net.Listener
	*connections
	// siteOf returns nil for a connection that is to be closed at once.
	siteOf func(net.Conn) *site
}

func (l *listener) Accept() (net.Conn, error) {
	for {
		raw, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		if site := l.siteOf(raw); site != nil {
			return l.admit(&conn{TCPConn: raw.(*net.TCPConn), listener: l, site: site}), nil
		}
		raw.Close()
	}
}

func (l *connections) admit(c *conn) *conn {
	var displaced *conn
	l.mu.Lock()
	c.place = l.untrusted.PushBack(c)
	if l.open++; l.open > l.limit {
		displaced = l.untrusted.Front().Value.(*conn) // c itself, if all others have authenticated
	}
	l.mu.Unlock()
	if displaced != nil {
		displaced.Close()
	}
	return c
}

type conn struct {
	*net.TCPConn
	listener *listener
	site     *site
	place    *list.Element
	trusted  atomic.Bool
	closed   atomic.Bool
	ownLimit atomic.Bool // a handler has set a write deadline
}

// Write gives up on a client that has stopped reading.
func (c *conn) Write(p []byte) (int, error) {
	if !c.ownLimit.Load() {
		if err := c.TCPConn.SetWriteDeadline(time.Now().Add(c.listener.writeTimeout)); err != nil {
			return 0, err
		}
	}
	return c.TCPConn.Write(p)
}

// SetWriteDeadline overrides that of Write until it is cleared, which net/http
// does after every request.
func (c *conn) SetWriteDeadline(t time.Time) error {
	c.ownLimit.Store(!t.IsZero())
	return c.TCPConn.SetWriteDeadline(t)
}

func (c *conn) SetDeadline(t time.Time) error {
	return errors.Join(c.SetReadDeadline(t), c.SetWriteDeadline(t))
}

func (c *conn) Close() error {
	if l := c.listener; !c.closed.Swap(true) {
		l.mu.Lock()
		l.open--
		l.untrusted.Remove(c.place)
		l.mu.Unlock()
	}
	return c.TCPConn.Close()
}

type connKey struct{}

func withConn(ctx context.Context, c net.Conn) context.Context {
	if t, ok := c.(*tls.Conn); ok {
		c = t.NetConn()
	}
	return context.WithValue(ctx, connKey{}, c)
}

// Trust records that the request has authenticated, so that its connection is
// never closed to make room for another. Under another server it does nothing.
func Trust(ctx context.Context) {
	c, ok := ctx.Value(connKey{}).(*conn)
	if !ok || c.trusted.Swap(true) {
		return
	}
	c.listener.mu.Lock()
	defer c.listener.mu.Unlock()
	c.listener.untrusted.Remove(c.place)
}
