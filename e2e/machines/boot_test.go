//go:build e2e

// Package machines_test runs guests on QEMU through the real binary. What they
// print on their serial port proves what they booted.
package machines_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/vino-bmc/vino-bmc/e2e/harness"
	"github.com/vino-bmc/vino-bmc/internal/redfishtest"
)

// lab is one guest and its BMC.
type lab struct {
	harness.Guest
	t        *testing.T
	libvirtd *harness.Libvirtd
	server   *harness.Server
	stateDir string
	uefi     bool
}

func newLab(t *testing.T, uefi bool) *lab {
	l := &lab{t: t, libvirtd: harness.StartLibvirtd(t), stateDir: t.TempDir(), uefi: uefi}
	l.Guest = l.libvirtd.DefineGuest(t, "node", uefi)
	l.serve()
	return l
}

func underBothFirmwares(t *testing.T, test func(*testing.T, *lab)) {
	t.Run("BIOS", func(t *testing.T) { test(t, newLab(t, false)) })
	t.Run("UEFI", func(t *testing.T) { test(t, newLab(t, true)) })
}

func (l *lab) serve() {
	l.server = harness.Serve(l.t, append(l.libvirtd.Flags(), "--no-auth", "--state-dir", l.stateDir)...)
}

const system = "/redfish/v1/Systems/node"

func (l *lab) client() redfishtest.Client { return redfishtest.Client{T: l.t, URL: l.server.URL} }

func (l *lab) reset(resetType string) {
	l.t.Helper()
	l.client().Post(system+"/Actions/ComputerSystem.Reset", fmt.Sprintf(`{"ResetType":%q}`, resetType))
}

func (l *lab) boot(target, enabled string) {
	l.t.Helper()
	l.client().Patch(system, fmt.Sprintf(`{"Boot":{"BootSourceOverrideTarget":%q,"BootSourceOverrideEnabled":%q}}`, target, enabled))
}

func (l *lab) insert(device, file string, image harness.Image) {
	l.t.Helper()
	image.UEFI = l.uefi
	l.client().Post(system+"/VirtualMedia/"+device+"/Actions/VirtualMedia.InsertMedia", fmt.Sprintf(`{"Image":%q}`, image.Serve(l.t, file)))
}

func (l *lab) eject(device string) {
	l.t.Helper()
	l.client().Post(system+"/VirtualMedia/"+device+"/Actions/VirtualMedia.EjectMedia", "{}")
}

func (l *lab) awaitEmptyPool() {
	l.t.Helper()
	harness.Eventually(l.t, "an empty pool", func() bool {
		files, err := os.ReadDir(filepath.Join(l.libvirtd.Dir, "vino-media"))
		return err == nil && len(files) == 0
	})
}

func (l *lab) awaitPower(want string) {
	l.t.Helper()
	harness.Eventually(l.t, "power "+want, func() bool {
		resp := l.client().Do(http.MethodGet, system, "")
		return strings.Contains(string(resp.Body), `"PowerState":"`+want+`"`)
	})
}

func TestCDOnceThenDisk(t *testing.T) {
	underBothFirmwares(t, func(t *testing.T, l *lab) {
		l.insert("Cd", "installer.iso", harness.Image{Marker: "BOOT-CD", Then: "reboot"})
		l.boot("Cd", "Once")
		l.client().Get(system).Has("Boot/BootSourceOverrideEnabled", "Once")
		l.reset("On")
		l.client().Get(system).Has("Boot/BootSourceOverrideEnabled", "Disabled")
		l.AwaitBoots(t, "BOOT-CD", "BOOT-DISK")
		l.client().Get(system).Has("PowerState", "On")
	})
}

func TestOnceSurvivesRestartsOfTheBMC(t *testing.T) {
	l := newLab(t, false)
	l.insert("Cd", "installer.iso", harness.Image{Marker: "BOOT-CD"})
	l.boot("Cd", "Once")
	l.server.Stop(syscall.SIGKILL)
	l.serve()
	l.reset("On")
	l.AwaitBoots(t, "BOOT-CD")

	if status := l.server.Stop(syscall.SIGTERM); status != 0 {
		t.Errorf("exit status %d", status)
	}
	l.serve()
	l.libvirtd.Virsh(t, "reset", l.Name)
	l.AwaitBoots(t, "BOOT-CD", "BOOT-DISK")
}

func TestAGuestThatPowersOffStaysOff(t *testing.T) {
	l := newLab(t, false)
	l.insert("Cd", "installer.iso", harness.Image{Marker: "BOOT-CD", Then: "poweroff", Delay: 1})
	l.boot("Cd", "Once")
	l.reset("On")
	l.awaitPower("Off")
	l.reset("On")
	l.AwaitBoots(t, "BOOT-CD", "BOOT-DISK")
}

