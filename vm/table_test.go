package vm_test

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/vino-bmc/vino-bmc/vm"
	"github.com/vino-bmc/vino-bmc/vm/sim"
)

// stepLog collects the rows of the boot table that a fleet follows.
type stepLog struct {
	slog.Handler
	steps sync.Map
}

func (*stepLog) Enabled(context.Context, slog.Level) bool { return true }

func (s *stepLog) Handle(_ context.Context, r slog.Record) error {
	for attr := range r.Attrs {
		if attr.Key == "step" {
			s.steps.Store(attr.Value.String(), nil)
		}
	}
	return nil
}

// dieAt cuts the BMC off at the nth call of a method during an action, and closes it.
func (l *lab) dieAt(method string, nth int, action vm.PowerAction) {
	l.t.Helper()
	var mu sync.Mutex
	l.onCall(func(called string) error {
		mu.Lock()
		defer mu.Unlock()
		if called == method {
			nth--
		}
		if nth <= 0 {
			return vm.ErrUnavailable
		}
		return nil
	})
	l.refused(l.Power(l.t.Context(), l.id, action), vm.ErrUnavailable, "")
	l.Close()
	l.onCall(nil)
}

func (l *lab) virsh(signal vm.Signal) {
	l.t.Helper()
	l.must(l.host.SignalDomain(l.t.Context(), l.id, signal))
}

func (l *lab) virshStart() {
	l.t.Helper()
	l.must(l.host.StartDomain(l.t.Context(), l.id, vm.StartOptions{}))
}

// virshRedefine defines the domain from its live definition, as "virsh dumpxml" gives it.
func (l *lab) virshRedefine() {
	l.t.Helper()
	l.must(l.host.DefineDomain(l.t.Context(), l.xml(0)))
}

func (l *lab) armInstaller() {
	l.t.Helper()
	l.insert(vm.SlotCD, "installer")
	l.boot(vm.TargetCD, vm.OverrideOnce)
}

// outcome is what a machine reads as, and what its guest has booted.
type outcome struct {
	power    vm.PowerState
	override vm.Override
	boots    int
	last     vm.BootTarget
}

func (l *lab) await(want outcome) {
	l.t.Helper()
	var got outcome
	defer func() {
		if got != want {
			l.t.Logf("got %+v, want %+v", got, want)
		}
	}()
	eventually(l.t, "the outcome", func() bool {
		m, err := l.Machine(l.id)
		if boot := l.lastBoot(); err == nil {
			got = outcome{m.Power, m.Boot.Override, boot.Count, boot.Kind}
		}
		return got == want && !strings.Contains(l.xml(0), "restarting")
	})
}

