package provision

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/beevik/etree"

	"github.com/vino-bmc/vino-bmc/internal/domxml"
	"github.com/vino-bmc/vino-bmc/internal/xmldoc"
	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
	"github.com/vino-bmc/vino-bmc/vm"
)

// disk is a disk of the spec, and the file that it is.
type disk struct {
	v1.Disk
	mark diskMark
	// volume is nil while the file does not exist.
	volume *vm.Volume
	// overlay is the file that a snapshot has put in the disk's place, if any.
	overlay string
}

func (d disk) missing() bool { return d.mark.Owned && d.volume == nil && d.overlay == "" }

func (d disk) tooSmall() bool {
	return d.mark.Owned && d.overlay == "" && d.volume != nil && d.volume.Bytes > 0 && d.volume.Bytes < d.SizeBytes
}

// findDisks decides which file each disk of a machine is, and whose.
func (p *Plan) findDisks(ctx context.Context, m *machine) ([]disk, error) {
	s := p.host.storage
	inherited := m.inherited
	overlays, err := s.overlaysOf(ctx, m)
	if err != nil {
		return nil, err
	}
	disks := make([]disk, len(m.Disks))
	for i, spec := range m.Disks {
		d := disk{Disk: spec, mark: diskMark{
			Spec: path.Join(spec.Directory, spec.Volume), Format: spec.Format,
			Path: path.Join(cmp.Or(spec.Directory, s.homeDir()), spec.Volume),
		}}
		known := slices.IndexFunc(m.old.Disks, func(o diskMark) bool { return o.Spec == d.mark.Spec || o.Path == d.mark.Path })
		switch {
		case known >= 0:
			d.mark = m.old.Disks[known]
		case len(inherited) > 0:
			d.mark.Path, d.mark.Inherited, inherited = inherited[0], true, inherited[1:]
		}
		d.mark.Name, d.overlay = spec.Name, overlays[d.mark.Path]
		if d.volume, err = s.lookup(ctx, d.mark.Path); err != nil {
			return nil, err
		}
		if known < 0 && !d.mark.Inherited {
			d.mark.Owned = d.volume == nil || slices.Contains(m.old.Retired, d.mark.Path)
			d.mark.Format = formatOf(d.volume, d.mark.Format)
		}
		disks[i] = d
	}
	return disks, nil
}

// overlaysOf returns the attached file that has taken the place of each of a
// machine's disks that is no longer attached itself.
func (s *storage) overlaysOf(ctx context.Context, m *machine) (map[string]string, error) {
	if m.domain == nil {
		return nil, nil
	}
	attached, overlays := slices.Sorted(maps.Values(m.domain.targets)), map[string]string{}
	for _, d := range m.old.Disks {
		if slices.Contains(attached, d.Path) {
			continue
		}
		for _, file := range attached {
			if slices.ContainsFunc(m.old.Disks, func(o diskMark) bool { return o.Path == file }) {
				continue
			}
			if err := s.searchBases(ctx, file); err != nil {
				return nil, err
			}
			// After "virsh blockpull", only the name that libvirt gave an overlay tells of its base.
			if slices.Contains(s.basesOf(file), d.Path) || strings.HasPrefix(file, d.Path+".") {
				overlays[d.Path] = file
			}
		}
	}
	return overlays, nil
}

// formatOf takes a file for qcow2 only if the spec says so, as a guest can make a raw file look like qcow2.
func formatOf(existing *vm.Volume, stated string) string {
	if existing != nil && existing.Format != "" && existing.Format != "qcow2" {
		return "raw"
	}
	return stated
}

const existingFile = "%s exists, so %s uses it as it is; vino-bmc will neither resize nor delete it"

// roundingBytes is how much larger than asked libvirt may make a volume.
const roundingBytes = 1 << 20

