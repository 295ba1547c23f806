package redfish

import (
	"sync"

	"github.com/vino-bmc/vino-bmc/vm"
)

// maxCachedSystems bounds the cache at about 50 MiB.
const maxCachedSystems = 16384

// systemCache keeps the encoded system of each machine's latest snapshot.
type systemCache struct {
	mu      sync.RWMutex
	entries map[string]cachedSystem // by UUID
}

type cachedSystem struct {
	snapshot *vm.Machine
	doc      *document
}

func (c *systemCache) get(m *vm.Machine) *document {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if e := c.entries[m.UUID]; e.snapshot == m {
		return e.doc
	}
	return nil
}

func (c *systemCache) put(m *vm.Machine, doc *document) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries == nil {
		c.entries = map[string]cachedSystem{}
	}
	// Evict at random: under round-robin polling, LRU would never hit.
	for uuid := range c.entries {
		if len(c.entries) < maxCachedSystems {
			break
		}
		delete(c.entries, uuid)
	}
	c.entries[m.UUID] = cachedSystem{m, doc}
}

// forget releases the entry of a snapshot that has been replaced or removed.
func (c *systemCache) forget(e vm.Event) {
	if e.Before != nil && e.Before != e.After {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.entries, e.Before.UUID)
	}
}