func TestBootTable(t *testing.T) {
	const on, off, disabled, once = vm.PowerOn, vm.PowerOff, vm.OverrideDisabled, vm.OverrideOnce
	const cd, disk = vm.TargetCD, vm.TargetDisk
	ask := func(actions ...vm.PowerAction) func(*lab) { return func(l *lab) { l.power(actions...) } }
	dieInOnce := func(method string, nth int) func(*lab) {
		return func(l *lab) { l.armInstaller(); l.dieAt(method, nth, vm.ActionOn); l.open() }
	}
	stopOnReboot := func(l *lab) { l.virshEdit("<devices>", "<on_reboot>destroy</on_reboot><devices>") }
	refuseMonitor := func(l *lab) { l.onCall(failing("SetBootOrder", vm.ErrUnsupported)) }

	rows := map[string]struct {
		play func(*lab)
		want outcome
	}{
		"stop the old process": {func(l *lab) {
			l.power(vm.ActionOn)
			l.dieAt("SignalDomain", 1, vm.ActionForceRestart)
			l.open()
		}, outcome{on, disabled, 2, disk}},
		"start":                  {dieInOnce("StartDomain", 1), outcome{on, disabled, 1, cd}},
		"set the one-time order": {dieInOnce("SetBootOrder", 2), outcome{on, disabled, 1, cd}},
		"let the guest run":      {dieInOnce("SignalDomain", 2), outcome{on, disabled, 1, cd}},
		"finish a start from a one-time definition": {func(l *lab) {
			l.virshEdit(`<domain type="kvm"`, `<domain type="test"`) // This driver starts no guest paused.
			l.armInstaller()
			l.power(vm.ActionOn)
			l.wantSaved("os/boot[@dev='hd']", "on_reboot[text()='restart']")
		}, outcome{on, disabled, 1, cd}},
		"stop a guest that missed its one-time order": {func(l *lab) {
			l.armInstaller()
			l.dieAt("SetBootOrder", 1, vm.ActionOn)
			l.virsh(vm.SignalResume)
			l.open()
		}, outcome{on, disabled, 2, cd}},
		"finish a start": {func(l *lab) {
			l.power(vm.ActionOn)
			l.dieAt("DefineDomain", 2, vm.ActionForceRestart)
			l.open()
		}, outcome{on, disabled, 2, disk}},

		"take back a one-time definition": {func(l *lab) {
			refuseMonitor(l)
			l.armInstaller()
			l.power(vm.ActionOn)
			l.virshRedefine()
			l.power(vm.ActionForceOff, vm.ActionOn)
			l.wantSaved("os/boot[@dev='hd']", "on_reboot[text()='restart']")
		}, outcome{on, disabled, 2, disk}},
		"finish a graceful restart": {func(l *lab) {
			stopOnReboot(l)
			l.must(l.host.IgnoreACPI(l.id, true))
			l.power(vm.ActionOn, vm.ActionGracefulRestart)
			l.Close()
			l.must(l.host.PowerOffGuest(l.id))
			l.open()
		}, outcome{on, disabled, 2, disk}},
		"clear the live definition's marks": {dieInOnce("SetLiveMetadata", 1), outcome{on, disabled, 1, cd}},

		"note a boot that needs nothing": {func(l *lab) {
			l.power(vm.ActionOn)
			l.must(l.host.UndefineDomain(l.t.Context(), l.id))
			l.guestReboots()
		}, outcome{on, disabled, 2, disk}},
		"note a start that came before a change": {func(l *lab) {
			var start sync.Once
			l.insert(vm.SlotCD, "installer")
			l.onCall(func(method string) error {
				if method == "DefineDomain" {
					start.Do(l.virshStart)
				}
				return nil
			})
			l.awaitBoot(func() { l.boot(cd, once) })
		}, outcome{on, once, 1, disk}},
		"replace a guest that something waits for": {func(l *lab) { l.armInstaller(); l.virshStart() }, outcome{on, disabled, 2, cd}},
		"replace a guest that is out of date": {func(l *lab) {
			l.power(vm.ActionOn)
			l.insert(vm.SlotCD, "installer") // It has no drive yet.
			l.boot(cd, vm.OverrideContinuous)
			l.guestReboots()
		}, outcome{on, vm.OverrideContinuous, 3, cd}},
		"finish another's boot": {func(l *lab) {
			l.update(vm.Change{BIOS: map[string]string{"A": "1"}})
			l.awaitBoot(l.virshStart)
			l.wantSaved("metadata/bmc/bios", "!metadata/bmc/pendingBios")
		}, outcome{on, disabled, 1, disk}},

		"force off":                    {ask(vm.ActionOn, vm.ActionForceOff), outcome{off, disabled, 1, disk}},
		"resume saved memory, or boot": {ask(vm.ActionOn), outcome{on, disabled, 1, disk}},
		"boot":                         {ask(vm.ActionPowerCycle), outcome{on, disabled, 1, disk}},
		"refuse while off": {func(l *lab) {
			l.refused(l.Power(l.t.Context(), l.id, vm.ActionNMI), vm.ErrConflict, "is off")
		}, outcome{off, disabled, 0, ""}},
		"shut down": {ask(vm.ActionOn, vm.ActionGracefulShutdown), outcome{off, disabled, 1, disk}},
		"reset a guest that could not be started again": {func(l *lab) {
			l.power(vm.ActionOn)
			l.must(l.host.UndefineDomain(l.t.Context(), l.id))
			l.power(vm.ActionForceRestart)
		}, outcome{on, disabled, 2, disk}},
		"restart":                   {ask(vm.ActionOn, vm.ActionForceRestart), outcome{on, disabled, 2, disk}},
		"shut down, to start again": {func(l *lab) { stopOnReboot(l); l.power(vm.ActionOn, vm.ActionGracefulRestart) }, outcome{on, disabled, 2, disk}},
		"reboot":                    {ask(vm.ActionOn, vm.ActionGracefulRestart), outcome{on, disabled, 2, disk}},
		"resume":                    {ask(vm.ActionOn, vm.ActionPause, vm.ActionResume), outcome{on, disabled, 1, disk}},
		"pause":                     {ask(vm.ActionOn, vm.ActionPause), outcome{vm.PowerPaused, disabled, 1, disk}},
		"interrupt":                 {ask(vm.ActionOn, vm.ActionNMI), outcome{on, disabled, 1, disk}},
	}
	for _, name := range vm.BootSteps() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			row, ok := rows[name]
			if !ok {
				t.Fatal("this row has no test")
			}
			log := &stepLog{}
			l := newLab(t, virtInstall, func(o *vm.Options, _ *sim.Options) { o.Logger = slog.New(log) })
			row.play(l)
			l.await(row.want)
			if _, followed := log.steps.Load(name); !followed {
				t.Error("the row was not followed")
			}
		})
	}
}

