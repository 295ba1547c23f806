package provision

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"

	"github.com/vino-bmc/vino-bmc/internal/domxml"
	"github.com/vino-bmc/vino-bmc/vm"
)

// storage reaches files by their paths. libvirt reaches them only through
// pools, so a directory that has none gets one for as long as a machine needs it.
type storage struct {
	hv    vm.Hypervisor
	fleet *vm.Fleet
	local bool
	// home is the name of the pool for disks that state no directory.
	home  string
	pools map[string]vm.Pool // by name
	// listed holds the files of each directory that has been read.
	listed map[string]map[string]bool
	// overlays holds the base of each overlay, for each directory that has been searched.
	overlays map[string]map[string]string
	// users is nil until a file is to be deleted.
	users vm.FileUsers
}

func (h *Host) readStorage(ctx context.Context) error {
	pools, err := h.hv.ListPools(ctx)
	h.storage = &storage{
		hv: h.hv, fleet: h.fleet, local: h.info.Local, home: h.opts.Pool,
		pools: map[string]vm.Pool{}, listed: map[string]map[string]bool{}, overlays: map[string]map[string]string{},
	}
	for _, pool := range pools {
		h.storage.pools[pool.Name] = pool
	}
	return err
}

func shortDigest(text string) string { return fmt.Sprintf("%.4x", sha256.Sum256([]byte(text))) }

// poolNameFor is the name of the pool that we make for a directory.
func poolNameFor(dir string) string { return "vino-dir-" + shortDigest(dir) }

// homeDir returns a placeholder, not a real path, until the pool exists.
func (s *storage) homeDir() string { return cmp.Or(s.pools[s.home].Path, s.home) }

func (s *storage) poolAt(dir string) (vm.Pool, bool) {
	for _, pool := range s.pools {
		if path.Clean(pool.Path) == dir {
			return pool, true
		}
	}
	return vm.Pool{}, false
}

func (s *storage) openHome(ctx context.Context) error {
	if s.pools[s.home].Active {
		return nil
	}
	// libvirt allows a directory one pool, and a run that was cut short may have left one of ours there.
	for name, pool := range s.pools {
		if _, exists := s.pools[s.home]; !exists && name == poolNameFor(pool.Path) && path.Base(pool.Path) == s.home {
			if err := s.removePool(ctx, name); err != nil {
				return err
			}
		}
	}
	pool, err := s.fleet.Pool(ctx, s.home)
	if err == nil {
		s.pools[s.home] = pool
	}
	return err
}

func (s *storage) removePool(ctx context.Context, name string) error {
	delete(s.pools, name)
	if err := s.hv.RemovePool(ctx, name); !errors.Is(err, vm.ErrNotFound) {
		return err
	}
	return nil
}

// open returns the name of an active pool over dir.
func (s *storage) open(ctx context.Context, dir string) (string, error) {
	pool, exists := s.poolAt(dir)
	if !exists {
		pool = vm.Pool{Name: poolNameFor(dir), Path: dir}
		if err := s.hv.DefinePool(ctx, pool.Name, dir); err != nil {
			return "", fmt.Errorf("directory %s: %w", dir, err)
		}
		s.pools[pool.Name] = pool
	}
	if !pool.Active {
		if err := s.hv.StartPool(ctx, pool.Name); err != nil {
			return "", fmt.Errorf("directory %s: %w", dir, err)
		}
		pool.Active = true
		s.pools[pool.Name] = pool
	}
	return pool.Name, nil
}

// lookup returns nil for a file that does not exist. Outside an active pool it
// can only look on a local host, and learns neither size nor format.
func (s *storage) lookup(ctx context.Context, file string) (*vm.Volume, error) {
	dir, name := path.Dir(file), path.Base(file)
	pool, _ := s.poolAt(dir)
	if !pool.Active {
		if s.local && path.IsAbs(file) {
			if _, err := os.Lstat(file); err == nil {
				return &vm.Volume{Path: file}, nil
			}
		}
		return nil, nil
	}
	if s.listed[dir] == nil {
		names, err := s.hv.ListVolumes(ctx, pool.Name)
		if err != nil {
			return nil, fmt.Errorf("pool %s: %w", pool.Name, err)
		}
		s.listed[dir] = map[string]bool{}
		for _, name := range names {
			s.listed[dir][name] = true
		}
	}
	if !s.listed[dir][name] {
		return nil, nil
	}
	volume, err := s.hv.LookupVolume(ctx, pool.Name, name)
	if errors.Is(err, vm.ErrNotFound) {
		return nil, nil
	}
	return &volume, err
}

