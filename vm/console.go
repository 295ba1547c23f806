package vm

import (
	"context"
	"image"
	"io"
)

// Screenshot returns what a running machine's display shows.
func (f *Fleet) Screenshot(ctx context.Context, id string) (image.Image, error) {
	uuid, err := f.running(id)
	if err != nil {
		return nil, err
	}
	return f.hv.Screenshot(ctx, uuid)
}

// Console connects to a running machine's serial port. If another client has it,
// force takes it away, and otherwise the error is [ErrConflict]. The stream ends
// when the guest's process does, as in a restart.
func (f *Fleet) Console(ctx context.Context, id string, force bool) (io.ReadWriteCloser, error) {
	uuid, err := f.running(id)
	if err != nil {
		return nil, err
	}
	return f.hv.OpenConsole(ctx, uuid, force)
}

func (f *Fleet) running(id string) (uuid string, err error) {
	m, err := f.Machine(id)
	if err != nil {
		return "", err
	}
	if m.Power == PowerOff {
		return "", refuse(ErrConflict, "%s is off", m.Name)
	}
	return m.UUID, nil
}
