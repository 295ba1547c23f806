package vm

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/vino-bmc/vino-bmc/vm/internal/domxml"
)

const (
	volumePrefix   = "vino-bmc-volume-"
	maxVolumes     = 16
	maxVolumeBytes = 8 << 40
	sectorBytes    = 512
)

func isCreatedVolume(source string) bool { return isOurs(source, volumePrefix) }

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
	serial := randomID()
	err := f.write(ctx, id, func(e *edit) (err error) {
		disk, err = e.createVolume(spec, serial)
		return err
	})
	return disk, err
}

func (e *edit) createVolume(spec VolumeSpec, serial string) (Disk, error) {
	if len(e.state.Volumes) >= maxVolumes {
		return Disk{}, refuse(ErrConflict, "a machine can have at most %d created volumes", maxVolumes)
	}
	pool, err := e.fleet.Pool(e.ctx, e.fleet.opts.MediaPool)
	if err != nil {
		return Disk{}, err
	}
	size := (spec.Bytes + sectorBytes - 1) / sectorBytes * sectorBytes
	file, err := e.fleet.hv.CreateVolume(e.ctx, pool.Name, NewVolume{Name: volumePrefix + serial + ".img", Format: "raw", Bytes: size})
	if err != nil {
		return Disk{}, err
	}
	volume := domxml.Volume{
		Owner: e.domain.UUID, Drive: e.saved.AddDisk(), Pool: pool.Name, Path: file.Path,
		Name: spec.Name, Bytes: spec.Bytes, RAID: spec.RAID, Controller: spec.Controller, Members: spec.Drives,
	}
	e.saved.SetSource(volume.Drive, domxml.Source{Path: file.Path, Block: file.Block, Writable: true})
	e.saved.SetSerial(volume.Drive, serial)
	e.state.Volumes = append(e.state.Volumes, volume)
	e.applyBootOrder()
	e.needFreshStart()
	if err := e.save(); err != nil {
		if !errors.Is(err, ErrUnavailable) {
			err = errors.Join(err, e.deleteFile(volume))
		}
		return Disk{}, err
	}
	if !e.off() {
		err = e.hotplug(DiskAttach, e.saved.HotplugXML(volume.Drive))
	}
	return Disk{ID: volume.Drive, Bus: "virtio", Serial: serial, Volume: &spec}, err
}

// DeleteVolume detaches and deletes a disk that [Fleet.CreateVolume] made. It
// refuses any other disk, and leaves the file of one that another domain has come to use.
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
		return e.deleteFile(volume)
	})
}

func (f *Fleet) noteVolumes(uuid string, names []string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if delete(f.volumes, uuid); len(names) > 0 {
		f.volumes[uuid] = names
	}
}

// otherUser returns a domain beside its owner that needs a volume, or "".
func (f *Fleet) otherUser(name, owner string) string {
	f.mu.RLock()
	defer f.mu.RUnlock()
	for uuid, names := range f.volumes {
		if uuid != owner && slices.Contains(names, name) {
			return uuid
		}
	}
	return ""
}

func (e *edit) deleteFile(volume domxml.Volume) error {
	if !isCreatedVolume(volume.Path) {
		return nil
	}
	if user := e.fleet.otherUser(path.Base(volume.Path), e.domain.UUID); user != "" {
		e.fleet.opts.Logger.Warn("keeping a volume that another domain uses", "volume", volume.Path, "uuid", user)
		return nil
	}
	if err := e.fleet.hv.DeleteVolume(e.ctx, volume.Pool, path.Base(volume.Path)); !errors.Is(err, ErrNotFound) {
		return err
	}
	return nil
}
