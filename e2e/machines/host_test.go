//go:build e2e

package machines_test

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/vino-bmc/vino-bmc/e2e/harness"
)

// These tests have other programs change the domain beside the BMC.

func (l *lab) define(xml string) {
	l.t.Helper()
	file := filepath.Join(l.t.TempDir(), "domain.xml")
	if err := os.WriteFile(file, []byte(xml), 0o600); err != nil {
		l.t.Fatal(err)
	}
	l.libvirtd.Virsh(l.t, "define", file)
}

func (l *lab) savedXML() string { return l.libvirtd.Virsh(l.t, "dumpxml", "--inactive", l.Name) }

// virshEdit replaces text in the saved definition, given as pairs of old and new.
func (l *lab) virshEdit(pairs ...string) {
	l.t.Helper()
	xml := l.savedXML()
	for i := 0; i < len(pairs); i += 2 {
		if !strings.Contains(xml, pairs[i]) {
			l.t.Fatalf("no %s in %s", pairs[i], xml)
		}
		xml = strings.Replace(xml, pairs[i], pairs[i+1], 1)
	}
	l.define(xml)
}

// redefine replaces the machine by one with a disk, a logged serial port and more.
func (l *lab) redefine(machine, osChildren, more string) {
	l.t.Helper()
	l.define(fmt.Sprintf(`<domain type="qemu"><name>%s</name><uuid>%s</uuid><memory unit="MiB">256</memory>
		<os><type arch="x86_64" machine="%s">hvm</type>%s</os><features><acpi/></features><devices>
		<disk type="file"><driver name="qemu" type="raw"/><source file="%s/node.raw"/><target dev="vda" bus="virtio"/></disk>
		<serial type="pty"><log file="%s" append="on"/></serial>%s</devices></domain>`,
		l.Name, l.UUID, machine, osChildren, l.libvirtd.Dir, l.SerialLog, more))
}

func (l *lab) refused(method, path, body, cause string) {
	l.t.Helper()
	if resp := l.client().Do(method, system+path, body); resp.Status/100 != 4 || !strings.Contains(string(resp.Body), cause) {
		l.t.Errorf("%s: got %d %s, want a refusal with %q", body, resp.Status, resp.Body, cause)
	}
}

func (l *lab) installOnce() {
	l.t.Helper()
	l.insert("Cd", "installer.iso", harness.Image{Marker: "BOOT-CD"})
	l.boot("Cd", "Once")
	l.reset("On")
}

func TestOnceNeedsNoListener(t *testing.T) {
	l := newLab(t, false)
	l.installOnce()
	l.AwaitBoots(t, "BOOT-CD")
	l.server.Stop(syscall.SIGKILL)
	l.define(l.libvirtd.Virsh(t, "dumpxml", l.Name))
	l.libvirtd.Virsh(t, "managedsave", l.Name)
	l.libvirtd.Virsh(t, "start", l.Name)
	l.libvirtd.Virsh(t, "reset", l.Name)
	l.AwaitBoots(t, "BOOT-CD", "BOOT-DISK")

	l.serve()
	l.client().Get(system).Has("Boot/BootSourceOverrideEnabled", "Disabled")
	l.reset("PowerCycle")
	l.AwaitBoots(t, "BOOT-CD", "BOOT-DISK", "BOOT-DISK")
}

func TestOnceWhileLibvirtCannotSave(t *testing.T) {
	l := newLab(t, false)
	l.installOnce()
	l.AwaitBoots(t, "BOOT-CD")
	definitions := filepath.Join(filepath.Dir(l.libvirtd.Dir), "config", "libvirt", "qemu")
	harness.Run(t, "chmod", "a-w", definitions)
	defer harness.Run(t, "chmod", "u+w", definitions)
	if resp := l.client().Do(http.MethodPatch, system, `{"AssetTag":"a"}`); resp.Status < 400 {
		t.Fatalf("a write answers %d", resp.Status)
	}
	l.libvirtd.Virsh(t, "reset", l.Name)
	l.AwaitBoots(t, "BOOT-CD", "BOOT-DISK")
}

func TestOnceFromAFloppyAndBetweenTwinNICs(t *testing.T) {
	const nic = `<interface type="user"><mac address="52:54:00:00:00:aa"/><model type="virtio"/></interface>`
	l := newLab(t, false)
	l.redefine("pc", "", nic+nic)
	l.insert("Floppy", "floppy.img", harness.Image{Marker: "BOOT-FLOPPY", Then: "reboot"})
	l.boot("Floppy", "Once")
	l.reset("On")
	l.AwaitBoots(t, "BOOT-FLOPPY", "BOOT-DISK")
	for _, override := range []string{"Once", "Continuous"} {
		l.boot("Pxe", override)
		l.reset("ForceRestart")
	}
}

