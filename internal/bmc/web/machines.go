package web

import (
	"errors"
	"maps"
	"net/http"
	"slices"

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

// fleetUpdate brings a page's copy of the fleet up to date. Each one is also the
// page's proof that what it shows is current.
type fleetUpdate struct {
	// Cursor is the next request's ?since.
	Cursor string `json:"cursor"`
	User   user   `json:"user"`
	// Machines has all that the caller sees if Whole is true, and otherwise those that have changed.
	Whole    bool      `json:"whole"`
	Machines []summary `json:"machines"`
	// Count is the size of the whole list. A copy that has more must be read anew.
	Count int `json:"count"`
	// Unreadable says, by UUID, why a machine's summary may be out of date.
	Unreadable map[string]string `json:"unreadable"`
	Downloads  []download        `json:"downloads"`
}

type download struct {
	UUID  string  `json:"id"`
	Slot  vm.Slot `json:"slot"`
	URL   string  `json:"url"`
	Bytes int64   `json:"bytes"`
	Total int64   `json:"total"`
}

func (d *Dashboard) listMachines(w http.ResponseWriter, r *http.Request, c caller.Caller) error {
	// This comes first, so that a change which falls between is sent again, not lost.
	changed, whole, cursor := d.changes.since(r.URL.Query().Get("since"), c.Account)
	machines, err := d.fleet.Machines()
	if err != nil {
		return err
	}
	update := fleetUpdate{
		Cursor: cursor, User: d.userOf(c), Whole: whole,
		Machines: []summary{}, Unreadable: map[string]string{}, Downloads: []download{},
	}
	for _, m := range machines {
		if !c.Sees(m.UUID) {
			continue
		}
		if update.Count++; whole || changed[m.UUID] {
			update.Machines = append(update.Machines, summarize(m, c))
		}
		if _, err := d.fleet.Machine(m.UUID); errors.Is(err, vm.ErrUnavailable) {
			update.Unreadable[m.UUID] = err.Error()
		}
	}
	for _, running := range d.fleet.Downloads() {
		if c.Sees(running.UUID) {
			update.Downloads = append(update.Downloads, download(running))
		}
	}
	return writeJSON(w, update)
}

// listRequests returns a machine's timeline.
func (d *Dashboard) listRequests(w http.ResponseWriter, r *http.Request, c caller.Caller) error {
	m, err := d.machine(c, r.PathValue("id"))
	if err != nil {
		return err
	}
	list := d.opts.Timelines.Of(m.UUID)
	for i, entry := range list {
		if mayQuoteBody(entry) && entry.User != c.Name && !c.Can(auth.ConfigureManager) {
			list[i].Message = ""
		}
	}
	return writeJSON(w, list)
}

// mayQuoteBody tells that a message may hold a secret that was sent by mistake.
// Credentials, privileges and the method are judged before the body is read.
func mayQuoteBody(e activity.Entry) bool {
	return e.Outcome != activity.Failed && e.Outcome != activity.Denied && e.Status != http.StatusMethodNotAllowed && e.Fault == ""
}
