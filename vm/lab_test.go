package vm_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/beevik/etree"
	"go.uber.org/goleak"

	"github.com/vino-bmc/vino-bmc/internal/xmldoc"
	"github.com/vino-bmc/vino-bmc/vm"
	"github.com/vino-bmc/vino-bmc/vm/sim"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// The sample domains, by the number that begins their file's name.
const (
	virtInstall = "01"
	metal3      = "02"
	kcli        = "03"
	legacyIDE   = "04"
	arm         = "05"
	afterSushy  = "06"
	twoNICs     = "07"
	keepAll     = "08"
)

var samples = []string{virtInstall, metal3, kcli, legacyIDE, arm, afterSushy, twoNICs, keepAll}

// lab is a fleet on a simulated host, with one machine in focus.
type lab struct {
	*vm.Fleet
	t    *testing.T
	host *sim.Host
	opts vm.Options
	id   string

	mu         sync.Mutex
	beforeCall func(method string) error
}

// newLab defines a sample domain beside sim-0 and sim-1.
func newLab(t *testing.T, sample string, options ...func(*vm.Options, *sim.Options)) *lab {
	t.Helper()
	l := &lab{t: t, opts: vm.Options{StateDir: t.TempDir(), PoolPath: "/pools"}}
	hostOpts := sim.Options{Machines: 2, BeforeCall: func(method string) error {
		l.mu.Lock()
		hook := l.beforeCall
		l.mu.Unlock()
		if hook == nil {
			return nil
		}
		return hook(method)
	}}
	for _, option := range options {
		option(&l.opts, &hostOpts)
	}
	l.host = sim.New(hostOpts)

	files, _ := filepath.Glob("../testdata/domains/" + sample + "-*.xml")
	xml, err := os.ReadFile(files[0])
	l.must(err)
	l.must(l.host.DefineDomain(t.Context(), string(xml)))
	l.id = "7c1d2e90-55aa-4b10-9c3e-0000000000" + sample
	l.open()
	return l
}

func (l *lab) open() {
	l.t.Helper()
	fleet, err := vm.Open(l.t.Context(), l.host, l.opts)
	l.must(err)
	l.t.Cleanup(func() { fleet.Close() })
	l.Fleet = fleet
}

func (l *lab) restartBMC() {
	l.t.Helper()
	l.Close()
	l.open()
}

func (l *lab) onCall(hook func(method string) error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.beforeCall = hook
}

func (l *lab) must(err error) {
	l.t.Helper()
	if err != nil {
		l.t.Fatal(err)
	}
}

func (l *lab) refused(err, kind error, text string) {
	l.t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), text) {
		l.t.Errorf("got %v, want %q with %q", err, kind, text)
	}
}

func (l *lab) machine() *vm.Machine {
	l.t.Helper()
	m, err := l.Machine(l.id)
	l.must(err)
	return m
}

func (l *lab) power(actions ...vm.PowerAction) {
	l.t.Helper()
	for _, action := range actions {
		l.must(l.Power(l.t.Context(), l.id, action))
	}
}

func (l *lab) update(change vm.Change) {
	l.t.Helper()
	l.must(l.Update(l.t.Context(), l.id, change))
}

func (l *lab) boot(target vm.BootTarget, override vm.Override) {
	l.t.Helper()
	l.update(vm.Change{Target: target, Override: override})
}

// insert serves an image with some content, and returns its URL.
func (l *lab) insert(slot vm.Slot, content string) string {
	l.t.Helper()
	url := serveImage(l.t, content)
	l.must(l.Insert(l.t.Context(), l.id, slot, vm.Image{URL: url}))
	return url
}

func (l *lab) eject(slot vm.Slot) {
	l.t.Helper()
	l.must(l.Eject(l.t.Context(), l.id, slot))
}

func (l *lab) lastBoot() sim.Boot {
	l.t.Helper()
	boot, err := l.host.LastBoot(l.id)
	l.must(err)
	return boot
}

func (l *lab) wantBoot(kind vm.BootTarget, content string) {
	l.t.Helper()
	if boot := l.lastBoot(); boot.Kind != kind || boot.Content != content {
		l.t.Fatalf("booted %+v, want %s %q", boot, kind, content)
	}
}

// guestReboots waits until the fleet has dealt with a reboot from inside.
func (l *lab) guestReboots() {
	l.t.Helper()
	l.awaitBoot(func() { l.must(l.host.RebootGuest(l.id)) })
}

func (l *lab) awaitBoot(cause func()) {
	l.t.Helper()
	booted := make(chan struct{}, 8)
	defer l.Subscribe(func(e vm.Event) {
		if e.Booted {
			booted <- struct{}{}
		}
	})()
	cause()
	eventually(l.t, "a boot", func() bool { return len(booted) > 0 })
}

func (l *lab) xml(flags vm.XMLFlags) string {
	l.t.Helper()
	xml, err := l.host.DomainXML(l.t.Context(), l.id, flags|vm.XMLSecure)
	l.must(err)
	return xml
}

func (l *lab) saved() *etree.Element {
	l.t.Helper()
	root, err := xmldoc.Parse(l.xml(vm.XMLSaved), "domain")
	l.must(err)
	return root
}

// wantSaved checks that the saved definition has, or with a leading "!" lacks, each path.
func (l *lab) wantSaved(paths ...string) {
	l.t.Helper()
	root := l.saved()
	for _, path := range paths {
		path, lacks := strings.CutPrefix(path, "!")
		if found := root.FindElement(path) != nil; found == lacks {
			l.t.Errorf("%s is there: %t, in\n%s", path, found, xmldoc.String(root))
		}
	}
}

func (l *lab) volumes() []string {
	names, _ := l.host.ListVolumes(l.t.Context(), "vino-media") // There is no pool before the first image.
	return names
}

// wantVolumes waits: a request may return while another goroutine removes the image that it freed.
func (l *lab) wantVolumes(n int) {
	l.t.Helper()
	eventually(l.t, "the pool to hold only what is in use", func() bool { return len(l.volumes()) == n })
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL + "/image.iso"
}

func serveImage(t *testing.T, content string) string {
	return serve(t, func(w http.ResponseWriter, r *http.Request) {
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(content))
	})
}

func eventually(t *testing.T, what string, ok func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !ok(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting for %s", what)
		}
	}
}
