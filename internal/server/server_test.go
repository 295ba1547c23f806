package server_test

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/vino-bmc/vino-bmc/internal/server"
)

var quiet = slog.New(slog.DiscardHandler)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// serve returns the address, and a function that shuts the server down.
func serve(t *testing.T, o server.Options, h http.HandlerFunc) (addr string, stop func()) {
	t.Helper()
	return serveTLS(t, o, nil, h)
}

func serveTLS(t *testing.T, o server.Options, cert *server.Certificate, h http.HandlerFunc) (addr string, stop func()) {
	t.Helper()
	if o.Logger = quiet; o.Address == "" {
		o.Address = "127.0.0.1:0"
	}
	s := must(server.Listen(o))
	s.UseTLS(cert)
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error)
	go func() { done <- s.Serve(ctx, h) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil {
			t.Errorf("Serve: %v", err)
		}
	})
	t.Cleanup(stop)
	return s.Addr().String(), stop
}

func get(url string) string {
	resp, err := (&http.Client{Transport: &http.Transport{DisableKeepAlives: true}}).Get(url)
	if err != nil {
		return "failed: " + err.Error()
	}
	defer resp.Body.Close()
	body, _ := io.ReadAll(resp.Body)
	return fmt.Sprint(resp.StatusCode, " ", strings.TrimSpace(string(body)))
}

func wantGet(t *testing.T, url, want string) {
	t.Helper()
	if got := get(url); got != want {
		t.Errorf("GET %s = %q, want %q", url, got, want)
	}
}

func TestProbes(t *testing.T) {
	var ready atomic.Bool
	addr, _ := serve(t, server.Options{Ready: func() error {
		if ready.Load() {
			return nil
		}
		return errors.New("libvirt is away")
	}}, http.NotFound)
	wantGet(t, "http://"+addr+"/healthz", "200 ok")
	wantGet(t, "http://"+addr+"/readyz", "503 not ready: libvirt is away")
	ready.Store(true)
	wantGet(t, "http://"+addr+"/readyz", "200 ok")
}

func TestWildcardTakesBothFamilies(t *testing.T) {
	probe, err := net.Listen("tcp6", "[::1]:0")
	if err != nil {
		t.Skip("this host has no IPv6")
	}
	probe.Close()
	addr, _ := serve(t, server.Options{Address: "[::]:0"}, http.NotFound)
	_, port, _ := net.SplitHostPort(addr)
	wantGet(t, "http://127.0.0.1:"+port+"/healthz", "200 ok")
	wantGet(t, "http://[::1]:"+port+"/healthz", "200 ok")
}

func TestShutdownLetsRequestsFinish(t *testing.T) {
	started := make(chan struct{})
	addr, stop := serve(t, server.Options{}, func(w http.ResponseWriter, r *http.Request) {
		close(started)
		<-server.Draining(r.Context())
		fmt.Fprint(w, "context error: ", r.Context().Err())
	})
	go func() { <-started; stop() }()
	wantGet(t, "http://"+addr, "200 context error: <nil>")
}

func TestShutdownGivesUpOnAStuckRequest(t *testing.T) {
	started := make(chan struct{})
	addr, stop := serve(t, server.Options{Drain: time.Millisecond}, func(_ http.ResponseWriter, r *http.Request) {
		close(started)
		<-r.Context().Done()
	})
	go get("http://" + addr)
	<-started
	stop()
	if got := get("http://" + addr); !strings.HasPrefix(got, "failed") {
		t.Errorf("after shutdown: %s", got)
	}
}

func TestSilentConnectionsLockNobodyOut(t *testing.T) {
	addr, _ := serve(t, server.Options{MaxConnections: 8}, func(_ http.ResponseWriter, r *http.Request) {
		server.Trust(r.Context())
	})
	dial := func() net.Conn {
		c := must(net.Dial("tcp", addr))
		t.Cleanup(func() { c.Close() })
		_ = c.SetDeadline(time.Now().Add(time.Minute))
		return c
	}
	known := dial()
	ask := func() {
		fmt.Fprint(known, "GET / HTTP/1.1\r\nHost: bmc\r\n\r\n")
		resp, err := http.ReadResponse(bufio.NewReader(known), nil)
		if err != nil {
			t.Fatalf("the authenticated connection: %v", err)
		}
		resp.Body.Close()
	}
	ask()
	oldest := dial()
	for range 50 {
		fmt.Fprint(dial(), "GET / HT")
	}
	wantGet(t, "http://"+addr+"/healthz", "200 ok")
	ask()
	if _, err := oldest.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("the oldest silent connection: got %v, want it closed", err)
	}
}

func TestAClientThatStopsReadingIsDropped(t *testing.T) {
	s := must(server.Listen(server.Options{Address: "127.0.0.1:0", Logger: quiet}))
	s.SetWriteTimeout(1100 * time.Millisecond)
	ctx, dropped := context.WithTimeout(t.Context(), time.Minute)
	defer dropped()
	conn := must(net.Dial("tcp", s.Addr().String()))
	defer conn.Close()
	// The first answer leaves a deadline behind, which net/http then clears.
	fmt.Fprint(conn, "GET /healthz HTTP/1.1\r\nHost: bmc\r\n\r\nGET / HTTP/1.1\r\nHost: bmc\r\n\r\n")
	err := s.Serve(ctx, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		defer dropped()
		for block := make([]byte, 1<<20); ; {
			if _, err := w.Write(block); err != nil {
				return
			}
		}
	}))
	if err != nil || !errors.Is(ctx.Err(), context.Canceled) {
		t.Errorf("Serve: %v; the writer: %v", err, ctx.Err())
	}
}

func TestOldTLSIsRefused(t *testing.T) {
	cert := must(server.LoadCertificate(server.CertificateOptions{}))
	addr, _ := serveTLS(t, server.Options{}, cert, http.NotFound)
	for version, want := range map[uint16]bool{tls.VersionTLS11: false, tls.VersionTLS12: true, tls.VersionTLS13: true} {
		config := trusting(cert.Current())
		config.MinVersion, config.MaxVersion = version, version
		if err := handshake(addr, config); (err == nil) != want {
			t.Errorf("%s: %v", tls.VersionName(version), err)
		}
	}
}
