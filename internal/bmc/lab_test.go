package bmc_test

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"os"
	"strconv"
	"sync"
	"testing"
	"time"

	"golang.org/x/crypto/bcrypt"

	"github.com/vino-bmc/vino-bmc/auth"
	"github.com/vino-bmc/vino-bmc/internal/bmc"
	"github.com/vino-bmc/vino-bmc/internal/porttest"
	"github.com/vino-bmc/vino-bmc/internal/redfishtest"
	"github.com/vino-bmc/vino-bmc/ipam"
	"github.com/vino-bmc/vino-bmc/vm/sim"
)

const (
	systems  = "/redfish/v1/Systems"
	password = "a-long-password"
)

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	os.Exit(m.Run())
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// lab is a simulated host whose BMC can be restarted.
type lab struct {
	*bmc.BMC
	t      *testing.T
	host   *sim.Host
	config bmc.Config
	// first is the first port of the range.
	first int
	stop  func()
}

// newLab has a range of ports, and a machine of each name. Its BMC has yet to start.
func newLab(t *testing.T, ports int, machines ...string) *lab {
	t.Parallel()
	l := &lab{t: t, host: sim.New(sim.Options{}), first: porttest.MustRun(t)}
	l.config = bmc.Config{
		Endpoint: bmc.Endpoint{Listen: "127.0.0.1:0"}, StateDir: t.TempDir(),
		MachineEndpoints: bmc.MachineEndpoints{Range: ipam.EndpointRange{FirstPort: l.first, LastPort: l.first + ports - 1}},
		Auth:             auth.Options{Credentials: []auth.Credential{{Name: "admin", Password: password}}, Cost: bcrypt.MinCost},
		Prepare:          func(*bmc.BMC) error { return nil },
	}
	for _, name := range machines {
		l.define(name, name)
	}
	return l
}

func (l *lab) start() *lab {
	b := must(bmc.Open(l.t.Context(), l.host, l.config))
	l.check(b.OpenFaces())
	ctx, cancel := context.WithCancel(context.Background())
	served := make(chan error)
	go func() { served <- b.Serve(ctx) }()
	l.BMC, l.stop = b, sync.OnceFunc(func() {
		cancel()
		l.check(<-served)
		b.Close()
	})
	l.t.Cleanup(l.stop)
	return l
}

func (l *lab) check(err error) {
	l.t.Helper()
	if err != nil {
		l.t.Fatal(err)
	}
}

// uuidOf is that of the machine which was first defined under a name of one letter.
func uuidOf(letter string) string { return fmt.Sprintf("00000000-0000-4000-8000-0000000000%x", letter) }

func (l *lab) define(letter, name string) {
	l.check(l.host.DefineDomain(l.t.Context(), fmt.Sprintf(
		`<domain type="kvm"><name>%s</name><uuid>%s</uuid><memory>1048576</memory><os><type arch="x86_64">hvm</type></os><devices><serial type="pty"/></devices></domain>`,
		name, uuidOf(letter))))
}

func (l *lab) undefine(letter string) { l.check(l.host.UndefineDomain(l.t.Context(), uuidOf(letter))) }

func (l *lab) client(address string) redfishtest.Client {
	return redfishtest.Client{T: l.t, URL: "http://" + address, User: "admin", Password: password}
}

func (l *lab) shared() redfishtest.Client {
	_, port, _ := net.SplitHostPort(l.Endpoint.Listen)
	return l.client("127.0.0.1:" + port)
}

// own waits for a machine's endpoint, and returns a client of it.
func (l *lab) own(letter string) redfishtest.Client {
	l.t.Helper()
	l.await("an endpoint for "+letter, func() bool { return l.EndpointOf(uuidOf(letter)).Port != 0 })
	e := l.EndpointOf(uuidOf(letter))
	return l.client(net.JoinHostPort(e.Host, strconv.Itoa(e.Port)))
}

// wantPort checks that a machine, and only it, is at the nth port of the range.
func (l *lab) wantPort(letter string, n int) {
	l.t.Helper()
	if got, want := l.own(letter).URL, "http://"+porttest.Address(l.first+n); got != want {
		l.t.Fatalf("%s is at %s, want %s", letter, got, want)
	}
	l.own(letter).Get(systems).Has("Members@odata.count", "1", "Members/0/@odata.id", systems+"/"+uuidOf(letter))
}

func (l *lab) await(what string, done func() bool) {
	l.t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			l.t.Fatalf("waited in vain for %s", what)
		}
	}
}

func answers(address string) bool {
	resp, err := redfishtest.Plain.Get("http://" + address + "/redfish/v1/")
	if err == nil {
		resp.Body.Close()
	}
	return err == nil
}
