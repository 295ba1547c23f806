//go:build e2e

package survival_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/vino-bmc/vino-bmc/e2e/harness"
)

// wantOutage waits for /readyz to fail, and wants all that needs libvirt to fail with it.
func (l *lab) wantOutage() {
	l.t.Helper()
	l.awaitPage("/readyz", http.StatusServiceUnavailable)
	var clients sync.WaitGroup // The writes wait for a reconnect.
	for _, r := range []request{getSystem, getCD, reset("ForceOff"), boot("Pxe", "Once"), eject} {
		clients.Go(func() {
			if resp := l.send(r); resp.Status != http.StatusServiceUnavailable || resp.Header.Get("Retry-After") == "" {
				l.t.Errorf("%v: status %d, Retry-After %q", r, resp.Status, resp.Header.Get("Retry-After"))
			}
		})
	}
	clients.Wait()
	l.client().Do(http.MethodGet, "/redfish/v1/Systems", "").Want(http.StatusServiceUnavailable)
	l.client().Get("/redfish/v1/")
	l.awaitPage("/healthz", http.StatusOK)
}

func (l *lab) awaitRecovery() {
	l.t.Helper()
	l.awaitPage("/readyz", http.StatusOK)
}

func TestLibvirtdIsRestarted(t *testing.T) {
	l := newLab(t)
	url := harness.Image{Marker: "BOOT-CD"}.Serve(t, "cd.iso")
	l.do(insert(url), boot("Cd", "Once"), reset("On"))
	l.awaitLastBoot("BOOT-CD")

	l.libvirtd.Signal(t, syscall.SIGTERM)
	l.wantOutage()
	l.libvirtd.Revive(t)
	l.awaitRecovery()
	l.get(getSystem).Has("PowerState", "On")
	l.get(getCD).Has("Image", url)
	l.virsh("reset", l.Name) // Only a BMC that hears events again can end the one-time boot.
	l.awaitLastBoot("BOOT-DISK")

	l.do(boot("Cd", "Once"))
	l.libvirtd.Signal(t, syscall.SIGKILL)
	l.wantOutage()
	if err := syscall.Kill(l.pid("qemu/run/node.pid"), syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	l.libvirtd.Revive(t)
	l.awaitRecovery()
	l.await(getSystem, "PowerState", "Off")
	l.virsh("start", l.Name)
	l.awaitLastBoot("BOOT-CD")
	l.do(eject)
	l.awaitTidy()
}

// writeWhileHung sends many writes that queue behind one another.
func (l *lab) writeWhileHung() {
	var clients sync.WaitGroup
	url := newImageServer(l.t, 1<<20, 0).url
	for i := range 20 {
		clients.Go(func() {
			r := []request{reset("On"), tag("hung"), insert(fmt.Sprint(url, "?", i))}[i%3]
			if status := l.send(r).Status; status != http.StatusServiceUnavailable {
				l.t.Errorf("%v: status %d", r, status)
			}
		})
	}
	clients.Wait()
}

func TestLibvirtdHangs(t *testing.T) {
	l := newLab(t)
	l.libvirtd.Signal(t, syscall.SIGSTOP)
	l.writeWhileHung()
	l.wantOutage()
	l.libvirtd.Signal(t, syscall.SIGCONT)
	l.awaitRecovery()
	l.get(getSystem).Has("PowerState", "Off", "AssetTag", "")
	l.do(tag("back"))
	l.awaitTidy()
}

// libvirtd 9.0 can crash if a connection with subscriptions is closed during a
// call, and a ping that times out is such a call.
func TestPingsAvoidTheEventConnection(t *testing.T) {
	l := newLab(t)
	var pinged atomic.Bool
	l.proxy.intercept(func(proc uint32) bool {
		pinged.CompareAndSwap(false, proc == procGetVersion)
		return true
	})
	harness.Eventually(t, "a ping", pinged.Load)
	listeners := l.proxy.carrying(procSubscribe)
	if len(listeners) != 1 {
		t.Fatalf("%d connections have subscriptions", len(listeners))
	}
	if slices.Contains(l.proxy.carrying(procGetVersion), listeners[0]) {
		t.Error("the connection with the subscriptions was pinged")
	}
}

func TestOnlyTheEventConnectionIsCut(t *testing.T) {
	l := newLab(t)
	l.proxy.carrying(procSubscribe)[0].Close()
	harness.Eventually(t, "a new subscription", func() bool {
		return strings.Contains(l.server.Output.String(), "reconnected to the hypervisor")
	})
	l.virsh("start", l.Name)
	l.await(getSystem, "PowerState", "On")
}

func TestTheConnectionFails(t *testing.T) {
	for name, fail := range map[string]func(*proxy){"cut": (*proxy).cut, "silent": (*proxy).silence} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t)
			doomed := l.libvirtd.DefineGuest(t, "doomed", false)
			l.awaitPage("/redfish/v1/Systems/doomed", http.StatusOK)
			image := newImageServer(t, 8<<20, 1<<20)
			inserted := l.start(t.Context(), insert(image.url))
			harness.Eventually(t, "the upload", func() bool { return len(l.stored()) > 0 })

			fail(l.proxy)
			l.wantOutage()
			if status := <-inserted; status != http.StatusServiceUnavailable {
				t.Errorf("the insert that was running got %d", status)
			}
			l.virsh("domrename", l.Name, "renamed")
			l.virsh("start", "renamed")
			l.virsh("undefine", doomed.Name)
			l.libvirtd.DefineGuest(t, "new", false)

			l.proxy.restore()
			l.awaitRecovery()
			l.get(getSystem).Has("PowerState", "On", "Name", "renamed")
			l.client().Get("/redfish/v1/Systems").Has("Members@odata.count", "2")
			l.client().Get("/redfish/v1/Systems/new")
			l.awaitTidy()
			image.release()
			l.do(reset("ForceOff"), insert(image.url))
			l.wantDisc(image.content)
		})
	}
}

func TestTheAnswerToAPowerOnIsLost(t *testing.T) {
	l := newLab(t)
	l.do(insert(harness.Image{Marker: "BOOT-CD"}.Serve(t, "cd.iso")), boot("Cd", "Once"))
	l.proxy.intercept(func(proc uint32) bool { return proc != procCreate })
	l.send(reset("On")).Want(http.StatusServiceUnavailable)
	l.proxy.restore()
	l.await(getSystem, "PowerState", "On")
	l.do(reset("On"))
	l.get(getSystem).Has("Boot/BootSourceOverrideEnabled", "Disabled")
	l.AwaitBoots(t, "BOOT-CD")
	l.do(reset("ForceRestart"))
	l.AwaitBoots(t, "BOOT-CD", "BOOT-DISK")
}
