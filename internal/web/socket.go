package web

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/vino-bmc/vino-bmc/auth"
	"github.com/vino-bmc/vino-bmc/internal/caller"
	"github.com/vino-bmc/vino-bmc/internal/server"
	"github.com/vino-bmc/vino-bmc/internal/web/console"
)

// A console's WebSocket speaks one of two subprotocols. In both, the client
// sends what it types, and the server's text messages are a [console.Update].
const (
	// ScreenProtocol has the screen in the updates.
	ScreenProtocol = "screen.v1.vino-bmc"
	// RawProtocol has the guest's output in binary messages.
	RawProtocol = "raw.v1.vino-bmc"

	// tokenProtocol precedes a session's token, since a page cannot set a
	// WebSocket's headers and a URL would be logged.
	tokenProtocol = "token."
)

const (
	maxTypedBytes = 64 << 10
	// updateGap lets output gather, so that a flood costs few messages.
	updateGap   = 25 * time.Millisecond
	recheckGap  = time.Second
	pingGap     = 30 * time.Second
	sendTimeout = 30 * time.Second
)

// Why the server ends a console.
var (
	errRevoked  = errors.New("the login has ended or its rights have changed")
	errStopping = errors.New("the service is stopping")
)

func tokenFromProtocols(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for protocol := range strings.SplitSeq(r.Header.Get("Sec-WebSocket-Protocol"), ",") {
			if token, ok := strings.CutPrefix(strings.TrimSpace(protocol), tokenProtocol); ok {
				r = r.Clone(r.Context())
				r.Header.Set(caller.TokenHeader, token)
			}
		}
		next.ServeHTTP(w, r)
	})
}

func (d *Dashboard) openConsole(w http.ResponseWriter, r *http.Request, c caller.Caller) error {
	m, err := d.machine(c, r.PathValue("id"))
	if err != nil {
		return err
	}
	conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{
		Subprotocols:       []string{ScreenProtocol, RawProtocol},
		InsecureSkipVerify: true, // The origin was checked with the credentials.
	})
	if err != nil {
		return nil // Accept has answered.
	}
	defer conn.CloseNow()
	conn.SetReadLimit(maxTypedBytes)

	mode := console.Mode{Raw: conn.Subprotocol() != ScreenProtocol, Types: c.Can(auth.ConfigureComponents)}
	viewer, err := d.consoles.Join(m.UUID, mode)
	if err != nil {
		conn.Close(websocket.StatusTryAgainLater, err.Error())
		return nil
	}
	defer viewer.Leave()
	log := d.log.With("user", c.Name, "system", m.Name, "remote", r.RemoteAddr)
	log.Info("console opened", "types", mode.Types)
	defer log.Info("console closed")

	s := socket{conn: conn, viewer: viewer, allowed: func() bool {
		now, err := caller.Identify(d.accounts, r)
		return err == nil && now.Can(auth.Login) && now.Sees(m.UUID) && now.Can(auth.ConfigureComponents) == mode.Types
	}}
	s.serve(r.Context())
	return nil
}

// socket carries one viewer's console.
type socket struct {
	conn    *websocket.Conn
	viewer  *console.Viewer
	allowed func() bool
}

func (s socket) serve(ctx context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		s.receive(ctx)
		cancel()
	}()
	switch err := s.send(ctx); {
	case errors.Is(err, errRevoked):
		s.conn.Close(websocket.StatusPolicyViolation, err.Error())
	case errors.Is(err, errStopping), errors.Is(err, console.ErrEnded):
		s.conn.Close(websocket.StatusGoingAway, err.Error())
	}
}

func (s socket) receive(ctx context.Context) {
	for {
		_, typed, err := s.conn.Read(ctx)
		if err != nil {
			return
		}
		s.viewer.Type(ctx, typed)
	}
}

func (s socket) send(ctx context.Context) error {
	recheck, ping := time.NewTicker(recheckGap), time.NewTicker(pingGap)
	defer recheck.Stop()
	defer ping.Stop()
	for {
		var err error
		select {
		case <-s.viewer.Changed():
			err = s.sendUpdate(ctx)
			time.Sleep(updateGap)
		case <-recheck.C:
			if !s.allowed() {
				err = errRevoked
			}
		case <-ping.C:
			err = s.ping(ctx)
		case <-server.Draining(ctx):
			err = errStopping
		case <-ctx.Done():
			err = ctx.Err()
		}
		if err != nil {
			return err
		}
	}
}

func (s socket) sendUpdate(ctx context.Context) error {
	update, err := s.viewer.Next()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	if len(update.Output) > 0 {
		if err := s.conn.Write(ctx, websocket.MessageBinary, update.Output); err != nil {
			return err
		}
	}
	if update.Status == nil && update.Screen == nil {
		return nil
	}
	return wsjson.Write(ctx, s.conn, update)
}

func (s socket) ping(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	return s.conn.Ping(ctx)
}
