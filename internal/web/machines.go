package web

import (
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/vino-bmc/vino-bmc/internal/caller"
	"github.com/vino-bmc/vino-bmc/vm"
)

// summary is a row of the fleet's list. Redfish spreads the same facts over
// seven or more resources, too many to fetch for thousands of machines.
type summary struct {
	ID       string        `json:"id"`
	Name     string        `json:"name"`
	Power    vm.PowerState `json:"power"`
	Target   vm.BootTarget `json:"target"`
	Override vm.Override   `json:"override"`
	Mode     vm.BootMode   `json:"mode"`
	// Media holds the URLs of the inserted images; one may be unknown, and empty.
	Media []string `json:"media"`
	NICs  []nic    `json:"nics"`
}

type nic struct {
	MAC     string `json:"mac"`
	Address string `json:"address,omitempty"`
}

func summarize(m *vm.Machine) summary {
	s := summary{
		ID: m.UUID, Name: m.Name, Power: m.Power,
		Target: m.Boot.Target, Override: m.Boot.Override, Mode: m.Firmware.Mode,
		Media: []string{}, NICs: []nic{},
	}
	for _, slot := range slices.Sorted(maps.Keys(m.Media)) {
		s.Media = append(s.Media, m.Media[slot].URL)
	}
	for _, n := range m.NICs {
		s.NICs = append(s.NICs, nic{n.MAC, n.Address})
	}
	return s
}

// listMachines lists all that the caller sees or, with ?only=a,b, those of them
// that still exist.
func (d *Dashboard) listMachines(w http.ResponseWriter, r *http.Request, c caller.Caller) error {
	machines, err := d.fleet.Machines()
	if query := r.URL.Query(); err == nil && query.Has("only") {
		machines, err = d.existing(strings.Split(query.Get("only"), ","))
	}
	if err != nil {
		return err
	}
	list := []summary{}
	for _, m := range machines {
		if c.Sees(m.UUID) {
			list = append(list, summarize(m))
		}
	}
	return writeJSON(w, list)
}

func (d *Dashboard) existing(ids []string) (machines []*vm.Machine, _ error) {
	for _, id := range ids {
		if m, err := d.fleet.Machine(id); err == nil {
			machines = append(machines, m)
		} else if !errors.Is(err, vm.ErrNotFound) {
			return nil, err
		}
	}
	return machines, nil
}
