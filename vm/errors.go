package vm

import "github.com/vino-bmc/vino-bmc/vm/internal/refusal"

// Errors of a [Fleet] or a [Hypervisor] match one of these when the caller can
// act on the cause. Their text names the cause and holds no secret.
var (
	// ErrNotFound means that the machine, pool, volume or network does not exist.
	ErrNotFound = refusal.ErrNotFound
	// ErrInvalid means that the request can never succeed as it stands.
	ErrInvalid = refusal.ErrInvalid
	// ErrUnsupported means that this machine or hypervisor lacks the feature.
	ErrUnsupported = refusal.ErrUnsupported
	// ErrConflict means that the present state rules the request out.
	ErrConflict = refusal.ErrConflict
	// ErrUnavailable means that the hypervisor cannot be reached or did not
	// answer in time. A write that fails so may still have taken effect.
	ErrUnavailable = refusal.ErrUnavailable
	// ErrNoSpace means that the storage pool or the state directory is too full.
	ErrNoSpace = refusal.ErrNoSpace
	// ErrImageServer means that an image's server failed or could not be
	// reached. An image that the server refuses is [ErrInvalid].
	ErrImageServer = refusal.ErrImageServer
)

func refuse(kind error, format string, args ...any) error { return refusal.New(kind, format, args...) }
