package vm

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"
)

const (
	// abandonedAfter is how long another server's volume must lie unused and
	// unchanged. A download grows, and is attached well within that time.
	abandonedAfter = 5 * time.Minute
	// collectWait is how long a request waits for its images to be deleted.
	collectWait = time.Second
)

// collectorHost is the part of a [Hypervisor] that a collector needs.
type collectorHost interface {
	userHost
	ListVolumes(ctx context.Context, pool string) ([]string, error)
	LookupVolume(ctx context.Context, pool, name string) (Volume, error)
	DeleteVolume(ctx context.Context, pool, name string) error
}

// collector deletes the images that nothing needs. Its counts of uses only say
// when to ask: the host has the last word.
type collector struct {
	host  collectorHost
	pools []string
	maker maker
	log   *slog.Logger
	// deleted is told of each image that is gone.
	deleted func(name string)
	turn    chan struct{} // held during deleteUnused

	mu sync.Mutex
	// uses counts, by volume name, the drives and the requests that hold an image.
	uses map[string]int
	// unused has the images to look at.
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

func newCollector(host collectorHost, pools []string, m maker, log *slog.Logger, deleted func(string)) *collector {
	return &collector{
		host: host, pools: pools, maker: m, log: log, deleted: deleted, turn: make(chan struct{}, 1),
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

// ejected spares another server's image the wait, as this one has ended its use.
func (c *collector) ejected(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.maker.foreign(name) {
		c.idle[name] = sighting{}
	}
}

// due tells that deleteUnused has work, and has rested.
func (c *collector) due() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.unused) > 0 && !time.Now().Before(c.restUntil)
}

// list returns the images in the pools. A missing or stopped pool has none.
func (c *collector) list(ctx context.Context) (images []string) {
	for _, pool := range c.pools {
		names, _ := c.host.ListVolumes(ctx, pool)
		images = append(images, slices.DeleteFunc(names, func(name string) bool { return !isStoredImage(name) })...)
	}
	return images
}

// deleteUnused looks at each unused image once. One that has to stay is not
// looked at again until hold names it.
func (c *collector) deleteUnused(ctx context.Context) {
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
	if errors.Is(err, ErrUnavailable) || ctx.Err() != nil {
		c.hold(0, names...)
	} else if err != nil {
		c.log.Warn("cannot remove unused images yet", "error", err)
	}
	if took := time.Since(began); took > collectWait {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.restUntil = time.Now().Add(min(10*took, resyncEvery))
	}
}

func (c *collector) delete(ctx context.Context, names []string) (failures error) {
	var volumes []Volume
	for _, name := range names {
		switch volume, err := c.find(ctx, name); {
		case errors.Is(err, ErrUnavailable):
			return err
		case errors.Is(err, ErrNotFound):
			c.forget(name)
		case err != nil:
			failures = errors.Join(failures, err)
		case c.abandoned(volume):
			volumes = append(volumes, volume)
		}
	}
	if len(volumes) == 0 {
		return failures
	}
	users, err := findUsers(ctx, c.host, false)
	if err != nil {
		return err
	}
	for _, volume := range volumes {
		if len(users[volume.Path]) > 0 || c.inUse(volume.Name) {
			continue
		}
		if err := c.host.DeleteVolume(ctx, volume.Pool, volume.Name); errors.Is(err, ErrUnavailable) {
			return err
		} else if err != nil && !errors.Is(err, ErrNotFound) {
			failures = errors.Join(failures, err)
		} else {
			c.forget(volume.Name)
		}
	}
	return failures
}

func (c *collector) find(ctx context.Context, name string) (Volume, error) {
	failure := ErrNotFound
	for _, pool := range c.pools {
		volume, err := c.host.LookupVolume(ctx, pool, name)
		if err == nil || errors.Is(err, ErrUnavailable) {
			return volume, err
		} else if !errors.Is(err, ErrNotFound) {
			failure = err
		}
	}
	return Volume{}, failure
}

// abandoned tells that no server can be about to attach an unused volume.
func (c *collector) abandoned(volume Volume) bool {
	if !c.maker.foreign(volume.Name) {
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

func (c *collector) forget(name string) {
	c.mu.Lock()
	delete(c.idle, name)
	c.mu.Unlock()
	c.deleted(name)
}

// idleNames returns the images that are being waited for, which their makers may have deleted since.
func (c *collector) idleNames() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Collect(maps.Keys(c.idle))
}
