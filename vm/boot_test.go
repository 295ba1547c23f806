package vm_test

import (
	"slices"
	"sync/atomic"
	"testing"

	"github.com/vino-bmc/vino-bmc/vm"
	"github.com/vino-bmc/vino-bmc/vm/sim"
)

func TestOnceIsOneBoot(t *testing.T) {
	l := newLab(t, virtInstall)
	l.boot(vm.TargetPXE, vm.OverrideOnce)
	l.power(vm.ActionForceOff) // An armed override outlasts this.
	if got := l.machine().Boot.Override; got != vm.OverrideOnce {
		t.Errorf("before the boot: %s", got)
	}
	l.power(vm.ActionOn)
	l.wantBoot(vm.TargetPXE, "")
	if got := l.machine().Boot.Override; got != vm.OverrideDisabled {
		t.Errorf("after the boot: %s", got)
	}

	var wentOff atomic.Bool
	defer l.Subscribe(func(e vm.Event) { wentOff.CompareAndSwap(false, e.After.Power != vm.PowerOn) })()
	l.guestReboots()
	l.wantBoot(vm.TargetDisk, "")
	if wentOff.Load() {
		t.Error("it read as off during the reboot")
	}
}

func TestOnceSurvivesRestartsOfTheBMC(t *testing.T) {
	l := newLab(t, virtInstall)
	l.insert(vm.SlotCD, "installer")
	l.boot(vm.TargetCD, vm.OverrideOnce)
	l.restartBMC()
	l.power(vm.ActionOn)
	l.wantBoot(vm.TargetCD, "installer")
	l.restartBMC()
	l.guestReboots()
	l.wantBoot(vm.TargetDisk, "")
}

func TestAGuestThatPowersOffStaysOff(t *testing.T) {
	l := newLab(t, virtInstall)
	l.boot(vm.TargetPXE, vm.OverrideOnce)
	l.power(vm.ActionOn)
	l.must(l.host.PowerOffGuest(l.id))
	eventually(t, "off", func() bool { return l.machine().Power == vm.PowerOff })
	l.restartBMC()
	if l.machine().Power != vm.PowerOff || l.lastBoot().Count != 1 {
		t.Error("it was started again")
	}
}

func TestAChangeWaitsForTheNextBoot(t *testing.T) {
	for name, reboot := range map[string]func(*lab){
		"ForceRestart":    func(l *lab) { l.power(vm.ActionForceRestart) },
		"GracefulRestart": func(l *lab) { l.awaitBoot(func() { l.power(vm.ActionGracefulRestart) }) },
		"from inside":     (*lab).guestReboots,
		"virsh": func(l *lab) {
			l.must(l.host.SignalDomain(l.t.Context(), l.id, vm.SignalDestroy))
			l.awaitBoot(func() { l.must(l.host.StartDomain(l.t.Context(), l.id, vm.StartOptions{})) })
		},
	} {
		for _, override := range []vm.Override{vm.OverrideOnce, vm.OverrideContinuous} {
			t.Run(name+"/"+string(override), func(t *testing.T) {
				l := newLab(t, virtInstall)
				l.power(vm.ActionOn)
				l.insert(vm.SlotCD, "installer")
				l.update(vm.Change{Target: vm.TargetCD, Override: override, Mode: vm.ModeLegacy})
				if m := l.machine(); l.lastBoot().Count != 1 || m.Firmware.Mode != vm.ModeLegacy || m.RunningFirmware.Mode != vm.ModeUEFI {
					t.Fatalf("before the reboot: %+v after %d boots", m, l.lastBoot().Count)
				}
				reboot(l)
				l.Close() // The reset's further events must not start it again.
				l.wantBoot(vm.TargetCD, "installer")
				if l.lastBoot().UEFI {
					t.Error("it kept its firmware")
				}
			})
		}
	}
}

func TestAnUnchangedGuestRebootsUndisturbed(t *testing.T) {
	l := newLab(t, metal3)
	l.power(vm.ActionOn)
	l.insert(vm.SlotCD, "disc")
	l.update(vm.Change{BIOS: map[string]string{"QuietBoot": "false"}})
	l.guestReboots()
	if bios := l.machine().BIOS; l.lastBoot().Count != 2 || bios.Current["QuietBoot"] != "false" || len(bios.Pending) > 0 {
		t.Errorf("%+v after %d boots", bios, l.lastBoot().Count)
	}
}

