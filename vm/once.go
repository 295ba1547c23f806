package vm

import (
	"errors"
	"slices"

	"github.com/vino-bmc/vino-bmc/internal/domxml"
)

// QEMU hands the boot order to the firmware at each reset. So for a one-time boot
// the guest is started paused, given the one-time order, reset, and given its
// own order again. A reboot then works without vino-bmc, and no definition, saved
// memory or snapshot ever holds the one-time order.
//
// Where that cannot be done, the guest starts from a definition that has the
// one-time order and stops it on reboot, so that at worst it waits.

// loadOneTimeOrder clears the one-time override before the guest runs, so that
// no failure can make it happen twice.
func (e *edit) loadOneTimeOrder() error {
	if e.liveState.OneTime {
		return e.finishBoot()
	}
	err := e.rewindInto(e.saved.Resolve(e.overrideOrder()))
	if err == nil {
		return e.finishBoot()
	} else if errors.Is(err, ErrUnavailable) || errors.Is(err, ErrConflict) {
		return err
	}
	e.fleet.opts.Logger.Warn("cannot reorder a guest's boot, so it will stop when it reboots", "machine", e.domain.Name, "error", err)
	e.state.Starting = true
	e.needFreshStart()
	return e.defineOneTime()
}

func (e *edit) rewindInto(order []string) error {
	if err := e.setLiveOrder(order); err != nil {
		return err
	}
	if err := e.signal(SignalRewind); err != nil {
		return err
	}
	return e.setLiveOrder(e.live.Resolve(e.live.BootOrder()))
}

// trySetLiveOrder lets a guest's reboot find a new order even if vino-bmc is down.
func (e *edit) trySetLiveOrder(order []string) {
	if e.off() || !e.saved.Kind().QEMU() {
		return
	}
	if err := e.setLiveOrder(order); err != nil {
		e.fleet.opts.Logger.Info("a new boot order waits for the guest's next process", "machine", e.domain.Name, "error", err)
	}
}

// setLiveOrder leaves out the devices that the running guest does not have yet.
func (e *edit) setLiveOrder(order []string) error {
	devices := e.live.BootDevices()
	order = slices.DeleteFunc(order, func(id string) bool {
		return !slices.ContainsFunc(devices, func(d domxml.BootDevice) bool { return d.ID == id })
	})
	return e.fleet.hv.SetBootOrder(e.ctx, e.domain.UUID, order)
}

// defineOneTime saves a one-time definition to start from. Starting from XML that is not
// saved would be shorter, but if that fails, libvirt drops later edits of the domain.
func (e *edit) defineOneTime() error {
	def, state := e.saved.Clone(), e.state
	state.OneTime, state.UserOrder, state.AppliedOrder = true, new(e.userOrder()), new(e.overrideOrder())
	state.OnReboot = def.SwapOnReboot(domxml.StopOnReboot)
	def.SetBootOrder(*state.AppliedOrder)
	if err := def.SetState(state); err != nil {
		return err
	}
	return e.define(def.String())
}

// undoOneTime undoes defineOneTime, also in a copy of the live definition that a user has defined.
func (e *edit) undoOneTime() {
	if e.state.OnReboot != "" {
		e.saved.SwapOnReboot(e.state.OnReboot)
	}
	if e.state.UserOrder != nil && e.override() != OverrideContinuous {
		e.saved.SetBootOrder(*e.state.UserOrder)
		e.state.UserOrder, e.state.AppliedOrder = nil, nil
	}
	e.state.OneTime, e.state.OnReboot = false, ""
}
