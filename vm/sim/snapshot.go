package sim

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/vino-bmc/vino-bmc/vm"
)

// SnapshotGuest does what "virsh snapshot-create-as" does: it keeps the
// definition that is in force.
func (h *Host) SnapshotGuest(uuid, name string) error {
	return h.change(context.Background(), "SnapshotGuest", uuid, func(d *domain) error {
		if d.snapshots == nil {
			d.snapshots = map[string]string{}
		}
		d.snapshots[name] = cmp.Or(d.live, d.saved)
		return nil
	})
}

// RevertGuest stops a guest, and gives it a snapshot's definition.
func (h *Host) RevertGuest(uuid, name string) error {
	return h.onSnapshot("RevertGuest", uuid, name, func(d *domain) error {
		if d.saved = d.snapshots[name]; d.live != "" {
			h.stop(d)
		}
		h.changed(d)
		return h.checkSources(d.saved)
	})
}

// DeleteSnapshot deletes a snapshot. As in libvirt, no event tells of it.
func (h *Host) DeleteSnapshot(uuid, name string) error {
	return h.onSnapshot("DeleteSnapshot", uuid, name, func(d *domain) error { delete(d.snapshots, name); return nil })
}

func (h *Host) onSnapshot(method, uuid, name string, fn func(*domain) error) error {
	return h.change(context.Background(), method, uuid, func(d *domain) error {
		if d.snapshots[name] == "" {
			return fmt.Errorf("snapshot %s: %w", name, vm.ErrNotFound)
		}
		return fn(d)
	})
}

// ListSavedStates implements [vm.Storage].
func (h *Host) ListSavedStates(ctx context.Context) ([]vm.SavedState, error) {
	return call(ctx, h, "ListSavedStates", func() (states []vm.SavedState, _ error) {
		for _, d := range h.domains {
			if d.memory != "" {
				states = append(states, vm.SavedState{UUID: d.uuid, Domain: d.name, XML: d.memory})
			}
			for _, name := range slices.Sorted(maps.Keys(d.snapshots)) {
				states = append(states, vm.SavedState{UUID: d.uuid, Domain: d.name, Snapshot: name, XML: d.snapshots[name]})
			}
		}
		return states, nil
	})
}

// CreateOverlay does what "qemu-img create -b" does, in a pool or outside all.
func (h *Host) CreateOverlay(file, base string) error {
	return do(context.Background(), h, "CreateOverlay", func() error {
		p := h.folder(path.Dir(file))
		if p.volumes[path.Base(file)] != nil {
			return fmt.Errorf("%w: %s already exists", vm.ErrConflict, file)
		}
		p.put(&volume{Volume: vm.Volume{Name: path.Base(file), Path: file, Format: "qcow2"}, base: base})
		h.folders[p.path] = p
		return nil
	})
}

// folder returns the files of a directory, whether or not it has a pool.
func (h *Host) folder(dir string) *pool {
	for _, p := range h.pools {
		if p.path == dir {
			return p
		}
	}
	return cmp.Or(h.folders[dir], &pool{path: dir, volumes: map[string]*volume{}})
}

// ListOverlays implements [vm.Storage].
func (h *Host) ListOverlays(ctx context.Context, dir string) (map[string]string, error) {
	return call(ctx, h, "ListOverlays", func() (map[string]string, error) {
		bases := map[string]string{}
		for _, v := range h.folder(dir).volumes {
			if v.base != "" {
				bases[v.Path] = v.base
			}
		}
		return bases, nil
	})
}