// checkDisks returns why the machine cannot have its disks, and warns of what it cannot change.
func (p *Plan) checkDisks(m *machine, disks []disk) error {
	for i, d := range disks {
		file := d.mark.Path
		// The first disk's file is named after the machine alone, so such a
		// move would hand the disk another's contents, and destroy its own.
		was := slices.IndexFunc(m.old.Disks, func(o diskMark) bool { return o.Name == d.Name && o.Name != "" })
		if was >= 0 && (was == 0) != (i == 0) && m.old.Disks[was].Path != file {
			return fmt.Errorf("its disk %s cannot move to or from the first place in diskDrives; keep the first disk first", d.Name)
		}
		isNew := !slices.ContainsFunc(m.old.Disks, func(o diskMark) bool { return o.Path == file })
		if user := p.host.files[file]; isNew && user != nil && user != m.domain {
			return fmt.Errorf("its disk %s is a disk of the domain %s", file, user.Name)
		}
		if other := p.claimed[file]; other != "" && other != m.Name {
			return fmt.Errorf("its disk %s is also a disk of %s", file, other)
		}
		if strings.HasPrefix(file, "/dev/") && !strings.HasPrefix(file, "/dev/shm/") && !d.mark.Inherited {
			return fmt.Errorf("its disk %s would be a device; choose a storage pool of files", file)
		}
		p.claimed[file] = m.Name
		switch {
		case d.mark.Inherited:
		case !d.mark.Owned && isNew:
			p.warn(existingFile, file, m.Name)
		case !d.mark.Owned:
		case d.overlay != "" && d.volume != nil && d.volume.Bytes > 0 && d.volume.Bytes < d.SizeBytes:
			p.warn("%s stays at %s: the guest writes to the overlay %s", file, sizeText(d.volume.Bytes), d.overlay)
		case d.mark.Format != d.Format:
			p.warn("%s stays %s: a disk's type cannot change", file, d.mark.Format)
		case d.volume != nil && d.volume.Bytes > d.SizeBytes+roundingBytes:
			p.warn("%s stays at %s: disks never shrink", file, sizeText(d.volume.Bytes))
		}
	}
	return nil
}

func sizeText(bytes int64) string { return fmt.Sprintf("%d GB", (bytes+5e8)/1e9) }

// retired lists the files of ours that are no longer among disks.
func retired(old *machineMark, disks []disk) []string {
	return slices.DeleteFunc(old.ownedFiles(), func(file string) bool {
		return slices.ContainsFunc(disks, func(d disk) bool { return d.mark.Path == file })
	})
}