func TestAnInstallerRunsOnce(t *testing.T) {
	diskFull := func(l *lab) { l.onCall(failing("DefineDomain", vm.ErrNoSpace)) }
	for name, meanwhile := range map[string]func(*lab){
		"the BMC is down":       func(l *lab) { l.Close() },
		"libvirt's disk fills":  diskFull,
		"virsh dumpxml, define": (*lab).virshRedefine,
		"virsh managedsave, start": func(l *lab) {
			l.Close()
			l.must(l.host.SaveGuest(l.id))
			l.virshStart()
		},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t, virtInstall)
			l.armInstaller()
			l.power(vm.ActionOn)
			l.wantBoot(vm.TargetCD, "installer")
			meanwhile(l)
			l.must(l.host.RebootGuest(l.id))
			l.restartBMC()
			l.await(outcome{vm.PowerOn, vm.OverrideDisabled, 2, vm.TargetDisk})
			l.power(vm.ActionForceOff, vm.ActionOn)
			l.wantBoot(vm.TargetDisk, "")
		})
	}
}

func TestAOneTimeBootThatCannotBeSpentDoesNotBegin(t *testing.T) {
	l := newLab(t, virtInstall)
	l.armInstaller()
	l.onCall(failing("DefineDomain", vm.ErrNoSpace))
	l.refused(l.Power(t.Context(), l.id, vm.ActionOn), vm.ErrNoSpace, "")
	l.await(outcome{vm.PowerOff, vm.OverrideOnce, 0, ""})
}

func TestWithoutTheMonitorAnInstallerWaits(t *testing.T) {
	l := newLab(t, virtInstall)
	l.onCall(failing("SetBootOrder", vm.ErrUnsupported))
	l.armInstaller()
	l.power(vm.ActionOn)
	l.Close()
	l.must(l.host.RebootGuest(l.id))
	l.open()
	l.await(outcome{vm.PowerOff, vm.OverrideDisabled, 1, vm.TargetCD})
	l.power(vm.ActionOn)
	l.guestReboots()
	l.await(outcome{vm.PowerOn, vm.OverrideDisabled, 3, vm.TargetDisk})
}

func TestALastingOrderReachesAGuestWhoseBMCIsDown(t *testing.T) {
	l := newLab(t, virtInstall)
	l.insert(vm.SlotCD, "installer")
	l.boot(vm.TargetCD, vm.OverrideContinuous)
	l.power(vm.ActionOn)
	l.boot(vm.TargetDisk, vm.OverrideContinuous)
	l.Close()
	l.must(l.host.RebootGuest(l.id))
	l.wantBoot(vm.TargetDisk, "")
}

func TestAFailedOneTimeStartLosesNothing(t *testing.T) {
	l, invalid := newLab(t, virtInstall), errors.New("only 1 listen address is supported")
	l.armInstaller()
	l.onCall(failing("StartDomain", invalid))
	l.refused(l.Power(t.Context(), l.id, vm.ActionOn), invalid, "")
	l.await(outcome{vm.PowerOff, vm.OverrideOnce, 0, ""})
	l.wantSaved("os/boot[@dev='hd']", "!devices/disk/boot")
}

func TestTwoServersWithoutSharedLocksBootOnce(t *testing.T) {
	l := newLab(t, virtInstall)
	other, err := vm.Open(t.Context(), l.host, vm.Options{})
	l.must(err)
	defer other.Close()
	l.boot(vm.TargetPXE, vm.OverrideOnce)
	l.onCall(func(string) error { time.Sleep(time.Millisecond); return nil }) // The other gets to see each step.
	l.power(vm.ActionOn)
	other.Close()
	l.await(outcome{vm.PowerOn, vm.OverrideDisabled, 1, vm.TargetPXE})
}

