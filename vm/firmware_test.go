package vm_test

import (
	"errors"
	"slices"
	"strings"
	"sync/atomic"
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
	l.wantSaved("os[@firmware='efi']/firmware/feature[@name='secure-boot'][@enabled='no']", "!os/loader")
	if mode := l.machine().Firmware.Mode; mode != vm.ModeUEFI {
		t.Error(mode)
	}
}

func TestSecureBoot(t *testing.T) {
	l := newLab(t, afterSushy)
	l.power(vm.ActionOn)
	l.update(vm.Change{SecureBoot: new(true)})
	l.wantSaved("os/firmware/feature[@name='enrolled-keys'][@enabled='yes']", "features/smm[@state='on']", "!os/loader",
		"!os/nvram[@template]", "os/nvram[text()='/var/lib/libvirt/qemu/nvram/"+l.id+"_VARS.secure.fd']")
	if m := l.machine(); !m.Firmware.SecureBoot || m.RunningFirmware.SecureBoot {
		t.Errorf("before the reboot: %+v, running %+v", m.Firmware, m.RunningFirmware)
	}
	l.guestReboots()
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
		{virtInstall, vm.FirmwareSupport{UEFI: true, SecureBoot: true}, vm.Change{Keys: vm.KeysToDefault}, vm.ErrUnsupported, "8.1"},
		{virtInstall, all, vm.Change{SecureBoot: new(true)}, vm.ErrUnsupported, "<nvram> path"},
		{metal3, all, vm.Change{Keys: vm.KeysToDefault}, vm.ErrUnsupported, "no template"},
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

// bootWith power-cycles with a change, and returns how many boots the UEFI variables remember.
func (l *lab) bootWith(change vm.Change) int {
	l.t.Helper()
	l.update(change)
	l.power(vm.ActionPowerCycle)
	return l.lastBoot().VariableBoots
}

func TestEachFirmwareKeepsItsVariables(t *testing.T) {
	secure, plain := vm.Change{SecureBoot: new(true)}, vm.Change{SecureBoot: new(false)}
	for _, sample := range []string{virtInstall, metal3, afterSushy, arm} {
		l := newLab(t, sample)
		got := []int{l.bootWith(plain)}
		before := facts(l.saved(), "")
		l.update(vm.Change{SecureBoot: new(true), Keys: vm.KeysToDefault})
		got = append(got, l.bootWith(plain), l.bootWith(secure), l.bootWith(plain), l.bootWith(secure))
		got = append(got, l.bootWith(vm.Change{Keys: vm.KeysToDefault}), l.bootWith(vm.Change{Keys: vm.KeysDeleted}))
		if want := []int{1, 2, 1, 3, 2, 1, 4}; !slices.Equal(got, want) {
			t.Errorf("sample %s: the variables remember %v boots, want %v", sample, got, want)
		}
		l.wantFacts(before)
	}
}

// wantFacts compares the saved definition, less its metadata.
func (l *lab) wantFacts(want []string) {
	l.t.Helper()
	own := func(facts []string) []string {
		return slices.Sorted(slices.Values(slices.DeleteFunc(facts, func(f string) bool { return strings.Contains(f, "/metadata") })))
	}
	if got, want := own(facts(l.saved(), "")), own(want); !slices.Equal(got, want) {
		l.t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestANamedBIOSComesBack(t *testing.T) {
	l := newLab(t, kcli)
	l.virshEdit("<os>", `<os firmware="bios"><loader stateless="yes"/>`)
	before := facts(l.saved(), "")
	l.update(vm.Change{Mode: vm.ModeUEFI, SecureBoot: new(true)})
	l.update(vm.Change{Mode: vm.ModeLegacy})
	l.wantFacts(before)
}

func TestFirmwareAsEachLibvirtWritesIt(t *testing.T) {
	for os, secure := range map[string]bool{
		`<os firmware="efi">`: true, // libvirt will choose firmware with keys.
		`<os firmware="efi"><firmware><feature enabled="yes" name="secure-boot"/></firmware>`: true,
		`<os firmware="efi"><firmware><feature enabled="no" name="enrolled-keys"/><feature enabled="yes" name="secure-boot"/></firmware>` +
			`<loader type="pflash">/fw/OVMF_CODE.secboot.fd</loader><nvram template="/fw/OVMF_VARS.fd">/v/a.fd</nvram>`: false,
		`<os><loader type="rom">/fw/code.fd</loader><varstore template="/fw/vars.secboot.json" path="/v/a.json"/>`: true,
	} {
		l := newLab(t, kcli)
		l.virshEdit("<os>", os)
		l.restartBMC()
		if got := l.machine().Firmware; got != (vm.Firmware{Mode: vm.ModeUEFI, SecureBoot: secure}) {
			t.Errorf("%s reads as %+v", os, got)
		}
		before := facts(l.saved(), "")
		l.update(vm.Change{SecureBoot: new(!secure)})
		l.wantSaved("!os/loader", "!os/varstore", "!os/nvram[@template]")
		l.update(vm.Change{Mode: vm.ModeLegacy})
		l.update(vm.Change{Mode: vm.ModeUEFI, SecureBoot: &secure})
		l.wantFacts(before)
	}
}

func TestAResetThatFailsBlocksNoStart(t *testing.T) {
	l := newLab(t, afterSushy)
	l.update(vm.Change{Keys: vm.KeysToDefault})
	var tried atomic.Bool
	l.onCall(func(method string) error {
		if method == "StartDomain" && !tried.Swap(true) {
			return errors.New("the template is gone")
		}
		return nil
	})
	l.power(vm.ActionOn)
	l.wantBoot(vm.TargetCD, "")
	l.wantSaved("!metadata/bmc[@resetNVRAM]")
}

func TestANewMachineStartsWithCleanVariables(t *testing.T) {
	l := newLab(t, virtInstall)
	xml := l.xml(vm.XMLSaved)
	for range 3 {
		got := []int{l.bootWith(vm.Change{}), l.bootWith(vm.Change{SecureBoot: new(true)}), l.bootWith(vm.Change{Mode: vm.ModeLegacy})}
		if !slices.Equal(got, []int{1, 1, 0}) {
			t.Errorf("the variables remember %v boots", got)
		}
		l.must(l.Remove(t.Context(), l.id))
		l.must(l.Define(t.Context(), xml))
	}
}

func TestACopyLeavesTheOriginalsVariablesAlone(t *testing.T) {
	l := newLab(t, afterSushy)
	l.bootWith(vm.Change{})
	l.update(vm.Change{Mode: vm.ModeLegacy})
	copied := strings.NewReplacer("<name>storage-0", "<name>copy", "<uuid>7c", "<uuid>8c").Replace(l.xml(vm.XMLSaved))
	l.must(l.Define(t.Context(), copied))
	l.must(l.Update(t.Context(), "copy", vm.Change{Mode: vm.ModeUEFI}))
	l.must(l.Remove(t.Context(), "copy"))
	if got := l.bootWith(vm.Change{Mode: vm.ModeUEFI}); got != 2 {
		t.Errorf("the variables remember %d boots", got)
	}
}

func TestOnlyModesThatExistAreOffered(t *testing.T) {
	uefi, legacy := vm.ModeUEFI, vm.ModeLegacy
	wantModes := func(l *lab, want ...vm.BootMode) {
		t.Helper()
		if got := l.machine().BootModes; !slices.Equal(got, want) {
			t.Errorf("%s offers %v, want %v", l.machine().Name, got, want)
		}
	}
	wantModes(newLab(t, arm), uefi)
	wantModes(newLab(t, kcli), uefi, legacy)
	wantModes(newLab(t, kcli, func(_ *vm.Options, host *sim.Options) { host.Firmware = &vm.FirmwareSupport{} }), legacy)

	l := newLab(t, kcli) // An ARM machine without firmware can go back to none.
	l.virshEdit(`arch="x86_64" machine="q35"`, `arch="aarch64" machine="virt"`)
	l.update(vm.Change{Mode: uefi})
	wantModes(l, uefi, legacy)
	l.update(vm.Change{Mode: legacy})
}
