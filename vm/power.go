package vm

import "context"

// Power performs a power action. Asking for the state that the machine is
// already in succeeds, and success means that the hypervisor confirmed it.
func (f *Fleet) Power(ctx context.Context, id string, action PowerAction) error {
	do, ok := powerActions[action]
	if !ok {
		return refuse(ErrInvalid, "%q is not a power action", action)
	}
	if action == ActionForceOff {
		return f.forceOffAnyhow(ctx, id, do)
	}
	return f.write(ctx, id, do)
}

var powerActions = map[PowerAction]func(*edit) error{
	ActionOn:               (*edit).powerOn,
	ActionForceOn:          (*edit).powerOn,
	ActionForceOff:         (*edit).forceOff,
	ActionGracefulShutdown: (*edit).shutDown,
	ActionGracefulRestart:  (*edit).gracefulRestart,
	ActionForceRestart:     (*edit).forceRestart,
	ActionPowerCycle:       (*edit).forceRestart,
	ActionPushPowerButton:  (*edit).pushButton,
	ActionNMI:              (*edit).nmi,
	ActionPause:            (*edit).pause,
	ActionResume:           (*edit).resume,
}

func (e *edit) off() bool { return e.domain.Power == PowerOff }

func (e *edit) signal(signal Signal) error {
	return e.fleet.hv.SignalDomain(e.ctx, e.domain.UUID, signal)
}

func (e *edit) powerOn() error {
	if e.off() {
		return e.start()
	}
	return e.resume()
}

func (e *edit) forceOff() error {
	if err := e.cancelRestart(); err != nil || e.off() {
		return err
	}
	return e.signal(SignalDestroy)
}

func (e *edit) shutDown() error {
	if err := e.cancelRestart(); err != nil || e.off() {
		return err
	}
	return e.askGuest(SignalShutdown)
}

func (e *edit) gracefulRestart() error {
	switch {
	case e.off():
		return e.start()
	case e.live.StopsOnReboot():
		e.entry.restartRun = e.domain.Run
		return e.askGuest(SignalShutdown)
	default:
		return e.askGuest(SignalReboot)
	}
}

// askGuest wakes a paused guest, which could not otherwise answer.
func (e *edit) askGuest(signal Signal) error {
	if err := e.resume(); err != nil {
		return err
	}
	return e.signal(signal)
}

func (e *edit) forceRestart() error {
	switch {
	case e.off():
		return e.start()
	case e.editable() != nil: // Stopping it could be the end of it.
		return e.askGuest(SignalReset)
	default:
		return e.restart()
	}
}

func (e *edit) pushButton() error {
	if e.off() {
		return e.start()
	}
	return e.shutDown()
}

func (e *edit) nmi() error {
	if e.off() {
		return e.refuseWhileOff("take an NMI")
	}
	return e.signal(SignalNMI)
}

func (e *edit) pause() error {
	switch e.domain.Power {
	case PowerOff:
		return e.refuseWhileOff("be paused")
	case PowerOn:
		return e.signal(SignalSuspend)
	default:
		return nil
	}
}

func (e *edit) resume() error {
	switch e.domain.Power {
	case PowerOff:
		return e.refuseWhileOff("be resumed")
	case PowerPaused:
		return e.signal(SignalResume)
	default:
		return nil
	}
}

func (e *edit) refuseWhileOff(what string) error {
	return refuse(ErrConflict, "%s is off, so it cannot %s", e.domain.Name, what)
}
