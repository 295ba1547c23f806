package sushy

import (
	"fmt"
	"log/slog"
	"maps"
	"path/filepath"
	"sync"

	"github.com/vino-bmc/vino-bmc/internal/statefile"
	"github.com/vino-bmc/vino-bmc/vm"
)

// fakeMemory keeps the state of the fake systems that clients have changed
// across restarts. The zero value keeps nothing.
type fakeMemory struct {
	path string

	mu     sync.Mutex
	byUUID map[string]fakeState
}

const fakeFileVersion = 1

// fakeFile is the stored form of a [fakeMemory].
type fakeFile struct {
	Version int                  `json:"version"`
	Systems map[string]fakeState `json:"systems"`
}

func loadFakeMemory(dir string) (*fakeMemory, error) {
	path := filepath.Join(dir, "fake-systems.json")
	var file fakeFile
	if err := statefile.Load(path, fakeFileVersion, &file); err != nil {
		return nil, fmt.Errorf("%w; remove it to start from the configuration", err)
	}
	m := &fakeMemory{path: path, byUUID: file.Systems}
	if m.byUUID == nil {
		m.byUUID = map[string]fakeState{}
	}
	return m, nil
}

func (m *fakeMemory) recall(system fakeSystem) fakeState {
	if state, saved := m.byUUID[system.uuid]; saved {
		return state
	}
	return system.initial
}

// follow saves in the background, where a burst of changes makes one write.
func (m *fakeMemory) follow(fleet *vm.Fleet) (stop func()) {
	if m.path == "" {
		return func() {}
	}
	changed := make(chan struct{}, 1)
	unsubscribe := fleet.Subscribe(func(e vm.Event) {
		if e.Before == nil || e.After == nil || stateOf(e.Before) == stateOf(e.After) {
			return
		}
		m.mu.Lock()
		defer m.mu.Unlock()
		m.byUUID[e.After.UUID] = stateOf(e.After)
		select {
		case changed <- struct{}{}:
		default:
		}
	})
	var saver sync.WaitGroup
	saver.Go(func() {
		for range changed {
			if err := m.save(); err != nil {
				slog.Error("cannot save the fake systems", "error", err)
			}
		}
	})
	return func() {
		unsubscribe()
		close(changed)
		saver.Wait()
	}
}

func (m *fakeMemory) save() error {
	m.mu.Lock()
	file := fakeFile{fakeFileVersion, maps.Clone(m.byUUID)}
	m.mu.Unlock()
	return statefile.Save(m.path, file)
}
