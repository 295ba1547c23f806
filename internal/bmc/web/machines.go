package web

import (
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/vino-bmc/vino-bmc/auth"
	"github.com/vino-bmc/vino-bmc/internal/activity"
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

func summarize(m *vm.Machine, c caller.Caller) summary {
	s := summary{
		ID: m.UUID, Name: m.Name, Power: m.Power,
		Target: m.Boot.Target, Override: m.Boot.Override, Mode: m.Firmware.Mode,
		Media: []string{}, NICs: []nic{},
	}
	for _, slot := range slices.Sorted(maps.Keys(m.Media)) {
		s.Media = append(s.Media, c.ImageURL(m.Media[slot].URL))
	}
	for _, n := range m.NICs {
		s.NICs = append(s.NICs, nic{n.MAC, n.Address})
	}
	return s
}

// listMachines lists all that the caller sees or, with ?only=UUID,UUID, those of them
// that still exist.
func (d *Dashboard) listMachines(w http.ResponseWriter, r *http.Request, c caller.Caller) error {
	machines, err := d.fleet.Machines()
	if err != nil {
		return err
	}
	query, named := r.URL.Query(), map[string]bool{}
	for id := range strings.SplitSeq(query.Get("only"), ",") {
		named[id] = true
	}
	list := []summary{}
	for _, m := range machines {
		if (named[m.UUID] || !query.Has("only")) && c.Sees(m.UUID) {
			list = append(list, summarize(m, c))
		}
	}
	return writeJSON(w, list)
}

// listRequests returns a machine's timeline.
func (d *Dashboard) listRequests(w http.ResponseWriter, r *http.Request, c caller.Caller) error {
	m, err := d.machine(c, r.PathValue("id"))
	if err != nil {
		return err
	}
	list := d.opts.Timelines.Of(m.UUID)
	for i, entry := range list {
		// A refusal may quote the body, and with it a secret that was sent by mistake.
		quotes := entry.Outcome != activity.Failed && entry.Fault == ""
		if quotes && entry.User != c.Name && !c.Can(auth.ConfigureManager) {
			list[i].Message = ""
		}
	}
	return writeJSON(w, list)
}
