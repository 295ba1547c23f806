//go:build e2e

package survival_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"os/exec"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/vino-bmc/vino-bmc/e2e/harness"
)

// A writer is the only client of one property, so it knows what that must read as.
type writer struct {
	read     request
	property string
	write    func(n int) (r request, want string)
}

// TestWritersAndVirsh leaves the order of power changes to the model of
// internal/survival. What it adds is libvirt's own errors and timing.
func TestWritersAndVirsh(t *testing.T) {
	l := newLab(t)
	url := newImageServer(t, 64<<10, 0).url
	writers := []writer{
		{getSystem, "AssetTag", func(n int) (request, string) { return tag(fmt.Sprint(n)), fmt.Sprint(n) }},
		{getSystem, "Boot/BootSourceOverrideTarget", func(n int) (request, string) {
			target := []string{"Cd", "Pxe", "Hdd"}[n%3]
			return boot(target, []string{"Once", "Continuous"}[n%2]), target
		}},
		{getCD, "Image", func(n int) (request, string) {
			if n%3 == 2 {
				return eject, "null"
			}
			return insert(fmt.Sprint(url, n)), fmt.Sprint(url, n)
		}},
		{write: func(n int) (request, string) { return reset([]string{"On", "ForceRestart", "ForceOff"}[n%3]), "" }},
	}

	var undefined, over atomic.Bool
	var clients sync.WaitGroup
	for _, w := range writers {
		clients.Go(func() {
			acknowledged := 0
			for n := 0; !over.Load(); n++ {
				if l.writeAndCheck(w, n, &undefined) {
					acknowledged++
				}
			}
			if acknowledged == 0 {
				t.Errorf("no write of %q succeeded", w.property)
			}
		})
	}
	defer clients.Wait()
	defer over.Store(true)

	// A command fails if the guest is not in the state for it.
	try := func(args ...string) error {
		return exec.Command("virsh", append([]string{"-q", "-c", l.libvirtd.QEMUURI}, args...)...).Run()
	}
	random := rand.New(rand.NewPCG(7, 0))
	for n := range 40 {
		_ = try([][]string{{"start", l.UUID}, {"destroy", l.UUID}, {"domrename", l.UUID, fmt.Sprint("node-", n)}}[random.IntN(3)]...)
	}
	undefined.Store(true)
	// A define that libvirtd is already working on brings the domain back.
	harness.Eventually(t, "the domain to go", func() bool {
		_, _ = try("undefine", l.UUID), try("destroy", l.UUID)
		return l.send(getSystem).Status == http.StatusNotFound && try("domstate", l.UUID) != nil
	})
	over.Store(true)
	clients.Wait()
	_, _ = try("undefine", l.UUID), try("destroy", l.UUID)
	harness.Eventually(t, "its images to go", func() bool { return len(l.stored()) == 0 })
}

func (l *lab) writeAndCheck(w writer, n int, undefined *atomic.Bool) (acknowledged bool) {
	r, want := w.write(n)
	resp := l.send(r)
	if resp.Status != http.StatusNoContent {
		if resp.Status >= 500 || resp.Status != http.StatusConflict && !undefined.Load() {
			l.t.Errorf("%v: status %d: %s", r, resp.Status, resp.Text("error/message"))
		}
		return false
	}
	if w.property != "" {
		if got := l.send(w.read).Text(w.property); got != want && !undefined.Load() {
			l.t.Errorf("%s is %s after %s was acknowledged", w.property, got, r.body)
		}
	}
	return true
}
