package redfish

import (
	"maps"
	"net/http"
	"slices"
	"sync"

	"github.com/vino-bmc/vino-bmc/vm"
)

const (
	chassisListPath = rootPath + "/Chassis"

	chassisListType odataType = "#ChassisCollection.ChassisCollection"
	chassisType     odataType = "#Chassis.v1_28_0.Chassis"

	chassisSettingPrefix = "chassis."
)

func (s *Service) chassisFamily() family {
	return family{
		types: []odataType{chassisListType, chassisType},
		routes: []route{
			{http.MethodGet, chassisListPath, login, s.listChassis},
			{http.MethodGet, s.chassisPath(), login, s.getChassis},
			{http.MethodPatch, s.chassisPath(), configureComponents, s.patchChassis},
		},
	}
}

func (s *Service) sharesChassis() bool { return len(s.opts.Chassis) > 0 }

func (s *Service) chassisPath() string {
	if s.sharesChassis() {
		return chassisListPath + "/{chassis}"
	}
	return chassisListPath + "/{system}"
}

// chassisOf links to the chassis that holds a machine.
func (s *Service) chassisOf(m *vm.Machine) []link {
	if s.sharesChassis() {
		return s.linksTo(s.chassisPath(), s.opts.Chassis[0].ID)
	}
	return s.linksTo(s.chassisPath(), m.UUID)
}

// enclosure is a chassis of either kind, with the machines that the caller
// sees in it.
type enclosure struct {
	Chassis
	machines []*vm.Machine
	settings map[string]string
}

func (s *Service) enclosure(r *request) (enclosure, error) {
	if m := r.machine; m != nil {
		return enclosure{Chassis{m.UUID, m.Name + "-Chassis", m.UUID}, []*vm.Machine{m}, m.Settings}, nil
	}
	c, err := pick(r, "chassis", s.opts.Chassis, func(c Chassis) string { return c.ID })
	if err != nil {
		return enclosure{}, err
	}
	e := enclosure{Chassis: c, settings: s.sharedChassis.get(c.ID)}
	if c == s.opts.Chassis[0] {
		e.machines, err = s.visibleMachines(r)
	}
	return e, err
}

func (e enclosure) uri() string { return chassisListPath + "/" + e.ID }

func (e enclosure) powered() bool {
	return slices.ContainsFunc(e.machines, func(m *vm.Machine) bool { return m.Power != vm.PowerOff })
}

type chassis struct {
	resource
	UUID         string `json:",omitempty"`
	ChassisType  string
	Manufacturer string
	Model        string `json:",omitempty"`
	SerialNumber string `json:",omitempty"`
	AssetTag     string
	PowerState   vm.PowerState
	Status       status
	indicator

	Thermal, Power, NetworkAdapters link
	Links                           struct{ ComputerSystems, ManagedBy []link }
}

func (s *Service) listChassis(r *request) (any, error) {
	members := linkEach(s.opts.Chassis, func(c Chassis) string { return r.uri(c.ID) })
	if !s.sharesChassis() {
		machines, err := s.visibleMachines(r)
		if err != nil {
			return nil, err
		}
		members = linkEach(machines, func(m *vm.Machine) string { return chassisListPath + "/" + m.UUID })
	}
	return newCollection(chassisListType, chassisListPath, "Chassis", members), nil
}

func (s *Service) getChassis(r *request) (any, error) {
	e, err := s.enclosure(r)
	if err != nil {
		return nil, err
	}
	c := chassis{
		resource:        newResource(chassisType, e.uri(), e.Name),
		UUID:            e.UUID,
		ChassisType:     "Enclosure",
		Manufacturer:    s.manufacturer(),
		AssetTag:        e.settings[chassisSettingPrefix+settingAssetTag],
		PowerState:      vm.PowerOff,
		Status:          statusOK,
		indicator:       s.indicator(e.UUID, e.settings[chassisSettingPrefix+settingIndicator]),
		Thermal:         link{r.uri("Thermal")},
		Power:           link{r.uri("Power")},
		NetworkAdapters: link{r.uri("NetworkAdapters")},
	}
	if m := r.machine; m != nil {
		c.ChassisType, c.Manufacturer, c.Model, c.SerialNumber = "RackMount", s.manufacturerOf(m), modelOf(m), serialOf(m)
	}
	if e.powered() {
		c.PowerState = vm.PowerOn
	}
	c.Links.ComputerSystems = linkEach(e.machines, systemURI)
	c.Links.ManagedBy = linkEach(e.machines, managerURI)
	return c, nil
}

func (s *Service) patchChassis(r *request) (any, error) {
	e, err := s.enclosure(r)
	if err != nil {
		return nil, err
	}
	settings, err := s.decodeLabels(r, chassisSettingPrefix)
	if err != nil {
		return nil, err
	}
	if s.sharesChassis() {
		s.sharedChassis.merge(e.ID, settings)
		return nil, nil
	}
	return nil, s.store(r, settings)
}

// chassisSettings holds the labels of shared chassis, which have no domain to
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