func TestOnceOnADomainThatStopsOnReboot(t *testing.T) {
	l := newLab(t, false)
	l.virshEdit("<on_reboot>restart", "<on_reboot>destroy")
	l.insert("Cd", "installer.iso", harness.Image{Marker: "BOOT-CD", Then: "reboot"})
	l.boot("Cd", "Once")
	l.reset("On")
	l.awaitPower("Off")
	l.reset("On")
	l.AwaitBoots(t, "BOOT-CD", "BOOT-DISK")

	l.reset("GracefulRestart") // This guest ignores it.
	l.libvirtd.Virsh(t, "destroy", l.Name)
	harness.Eventually(t, "the request to expire", func() bool { return !strings.Contains(l.savedXML(), "restartBy") })
	l.client().Get(system).Has("PowerState", "Off")
}

func TestSavedMemoryIsNeverResumedAfterABoot(t *testing.T) {
	l := newLab(t, false)
	save := func() {
		l.libvirtd.Virsh(t, "managedsave", l.Name)
		l.awaitPower("Off")
	}
	l.boot("Hdd", "Continuous")
	l.reset("On")
	l.AwaitBoots(t, "BOOT-DISK")
	save()
	l.reset("On")
	if state := l.libvirtd.Virsh(t, "domstate", "--reason", l.Name); state != "running (restored)" {
		t.Errorf("after a plain On it is %s", state)
	}

	save()
	l.installOnce()
	l.AwaitBoots(t, "BOOT-DISK", "BOOT-CD")
	l.libvirtd.Virsh(t, "destroy", l.Name)
	l.libvirtd.Virsh(t, "start", l.Name)
	l.AwaitBoots(t, "BOOT-DISK", "BOOT-CD", "BOOT-DISK")

	boots := l.Boots()
	for _, c := range []struct {
		change func()
		want   string
	}{
		{func() { l.boot("Cd", "Continuous") }, "BOOT-CD"},
		{func() { l.boot("Hdd", "Continuous"); l.eject("Cd") }, "BOOT-DISK"},
		{func() { l.reset("ForceOff") }, "BOOT-DISK"},
	} {
		save()
		c.change()
		l.reset("On")
		boots = append(boots, c.want)
		l.AwaitBoots(t, boots...)
	}
}

func TestADiscThatVirshEjectedStaysOut(t *testing.T) {
	l := newLab(t, false)
	l.redefine("q35", `<boot dev="hd"/>`, `<disk type="file" device="cdrom"><target dev="sda" bus="sata"/></disk>`)
	l.boot("Cd", "Continuous")
	l.reset("On")
	l.AwaitBoots(t, "BOOT-DISK")
	l.insert("Cd", "installer.iso", harness.Image{Marker: "BOOT-CD"})
	l.libvirtd.Virsh(t, "reset", l.Name)
	l.AwaitBoots(t, "BOOT-DISK", "BOOT-CD")

	l.libvirtd.Virsh(t, "change-media", l.Name, "sda", "--eject", "--live")
	l.server.Stop(syscall.SIGTERM)
	l.serve()
	l.reset("On") // It changes nothing, but gives the new server time to act.
	l.libvirtd.Virsh(t, "reset", l.Name)
	l.AwaitBoots(t, "BOOT-DISK", "BOOT-CD", "BOOT-DISK")
}

func TestAFailedOneTimeStartLosesNoWrite(t *testing.T) {
	l := newLab(t, false)
	l.redefine("q35", "", `<graphics type="vnc"><listen type="address" address="127.0.0.1"/><listen type="address" address="127.0.0.2"/></graphics>`)
	l.boot("Pxe", "Once")
	l.refused(http.MethodPost, "/Actions/ComputerSystem.Reset", `{"ResetType":"On"}`, "listen")
	l.client().Patch(system, `{"AssetTag":"kept"}`)
	l.client().Get(system).Has("AssetTag", "kept", "PowerState", "Off", "Boot/BootSourceOverrideEnabled", "Once")
	l.redefine("q35", "", "")
	l.reset("On")
	l.AwaitBoots(t, "BOOT-DISK")
}

func TestTheOwnOrderReturnsAfterAChangeOfBus(t *testing.T) {
	l := newLab(t, false)
	l.insert("Cd", "installer.iso", harness.Image{Marker: "BOOT-CD"})
	l.boot("Cd", "Continuous")
	xml := l.savedXML()
	_, after, _ := strings.Cut(xml, "<target dev='vda' bus='virtio'/>")
	address := after[strings.Index(after, "<address"):strings.Index(after, "</disk>")]
	l.virshEdit("dev='vda' bus='virtio'", "dev='sdb' bus='sata'", address, "")
	l.boot("Cd", "Disabled")
	l.reset("On")
	l.AwaitBoots(t, "BOOT-DISK")
}

func TestAKernelBootRefusesATarget(t *testing.T) {
	l := newLab(t, false)
	l.redefine("q35", "<kernel>/boot/vmlinuz</kernel>", "")
	l.refused(http.MethodPatch, "", `{"Boot":{"BootSourceOverrideTarget":"Cd","BootSourceOverrideEnabled":"Once"}}`, "kernel")
}

