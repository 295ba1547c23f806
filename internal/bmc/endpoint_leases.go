package bmc

import (
	"maps"
	"slices"
	"time"

	"github.com/vino-bmc/vino-bmc/internal/statefile"
	"github.com/vino-bmc/vino-bmc/ipam"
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
type endpointLeases struct {
	Version  int                      `json:"version"`
	Held     map[string]ipam.Endpoint `json:"machines"`
	Departed map[string]time.Time     `json:"departed,omitempty"`
}

func loadLeases(path string) (endpointLeases, error) {
	l := endpointLeases{Version: leasesVersion}
	err := statefile.Load(path, leasesVersion, &l)
	return l, err
}

// next returns the leases once these machines are the ones that exist.
func (l endpointLeases) next(from ipam.EndpointRange, machines []string, reserved []ipam.Endpoint, now time.Time) endpointLeases {
	next := endpointLeases{Version: leasesVersion, Held: map[string]ipam.Endpoint{}, Departed: map[string]time.Time{}}
	for uuid, e := range l.Held {
		next.Held[uuid], next.Departed[uuid] = e, now
	}
	maps.Copy(next.Departed, l.Departed)
	for _, uuid := range machines {
		delete(next.Departed, uuid)
	}
	leftOut := from.Lease(next.Held, machines, reserved...)
	longestGone := slices.SortedFunc(maps.Keys(next.Departed), func(a, b string) int { return next.Departed[a].Compare(next.Departed[b]) })
	for _, uuid := range longestGone {
		if len(leftOut) == 0 && now.Sub(next.Departed[uuid]) < keepDeparted {
			break
		}
		delete(next.Held, uuid)
		delete(next.Departed, uuid)
		leftOut = from.Lease(next.Held, leftOut, reserved...)
	}
	return next
}

func (l endpointLeases) equal(o endpointLeases) bool {
	return maps.Equal(l.Held, o.Held) && maps.EqualFunc(l.Departed, o.Departed, time.Time.Equal)
}
