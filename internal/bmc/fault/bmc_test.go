package fault_test

import (
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/crypto/bcrypt"

	"github.com/vino-bmc/vino-bmc/auth"
	"github.com/vino-bmc/vino-bmc/internal/activity"
	"github.com/vino-bmc/vino-bmc/internal/bmc/fault"
	"github.com/vino-bmc/vino-bmc/internal/ramdisk"
	"github.com/vino-bmc/vino-bmc/internal/redfishtest"
	"github.com/vino-bmc/vino-bmc/redfish"
	"github.com/vino-bmc/vino-bmc/vm"
	"github.com/vino-bmc/vino-bmc/vm/sim"
)

const (
	systems  = "/redfish/v1/Systems/"
	password = "correct horse"
)

// bmc is a service of two machines behind an injector. Its client is an administrator.
type bmc struct {
	redfishtest.Client
	fleet    *vm.Fleet
	injector *fault.Injector

	mu     sync.Mutex
	faulty []activity.Record
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func newBMC(t *testing.T, rules string) *bmc {
	b := &bmc{fleet: must(vm.Open(t.Context(), sim.New(sim.Options{Machines: 2}), vm.Options{}))}
	t.Cleanup(func() { b.fleet.Close() })
	store := must(auth.New(auth.Options{Cost: bcrypt.MinCost}))
	must(store.Create(auth.Account{Name: "admin", Role: auth.Administrator}, password))
	must(store.Create(auth.Account{Name: "operator", Role: auth.Operator}, password))
	must(store.Create(auth.Account{Name: "limited", Role: auth.Administrator, Systems: []string{b.machine("sim-0").UUID}}, password))
	b.injector = must(fault.New(fault.Options{
		Rules: must(fault.Parse(strings.NewReader(rules), "rules")), Machines: b.fleet, Auth: store,
		Steps:  new(ramdisk.Options).StepNames(),
		Report: b.observe, Injected: func(string) {}, Logger: slog.New(slog.DiscardHandler),
	}))
	t.Cleanup(b.injector.Close)
	service := must(redfish.New(b.injector.Machines(), redfish.Options{Auth: store, Observe: b.observe}))
	t.Cleanup(func() { service.Close() })
	mux := http.NewServeMux()
	mux.Handle("/redfish/", b.injector.Wrap(service, store))
	mux.Handle("/", b.injector.API())
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	b.Client = redfishtest.Client{T: t, URL: server.URL, User: "admin", Password: password}
	return b
}

func (b *bmc) observe(e activity.Record) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if e.Fault != "" {
		b.faulty = append(b.faulty, e)
	}
}

// awaitFaulty returns the first exchange that a rule touched.
func (b *bmc) awaitFaulty() (first activity.Record) {
	b.await("a faulty exchange", func() bool {
		b.mu.Lock()
		defer b.mu.Unlock()
		if len(b.faulty) > 0 {
			first = b.faulty[0]
		}
		return first.Fault != ""
	})
	return first
}

func (b *bmc) await(what string, ok func() bool) {
	b.T.Helper()
	for deadline := time.Now().Add(time.Minute); !ok(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			b.T.Fatalf("timed out waiting for %s", what)
		}
	}
}

func (b *bmc) machine(name string) *vm.Machine { return must(b.fleet.Machine(name)) }

func (b *bmc) wantPower(name string, want vm.PowerState) {
	b.T.Helper()
	if got := b.machine(name).Power; got != want {
		b.T.Errorf("%s is %s, want %s", name, got, want)
	}
}

// send returns status 0 for a broken connection. A new connection each time
// keeps net/http from repeating the request.
func (b *bmc) send(user, method, path, body string) (status int, answer string) {
	req := must(http.NewRequest(method, b.URL+path, strings.NewReader(body)))
	if req.Header.Set("Content-Type", "application/json"); user != "" {
		req.SetBasicAuth(user, password)
	}
	resp, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(req)
	if err != nil {
		return 0, ""
	}
	defer resp.Body.Close()
	return resp.StatusCode, string(must(io.ReadAll(resp.Body)))
}

func (b *bmc) want(status int, user, method, path, body string) string {
	b.T.Helper()
	got, answer := b.send(user, method, path, body)
	if got != status {
		b.T.Errorf("%s %s %.100s as %q: status %d, want %d: %s", method, path, body, user, got, status, answer)
	}
	return answer
}

func (b *bmc) reset(status int, name, resetType string) {
	b.T.Helper()
	b.want(status, "admin", "POST", systems+name+"/Actions/ComputerSystem.Reset", fmt.Sprintf(`{"ResetType": %q}`, resetType))
}

// pattern reads a system n times, and gives a dot for each success and an x for the rest.
func (b *bmc) pattern(n int) string {
	marks := []byte(strings.Repeat("x", n))
	for i := range marks {
		if status, _ := b.send("admin", "GET", systems+"sim-0", ""); status == http.StatusOK {
			marks[i] = '.'
		}
	}
	return string(marks)
}
