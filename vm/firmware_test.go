package vm_test

import (
	"testing"

	"github.com/vino-bmc/vino-bmc/vm"
	"github.com/vino-bmc/vino-bmc/vm/sim"
)

func TestFirmwareIsRead(t *testing.T) {
	uefi, legacy := vm.Firmware{Mode: vm.ModeUEFI}, vm.Firmware{Mode: vm.ModeLegacy}
	for sample, want := range map[string]vm.Firmware{
		virtInstall: uefi, metal3: uefi, kcli: legacy, legacyIDE: legacy, arm: uefi, afterSushy: uefi,
		keepAll: {Mode: vm.ModeUEFI, SecureBoot: true},
	} {
		l := newLab(t, sample)
		before := l.xml(vm.XMLSaved)
		l.update(vm.Change{Mode: want.Mode, SecureBoot: &want.SecureBoot})
		if got := l.machine().Firmware; got != want || l.xml(vm.XMLSaved) != before {
			t.Errorf("sample %s: %+v, want %+v and no edit", sample, got, want)
		}
	}
}

func TestLegacyModeKeepsAWorkingLoaderForLater(t *testing.T) {
	l := newLab(t, metal3)
	l.update(vm.Change{Mode: vm.ModeLegacy})
	l.wantSaved("!os/loader", "!os/nvram", "!os[@firmware]")
	l.power(vm.ActionOn)
	l.update(vm.Change{Mode: vm.ModeUEFI})
	l.wantSaved("os/loader[text()='/usr/share/OVMF/OVMF_CODE_4M.fd']", "!os[@firmware]")
}

func TestUEFIIsAutoselected(t *testing.T) {
	l := newLab(t, legacyIDE)
	l.update(vm.Change{Mode: vm.ModeUEFI})
	l.wantSaved("os[@firmware='efi']/firmware/feature[@name='secure-boot'][@enabled='no']", "!os/loader", "!os/nvram")
	if mode := l.machine().Firmware.Mode; mode != vm.ModeUEFI {
		t.Error(mode)
	}
}

func TestSecureBoot(t *testing.T) {
	l := newLab(t, afterSushy)
	l.power(vm.ActionOn)
	l.update(vm.Change{SecureBoot: new(true)})
	l.wantSaved("os/firmware/feature[@name='enrolled-keys'][@enabled='yes']", "features/smm[@state='on']", "!os/loader",
		"!os/nvram[@template]", "os/nvram[text()='/var/lib/libvirt/qemu/nvram/storage-0_VARS.nosecboot.fd']", "metadata/bmc[@resetNVRAM]")
	if m := l.machine(); !m.Firmware.SecureBoot || m.RunningFirmware.SecureBoot {
		t.Errorf("before the reboot: %+v, running %+v", m.Firmware, m.RunningFirmware)
	}
	l.guestReboots()
	l.wantSaved("!metadata/bmc[@resetNVRAM]")
	if !l.machine().RunningFirmware.SecureBoot {
		t.Error("off after the reboot")
	}
	l.update(vm.Change{Keys: vm.KeysDeleted})
	if l.machine().Firmware.SecureBoot {
		t.Error("on without keys")
	}
}

func TestNamedFirmwareFiles(t *testing.T) {
	l := newLab(t, kcli, func(o *vm.Options, _ *sim.Options) {
		o.Loaders, o.PlainVars, o.SecureVars = map[string]string{"x86_64": "/fw/code.fd"}, "/fw/a.fd", "/fw/b.fd"
	})
	l.update(vm.Change{Mode: vm.ModeUEFI})
	l.wantSaved("os/loader[text()='/fw/code.fd'][@secure='no']", "os/nvram[@template='/fw/a.fd']")
	l.update(vm.Change{SecureBoot: new(true)})
	l.wantSaved("os/loader[@secure='yes']", "os/nvram[@template='/fw/b.fd']")
	if !l.machine().Firmware.SecureBoot {
		t.Error("secure boot reads as off")
	}
}

func TestANamedTemplateKeepsTheDomainsLoader(t *testing.T) {
	l := newLab(t, metal3, func(o *vm.Options, _ *sim.Options) { o.SecureVars = "/fw/keys.fd" })
	l.update(vm.Change{SecureBoot: new(true)})
	l.wantSaved("os/loader[text()='/usr/share/OVMF/OVMF_CODE_4M.fd'][@secure='yes']", "os/nvram[@template='/fw/keys.fd']")
}

func TestFirmwareThatCannotWorkIsRefusedWhole(t *testing.T) {
	all := vm.FirmwareSupport{UEFI: true, SecureBoot: true, ResetNVRAM: true}
	for _, c := range []struct {
		sample  string
		support vm.FirmwareSupport
		change  vm.Change
		kind    error
		text    string
	}{
		{kcli, vm.FirmwareSupport{}, vm.Change{Mode: vm.ModeUEFI}, vm.ErrUnsupported, "no UEFI firmware"},
		{virtInstall, vm.FirmwareSupport{UEFI: true}, vm.Change{SecureBoot: new(true)}, vm.ErrUnsupported, "no secure boot firmware"},
		{virtInstall, vm.FirmwareSupport{UEFI: true, SecureBoot: true}, vm.Change{SecureBoot: new(true)}, vm.ErrUnsupported, "8.1"},
		{legacyIDE, all, vm.Change{Mode: vm.ModeUEFI, SecureBoot: new(true)}, vm.ErrUnsupported, "q35"},
		{kcli, all, vm.Change{SecureBoot: new(true)}, vm.ErrConflict, "UEFI"},
		{kcli, all, vm.Change{Keys: vm.KeysToDefault}, vm.ErrConflict, "legacy"},
		{arm, all, vm.Change{Mode: vm.ModeLegacy}, vm.ErrUnsupported, "aarch64"},
		{kcli, all, vm.Change{Mode: "Other"}, vm.ErrInvalid, "Other"},
	} {
		l := newLab(t, c.sample, func(_ *vm.Options, host *sim.Options) { host.Firmware = &c.support })
		before := l.xml(vm.XMLSaved)
		c.change.Target, c.change.Override = vm.TargetPXE, vm.OverrideContinuous
		l.refused(l.Update(t.Context(), l.id, c.change), c.kind, c.text)
		if l.xml(vm.XMLSaved) != before {
			t.Errorf("%s: the refused change was half applied", c.text)
		}
	}
}
