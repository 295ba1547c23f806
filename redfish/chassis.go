package redfish

import (
	"maps"
	"slices"
	"sync"

	"github.com/vino-bmc/vino-bmc/internal/hardware"
	"github.com/vino-bmc/vino-bmc/vm"
)

func init() {
	register(FeaturesFull, []Resource{
		{Path: RootPath.Sub("Chassis"), Schema: "ChassisCollection", Linked: true, Get: Allow(login, listChassis)},
		{
			Path: ChassisPath, Schema: "Chassis.v1_28_0",
			Get:   Allow(login, with(findEnclosure, getChassis)),
			Patch: Allow(configureComponents, with(findEnclosure, patchChassis)),
		},
	})
}

// chassisOf links to the chassis that holds a machine.
func chassisOf(r *Request, m *vm.Machine) []link {
	if shared := r.profile.Chassis; len(shared) > 0 {
		return r.linksTo(ChassisPath, shared[0].ID)
	}
	return r.linksTo(ChassisPath, m.UUID)
}

// enclosure is a chassis of either kind, with the machines that the caller
// sees in it.
type enclosure struct {
	Chassis
	uri      string
	machines []*vm.Machine
	settings map[string]string
}

func findEnclosure(r *Request) (enclosure, error) {
	if m := r.Machine; m != nil {
		return enclosure{Chassis{m.UUID, m.Name + "-Chassis", m.UUID}, r.uriOf(ChassisPath, m.UUID), []*vm.Machine{m}, m.Settings}, nil
	}
	c, err := pick(r, "chassis", r.profile.Chassis, func(c Chassis) string { return c.ID })
	if err != nil {
		return enclosure{}, err
	}
	e := enclosure{Chassis: c, uri: r.uriOf(ChassisPath, c.ID), settings: r.sharedChassis.get(c.ID)}
	if c == r.profile.Chassis[0] {
		e.machines, err = visibleMachines(r)
	}
	return e, err
}

func (e enclosure) powered() bool {
	return slices.ContainsFunc(e.machines, func(m *vm.Machine) bool { return m.Power != vm.PowerOff })
}

type chassis struct {
	Common
	UUID         string `json:",omitempty"`
	ChassisType  string
	Manufacturer string
	Model        string `json:",omitempty"`
	SerialNumber string `json:",omitempty"`
	AssetTag     string
	PowerState   vm.PowerState
	Status       status
	indicator

	LogServices link `json:",omitzero"`
	Links       struct{ ComputerSystems, ManagedBy []link }
}

func listChassis(r *Request) (any, error) {
	members := linkEach(r.profile.Chassis, func(c Chassis) string { return r.URI(c.ID) })
	if len(members) == 0 {
		machines, err := visibleMachines(r)
		if err != nil {
			return nil, err
		}
		members = r.linkMachines(ChassisPath, machines)
	}
	return newCollection(r, "Chassis", members), nil
}

func getChassis(r *Request, e enclosure) (any, error) {
	c := chassis{
		Common:       r.Common(e.Name),
		UUID:         e.UUID,
		ChassisType:  "Enclosure",
		Manufacturer: r.profile.manufacturer(),
		AssetTag:     e.settings[hardware.ChassisPrefix+hardware.SettingAssetTag],
		PowerState:   vm.PowerOff,
		Status:       statusOK,
		indicator:    indicatorOf(r, e.UUID, e.settings[hardware.ChassisPrefix+hardware.SettingIndicator]),
	}
	if m := r.Machine; m != nil {
		id := hardware.IdentityOf(m, r.profile.Manufacturer)
		c.ChassisType, c.Manufacturer, c.Model, c.SerialNumber = "RackMount", id.Manufacturer, id.Model, id.Serial
		c.LogServices = r.linkTo(SystemPath.Sub("LogServices"), m.UUID)
	}
	if e.powered() {
		c.PowerState = vm.PowerOn
	}
	c.Links.ComputerSystems = r.linkMachines(SystemPath, e.machines)
	c.Links.ManagedBy = r.linkMachines(ManagerPath, e.machines)
	return c, nil
}

func patchChassis(r *Request, e enclosure) (any, error) {
	settings, err := decodeLabels(r, hardware.ChassisPrefix)
	if err != nil {
		return nil, err
	}
	return nil, e.store(r, settings)
}

func (e enclosure) store(r *Request, settings map[string]string) error {
	if r.Machine == nil {
		r.sharedChassis.merge(e.ID, settings)
		return nil
	}
	return r.store(settings)
}

// chassisSettings holds the settings of shared chassis, which have no domain to
// keep them in.
type chassisSettings struct {
	mu   sync.Mutex
	byID map[string]map[string]string
}

func (c *chassisSettings) get(id string) map[string]string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return maps.Clone(c.byID[id])
}

func (c *chassisSettings) merge(id string, settings map[string]string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byID == nil {
		c.byID = map[string]map[string]string{}
	}
	if c.byID[id] == nil {
		c.byID[id] = map[string]string{}
	}
	maps.Copy(c.byID[id], settings)
}
