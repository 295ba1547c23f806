package vm

import (
	"context"
	"errors"

	"github.com/google/uuid"

	"github.com/vino-bmc/vino-bmc/internal/domxml"
)

// Define creates a domain from XML that states its UUID. A UUID in use is [ErrConflict].
func (f *Fleet) Define(ctx context.Context, xml string) error {
	def, err := domxml.Parse(xml)
	if err != nil {
		return refuse(ErrInvalid, "%v", err)
	}
	parsed, err := uuid.Parse(def.UUID())
	if err != nil {
		return refuse(ErrInvalid, "domain %s needs a UUID", def.Name())
	}
	id := parsed.String()
	unlock, err := f.lockForWrite(ctx, id)
	if err != nil {
		return err
	}
	defer unlock()
	if other, err := f.hv.LookupDomain(ctx, id); err == nil {
		return refuse(ErrConflict, "domain %s already has the UUID %s", other.Name, id)
	} else if !errors.Is(err, ErrNotFound) {
		return err
	}
	if err := f.giveOwnStore(ctx, def, id); err != nil {
		return err
	}
	if err := f.hv.DefineDomain(ctx, def.String()); err != nil {
		return err
	}
	_, err = f.refresh(ctx, id, nil, false)
	return err
}

// Edit replaces a machine's saved definition with what change makes of it.
// The XML holds the domain's passwords. change may be called more than once,
// and nothing is written if it returns its argument.
func (f *Fleet) Edit(ctx context.Context, id string, change func(xml string) (string, error)) error {
	return f.write(ctx, id, func(e *edit) error {
		if err := e.editable(); err != nil {
			return err
		}
		xml, err := change(e.stored)
		if err != nil {
			return err
		}
		return e.define(xml)
	})
}

// Remove stops and undefines a domain, and deletes the volumes that
// [Fleet.CreateVolume] gave it alone. Its other disks are the caller's to delete.
func (f *Fleet) Remove(ctx context.Context, id string) error {
	return f.write(ctx, id, func(e *edit) error {
		if err := e.forceOff(); err != nil || e.domain.Transient {
			return err
		}
		if err := e.deleteAllVolumes(); err != nil {
			return err
		}
		return e.undefine()
	})
}
