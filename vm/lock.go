package vm

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"github.com/vino-bmc/vino-bmc/internal/statefile"
)

// lockWait bounds the wait for a machine, below the minute that Ironic allows a request.
const lockWait = 50 * time.Second

// lockForWrite also shuts out other processes that share the state directory,
// such as an apply beside a running server.
func (f *Fleet) lockForWrite(ctx context.Context, uuid string) (func(), error) {
	busy := refuse(ErrUnavailable, "the machine is still busy with earlier requests")
	ctx, cancel := context.WithTimeoutCause(ctx, lockWait, busy)
	defer cancel()
	unlock, err := f.locks.Lock(ctx, uuid)
	if err != nil || f.opts.StateDir == "" {
		return unlock, err
	}
	release, err := lockFile(ctx, filepath.Join(f.opts.StateDir, "locks", uuid))
	if err != nil {
		unlock()
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
			return nil, refuse(ErrNoSpace, "the disk of the state directory is full")
		}
		return nil, fmt.Errorf("locking the machine: %w", err)
	}
	return func() { release(); unlock() }, nil
}

// lockFile removes its file on release, since CI defines new UUIDs for ever.
// So a lock counts only if its file is still the one at the path.
func lockFile(ctx context.Context, path string) (release func(), _ error) {
	if err := statefile.MakeFolder(filepath.Dir(path)); err != nil {
		return nil, err
	}
	for {
		file := flock.New(path, flock.SetPermissions(0o644))
		if _, err := file.TryLockContext(ctx, 5*time.Millisecond); err != nil {
			return nil, err
		}
		held, _ := file.Stat()
		if current, _ := os.Stat(path); os.SameFile(held, current) {
			_ = statefile.Share(path) // The lock holds either way.
			return func() { os.Remove(path); file.Close() }, nil
		}
		file.Close()
	}
}
