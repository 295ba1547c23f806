package sim

import (
	"context"
	"fmt"

	"github.com/beevik/etree"

	"github.com/vino-bmc/vino-bmc/internal/domxml"
	"github.com/vino-bmc/vino-bmc/internal/xmldoc"
	"github.com/vino-bmc/vino-bmc/vm"
)

// outsideDiskBytes is the size of every disk that lies outside the simulated pools.
const outsideDiskBytes = 40 << 30

// ChangeDisk implements [vm.Domains].
func (h *Host) ChangeDisk(ctx context.Context, uuid string, op vm.DiskOp, xml string) error {
	return h.change(ctx, "ChangeDisk", uuid, func(d *domain) error {
		if err := d.mustRun(); err != nil {
			return err
		}
		root, err := xmldoc.Parse(d.live, "domain")
		if err != nil {
			return err
		}
		disk, err := xmldoc.Parse(xml, "disk")
		if err == nil {
			err = changeDisk(xmldoc.Child(root, "devices"), op, disk)
		}
		if err != nil {
			return fmt.Errorf("%w: %w", vm.ErrInvalid, err)
		}
		def, err := accept(xmldoc.String(root))
		if err != nil {
			return err
		}
		d.live = def.xml
		h.changed(d)
		return nil
	})
}

func changeDisk(devices *etree.Element, op vm.DiskOp, disk *etree.Element) error {
	attr := func(e *etree.Element, tag, name string) string { return xmldoc.Attr(xmldoc.Child(e, tag), name) }
	target, bus := attr(disk, "target", "dev"), attr(disk, "target", "bus")
	if op != vm.DiskUpdate && bus != "virtio" && bus != "usb" && bus != "scsi" {
		return fmt.Errorf("bus %s cannot be hotplugged", bus)
	}
	if op == vm.DiskAttach {
		devices.AddChild(disk)
		return nil
	}
	for _, old := range xmldoc.Children(devices, "disk") {
		if attr(old, "target", "dev") != target {
			continue
		}
		if op == vm.DiskUpdate {
			if attr(old, "boot", "order") != attr(disk, "boot", "order") {
				return fmt.Errorf("the boot order of %s cannot be changed live", target)
			}
			devices.InsertChildAt(old.Index(), disk)
		}
		devices.RemoveChild(old)
		return nil
	}
	return fmt.Errorf("there is no disk %s", target)
}

// DiskSize implements [vm.Domains].
func (h *Host) DiskSize(ctx context.Context, uuid, target string) (int64, error) {
	return onDomain(ctx, h, "DiskSize", uuid, func(d *domain) (int64, error) {
		for _, xml := range []string{d.live, d.saved} {
			def, err := domxml.Parse(xml)
			if err != nil {
				continue
			}
			if drive, ok := def.Drive(target); ok {
				return h.sizeOf(drive), nil
			}
		}
		return 0, fmt.Errorf("%w: domain %s has no disk %s", vm.ErrInvalid, d.name, target)
	})
}

func (h *Host) sizeOf(drive domxml.Drive) int64 {
	if v, _ := h.volumeOf(drive); v != nil {
		return v.Bytes
	}
	return outsideDiskBytes
}

// fileOf returns the path of what a drive holds, also if it names a pool's volume.
func (h *Host) fileOf(drive domxml.Drive) string {
	if v, _ := h.volumeOf(drive); v != nil {
		return v.Path
	}
	return drive.Source
}

// checkSources fails, as QEMU would, if a file that belongs in a pool is gone.
func (h *Host) checkSources(xml string) error {
	def, err := domxml.Parse(xml)
	if err != nil {
		return err
	}
	for _, drive := range def.Drives() {
		if v, inPool := h.volumeOf(drive); inPool && v == nil {
			return fmt.Errorf("cannot open %s: no such file", drive.Source)
		}
	}
	return nil
}
