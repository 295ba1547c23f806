package images

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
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

// collector deletes the images that nothing needs. An image whose count of uses
// falls to zero is only a candidate: the host is asked before it is deleted.
type collector struct {
	Config
	// deleted is told of each image that is gone.
	deleted func(name string)
	turn    chan struct{} // held during DeleteUnused

	mu sync.Mutex
	// uses counts, by volume name, the drives and the requests that hold an image.
	uses map[string]int
	// unused has the candidates for deletion.
	unused map[string]bool
	// idle has the other servers' images that have no use.
	idle map[string]sighting
	// restUntil keeps a large host from being read all the time.
	restUntil time.Time
}

// sighting tells since when a volume has had its size. The zero value is long ago.
type sighting struct {
	since time.Time
	bytes int64
}

func newCollector(config Config, deleted func(string)) *collector {
	return &collector{
		Config: config, deleted: deleted, turn: make(chan struct{}, 1),
		uses: map[string]int{}, unused: map[string]bool{}, idle: map[string]sighting{},
	}
}

// hold changes the number of uses of images.
func (c *collector) hold(n int, names ...string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, name := range names {
		if c.uses[name] += n; c.uses[name] > 0 {
			delete(c.unused, name)
			delete(c.idle, name)
		} else {
			delete(c.uses, name)
			c.unused[name] = true
		}
	}
}

// holdIfUsed adds a use, unless the image has none and so may be on its way out.
func (c *collector) holdIfUsed(name string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.uses[name] == 0 {
		return false
	}
	c.uses[name]++
	return true
}

func (c *collector) inUse(name string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.uses[name] > 0
}

// Ejected lets an image that another server made be deleted without the wait of
// abandonedAfter: it was in a drive, so its download is over.
func (c *collector) Ejected(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.Maker.foreign(name) {
		c.idle[name] = sighting{}
	}
}

// Due tells that there are unused images, and that restUntil has passed.
func (c *collector) Due() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.unused) > 0 && !time.Now().Before(c.restUntil)
}

// List returns the images in the pools. A missing or stopped pool has none.
func (c *collector) List(ctx context.Context) (images []string) {
	for _, pool := range c.Pools {
		names, _ := c.Host.ListVolumes(ctx, pool)
		images = append(images, slices.DeleteFunc(names, func(name string) bool { return !IsStored(name) })...)
	}
	return images
}

// DeleteUnused looks at each unused image once. One that has to stay is not
// looked at again until hold names it.
func (c *collector) DeleteUnused(ctx context.Context) {
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return
	}
	c.mu.Lock()
	names := slices.Sorted(maps.Keys(c.unused))
	clear(c.unused)
	c.mu.Unlock()

	began := time.Now()
	err := c.delete(ctx, names)
	if errors.Is(err, refusal.ErrUnavailable) || ctx.Err() != nil {
		c.hold(0, names...)
	} else if err != nil {
		c.Log.Warn("cannot remove unused images yet", "error", err)
	}
	if took := time.Since(began); took > slowDeletion {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.restUntil = time.Now().Add(min(10*took, maxRest))
	}
}

func (c *collector) delete(ctx context.Context, names []string) (failures error) {
	var volumes []storage.Volume
	for _, name := range names {
		switch volume, err := c.find(ctx, name); {
		case errors.Is(err, refusal.ErrUnavailable):
			return err
		case errors.Is(err, refusal.ErrNotFound):
			c.noteDeleted(name)
		case err != nil:
			failures = errors.Join(failures, err)
		case c.Abandoned(volume):
			volumes = append(volumes, volume)
		}
	}
	if len(volumes) == 0 {
		return failures
	}
	needed, err := c.NeededFiles(ctx)
	if err != nil {
		return err
	}
	for _, volume := range volumes {
		if needed(volume.Path) || c.inUse(volume.Name) {
			continue
		}
		if err := c.Host.DeleteVolume(ctx, volume.Pool, volume.Name); errors.Is(err, refusal.ErrUnavailable) {
			return err
		} else if err != nil && !errors.Is(err, refusal.ErrNotFound) {
			failures = errors.Join(failures, err)
		} else {
			c.noteDeleted(volume.Name)
		}
	}
	return failures
}

func (c *collector) find(ctx context.Context, name string) (storage.Volume, error) {
	failure := refusal.ErrNotFound
	for _, pool := range c.Pools {
		volume, err := c.Host.LookupVolume(ctx, pool, name)
		if err == nil || errors.Is(err, refusal.ErrUnavailable) {
			return volume, err
		} else if !errors.Is(err, refusal.ErrNotFound) {
			failure = err
		}
	}
	return storage.Volume{}, failure
}

// Abandoned tells that no server can be about to attach an unused volume.
func (c *collector) Abandoned(volume storage.Volume) bool {
	if !c.Maker.foreign(volume.Name) {
		return true
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	seen, ok := c.idle[volume.Name]
	if !ok || !seen.since.IsZero() && seen.bytes != volume.FileBytes {
		seen = sighting{time.Now(), volume.FileBytes}
		c.idle[volume.Name] = seen
	}
	if volume.Block { // Its size tells nothing of a download.
		return time.Since(seen.since) > downloadTime+abandonedAfter
	}
	return time.Since(seen.since) > abandonedAfter
}

func (c *collector) noteDeleted(name string) {
	c.mu.Lock()
	delete(c.idle, name)
	c.mu.Unlock()
	c.deleted(name)
}

// idleNames returns the other servers' unused images, which those may have deleted since.
func (c *collector) idleNames() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Collect(maps.Keys(c.idle))
}
