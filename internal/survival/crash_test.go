package survival_test

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/vino-bmc/vino-bmc/vm"
	"github.com/vino-bmc/vino-bmc/vm/sim"
)

// A step is one request, or something that the guest or virsh does.
type step func(*lab) error

// scenarios end in the step that is disturbed.
func scenarios(images string) map[string][]step {
	power := func(action vm.PowerAction) step { return func(l *lab) error { return l.power(action) } }
	boot := func(target vm.BootTarget, override vm.Override) step {
		return func(l *lab) error { return l.boot(target, override) }
	}
	insert := func(slot vm.Slot, name string) step {
		return func(l *lab) error { return l.insert(slot, images+"/"+name) }
	}
	eject := func(slot vm.Slot) step { return func(l *lab) error { return l.Eject(l.t.Context(), l.id, slot) } }
	httpBoot := func(l *lab) error {
		return l.Update(l.t.Context(), l.id, vm.Change{Target: vm.TargetUEFIHTTP, Override: vm.OverrideOnce, HTTPBoot: &vm.Image{URL: images + "/h"}})
	}
	reboot := func(l *lab) error { return l.host.RebootGuest(l.id) }
	virshStart := func(l *lab) error { return l.host.StartDomain(l.t.Context(), l.id, vm.StartOptions{}) }
	on, cd := power(vm.ActionOn), insert(vm.SlotCD, "a")
	once, always := boot(vm.TargetCD, vm.OverrideOnce), boot(vm.TargetCD, vm.OverrideContinuous)

	return map[string][]step{
		"insert while off":         {always, cd},
		"insert in an empty tray":  {always, on, cd},
		"insert over another":      {cd, always, on, insert(vm.SlotCD, "b")},
		"insert a stick":           {on, insert(vm.SlotUSB, "s")},
		"eject":                    {cd, always, on, eject(vm.SlotCD)},
		"eject a stick":            {insert(vm.SlotUSB, "s"), on, eject(vm.SlotUSB)},
		"set a lasting target":     {cd, on, always},
		"end a lasting target":     {cd, always, on, boot(vm.TargetNone, vm.OverrideDisabled)},
		"set an HTTP boot":         {on, httpBoot},
		"arm once":                 {cd, on, once},
		"once by power on":         {cd, once, on},
		"once over saved memory":   {cd, on, func(l *lab) error { return l.host.SaveGuest(l.id) }, once, on},
		"once by restart":          {cd, on, once, power(vm.ActionForceRestart)},
		"once by guest reboot":     {cd, on, once, reboot},
		"once by virsh start":      {cd, once, virshStart},
		"the reboot that ends one": {cd, once, on, reboot},
	}
}

// A fault strikes at one hypervisor call.
type fault struct {
	// arrives tells that the host still carries that call out.
	arrives bool
	// lasts is the number of calls that fail, and zero for all until vino-bmc is started again.
	lasts int32
}

var faults = map[string]fault{
	"killed":       {},
	"request lost": {lasts: 1},
	"answers lost": {arrives: true, lasts: 3},
}

// TestAFaultAtAnyCall wants every write done whole or not at all, and done if it
// was acknowledged. What the two look like, it learns from undisturbed runs.
func TestAFaultAtAnyCall(t *testing.T) {
	for name, steps := range scenarios(serveImages(t)) {
		t.Run(name, func(t *testing.T) {
			last := len(steps) - 1
			var undone, done, unseen string
			play(t, steps[:last], func(l *lab) { undone = l.fate() })
			play(t, steps, func(l *lab) { done = l.fate() })
			// A boot that vino-bmc dies too early to note is like one while it is down.
			play(t, steps[:last], func(l *lab) {
				if _, err := (fault{}).strike(l, 1, steps[last]); err == nil {
					unseen = l.fate()
				}
			})
			if undone == done {
				t.Fatalf("the step makes no difference: %s", done)
			}
			for faultName, f := range faults {
				for at, struck := int32(1), true; struck; at++ {
					play(t, steps[:last], func(l *lab) {
						var err error
						struck, err = f.strike(l, at, steps[last])
						got := l.fate()
						if got != done && (err == nil || got != undone) && (f.lasts != 0 || got != unseen) {
							l.t.Errorf("%s at call %d, answer %v:\n   got %s\n  done %s\nundone %s", faultName, at, err, got, done, undone)
						}
					})
				}
			}
		})
	}
}

func play(t *testing.T, steps []step, then func(*lab)) {
	synctest.Test(t, func(t *testing.T) {
		l := newLab(t, sim.Options{})
		for _, s := range steps {
			l.must(s(l))
			rest()
		}
		then(l)
	})
}

// strike runs a step with the fault, and tells whether it made that many calls.
func (f fault) strike(l *lab, at int32, s step) (struck bool, err error) {
	var calls atomic.Int32
	var reading atomic.Bool
	l.wire.set(func(method string, call func() error) error {
		reads := method == "LookupDomain" || method == "DomainXML"
		if reading.Swap(reads) && reads && calls.Load() < at {
			return call() // Reads in a row are one moment, as they change nothing.
		}
		n := calls.Add(1)
		if n < at || f.lasts != 0 && n >= at+f.lasts {
			return call()
		}
		if n == at && f.arrives {
			_ = call() // Nobody hears the answer.
		}
		return vm.ErrUnavailable
	})
	err = s(l)
	rest()
	if f.lasts == 0 {
		l.Close()
		l.wire.set(nil)
		l.open()
		rest()
	}
	l.wire.set(nil)
	return calls.Load() >= at, err
}

// fate describes a machine by what the BMC says, what the guest has, and what
// its next two boots are.
func (l *lab) fate() string {
	var b strings.Builder
	for range 3 {
		l.checkPool()
		m, boot := l.machine(), l.lastBoot()
		domain, err := l.host.LookupDomain(l.t.Context(), l.id)
		l.must(err)
		if m.Power != domain.Power {
			l.t.Errorf("a guest that is %s reads as %s", domain.Power, m.Power)
		}
		fmt.Fprintf(&b, "[%s %s/%s cd=%s usb=%s http=%s loaded=%t booted=%s:%s] ", m.Power, m.Boot.Target, m.Boot.Override,
			path.Base(m.Media[vm.SlotCD].URL), path.Base(m.Media[vm.SlotUSB].URL), path.Base(m.Boot.HTTPURI),
			slices.Equal(l.drives(0), l.drives(vm.XMLSaved)), cmp.Or(boot.Kind, vm.TargetNone), boot.Content)
		if m.Power == vm.PowerOff {
			l.must(l.power(vm.ActionOn))
		} else {
			l.must(l.host.RebootGuest(l.id))
		}
		rest()
	}
	return b.String()
}
