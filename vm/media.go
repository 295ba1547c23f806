package vm

import (
	"context"
	"errors"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/vino-bmc/vino-bmc/internal/domxml"
	"github.com/vino-bmc/vino-bmc/internal/download"
	"github.com/vino-bmc/vino-bmc/internal/egress"
	"github.com/vino-bmc/vino-bmc/vm/internal/images"
)

// slotHTTPBoot holds the ISO of an HTTP boot, in a drive of its own.
const slotHTTPBoot Slot = "http"

var allSlots = [...]Slot{SlotCD, SlotFloppy, SlotUSB, slotHTTPBoot}

func (s Slot) index() int { return slices.Index(allSlots[:], s) }

var errEFIProgram = refuse(ErrInvalid, "the HTTP boot URI names an EFI program, and only an ISO image can be booted")

// mediaRequests orders media requests by arrival, since a slow download can
// finish after a later request.
var mediaRequests atomic.Uint64

// Insert downloads an image into the media pool and puts it in a slot, in place
// of what was there. A running guest sees it at once or, if it lacks the drive,
// at its next reboot. The insert goes on if ctx ends, so a retry joins it.
func (f *Fleet) Insert(ctx context.Context, id string, slot Slot, image Image) error {
	if err := slot.validate(); err != nil {
		return err
	}
	image.Writable = image.Writable && slot != SlotCD
	number := mediaRequests.Add(1)
	return f.withImage(ctx, id, slot, image, func(e *edit, stored *images.Image) error {
		if number < e.entry.lastMediaRequest[slot.index()] {
			if m := e.medium(slot); m != nil && f.images.URLOf(*m) == stored.URL {
				return nil
			}
			return refuse(ErrConflict, "a later request changed the slot during the download")
		}
		return e.changeMedia(slot, number, func() error { return e.fill(slot, stored) })
	})
}

// Eject empties a slot, also in a running guest. An empty slot is no error.
func (f *Fleet) Eject(ctx context.Context, id string, slot Slot) error {
	if err := slot.validate(); err != nil {
		return err
	}
	number := mediaRequests.Add(1)
	return f.write(ctx, id, func(e *edit) error {
		return e.changeMedia(slot, number, func() error { e.empty(slot); return nil })
	})
}

func (s Slot) validate() error {
	if s != SlotCD && s != SlotFloppy && s != SlotUSB {
		return refuse(ErrInvalid, "%q is not a media slot", s)
	}
	return nil
}

// withImage downloads outside the machine's lock, so that power never waits for an image.
func (f *Fleet) withImage(ctx context.Context, id string, slot Slot, image Image, use func(*edit, *images.Image) error) error {
	if err := f.awaitReady(ctx); err != nil {
		return err
	}
	m, err := f.Machine(id)
	if err != nil {
		return err
	}
	if u, err := url.Parse(image.URL); err == nil && slot == slotHTTPBoot && strings.EqualFold(path.Ext(u.Path), ".efi") {
		return errEFIProgram
	}
	return f.detach(ctx, func(ctx context.Context) error {
		defer f.collect(ctx)
		source := download.Request{URL: image.URL, Username: image.Username, Password: image.Password, VerifyTLS: image.VerifyTLS, CAs: image.CAs}
		stored, err := f.images.Acquire(ctx, images.Request{Request: source, Writable: image.Writable}, driveKey(m.UUID, slot))
		if err != nil {
			return err
		}
		defer f.images.Release(stored)
		if slot == slotHTTPBoot && stored.Program {
			return errEFIProgram
		}
		return f.write(ctx, m.UUID, func(e *edit) error { return use(e, stored) })
	})
}

// changeMedia saves first and changes the running guest second, in two calls:
// libvirt refuses the combined one when the two boot orders differ.
func (e *edit) changeMedia(slot Slot, number uint64, change func() error) error {
	previous, ejected := e.stored, ""
	if m := e.medium(slot); m != nil {
		ejected = path.Base(m.Path)
	}
	if err := change(); err != nil {
		return err
	}
	e.applyBootOrder()
	if err := e.save(); err != nil {
		return err
	}
	// Someone may have started the guest just before the save.
	if err := e.reload(); err != nil {
		return err
	}
	if err := e.syncLive(slot); err != nil {
		if !errors.Is(err, ErrUnavailable) {
			err = errors.Join(err, e.define(previous))
		}
		return err
	}
	e.entry.noteMediaRequest(slot, number)
	e.fleet.images.Ejected(ejected)
	return nil
}

func (e *entry) noteMediaRequest(slot Slot, number uint64) {
	e.lastMediaRequest[slot.index()] = max(number, e.lastMediaRequest[slot.index()])
}

func (v *view) medium(slot Slot) *domxml.Medium {
	if i := slices.IndexFunc(v.state.Media, func(m domxml.Medium) bool { return m.Slot == string(slot) }); i >= 0 {
		return &v.state.Media[i]
	}
	return nil
}

// fill puts an image in a slot of the saved definition.
func (e *edit) fill(slot Slot, image *images.Image) error {
	m := e.medium(slot)
	if m == nil {
		drive := e.findDrive(slot)
		if kind := e.saved.Kind(); drive == "" && !kind.HasPCI() {
			return refuse(ErrUnsupported, "%s is a %s machine, which has no bus for a drive of virtual media", e.domain.Name, kind.Machine)
		} else if drive == "" {
			return refuse(ErrUnsupported, "%s has its USB controller switched off", e.domain.Name)
		}
		e.state.Media = append(e.state.Media, domxml.Medium{Slot: string(slot), Drive: drive})
		m = e.medium(slot)
	}
	m.Path, m.Block, m.Writable, m.URL = image.Volume.Path, image.Volume.Block, image.Writable, egress.Redact(image.URL)
	e.saved.SetSource(m.Drive, m.Source())
	if !e.liveTrayFits(*m) {
		e.needFreshStart()
	}
	return nil
}

// findDrive takes an empty drive or adds one. It never takes the user's disc.
func (e *edit) findDrive(slot Slot) string {
	for _, drive := range e.saved.Drives() {
		suits := slot == SlotCD && drive.Device == domxml.DeviceCD || slot == SlotFloppy && drive.Device == domxml.DeviceFloppy
		if suits && drive.Source == "" && !e.holdsUserDisc(drive.Target) {
			return drive.Target
		}
	}
	if !e.saved.Kind().HasPCI() {
		return ""
	}
	if slot == SlotCD || slot == slotHTTPBoot {
		return e.saved.AddCD()
	}
	if slot == SlotFloppy {
		if drive := e.saved.AddFloppy(); drive != "" {
			return drive
		}
	}
	return e.saved.AddUSBStick()
}

// empty takes the image out of a slot of the saved definition. A tray stays, so
// that the next insert reaches a running guest.
func (e *edit) empty(slot Slot) {
	m := e.medium(slot)
	if m == nil || m.Path == "" {
		return
	}
	if drive, _ := e.saved.Drive(m.Drive); drive.Removable() && slot != slotHTTPBoot {
		e.saved.SetSource(m.Drive, domxml.Source{})
		*m = domxml.Medium{Slot: m.Slot, Drive: m.Drive}
		return
	}
	e.saved.RemoveDrive(m.Drive)
	e.state.Media = slices.DeleteFunc(e.state.Media, func(m domxml.Medium) bool { return m.Slot == string(slot) })
	e.needFreshStart()
}
