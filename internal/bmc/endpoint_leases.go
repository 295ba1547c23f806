package bmc

import (
	"maps"
	"slices"
	"time"

	"github.com/vino-bmc/vino-bmc/internal/statefile"
	"github.com/vino-bmc/vino-bmc/ipam"
	"github.com/vino-bmc/vino-bmc/vm"
)

const (
	leasesFile    = "endpoints.json"
	leasesVersion = 1
	// keepDeparted bounds the file where machines come and go in a large range.
	keepDeparted = 90 * 24 * time.Hour
)

// endpointLeases says which endpoint of the server's range each machine has, by
// UUID. A machine that is gone keeps its own until the range has no other left:
// it may be defined again, and clients may still send its commands there.
// Those clients also mean a new machine of its name, which so takes it over.
type endpointLeases struct {
	Version  int                      `json:"version"`
	Held     map[string]ipam.Endpoint `json:"machines"`
	Names    map[string]string        `json:"names,omitempty"`
	Departed map[string]time.Time     `json:"departed,omitempty"`
}

func loadLeases(path string) (endpointLeases, error) {
	l := endpointLeases{Version: leasesVersion}
	err := statefile.Load(path, leasesVersion, &l)
	return l, err
}

// next returns the leases once these machines are the ones that exist.
func (l endpointLeases) next(from ipam.EndpointRange, machines []*vm.Machine, reserved []ipam.Endpoint, now time.Time) endpointLeases {
	next := endpointLeases{Version: leasesVersion, Held: map[string]ipam.Endpoint{}, Names: map[string]string{}, Departed: map[string]time.Time{}}
	for uuid, e := range l.Held {
		next.Held[uuid], next.Names[uuid], next.Departed[uuid] = e, l.Names[uuid], now
	}
	maps.Copy(next.Departed, l.Departed)
	uuids := make([]string, len(machines))
	for i, m := range machines {
		uuids[i], next.Names[m.UUID] = m.UUID, m.Name
		delete(next.Departed, m.UUID)
	}
	next.passToNamesakes(machines)
	leftOut := from.Lease(next.Held, uuids, reserved...)
	for _, uuid := range next.longestGone() {
		if len(leftOut) == 0 && now.Sub(next.Departed[uuid]) < keepDeparted {
			break
		}
		delete(next.Held, uuid)
		delete(next.Departed, uuid)
		leftOut = from.Lease(next.Held, leftOut, reserved...)
	}
	maps.DeleteFunc(next.Names, func(uuid, _ string) bool {
		_, held := next.Held[uuid]
		return !held
	})
	return next
}

func (l endpointLeases) longestGone() []string {
	return slices.SortedFunc(maps.Keys(l.Departed), func(a, b string) int { return l.Departed[a].Compare(l.Departed[b]) })
}

// passToNamesakes gives a machine that has no endpoint that of the last departed one of its name.
func (l endpointLeases) passToNamesakes(machines []*vm.Machine) {
	gone := map[string]string{}
	for _, uuid := range l.longestGone() {
		gone[l.Names[uuid]] = uuid
	}
	for _, m := range machines {
		if _, held := l.Held[m.UUID]; !held && gone[m.Name] != "" {
			l.Held[m.UUID] = l.Held[gone[m.Name]]
			delete(l.Held, gone[m.Name])
			delete(l.Departed, gone[m.Name])
		}
	}
}

func (l endpointLeases) equal(o endpointLeases) bool {
	return maps.Equal(l.Held, o.Held) && maps.Equal(l.Names, o.Names) && maps.EqualFunc(l.Departed, o.Departed, time.Time.Equal)
}
