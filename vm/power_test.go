package vm_test

import (
	"errors"
	"testing"

	"github.com/vino-bmc/vino-bmc/vm"
)

func TestPowerActions(t *testing.T) {
	const on, off, paused, refused = vm.PowerOn, vm.PowerOff, vm.PowerPaused, vm.PowerState("refused")
	setups := [][]vm.PowerAction{nil, {vm.ActionOn}, {vm.ActionOn, vm.ActionPause}}
	for action, want := range map[vm.PowerAction]struct {
		from     [3]vm.PowerState // off, on, paused
		restarts bool
	}{
		vm.ActionOn:               {from: [3]vm.PowerState{on, on, on}},
		vm.ActionForceOn:          {from: [3]vm.PowerState{on, on, on}},
		vm.ActionForceOff:         {from: [3]vm.PowerState{off, off, off}},
		vm.ActionGracefulShutdown: {from: [3]vm.PowerState{off, off, off}},
		vm.ActionGracefulRestart:  {from: [3]vm.PowerState{on, on, on}, restarts: true},
		vm.ActionForceRestart:     {from: [3]vm.PowerState{on, on, on}, restarts: true},
		vm.ActionPowerCycle:       {from: [3]vm.PowerState{on, on, on}, restarts: true},
		vm.ActionPushPowerButton:  {from: [3]vm.PowerState{on, off, off}},
		vm.ActionNMI:              {from: [3]vm.PowerState{refused, on, paused}},
		vm.ActionPause:            {from: [3]vm.PowerState{refused, paused, paused}},
		vm.ActionResume:           {from: [3]vm.PowerState{refused, on, on}},
	} {
		for i, setup := range setups {
			l := newLab(t, virtInstall)
			l.power(setup...)
			err := l.Power(t.Context(), l.id, action)
			got := l.machine().Power
			if errors.Is(err, vm.ErrConflict) {
				got = refused
			}
			if got != want.from[i] || err != nil && got != refused {
				t.Errorf("%s after %v: %s, %v; want %s", action, setup, got, err, want.from[i])
			}
			if restarted := l.lastBoot().Count == 2; restarted != (want.restarts && setup != nil) {
				t.Errorf("%s after %v: restarted is %t", action, setup, restarted)
			}
		}
	}
}

func TestNonsenseIsRefused(t *testing.T) {
	l, ctx := newLab(t, virtInstall), t.Context()
	l.refused(l.Power(ctx, l.id, "Bogus"), vm.ErrInvalid, "Bogus")
	l.refused(l.Power(ctx, "nobody", vm.ActionOn), vm.ErrNotFound, "nobody")
	l.refused(l.Eject(ctx, l.id, "tape"), vm.ErrInvalid, "tape")
	l.refused(l.Update(ctx, l.id, vm.Change{Target: "Tape"}), vm.ErrInvalid, "Tape")
	l.refused(l.Update(ctx, l.id, vm.Change{Settings: map[string]string{"tag": "a\x00"}}), vm.ErrInvalid, "tag")
}

func TestAGuestThatIgnoresACPIStaysOn(t *testing.T) {
	l := newLab(t, virtInstall)
	l.must(l.host.IgnoreACPI(l.id, true))
	l.power(vm.ActionOn, vm.ActionGracefulShutdown, vm.ActionGracefulRestart)
	if l.machine().Power != vm.PowerOn || l.lastBoot().Count != 1 {
		t.Errorf("%s after %d boots", l.machine().Power, l.lastBoot().Count)
	}
	l.power(vm.ActionForceOff)
	if l.machine().Power != vm.PowerOff {
		t.Error("ForceOff left it on")
	}
}

func TestGracefulRestartOfADomainThatStopsOnReboot(t *testing.T) {
	l := newLab(t, keepAll)
	l.power(vm.ActionOn)
	l.awaitBoot(func() { l.power(vm.ActionGracefulRestart) })
	if l.machine().Power != vm.PowerOn || l.lastBoot().Count != 2 {
		t.Errorf("%s after %d boots", l.machine().Power, l.lastBoot().Count)
	}
}

func TestSuccessMeansConfirmed(t *testing.T) {
	l := newLab(t, virtInstall)
	l.onCall(failing("StartDomain", vm.ErrUnavailable))
	l.refused(l.Power(t.Context(), l.id, vm.ActionOn), vm.ErrUnavailable, "")
	if power := l.machine().Power; power != vm.PowerOff {
		t.Error(power)
	}
}

func TestARestartThatCannotStartReadsOff(t *testing.T) {
	l, broken := newLab(t, virtInstall), errors.New("no such disk")
	l.power(vm.ActionOn)
	l.onCall(failing("StartDomain", broken))
	l.refused(l.Power(t.Context(), l.id, vm.ActionForceRestart), broken, "")
	if power := l.machine().Power; power != vm.PowerOff {
		t.Error(power)
	}
}

func TestATransientDomainIsNeverLostOrDefined(t *testing.T) {
	l := newLab(t, virtInstall)
	l.power(vm.ActionOn)
	l.must(l.host.UndefineDomain(t.Context(), l.id))
	l.power(vm.ActionForceRestart)
	l.refused(l.Update(t.Context(), l.id, vm.Change{Target: vm.TargetPXE}), vm.ErrUnsupported, "transient")
	if d, err := l.host.LookupDomain(t.Context(), l.id); !d.Transient || l.lastBoot().Count != 2 {
		t.Errorf("%+v, %v", d, err)
	}
}

func failing(method string, err error) func(string) error {
	return func(called string) error {
		if called == method {
			return err
		}
		return nil
	}
}
