package redfish

import (
	"sync"

	"github.com/vino-bmc/vino-bmc/redfish/internal/odata"
	"github.com/vino-bmc/vino-bmc/vm"
)

// maxCachedSystems bounds the cache at about 50 MiB.
const maxCachedSystems = 16384

// systemCache keeps the encoded system of each snapshot. Snapshots never change.
type systemCache struct {
	mu   sync.RWMutex
	docs map[*vm.Machine]cachedSystem
}

type cachedSystem struct {
	doc *odata.Document
	// serialOverLANPort is the one thing in doc that can change without a new snapshot.
	serialOverLANPort int
}

func (c *systemCache) get(m *vm.Machine) cachedSystem {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.docs[m]
}

func (c *systemCache) put(m *vm.Machine, system cachedSystem) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.docs == nil {
		c.docs = map[*vm.Machine]cachedSystem{}
	}
	// Evict at random: under round-robin polling, LRU would never hit.
	for other := range c.docs {
		if len(c.docs) < maxCachedSystems {
			break
		}
		delete(c.docs, other)
	}
	c.docs[m] = system
}

func (c *systemCache) remove(m *vm.Machine) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.docs, m)
}

// forget releases the entry of a snapshot that has been replaced or removed.
func (c *systemCache) forget(e vm.Event) {
	if e.Before != e.After {
		c.remove(e.Before)
	}
}
