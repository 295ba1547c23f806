package vm

import (
	"errors"
	"path"
	"slices"

	"github.com/vino-bmc/vino-bmc/internal/domxml"
)

// A created volume may hold data, so unlike an image it is not deleted just
// because no domain names it. Its machine's state must list it as discarded.

// discarded leaves out what a copy of a domain has from the original.
func (v *view) discarded() []domxml.DiscardedVolume {
	return slices.DeleteFunc(slices.Clone(v.state.Discarded), func(d domxml.DiscardedVolume) bool { return d.Owner != v.domain.UUID })
}

func (e *edit) discard(pool, file string) {
	if isCreatedVolume(file) {
		e.state.Discarded = append(e.state.Discarded, domxml.DiscardedVolume{Owner: e.domain.UUID, Pool: pool, Path: file})
	}
}

func (e *edit) undiscard(name string) {
	e.state.Discarded = slices.DeleteFunc(e.state.Discarded, func(d domxml.DiscardedVolume) bool { return path.Base(d.Path) == name })
}

// tryToDelete deletes one discarded volume now, or else leaves it to upkeep.
func (e *edit) tryToDelete(name string) {
	err := e.attempt(e.domain.UUID, func(e *edit) error {
		return e.deleteDiscarded(func(other string) bool { return other == name })
	})
	if err != nil {
		e.fleet.opts.Logger.Warn("cannot remove a volume yet", "volume", name, "error", err)
	}
}

// deleteAbandonedVolumes leaves the discarded volumes that another server may be about to attach.
func (e *edit) deleteAbandonedVolumes() error {
	return e.deleteDiscarded(func(name string) bool { return e.fleet.images.Abandoned(Volume{Name: name}) })
}

func (e *edit) deleteDiscarded(due func(name string) bool) error {
	volumes := slices.DeleteFunc(e.discarded(), func(d domxml.DiscardedVolume) bool { return !due(path.Base(d.Path)) })
	if len(volumes) == 0 || e.fleet.anyStale() {
		return nil
	}
	users, err := e.fleet.FileUsers(e.ctx)
	if err != nil {
		return err
	}
	for _, volume := range volumes {
		if slices.ContainsFunc(users[volume.Path], func(u FileUser) bool { return u.UUID == e.domain.UUID && u.Saved }) {
			continue
		}
		// The user may have attached it again.
		if !slices.Contains(e.saved.Sources(), volume.Path) {
			if err := e.deleteUnlessShared(volume, users); err != nil {
				return err
			}
		}
		e.undiscard(path.Base(volume.Path))
	}
	return e.save()
}

// deleteAllVolumes is for a domain that is about to go, with its snapshots.
func (e *edit) deleteAllVolumes() error {
	for _, volume := range e.state.Volumes {
		e.discard(volume.Pool, volume.Path)
	}
	volumes := e.discarded()
	if len(volumes) == 0 {
		return nil
	}
	users, err := e.fleet.FileUsers(e.ctx)
	for i := 0; i < len(volumes) && err == nil; i++ {
		err = e.deleteUnlessShared(volumes[i], users)
	}
	return err
}

func (e *edit) deleteUnlessShared(volume domxml.DiscardedVolume, users FileUsers) error {
	for _, user := range users[volume.Path] {
		if user.UUID != e.domain.UUID {
			e.fleet.opts.Logger.Warn("keeping a volume that is in use", "volume", volume.Path, "by", user.Text)
			return nil
		}
	}
	if !isCreatedVolume(volume.Path) {
		return nil
	}
	if err := e.fleet.hv.DeleteVolume(e.ctx, volume.Pool, path.Base(volume.Path)); !errors.Is(err, ErrNotFound) {
		return err
	}
	return nil
}
