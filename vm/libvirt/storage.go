package libvirt

import (
	"context"
	"syscall"
	"time"

	golibvirt "github.com/digitalocean/go-libvirt"
	"libvirt.org/go/libvirtxml"

	"github.com/vino-bmc/vino-bmc/vm"
)

func (c *Client) onPool(ctx context.Context, limit time.Duration, name string, fn func(*golibvirt.Libvirt, golibvirt.StoragePool) error) error {
	return c.do(ctx, limit, func(l *golibvirt.Libvirt) error {
		pool, err := l.StoragePoolLookupByName(name)
		if err != nil {
			return err
		}
		return fn(l, pool)
	})
}

func (c *Client) onVolume(ctx context.Context, pool, name string, fn func(*golibvirt.Libvirt, golibvirt.StorageVol) error) error {
	return c.onPool(ctx, slowCall, pool, func(l *golibvirt.Libvirt, p golibvirt.StoragePool) error {
		volume, err := l.StorageVolLookupByName(p, name)
		if err != nil {
			return err
		}
		return fn(l, volume)
	})
}

// ListPools implements [vm.Storage].
func (c *Client) ListPools(ctx context.Context) ([]vm.Pool, error) {
	return ask(ctx, c, func(l *golibvirt.Libvirt) ([]vm.Pool, error) {
		refs, _, err := l.ConnectListAllStoragePools(1, 0)
		var pools []vm.Pool
		for _, ref := range refs {
			if pool, err := c.describePool(l, ref); err == nil {
				pools = append(pools, pool)
			} else if !hasCode(err, golibvirt.ErrNoStoragePool) { // It may have gone since the listing.
				return nil, err
			}
		}
		return pools, err
	})
}

// LookupPool implements [vm.Storage].
func (c *Client) LookupPool(ctx context.Context, name string) (pool vm.Pool, err error) {
	err = c.onPool(ctx, quickCall, name, func(l *golibvirt.Libvirt, p golibvirt.StoragePool) (err error) {
		pool, err = c.describePool(l, p)
		return err
	})
	return pool, err
}

func (c *Client) describePool(l *golibvirt.Libvirt, p golibvirt.StoragePool) (vm.Pool, error) {
	state, total, _, available, err := l.StoragePoolGetInfo(p)
	if err != nil {
		return vm.Pool{}, err
	}
	xml, err := l.StoragePoolGetXMLDesc(p, 0)
	if err != nil {
		return vm.Pool{}, err
	}
	var def libvirtxml.StoragePool
	pool := vm.Pool{Name: p.Name, Active: state == uint8(golibvirt.StoragePoolRunning), FreeBytes: int64(available), TotalBytes: int64(total)}
	if err = def.Unmarshal(xml); def.Target != nil {
		pool.Path = def.Target.Path
	}
	pool.Block = def.Type != "dir" && def.Type != "fs" && def.Type != "netfs"
	if pool.Active && !pool.Block {
		pool.FreeBytes = max(pool.FreeBytes-c.rootReserve(pool), 0)
	}
	return pool, err
}

// rootReserve returns the space that only root may fill, which libvirt counts
// as free. Of a file system that is out of sight it assumes ext4's 5%.
func (c *Client) rootReserve(pool vm.Pool) int64 {
	var fs syscall.Statfs_t
	if c.endpoint.transport == "unix" && syscall.Statfs(pool.Path, &fs) == nil && fs.Blocks*uint64(fs.Bsize) == uint64(pool.TotalBytes) {
		return int64((fs.Bfree - fs.Bavail) * uint64(fs.Bsize))
	}
	return pool.TotalBytes / 20
}

// DefinePool implements [vm.Storage].
func (c *Client) DefinePool(ctx context.Context, name, path string) error {
	xml, err := (&libvirtxml.StoragePool{Type: "dir", Name: name, Target: &libvirtxml.StoragePoolTarget{Path: path}}).Marshal()
	if err != nil {
		return err
	}
	return c.do(ctx, quickCall, func(l *golibvirt.Libvirt) error {
		pool, err := l.StoragePoolDefineXML(xml, 0)
		if err != nil {
			return err
		}
		return l.StoragePoolSetAutostart(pool, 1)
	})
}

// StartPool implements [vm.Storage].
func (c *Client) StartPool(ctx context.Context, name string) error {
	return c.onPool(ctx, slowCall, name, func(l *golibvirt.Libvirt, p golibvirt.StoragePool) error {
		xml, err := l.StoragePoolGetXMLDesc(p, 0)
		if err != nil {
			return err
		}
		// Building any other type of pool could format a device.
		var def libvirtxml.StoragePool
		if def.Unmarshal(xml) == nil && def.Type == "dir" {
			if err := l.StoragePoolBuild(p, 0); err != nil {
				return err
			}
		}
		return l.StoragePoolCreate(p, 0)
	})
}

