package sushy_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/vino-bmc/vino-bmc/internal/dropin/sushy"
	"github.com/vino-bmc/vino-bmc/internal/redfishtest"
	"github.com/vino-bmc/vino-bmc/redfish"
	"github.com/vino-bmc/vino-bmc/vm"
	"github.com/vino-bmc/vino-bmc/vm/sim"
)

const (
	root    = "/redfish/v1"
	systems = root + "/Systems/"
	node    = systems + "sim-0"

	// takenOver is the domain in testdata that sushy-emulator has worked on.
	takenOver     = systems + "storage-0"
	takenOverUUID = "7c1d2e90-55aa-4b10-9c3e-000000000006"
)

type environment map[string]string

func (e environment) get(name string) string { return e[name] }

func sample(elem ...string) string {
	return filepath.Join(append([]string{"..", "..", "..", "testdata"}, elem...)...)
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// file writes a file in which "S_" stands for the prefix of the keys.
func file(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "conf.py")
	text = strings.ReplaceAll("\n"+text, "\nS_", "\nSUSHY_EMULATOR_")[1:]
	check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func load(t *testing.T, env environment, args ...string) *sushy.Config {
	t.Helper()
	config, err := sushy.Load(args, env.get)
	check(t, err)
	return config
}

func loadText(t *testing.T, text string) *sushy.Config {
	t.Helper()
	return load(t, nil, "--config", file(t, text))
}

// lab is an open BMC on the simulator, whatever address, accounts and daemon are configured.
type lab struct {
	redfishtest.Client
	host *sim.Host
	stop func()
}

// newHost has sim-0, sim-1 and domains from testdata.
func newHost(t *testing.T, domains ...string) *sim.Host {
	t.Helper()
	host := sim.New(sim.Options{Machines: 2})
	for _, pattern := range domains {
		path := must(filepath.Glob(sample("domains", pattern+"-*.xml")))[0]
		check(t, host.DefineDomain(t.Context(), string(must(os.ReadFile(path)))))
	}
	return host
}

func serveOn(t *testing.T, host *sim.Host, config *sushy.Config) *lab {
	t.Helper()
	var ownDir string
	if config.NamesStateDir() {
		ownDir = must(config.StateDir())
	}
	save := func() error { return nil }
	if config.StoresFakes() {
		save = must(host.Keep(filepath.Join(ownDir, "kept.json")))
	}
	fleet := must(vm.Open(t.Context(), host, config.Fleet))
	t.Cleanup(func() { fleet.Close() })
	stop, err := config.Start(t.Context(), host, fleet, ownDir)
	check(t, err)
	service, err := redfish.New(fleet, config.Redfish)
	check(t, err)
	server := httptest.NewServer(service)
	l := &lab{redfishtest.Client{T: t, URL: server.URL}, host, sync.OnceFunc(func() {
		server.Close()
		service.Close()
		stop()
		check(t, save())
	})}
	t.Cleanup(l.stop)
	return l
}

func serve(t *testing.T, config *sushy.Config, domains ...string) *lab {
	t.Helper()
	if config.Fake {
		return serveOn(t, sim.New(sim.Options{}), config)
	}
	return serveOn(t, newHost(t, domains...), config)
}

func (l *lab) tryReset(system, resetType string) redfishtest.Response {
	return l.Do(http.MethodPost, system+"/Actions/ComputerSystem.Reset", fmt.Sprintf(`{"ResetType":%q}`, resetType))
}

func (l *lab) reset(system, resetType string) {
	l.T.Helper()
	l.tryReset(system, resetType).Want(http.StatusNoContent)
}

func (l *lab) tryInsert(device, url string) redfishtest.Response {
	return l.Do(http.MethodPost, device+"/Actions/VirtualMedia.InsertMedia", fmt.Sprintf(`{"Image":%q}`, url))
}

func (l *lab) wantXML(system string, parts ...string) {
	l.T.Helper()
	xml := must(l.host.DomainXML(l.T.Context(), l.Get(system).Text("UUID"), vm.XMLSaved))
	for _, part := range parts {
		if !strings.Contains(xml, part) {
			l.T.Errorf("the domain lacks %s:\n%s", part, xml)
		}
	}
}

var image = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "an image") })

func imageURL(t *testing.T) string {
	server := httptest.NewServer(image)
	t.Cleanup(server.Close)
	return server.URL + "/boot.iso"
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}
