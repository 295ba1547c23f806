package vm

import (
	"errors"
	"slices"
	"time"

	"github.com/vino-bmc/vino-bmc/internal/domxml"
	"github.com/vino-bmc/vino-bmc/vm/internal/images"
)

// rebootEventSpan is how long one reset keeps raising events: SeaBIOS causes up to five.
const rebootEventSpan = time.Second

// powerOn resumes the memory that "virsh managedsave" has saved, if that is what
// a client would expect to find, and otherwise boots.
func (e *edit) powerOn() error {
	if err := e.dropLostMedia(); err != nil {
		return err
	}
	if resumes, err := e.resumesMemory(); err != nil {
		return err
	} else if !resumes {
		return e.boot()
	}
	if err := e.fleet.hv.StartDomain(e.ctx, e.domain.UUID, StartOptions{}); err != nil {
		return err
	}
	if err := e.reload(); err != nil {
		return err
	}
	return e.resume() // It may have been saved while paused.
}

func (e *edit) resumesMemory() (bool, error) {
	if e.overridesDisk() {
		return false, nil
	}
	xml, err := e.fleet.hv.DomainXML(e.ctx, e.domain.UUID, XMLMemory)
	if err != nil || xml == "" {
		return false, err
	}
	memory, err := domxml.Parse(xml)
	if err != nil {
		return false, err
	}
	return slices.Equal(e.clientFiles(memory), e.clientFiles(e.saved)), nil
}

// clientFiles returns the media and volumes that clients have given a definition.
func (v *view) clientFiles(def *domxml.Domain) []string {
	var files []string
	for _, drive := range def.Drives() {
		inSlot := slices.ContainsFunc(v.state.Media, func(m domxml.Medium) bool { return m.Drive == drive.Target })
		if inSlot && drive.Source != "" || images.IsStored(drive.Source) || isCreatedVolume(drive.Source) {
			files = append(files, drive.Source)
		}
	}
	slices.Sort(files)
	return files
}

// boot starts a machine that is off. If nothing must happen exactly once, there
// is nothing to store first, so it works on a host whose disk is full.
func (e *edit) boot() error {
	if e.storedState()&(waitingOnce|waitingReset) != 0 {
		return e.beginStart()
	}
	if err := e.start(); err != nil {
		return err
	}
	// Starting takes long enough for someone to have edited the domain. Retry only
	// this step then: retrying the whole request would start the guest twice.
	return e.attempt(e.domain.UUID, func(e *edit) error {
		if e.storedState()&(waitingOnce|waitingReset|readOnly) != 0 {
			return e.noteBoot()
		}
		return e.finishBoot()
	})
}

// beginStart stores that the guest is to get a new process. The machine reads as on from here.
func (e *edit) beginStart() error {
	e.entry.knowsStart, e.entry.othersStartUntil = true, time.Time{}
	if e.state.Starting = true; !e.off() {
		e.needFreshStart()
	}
	return e.save()
}

func (e *edit) destroy() error { return e.signal(SignalDestroy) }

// start always boots. It discards saved memory, which would not fit the disks afterwards.
func (e *edit) start() error {
	hv, uuid := e.fleet.hv, e.domain.UUID
	if err := e.dropLostMedia(); err != nil {
		return err
	}
	if err := hv.DiscardMemory(e.ctx, uuid); err != nil {
		return err
	}
	if e.armedOnce() && !e.state.OneTime && !e.saved.CanRewind() {
		if err := e.defineOneTime(); err != nil {
			return err
		}
	}
	opts := StartOptions{Paused: e.armedOnce() && e.saved.Kind().QEMU(), ResetNVRAM: e.state.ResetNVRAM}
	err := hv.StartDomain(e.ctx, uuid, opts)
	if opts.ResetNVRAM && err != nil && !errors.Is(err, ErrUnavailable) {
		opts.ResetNVRAM = false
		if hv.StartDomain(e.ctx, uuid, opts) == nil {
			e.fleet.opts.Logger.Warn("started a guest without resetting its UEFI variables", "machine", e.domain.Name, "error", err)
			return nil
		}
	}
	return err
}

// finishBoot clears the one-time override and applies the pending values.
func (e *edit) finishBoot() error {
	setup := e.entersSetup()
	consumePending(&e.state)
	if err := e.save(); err != nil {
		return err
	}
	e.pressSetupKey(setup)
	return e.noteBoot()
}

func consumePending(s *domxml.State) {
	if s.Override == string(OverrideOnce) {
		if s.Override = ""; s.Target == string(TargetNext) {
			s.Next = ""
		}
	}
	s.Starting, s.RestartBy, s.ResetNVRAM = false, 0, false
	promote(&s.BIOS, &s.PendingBIOS)
	promote(&s.Versions, &s.PendingVersions)
}

func promote(current, pending *domxml.Values) {
	for name, value := range *pending {
		current.Set(name, value)
	}
	*pending = nil
}

// noteBoot has subscribers told of a boot, once for all the events of one reset.
func (e *edit) noteBoot() error {
	if e.entry.bootedRun != e.domain.Run || e.domain.Run == 0 {
		e.booted, e.entry.bootedRun, e.entry.rebootedAt = true, e.domain.Run, time.Time{}
		return nil
	}
	e.booted = e.booted || time.Since(e.entry.rebootedAt) > rebootEventSpan
	e.entry.rebootedAt = time.Now()
	return nil
}

// clearLiveMarks removes the used one-time boot from the live definition's state.
// Users define domains from that definition, and would boot the installer again.
func (e *edit) clearLiveMarks() error {
	state := e.liveState
	if state.OneTime && state.UserOrder == nil {
		// The first release's one-time start kept no way back to the user's order, and left saved memory.
		state.UserOrder, state.AppliedOrder = new(e.userOrder()), new(e.live.BootOrder())
		e.trySetLiveOrder(e.saved.Resolve(e.userOrder()))
		if err := e.fleet.hv.DiscardMemory(e.ctx, e.domain.UUID); err != nil {
			return err
		}
	}
	if state.Starting || state.OneTime {
		consumePending(&state)
	}
	state.Paused = state.Paused && e.paused()
	err := e.setLiveState(state)
	if err != nil && !errors.Is(err, ErrUnavailable) && !errors.Is(err, ErrConflict) {
		e.fleet.opts.Logger.Warn("cannot update a running guest's metadata", "machine", e.domain.Name, "error", err)
		return nil // The guest runs as it should.
	}
	return err
}

func (e *edit) setLiveState(state domxml.State) error {
	if _, err := e.live.State(); err != nil {
		return nil // State that cannot be read must not be replaced.
	}
	xml, err := state.XML()
	if err != nil {
		return err
	}
	return e.fleet.hv.SetLiveMetadata(e.ctx, e.domain.UUID, domxml.Namespace, xml)
}

// cancelStart drops a start that is under way or that waits for a shutdown.
func (e *edit) cancelStart() error {
	if e.storedState()&(starting|startingOnce|restartAsked) == 0 {
		return nil
	}
	e.state.Starting, e.state.RestartBy = false, 0
	return e.save()
}

// abandonStart also stops a guest that was held for a one-time boot, which stays armed.
func (e *edit) abandonStart() error {
	if err := e.cancelStart(); err != nil || e.guestState()&held == 0 {
		return err
	}
	return e.destroy()
}
