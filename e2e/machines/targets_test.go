//go:build e2e

package machines_test

import (
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/vino-bmc/vino-bmc/e2e/harness"
)

func TestBiosSetup(t *testing.T) {
	l := newLab(t, true)
	l.boot("BiosSetup", "Once")
	l.reset("On")
	harness.Eventually(t, "the firmware's front page", func() bool {
		log, _ := os.ReadFile(l.SerialLog) // There is none before QEMU runs.
		return strings.Contains(string(log), "Boot Maintenance Manager") || len(l.Boots()) > 0
	})
	l.AwaitBoots(t)
	l.client().Get(system).Has("Boot/BootSourceOverrideEnabled", "Disabled")
	if xml := l.savedXML(); strings.Contains(xml, "bootmenu") {
		t.Errorf("the boot menu was left in %s", xml)
	}
	l.libvirtd.Virsh(t, "reset", l.Name)
	l.AwaitBoots(t, "BOOT-DISK")

	l.refused(http.MethodPatch, "", `{"Boot":{"BootSourceOverrideEnabled":"Once","BootSourceOverrideMode":"Legacy"}}`, "UEFI")
}

func TestBootNextAndTheDefaultOrder(t *testing.T) {
	l := newLab(t, true)
	second := harness.Image{Marker: "BOOT-SECOND", UEFI: true, Then: "reboot"}.Write(t, l.libvirtd.Dir+"/second.raw")
	l.libvirtd.Virsh(t, "attach-disk", l.Name, second, "vdb", "--config")
	harness.Eventually(t, "the second disk", func() bool { return len(l.client().Get(system+"/BootOptions").Members()) == 3 })

	l.client().Patch(system, `{"Boot":{"BootOrder":["vdb"]}}`)
	l.client().Post(system+"/Actions/ComputerSystem.SetDefaultBootOrder", "{}")
	l.client().Patch(system, `{"Boot":{"BootSourceOverrideTarget":"UefiBootNext","BootSourceOverrideEnabled":"Once","BootNext":"vdb"}}`)
	l.reset("On")
	l.AwaitBoots(t, "BOOT-SECOND", "BOOT-DISK")
	l.client().Get(system).Has("Boot/BootNext", "null", "Boot/BootOrder", `["vda"]`)
}

func TestPowerRestorePolicyIsAutostart(t *testing.T) {
	l := newLab(t, false)
	for _, step := range [][2]string{{"AlwaysOn", l.Name}, {"AlwaysOff", ""}} {
		l.client().Patch(system, `{"PowerRestorePolicy":"`+step[0]+`"}`)
		l.client().Get(system).Has("PowerRestorePolicy", step[0])
		if got := l.libvirtd.Virsh(t, "list", "--all", "--autostart", "--name"); got != step[1] {
			t.Errorf("under %s, %q starts with the host", step[0], got)
		}
	}
}
