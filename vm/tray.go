package vm

import (
	"errors"
	"slices"
	"strings"

	"github.com/vino-bmc/vino-bmc/vm/internal/domxml"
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
	return drive.Source != "" && !isStoredImage(drive.Source) && !strings.HasSuffix(drive.Source, v.domain.UUID+".img")
}

// liveTrayFits tells that the running guest can take a medium without a fresh
// start. QEMU fixes a drive's write protection when it starts.
func (v *view) liveTrayFits(m domxml.Medium) bool {
	drive, ok := v.liveDrive(m.Drive)
	return ok && drive.Removable() && !v.holdsUserDisc(m.Drive) && (m.Path == "" || drive.ReadOnly != m.Writable)
}

// staleTrays returns the slots whose tray in the running guest differs from the saved one.
func (v *view) staleTrays() []domxml.Medium {
	var stale []domxml.Medium
	for _, m := range v.state.Media {
		// An empty tray is left alone: the guest itself may have ejected the disc.
		if drive, _ := v.liveDrive(m.Drive); drive.Source != "" && drive.Source != m.Path && v.liveTrayFits(m) {
			stale = append(stale, m)
		}
	}
	return stale
}

func (e *edit) syncTrays() error {
	for _, m := range e.staleTrays() {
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
		return nil
	}
	e.live.SetSource(m.Drive, m.Source())
	err := e.fleet.hv.ChangeDisk(e.ctx, e.domain.UUID, DiskUpdate, e.live.DriveXML(m.Drive))
	if errors.Is(err, ErrUnsupported) {
		e.needFreshStart()
		return e.save()
	}
	return err
}

// syncSticks plugs and unplugs USB media.
func (e *edit) syncSticks() error {
	isStick := func(d domxml.Drive) bool { return d.Bus == "usb" && isStoredImage(d.Source) }
	same := func(a domxml.Drive) func(domxml.Drive) bool {
		return func(b domxml.Drive) bool { return a.Target == b.Target && a.Source == b.Source }
	}
	live, saved := e.live.Drives(), e.saved.Drives()
	for _, drive := range live {
		if isStick(drive) && !slices.ContainsFunc(saved, same(drive)) {
			if err := e.hotplug(DiskDetach, e.live.DriveXML(drive.Target)); err != nil {
				return err
			}
		}
	}
	for _, drive := range saved {
		if isStick(drive) && !slices.ContainsFunc(live, same(drive)) {
			if err := e.hotplug(DiskAttach, e.saved.HotplugXML(drive.Target)); err != nil {
				return err
			}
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
	e.fleet.opts.Logger.Info("a disk change waits for the next reboot", "system", e.domain.Name, "reason", err)
	return nil
}
