package vm

import (
	"context"
	"errors"
	"maps"
	"path"
	"slices"
	"time"

	"github.com/vino-bmc/vino-bmc/vm/internal/images"
)

const (
	// upkeepEvery bounds how long a deleted image goes unseen: libvirt has no event for it.
	upkeepEvery = 10 * time.Second
	// collectWait is how long a request waits for its images to be deleted.
	collectWait = time.Second
)

// collect deletes the images whose last use has ended, and waits a moment for
// that. During an outage it does nothing, since a write may yet name them.
func (f *Fleet) collect(ctx context.Context) {
	if f.Ready() == nil {
		f.collectNow(ctx)
	}
}

func (f *Fleet) collectNow(ctx context.Context) {
	if !f.mayDelete() || !f.images.Due() {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, collectWait)
	defer cancel()
	_ = f.detach(ctx, func(ctx context.Context) error { // It goes on after the wait.
		f.images.DeleteDue(ctx)
		return nil
	})
}

// mayDelete is false while a domain cannot be read, as it may need any file.
func (f *Fleet) mayDelete() bool { return !f.opts.Passive && !f.anyStale() }

// sweep also finds the images that a crash left behind, or that only a deleted snapshot needed.
func (f *Fleet) sweep(ctx context.Context) {
	if !f.opts.Passive {
		f.images.Review(ctx)
		f.collectNow(ctx)
	}
}

// watchedFiles are the files of one machine that upkeep looks after, by name.
type watchedFiles struct {
	// images has those in the drives of a machine that is off.
	images    []string
	discarded []string
}

func (v *view) watchedFiles() (files watchedFiles) {
	for _, m := range v.state.Media {
		if v.live == nil && images.IsStored(m.Path) {
			files.images = append(files.images, path.Base(m.Path))
		}
	}
	for _, volume := range v.discarded() {
		files.discarded = append(files.discarded, path.Base(volume.Path))
	}
	return files
}

func (f *Fleet) watchFiles(uuid string, files watchedFiles) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if delete(f.watched, uuid); len(files.images)+len(files.discarded) > 0 {
		f.watched[uuid] = files
	}
}

// upkeep empties the drives whose images are gone, and deletes discarded
// volumes, until the fleet is closed.
func (f *Fleet) upkeep() {
	// tried has the files that a write has been tried for, which is not repeated until reset.
	tried := map[string]bool{}
	for tick, reset := time.Tick(upkeepEvery), time.Tick(resyncEvery); ; {
		select {
		case <-f.ctx.Done():
			return
		case <-reset:
			clear(tried)
		case <-tick:
			if f.Ready() == nil {
				f.tidyFiles(tried)
			}
		}
	}
}

func (f *Fleet) tidyFiles(tried map[string]bool) {
	f.mu.RLock()
	watched := maps.Clone(f.watched)
	f.mu.RUnlock()
	if len(watched) == 0 {
		return
	}
	stored := map[string]bool{}
	for _, name := range f.images.List(f.ctx) {
		stored[name] = true
	}
	for uuid, files := range watched {
		tidy := func(names []string, fn func(*edit) error) {
			if !slices.ContainsFunc(names, func(name string) bool { return !tried[name+uuid] && !stored[name] }) {
				return
			}
			for _, name := range names {
				tried[name+uuid] = !stored[name]
			}
			// A machine that this fleet does not serve is not found.
			if err := f.write(f.ctx, uuid, fn); err != nil && !errors.Is(err, ErrNotFound) && f.ctx.Err() == nil {
				f.opts.Logger.Warn("cannot tidy a machine's volumes yet", "uuid", uuid, "error", err)
			}
		}
		tidy(files.images, (*edit).dropLostMedia)
		tidy(files.discarded, (*edit).deleteAbandonedVolumes)
	}
}

// dropLostMedia empties the slots whose image someone has deleted, as libvirt
// would not start the guest. A guest that runs still has the file open.
func (e *edit) dropLostMedia() error {
	if !e.off() || e.editable() != nil {
		return nil
	}
	dropped := false
	for _, m := range slices.Clone(e.state.Media) {
		if lost, err := e.fleet.images.Lost(e.ctx, m.Path); err != nil {
			return err
		} else if lost {
			e.fleet.opts.Logger.Warn("ejecting an image whose volume is gone", "machine", e.domain.Name, "volume", m.Path)
			e.empty(Slot(m.Slot))
			dropped = true
		}
	}
	if !dropped {
		return nil
	}
	e.applyBootOrder()
	if err := e.save(); err != nil {
		return err
	}
	return e.reload()
}
