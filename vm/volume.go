package vm

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/vino-bmc/vino-bmc/internal/domxml"
	"github.com/vino-bmc/vino-bmc/vm/internal/images"
)

const (
	volumePrefix   = "vino-bmc-volume-"
	maxVolumes     = 16
	maxVolumeBytes = 8 << 40
	sectorBytes    = 512
)

func isCreatedVolume(source string) bool { return images.HasName(source, volumePrefix) }

func (v *view) volume(drive string) *domxml.Volume {
	if i := slices.IndexFunc(v.state.Volumes, func(volume domxml.Volume) bool { return volume.Drive == drive }); i >= 0 {
		return &v.state.Volumes[i]
	}
	return nil
}

// CreateVolume creates a sparse disk in the media pool and attaches it. A running
// guest that cannot take it at once sees it at its next reboot.
func (f *Fleet) CreateVolume(ctx context.Context, id string, spec VolumeSpec) (Disk, error) {
	if spec.Bytes <= 0 || spec.Bytes > maxVolumeBytes {
		return Disk{}, refuse(ErrInvalid, "a volume's size must be between 1 and %d bytes", int64(maxVolumeBytes))
	}
	if text := spec.Name + spec.RAID + spec.Controller + strings.Join(spec.Drives, ""); !storable(text) || len(text) > 4096 {
		return Disk{}, refuse(ErrInvalid, "the volume's description is too long, or has a character that cannot be stored")
	}
	var disk Disk
	err := f.write(ctx, id, func(e *edit) (err error) {
		disk, err = e.createVolume(spec, images.RandomID())
		return err
	})
	return disk, err
}

func (e *edit) createVolume(spec VolumeSpec, serial string) (Disk, error) {
	if len(e.state.Volumes) >= maxVolumes {
		return Disk{}, refuse(ErrConflict, "a machine can have at most %d created volumes", maxVolumes)
	}
	file, err := e.createFile(e.fleet.images.Maker.Name(volumePrefix, serial), (spec.Bytes+sectorBytes-1)/sectorBytes*sectorBytes)
	if err != nil {
		return Disk{}, err
	}
	e.undiscard(file.Name)
	volume := domxml.Volume{
		Owner: e.domain.UUID, Drive: e.saved.AddDisk(), Pool: file.Pool, Path: file.Path,
		Name: spec.Name, Bytes: spec.Bytes, RAID: spec.RAID, Controller: spec.Controller, Members: spec.Drives,
	}
	e.saved.SetSource(volume.Drive, domxml.Source{Path: file.Path, Block: file.Block, Writable: true, Format: file.Format})
	e.saved.SetSerial(volume.Drive, serial)
	e.state.Volumes = append(e.state.Volumes, volume)
	e.applyBootOrder()
	e.needFreshStart()
	if err := e.save(); err != nil {
		if !errors.Is(err, ErrUnavailable) {
			e.tryToDelete(file.Name)
		}
		return Disk{}, err
	}
	if !e.off() {
		err = e.hotplug(DiskAttach, e.saved.HotplugXML(volume.Drive))
	}
	return Disk{ID: volume.Drive, Bus: "virtio", Serial: serial, Volume: &spec}, err
}

// createFile lists the file as discarded before it exists, so that it is
// deleted if this process ends before it is attached.
func (e *edit) createFile(name string, bytes int64) (Volume, error) {
	pool, err := e.fleet.mediaPool(e.ctx)
	if err != nil {
		return Volume{}, err
	}
	e.discard(pool.Name, path.Join(pool.Path, name))
	if err := e.save(); err != nil {
		return Volume{}, err
	}
	// One raw disk keeps libvirt from taking a snapshot of the whole domain.
	spec := NewVolume{Name: name, Format: "qcow2", Bytes: bytes}
	if pool.Block {
		spec.Format = "raw"
	}
	file, err := e.fleet.hv.CreateVolume(e.ctx, pool.Name, spec)
	if err != nil {
		return Volume{}, err
	}
	return file, e.reload()
}

// DeleteVolume detaches and deletes a disk that [Fleet.CreateVolume] made. It
// refuses any other disk. The file stays for as long as a snapshot needs it, and
// for good if another domain has come to use it.
func (f *Fleet) DeleteVolume(ctx context.Context, id, diskID string) error {
	return f.write(ctx, id, func(e *edit) error {
		found := e.volume(diskID)
		if _, exists := e.saved.Drive(diskID); !exists {
			return refuse(ErrNotFound, "%s has no disk %q", e.domain.Name, diskID)
		} else if found == nil {
			return refuse(ErrInvalid, "disk %s was not created by vino-bmc for this machine, so it is never deleted", diskID)
		}
		volume := *found
		e.saved.RemoveDrive(diskID)
		e.state.Volumes = slices.DeleteFunc(e.state.Volumes, func(v domxml.Volume) bool { return v.Drive == diskID })
		e.discard(volume.Pool, volume.Path)
		e.applyBootOrder()
		e.needFreshStart()
		if err := e.save(); err != nil {
			return err
		}
		if drive, _ := e.liveDrive(diskID); drive.Source == volume.Path {
			if err := e.hotplug(DiskDetach, e.live.DriveXML(diskID)); err != nil {
				return err
			}
		}
		e.tryToDelete(path.Base(volume.Path))
		return nil
	})
}
