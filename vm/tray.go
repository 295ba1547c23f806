package vm

import (
	"errors"
	"slices"
	"strings"

	"github.com/vino-bmc/vino-bmc/internal/domxml"
	"github.com/vino-bmc/vino-bmc/vm/internal/images"
)

// liveDrive returns the running guest's drive with a target name.
func (v *view) liveDrive(target string) (domxml.Drive, bool) {
	if v.live == nil {
		return domxml.Drive{}, false
	}
	return v.live.Drive(target)
}

// holdsUserDisc tells that someone put a disc in the running guest's drive alone.
func (v *view) holdsUserDisc(target string) bool {
	drive, _ := v.liveDrive(target)
	return drive.Source != "" && !images.IsStored(drive.Source) && !strings.HasSuffix(drive.Source, v.domain.UUID+".img")
}

// liveTrayFits tells that the running guest can take a medium without a fresh
// start. QEMU fixes a drive's write protection when it starts.
func (v *view) liveTrayFits(m domxml.Medium) bool {
	drive, ok := v.liveDrive(m.Drive)
	return ok && drive.Removable() && !v.holdsUserDisc(m.Drive) && (m.Path == "" || drive.ReadOnly != m.Writable)
}

// wasGiven tells that the running guest has had a slot's present contents.
func (v *view) wasGiven(m domxml.Medium) bool {
	return slices.ContainsFunc(v.liveState.Media, func(given domxml.Medium) bool { return given.Drive == m.Drive && given.Path == m.Path })
}

// laggingTrays returns the slots whose tray in the running guest differs from the saved one.
// An empty tray that has had its disc does not lag: someone has ejected that.
func (v *view) laggingTrays() []domxml.Medium {
	var lagging []domxml.Medium
	for _, m := range v.state.Media {
		drive, _ := v.liveDrive(m.Drive)
		if ejected := drive.Source == "" && v.wasGiven(m); drive.Source != m.Path && !ejected && v.liveTrayFits(m) {
			lagging = append(lagging, m)
		}
	}
	return lagging
}

// staleTrays is laggingTrays without the empty trays: someone may have ejected the disc on purpose.
func (v *view) staleTrays() []domxml.Medium {
	return slices.DeleteFunc(v.laggingTrays(), func(m domxml.Medium) bool {
		drive, _ := v.liveDrive(m.Drive)
		return drive.Source == ""
	})
}

// mediaLag tells that the running guest lacks a change of media that it could take at once.
func (v *view) mediaLag() bool {
	return v.live != nil && len(v.laggingTrays())+len(sticksOnlyIn(v.live, v.saved))+len(v.missingSticks()) > 0
}

// catchUpMedia finishes any change of media that stopped after its save.
func (e *edit) catchUpMedia() error {
	e.entry.mediaMayLag = false
	if e.live == nil {
		return nil
	}
	if err := e.syncTrays(e.laggingTrays()); err != nil {
		return err
	}
	return e.syncSticks()
}

func (e *edit) syncTrays(media []domxml.Medium) error {
	for _, m := range media {
		if err := e.changeTray(m); err != nil {
			return err
		}
	}
	return nil
}

// syncLive carries a slot's saved contents over to the running guest.
func (e *edit) syncLive(slot Slot) error {
	if e.live == nil {
		return nil
	}
	m := e.medium(slot)
	if m != nil && e.liveTrayFits(*m) {
		return e.changeTray(*m)
	}
	return e.syncSticks()
}

func (e *edit) changeTray(m domxml.Medium) error {
	if drive, _ := e.live.Drive(m.Drive); drive.Source == m.Path {
		e.noteGiven(m)
		return nil
	}
	e.live.SetSource(m.Drive, m.Source())
	err := e.fleet.hv.ChangeDisk(e.ctx, e.domain.UUID, DiskUpdate, e.live.DriveXML(m.Drive))
	if err == nil {
		e.noteGiven(m)
	}
	if !errors.Is(err, ErrUnsupported) {
		return err
	}
	if !e.current() {
		return nil // Saving raises an event, which would lead here again.
	}
	e.needFreshStart()
	return e.save()
}

// noteGiven records in the running guest what its tray has got. That is how a later
// process tells a user's eject from an insert that was cut short. The change is
// made by now, so a failure here must not undo it.
func (e *edit) noteGiven(m domxml.Medium) {
	if e.wasGiven(m) {
		return
	}
	e.liveState.Media = slices.DeleteFunc(e.liveState.Media, func(given domxml.Medium) bool { return given.Slot == m.Slot })
	e.liveState.Media = append(e.liveState.Media, m)
	if err := e.setLiveState(e.liveState); err != nil {
		e.fleet.opts.Logger.Warn("cannot update a running guest's metadata", "machine", e.domain.Name, "error", err)
	}
}

// sticksOnlyIn returns the USB media that one definition has and the other lacks.
func sticksOnlyIn(def, other *domxml.Domain) []domxml.Drive {
	return slices.DeleteFunc(def.Drives(), func(d domxml.Drive) bool {
		if d.Bus != "usb" || !images.IsStored(d.Source) {
			return true
		}
		twin, _ := other.Drive(d.Target)
		return twin.Source == d.Source
	})
}

// missingSticks returns the USB media that the running guest has yet to get. Inserting
// one asks for a fresh start, so a guest that needs none has had its sticks unplugged.
func (v *view) missingSticks() []domxml.Drive {
	if v.current() {
		return nil
	}
	return sticksOnlyIn(v.saved, v.live)
}

// syncSticks plugs and unplugs USB media.
func (e *edit) syncSticks() error {
	for _, drive := range sticksOnlyIn(e.live, e.saved) {
		if err := e.hotplug(DiskDetach, e.live.DriveXML(drive.Target)); err != nil {
			return err
		}
	}
	for _, drive := range e.missingSticks() {
		if err := e.hotplug(DiskAttach, e.saved.HotplugXML(drive.Target)); err != nil {
			return err
		}
	}
	return nil
}

// hotplug tries a change that the saved definition already has. If the running
// guest cannot take it, for want of a free port say, its next reboot does.
func (e *edit) hotplug(op DiskOp, xml string) error {
	err := e.fleet.hv.ChangeDisk(e.ctx, e.domain.UUID, op, xml)
	if err == nil || errors.Is(err, ErrUnavailable) {
		return err
	}
	e.fleet.opts.Logger.Info("a disk change waits for the next reboot", "machine", e.domain.Name, "error", err)
	return nil
}
