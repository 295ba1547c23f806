package vm

import (
	"errors"
	"time"

	"github.com/vino-bmc/vino-bmc/vm/internal/domxml"
)

// A guest's reboot keeps its QEMU process, and with it the boot order, firmware
// and drives that the process was started with. So a one-time boot runs from a
// definition of its own, and any boot that finds the process out of date is
// replaced by a fresh start. Each step leaves the domain in a state from which
// react can finish the job, should vino-bmc die after it.

// rebootEcho is how long one reset keeps raising events: SeaBIOS causes up to five.
const rebootEcho = time.Second

// start boots a machine that is off.
func (e *edit) start() error {
	e.entry.restartRun = 0
	if err := e.dropLostMedia(); err != nil {
		return err
	}
	opts := StartOptions{ResetNVRAM: e.state.ResetNVRAM}
	if e.armedOnce() {
		def, state := e.saved.Clone(), e.state
		state.OneTime = true
		def.SetBootOrder(e.overrideOrder())
		if err := def.SetState(state); err != nil {
			return err
		}
		opts.XML = def.String()
	}
	if err := e.fleet.hv.StartDomain(e.ctx, e.domain.UUID, opts); err != nil {
		return err
	}
	return e.finishStart()
}

// finishStart reads the domain anew, since starting takes long enough for
// someone to have edited it. It has attempts of its own: the write's would start the guest twice.
func (e *edit) finishStart() error { return e.attempt(e.domain.UUID, (*edit).finishBoot) }

// finishBoot spends what was waiting for this boot.
func (e *edit) finishBoot() error {
	e.booted, e.entry.bootedRun = true, e.domain.Run
	if e.editable() != nil {
		return nil
	}
	s := &e.state
	if e.armedOnce() {
		s.Override = ""
	}
	s.Restarting, s.ResetNVRAM = false, false
	promote(&s.BIOS, &s.PendingBIOS)
	promote(&s.Versions, &s.PendingVersions)
	return e.save()
}

func promote(current, pending *domxml.Values) {
	for name, value := range *pending {
		current.Set(name, value)
	}
	*pending = nil
}

// restart replaces the guest's process. The machine reads as on throughout.
func (e *edit) restart() error {
	if !e.state.Restarting {
		e.state.Restarting = true
		e.needFreshStart()
		if err := e.save(); err != nil {
			return err
		}
	}
	err := e.stopAndStart()
	if err != nil && !errors.Is(err, ErrUnavailable) && !errors.Is(err, ErrNotFound) {
		// Left marked, it would be tried for ever, even on a guest that its user has just stopped.
		err = errors.Join(err, e.attempt(e.domain.UUID, (*edit).cancelRestart))
	}
	return err
}

func (e *edit) stopAndStart() error {
	if !e.off() {
		if err := e.signal(SignalDestroy); err != nil {
			return err
		}
		// A one-time start would bring back a domain that was undefined meanwhile.
		if err := e.reload(); err != nil {
			return err
		}
	}
	return e.start()
}

func (e *edit) cancelRestart() error {
	e.entry.restartRun = 0
	if !e.state.Restarting {
		return nil
	}
	e.state.Restarting = false
	return e.save()
}

// current tells that the guest was started after the last change that needs a start.
func (v *view) current() bool { return v.live != nil && v.liveState.Generation == v.state.Generation }

// runsOnce tells that the one-time boot that still reads as armed has begun.
func (v *view) runsOnce() bool { return v.armedOnce() && v.liveState.OneTime && v.current() }

// bootUnfinished tells that vino-bmc started the guest, but never got to finishBoot.
func (v *view) bootUnfinished() bool {
	return !v.domain.Transient && (v.runsOnce() || v.state.Restarting && v.current() && !v.armedOnce())
}

// bootedBy tells that an event reports a new boot of the guest that now runs.
// Events of a process that has been replaced count for nothing.
func (e *entry) bootedBy(event DomainEvent) bool {
	return event.Run != 0 && event.Run == e.domain.Run &&
		(event.Kind == DomainRebooted || event.Kind == DomainStarted && event.Run != e.bootedRun)
}

// react finishes interrupted work, and follows a boot that vino-bmc did not cause.
func (e *edit) react(event DomainEvent) error {
	e.entry.domain.Run, e.entry.digest = e.domain.Run, 0
	booted := e.entry.bootedBy(event)
	if err := e.settle(); err != nil || !booted || e.domain.Run != event.Run {
		return err
	}
	if event.Kind == DomainStarted {
		return e.followStart()
	}
	return e.followReboot()
}

func (e *edit) settle() error {
	switch {
	case e.bootUnfinished():
		return e.finishBoot()
	case e.state.Restarting:
		return e.restart()
	case e.off() && e.entry.restartRun != 0:
		return e.start()
	case e.entry.doubted:
		return e.catchUpMedia()
	default:
		return e.syncTrays(e.staleTrays())
	}
}

// followStart handles a start from the saved definition, such as by virsh.
func (e *edit) followStart() error {
	switch {
	case e.entry.bootedRun == e.domain.Run:
		return nil
	case !e.current(): // What waits now was asked for after the start.
		e.booted, e.entry.bootedRun = true, e.domain.Run
		return nil
	case e.editable() == nil && (e.armedOnce() || e.state.ResetNVRAM):
		return e.restart()
	default:
		return e.finishBoot()
	}
}

func (e *edit) followReboot() error {
	if e.editable() == nil && (e.liveState.OneTime || !e.current() || e.armedOnce() || e.state.ResetNVRAM) {
		e.fleet.opts.Logger.Info("restarting a rebooted guest with its new settings", "machine", e.domain.Name)
		return e.restart()
	}
	err := e.finishBoot()
	e.booted = time.Since(e.entry.rebootedAt) > rebootEcho
	e.entry.rebootedAt = time.Now()
	return err
}
