package vm_test

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/vino-bmc/vino-bmc/vm"
	"github.com/vino-bmc/vino-bmc/vm/sim"
)

func TestAnOutageIsReportedAndMadeUpFor(t *testing.T) {
	l := newLab(t, metal3)
	l.insert(vm.SlotCD, "disc")
	l.power(vm.ActionOn)
	l.host.SetReachable(false)
	eventually(t, "the outage to show", func() bool { return l.Ready() != nil })
	_, err := l.Machine(l.id)
	l.refused(err, vm.ErrUnavailable, "")
	_, err = l.Machines()
	l.refused(err, vm.ErrUnavailable, "")
	impatient, cancel := context.WithCancel(t.Context())
	cancel()
	l.refused(l.Power(impatient, l.id, vm.ActionOn), vm.ErrUnavailable, "")

	l.must(l.host.PowerOffGuest(l.id))
	l.host.SetReachable(true)
	eventually(t, "recovery", func() bool { return l.Ready() == nil })
	wantEqual(t, l.machine().Power, vm.PowerOff)
	l.wantVolumes(1)
}

func TestAnUnreachableHypervisorIsAnError(t *testing.T) {
	host := sim.New(sim.Options{})
	host.SetReachable(false)
	if _, err := vm.Open(t.Context(), host, vm.Options{}); err == nil {
		t.Error("no error")
	}
}

func TestEventsFollowOtherClients(t *testing.T) {
	l := newLab(t, kcli)
	var mu sync.Mutex
	var seen []string
	defer l.Subscribe(func(e vm.Event) {
		mu.Lock()
		defer mu.Unlock()
		if e.After == nil {
			seen = append(seen, "gone")
		} else {
			seen = append(seen, string(e.After.Power))
		}
	})()
	await := func(want string) {
		eventually(t, want, func() bool {
			mu.Lock()
			defer mu.Unlock()
			return slices.Contains(seen, want)
		})
	}
	l.must(l.host.StartDomain(t.Context(), l.id, vm.StartOptions{}))
	await("On")
	l.must(l.host.PowerOffGuest(l.id))
	await("Off")
	l.must(l.host.UndefineDomain(t.Context(), l.id))
	await("gone")
}

// TestKilledAtAnyCall lets vino-bmc die before each of a scenario's hypervisor
// calls in turn, by failing that call and all later ones.
func TestKilledAtAnyCall(t *testing.T) {
	for limit, survived := int32(0), false; !survived; limit++ {
		t.Run(fmt.Sprint(limit), func(t *testing.T) {
			l, ctx := newLab(t, virtInstall), t.Context()
			first, second := serveImage(t, "first"), serveImage(t, "second")
			var calls atomic.Int32
			dead := func() bool { return calls.Load() > limit }
			l.onCall(func(string) error {
				if calls.Add(1); dead() {
					return vm.ErrUnavailable
				}
				return nil
			})
			steps := []func() error{
				func() error { return l.Insert(ctx, l.id, vm.SlotCD, vm.Image{URL: first}) },
				func() error { return l.Update(ctx, l.id, vm.Change{Target: vm.TargetCD, Override: vm.OverrideOnce}) },
				func() error { return l.Power(ctx, l.id, vm.ActionOn) },
				func() error { return l.Insert(ctx, l.id, vm.SlotCD, vm.Image{URL: second}) },
				func() error { return l.Power(ctx, l.id, vm.ActionForceRestart) },
			}
			acknowledged := 0
			for acknowledged < len(steps) && steps[acknowledged]() == nil {
				acknowledged++
			}
			l.Close()
			survived = !dead()
			l.onCall(nil)
			l.open()
			checkAfterKill(l, acknowledged, first, second)
		})
	}
}

func checkAfterKill(l *lab, acknowledged int, first, second string) {
	eventually(l.t, "interrupted work to be finished", func() bool {
		m, saved := l.machine(), l.saved()
		spent := m.Power == vm.PowerOff || saved.FindElement("metadata/bmc[@override='Once']") == nil
		return spent && saved.FindElement("metadata/bmc[@restarting]") == nil && len(l.volumes()) == len(m.Media)
	})
	url := l.machine().Media[vm.SlotCD].URL
	if acknowledged >= 1 && url != first && url != second || acknowledged >= 4 && url != second {
		l.t.Errorf("after %d steps the drive holds %q", acknowledged, url)
	}
	if d, _ := l.host.LookupDomain(l.t.Context(), l.id); acknowledged >= 3 && d.Power != vm.PowerOn {
		l.t.Errorf("after %d steps the guest is %s", acknowledged, d.Power)
	}
	if acknowledged >= 2 {
		l.power(vm.ActionOn) // The client tries again.
		if acknowledged == 2 {
			l.wantBoot(vm.TargetCD, "first")
		}
		l.guestReboots()
		l.wantBoot(vm.TargetDisk, "")
	}
}

func TestSimultaneousWritesAllHold(t *testing.T) {
	l, ctx := newLab(t, virtInstall), t.Context()
	url := serveImage(t, "disc")
	for range 100 {
		var group sync.WaitGroup
		for _, write := range []func() error{
			func() error {
				return l.Update(ctx, l.id, vm.Change{Target: vm.TargetCD, Override: vm.OverrideContinuous})
			},
			func() error { return l.Insert(ctx, l.id, vm.SlotCD, vm.Image{URL: url}) },
			func() error { return l.Power(ctx, l.id, vm.ActionOn) },
		} {
			group.Go(func() {
				if err := write(); err != nil {
					t.Error(err)
				}
			})
		}
		group.Wait()
		if m := l.machine(); m.Power != vm.PowerOn || m.Boot.Target != vm.TargetCD || m.Media[vm.SlotCD].URL != url {
			t.Fatalf("a write was lost: %+v", m)
		}
		l.power(vm.ActionForceOff)
		l.eject(vm.SlotCD)
		l.boot(vm.TargetNone, vm.OverrideDisabled)
	}
}

func TestTwoProcessesTakeTurns(t *testing.T) {
	l := newLab(t, kcli)
	l.opts.Passive = true
	other, err := vm.Open(t.Context(), l.host, l.opts)
	l.must(err)
	defer other.Close()

	var group sync.WaitGroup
	for i, fleet := range []*vm.Fleet{l.Fleet, other} {
		group.Go(func() {
			for n := range 20 {
				if err := fleet.Update(t.Context(), l.id, vm.Change{Settings: map[string]string{fmt.Sprint(i, n): "x"}}); err != nil {
					t.Error(err)
				}
			}
		})
	}
	group.Wait()
	eventually(t, "all 40 settings", func() bool { return len(l.machine().Settings) == 40 })
}