func TestSavedMemory(t *testing.T) {
	const resumed vm.BootTarget = ""
	boot := func(target vm.BootTarget, override vm.Override) func(*lab) {
		return func(l *lab) { l.boot(target, override) }
	}
	for name, c := range map[string]struct {
		before func(*lab)
		want   vm.BootTarget
	}{
		"a plain On":     {func(*lab) {}, resumed},
		"Hdd Continuous": {boot(vm.TargetDisk, vm.OverrideContinuous), resumed},
		"Cd Disabled":    {boot(vm.TargetCD, vm.OverrideDisabled), resumed},
		"Cd Once":        {boot(vm.TargetCD, vm.OverrideOnce), vm.TargetCD},
		"Cd Continuous":  {boot(vm.TargetCD, vm.OverrideContinuous), vm.TargetCD},
		"an eject":       {func(l *lab) { l.eject(vm.SlotCD) }, vm.TargetDisk},
		"another disc":   {func(l *lab) { l.insert(vm.SlotCD, "b") }, vm.TargetDisk},
		"a stick":        {func(l *lab) { l.insert(vm.SlotUSB, "b") }, vm.TargetDisk},
		"ForceOff":       {func(l *lab) { l.power(vm.ActionForceOff) }, vm.TargetDisk},
		"PowerCycle":     {func(l *lab) { l.power(vm.ActionPowerCycle) }, vm.TargetDisk},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t, virtInstall)
			l.insert(vm.SlotCD, "a")
			l.power(vm.ActionOn)
			l.must(l.host.SaveGuest(l.id))
			c.before(l)
			l.power(vm.ActionOn)
			got := l.lastBoot().Kind
			if l.lastBoot().Count == 1 {
				got = resumed
			}
			if left := l.xml(vm.XMLMemory) != ""; got != c.want || left || l.machine().Power != vm.PowerOn {
				t.Errorf("booted %q, want %q; memory is left: %t", got, c.want, left)
			}
		})
	}
}

func TestOnlyAClientsPauseShows(t *testing.T) {
	l := newLab(t, virtInstall)
	l.power(vm.ActionOn, vm.ActionPause)
	l.restartBMC()
	l.await(outcome{vm.PowerPaused, vm.OverrideDisabled, 1, vm.TargetDisk})
	l.virsh(vm.SignalResume)
	eventually(t, "the mark to go", func() bool { return !strings.Contains(l.xml(0), "paused") })
	l.virsh(vm.SignalSuspend) // QEMU does this when its disk is full.
	l.restartBMC()
	l.await(outcome{vm.PowerOn, vm.OverrideDisabled, 1, vm.TargetDisk})
	l.power(vm.ActionForceOff, vm.ActionOn) // Ironic's reboot of a machine that is on.
	l.await(outcome{vm.PowerOn, vm.OverrideDisabled, 2, vm.TargetDisk})
}

func TestAnIgnoredRestartExpires(t *testing.T) {
	for name, stop := range map[string]func(*lab){
		"virsh destroy":     func(l *lab) { l.virsh(vm.SignalDestroy) },
		"virsh managedsave": func(l *lab) { l.must(l.host.SaveGuest(l.id)) },
		"a late shutdown": func(l *lab) {
			l.virshEdit(`restartBy="`, `restartBy="-`)
			l.must(l.host.PowerOffGuest(l.id))
		},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t, keepAll)
			l.must(l.host.IgnoreACPI(l.id, true))
			l.power(vm.ActionOn, vm.ActionGracefulRestart)
			stop(l)
			eventually(t, "the request to end", func() bool { return !strings.Contains(l.xml(vm.XMLSaved), "restartBy") })
			l.await(outcome{vm.PowerOff, vm.OverrideDisabled, 1, vm.TargetDisk})
		})
	}
}