func TestAPauseByAnotherReadsOn(t *testing.T) {
	l := newLab(t, false)
	l.reset("On")
	l.reset("Pause")
	l.client().Get(system).Has("PowerState", "Paused")
	l.reset("Resume")
	l.libvirtd.Virsh(t, "qemu-monitor-command", "--hmp", l.Name, "stop") // As QEMU does on a full disk.
	l.client().Patch(system, `{"AssetTag":"read again"}`)
	l.client().Get(system).Has("PowerState", "On")
}

// stores returns the files of UEFI variables on the host.
func (l *lab) stores() []string {
	files, _ := filepath.Glob(filepath.Join(filepath.Dir(l.libvirtd.Dir), "config", "libvirt", "qemu", "nvram", "*"))
	return files
}

func TestEachFirmwareKeepsItsVariables(t *testing.T) {
	l := newLab(t, true)
	l.virshEdit("<feature enabled='no' name='secure-boot'/>", "", "<firmware>", "", "</firmware>", "")
	secure := func(on bool) { l.client().Patch(system+"/SecureBoot", fmt.Sprintf(`{"SecureBootEnable":%t}`, on)) }
	l.client().Patch(system, `{"AssetTag":"read again"}`)
	l.client().Get(system+"/SecureBoot").Has("SecureBootEnable", "true") // libvirt picks the firmware with keys.
	secure(false)
	l.reset("On")
	l.AwaitBoots(t, "BOOT-DISK")
	l.reset("ForceOff")
	plain := l.stores()[0]
	before := harness.Run(t, "cksum", plain)

	secure(true)
	l.reset("On")
	l.client().Get(system+"/SecureBoot").Has("SecureBootCurrentBoot", "Enabled")
	secure(false)
	if now := harness.Run(t, "cksum", plain); now != before || len(l.stores()) != 2 || !strings.Contains(l.savedXML(), ">"+plain+"</nvram>") {
		t.Errorf("%s became %s, of %v, in %s", before, now, l.stores(), l.savedXML())
	}
}

func TestKeysWithoutATemplateAreNotReset(t *testing.T) {
	l := newLab(t, true)
	code, vars := filepath.Join(l.libvirtd.Dir, "code.fd"), filepath.Join(l.libvirtd.Dir, "vars.fd")
	harness.Run(t, "install", "-m", "666", "/usr/share/OVMF/OVMF_CODE_4M.fd", code)
	harness.Run(t, "install", "-m", "666", "/usr/share/OVMF/OVMF_VARS_4M.fd", vars)
	l.redefine("q35", `<loader readonly="yes" type="pflash">`+code+`</loader><nvram>`+vars+`</nvram>`, "")
	l.refused(http.MethodPost, "/SecureBoot/Actions/SecureBoot.ResetKeys", `{"ResetKeysType":"ResetAllKeysToDefault"}`, "no template")
	l.reset("On")
}

// Firmware that resets itself while it sets up new variables would use the one boot up.
func TestOnceOnTheFirstBootOfFirmwareWithSMM(t *testing.T) {
	l := newLab(t, true)
	l.virshEdit("<feature enabled='no' name='secure-boot'/>", "<feature enabled='no' name='enrolled-keys'/><feature enabled='yes' name='secure-boot'/>")
	l.insert("Cd", "installer.iso", harness.Image{Marker: "BOOT-CD", Then: "reboot"})
	l.boot("Cd", "Once")
	l.reset("On")
	l.AwaitBoots(t, "BOOT-CD", "BOOT-DISK")
}

func TestIgnoredBootDevicesLeaveTheChoiceToABIOS(t *testing.T) {
	l := newLab(t, false)
	l.server.Stop(syscall.SIGTERM)
	disk := filepath.Join(l.libvirtd.Dir, "node.raw")
	harness.Run(t, "dd", "if=/dev/zero", "of="+disk, "count=1", "conv=notrunc")
	config := filepath.Join(t.TempDir(), "sushy.conf")
	if err := os.WriteFile(config, []byte("SUSHY_EMULATOR_IGNORE_BOOT_DEVICE = True"), 0o600); err != nil {
		t.Fatal(err)
	}
	emulator := exec.Command(harness.Binary(t), "sushy-emulator", "--port=0", "--config", config, "--libvirt-uri", l.libvirtd.QEMUURI)
	emulator.Env = []string{"HOME=" + t.TempDir(), "TMPDIR=" + t.TempDir(), "VINO_BMC_POOL_PATH=" + l.libvirtd.Dir}
	l.server = harness.Start(t, emulator)
	l.insert("Cd", "installer.iso", harness.Image{Marker: "BOOT-CD"})
	l.boot("Cd", "Continuous")
	l.reset("On")
	l.AwaitBoots(t, "BOOT-CD")
	l.reset("ForceOff")
	harness.Image{Marker: "BOOT-DISK"}.Write(t, disk)
	l.reset("On")
	l.AwaitBoots(t, "BOOT-CD", "BOOT-DISK")
}