func TestChangesReachARunningGuestAtItsNextReboot(t *testing.T) {
	l := newLab(t, false)
	l.reset("On")
	l.AwaitBoots(t, "BOOT-DISK")

	l.insert("Cd", "a.iso", harness.Image{Marker: "BOOT-A"}) // The guest has no drive yet.
	l.boot("Cd", "Continuous")
	l.libvirtd.Virsh(t, "reset", l.Name)
	l.AwaitBoots(t, "BOOT-DISK", "BOOT-A")

	run := l.libvirtd.Virsh(t, "domid", l.Name)
	l.insert("Cd", "b.iso", harness.Image{Marker: "BOOT-B"})
	l.libvirtd.Virsh(t, "reset", l.Name)
	l.AwaitBoots(t, "BOOT-DISK", "BOOT-A", "BOOT-B")
	l.eject("Cd")
	l.awaitEmptyPool()
	l.libvirtd.Virsh(t, "reset", l.Name)
	l.AwaitBoots(t, "BOOT-DISK", "BOOT-A", "BOOT-B", "BOOT-DISK")
	if now := l.libvirtd.Virsh(t, "domid", l.Name); now != run {
		t.Errorf("changing the disc restarted QEMU: run %s became %s", run, now)
	}
}

func TestOnceAppliesToVirshStart(t *testing.T) {
	l := newLab(t, true) // UEFI is slow enough for the disk never to print first.
	l.insert("Cd", "a.iso", harness.Image{Marker: "BOOT-CD"})
	l.boot("Cd", "Once")
	l.libvirtd.Virsh(t, "start", l.Name)
	l.AwaitBoots(t, "BOOT-CD")
}

func TestUSBAndFloppy(t *testing.T) {
	underBothFirmwares(t, func(t *testing.T, l *lab) {
		l.insert("Usb", "stick.img", harness.Image{Marker: "BOOT-USB"})
		l.boot("Usb", "Once")
		l.reset("On")
		l.AwaitBoots(t, "BOOT-USB")

		l.insert("Floppy", "floppy.img", harness.Image{Marker: "BOOT-FLOPPY"})
		if disks := l.libvirtd.Virsh(t, "domblklist", l.Name); strings.Count(disks, "vino-bmc-media") != 2 {
			t.Errorf("the running guest has:\n%s", disks)
		}
		l.boot("Floppy", "Once")
		l.reset("ForceRestart")
		l.AwaitBoots(t, "BOOT-USB", "BOOT-FLOPPY")
		l.eject("Usb")
		l.eject("Floppy")
		l.awaitEmptyPool()
	})
}

func TestHTTPBoot(t *testing.T) {
	l := newLab(t, true)
	url := harness.Image{Marker: "BOOT-HTTP", UEFI: true}.Serve(t, "a.iso")
	l.client().Patch(system, fmt.Sprintf(`{"Boot":{"BootSourceOverrideTarget":"UefiHttp","BootSourceOverrideEnabled":"Continuous","HttpBootUri":%q}}`, url))
	l.reset("On")
	l.AwaitBoots(t, "BOOT-HTTP")
	l.boot("Hdd", "Continuous")
	l.reset("PowerCycle")
	l.AwaitBoots(t, "BOOT-HTTP", "BOOT-DISK")
	l.awaitEmptyPool()
}

func TestModeAndSecureBoot(t *testing.T) {
	l := newLab(t, false)
	l.reset("On")
	l.AwaitBoots(t, "BOOT-DISK")

	l.uefi = true
	l.client().Patch(system, `{"Boot":{"BootSourceOverrideMode":"UEFI"}}`)
	l.insert("Cd", "a.iso", harness.Image{Marker: "BOOT-UEFI"})
	l.boot("Cd", "Continuous")
	l.libvirtd.Virsh(t, "reset", l.Name)
	l.AwaitBoots(t, "BOOT-DISK", "BOOT-UEFI")

	// The image is not signed, so firmware with keys refuses it.
	l.client().Patch(system+"/SecureBoot", `{"SecureBootEnable":true}`)
	l.reset("ForceRestart")
	harness.Eventually(t, "the firmware to refuse the image", func() bool {
		log, _ := os.ReadFile(l.SerialLog)
		return strings.Contains(string(log), "Access Denied")
	})
	l.client().Get(system+"/SecureBoot").Has("SecureBootCurrentBoot", "Enabled")

	l.client().Patch(system+"/SecureBoot", `{"SecureBootEnable":false}`)
	l.reset("ForceRestart")
	l.AwaitBoots(t, "BOOT-DISK", "BOOT-UEFI", "BOOT-UEFI")

	l.client().Patch(system, `{"Boot":{"BootSourceOverrideMode":"Legacy","BootSourceOverrideEnabled":"Disabled"}}`)
	l.reset("ForceRestart")
	l.AwaitBoots(t, "BOOT-DISK", "BOOT-UEFI", "BOOT-UEFI", "BOOT-DISK")
}
