// Package statedir keeps servers that share a state directory apart, and checks
// that the directory can be written.
//
// A server reads its accounts, subscriptions and certificate once and then
// rewrites them from memory, so only one server at a time may own a directory.
// The owner locks the directory itself, which works on a full or read-only disk
// too. Locks end with their process, so a crash leaves nothing to clean up.
package statedir

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/vino-bmc/vino-bmc/internal/statefile"
)

// serverFile has a shared lock from each running server. Its text names the
// owner, and is removed when the owner begins to stop.
const serverFile = "server.lock"

const (
	retryInterval = 20 * time.Millisecond
	// signalWait lets an owner that was told to stop just now notice it.
	signalWait = time.Second
	// stopWait is longer than a server takes to finish its requests.
	stopWait = time.Minute
)

// ErrInUse means that another server owns the directory.
var ErrInUse = errors.New("in use by another server")

// Own creates dir and makes the server at address its owner. While ctx lasts,
// another server is refused with [ErrInUse]. Between the end of ctx and release,
// another server waits for the directory instead.
func Own(ctx context.Context, dir, address string) (release func(), _ error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(dir, flock.SetFlag(os.O_RDONLY))
	if err := await(ctx, lock); err != nil {
		return nil, err
	}
	// Without the text, a second server is still refused, only later.
	path := filepath.Join(dir, serverFile)
	_ = os.WriteFile(path, fmt.Appendf(nil, "process %d, at %s\n", os.Getpid(), address), 0o600)
	stopping, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	context.AfterFunc(stopping, func() {
		_ = os.Truncate(path, 0)
		close(done)
	})
	return func() {
		cancel()
		<-done
		lock.Close()
	}, nil
}

// await takes the lock. It waits only for a holder that is stopping.
func await(ctx context.Context, lock *flock.Flock) error {
	dir := lock.Path()
	for waited := time.Duration(0); ; waited += retryInterval {
		if locked, err := lock.TryLock(); err != nil {
			return fmt.Errorf("locking the state directory %s: %w", dir, err)
		} else if locked {
			return nil
		}
		switch owner, _ := os.ReadFile(filepath.Join(dir, serverFile)); {
		case waited >= signalWait && len(owner) > 0:
			return fmt.Errorf("the state directory %s is %w (%s)", dir, ErrInUse, strings.TrimSpace(string(owner)))
		case waited >= stopWait:
			return fmt.Errorf("the state directory %s is %w", dir, ErrInUse)
		case waited == signalWait:
			slog.Info("waiting for the server that has the state directory to stop", "dir", dir)
		}
		select {
		case <-time.After(retryInterval):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// MarkServed makes [Served] true until unmark is called, whether or not the
// caller owns dir. It does nothing where dir cannot be written.
func MarkServed(dir string) (unmark func()) {
	lock := flock.New(filepath.Join(dir, serverFile))
	if os.MkdirAll(dir, 0o700) == nil {
		_ = lock.RLock()
		_ = statefile.Share(lock.Path())
	}
	return func() { lock.Close() }
}

// Served reports whether a server runs on dir. It creates nothing.
func Served(dir string) bool {
	lock := flock.New(filepath.Join(dir, serverFile), flock.SetFlag(os.O_RDWR))
	defer lock.Close()
	locked, err := lock.TryLock()
	return err == nil && !locked
}

// ForAddress returns the folder of dir that belongs to the server at a host and port.
func ForAddress(dir, address string) string {
	// Tools such as scp and docker take a colon in a path for a separator.
	return filepath.Join(dir, "servers", strings.NewReplacer("[", "", "]", "", ":", "_").Replace(address))
}
