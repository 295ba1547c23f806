//go:build e2e

package survival_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/google/uuid"

	"github.com/vino-bmc/vino-bmc/e2e/harness"
	"github.com/vino-bmc/vino-bmc/vm"
)

// define adds a domain with some devices, and returns a lab whose requests go to it.
func (l *lab) define(name, devices string) *lab {
	l.t.Helper()
	other := *l
	other.Guest = harness.Guest{Name: name, UUID: uuid.NewString()}
	err := harness.Connect(l.t, l.libvirtd.QEMUURI).DefineDomain(l.t.Context(), fmt.Sprintf(
		`<domain type='qemu'><name>%s</name><uuid>%s</uuid><memory unit='MiB'>64</memory>
		<os><type arch='x86_64' machine='pc'>hvm</type></os><devices>%s</devices></domain>`, name, other.UUID, devices))
	if err != nil {
		l.t.Fatal(err)
	}
	return &other
}

// More domains hang than the BMC has connections.
func TestDumpsHang(t *testing.T) {
	l := newLab(t)
	l.do(reset("On"))
	l.server.Stop(syscall.SIGTERM)
	for i := range 17 {
		l.define(fmt.Sprint("stuck-", i), "")
	}
	sound := l.define("sound", "")
	id := uuid.MustParse(sound.UUID)
	l.proxy.filter(func(c call) bool { return c.proc() != procDump || bytes.Contains(c.packet, id[:]) })

	l.serve()
	sound.server = l.server
	l.awaitPage("/readyz", http.StatusOK)
	l.client().Get("/redfish/v1/Systems?$expand=.").Has("Members@odata.count", "19")
	sound.await(getSystem, "PowerState", "Off")
	sound.do(tag("sound"), reset("On"), reset("ForceOff"))
	l.await(getSystem, "PowerState", "On")
	l.do(reset("ForceOff"))
	if state := l.virsh("domstate", l.Name); state != "shut off" {
		t.Errorf("the guest is %s", state)
	}
	l.proxy.restore()
	l.await(getSystem, "PowerState", "Off")
}

// A QEMU that does not answer holds its domain's job, as one stuck on its storage does.
func TestAGuestIsStuck(t *testing.T) {
	l := newLab(t)
	sound := l.define("sound", "")
	l.do(reset("On"))
	if err := syscall.Kill(l.pid("qemu/run/node.pid"), syscall.SIGSTOP); err != nil {
		t.Fatal(err)
	}
	l.start(t.Context(), reset("Pause"))
	harness.Eventually(t, "the job to be taken", func() bool { return strings.HasPrefix(l.virsh("domcontrol", l.Name), "occupied") })

	// Sent on, these calls would hold all of libvirtd's 20 workers.
	client := harness.Connect(t, l.proxy.uri())
	ctx, cancel := context.WithCancel(t.Context())
	var sent atomic.Int32
	l.proxy.filter(func(c call) bool {
		if c.proc() == procResume {
			sent.Add(1)
		}
		return true
	})
	var callers sync.WaitGroup
	for range 40 {
		callers.Go(func() { _ = client.SignalDomain(ctx, l.UUID, vm.SignalResume) }) // It cannot succeed.
	}
	sound.await(getSystem, "PowerState", "Off")
	sound.do(tag("sound"), reset("On"), reset("ForceOff"))
	if _, err := client.DomainXML(ctx, sound.UUID, 0); err != nil || sent.Load() > 1 {
		t.Errorf("%d calls reached libvirtd: %v", sent.Load(), err)
	}
	cancel()
	callers.Wait()

	l.do(reset("ForceOff"))
	l.await(getSystem, "PowerState", "Off")
	l.do(reset("On"))
}

// A modular daemon never reopens a connection's link to virtstoraged.
func TestTheStorageDaemonIsRestarted(t *testing.T) {
	l := newLab(t)
	image := newImageServer(t, 1<<20, 0)
	l.do(insert(image.url), eject)
	l.awaitTidy()
	dead := map[net.Conn]bool{}
	for _, conn := range l.proxy.carrying(procLookupPool) {
		dead[conn] = true
	}
	if len(dead) == 0 {
		t.Fatal("no connection has used storage")
	}
	l.proxy.filter(func(c call) bool {
		if dead[c.client] && c.proc() == procLookupPool {
			c.refuse("internal error: client socket is closed")
			return false
		}
		return true
	})
	l.do(insert(image.url))
	l.wantDisc(image.content)
}

func TestWritesWaitForLibvirtdToRestart(t *testing.T) {
	l := newLab(t)
	l.do(insert(newImageServer(t, 1<<20, 0).url))
	l.libvirtd.Signal(t, syscall.SIGTERM)
	l.awaitPage("/readyz", http.StatusServiceUnavailable)
	answers := []<-chan int{l.start(t.Context(), eject), l.start(t.Context(), reset("On"))}
	l.libvirtd.Revive(t)
	for _, answer := range answers {
		if status := <-answer; status != http.StatusNoContent {
			t.Errorf("status %d", status)
		}
	}
	l.get(getSystem).Has("PowerState", "On")
	l.get(getCD).Has("Inserted", "false")
}

func TestServeWaitsForABusyLibvirtd(t *testing.T) {
	l := newLab(t)
	l.server.Stop(syscall.SIGTERM)
	var first sync.Once
	l.proxy.filter(func(call) bool {
		pass := true
		first.Do(func() { pass = false })
		return pass
	})
	l.serve()
	l.get(getSystem)
	if log := l.server.Output.String(); !strings.Contains(log, "libvirt did not answer Connect within 8s") || strings.Contains(log, "--simulate") {
		t.Errorf("the log is\n%s", log)
	}
}

func TestLastingRefusalsNameTheirCause(t *testing.T) {
	l := newLab(t)
	url := newImageServer(t, 1<<20, 0).url
	garbage := filepath.Join(l.libvirtd.Dir, "garbage")
	if err := errors.Join(os.WriteFile(garbage, make([]byte, 1<<20), 0o600), os.Chmod(garbage, 0o666)); err != nil {
		t.Fatal(err)
	}
	const disk = `<disk type='file'><driver type='qcow2'/><source file='%s'/><target dev='vda'/></disk>`
	for cause, c := range map[string]struct {
		devices string
		request request
	}{
		"No such file":        {fmt.Sprintf(disk, "/no/such/disk"), reset("On")},
		"not in qcow2 format": {fmt.Sprintf(disk, garbage), reset("On")},
		"no-such-bridge":      {`<interface type='bridge'><source bridge='no-such-bridge'/></interface>`, reset("On")},
		"No free USB ports": {
			`<controller type='usb' model='piix3-uhci'/>
			<input type='tablet' bus='usb'><address type='usb' bus='0' port='1'/></input>
			<input type='keyboard' bus='usb'><address type='usb' bus='0' port='2'/></input>`,
			request{http.MethodPatch, "/VirtualMedia/Usb", fmt.Sprintf(`{"Image":%q}`, url)},
		},
	} {
		machine := l.define(uuid.NewString(), c.devices)
		machine.await(getSystem, "PowerState", "Off")
		if resp := machine.send(c.request); resp.Status != http.StatusBadRequest || !strings.Contains(resp.Text("error/message"), cause) {
			t.Errorf("%s: status %d, %s", cause, resp.Status, resp.Text("error/message"))
		}
	}
}
