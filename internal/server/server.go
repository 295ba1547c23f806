// Package server runs the HTTP listener: its limits, TLS, health checks and
// shutdown.
package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"sync"
	"time"
)

// There is no limit on a whole request or response: an insert takes as long as
// its download, and event streams and consoles stay open for days.
const (
	headerTimeout  = 10 * time.Second // also bounds the TLS handshake
	bodyTimeout    = 30 * time.Second
	idleTimeout    = 2 * time.Minute
	maxHeaderBytes = 64 << 10
	defaultDrain   = 25 * time.Second // inside Kubernetes' default grace period
)

// Options configure a [Server].
type Options struct {
	// Address is the host and port. "[::]" or no host takes IPv4 and IPv6.
	Address string
	// Ready answers /readyz: nil means ready.
	Ready func() error
	// Drain is how long requests may take to finish at shutdown.
	Drain time.Duration
	// MaxConnections defaults to half of the limit on open files.
	MaxConnections int
	// Withheld, if set, tells the local addresses on which a listener on every
	// address serves nothing but what [Server.Add] has put there.
	Withheld func(netip.Addr) bool
	Logger   *slog.Logger
}

// A Server is a bound listener, and those that were added to it.
type Server struct {
	opts        Options
	listener    *listener
	connections *connections
	certificate *Certificate
	// first is the site of listener, except on the addresses in diverted.
	first    site
	diverted sync.Map // of *site, by netip.Addr
	// serving is closed once http is set.
	serving chan struct{}
	http    *http.Server
}

// Listen binds the address. Clients queue until [Server.Serve] is called.
func Listen(o Options) (*Server, error) {
	o.Drain = cmp.Or(o.Drain, defaultDrain)
	o.Logger = cmp.Or(o.Logger, slog.Default())
	l, err := net.Listen(network(o.Address), o.Address)
	if err != nil {
		return nil, err
	}
	s := &Server{
		opts: o, serving: make(chan struct{}),
		connections: &connections{limit: cmp.Or(o.MaxConnections, defaultMaxConnections()), writeTimeout: time.Minute},
	}
	s.listener = &listener{Listener: l, connections: s.connections, siteOf: s.siteOf}
	return s, nil
}

// network keeps "0.0.0.0" to IPv4, where Go would take both families.
func network(address string) string {
	if host, _, _ := net.SplitHostPort(address); host == "0.0.0.0" {
		return "tcp4"
	}
	return "tcp"
}

// Addr returns the bound address, with the real port if 0 was asked for.
func (s *Server) Addr() net.Addr { return s.listener.Addr() }

// UseTLS turns TLS on. Call it before [Server.Serve].
func (s *Server) UseTLS(c *Certificate) { s.certificate = c }

// Close releases the address of a server that will not be served.
func (s *Server) Close() error { return s.listener.Close() }

// Serve answers requests until ctx ends, then lets those in flight finish and
// returns nil. Their contexts do not end with ctx: see [Draining].
func (s *Server) Serve(ctx context.Context, h http.Handler) error {
	base, abort := context.WithCancel(context.WithValue(context.WithoutCancel(ctx), drainingKey{}, ctx.Done()))
	defer abort()
	srv := &http.Server{
		Handler:           http.HandlerFunc(s.handle),
		BaseContext:       func(net.Listener) context.Context { return base },
		ConnContext:       withConn,
		ReadHeaderTimeout: headerTimeout,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    maxHeaderBytes,
		ErrorLog:          slog.NewLogLogger(errorLog{s.opts.Logger.Handler()}, slog.LevelWarn),
	}
	s.first.handler, s.http = h, srv
	close(s.serving)
	failed := make(chan error, 1)
	go func() { failed <- srv.Serve(s.secure(s.listener)) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	drain, cancel := context.WithTimeout(base, s.opts.Drain)
	defer cancel()
	if err := srv.Shutdown(drain); errors.Is(err, context.DeadlineExceeded) {
		s.opts.Logger.Warn("cutting off requests that did not finish in time", "waited", s.opts.Drain)
		srv.Close()
	}
	if err := <-failed; !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// secure adds TLS to a listener, if the server has a certificate.
func (s *Server) secure(l net.Listener) net.Listener {
	if s.certificate == nil {
		return l
	}
	// HTTP/1.1 only, like a BMC: the limits here count connections, and a
	// dropped connection loses one request.
	return tls.NewListener(l, &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: s.certificate.get, NextProtos: []string{"http/1.1"}})
}

type drainingKey struct{}

// Draining returns a channel that closes when the server of this request starts
// to shut down. Handlers that would never finish, such as streams, watch it.
// Under another server it never closes.
func Draining(ctx context.Context) <-chan struct{} {
	done, _ := ctx.Value(drainingKey{}).(<-chan struct{})
	return done
}

func (s *Server) handle(w http.ResponseWriter, r *http.Request) {
	site := r.Context().Value(connKey{}).(*conn).site
	if site.removed.Load() {
		panic(http.ErrAbortHandler) // net/http closes the connection, and logs nothing.
	}
	if r.Body != http.NoBody {
		// net/http lifts the deadline once the body has been read.
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(bodyTimeout))
	}
	switch r.URL.Path {
	case "/healthz":
		probe(w, r, nil)
	case "/readyz":
		probe(w, r, s.opts.Ready)
	default:
		site.handler.ServeHTTP(w, r)
	}
}

func probe(w http.ResponseWriter, r *http.Request, check func() error) {
	w.Header().Set("Cache-Control", "no-store")
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		w.Header().Set("Allow", "GET, HEAD")
		http.Error(w, "use GET", http.StatusMethodNotAllowed)
		return
	}
	if check != nil {
		if err := check(); err != nil {
			http.Error(w, "not ready: "+err.Error(), http.StatusServiceUnavailable)
			return
		}
	}
	fmt.Fprintln(w, "ok")
}

// errorLog demotes failed handshakes, which any port scan or TCP probe causes.
type errorLog struct{ slog.Handler }

func (l errorLog) Handle(ctx context.Context, r slog.Record) error {
	if strings.HasPrefix(r.Message, "http: TLS handshake error") {
		if r.Level = slog.LevelDebug; !l.Enabled(ctx, r.Level) {
			return nil
		}
	}
	return l.Handler.Handle(ctx, r)
}
