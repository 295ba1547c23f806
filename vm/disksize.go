package vm

import (
	"context"
	"errors"
	"maps"

	"github.com/vino-bmc/vino-bmc/internal/domxml"
)

// DiskSizes returns the capacity in bytes of a machine's disks, by [Disk.ID]. It
// leaves out those that libvirt cannot measure. Measuring opens each disk, so
// it is done on demand and kept until the domain changes.
func (f *Fleet) DiskSizes(ctx context.Context, id string) (map[string]int64, error) {
	entry, m, err := f.entry(id)
	if err != nil {
		return nil, err
	}
	unlock, err := f.locks.Lock(ctx, m.UUID)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if _, err := f.Machine(m.UUID); err != nil { // The wait may have been for a hung call.
		return nil, err
	}
	if entry.diskSizes == nil {
		if entry.diskSizes, err = f.measureDisks(ctx, entry.machine); err != nil {
			return nil, err
		}
	}
	return maps.Clone(entry.diskSizes), nil
}

func (f *Fleet) measureDisks(ctx context.Context, m *Machine) (map[string]int64, error) {
	sizes := map[string]int64{}
	for _, disk := range m.Disks {
		if disk.Volume != nil {
			sizes[disk.ID] = disk.Volume.Bytes
			continue
		}
		size, err := f.hv.DiskSize(ctx, m.UUID, disk.ID)
		if err != nil && !errors.Is(err, ErrUnavailable) {
			size, err = f.poolDiskSize(ctx, m.UUID, disk.ID)
		}
		if err == nil {
			sizes[disk.ID] = size
		} else if errors.Is(err, ErrUnavailable) || ctx.Err() != nil {
			return nil, err
		}
	}
	return sizes, nil
}

// poolDiskSize asks the pool: libvirt cannot measure a disk of type volume while its guest is off.
func (f *Fleet) poolDiskSize(ctx context.Context, uuid, target string) (int64, error) {
	xml, err := f.hv.DomainXML(ctx, uuid, XMLSaved)
	if err != nil {
		return 0, err
	}
	def, err := domxml.Parse(xml)
	if err != nil {
		return 0, err
	}
	drive, _ := def.Drive(target)
	if drive.Pool == "" {
		return 0, ErrNotFound
	}
	volume, err := f.hv.LookupVolume(ctx, drive.Pool, drive.Source)
	return volume.Bytes, err
}
