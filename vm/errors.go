package vm

import (
	"errors"
	"fmt"
)

// Errors of a [Fleet] or a [Hypervisor] match one of these when the caller can
// act on the cause. Their text names the cause and holds no secret.
var (
	// ErrNotFound means that the machine, pool, volume or network does not exist.
	ErrNotFound = errors.New("not found")
	// ErrInvalid means that the request can never succeed as it stands.
	ErrInvalid = errors.New("invalid request")
	// ErrUnsupported means that this machine or hypervisor lacks the feature.
	ErrUnsupported = errors.New("not supported")
	// ErrConflict means that the present state rules the request out.
	ErrConflict = errors.New("conflict")
	// ErrUnavailable means that the hypervisor cannot be reached or did not
	// answer in time. A write that fails so may still have taken effect.
	ErrUnavailable = errors.New("the hypervisor is unavailable")
	// ErrNoSpace means that the storage pool or the state directory is too full.
	ErrNoSpace = errors.New("not enough space")
	// ErrImageServer means that an image's server failed or could not be
	// reached. An image that the server refuses is [ErrInvalid].
	ErrImageServer = errors.New("the image server failed")
)

// refusal is an error of one of the kinds above whose text stands on its own.
type refusal struct {
	kind error
	text string
}

func refuse(kind error, format string, args ...any) error {
	return &refusal{kind, fmt.Sprintf(format, args...)}
}

func (r *refusal) Error() string { return r.text }
func (r *refusal) Unwrap() error { return r.kind }
