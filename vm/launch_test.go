package vm_test

import (
	"context"
	"sync/atomic"
	"testing"

	"github.com/vino-bmc/vino-bmc/vm"
)

// slowHost gives up on each start while it is still under way.
type slowHost struct {
	vm.Hypervisor
	starts    atomic.Int32
	launching atomic.Bool
}

func (h *slowHost) StartDomain(ctx context.Context, id string, opts vm.StartOptions) error {
	h.starts.Add(1)
	h.launching.Store(true)
	if err := h.Hypervisor.StartDomain(ctx, id, opts); err != nil {
		return err
	}
	return vm.ErrUnavailable
}

func (h *slowHost) LookupDomain(ctx context.Context, id string) (vm.Domain, error) {
	domain, err := h.Hypervisor.LookupDomain(ctx, id)
	if domain.Run != 0 && h.launching.Load() {
		domain.Power, domain.Launching = vm.PowerOn, true
	}
	return domain, err
}

func TestAStartThatOutlastsItsCall(t *testing.T) {
	for action, want := range map[vm.PowerAction]outcome{
		vm.ActionOn:       {vm.PowerOn, vm.OverrideDisabled, 1, vm.TargetCD},
		vm.ActionForceOff: {vm.PowerOff, vm.OverrideOnce, 0, ""},
	} {
		t.Run(string(action), func(t *testing.T) {
			l := newLab(t, metal3)
			l.armInstaller()
			l.Close()
			host := &slowHost{Hypervisor: l.host}
			fleet, err := vm.Open(t.Context(), host, l.opts)
			l.must(err)
			defer fleet.Close()
			l.Fleet = fleet

			l.refused(l.Power(t.Context(), l.id, vm.ActionOn), vm.ErrUnavailable, "")
			l.power(action)
			host.launching.Store(false)
			l.power(action)
			l.await(want)
			wantEqual(t, host.starts.Load(), 1)
		})
	}
}