// fillDisks creates and grows the machine's files.
func (p *Plan) fillDisks(ctx context.Context, m *machine, disks []disk, mark *machineMark) error {
	s := p.host.storage
	for i, d := range disks {
		var err error
		switch {
		case d.missing():
			err = s.create(ctx, d.mark.Path, vm.NewVolume{Format: d.mark.Format, Bytes: d.SizeBytes, Preallocate: d.Preallocate})
			if errors.Is(err, vm.ErrConflict) {
				err = p.disown(ctx, mark, &mark.Disks[i], err)
			}
		case d.tooSmall() && !m.running():
			if err = s.hv.GrowVolume(ctx, d.volume.Pool, d.volume.Name, d.SizeBytes); errors.Is(err, vm.ErrUnsupported) {
				p.warn("%s stays at %s: this hypervisor cannot grow a disk", d.mark.Path, sizeText(d.volume.Bytes))
				err = nil
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// disown marks a disk as not ours, because someone else has created its file since the
// host was surveyed. If there is no such file, it returns the error conflict.
func (p *Plan) disown(ctx context.Context, mark *machineMark, d *diskMark, conflict error) error {
	s := p.host.storage
	delete(s.listed, path.Dir(d.Path))
	volume, err := s.lookup(ctx, d.Path)
	if volume == nil || err != nil {
		return cmp.Or(err, conflict)
	}
	p.warn(existingFile, d.Path, mark.Name)
	d.Owned, d.Format = false, formatOf(volume, d.Format)
	return p.edit(ctx, &domain{Domain: vm.Domain{UUID: mark.UUID}}, func(def *domxml.Domain) {
		for _, drive := range def.FixedDisks() {
			if s.fileOf(drive) == d.Path {
				xmldoc.Ensure(drive.Element, "driver").CreateAttr("type", d.Format)
			}
		}
		writeMark(def.Root, mark)
	})
}

// deleteDisk deletes a file, unless anything but its owner needs it.
func (p *Plan) deleteDisk(ctx context.Context, owner *domain, file string) error {
	users, err := p.host.storage.usersOf(ctx, file)
	if err != nil {
		return err
	}
	for _, user := range users {
		if user.UUID != owner.UUID {
			p.warn("%s is not deleted: %s uses it", file, user.Text)
			return nil
		}
	}
	return p.host.storage.delete(ctx, file)
}

// findHeld notes the disks that a machine gives up, but that its snapshots or
// its saved memory still need. They stay retired until those are gone.
func (p *Plan) findHeld(ctx context.Context, m *machine, disks []disk) error {
	for _, file := range retired(m.old, disks) {
		users, err := p.host.storage.usersOf(ctx, file)
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(users, func(u vm.FileUser) bool { return u.UUID == m.old.UUID && u.Saved }); i >= 0 {
			p.warn("%s is not deleted yet: %s uses it", file, users[i].Text)
			m.held = append(m.held, file)
		}
	}
	return nil
}

func (d disk) element(byFile map[string]*etree.Element) *etree.Element {
	return cmp.Or(byFile[d.mark.Path], byFile[d.overlay])
}

// writeDisks changes only the elements of files that are or were the lab's.
func (s *storage) writeDisks(def *domxml.Domain, old *machineMark, disks []disk) {
	elements := map[string]*etree.Element{}
	for _, drive := range def.FixedDisks() {
		// A file under a snapshot is still attached. A second element for it
		// would let the guest write to the snapshot's base.
		for depth, file := range s.chainOf(drive) {
			if depth == 0 || elements[file] == nil {
				elements[file] = drive.Element
			}
		}
	}
	// A replacement takes over the place in the boot order.
	ranks := map[string]*etree.Element{}
	for _, o := range old.Disks {
		if e := elements[o.Path]; e != nil && !slices.ContainsFunc(disks, func(d disk) bool { return d.mark.Path == o.Path }) {
			ranks[attrOf(e, "target", "dev")] = xmldoc.Child(e, "boot")
			e.Parent().RemoveChild(e)
		}
	}
	adding := slices.ContainsFunc(disks, func(d disk) bool { return d.element(elements) == nil })
	for _, d := range disks {
		if d.mark.Inherited {
			continue
		}
		e := d.element(elements)
		// A guest names its disks in order of slot, and a new disk gets the
		// lowest that is free. So libvirt must place them all again.
		if adding && attrOf(e, "address", "type") == "pci" {
			xmldoc.Remove(e, "address")
		}
		if e == nil {
			e = def.AddDevice("disk", "type", "file", "device", "disk")
			xmldoc.Add(e, "driver", "name", "qemu", "type", d.mark.Format, "discard", "unmap")
			xmldoc.Add(e, "source", "file", d.mark.Path)
			if rank := ranks[d.Target]; rank != nil {
				e.AddChild(rank)
			}
			setTarget(def, e, d.Target)
			identify(e, old.UUID+d.mark.Spec)
		}
		setTarget(def, e, d.Target)
	}
}

// identify gives a new disk a serial number, WWN and model for root device hints to
// match. They are derived from seed, so a recreated disk gets the same. libvirt allows
// a virtio disk only a serial number.
func identify(e *etree.Element, seed string) {
	digest := fmt.Sprintf("%x", sha256.Sum256([]byte(seed)))
	xmldoc.Add(e, "serial").SetText("VINO" + strings.ToUpper(digest[:12]))
	if attrOf(e, "target", "bus") == "scsi" {
		xmldoc.Add(e, "wwn").SetText("5" + digest[12:27]) // SCSI's format NAA 5, the one that udev reports.
		xmldoc.Add(e, "product").SetText("Virtual Disk")
	}
}

// setTarget puts a disk on the bus that target implies. The BMC adds drives
// too, so the name may be taken, and then the disk gets the next.
func setTarget(def *domxml.Domain, e *etree.Element, target string) {
	bus := "virtio"
	if strings.HasPrefix(target, "sd") {
		bus = "scsi"
		if def.Device("controller", "scsi") == nil {
			def.AddDevice("controller", "type", "scsi", "index", "0", "model", "virtio-scsi")
		}
	}
	if attrOf(e, "target", "bus") != bus {
		xmldoc.Remove(e, "target", "address", "wwn", "vendor", "product") // Only SCSI allows the last three.
		xmldoc.Add(e, "target", "dev", def.FreeTarget(target), "bus", bus)
	}
}
