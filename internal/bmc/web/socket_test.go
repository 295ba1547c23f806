package web_test

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"github.com/vino-bmc/vino-bmc/auth"
	"github.com/vino-bmc/vino-bmc/internal/bmc/console"
	"github.com/vino-bmc/vino-bmc/internal/redfishtest"
)

// viewer is a client of sim-0's console.
type viewer struct {
	*bmc
	conn   *websocket.Conn
	status console.Status
	text   string // the screen, or all the raw output
}

func (b *bmc) dial(user string, header http.Header, protocols ...string) (*viewer, int) {
	b.t.Helper()
	if user != "" {
		(&http.Request{Header: header}).SetBasicAuth(user, password)
	}
	options := &websocket.DialOptions{HTTPClient: redfishtest.Plain, HTTPHeader: header, Subprotocols: protocols}
	conn, resp, err := websocket.Dial(b.context(), b.url+machines+"/sim-0/console", options) //nolint:bodyclose // Dial closes it.
	if resp == nil {
		b.t.Fatal(err)
	}
	if err == nil {
		b.t.Cleanup(func() { _ = conn.CloseNow() })
	}
	return &viewer{bmc: b, conn: conn}, resp.StatusCode
}

func (b *bmc) join(user string, protocols ...string) *viewer {
	b.t.Helper()
	v, status := b.dial(user, http.Header{}, protocols...)
	if status != http.StatusSwitchingProtocols {
		b.t.Fatalf("the console answered %d", status)
	}
	return v
}

func (v *viewer) read() error {
	kind, message, err := v.conn.Read(v.context())
	if err != nil || kind == websocket.MessageBinary {
		v.text += string(message)
		return err
	}
	var update console.Update
	if err := json.Unmarshal(message, &update); err != nil {
		return err
	}
	if update.Status != nil {
		v.status = *update.Status
	}
	if update.Screen != nil {
		v.text = ""
		for _, row := range update.Screen.Rows {
			for _, span := range row {
				v.text += span.Text
			}
			v.text += "\n"
		}
	}
	return nil
}

func (v *viewer) await(state console.State, text string) {
	v.t.Helper()
	for v.status.State != state || !strings.Contains(v.text, text) {
		if err := v.read(); err != nil {
			v.t.Fatalf("waiting for %s and %q, with %+v and %q: %v", state, text, v.status, v.text, err)
		}
	}
}

func (v *viewer) awaitEnd(want websocket.StatusCode) {
	v.t.Helper()
	var err error
	for err == nil {
		err = v.read()
	}
	if websocket.CloseStatus(err) != want {
		v.t.Errorf("it ended with %v, want %v", err, want)
	}
}

func (v *viewer) send(text string) {
	v.t.Helper()
	if err := v.conn.Write(v.context(), websocket.MessageBinary, []byte(text)); err != nil {
		v.t.Fatal(err)
	}
}

func TestAConsoleIsSharedAndFollowsItsMachine(t *testing.T) {
	b := startBMC(t, options{})
	page, terminal := b.join("Operator", console.ScreenProtocol), b.join("Operator", console.RawProtocol)
	both := func(state console.State, text string) {
		t.Helper()
		page.await(state, text)
		terminal.await(state, text)
	}
	both(console.Off, "")
	b.reset("On")
	both(console.Connected, "boot 1")
	page.send("from the page\r")
	terminal.send("from a terminal\r")
	both(console.Connected, "from the page")
	both(console.Connected, "from a terminal")
	b.reset("ForceRestart")
	both(console.Connected, "boot 2")
	b.reset("ForceOff")
	both(console.Off, "boot 2")

	if err := b.host.UndefineDomain(t.Context(), b.uuid("sim-0")); err != nil {
		t.Fatal(err)
	}
	page.awaitEnd(websocket.StatusGoingAway)
}

func TestAReadOnlyAccountCannotType(t *testing.T) {
	b := startBMC(t, options{})
	b.reset("On")
	watcher, operator := b.join("ReadOnly", console.RawProtocol), b.join("Operator", console.RawProtocol)
	if watcher.await(console.Connected, "boot 1"); !watcher.status.ReadOnly {
		t.Error("it is not told so")
	}
	watcher.send("forbidden")
	// The server reads in order, so the closing handshake follows the input.
	if err := watcher.conn.Close(websocket.StatusNormalClosure, ""); err != nil {
		t.Fatal(err)
	}
	operator.send("allowed")
	if operator.await(console.Connected, "allowed"); strings.Contains(operator.text, "forbidden") {
		t.Errorf("the guest echoed %q", operator.text)
	}
}

func TestOnlyTypingTakesThePortFromAnotherClient(t *testing.T) {
	b := startBMC(t, options{})
	b.reset("On")
	virsh := must(b.fleet.Console(t.Context(), "sim-0", false))
	watcher, operator := b.join("ReadOnly", console.RawProtocol), b.join("Operator", console.RawProtocol)
	watcher.await(console.Taken, "")
	watcher.send("x")
	watcher.conn.Close(websocket.StatusNormalClosure, "")
	operator.await(console.Taken, "")
	must(virsh.Write([]byte("still mine")))

	operator.send("my turn")
	operator.await(console.Connected, "my turn")
	must(io.ReadAll(virsh))

	virsh = must(b.fleet.Console(t.Context(), "sim-0", true))
	operator.await(console.Taken, "")
	virsh.Close()
	operator.await(console.Connected, "")
}

func TestAConsoleEndsWithItsRights(t *testing.T) {
	edit := func(change func(*auth.Account)) func(*bmc, auth.Session) {
		return func(b *bmc, s auth.Session) { must(b.accounts.Update(s.AccountID, auth.Change{Edit: change})) }
	}
	for name, revoke := range map[string]func(*bmc, auth.Session){
		"logout":   func(b *bmc, s auth.Session) { b.accounts.Logout(s.ID) },
		"demotion": edit(func(a *auth.Account) { a.Role = auth.ReadOnly }),
		"limit":    edit(func(a *auth.Account) { a.Systems = []string{"00000000-0000-0000-0000-000000000000"} }),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := startBMC(t, options{})
			session, token, err := b.accounts.Login(t.Context(), "Operator", password, auth.Client{})
			if err != nil {
				t.Fatal(err)
			}
			page := b.join("", console.ScreenProtocol, "token."+token)
			if page.await(console.Off, ""); page.conn.Subprotocol() != console.ScreenProtocol {
				t.Errorf("the protocol is %q", page.conn.Subprotocol())
			}
			revoke(b, session)
			page.awaitEnd(websocket.StatusPolicyViolation)
		})
	}
}
