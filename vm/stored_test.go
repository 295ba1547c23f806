package vm_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/vino-bmc/vino-bmc/vm"
)

// storedLab serves a domain as libvirt showed it under the first release, in
// legacy mode with its UEFI set aside. With a live definition, the guest runs.
func storedLab(t *testing.T, saved, live string) *lab {
	l := newLab(t, kcli)
	l.Close()
	l.id = "7c1d2e90-55aa-4b10-9c3e-0000000000a1"
	l.must(l.host.DefinePool(t.Context(), "default", "/var/lib/libvirt/images/default"))
	l.must(l.host.StartPool(t.Context(), "default"))
	define := func(name string) {
		xml, err := os.ReadFile(filepath.Join("testdata", "v1", name+".xml"))
		l.must(err)
		l.must(l.host.DefineDomain(t.Context(), string(xml)))
	}
	define("once-armed")
	image := filepath.Base(l.saved().FindElement("metadata/bmc/media").SelectAttrValue("path", ""))
	_, err := l.host.CreateVolume(t.Context(), "default", vm.NewVolume{Name: image, Format: "raw"})
	l.must(err)
	if live != "" {
		define(live)
		l.virshStart()
	}
	define(saved)
	l.open()
	return l
}

func TestAStoredOneTimeBootIsStillArmed(t *testing.T) {
	l := storedLab(t, "once-armed", "")
	l.await(outcome{vm.PowerOff, vm.OverrideOnce, 0, ""})
	l.power(vm.ActionOn)
	l.wantBoot(vm.TargetCD, "")
	l.guestReboots()
	l.await(outcome{vm.PowerOn, vm.OverrideDisabled, 2, vm.TargetDisk})
	l.update(vm.Change{Mode: vm.ModeUEFI})
	l.wantSaved("os[@firmware='efi']/firmware/feature[@name='secure-boot']", "!os/nvram")
}

func TestAStoredOneTimeBootThatRunsIsNotRepeated(t *testing.T) {
	for name, files := range map[string][2]string{
		"after On":                {"once-saved", "once-live"},
		"after ForceRestart":      {"restarted-saved", "restarted-live"},
		"killed during its start": {"once-armed", "once-live"},
	} {
		t.Run(name, func(t *testing.T) {
			l := storedLab(t, files[0], files[1])
			l.await(outcome{vm.PowerOn, vm.OverrideDisabled, 1, vm.TargetCD})
			eventually(t, "the live marks to go", func() bool { return !strings.Contains(l.xml(0), `override="Once"`) })
			l.virshRedefine()
			l.Close()
			l.must(l.host.RebootGuest(l.id))
			l.wantBoot(vm.TargetDisk, "")
			l.open()
			l.power(vm.ActionForceOff, vm.ActionOn)
			l.await(outcome{vm.PowerOn, vm.OverrideDisabled, 3, vm.TargetDisk})
			if url := l.machine().Media[vm.SlotCD].URL; !strings.HasSuffix(url, "/a.iso") {
				t.Errorf("the CD is %q", url)
			}
		})
	}
}
