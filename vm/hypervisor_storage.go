package vm

import (
	"context"
	"io"

	"github.com/vino-bmc/vino-bmc/vm/internal/storage"
)

// Storage manages directory pools and the volumes of any pool.
type Storage interface {
	ListPools(ctx context.Context) ([]Pool, error)
	LookupPool(ctx context.Context, name string) (Pool, error)
	// DefinePool defines a pool over a directory. It starts with the host.
	DefinePool(ctx context.Context, name, path string) error
	// StartPool creates the pool's directory if need be, and activates it.
	StartPool(ctx context.Context, name string) error
	// RemovePool stops and undefines a pool. Its files stay.
	RemovePool(ctx context.Context, name string) error
	// ListVolumes rescans an active pool and returns the names in it.
	ListVolumes(ctx context.Context, pool string) ([]string, error)
	LookupVolume(ctx context.Context, pool, name string) (Volume, error)
	// CreateVolume never overwrites: a name in use is [ErrConflict].
	CreateVolume(ctx context.Context, pool string, spec NewVolume) (Volume, error)
	// GrowVolume raises the capacity of a volume that no running guest uses.
	GrowVolume(ctx context.Context, pool, name string, bytes int64) error
	// UploadVolume fills a volume from r. A failure leaves part of it written.
	// A disk that fills at the very end is noticed only if the volume began empty.
	UploadVolume(ctx context.Context, pool, name string, r io.Reader) error
	DeleteVolume(ctx context.Context, pool, name string) error
	// ListOverlays rescans a directory, which need not have a pool, and returns
	// the path of the backing file of each file that has one, by that file's path.
	ListOverlays(ctx context.Context, dir string) (map[string]string, error)
	// ListSavedStates returns the snapshots and the managed saves of all domains.
	ListSavedStates(ctx context.Context) ([]SavedState, error)
}

// SavedState is a moment that a domain can return to.
type SavedState struct {
	// UUID and Domain are the domain's UUID and name.
	UUID, Domain string
	// Snapshot is the snapshot's name. It is empty for a managed save.
	Snapshot string
	// XML is a document that holds the definition of that moment.
	XML string
}

type (
	// Pool is a storage pool.
	Pool = storage.Pool
	// Volume is a file or block device in a pool.
	Volume = storage.Volume
	// NewVolume describes a volume to create.
	NewVolume = storage.NewVolume
)
