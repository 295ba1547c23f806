package web_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"go.uber.org/goleak"
	"golang.org/x/crypto/bcrypt"

	"github.com/vino-bmc/vino-bmc/auth"
	"github.com/vino-bmc/vino-bmc/internal/activity"
	"github.com/vino-bmc/vino-bmc/internal/bmc/console"
	"github.com/vino-bmc/vino-bmc/internal/bmc/web"
	"github.com/vino-bmc/vino-bmc/internal/redfishtest"
	"github.com/vino-bmc/vino-bmc/redfish"
	"github.com/vino-bmc/vino-bmc/vm"
	"github.com/vino-bmc/vino-bmc/vm/sim"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	password = "long-enough"
	patience = time.Minute

	machines = "/ui/api/machines"
	relay    = "/ui/api/relay"
	system0  = "/redfish/v1/Systems/sim-0"
	reset0   = system0 + "/Actions/ComputerSystem.Reset"
)

// bmc is a dashboard beside Redfish, over two simulated machines. Its accounts
// are named after the roles, and "tenant" administers sim-1 alone.
type bmc struct {
	t        *testing.T
	url      string
	host     *sim.Host
	fleet    *vm.Fleet
	accounts *auth.Store
}

type options struct {
	open       bool
	beforeCall func(method string) error
}

func startBMC(t *testing.T, opts options) *bmc {
	t.Helper()
	b := &bmc{t: t, host: sim.New(sim.Options{Machines: 2, BeforeCall: opts.beforeCall})}
	b.fleet = must(vm.Open(t.Context(), b.host, vm.Options{}))
	t.Cleanup(func() { b.fleet.Close() })
	b.accounts = must(auth.New(auth.Options{Open: opts.open, Cost: bcrypt.MinCost}))
	for _, role := range []auth.Role{auth.Administrator, auth.Operator, auth.ReadOnly} {
		must(b.accounts.Create(auth.Account{Name: string(role), Role: role}, password))
	}
	must(b.accounts.Create(auth.Account{Name: "tenant", Role: auth.Administrator, Systems: []string{b.uuid("sim-1")}}, password))

	timelines, consoles := new(activity.Timelines), console.NewHub(b.fleet)
	service := must(redfish.New(b.fleet, redfish.Options{Auth: b.accounts, Observe: timelines.Add}))
	dashboard := web.New(b.fleet, web.Options{
		Redfish: service, Auth: b.accounts, Timelines: timelines, Consoles: consoles, Logger: slog.New(slog.DiscardHandler),
	})
	mux := http.NewServeMux()
	mux.Handle("/", service)
	mux.Handle(web.Path, dashboard)
	server := httptest.NewServer(mux)
	t.Cleanup(func() {
		consoles.Close()
		dashboard.Close()
		service.Close()
		server.Close()
	})
	b.url = server.URL
	return b
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (b *bmc) uuid(name string) string { return must(b.fleet.Machine(name)).UUID }

func (b *bmc) as(user string) redfishtest.Client {
	return redfishtest.Client{T: b.t, URL: b.url, User: user, Password: password}
}

func (b *bmc) admin() redfishtest.Client { return b.as("Administrator") }

func (b *bmc) reset(resetType string) {
	b.t.Helper()
	b.admin().Post(reset0, fmt.Sprintf(`{"ResetType":%q}`, resetType))
}

func (b *bmc) context() context.Context {
	ctx, cancel := context.WithTimeout(b.t.Context(), patience)
	b.t.Cleanup(cancel)
	return ctx
}

func (b *bmc) eventually(what string, ok func() bool) {
	b.t.Helper()
	for ctx := b.context(); !ok(); time.Sleep(5 * time.Millisecond) {
		if ctx.Err() != nil {
			b.t.Fatalf("timed out waiting for %s", what)
		}
	}
}

func decode[T any](r redfishtest.Response) (value T) {
	err := json.Unmarshal(r.Body, &value)
	return must(value, err)
}
