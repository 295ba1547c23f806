package images

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/vino-bmc/vino-bmc/vm/internal/refusal"
	"github.com/vino-bmc/vino-bmc/vm/internal/storage"
)

const (
	// abandonedAfter is how long another server's volume must lie unused and
	// unchanged. A download grows, and is attached well within that time.
	abandonedAfter = 5 * time.Minute
	// After a deletion that took longer than slowDeletion, the next waits ten
	// times as long, but at most maxRest.
	slowDeletion = time.Second
	maxRest      = 2 * time.Minute
)

// sighting tells since when a volume has had its size. The zero value is long ago.
type sighting struct {
	since time.Time
	bytes int64
}

// hold changes the number of uses of images. One whose uses fall to zero is only
// a candidate for deletion: the host is asked first what still needs it.
func (s *Store) hold(n int, names ...string) {
	s.usesMu.Lock()
	defer s.usesMu.Unlock()
	for _, name := range names {
		if s.uses[name] += n; s.uses[name] > 0 {
			delete(s.unused, name)
			delete(s.idle, name)
		} else {
			delete(s.uses, name)
			s.unused[name] = true
		}
	}
}

// holdIfUsed adds a use, unless the image has none and so may be on its way out.
func (s *Store) holdIfUsed(name string) bool {
	s.usesMu.Lock()
	defer s.usesMu.Unlock()
	if s.uses[name] == 0 {
		return false
	}
	s.uses[name]++
	return true
}

func (s *Store) inUse(name string) bool {
	s.usesMu.Lock()
	defer s.usesMu.Unlock()
	return s.uses[name] > 0
}

// Ejected lets an image that another server made be deleted without the wait of
// abandonedAfter: it was in a drive, so its download is over.
func (s *Store) Ejected(name string) {
	s.usesMu.Lock()
	defer s.usesMu.Unlock()
	if s.Maker.foreign(name) {
		s.idle[name] = sighting{}
	}
}

// Due tells that there are unused images, and that no slow deletion is running or has just ended.
func (s *Store) Due() bool {
	s.usesMu.Lock()
	defer s.usesMu.Unlock()
	slow := !s.deletingSince.IsZero() && time.Since(s.deletingSince) > slowDeletion
	return len(s.unused) > 0 && !slow && !time.Now().Before(s.restUntil)
}

// List returns the images in the pools. A missing or stopped pool has none.
func (s *Store) List(ctx context.Context) (images []string) {
	for _, pool := range s.Pools {
		names, _ := s.Host.ListVolumes(ctx, pool)
		images = append(images, slices.DeleteFunc(names, func(name string) bool { return !IsStored(name) })...)
	}
	return images
}

// DeleteUnused looks at each unused image once. One that has to stay is not
// looked at again until hold names it.
func (s *Store) DeleteUnused(ctx context.Context) { s.deleteIf(ctx, func() bool { return true }) }

// DeleteDue does the same, if it is still [Store.Due] once other deletions are over.
func (s *Store) DeleteDue(ctx context.Context) { s.deleteIf(ctx, s.Due) }

func (s *Store) deleteIf(ctx context.Context, wanted func() bool) {
	select {
	case s.deleting <- struct{}{}:
		defer func() { <-s.deleting }()
	case <-ctx.Done():
		return
	}
	if !wanted() {
		return
	}
	s.usesMu.Lock()
	names := slices.Sorted(maps.Keys(s.unused))
	clear(s.unused)
	s.deletingSince = time.Now()
	s.usesMu.Unlock()

	err := s.delete(ctx, names)
	if errors.Is(err, refusal.ErrUnavailable) || ctx.Err() != nil {
		s.hold(0, names...)
	} else if err != nil {
		s.Log.Warn("cannot remove unused images yet", "error", err)
	}
	s.usesMu.Lock()
	defer s.usesMu.Unlock()
	if took := time.Since(s.deletingSince); took > slowDeletion {
		s.restUntil = time.Now().Add(min(10*took, maxRest))
	}
	s.deletingSince = time.Time{}
}

func (s *Store) delete(ctx context.Context, names []string) (failures error) {
	var volumes []storage.Volume
	for _, name := range names {
		switch volume, err := s.find(ctx, name); {
		case errors.Is(err, refusal.ErrUnavailable):
			return err
		case errors.Is(err, refusal.ErrNotFound):
			s.forget(name)
		case err != nil:
			failures = errors.Join(failures, err)
		case s.Abandoned(volume):
			volumes = append(volumes, volume)
		}
	}
	if len(volumes) == 0 {
		return failures
	}
	needed, err := s.NeededFiles(ctx)
	if err != nil {
		return err
	}
	for _, volume := range volumes {
		if needed(volume.Path) || s.inUse(volume.Name) {
			continue
		}
		if err := s.Host.DeleteVolume(ctx, volume.Pool, volume.Name); errors.Is(err, refusal.ErrUnavailable) {
			return err
		} else if err != nil && !errors.Is(err, refusal.ErrNotFound) {
			failures = errors.Join(failures, err)
		} else {
			s.forget(volume.Name)
		}
	}
	return failures
}

func (s *Store) find(ctx context.Context, name string) (storage.Volume, error) {
	failure := refusal.ErrNotFound
	for _, pool := range s.Pools {
		volume, err := s.Host.LookupVolume(ctx, pool, name)
		if err == nil || errors.Is(err, refusal.ErrUnavailable) {
			return volume, err
		} else if !errors.Is(err, refusal.ErrNotFound) {
			failure = err
		}
	}
	return storage.Volume{}, failure
}

// Abandoned tells that no server can be about to attach an unused volume.
func (s *Store) Abandoned(volume storage.Volume) bool {
	if !s.Maker.foreign(volume.Name) {
		return true
	}
	s.usesMu.Lock()
	defer s.usesMu.Unlock()
	seen, ok := s.idle[volume.Name]
	if !ok || !seen.since.IsZero() && seen.bytes != volume.FileBytes {
		seen = sighting{time.Now(), volume.FileBytes}
		s.idle[volume.Name] = seen
	}
	if volume.Block { // Its size tells nothing of a download.
		return time.Since(seen.since) > downloadTime+abandonedAfter
	}
	return time.Since(seen.since) > abandonedAfter
}
