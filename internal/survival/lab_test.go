// Package survival_test puts the BMC through crashes, lost answers and rival
// clients on the simulator. The tests run on synctest's clock, so they can try
// every moment of a write, and tell when the BMC has come to rest.
package survival_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/vino-bmc/vino-bmc/internal/xmldoc"
	"github.com/vino-bmc/vino-bmc/vm"
	"github.com/vino-bmc/vino-bmc/vm/sim"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// serveImages returns a server whose files hold their own names. Call it
// outside the bubble, whose clock stands still while anything waits on a socket.
func serveImages(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("ETag", `"1"`)
		if r.URL.Path == "/cut" {
			w.Header().Set("Content-Length", "1000")
			fmt.Fprint(w, "cut")
			return
		}
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(path.Base(r.URL.Path)))
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// lab is a fleet, the wire to its simulated host, and one machine.
type lab struct {
	*vm.Fleet
	t    *testing.T
	host *sim.Host
	wire *wire
	id   string

	stateDir string
}

func newLab(t *testing.T, opts sim.Options) *lab {
	opts.Machines = max(opts.Machines, 1)
	l := &lab{t: t, host: sim.New(opts), stateDir: t.TempDir()}
	l.wire = &wire{Hypervisor: l.host}
	l.open()
	t.Cleanup(func() { l.Close() })
	m, err := l.Machine("sim-0")
	l.must(err)
	l.id = m.UUID
	return l
}

func (l *lab) open() {
	l.t.Helper()
	var err error
	l.Fleet, err = vm.Open(l.t.Context(), l.wire, vm.Options{StateDir: l.stateDir})
	l.must(err)
}

func (l *lab) must(err error) {
	l.t.Helper()
	if err != nil {
		l.t.Fatal(err)
	}
}

// rest leaves time for retries, but not for the resync that would hide a lost event.
func rest() {
	time.Sleep(20 * time.Second)
	synctest.Wait()
}

func (l *lab) machine() *vm.Machine {
	l.t.Helper()
	m, err := l.Machine(l.id)
	l.must(err)
	return m
}

func (l *lab) power(action vm.PowerAction) error { return l.Power(l.t.Context(), l.id, action) }

func (l *lab) boot(target vm.BootTarget, override vm.Override) error {
	return l.Update(l.t.Context(), l.id, vm.Change{Target: target, Override: override})
}

func (l *lab) insert(slot vm.Slot, url string) error {
	return l.Insert(l.t.Context(), l.id, slot, vm.Image{URL: url})
}

func (l *lab) lastBoot() sim.Boot {
	boot, _ := l.host.LastBoot(l.id) // A domain that is gone has booted nothing.
	return boot
}

func (l *lab) volumes() []string {
	names, _ := l.host.ListVolumes(l.t.Context(), "vino-media") // There is no pool before the first image.
	return names
}

// drives returns the stored images that one of the domain's definitions names.
func (l *lab) drives(flags vm.XMLFlags) []string {
	xml, err := l.host.DomainXML(l.t.Context(), l.id, flags)
	if err != nil || xml == "" {
		return nil
	}
	root, err := xmldoc.Parse(xml, "domain")
	l.must(err)
	var names []string
	for _, source := range root.FindElements("devices/disk/source") {
		if name := path.Base(xmldoc.Attr(source, "file")); strings.HasPrefix(name, "vino-bmc-media-") {
			names = append(names, name)
		}
	}
	return names
}

// checkPool fails the test if an image is orphaned, or a drive names one that is gone.
func (l *lab) checkPool() {
	l.t.Helper()
	stored := map[string]bool{}
	for _, name := range l.volumes() {
		stored[name] = false
	}
	for _, name := range slices.Concat(l.drives(vm.XMLSaved), l.drives(0), l.drives(vm.XMLMemory)) {
		if _, ok := stored[name]; !ok {
			l.t.Errorf("the domain names %s, which is gone", name)
		}
		stored[name] = true
	}
	for name, used := range stored {
		if !used {
			l.t.Errorf("%s is orphaned", name)
		}
	}
}

