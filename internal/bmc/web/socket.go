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
	"github.com/vino-bmc/vino-bmc/internal/bmc/console"
	"github.com/vino-bmc/vino-bmc/internal/caller"
)

// tokenProtocol precedes a session's token among the subprotocols, since a page
// cannot set a WebSocket's headers and a URL would be logged.
const tokenProtocol = "token."

const (
	maxTypedBytes = 64 << 10
	// updateGap lets output gather, so that a flood costs few messages.
	updateGap   = 25 * time.Millisecond
	recheckGap  = time.Second
	pingGap     = 30 * time.Second
	sendTimeout = 30 * time.Second
)

var errRevoked = errors.New("the login has ended or its rights have changed")

// ConsolePath returns the path of a machine's serial console.
func ConsolePath(id string) string { return Path + "api/machines/" + id + "/console" }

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
	d.detached.Add(1)
	defer d.detached.Done()
	conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{
		Subprotocols:       []string{console.ScreenProtocol, console.RawProtocol},
		InsecureSkipVerify: true, // The origin was checked with the credentials.
	})
	if err != nil {
		return nil // Accept has answered.
	}
	defer conn.CloseNow() //nolint:errcheck // It may be closed already.
	conn.SetReadLimit(maxTypedBytes)

	mode := console.Mode{Raw: conn.Subprotocol() != console.ScreenProtocol, Types: c.Can(auth.ConfigureComponents)}
	viewer, err := d.opts.Consoles.Join(m.UUID, mode)
	if err != nil {
		conn.Close(websocket.StatusTryAgainLater, err.Error())
		return nil
	}
	defer viewer.Leave()
	log := d.opts.Logger.With("user", c.Name, "machine", m.Name, "remote", r.RemoteAddr)
	log.Info("console opened", "types", mode.Types)
	defer log.Info("console closed")

	s := socket{conn: conn, viewer: viewer, allowed: func() bool {
		now, err := caller.Identify(d.opts.Auth, r)
		return err == nil && now.Can(auth.Login) && now.Sees(m.UUID) && now.Can(auth.ConfigureComponents) == mode.Types
	}}
	s.serve(context.WithoutCancel(r.Context())) // At shutdown, the hub ends it with a reason.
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
	case errors.Is(err, console.ErrEnded):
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
	// Output is sent after the status that says its port is open, and before any other status.
	if update.Status != nil && update.Status.State == console.Connected {
		return errors.Join(s.sendState(ctx, update), s.sendOutput(ctx, update))
	}
	return errors.Join(s.sendOutput(ctx, update), s.sendState(ctx, update))
}

func (s socket) sendState(ctx context.Context, update console.Update) error {
	if update.Status == nil && update.Screen == nil {
		return nil
	}
	return wsjson.Write(ctx, s.conn, update)
}

func (s socket) sendOutput(ctx context.Context, update console.Update) error {
	if len(update.Output) == 0 {
		return nil
	}
	return s.conn.Write(ctx, websocket.MessageBinary, update.Output)
}

func (s socket) ping(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	return s.conn.Ping(ctx)
}
