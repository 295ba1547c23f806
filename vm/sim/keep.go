package sim

import (
	"fmt"
	"log/slog"
	"maps"
	"reflect"
	"sync"
	"time"

	"github.com/vino-bmc/vino-bmc/internal/statefile"
)

const (
	// A burst of changes makes one write.
	minSavePause = 100 * time.Millisecond
	// saveShare keeps the saving of a large host to a tenth of a processor.
	saveShare = 10
	// saveRetry is the pause after a failure, such as a full disk.
	saveRetry = 10 * time.Second
)

// Keep restores the host from a file, if there is one, and from then on saves
// each change there within moments. stop saves for the last time. Call it on a
// host that has not been used yet.
//
// Of [Options.Machines], those that the file has but the options no longer ask
// for stay in the file, unseen.
func (h *Host) Keep(path string) (stop func() error, err error) {
	var stored storedHost
	if err := statefile.Load(path, storedVersion, &stored); err != nil {
		return nil, fmt.Errorf("%w; remove it to start with new machines", err)
	}
	h.kept.Store(true)
	k := &keeper{host: h, path: path}
	if k.unseen, err = h.restore(stored); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if err := k.save(); err != nil {
		return nil, err
	}
	done := make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() { k.follow(done) })
	return sync.OnceValue(func() error {
		close(done)
		running.Wait()
		return k.save()
	}), nil
}

func (h *Host) touch() {
	select {
	case h.touched <- struct{}{}:
	default:
	}
}

type keeper struct {
	host   *Host
	path   string
	unseen map[string]storedDomain
	last   storedHost
}

func (k *keeper) follow(done <-chan struct{}) {
	for {
		select {
		case <-done:
			return
		case <-k.host.touched:
		}
		began := time.Now()
		err := k.save()
		pause := max(minSavePause, saveShare*time.Since(began))
		if err != nil {
			slog.Error("cannot save the simulated machines", "error", err)
			pause = saveRetry
			k.host.touch()
		}
		select {
		case <-done:
			return
		case <-time.After(pause):
		}
	}
}

func (k *keeper) save() error {
	stored := k.host.store()
	maps.Copy(stored.Domains, k.unseen)
	if reflect.DeepEqual(stored, k.last) {
		return nil
	}
	if err := statefile.Save(k.path, stored); err != nil {
		return err
	}
	k.last = stored
	return nil
}