// A tap stands between the fleet and the host, and decides when and whether a call is made.
type tap func(method string, call func() error) error

// wire passes the calls of power, boot and media writes through a tap.
type wire struct {
	vm.Hypervisor
	tap atomic.Pointer[tap]
	// unreadable is the UUID of a domain whose lookups get no answer.
	unreadable atomic.Pointer[string]
	// stuck has the UUIDs of the domains whose dumps hang.
	stuck sync.Map
}

func (w *wire) set(t tap) { w.tap.Store(&t) }

func (w *wire) do(method string, call func() error) error {
	if t := w.tap.Load(); t != nil && *t != nil {
		return (*t)(method, call)
	}
	return call()
}

func ask[T any](w *wire, method string, call func() (T, error)) (result T, err error) {
	err = w.do(method, func() (err error) { result, err = call(); return err })
	return result, err
}

func (w *wire) LookupDomain(ctx context.Context, id string) (vm.Domain, error) {
	if unreadable := w.unreadable.Load(); unreadable != nil && *unreadable == id {
		return vm.Domain{}, vm.ErrUnavailable
	}
	return ask(w, "LookupDomain", func() (vm.Domain, error) { return w.Hypervisor.LookupDomain(ctx, id) })
}

func (w *wire) DomainXML(ctx context.Context, id string, flags vm.XMLFlags) (string, error) {
	if err := w.awaitUnstuck(ctx, id); err != nil {
		return "", err
	}
	return ask(w, "DomainXML", func() (string, error) { return w.Hypervisor.DomainXML(ctx, id, flags) })
}

func (w *wire) DefineDomain(ctx context.Context, xml string) error {
	return w.do("DefineDomain", func() error { return w.Hypervisor.DefineDomain(ctx, xml) })
}

func (w *wire) StartDomain(ctx context.Context, id string, opts vm.StartOptions) error {
	return w.do("StartDomain", func() error { return w.Hypervisor.StartDomain(ctx, id, opts) })
}

func (w *wire) SignalDomain(ctx context.Context, id string, signal vm.Signal) error {
	return w.do("SignalDomain", func() error { return w.Hypervisor.SignalDomain(ctx, id, signal) })
}

func (w *wire) SetBootOrder(ctx context.Context, id string, ids []string) error {
	return w.do("SetBootOrder", func() error { return w.Hypervisor.SetBootOrder(ctx, id, ids) })
}

func (w *wire) SetLiveMetadata(ctx context.Context, id, namespace, xml string) error {
	return w.do("SetLiveMetadata", func() error { return w.Hypervisor.SetLiveMetadata(ctx, id, namespace, xml) })
}

func (w *wire) DiscardMemory(ctx context.Context, id string) error {
	return w.do("DiscardMemory", func() error { return w.Hypervisor.DiscardMemory(ctx, id) })
}

func (w *wire) ChangeDisk(ctx context.Context, id string, op vm.DiskOp, xml string) error {
	return w.do("ChangeDisk", func() error { return w.Hypervisor.ChangeDisk(ctx, id, op, xml) })
}

func (w *wire) CreateVolume(ctx context.Context, pool string, spec vm.NewVolume) (vm.Volume, error) {
	return ask(w, "CreateVolume", func() (vm.Volume, error) { return w.Hypervisor.CreateVolume(ctx, pool, spec) })
}

func (w *wire) UploadVolume(ctx context.Context, pool, name string, r io.Reader) error {
	return w.do("UploadVolume", func() error { return w.Hypervisor.UploadVolume(ctx, pool, name, r) })
}

func (w *wire) DeleteVolume(ctx context.Context, pool, name string) error {
	return w.do("DeleteVolume", func() error { return w.Hypervisor.DeleteVolume(ctx, pool, name) })
}
