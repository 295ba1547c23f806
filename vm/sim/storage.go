package sim

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/vino-bmc/vino-bmc/internal/domxml"
	"github.com/vino-bmc/vino-bmc/vm"
)

// headBytes is how much of an upload is kept, for [Boot.Content].
const headBytes = 64

type pool struct {
	path    string
	active  bool
	used    int64
	volumes map[string]*volume
	// names has the keys of volumes in order, since each download lists them.
	names []string
}

func (p *pool) put(v *volume) {
	if i, found := slices.BinarySearch(p.names, v.Name); !found {
		p.names = slices.Insert(p.names, i, v.Name)
	}
	p.volumes[v.Name] = v
}

func (p *pool) remove(name string) {
	if i, found := slices.BinarySearch(p.names, name); found {
		p.names = slices.Delete(p.names, i, i+1)
	}
	delete(p.volumes, name)
}

type volume struct {
	vm.Volume
	allocated int64
	head      string
	notes     string // from [Software.Scan]
	base      string // the path of an overlay's backing file
}

// volumeOf returns a drive's volume, and whether its source lies in a pool at all.
func (h *Host) volumeOf(drive domxml.Drive) (v *volume, inPool bool) {
	for name, p := range h.pools {
		if name == drive.Pool || p.path == path.Dir(drive.Source) {
			return p.volumes[path.Base(drive.Source)], true
		}
	}
	return nil, false
}

func (h *Host) pool(name string) (*pool, error) {
	if p := h.pools[name]; p != nil {
		return p, nil
	}
	return nil, fmt.Errorf("pool %s: %w", name, vm.ErrNotFound)
}

func (h *Host) activePool(name string) (*pool, error) {
	p, err := h.pool(name)
	if err == nil && !p.active {
		return nil, fmt.Errorf("%w: pool %s is not active", vm.ErrConflict, name)
	}
	return p, err
}

func (h *Host) onVolume(ctx context.Context, method, poolName, name string, fn func(*pool, *volume) error) error {
	return do(ctx, h, method, func() error {
		p, err := h.activePool(poolName)
		if err != nil {
			return err
		}
		if v := p.volumes[name]; v != nil {
			return fn(p, v)
		}
		return fmt.Errorf("volume %s: %w", name, vm.ErrNotFound)
	})
}

func (h *Host) allocate(p *pool, v *volume, bytes int64) error {
	if p.used+bytes-v.allocated > h.opts.PoolBytes {
		return fmt.Errorf("volume %s: %w", v.Name, vm.ErrNoSpace)
	}
	p.used, v.allocated = p.used+bytes-v.allocated, bytes
	return nil
}

// LookupPool implements [vm.Storage].
func (h *Host) LookupPool(ctx context.Context, name string) (vm.Pool, error) {
	return call(ctx, h, "LookupPool", func() (vm.Pool, error) {
		p, err := h.pool(name)
		if err != nil {
			return vm.Pool{}, err
		}
		return h.describe(name, p), nil
	})
}

// ListPools implements [vm.Storage].
func (h *Host) ListPools(ctx context.Context) ([]vm.Pool, error) {
	return call(ctx, h, "ListPools", func() ([]vm.Pool, error) {
		var list []vm.Pool
		for _, name := range slices.Sorted(maps.Keys(h.pools)) {
			list = append(list, h.describe(name, h.pools[name]))
		}
		return list, nil
	})
}

func (h *Host) describe(name string, p *pool) vm.Pool {
	return vm.Pool{Name: name, Path: p.path, Active: p.active, FreeBytes: h.opts.PoolBytes - p.used, TotalBytes: h.opts.PoolBytes}
}

// RemovePool implements [vm.Storage].
func (h *Host) RemovePool(ctx context.Context, name string) error {
	return do(ctx, h, "RemovePool", func() error {
		p, err := h.pool(name)
		if err == nil {
			delete(h.pools, name)
			h.folders[p.path] = p
		}
		return err
	})
}

// DefinePool implements [vm.Storage].
func (h *Host) DefinePool(ctx context.Context, name, dir string) error {
	return do(ctx, h, "DefinePool", func() error {
		for other, p := range h.pools {
			if other == name || p.path == path.Clean(dir) {
				return fmt.Errorf("%w: pool %s already exists at %s", vm.ErrConflict, other, p.path)
			}
		}
		p := h.folder(path.Clean(dir))
		p.active, h.pools[name] = false, p
		return nil
	})
}

