package redfish_test

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"golang.org/x/crypto/bcrypt"

	"github.com/vino-bmc/vino-bmc/auth"
	"github.com/vino-bmc/vino-bmc/internal/redfishtest"
	"github.com/vino-bmc/vino-bmc/internal/server"
	"github.com/vino-bmc/vino-bmc/redfish"
	"github.com/vino-bmc/vino-bmc/vm/sim"
)

// besieged is a service behind the real listener, with clients that have logged in.
type besieged struct {
	*guarded
	token   []string
	refused map[int]*atomic.Int32 // how many answers had each status
}

// startBesieged has two users. Nobody has logged in as "other", so each guess
// at that account costs a bcrypt.
func startBesieged(t *testing.T, maxConnections int) *besieged {
	cheap, err := bcrypt.GenerateFromPassword([]byte(accountPassword), bcrypt.MinCost)
	succeed(t, err)
	file := filepath.Join(t.TempDir(), "htpasswd")
	succeed(t, os.WriteFile(file, fmt.Appendf(nil, "admin:%s\nother:$2y$11$%s\n", cheap, cheap[7:]), 0o600))
	accounts, err := auth.New(auth.Options{File: file, MaxSessions: 50})
	succeed(t, err)

	b := &besieged{refused: map[int]*atomic.Int32{http.StatusUnauthorized: {}, http.StatusServiceUnavailable: {}}}
	service, _ := newService(t, sim.New(sim.Options{Machines: 1}), redfish.Options{Auth: accounts, Observe: func(e redfish.Exchange) {
		if n := b.refused[e.Status]; n != nil {
			n.Add(1)
		}
	}})
	listener, err := server.Listen(server.Options{Address: "127.0.0.1:0", MaxConnections: maxConnections, Logger: slog.New(slog.DiscardHandler)})
	succeed(t, err)
	var serving sync.WaitGroup
	t.Cleanup(serving.Wait)
	serving.Go(func() {
		if err := listener.Serve(t.Context(), service); err != nil {
			t.Error(err)
		}
	})
	// Like Ironic, the client opens a connection for each request.
	b.guarded = &guarded{bmc: bmc{Client: redfishtest.Client{
		T: t, URL: "http://" + listener.Addr().String(), User: "admin", Password: accountPassword,
		Next: &http.Transport{DisableKeepAlives: true},
	}}}
	_, b.token = b.login("admin")
	return b
}

// send opens a connection, and leaves it open until the test ends.
func (b *besieged) send(text string) {
	conn, err := net.Dial("tcp", strings.TrimPrefix(b.URL, "http://"))
	succeed(b.T, err)
	b.T.Cleanup(func() { conn.Close() })
	_, _ = io.WriteString(conn, text) // the server may have closed it to make room
}

func rawLogin(user, password string) string {
	body := fmt.Sprintf(`{"UserName":%q,"Password":%q}`, user, password)
	return fmt.Sprintf("POST %s HTTP/1.1\r\nHost: bmc\r\nContent-Length: %d\r\n\r\n%s", sessionsURI, len(body), body)
}

// work reads and writes, with the password and with the session.
func (b *besieged) work() {
	for _, headers := range [][]string{nil, b.token} {
		b.Do(http.MethodPatch, sys0, `{"AssetTag":"served"}`, headers...).Want(http.StatusNoContent)
		b.Do(http.MethodGet, sys0, "", headers...).Want(http.StatusOK)
	}
}

func TestAFloodOfWrongPasswordsKeepsNoClientWaiting(t *testing.T) {
	const guesses = 300 // more than may queue
	b := startBesieged(t, 0)
	for i := range guesses {
		b.send(rawLogin("other", fmt.Sprint("guess ", i)))
	}
	b.poll("the queue to be full", func() bool { return b.refused[http.StatusServiceUnavailable].Load() > 0 })
	b.work()
	b.login("admin")
	if n := b.refused[http.StatusUnauthorized].Load(); n > guesses/2 {
		t.Errorf("the client was served only after %d guesses", n)
	}

	// Nor do guesses at its own account lock the client out.
	for i := range 50 {
		b.send(rawLogin("admin", fmt.Sprint("guess ", i)))
	}
	b.work()
}

func TestAFloodOfSlowConnectionsKeepsNoClientWaiting(t *testing.T) {
	b := startBesieged(t, 32)
	unfinished := []string{"", "GET /redfish/v1/Sys", strings.TrimSuffix(rawLogin("admin", "x"), "}")}
	for i := range 150 {
		if b.send(unfinished[i%3]); i%50 == 49 {
			b.work()
		}
	}
	// A writer that has logged in, and is slow with its body, holds no lock.
	b.send(fmt.Sprintf("PATCH %s HTTP/1.1\r\nHost: bmc\r\nX-Auth-Token: %s\r\nContent-Length: 99\r\n\r\n{", sys0, b.token[3]))
	b.work()
}

func TestAFloodOfSessionsKeepsNoClientWaiting(t *testing.T) {
	b := startBesieged(t, 0)
	ctx, stop := context.WithCancel(t.Context())
	var flood sync.WaitGroup
	defer flood.Wait()
	defer stop()
	for range 4 {
		flood.Go(func() {
			for ctx.Err() == nil {
				b.tryLogin("admin", accountPassword)
			}
		})
	}
	b.poll("the sessions to run out", func() bool {
		b.work()
		return b.refused[http.StatusServiceUnavailable].Load() > 0
	})
	b.work()
}
