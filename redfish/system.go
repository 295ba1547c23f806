package redfish

import (
	"cmp"
	"net/http"

	"github.com/vino-bmc/vino-bmc/internal/caller"
	"github.com/vino-bmc/vino-bmc/vm"
)

const (
	systemResetPath = systemPath + "/Actions/ComputerSystem.Reset"

	systemsType odataType = "#ComputerSystemCollection.ComputerSystemCollection"
	systemType  odataType = "#ComputerSystem.v1_27_0.ComputerSystem"

	// firstVersion is the version of firmware that was never updated.
	firstVersion = "1.0.0"
)

func (s *Service) systemFamily() family {
	return family{
		needs: FeaturesMinimum,
		types: []odataType{systemsType, systemType},
		routes: []route{
			{http.MethodGet, systemsPath, login, s.listSystems},
			{http.MethodGet, systemPath, login, s.getSystem},
			{http.MethodPatch, systemPath, configureComponents, s.patchSystem},
			{http.MethodPost, systemResetPath, configureComponents, s.resetSystem},
		},
	}
}

type computerSystem struct {
	resource
	UUID         string
	SystemType   string
	Manufacturer string
	Model        string
	SerialNumber string
	SKU          string `json:",omitempty"`
	AssetTag     string
	BiosVersion  string
	PowerState   vm.PowerState
	Status       status
	indicator
	writable

	Boot             boot
	BootProgress     struct{ LastState string }
	ProcessorSummary processorSummary
	MemorySummary    struct{ TotalSystemMemoryGiB float64 }

	Bios               link `json:",omitzero"`
	SecureBoot         link `json:",omitzero"`
	Processors         link `json:",omitzero"`
	Memory             link `json:",omitzero"`
	EthernetInterfaces link `json:",omitzero"`
	Storage            link `json:",omitzero"`
	SimpleStorage      link `json:",omitzero"`
	VirtualMedia       link `json:",omitzero"`
	LogServices        link `json:",omitzero"`
	Links              struct {
		Chassis   []link `json:",omitempty"`
		ManagedBy []link `json:",omitempty"`
	}
	Actions struct {
		Reset resetAction `json:"#ComputerSystem.Reset"`
	}
}

type resetAction struct {
	action
	Types []string `json:"ResetType@Redfish.AllowableValues"`
}

// resetTypes are also the names of vm's power actions.
var resetTypes = []string{
	"On", "ForceOn", "ForceOff", "GracefulShutdown", "GracefulRestart", "ForceRestart",
	"PowerCycle", "PushPowerButton", "Nmi", "Pause", "Resume",
}

func systemURI(m *vm.Machine) string { return systemsPath + "/" + m.UUID }

func (s *Service) listSystems(r *request) (any, error) {
	machines, err := s.visibleMachines(r)
	if err != nil {
		return nil, err
	}
	return newCollection(systemsType, systemsPath, "Systems", linkEach(machines, systemURI)), nil
}

// getSystem is what provisioners poll for ever, so it encodes a snapshot once.
func (s *Service) getSystem(r *request) (any, error) {
	if uri := r.machine.Boot.HTTPURI; uri != r.caller.ImageURL(uri) {
		// The cache holds the whole URI, which is not for this caller.
		return s.system(r.machine, r.caller), nil
	}
	if doc := s.systems.get(r.machine); doc != nil {
		return doc, nil
	}
	doc, err := encode(s.system(r.machine, r.caller))
	if err != nil {
		return nil, err
	}
	s.systems.put(r.machine, doc)
	// The event that releases the entry may have come before it.
	if latest, _ := s.machines.Machine(r.machine.UUID); latest != r.machine {
		s.systems.remove(r.machine)
	}
	return doc, nil
}

// system is cached, so it must depend on nothing but the snapshot, the options
// and how much of the HttpBootUri the caller may read.
func (s *Service) system(m *vm.Machine, c caller.Caller) computerSystem {
	below := func(name string) link { return s.linkTo(systemPath+"/"+name, m.UUID) }
	sys := computerSystem{
		resource:     newResource(systemType, systemURI(m), m.Name),
		UUID:         m.UUID,
		SystemType:   "Physical",
		Manufacturer: s.manufacturerOf(m),
		Model:        modelOf(m),
		SerialNumber: serialOf(m),
		SKU:          m.SMBIOS.SKU,
		AssetTag:     m.Settings[settingAssetTag],
		BiosVersion:  firmwareVersion(m, biosFirmware),
		PowerState:   m.Power,
		Status:       statusOK,
		indicator:    s.indicator(m.UUID, m.Settings[settingIndicator]),
		writable:     systemWritable,

		Boot:             s.boot(m, c),
		ProcessorSummary: summarizeProcessors(m.CPU),

		Bios:               below("Bios"),
		SecureBoot:         below("SecureBoot"),
		Processors:         below("Processors"),
		Memory:             below("Memory"),
		EthernetInterfaces: below("EthernetInterfaces"),
		Storage:            below("Storage"),
		SimpleStorage:      below("SimpleStorage"),
		VirtualMedia:       below("VirtualMedia"),
		LogServices:        below("LogServices"),
	}
	// A hypervisor cannot see how far a guest has come, and Ironic waits for this.
	sys.BootProgress.LastState = "OSRunning"
	if m.Power == vm.PowerOff {
		sys.BootProgress.LastState = "None"
	}
	sys.MemorySummary.TotalSystemMemoryGiB = float64(m.MemoryBytes) / (1 << 30)
	sys.Links.Chassis = s.chassisOf(m)
	sys.Links.ManagedBy = s.linksTo(managerPath, m.UUID)
	sys.Actions.Reset = resetAction{action{fill(systemResetPath, m.UUID)}, resetTypes}
	return sys
}

func (s *Service) manufacturerOf(m *vm.Machine) string {
	return cmp.Or(s.opts.Manufacturer, m.SMBIOS.Manufacturer, product)
}

func modelOf(m *vm.Machine) string  { return cmp.Or(m.SMBIOS.Product, "Virtual machine") }
func serialOf(m *vm.Machine) string { return cmp.Or(m.SMBIOS.Serial, m.UUID) }

type systemPatch struct {
	Boot bootPatch
	labelPatch
}

var systemWritable = writableBy[systemPatch]()

func (s *Service) patchSystem(r *request) (any, error) {
	var body systemPatch
	if err := s.decode(r, &body); err != nil {
		return nil, err
	}
	if body.Boot.HTTPURI.value != "" && !r.caller.MayInsert() {
		return nil, msgInsufficientPrivilege.with().at("Boot/HttpBootUri").
			because("HttpBootUri mounts an image, which takes an Administrator, as inserting one does")
	}
	var bad problems
	change := s.bootChange(r, body.Boot, &bad)
	change.Settings = body.settings(r, "", &bad)
	if err := bad.err(); err != nil {
		return nil, err
	}
	r.summary = summarizeChange(change)
	return nil, s.updateSystem(r, change)
}

func (s *Service) resetSystem(r *request) (any, error) {
	var body struct {
		ResetType string `redfish:"required"`
	}
	if err := s.decode(r, &body); err != nil {
		return nil, err
	}
	if p := r.oneOf("ResetType", &body.ResetType, resetTypes...); p != nil {
		return nil, p
	}
	r.summary = body.ResetType
	return nil, s.machines.Power(r.Context(), r.machine.UUID, vm.PowerAction(body.ResetType))
}