// StartPool implements [vm.Storage].
func (h *Host) StartPool(ctx context.Context, name string) error {
	return do(ctx, h, "StartPool", func() error {
		p, err := h.pool(name)
		if err == nil {
			p.active = true
		}
		return err
	})
}

// ListVolumes implements [vm.Storage].
func (h *Host) ListVolumes(ctx context.Context, poolName string) ([]string, error) {
	return call(ctx, h, "ListVolumes", func() ([]string, error) {
		p, err := h.activePool(poolName)
		if err != nil {
			return nil, err
		}
		return append([]string(nil), p.names...), nil
	})
}

// LookupVolume implements [vm.Storage].
func (h *Host) LookupVolume(ctx context.Context, poolName, name string) (found vm.Volume, err error) {
	err = h.onVolume(ctx, "LookupVolume", poolName, name, func(_ *pool, v *volume) error { found = v.Volume; return nil })
	found.Pool = poolName
	return found, err
}

// CreateVolume implements [vm.Storage].
func (h *Host) CreateVolume(ctx context.Context, poolName string, spec vm.NewVolume) (vm.Volume, error) {
	return call(ctx, h, "CreateVolume", func() (vm.Volume, error) {
		p, err := h.activePool(poolName)
		switch {
		case err != nil:
			return vm.Volume{}, err
		case spec.Name == "" || strings.Contains(spec.Name, "/"):
			return vm.Volume{}, fmt.Errorf("%w: %q is not a volume name", vm.ErrInvalid, spec.Name)
		case p.volumes[spec.Name] != nil:
			return vm.Volume{}, fmt.Errorf("%w: volume %s already exists", vm.ErrConflict, spec.Name)
		}
		v := &volume{Volume: vm.Volume{Pool: poolName, Name: spec.Name, Path: path.Join(p.path, spec.Name), Format: spec.Format, Bytes: spec.Bytes}}
		if spec.Preallocate {
			if err := h.allocate(p, v, spec.Bytes); err != nil {
				return vm.Volume{}, err
			}
		}
		p.put(v)
		return v.Volume, nil
	})
}

// GrowVolume implements [vm.Storage].
func (h *Host) GrowVolume(ctx context.Context, poolName, name string, bytes int64) error {
	return h.onVolume(ctx, "GrowVolume", poolName, name, func(_ *pool, v *volume) error {
		if bytes < v.Bytes {
			return fmt.Errorf("%w: volume %s cannot shrink", vm.ErrInvalid, name)
		}
		v.Bytes = bytes
		return nil
	})
}

// UploadVolume implements [vm.Storage]. Only the size, the beginning and the
// software's notes are kept.
func (h *Host) UploadVolume(ctx context.Context, poolName, name string, r io.Reader) error {
	head, err := io.ReadAll(io.LimitReader(r, headBytes))
	if err != nil {
		return err
	}
	file := &growth{host: h, pool: poolName, name: name}
	notes, err := h.scan(io.MultiReader(bytes.NewReader(head), io.TeeReader(r, file)))
	if err != nil {
		return err
	}
	size := int64(len(head)) + file.added
	return h.onVolume(ctx, "UploadVolume", poolName, name, func(p *pool, v *volume) error {
		v.head, v.notes, v.Bytes, v.FileBytes = string(head), notes, max(v.Bytes, size), size
		return h.allocate(p, v, size)
	})
}

// growth lengthens a volume's file by what is written to it.
type growth struct {
	host       *Host
	pool, name string
	added      int64
}

func (g *growth) Write(data []byte) (int, error) {
	g.added += int64(len(data))
	g.host.mu.Lock()
	defer g.host.mu.Unlock()
	if p := g.host.pools[g.pool]; p != nil && p.volumes[g.name] != nil {
		p.volumes[g.name].FileBytes += int64(len(data))
	}
	return len(data), nil
}

// DeleteVolume implements [vm.Storage].
func (h *Host) DeleteVolume(ctx context.Context, poolName, name string) error {
	return h.onVolume(ctx, "DeleteVolume", poolName, name, func(p *pool, v *volume) error {
		p.remove(name)
		delete(h.written, v.Path)
		return h.allocate(p, v, 0)
	})
}
