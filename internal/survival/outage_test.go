package survival_test

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/vino-bmc/vino-bmc/vm"
	"github.com/vino-bmc/vino-bmc/vm/sim"
)

// inLab runs a test on synctest's clock.
func inLab(t *testing.T, test func(l *lab, images string)) {
	images := serveImages(t)
	synctest.Test(t, func(t *testing.T) { test(newLab(t, sim.Options{Machines: 2}), images) })
}

func (l *lab) want(err, kind error) {
	l.t.Helper()
	if !errors.Is(err, kind) {
		l.t.Errorf("got %v, want %v", err, kind)
	}
}

// fail makes one method fail, and counts the calls of all.
func (l *lab) fail(failing string, err error) *atomic.Int32 {
	var calls atomic.Int32
	l.wire.set(func(method string, call func() error) error {
		if calls.Add(1) > 10_000 {
			time.Sleep(time.Second) // The clock stands still during a busy loop.
		}
		if method == failing {
			return err
		}
		return call()
	})
	return &calls
}

func TestAMachineThatCannotBeReadIsNotPassedOffAsCurrent(t *testing.T) {
	inLab(t, func(l *lab, _ string) {
		l.must(l.power(vm.ActionOn))
		rest()
		l.fail("LookupDomain", vm.ErrUnavailable)
		l.must(l.host.PowerOffGuest(l.id))
		rest()
		_, err := l.Machine(l.id)
		l.want(err, vm.ErrUnavailable)
		_, err = l.Machine("sim-1")
		l.must(err)

		l.wire.set(nil)
		rest()
		if m := l.machine(); m.Power != vm.PowerOff {
			l.t.Errorf("it reads as %s", m.Power)
		}
	})
}

// lingering is a hypervisor whose watches take a while to end, as libvirt's do during a ping.
type lingering struct {
	vm.Hypervisor
	failList atomic.Bool
}

func (h *lingering) Watch(ctx context.Context) (<-chan vm.DomainEvent, error) {
	events := make(chan vm.DomainEvent)
	context.AfterFunc(ctx, func() { time.Sleep(8 * time.Second); close(events) })
	return events, nil
}

func (h *lingering) ListDomains(ctx context.Context) ([]vm.Domain, error) {
	if h.failList.Swap(false) {
		return nil, vm.ErrUnavailable
	}
	return h.Hypervisor.ListDomains(ctx)
}

func TestTheEndOfAnOldWatchBeginsNoOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hypervisor := &lingering{Hypervisor: sim.New(sim.Options{})}
		fleet, err := vm.Open(t.Context(), hypervisor, vm.Options{})
		if err != nil {
			t.Fatal(err)
		}
		defer fleet.Close()
		hypervisor.failList.Store(true)
		for hypervisor.failList.Load() {
			time.Sleep(100 * time.Millisecond)
			synctest.Wait()
		}
		if fleet.Ready() == nil {
			t.Error("ready after a resync that failed")
		}
		rest()
		if err := fleet.Ready(); err != nil {
			t.Error(err)
		}
	})
}

func TestWritersBehindAHungCallDoNotEachWait(t *testing.T) {
	inLab(t, func(l *lab, _ string) {
		const callLimit = 8 * time.Second
		l.wire.set(func(string, func() error) error { time.Sleep(callLimit); return vm.ErrUnavailable })
		began := time.Now()
		var clients sync.WaitGroup
		for range 20 {
			clients.Go(func() { l.want(l.power(vm.ActionOn), vm.ErrUnavailable) })
		}
		clients.Wait()
		if took := time.Since(began); took > 3*callLimit {
			l.t.Errorf("the last one waited %v", took)
		}
	})
}

func TestLastingFailuresCauseNoBusyLoop(t *testing.T) {
	restart := func(l *lab) error { return l.power(vm.ActionForceRestart) }
	eject := func(l *lab) error { return l.Eject(l.t.Context(), l.id, vm.SlotCD) }
	for name, c := range map[string]struct {
		method      string
		err, answer error
		write       step
	}{
		"a driver without tray changes": {"ChangeDisk", vm.ErrUnsupported, nil, eject},
		"a guest that cannot be killed": {"SignalDomain", vm.ErrInvalid, vm.ErrInvalid, restart},
		"a helper daemon that is down":  {"StartDomain", vm.ErrUnavailable, vm.ErrUnavailable, restart},
	} {
		t.Run(name, func(t *testing.T) {
			inLab(t, func(l *lab, images string) {
				l.must(l.insert(vm.SlotCD, images+"/a"))
				l.must(l.power(vm.ActionOn))
				calls := l.fail(c.method, c.err)
				l.want(c.write(l), c.answer)
				rest()
				if calls.Load() > 1000 {
					l.t.Errorf("%d calls", calls.Load())
				}
				l.wire.set(nil)
			})
		})
	}
}

func TestAnImageOutlivesAWriteWhoseOutcomeIsUnknown(t *testing.T) {
	inLab(t, func(l *lab, images string) {
		l.must(l.Insert(l.t.Context(), "sim-1", vm.SlotCD, vm.Image{URL: images + "/a"}))
		rest()
		// The define arrives, and from then on this one machine cannot be read.
		l.wire.set(func(method string, call func() error) error {
			err := call()
			if method == "DefineDomain" {
				l.wire.unreadable.Store(&l.id)
				l.wire.set(nil)
				return vm.ErrUnavailable
			}
			return err
		})
		l.want(l.insert(vm.SlotCD, images+"/a"), vm.ErrUnavailable)
		l.must(l.Eject(l.t.Context(), "sim-1", vm.SlotCD))
		rest()
		l.wire.unreadable.Store(nil)
		rest()
		l.checkPool()
	})
}

func TestATransientDomainCanBeStoppedAfterARestart(t *testing.T) {
	inLab(t, func(l *lab, _ string) {
		l.must(l.power(vm.ActionOn))
		l.must(l.power(vm.ActionForceRestart))
		l.must(l.host.UndefineDomain(l.t.Context(), l.id))
		rest()
		l.must(l.power(vm.ActionForceOff))
		_, err := l.host.LookupDomain(l.t.Context(), l.id)
		l.want(err, vm.ErrNotFound)
	})
}

func TestAGuestStoppedDuringItsOneTimeRestartStaysOff(t *testing.T) {
	inLab(t, func(l *lab, _ string) {
		l.must(l.boot(vm.TargetPXE, vm.OverrideOnce))
		l.wire.set(func(method string, call func() error) error {
			if method == "SignalDomain" {
				l.must(l.host.PowerOffGuest(l.id))
			}
			return call()
		})
		l.must(l.host.StartDomain(l.t.Context(), l.id, vm.StartOptions{}))
		rest()
		if m := l.machine(); m.Power != vm.PowerOff || m.Boot.Override != vm.OverrideOnce {
			l.t.Errorf("it is %s, with %s", m.Power, m.Boot.Override)
		}
	})
}
