package redfish_test

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/crypto/bcrypt"

	"github.com/vino-bmc/vino-bmc/auth"
	"github.com/vino-bmc/vino-bmc/internal/redfishtest"
	"github.com/vino-bmc/vino-bmc/redfish"
	"github.com/vino-bmc/vino-bmc/vm"
	"github.com/vino-bmc/vino-bmc/vm/sim"
)

const (
	accountsURI      = "/redfish/v1/AccountService/Accounts"
	sessionsURI      = "/redfish/v1/SessionService/Sessions"
	eventServiceURI  = "/redfish/v1/EventService"
	subscriptionsURI = eventServiceURI + "/Subscriptions"
	tasksURI         = "/redfish/v1/TaskService/Tasks"
	simpleUpdateURI  = "/redfish/v1/UpdateService/Actions/UpdateService.SimpleUpdate"

	accountPassword = "correct horse"
	patience        = 30 * time.Second
)

// guarded is a service of two machines that needs credentials, and a client
// for its administrator.
type guarded struct {
	bmc
	service *redfish.Service
	stop    func()
	// uuid and system hold the UUID and the URI of sim-0 and of sim-1.
	uuid, system [2]string
}

func succeed(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func startGuarded(t *testing.T, opts redfish.Options) *guarded {
	t.Helper()
	g := &guarded{bmc: bmc{host: sim.New(sim.Options{Machines: 2})}}
	var err error
	if opts.Auth == nil {
		credentials := []auth.Credential{{Name: "admin", Password: accountPassword}}
		opts.Auth, err = auth.New(auth.Options{Credentials: credentials, Cost: bcrypt.MinCost, MaxSessions: 30})
		succeed(t, err)
	}
	g.service, g.fleet = newService(t, g.host, opts)
	srv := httptest.NewServer(g.service)
	g.stop = func() {
		g.service.Close() // ends the streams, for which the server would wait
		srv.Close()
	}
	t.Cleanup(g.stop)
	g.Client = redfishtest.Client{T: t, URL: srv.URL, User: "admin", Password: accountPassword}
	for i := range 2 {
		m, err := g.fleet.Machine(fmt.Sprint("sim-", i))
		succeed(t, err)
		g.uuid[i], g.system[i] = m.UUID, "/redfish/v1/Systems/"+m.UUID
	}
	return g
}

// as returns a client for a user, or an anonymous one for "".
func (g *guarded) as(user string) redfishtest.Client {
	c := g.Client
	c.User = user
	return c
}

// addAccount creates an account, with any further JSON members, and returns its URI.
func (g *guarded) addAccount(name, role, more string) string {
	g.T.Helper()
	return createAt(g.Client, accountsURI, fmt.Sprintf(`{"UserName":%q,"Password":%q,"RoleId":%q%s}`, name, accountPassword, role, more))
}

const onlySim0 = `,"Oem":{"VinoBMC":{"Systems":["sim-0"]}}`

func createAt(c redfishtest.Client, collection, body string) string {
	c.T.Helper()
	resp := c.Do(http.MethodPost, collection, body).Want(http.StatusCreated)
	return resp.Has("@odata.id", resp.Header.Get("Location")).Header.Get("Location")
}

func (g *guarded) tryLogin(name, password string) redfishtest.Response {
	return g.as("").Do(http.MethodPost, sessionsURI, fmt.Sprintf(`{"UserName":%q,"Password":%q}`, name, password))
}

// login returns a session's URI, and its token as the headers of a request.
func (g *guarded) login(name string) (uri string, token []string) {
	g.T.Helper()
	resp := g.tryLogin(name, accountPassword).Want(http.StatusCreated)
	return resp.Header.Get("Location"), []string{"Authorization", "", "X-Auth-Token", resp.Header.Get("X-Auth-Token")}
}

func (g *guarded) power(machine int, action vm.PowerAction) {
	g.T.Helper()
	succeed(g.T, g.fleet.Power(g.T.Context(), g.uuid[machine], action))
}

func (g *guarded) testEvent(text string) {
	g.T.Helper()
	g.Post(eventServiceURI+"/Actions/EventService.SubmitTestEvent", fmt.Sprintf(`{"MessageId":"ResourceEvent.1.4.TestMessage","Message":%q}`, text))
}

// gotEvent is an event as a subscriber received it.
type gotEvent struct {
	ID, Context string
	Events      []struct {
		MessageID, Message string
		OriginOfCondition  struct {
			URI string `json:"@odata.id"`
		}
	}
	header http.Header
}

// inbox holds the events of a stream or of a destination.
type inbox struct {
	t      testing.TB
	events chan gotEvent
}

func newInbox(t testing.TB) inbox { return inbox{t, make(chan gotEvent, 4096)} }

func (in inbox) put(data []byte, header http.Header) gotEvent {
	e := gotEvent{header: header}
	if err := errors.Join(redfishtest.Validate(data), json.Unmarshal(data, &e)); err != nil || len(e.Events) != 1 {
		in.t.Errorf("event %s: %v", data, err)
		return e
	}
	in.events <- e
	return e
}

// next returns the next event, or false if the stream has closed.
func (in inbox) next() (gotEvent, bool) {
	in.t.Helper()
	select {
	case e, ok := <-in.events:
		return e, ok
	case <-time.After(patience):
		in.t.Fatal("no event came")
		return gotEvent{}, false
	}
}

// want checks the very next event's message key, such as "ResourcePoweredOn", and origin.
func (in inbox) want(key, origin string) gotEvent {
	in.t.Helper()
	e, ok := in.next()
	if !ok || !strings.HasSuffix(e.Events[0].MessageID, "."+key) || e.Events[0].OriginOfCondition.URI != origin {
		in.t.Fatalf("got event %+v, want %s of %q", e.Events, key, origin)
	}
	return e
}

func (in inbox) wantClosed() {
	in.t.Helper()
	if e, ok := in.next(); ok {
		in.t.Fatalf("got event %+v, want the stream closed", e.Events)
	}
}

// openStream reads server-sent events until the returned function is called.
func openStream(c redfishtest.Client, headers ...string) (inbox, func()) {
	c.T.Helper()
	ctx, cancel := context.WithCancel(c.T.Context())
	req, _ := http.NewRequestWithContext(ctx, http.MethodGet, c.URL+c.Get(eventServiceURI).Text("ServerSentEventUri"), nil)
	req.SetBasicAuth(c.User, c.Password)
	req.Header.Set("Accept", "text/event-stream;charset=utf-8")
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	resp, err := redfishtest.Plain.Do(req)
	succeed(c.T, err)
	if resp.StatusCode != http.StatusOK || !strings.HasPrefix(resp.Header.Get("Content-Type"), "text/event-stream") {
		c.T.Fatalf("the stream answered %s %v", resp.Status, resp.Header)
	}
	in := newInbox(c.T)
	var reader sync.WaitGroup
	c.T.Cleanup(reader.Wait)
	reader.Go(func() {
		defer close(in.events)
		defer resp.Body.Close()
		var lines []string
		for scanner := bufio.NewScanner(resp.Body); scanner.Scan(); {
			if line := scanner.Text(); line != "" {
				lines = append(lines, line)
				continue
			}
			if len(lines) == 2 {
				if e := in.put([]byte(strings.TrimPrefix(lines[1], "data: ")), nil); lines[0] != "id: "+e.ID {
					c.T.Errorf("event %s came with %q", e.ID, lines[0])
				}
			}
			lines = nil
		}
	})
	return in, cancel
}
