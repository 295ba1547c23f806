package sushy

import (
	"context"
	"errors"
	"log/slog"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/vino-bmc/vino-bmc/redfish"
	"github.com/vino-bmc/vino-bmc/vm"
)

// A storageKey names one storage of one system.
type storageKey struct{ system, id string }

// A poolVolume is the libvirt volume behind an entry of VOLUMES.
type poolVolume struct {
	storage    storageKey
	id         string
	pool, name string
	bytes      int64
}

func (c *Config) readStorage(s *settings) {
	c.Redfish.Profile.Storage = map[string][]redfish.Storage{}
	for system, items := range s.key("STORAGE").entries() {
		for _, item := range items.items() {
			readSubsystem(c.storage(storageKey{strings.ToLower(system.text()), item.required("Id").label()}), item)
		}
	}
	for key, items := range s.key("DRIVES").entries() {
		storage := c.storage(readStorageKey(key))
		for _, item := range items.items() {
			d := drive(storage, item.required("Id").label())
			d.Name, d.Protocol = item.field("Name").text(), item.field("Protocol").text()
			d.CapacityBytes = item.field("CapacityBytes").count(math.MaxInt64)
		}
	}
	for key, items := range s.key("VOLUMES").entries() {
		for _, item := range items.items() {
			c.readVolume(readStorageKey(key), item)
		}
	}
}

func readStorageKey(key setting) storageKey {
	if pair, _ := key.data.(list); len(pair) != 2 {
		key.fail("must be a pair of a system's UUID and a storage's id")
		return storageKey{}
	}
	pair := key.items()
	return storageKey{strings.ToLower(pair[0].text()), pair[1].label()}
}

// storage adds what is missing: drives and volumes never needed an entry in STORAGE.
func (c *Config) storage(key storageKey) *redfish.Storage {
	all := c.Redfish.Profile.Storage
	i := slices.IndexFunc(all[key.system], func(s redfish.Storage) bool { return s.ID == key.id })
	if i < 0 {
		i = len(all[key.system])
		all[key.system] = append(all[key.system], redfish.Storage{ID: key.id})
	}
	return &all[key.system][i]
}

func drive(storage *redfish.Storage, id string) *redfish.Drive {
	i := slices.IndexFunc(storage.Drives, func(d redfish.Drive) bool { return d.ID == id })
	if i < 0 {
		i = len(storage.Drives)
		storage.Drives = append(storage.Drives, redfish.Drive{ID: id})
	}
	return &storage.Drives[i]
}

func readSubsystem(storage *redfish.Storage, item setting) {
	storage.Name = item.field("Name").text()
	for i, controller := range item.field("StorageControllers").items() {
		id := controller.field("MemberId").label()
		if id == "" {
			id = strconv.Itoa(i)
		}
		storage.Controllers = append(storage.Controllers, redfish.StorageController{
			ID: id, Name: controller.field("Name").text(), SpeedGbps: controller.field("SpeedGbps").number(),
		})
	}
	for _, id := range item.field("Drives").items() {
		drive(storage, id.label())
	}
}

func (c *Config) readVolume(key storageKey, item setting) {
	v := redfish.Volume{
		ID:            item.required("Id").label(),
		Name:          item.field("Name").text(),
		Type:          item.field("VolumeType").text(),
		CapacityBytes: item.required("CapacityBytes").count(math.MaxInt64),
	}
	storage := c.storage(key)
	storage.Volumes = append(storage.Volumes, v)
	c.volumes = append(c.volumes, poolVolume{
		storage: key, id: v.ID, bytes: v.CapacityBytes,
		pool: item.field("libvirtPoolName").textOr(c.Fleet.MediaPool),
		name: item.required("libvirtVolName").text(),
	})
}

// createVolumes makes the missing volumes of the systems that exist, and then of
// each that appears. Entries for others, such as a sample's, leave the host alone.
func (c *Config) createVolumes(ctx context.Context, hypervisor vm.Storage, fleet *vm.Fleet) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	appeared := make(chan struct{}, 1)
	unsubscribe := fleet.Subscribe(func(e vm.Event) {
		if e.Before == nil {
			select {
			case appeared <- struct{}{}:
			default:
			}
		}
	})
	waiting, failed := createForExisting(ctx, hypervisor, fleet, c.volumes)
	// One that cannot be had never stopped sushy-emulator, so it is only not listed.
	for _, v := range failed {
		storage := c.storage(v.storage)
		storage.Volumes = slices.DeleteFunc(storage.Volumes, func(listed redfish.Volume) bool { return listed.ID == v.id })
	}
	var creator sync.WaitGroup
	creator.Go(func() {
		defer unsubscribe()
		for len(waiting) > 0 {
			select {
			case <-appeared:
				waiting, _ = createForExisting(ctx, hypervisor, fleet, waiting)
			case <-ctx.Done():
				return
			}
		}
	})
	return func() { cancel(); creator.Wait() }
}

func createForExisting(ctx context.Context, hypervisor vm.Storage, fleet *vm.Fleet, volumes []poolVolume) (waiting, failed []poolVolume) {
	for _, v := range volumes {
		if m, err := fleet.Machine(v.storage.system); err != nil || m.UUID != v.storage.system {
			waiting = append(waiting, v)
		} else if err := v.create(ctx, hypervisor, fleet); err != nil {
			slog.Warn("cannot create a volume", "pool", v.pool, "volume", v.name, "error", err)
			failed = append(failed, v)
		}
	}
	return waiting, failed
}

func (v poolVolume) create(ctx context.Context, hypervisor vm.Storage, fleet *vm.Fleet) error {
	pool, err := fleet.Pool(ctx, v.pool)
	if err != nil {
		return err
	}
	_, err = hypervisor.LookupVolume(ctx, pool.Name, v.name)
	if errors.Is(err, vm.ErrNotFound) {
		_, err = hypervisor.CreateVolume(ctx, pool.Name, vm.NewVolume{Name: v.name, Format: "raw", Bytes: v.bytes})
	}
	return err
}
