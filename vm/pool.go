package vm

import (
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"

	"github.com/vino-bmc/vino-bmc/internal/download"
	"github.com/vino-bmc/vino-bmc/internal/egress"
	"github.com/vino-bmc/vino-bmc/vm/internal/images"
)

const (
	// defaultPool is where virt-install and virt-manager put their disks, so
	// creating it anywhere would move those.
	defaultPool = "default"
	// ownPool stands in for defaultPool on a host that lacks it.
	ownPool = "vino-media"
)

// mediaPools returns the pools that may hold the media of a configured one.
func mediaPools(name string) []string {
	if name == defaultPool {
		return []string{defaultPool, ownPool}
	}
	return []string{name}
}

func (f *Fleet) openImages() (err error) {
	opts, makerDir := f.opts, ""
	if opts.StateDir != "" && !opts.Passive { // A short-lived command must not take the server's ID.
		makerDir = filepath.Join(opts.StateDir, "makers")
	}
	f.images, err = images.Open(images.Config{
		Host:     f.hv,
		Pools:    mediaPools(opts.MediaPool),
		OpenPool: f.mediaPool,
		NeededFiles: func(ctx context.Context) (func(string) bool, error) {
			users, err := f.findUsers(ctx, false)
			return func(file string) bool { return len(users[file]) > 0 }, err
		},
		Client:   download.Client{Policy: egress.Policy{AllowLinkLocal: opts.AllowLinkLocal, IPFamily: opts.IPFamily}, Stall: opts.ImageStall},
		MaxBytes: opts.MaxImageBytes,
		StateDir: opts.StateDir,
		MakerDir: makerDir,
		Log:      opts.Logger,
	})
	return err
}

func (f *Fleet) mediaPool(ctx context.Context) (Pool, error) { return f.Pool(ctx, f.opts.MediaPool) }

// Pool returns an active storage pool, freshly scanned. A missing one is
// created in a folder of its name under [Options.PoolPath]. The pool "default"
// is never created: where it is missing, Pool returns "vino-media".
func (f *Fleet) Pool(ctx context.Context, name string) (Pool, error) {
	f.poolMu.Lock()
	defer f.poolMu.Unlock()
	// If a call hung while this one waited for the lock, fail now rather than hang too.
	if err := f.Ready(); err != nil {
		return Pool{}, err
	}
	pool, err := f.hv.LookupPool(ctx, name)
	if errors.Is(err, ErrNotFound) && name == defaultPool {
		name = ownPool
		pool, err = f.hv.LookupPool(ctx, name)
	}
	if errors.Is(err, ErrNotFound) {
		err = f.createPool(ctx, name)
	} else if err == nil && !pool.Active {
		err = f.hv.StartPool(ctx, name)
	}
	if err == nil {
		_, err = f.hv.ListVolumes(ctx, name) // The scan renews the free space.
	}
	if err != nil {
		return Pool{}, fmt.Errorf("storage pool %s: %w", name, err)
	}
	return f.hv.LookupPool(ctx, name)
}

// createPool leaves no pool that cannot start, as that would hold later runs to
// its path.
func (f *Fleet) createPool(ctx context.Context, name string) error {
	dir := f.opts.PoolPath
	if dir == "" {
		host, err := f.hv.HostInfo(ctx)
		if err != nil {
			return err
		}
		if dir = host.ImagesDir; dir == "" {
			return refuse(ErrUnsupported, "it does not exist, and this daemon's images folder is unknown: create the pool, or give a pool path")
		}
	}
	if err := f.hv.DefinePool(ctx, name, path.Join(dir, name)); err != nil {
		if _, lookupErr := f.hv.LookupPool(ctx, name); lookupErr != nil { // Another process may have defined it meanwhile.
			return err
		}
	}
	err := f.hv.StartPool(ctx, name)
	if err == nil {
		return nil
	}
	// Another process may have started it meanwhile.
	pool, undoErr := f.hv.LookupPool(ctx, name)
	if undoErr != nil {
		return err
	} else if pool.Active {
		return nil
	}
	return errors.Join(fmt.Errorf("%w; give another pool path", err), f.hv.RemovePool(ctx, name))
}
