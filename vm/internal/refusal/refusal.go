// Package refusal holds the kinds of error that vm exports, so that the
// packages below vm can return them too.
package refusal

import (
	"errors"
	"fmt"
)

// Package vm says what each kind means.
var (
	ErrNotFound    = errors.New("not found")
	ErrInvalid     = errors.New("invalid request")
	ErrUnsupported = errors.New("not supported")
	ErrConflict    = errors.New("conflict")
	ErrUnavailable = errors.New("the hypervisor is unavailable")
	ErrNoSpace     = errors.New("not enough space")
	ErrImageServer = errors.New("the image server failed")
)

// Error is an error of one of those kinds, made by vino-bmc and not by libvirt.
type Error struct {
	kind error
	text string
}

// New returns an error that matches kind, and whose text leaves kind's out.
func New(kind error, format string, args ...any) error {
	return &Error{kind, fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return e.text }
func (e *Error) Unwrap() error { return e.kind }
