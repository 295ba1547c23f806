package libvirt

import (
	"context"
	"crypto/rand"
	"errors"
	"path"

	golibvirt "github.com/digitalocean/go-libvirt"
	"libvirt.org/go/libvirtxml"

	"github.com/vino-bmc/vino-bmc/vm"
)

// ListOverlays implements [vm.Storage]. libvirt reads files only through an
// active pool, so a directory without one has one for the time of the call.
func (c *Client) ListOverlays(ctx context.Context, dir string) (bases map[string]string, err error) {
	pools, err := c.ListPools(ctx)
	if err != nil {
		return nil, err
	}
	var known vm.Pool
	for _, pool := range pools {
		if !pool.Block && path.Clean(pool.Path) == dir {
			known = pool
		}
	}
	err = c.do(ctx, slowCall, func(l *golibvirt.Libvirt) error {
		pool, err := openDir(l, dir, known)
		if !known.Active && hasReply(err) && !poolChanged(err) {
			return nil // What libvirt cannot open, no guest can.
		} else if err != nil {
			return err
		}
		bases, err = readBases(l, pool)
		if !known.Active {
			err = errors.Join(err, l.StoragePoolDestroy(pool))
		}
		return err
	})
	return bases, err
}

// poolChanged tells that someone else made, started or removed the pool meanwhile.
func poolChanged(err error) bool {
	return hasCode(err, golibvirt.ErrOperationFailed) || hasCode(err, golibvirt.ErrOperationInvalid) || hasCode(err, golibvirt.ErrNoStoragePool)
}

// openDir returns a freshly scanned pool over dir.
func openDir(l *golibvirt.Libvirt, dir string, known vm.Pool) (golibvirt.StoragePool, error) {
	if known.Name != "" {
		pool, err := l.StoragePoolLookupByName(known.Name)
		if err != nil {
			return pool, err
		} else if known.Active {
			return pool, rescan(l, pool)
		}
		// Starting and stopping any other kind of pool would mount and unmount it.
		var def libvirtxml.StoragePool
		if xml, err := l.StoragePoolGetXMLDesc(pool, 0); err != nil {
			return pool, err
		} else if def.Unmarshal(xml) == nil && def.Type == "dir" {
			return pool, l.StoragePoolCreate(pool, 0)
		}
	}
	def := libvirtxml.StoragePool{Type: "dir", Name: "vino-scan-" + rand.Text()[:8], Target: &libvirtxml.StoragePoolTarget{Path: dir}}
	xml, err := def.Marshal()
	if err != nil {
		return golibvirt.StoragePool{}, err
	}
	return l.StoragePoolCreateXML(xml, 0)
}

func readBases(l *golibvirt.Libvirt, pool golibvirt.StoragePool) (map[string]string, error) {
	volumes, _, err := l.StoragePoolListAllVolumes(pool, 1, 0)
	if err != nil {
		return nil, err
	}
	bases := map[string]string{}
	for _, v := range volumes {
		xml, err := l.StorageVolGetXMLDesc(v, 0)
		if hasReply(err) && !poolChanged(err) {
			continue // It is gone, or not the daemon's to read.
		} else if err != nil {
			return nil, err
		}
		var def libvirtxml.StorageVolume
		if err := def.Unmarshal(xml); err != nil {
			return nil, err
		}
		if def.Target != nil && def.BackingStore != nil && def.BackingStore.Path != "" {
			bases[def.Target.Path] = path.Clean(def.BackingStore.Path)
		}
	}
	return bases, nil
}
