package vm

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"maps"
	"path"
	"path/filepath"
	"slices"

	"github.com/vino-bmc/vino-bmc/internal/domxml"
	"github.com/vino-bmc/vino-bmc/vm/internal/images"
)

// FileUser is something on the host that needs a file.
type FileUser struct {
	// UUID is the domain's. It is empty for an overlay that no domain names.
	UUID string
	// Saved tells that it is a snapshot or the saved memory of that domain, and
	// not one of its present definitions.
	Saved bool
	// Text names it, as in "the snapshot clean of the domain node-0".
	Text string
}

// FileUsers lists, by a file's path, all that needs the file: directly, or as
// the base of an overlay.
type FileUsers map[string][]FileUser

// FileUsers asks the host what needs each file. It reads every domain and
// every pool of files, and fails if it cannot, so call it only to delete.
func (f *Fleet) FileUsers(ctx context.Context) (FileUsers, error) {
	return f.findUsers(ctx, true)
}

// filesByDigest has the files that each definition names.
type filesByDigest map[uint64][]domxml.File

// userSearch is one run of findUsers.
type userSearch struct {
	host     Hypervisor
	poolDirs map[string]string
	users    FileUsers
	// bases has the base of each overlay in the directories that have been read.
	bases map[string]string
	// dirs tells, of each directory that may hold an overlay, whether it has been read.
	dirs map[string]bool
	// Few definitions change between two searches, and parsing is most of the work.
	parsed, parsedBefore filesByDigest
}

// findUsers looks for overlays in the active pools and, with outsidePools, beside every domain's disks.
func (f *Fleet) findUsers(ctx context.Context, outsidePools bool) (FileUsers, error) {
	s := userSearch{host: f.hv, poolDirs: map[string]string{}, users: FileUsers{}, bases: map[string]string{}, dirs: map[string]bool{}, parsed: filesByDigest{}}
	s.parsedBefore, _ = f.parsedFiles.Load().(filesByDigest)
	pools, err := f.hv.ListPools(ctx)
	if err != nil {
		return nil, err
	}
	for _, pool := range pools {
		s.poolDirs[pool.Name] = pool.Path
	}
	if err := s.readDomains(ctx); err != nil {
		return nil, err
	}
	f.parsedFiles.Store(s.parsed)
	if !outsidePools {
		clear(s.dirs)
	}
	for _, pool := range pools {
		if pool.Active && !pool.Block {
			s.dirs[path.Clean(pool.Path)] = false
		}
	}
	if err := s.readOverlays(ctx, outsidePools); err != nil {
		return nil, err
	}
	s.followOverlays()
	s.followLinks()
	return s.users, nil
}

// followLinks passes each file's users on to its name in a pool, where that
// differs through a symbolic link: an image folder is often a link to a larger
// disk. libvirt does not resolve links, so this sees only those of the machine
// that it runs on. For a remote host, it can at worst keep a file too many.
func (s *userSearch) followLinks() {
	poolDirs := map[string][]string{} // by real path
	for _, dir := range s.poolDirs {
		if resolved, err := filepath.EvalSymlinks(dir); err == nil {
			poolDirs[resolved] = append(poolDirs[resolved], dir)
		}
	}
	for _, file := range slices.Sorted(maps.Keys(s.users)) {
		resolved, err := filepath.EvalSymlinks(file)
		if err != nil {
			continue
		}
		for _, dir := range poolDirs[path.Dir(resolved)] {
			for _, user := range s.users[file] {
				s.add(path.Join(dir, path.Base(resolved)), user)
			}
		}
	}
}

// readDomains reads the saved states before and after the definitions, since a
// revert or a save moves a file from one to the other.
func (s *userSearch) readDomains(ctx context.Context) error {
	if err := s.readSavedStates(ctx); err != nil {
		return err
	}
	domains, err := s.host.ListDomains(ctx)
	if err != nil {
		return err
	}
	for _, d := range domains {
		definitions := []XMLFlags{XMLSaved}
		if d.Power != PowerOff {
			definitions = append(definitions, 0)
		}
		for _, flags := range definitions {
			xml, err := s.host.DomainXML(ctx, d.UUID, flags)
			if err == nil {
				err = s.read(xml, FileUser{UUID: d.UUID, Text: "the domain " + d.Name})
			}
			if err != nil && !errors.Is(err, ErrNotFound) {
				return fmt.Errorf("domain %s: %w", d.Name, err)
			}
		}
	}
	return s.readSavedStates(ctx)
}

func (s *userSearch) readSavedStates(ctx context.Context) error {
	states, err := s.host.ListSavedStates(ctx)
	for _, state := range states {
		text := "the saved memory of the domain " + state.Domain
		if state.Snapshot != "" {
			text = fmt.Sprintf("the snapshot %s of the domain %s", state.Snapshot, state.Domain)
		}
		err = errors.Join(err, s.read(state.XML, FileUser{UUID: state.UUID, Saved: true, Text: text}))
	}
	return err
}

func (s *userSearch) read(xml string, user FileUser) (err error) {
	digest := maphash.String(digestSeed, xml)
	files, known := s.parsedBefore[digest]
	if !known {
		if files, err = domxml.Files(xml); err != nil {
			return err
		}
	}
	s.parsed[digest] = files
	for _, file := range files {
		name := path.Join(s.poolDirs[file.Pool], file.Name)
		s.add(name, user)
		if file.MayHaveBase && path.IsAbs(name) {
			s.dirs[path.Dir(name)] = false
		}
	}
	return nil
}

func (s *userSearch) add(file string, user FileUser) {
	if !slices.Contains(s.users[file], user) {
		s.users[file] = append(s.users[file], user)
	}
}

// readOverlays reads s.dirs and, with follow, the directories of the bases that it finds.
func (s *userSearch) readOverlays(ctx context.Context, follow bool) error {
	for queue := slices.Sorted(maps.Keys(s.dirs)); len(queue) > 0; queue = queue[1:] {
		dir := queue[0]
		if s.dirs[dir] {
			continue
		}
		s.dirs[dir] = true
		bases, err := s.host.ListOverlays(ctx, dir)
		if err != nil {
			return fmt.Errorf("directory %s: %w", dir, err)
		}
		for overlay, base := range bases {
			if images.IsStored(overlay) {
				continue // It is attached as raw, whatever its content looks like.
			}
			s.bases[overlay] = base
			if follow && path.IsAbs(base) {
				queue = append(queue, path.Dir(base))
			}
		}
	}
	return nil
}

// followOverlays passes each overlay's users on to its bases. An overlay that
// has none is a user itself: it may be a template.
func (s *userSearch) followOverlays() {
	overlays := slices.Sorted(maps.Keys(s.bases))
	pass := func(overlay string, users []FileUser) {
		seen := map[string]bool{overlay: true}
		for base := s.bases[overlay]; base != "" && !seen[base]; base = s.bases[base] {
			seen[base] = true
			for _, user := range users {
				s.add(base, user)
			}
		}
	}
	for _, overlay := range overlays {
		pass(overlay, s.users[overlay])
	}
	for _, overlay := range overlays {
		if len(s.users[overlay]) == 0 {
			pass(overlay, []FileUser{{Text: "the volume " + overlay}})
		}
	}
}
