package vm

import (
	"context"
	"errors"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/vino-bmc/vino-bmc/internal/domxml"
	"github.com/vino-bmc/vino-bmc/vm/internal/images"
)

// maxValueBytes bounds the BIOS attributes, versions and settings of one machine together.
const maxValueBytes = 256 << 10

// Update applies a change whole, in one definition, or not at all.
func (f *Fleet) Update(ctx context.Context, id string, change Change) error {
	if err := change.validate(); err != nil {
		return err
	}
	number := mediaRequests.Add(1)
	apply := func(e *edit, httpBoot *images.Image) error {
		if httpBoot != nil && number < e.entry.lastMediaRequest[slotHTTPBoot.index()] {
			return refuse(ErrConflict, "a later request changed the boot settings during the download")
		}
		err := e.update(change, httpBoot)
		if err == nil && change.concernsBoot() {
			e.entry.noteMediaRequest(slotHTTPBoot, number)
		}
		return err
	}
	if change.HTTPBoot == nil || change.HTTPBoot.URL == "" {
		return f.write(ctx, id, func(e *edit) error { return apply(e, nil) })
	}
	return f.withImage(ctx, id, slotHTTPBoot, *change.HTTPBoot, apply)
}

func (c Change) concernsBoot() bool {
	return c.Target != "" || c.Override != "" || c.HTTPBoot != nil || c.Order != nil || c.DefaultOrder || c.Next != nil || c.Mode != ""
}

func (c Change) validate() error {
	switch {
	case c.Target != "" && !slices.Contains(bootTargets, c.Target):
		return refuse(ErrInvalid, "%q is not a boot target", c.Target)
	case c.Override != "" && !slices.Contains(overrides, c.Override):
		return refuse(ErrInvalid, "%q is not a boot override", c.Override)
	case c.Mode != "" && c.Mode != ModeUEFI && c.Mode != ModeLegacy:
		return refuse(ErrInvalid, "%q is not a boot mode", c.Mode)
	case c.Keys != "" && c.Keys != KeysToDefault && c.Keys != KeysDeleted:
		return refuse(ErrInvalid, "%q is not a way to reset keys", c.Keys)
	}
	for _, values := range []map[string]string{c.BIOS, c.Versions, c.VersionsNow, c.Settings} {
		for name, value := range values {
			if !storable(name) || !storable(value) {
				return refuse(ErrInvalid, "the value of %q has a character that cannot be stored", name)
			}
		}
	}
	return nil
}

// storable tells that XML can carry the text.
func storable(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool {
		return unicode.IsControl(r) && r != '\t' && r != '\n' && r != '\r' || r == 0xFFFE || r == 0xFFFF
	})
}

func (e *edit) update(c Change, httpBoot *images.Image) error {
	if c.If != nil {
		if err := c.If(e.entry.machine); err != nil {
			return err
		}
	}
	order := e.saved.Resolve(e.saved.BootOrder())
	if err := e.updateFirmware(c); err != nil {
		return err
	}
	if err := e.updateBoot(c, httpBoot); err != nil {
		return err
	}
	if err := e.updateValues(c); err != nil {
		return err
	}
	if err := e.saveWithAutostart(c.Autostart); err != nil {
		return err
	}
	if now := e.saved.Resolve(e.saved.BootOrder()); !slices.Equal(now, order) {
		e.trySetLiveOrder(now)
	}
	return nil
}

// saveWithAutostart undoes the one if the other fails, since libvirt keeps
// autostart outside the definition.
func (e *edit) saveWithAutostart(autostart *bool) error {
	if autostart == nil || *autostart == e.domain.Autostart {
		return e.save()
	}
	hv, uuid := e.fleet.hv, e.domain.UUID
	if err := e.editable(); err != nil {
		return err
	}
	if err := hv.SetAutostart(e.ctx, uuid, *autostart); err != nil {
		return err
	}
	if err := e.save(); err != nil {
		return errors.Join(err, hv.SetAutostart(e.ctx, uuid, !*autostart))
	}
	return nil
}

func (e *edit) updateFirmware(c Change) error {
	if c.Mode != "" {
		if err := e.setMode(c.Mode); err != nil {
			return err
		}
	}
	if c.SecureBoot != nil {
		if err := e.setSecureBoot(*c.SecureBoot); err != nil {
			return err
		}
	}
	if c.Keys != "" {
		return e.resetKeys(c.Keys)
	}
	return nil
}

func (e *edit) updateBoot(c Change, httpBoot *images.Image) error {
	if c.DefaultOrder {
		e.restoreDefaultOrder()
	}
	if c.Order != nil {
		if e.saved.BootsKernel() {
			return e.refuseForKernel()
		}
		if err := e.setUserOrder(c.Order); err != nil {
			return err
		}
	}
	if c.Next != nil {
		if err := e.setNext(*c.Next); err != nil {
			return err
		}
	}
	if httpBoot != nil {
		if err := e.fill(slotHTTPBoot, httpBoot); err != nil {
			return err
		}
		e.needFreshStart()
	} else if c.HTTPBoot != nil || c.Target != "" && c.Target != TargetUEFIHTTP {
		e.empty(slotHTTPBoot)
	}
	if e.fleet.opts.FirmwareBootOrder && c.Target != "" {
		c.Target, c.Override = targetFirmware, OverrideContinuous
	}
	if c.Target == TargetSetup && !e.hasSetup() {
		return e.refuseSetup()
	}
	e.setOverride(c.Target, c.Override)
	if err := e.checkOverride(); err != nil {
		return err
	}
	e.applyBootOrder()
	return nil
}

func (e *edit) updateValues(c Change) error {
	s := &e.state
	for name, value := range c.VersionsNow {
		s.Versions.Set(name, value)
	}
	stage(s.BIOS, &s.PendingBIOS, c.BIOS)
	stage(s.Versions, &s.PendingVersions, c.Versions)
	for name, value := range c.Settings {
		if value == "" {
			delete(s.Settings, name)
		} else {
			s.Settings.Set(name, value)
		}
	}

	size := 0
	for _, values := range []domxml.Values{s.BIOS, s.PendingBIOS, s.Versions, s.PendingVersions, s.Settings} {
		for name, value := range values {
			size += len(name) + len(value)
		}
	}
	if size > maxValueBytes {
		return refuse(ErrInvalid, "a machine's settings are limited to %d KiB", maxValueBytes>>10)
	}
	return nil
}

func stage(current domxml.Values, pending *domxml.Values, changes map[string]string) {
	for name, value := range changes {
		if now, ok := current[name]; ok && now == value {
			delete(*pending, name)
		} else {
			pending.Set(name, value)
		}
	}
}