func (s *storage) create(ctx context.Context, file string, spec vm.NewVolume) error {
	pool, err := s.open(ctx, path.Dir(file))
	if err != nil {
		return err
	}
	spec.Name = path.Base(file)
	if _, err := s.hv.CreateVolume(ctx, pool, spec); err != nil {
		return fmt.Errorf("creating %s: %w", file, err)
	}
	if listed := s.listed[path.Dir(file)]; listed != nil {
		listed[spec.Name] = true
	}
	return nil
}

// delete leaves no pool behind that it alone needed.
func (s *storage) delete(ctx context.Context, file string) (err error) {
	if _, exists := s.poolAt(path.Dir(file)); !exists {
		defer func() { err = errors.Join(err, s.removePool(ctx, poolNameFor(path.Dir(file)))) }()
	}
	pool, err := s.open(ctx, path.Dir(file))
	if err != nil {
		return err
	}
	if volume, err := s.lookup(ctx, file); volume == nil || err != nil {
		return err
	}
	if err := s.hv.DeleteVolume(ctx, pool, path.Base(file)); err != nil && !errors.Is(err, vm.ErrNotFound) {
		return fmt.Errorf("deleting %s: %w", file, err)
	}
	delete(s.listed[path.Dir(file)], path.Base(file))
	return nil
}

// fileOf returns the path of a drive's source, or else some name for it.
func (s *storage) fileOf(drive domxml.Drive) string {
	if drive.Pool != "" {
		return path.Join(cmp.Or(s.pools[drive.Pool].Path, drive.Pool), drive.Source)
	}
	return drive.Source
}

// chainOf returns a drive's file, and those that back it under a snapshot or a linked clone.
func (s *storage) chainOf(drive domxml.Drive) (files []string) {
	for _, layer := range drive.Layers() {
		files = append(files, s.fileOf(layer))
	}
	if len(files) == 0 {
		return nil
	}
	// libvirt leaves the bases out of the definition of a guest that is off.
	return append(files, s.basesOf(files[len(files)-1])...)
}

// basesOf returns the files beneath one, as far as searchBases has found them.
func (s *storage) basesOf(file string) (bases []string) {
	for {
		if file = s.overlays[path.Dir(file)][file]; file == "" || slices.Contains(bases, file) {
			return bases
		}
		bases = append(bases, file)
	}
}

func (s *storage) searchBases(ctx context.Context, file string) (err error) {
	for seen := map[string]bool{}; path.IsAbs(file) && !seen[file]; {
		dir := path.Dir(file)
		if _, searched := s.overlays[dir]; !searched {
			if s.overlays[dir], err = s.hv.ListOverlays(ctx, dir); err != nil {
				delete(s.overlays, dir)
				return fmt.Errorf("directory %s: %w", dir, err)
			}
		}
		seen[file] = true
		file = s.overlays[dir][file]
	}
	return nil
}

// usersOf returns what needs a file. It asks the host once.
func (s *storage) usersOf(ctx context.Context, file string) (_ []vm.FileUser, err error) {
	if s.users == nil {
		if s.users, err = s.fleet.FileUsers(ctx); err != nil {
			return nil, fmt.Errorf("finding out what needs %s: %w", file, err)
		}
	}
	return s.users[file], nil
}

func (s *storage) filesOf(def *domxml.Domain) (files []string) {
	for _, disk := range def.Drives() {
		files = append(files, s.chainOf(disk)...)
	}
	return files
}

// planPools removes the pools that we made for directories in which no machine
// has a disk any more. The directories stay.
func (p *Plan) planPools(leaving map[*domain]bool) {
	s, used := p.host.storage, map[string]bool{}
	for _, m := range p.spec.Machines {
		for _, d := range m.Disks {
			used[d.Directory] = true
		}
	}
	for _, d := range p.host.domains {
		if d.mark == nil || leaving[d] {
			continue
		}
		files := slices.Clone(d.mark.Retired)
		for _, disk := range d.mark.Disks {
			files = append(files, disk.Path)
		}
		for _, file := range files {
			// Of a machine that the spec describes anew, only what its guest holds stays.
			if !p.redefined[d] || slices.Contains(d.liveFiles, file) {
				used[path.Dir(file)] = true
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.pools)) {
		if dir := s.pools[name].Path; name == poolNameFor(dir) && !used[dir] {
			p.add(Change{Action: Remove, Kind: "pool", Name: name, Details: []string{"the directory " + dir + " stays"}}, nil,
				p.unlessFailed(func(ctx context.Context) error { return s.removePool(ctx, name) }))
		}
	}
}