func TestAnOverrideOutlastsChangesOfHardware(t *testing.T) {
	const mac, newMAC = "52:54:00:7c:01:01", "52:54:00:7c:01:09"
	for name, c := range map[string]struct {
		old, replacement string
		order            []string
	}{
		"a bus":        {`dev="vda" bus="virtio"`, `dev="sdx" bus="scsi"`, []string{"sdx", mac}},
		"a MAC":        {mac + `"/>`, newMAC + `"/>`, []string{"vda", newMAC}},
		"the CD's bus": {`dev="sda" bus="sata"`, `dev="sdx" bus="scsi"`, []string{"vda", mac}},
		"a new NIC":    {"</devices>", `<interface type="user"><mac address="` + newMAC + `"/><boot order="9"/></interface></devices>`, []string{"vda", mac, newMAC}},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t, virtInstall)
			l.update(vm.Change{Order: []string{"vda", mac}})
			l.insert(vm.SlotCD, "installer")
			l.boot(vm.TargetCD, vm.OverrideContinuous)
			l.virshEdit(c.old, c.replacement)
			l.restartBMC()
			if m := l.machine(); m.Boot.Override != vm.OverrideContinuous || !slices.Equal(m.Boot.Order, c.order) || len(m.Media) != 1 {
				t.Errorf("%+v with %v", m.Boot, m.Media)
			}
			l.update(vm.Change{Override: vm.OverrideDisabled})
			l.power(vm.ActionOn)
			l.wantBoot(vm.TargetDisk, "")
		})
	}
}

func TestADomainWithAKernelRefusesOtherTargets(t *testing.T) {
	l := newLab(t, virtInstall)
	l.armInstaller()
	l.virshEdit("</os>", "<kernel>/boot/vmlinuz</kernel></os>")
	l.await(outcome{vm.PowerOff, vm.OverrideDisabled, 0, ""})
	l.refused(l.Update(t.Context(), l.id, vm.Change{Target: vm.TargetCD, Override: vm.OverrideOnce}), vm.ErrUnsupported, "<kernel>")
	l.refused(l.Update(t.Context(), l.id, vm.Change{Order: []string{"vda"}}), vm.ErrUnsupported, "<kernel>")
	l.boot(vm.TargetDisk, vm.OverrideContinuous)
}

func TestNICsThatShareAMACBoot(t *testing.T) {
	for _, override := range []vm.Override{vm.OverrideOnce, vm.OverrideContinuous} {
		l := newLab(t, twoNICs)
		l.virshEdit("52:54:00:7c:07:02", "52:54:00:7c:07:01")
		l.boot(vm.TargetPXE, override)
		l.power(vm.ActionOn)
		if got := l.lastBoot().Device; got != "52:54:00:7c:07:01-2" {
			t.Errorf("%s booted %s", override, got)
		}
	}
}

func TestMediaOutlastADefineFromTheLiveDefinition(t *testing.T) {
	l := newLab(t, metal3)
	l.insert(vm.SlotCD, "old")
	l.power(vm.ActionOn)
	urls := map[vm.Slot]string{vm.SlotCD: l.insert(vm.SlotCD, "new"), vm.SlotUSB: l.insert(vm.SlotUSB, "stick")}
	l.virshRedefine() // Its state is the one that the guest started with.
	l.boot(vm.TargetNone, vm.OverrideDisabled)
	for slot, url := range urls {
		if got := l.machine().Media[slot].URL; got != url {
			t.Errorf("%s holds %q, want %s", slot, got, url)
		}
		l.eject(slot)
	}
	l.wantVolumes(0)
}

func TestMemoryThatVirshResumesGetsTheNewMedia(t *testing.T) {
	l := newLab(t, metal3)
	l.insert(vm.SlotCD, "old")
	l.power(vm.ActionOn)
	l.must(l.host.SaveGuest(l.id))
	l.insert(vm.SlotCD, "new")
	l.virshStart()
	image := l.saved().FindElement("metadata/bmc/media").SelectAttrValue("path", "")
	eventually(t, "the disc to change", func() bool { return strings.Contains(l.xml(0), `file="`+image) })
}

func TestMemorySavedDuringAStartGetsTheNewMedia(t *testing.T) {
	l := newLab(t, metal3)
	l.power(vm.ActionOn)
	l.onCall(func(method string) error {
		if method == "SetLiveMetadata" { // The start's last step, so the memory keeps its mark.
			return l.host.SaveGuest(l.id)
		}
		return nil
	})
	l.power(vm.ActionForceRestart)
	l.onCall(nil)
	l.insert(vm.SlotCD, "new")
	l.virshStart()
	eventually(t, "the disc to reach the guest", l.guestHasMedia)
}
