package redfish_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/vino-bmc/vino-bmc/internal/redfishtest"
	"github.com/vino-bmc/vino-bmc/redfish"
	"github.com/vino-bmc/vino-bmc/vm"
	"github.com/vino-bmc/vino-bmc/vm/sim"
)

var _ redfish.Machines = (*vm.Fleet)(nil)

// Paths of the first simulated machine, by name.
const (
	sys0     = "/redfish/v1/Systems/sim-0"
	manager0 = "/redfish/v1/Managers/sim-0"
	chassis0 = "/redfish/v1/Chassis/sim-0"
	cd0      = sys0 + "/VirtualMedia/Cd"

	insertAction = "/Actions/VirtualMedia.InsertMedia"
	ejectAction  = "/Actions/VirtualMedia.EjectMedia"
)

// bmc is a service on the simulator, with a client of it.
type bmc struct {
	redfishtest.Client
	host  *sim.Host
	fleet *vm.Fleet
}

// startBMC serves two simulated machines, and the sample domains that the
// patterns match, such as "07-*".
func startBMC(t testing.TB, opts redfish.Options, domains ...string) bmc {
	t.Helper()
	host := sim.New(sim.Options{Machines: 2})
	for _, pattern := range domains {
		files, _ := filepath.Glob("../testdata/domains/" + pattern)
		if len(files) == 0 {
			t.Fatalf("no domain matches %s", pattern)
		}
		for _, file := range files {
			xml, err := os.ReadFile(file)
			if err == nil {
				err = host.DefineDomain(t.Context(), string(xml))
			}
			if err != nil {
				t.Fatal(err)
			}
		}
	}
	return serveHost(t, host, opts)
}

func serveHost(t testing.TB, host *sim.Host, opts redfish.Options) bmc {
	t.Helper()
	service, fleet := newService(t, host, opts)
	server := httptest.NewServer(service)
	t.Cleanup(server.Close)
	return bmc{redfishtest.Client{T: t, URL: server.URL}, host, fleet}
}

func newService(t testing.TB, host *sim.Host, opts redfish.Options) (*redfish.Service, *vm.Fleet) {
	t.Helper()
	fleet, err := vm.Open(t.Context(), host, vm.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { fleet.Close() })
	service, err := redfish.New(fleet, opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { service.Close() })
	return service, fleet
}

func (b bmc) uuid(name string) string { return b.Get("/redfish/v1/Systems/" + name).Text("Id") }

// definition returns a machine's saved XML.
func (b bmc) definition(name string) string {
	b.T.Helper()
	xml, err := b.host.DomainXML(b.T.Context(), b.uuid(name), vm.XMLSaved|vm.XMLSecure)
	if err != nil {
		b.T.Fatal(err)
	}
	return xml
}

func (b bmc) reset(system, how string) {
	b.T.Helper()
	b.Post(system+"/Actions/ComputerSystem.Reset", `{"ResetType":"`+how+`"}`)
}

func (b bmc) override(system, target, enabled string) {
	b.T.Helper()
	b.Patch(system, `{"Boot":{"BootSourceOverrideTarget":"`+target+`","BootSourceOverrideEnabled":"`+enabled+`"}}`)
}

func (b bmc) insert(device, url string) {
	b.T.Helper()
	b.Post(device+insertAction, `{"Image":"`+url+`"}`)
}

func (b bmc) poll(what string, done func() bool) {
	b.T.Helper()
	for deadline := time.Now().Add(30 * time.Second); !done(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.T.Fatalf("timed out waiting for %s", what)
		}
	}
}

// await polls until a resource's property has a value.
func (b bmc) await(uri, property, want string) {
	b.T.Helper()
	b.poll(property+" to be "+want, func() bool { return b.Do(http.MethodGet, uri, "").Text(property) == want })
}

// awaitBoot polls until a guest runs from a kind of device, with this content.
func (b bmc) awaitBoot(system string, kind vm.BootTarget, content string) {
	b.T.Helper()
	b.poll("a boot from "+string(kind)+" "+content, func() bool {
		boot, err := b.host.LastBoot(path.Base(system))
		return err == nil && (kind == "" || boot.Kind == kind) && strings.HasPrefix(boot.Content, content)
	})
}

// discs serves images that start with their own path. A few paths fail.
func discs(w http.ResponseWriter, r *http.Request) {
	user, password, _ := r.BasicAuth()
	switch {
	case r.URL.Path == "/missing":
		http.NotFound(w, r)
	case r.URL.Path == "/busy":
		w.WriteHeader(http.StatusServiceUnavailable)
	case r.URL.Path == "/private" && user+":"+password != "ann:s3cret":
		w.WriteHeader(http.StatusUnauthorized)
	case r.URL.Path == "/cut":
		w.Header().Set("Content-Length", "65536")
		_, _ = w.Write([]byte("the start"))
	default:
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(r.URL.Path+strings.Repeat(" ", 4096)))
	}
}

func serveDiscs(t testing.TB) string {
	server := httptest.NewServer(http.HandlerFunc(discs))
	t.Cleanup(server.Close)
	return server.URL
}
