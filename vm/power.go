package vm

import (
	"context"
	"time"
)

// restartWait is how long a guest that is asked to restart may take to shut down.
const restartWait = 5 * time.Minute

// Power performs a power action. Asking for the state that the machine is
// already in succeeds, and success means that the hypervisor confirmed it.
func (f *Fleet) Power(ctx context.Context, id string, action PowerAction) error {
	event, ok := powerEvents[action]
	if !ok {
		return refuse(ErrInvalid, "%q is not a power action", action)
	}
	do := func(e *edit) error { return e.take(event) }
	if event == askedOff {
		return f.forceOffAnyhow(ctx, id, do)
	}
	return f.write(ctx, id, do)
}

var powerEvents = map[PowerAction]bootEvent{
	ActionOn:               askedOn,
	ActionForceOn:          askedOn,
	ActionForceOff:         askedOff,
	ActionGracefulShutdown: askedShutdown,
	ActionGracefulRestart:  askedReboot,
	ActionForceRestart:     askedRestart,
	ActionPowerCycle:       askedRestart,
	ActionPushPowerButton:  askedButton,
	ActionNMI:              askedNMI,
	ActionPause:            askedPause,
	ActionResume:           askedResume,
}

func (v *view) off() bool    { return v.domain.Power == PowerOff }
func (v *view) paused() bool { return v.domain.Power == PowerPaused }

// power is what clients are told. Hardware has no pause, and Ironic knows none,
// so only a client's own shows, and not QEMU's on a full disk.
func (v *view) power() PowerState {
	if v.off() && v.state.Starting || v.paused() && !v.liveState.Paused {
		return PowerOn
	}
	return v.domain.Power
}

func (e *edit) signal(signal Signal) error {
	return e.fleet.hv.SignalDomain(e.ctx, e.domain.UUID, signal)
}

func (e *edit) forceOff() error {
	if err := e.cancelStart(); err != nil {
		return err
	}
	if !e.off() {
		if err := e.signal(SignalDestroy); err != nil || e.domain.Transient {
			return err
		}
	}
	return e.fleet.hv.DiscardMemory(e.ctx, e.domain.UUID)
}

func (e *edit) shutDown() error {
	if err := e.cancelStart(); err != nil || e.off() {
		return err
	}
	return e.askGuest(SignalShutdown)
}

// shutDownForRestart is for a guest that libvirt stops instead of rebooting.
func (e *edit) shutDownForRestart() error {
	e.state.RestartBy = time.Now().Add(restartWait).Unix()
	if err := e.save(); err != nil {
		return err
	}
	return e.askGuest(SignalShutdown)
}

// finishRestart starts a guest that has shut down as it was asked to. One that
// was too late, or that something else stopped, stays off.
func (e *edit) finishRestart() error {
	obeyed, err := e.fleet.hv.StoppedItself(e.ctx, e.domain.UUID)
	if err != nil {
		return err
	}
	if obeyed && time.Now().Unix() <= e.state.RestartBy {
		return e.beginStart()
	}
	return e.cancelStart()
}

func (e *edit) reboot() error { return e.askGuest(SignalReboot) }
func (e *edit) reset() error  { return e.askGuest(SignalReset) }
func (e *edit) nmi() error    { return e.signal(SignalNMI) }

// askGuest wakes a paused guest, which could not otherwise answer.
func (e *edit) askGuest(signal Signal) error {
	if err := e.resume(); err != nil {
		return err
	}
	return e.signal(signal)
}

func (e *edit) pause() error {
	if !e.paused() {
		if err := e.signal(SignalSuspend); err != nil {
			return err
		}
	}
	state := e.liveState
	state.Paused = true
	return e.setLiveState(state)
}

func (e *edit) resume() error {
	if !e.paused() {
		return nil
	}
	return e.signal(SignalResume)
}

func (e *edit) refuseWhileOff() error {
	return refuse(ErrConflict, "%s is off, so it cannot be paused, resumed or interrupted", e.domain.Name)
}
