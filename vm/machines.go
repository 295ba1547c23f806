package vm

import "context"

// Machines is what a BMC's protocols need of a [Fleet], whose methods say what
// each must do. Later releases may add methods, so to change a behaviour, embed
// a fleet and override one.
type Machines interface {
	Machines() ([]*Machine, error)
	Machine(uuidOrName string) (*Machine, error)
	Subscribe(func(Event)) (cancel func())

	Power(ctx context.Context, id string, action PowerAction) error
	Update(ctx context.Context, id string, change Change) error
	Insert(ctx context.Context, id string, slot Slot, image Image) error
	Eject(ctx context.Context, id string, slot Slot) error

	DiskSizes(ctx context.Context, id string) (map[string]int64, error)
	CreateVolume(ctx context.Context, id string, spec VolumeSpec) (Disk, error)
	DeleteVolume(ctx context.Context, id, diskID string) error
}