func TestMediaChangesKeepTheTarget(t *testing.T) {
	l := newLab(t, virtInstall)
	l.boot(vm.TargetCD, vm.OverrideContinuous) // There is no drive yet.
	l.insert(vm.SlotCD, "a")
	l.insert(vm.SlotCD, "b")
	l.power(vm.ActionOn)
	l.wantBoot(vm.TargetCD, "b")
	l.eject(vm.SlotCD)
	l.guestReboots()
	l.wantBoot(vm.TargetDisk, "")
	l.power(vm.ActionPowerCycle)
	l.wantBoot(vm.TargetDisk, "")
}

func TestTargetsPickTheUsersDevice(t *testing.T) {
	for _, c := range []struct {
		sample string
		target vm.BootTarget
		device string
	}{
		{twoNICs, vm.TargetDisk, "sdb"},
		{twoNICs, vm.TargetPXE, "52:54:00:7c:07:02"},
		{twoNICs, vm.TargetUEFIHTTP, "52:54:00:7c:07:02"},
		{kcli, vm.TargetDisk, "vda"},
		{metal3, vm.TargetDisk, "sda"},
		{legacyIDE, vm.TargetCD, "hdc"},
		{afterSushy, vm.TargetDisk, "sda"},
		{afterSushy, vm.TargetCD, "sdx"},
	} {
		l := newLab(t, c.sample)
		l.boot(c.target, vm.OverrideContinuous)
		l.power(vm.ActionOn)
		if got := l.lastBoot().Device; got != c.device {
			t.Errorf("sample %s, %s: booted %s, want %s", c.sample, c.target, got, c.device)
		}
	}
}

func TestLastingOrder(t *testing.T) {
	l, order := newLab(t, virtInstall), []string{"52:54:00:7c:01:01", "vda"}
	l.boot(vm.TargetDisk, vm.OverrideContinuous)
	l.update(vm.Change{Order: order})
	l.power(vm.ActionOn)
	l.wantBoot(vm.TargetDisk, "")
	l.update(vm.Change{Override: vm.OverrideDisabled})
	l.guestReboots()
	l.wantBoot(vm.TargetPXE, "")
	if got := l.machine().Boot.Order; !slices.Equal(got, order) {
		t.Error(got)
	}
	l.refused(l.Update(t.Context(), l.id, vm.Change{Order: []string{"vdz"}}), vm.ErrInvalid, "vdz")
	l.refused(l.Update(t.Context(), l.id, vm.Change{Order: []string{"vda", "vda"}}), vm.ErrInvalid, "twice")
}

func TestTheUsersOwnEditEndsAnOverride(t *testing.T) {
	l := newLab(t, kcli)
	l.boot(vm.TargetPXE, vm.OverrideContinuous)
	l.virshEdit(`<boot order="1"/>`, `<boot order="9"/>`)
	eventually(t, "the edit to show", func() bool { return l.machine().Boot.Override == vm.OverrideDisabled })
	l.update(vm.Change{Override: vm.OverrideDisabled})
	l.wantSaved("devices/interface/boot[@order='9']")
}

func TestHTTPBoot(t *testing.T) {
	l := newLab(t, metal3)
	url := serveImage(t, "http")
	l.update(vm.Change{Target: vm.TargetUEFIHTTP, Override: vm.OverrideOnce, HTTPBoot: &vm.Image{URL: url}})
	l.must(l.Update(t.Context(), "sim-0", vm.Change{Target: vm.TargetPXE, Override: vm.OverrideContinuous}))
	if m := l.machine(); m.Boot.HTTPURI != url || len(m.Media) > 0 {
		t.Errorf("%+v", m)
	}
	l.power(vm.ActionOn)
	l.wantBoot(vm.TargetCD, "http")

	l.boot(vm.TargetDisk, vm.OverrideContinuous)
	l.guestReboots()
	l.wantBoot(vm.TargetDisk, "")
	l.wantVolumes(0)
	if uri := l.machine().Boot.HTTPURI; uri != "" {
		t.Error(uri)
	}
}

func TestFirmwareBootOrder(t *testing.T) {
	option := func(o *vm.Options, _ *sim.Options) { o.FirmwareBootOrder = true }
	l := newLab(t, afterSushy, option)
	l.boot(vm.TargetCD, vm.OverrideOnce)
	l.wantSaved("os/boot[@dev='fd']", "!devices/disk/boot")
	if target := l.machine().Boot.Target; target != vm.TargetDisk {
		t.Error(target)
	}

	l = newLab(t, kcli, option) // Without an order, a BIOS tries the disk and then the CD.
	l.boot(vm.TargetPXE, vm.OverrideContinuous)
	l.wantSaved("!os/boot[@dev='hd']", "os/boot[@dev='fd']")
}
