package sim

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/vino-bmc/vino-bmc/internal/statefile"
	"github.com/vino-bmc/vino-bmc/vm"
)

const storedVersion = 1

// storedHost is the file of [Host.Keep].
type storedHost struct {
	Version int `json:"version"`
	// Domains are by UUID, folders by path, and networks by name.
	Domains   map[string]storedDomain  `json:"domains"`
	Folders   map[string]storedFolder  `json:"folders,omitempty"`
	Networks  map[string]storedNetwork `json:"networks,omitempty"`
	Variables map[string]int           `json:"variables,omitempty"`
	Written   map[string]string        `json:"written,omitempty"`
}

type storedDomain struct {
	Name      string            `json:"name"`
	Ready     bool              `json:"ready,omitempty"`
	Saved     string            `json:"saved,omitempty"`
	Live      string            `json:"live,omitempty"`
	Memory    string            `json:"memory,omitempty"`
	Snapshots map[string]string `json:"snapshots,omitempty"`
	Run       int               `json:"run,omitempty"`
	Paused    bool              `json:"paused,omitempty"`
	Autostart bool              `json:"autostart,omitempty"`
	Guest     storedGuest       `json:"guest,omitzero"`
}

type storedGuest struct {
	StoppedItself bool `json:"stoppedItself,omitempty"`
	// An empty order differs from none.
	Order         []string   `json:"order,omitzero"`
	FirmwareOrder []string   `json:"firmwareOrder,omitzero"`
	InFirmware    bool       `json:"inFirmware,omitempty"`
	Boot          storedBoot `json:"boot,omitzero"`
	Lines         []string   `json:"lines,omitempty"`
	Memory        string     `json:"memory,omitempty"`
}

type storedBoot struct {
	Count         int           `json:"count"`
	Device        string        `json:"device"`
	Kind          vm.BootTarget `json:"kind"`
	Content       string        `json:"-"`
	Installed     string        `json:"installed,omitempty"`
	UEFI          bool          `json:"uefi,omitempty"`
	OneTime       bool          `json:"oneTime,omitempty"`
	VariableBoots int           `json:"variableBoots,omitempty"`
}

// storedFolder has no pool if that was removed.
type storedFolder struct {
	Pool    string                  `json:"pool,omitempty"`
	Active  bool                    `json:"active,omitempty"`
	Volumes map[string]storedVolume `json:"volumes,omitempty"`
}

type storedVolume struct {
	Format    string `json:"format"`
	Bytes     int64  `json:"bytes"`
	FileBytes int64  `json:"fileBytes,omitempty"`
	Allocated int64  `json:"allocated,omitempty"`
	Head      []byte `json:"head,omitempty"`
	Notes     string `json:"notes,omitempty"`
	Base      string `json:"base,omitempty"`
}

type storedNetwork struct {
	UUID   string `json:"uuid"`
	Bridge string `json:"bridge,omitempty"`
	Saved  string `json:"saved,omitempty"`
	Live   string `json:"live,omitempty"`
}

// store returns a copy that shares nothing that the host will change.
func (h *Host) store() storedHost {
	h.mu.Lock()
	defer h.mu.Unlock()
	s := storedHost{
		Version: storedVersion, Variables: maps.Clone(h.variables), Written: maps.Clone(h.written),
		Domains: make(map[string]storedDomain, len(h.domains)), Folders: map[string]storedFolder{}, Networks: map[string]storedNetwork{},
	}
	for id, d := range h.domains {
		g := &d.guest
		s.Domains[id] = storedDomain{
			Name: d.name, Ready: d.ready, Saved: d.saved, Live: d.live, Memory: d.memory,
			Snapshots: maps.Clone(d.snapshots), Run: d.run, Paused: d.paused, Autostart: d.autostart,
			Guest: storedGuest{
				StoppedItself: g.stoppedItself, Order: g.order, FirmwareOrder: g.firmwareOrder, InFirmware: g.inFirmware,
				Boot: storedBoot(g.boot), Lines: slices.Clone(g.lines), Memory: g.memory,
			},
		}
	}
	for _, p := range h.folders {
		s.Folders[p.path] = storedFolder{Volumes: p.store()}
	}
	for name, p := range h.pools {
		s.Folders[p.path] = storedFolder{Pool: name, Active: p.active, Volumes: p.store()}
	}
	for name, n := range h.networks {
		s.Networks[name] = storedNetwork{n.uuid, n.bridge, n.saved, n.live}
	}
	return s
}

func (p *pool) store() map[string]storedVolume {
	volumes := make(map[string]storedVolume, len(p.volumes))
	for name, v := range p.volumes {
		volumes[name] = storedVolume{v.Format, v.Bytes, v.FileBytes, v.allocated, []byte(v.head), v.notes, v.base}
	}
	return volumes
}

// restore returns the ready machines that this host does not have.
func (h *Host) restore(s storedHost) (unseen map[string]storedDomain, _ error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	unseen = map[string]storedDomain{}
	for id, stored := range s.Domains {
		h.lastRun = max(h.lastRun, stored.Run)
		if stored.Ready && h.domains[id] == nil {
			unseen[id] = stored
		} else if err := h.restoreDomain(id, stored); err != nil {
			return nil, err
		}
	}
	for dir, stored := range s.Folders {
		p := &pool{path: dir, active: stored.Active, volumes: map[string]*volume{}}
		for name, v := range stored.Volumes {
			p.used += v.Allocated
			p.put(&volume{
				Volume:    vm.Volume{Pool: stored.Pool, Name: name, Path: path.Join(dir, name), Format: v.Format, Bytes: v.Bytes, FileBytes: v.FileBytes},
				allocated: v.Allocated, head: string(v.Head), notes: v.Notes, base: v.Base,
			})
		}
		if h.folders[dir] = p; stored.Pool != "" {
			h.pools[stored.Pool] = p
		}
	}
	for name, n := range s.Networks {
		h.networks[name] = &network{n.UUID, n.Bridge, n.Saved, n.Live}
	}
	maps.Copy(h.variables, s.Variables)
	maps.Copy(h.written, s.Written)
	return unseen, nil
}

func (h *Host) restoreDomain(id string, s storedDomain) error {
	// The rest of the simulator trusts the definitions that it holds.
	for _, xml := range slices.Compact([]string{cmp.Or(s.Saved, s.Live), cmp.Or(s.Live, s.Saved)}) {
		if _, err := accept(xml); err != nil {
			return fmt.Errorf("machine %s is %w: %w", s.Name, statefile.ErrDamaged, err)
		}
	}
	if other := h.names[s.Name]; other != nil && other.uuid != id {
		return fmt.Errorf("its machine %s has the name of another", s.Name)
	}
	if fresh := h.domains[id]; fresh != nil {
		delete(h.names, fresh.name)
	}
	d := &domain{
		uuid: id, name: s.Name, ready: s.Ready, saved: s.Saved, live: s.Live, memory: s.Memory,
		snapshots: s.Snapshots, run: s.Run, paused: s.Paused, autostart: s.Autostart,
		guest: guest{
			stoppedItself: s.Guest.StoppedItself, order: s.Guest.Order, firmwareOrder: s.Guest.FirmwareOrder,
			inFirmware: s.Guest.InFirmware, boot: Boot(s.Guest.Boot),
		},
	}
	if d.live != "" {
		d.guest.lines, d.guest.memory, d.guest.awaitsSoftware = s.Guest.Lines, s.Guest.Memory, s.Guest.Memory != ""
	}
	h.domains[id], h.names[d.name] = d, d
	return nil
}