// RemovePool implements [vm.Storage].
func (c *Client) RemovePool(ctx context.Context, name string) error {
	return c.onPool(ctx, quickCall, name, func(l *golibvirt.Libvirt, p golibvirt.StoragePool) error {
		if err := l.StoragePoolDestroy(p); err != nil && !hasCode(err, golibvirt.ErrOperationInvalid) {
			return err
		}
		return l.StoragePoolUndefine(p)
	})
}

// ListVolumes implements [vm.Storage].
func (c *Client) ListVolumes(ctx context.Context, pool string) (names []string, err error) {
	err = c.onPool(ctx, slowCall, pool, func(l *golibvirt.Libvirt, p golibvirt.StoragePool) error {
		if err := rescan(l, p); err != nil {
			return err
		}
		volumes, _, err := l.StoragePoolListAllVolumes(p, 1, 0)
		for _, volume := range volumes {
			names = append(names, volume.Name)
		}
		return err
	})
	return names, err
}

func rescan(l *golibvirt.Libvirt, p golibvirt.StoragePool) error {
	// libvirt refuses a scan while it builds a volume; its own list is current then.
	if err := l.StoragePoolRefresh(p, 0); !hasCode(err, golibvirt.ErrInternalError) {
		return err
	}
	return nil
}

// LookupVolume implements [vm.Storage].
func (c *Client) LookupVolume(ctx context.Context, pool, name string) (volume vm.Volume, err error) {
	err = c.onVolume(ctx, pool, name, func(l *golibvirt.Libvirt, v golibvirt.StorageVol) (err error) {
		volume, err = describeVolume(l, v)
		return err
	})
	return volume, err
}

func describeVolume(l *golibvirt.Libvirt, v golibvirt.StorageVol) (vm.Volume, error) {
	xml, err := l.StorageVolGetXMLDesc(v, 0)
	if err != nil {
		return vm.Volume{}, err
	}
	var def libvirtxml.StorageVolume
	if err := def.Unmarshal(xml); err != nil {
		return vm.Volume{}, err
	}
	volume := vm.Volume{Pool: v.Pool, Name: v.Name, Format: "raw", Block: def.Type == "block"}
	if def.Capacity != nil {
		volume.Bytes = int64(def.Capacity.Value) // libvirt answers in bytes.
	}
	if def.Physical != nil {
		volume.FileBytes = int64(def.Physical.Value)
	}
	if def.Target != nil {
		volume.Path = def.Target.Path
		if def.Target.Format != nil {
			volume.Format = def.Target.Format.Type
		}
	}
	return volume, nil
}

// CreateVolume implements [vm.Storage].
func (c *Client) CreateVolume(ctx context.Context, pool string, spec vm.NewVolume) (volume vm.Volume, err error) {
	def := libvirtxml.StorageVolume{
		Name:       spec.Name,
		Capacity:   &libvirtxml.StorageVolumeSize{Value: uint64(spec.Bytes)},
		Allocation: &libvirtxml.StorageVolumeSize{},
		Target:     &libvirtxml.StorageVolumeTarget{Format: &libvirtxml.StorageVolumeTargetFormat{Type: spec.Format}},
	}
	limit := slowCall
	var flags golibvirt.StorageVolCreateFlags
	if spec.Preallocate {
		def.Allocation, limit = def.Capacity, diskCall
		if spec.Format == "qcow2" {
			flags = golibvirt.StorageVolCreatePreallocMetadata
		}
	}
	xml, err := def.Marshal()
	if err != nil {
		return volume, err
	}
	err = c.onPool(ctx, limit, pool, func(l *golibvirt.Libvirt, p golibvirt.StoragePool) error {
		v, err := l.StorageVolCreateXML(p, xml, flags)
		if flags != 0 && hasCode(err, golibvirt.ErrInvalidArg) { // The test driver knows no flags.
			v, err = l.StorageVolCreateXML(p, xml, 0)
		}
		if err == nil {
			volume, err = describeVolume(l, v)
		}
		return err
	})
	return volume, err
}

// GrowVolume implements [vm.Storage].
func (c *Client) GrowVolume(ctx context.Context, pool, name string, bytes int64) error {
	return c.onVolume(ctx, pool, name, func(l *golibvirt.Libvirt, v golibvirt.StorageVol) error {
		return l.StorageVolResize(v, uint64(bytes), 0)
	})
}

// DeleteVolume implements [vm.Storage].
func (c *Client) DeleteVolume(ctx context.Context, pool, name string) error {
	return c.onVolume(ctx, pool, name, func(l *golibvirt.Libvirt, v golibvirt.StorageVol) error {
		return l.StorageVolDelete(v, 0)
	})
}
