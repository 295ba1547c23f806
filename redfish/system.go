package redfish

import (
	"github.com/vino-bmc/vino-bmc/internal/hardware"
	"github.com/vino-bmc/vino-bmc/redfish/internal/odata"
	"github.com/vino-bmc/vino-bmc/vm"
)

var (
	systemsPath     = RootPath.Sub("Systems")
	systemResetPath = SystemPath.Sub("Actions/ComputerSystem.Reset")
)

func init() {
	register(FeaturesMinimum, []Resource{
		{Path: systemsPath, Schema: "ComputerSystemCollection", Linked: true, Get: Allow(login, with(visibleMachines, listSystems))},
		{
			Path: SystemPath, Schema: "ComputerSystem.v1_27_0",
			Get:   Allow(login, getSystem),
			Patch: Allow(configureComponents, with(decoded[systemPatch], patchSystem)),
		},
		{Path: systemResetPath, Post: Allow(configureComponents, resetSystem)},
	})
}

type computerSystem struct {
	Common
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
	odata.Writable

	PowerRestorePolicy   string
	PowerRestorePolicies []string `json:"PowerRestorePolicy@Redfish.AllowableValues"`
	SerialConsole        hostConsole

	Boot             boot
	BootProgress     struct{ LastState string }
	ProcessorSummary processorSummary
	MemorySummary    struct{ TotalSystemMemoryGiB float64 }

	Links struct {
		Chassis   []link `json:",omitempty"`
		ManagedBy []link `json:",omitempty"`
	}
	Actions struct {
		Reset               resetAction `json:"#ComputerSystem.Reset"`
		SetDefaultBootOrder action      `json:"#ComputerSystem.SetDefaultBootOrder,omitzero"`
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

// restorePolicies lacks LastState: whether guests resume is a setting of the whole host.
var restorePolicies = []string{restorePolicy(true), restorePolicy(false)}

func restorePolicy(autostart bool) string {
	if autostart {
		return "AlwaysOn"
	}
	return "AlwaysOff"
}

func listSystems(r *Request, machines []*vm.Machine) (any, error) {
	return newCollection(r, "Systems", r.linkMachines(SystemPath, machines)), nil
}

// getSystem is what provisioners poll for ever, so it encodes a snapshot once.
func getSystem(r *Request) (any, error) {
	if r.stuck {
		return newStuckSystem(r), nil
	}
	if uri := r.Machine.Boot.HTTPURI; uri != r.caller.ImageURL(uri) {
		// The cache holds the whole URI, which is not for this caller.
		return newSystem(r), nil
	}
	if cached := r.systems.get(r.Machine); cached.doc != nil && cached.serialOverLANPort == serialOverLANPort(r) {
		return cached.doc, nil
	}
	sys := newSystem(r)
	doc, err := odata.Encode(sys)
	if err != nil {
		return nil, err
	}
	r.systems.put(r.Machine, cachedSystem{doc, sys.SerialConsole.IPMI.Port})
	// The event that releases the entry may have come before it.
	if latest, _ := r.machines.Machine(r.Machine.UUID); latest != r.Machine {
		r.systems.remove(r.Machine)
	}
	return doc, nil
}

// newSystem is cached, so it must depend on nothing but the snapshot, the profile,
// the port of serial-over-LAN and how much of the HttpBootUri the caller may read.
func newSystem(r *Request) computerSystem {
	m := r.Machine
	id := hardware.IdentityOf(m, r.profile.Manufacturer)
	sys := computerSystem{
		Common:       r.Common(m.Name),
		UUID:         m.UUID,
		SystemType:   "Physical",
		Manufacturer: id.Manufacturer,
		Model:        id.Model,
		SerialNumber: id.Serial,
		SKU:          id.SKU,
		AssetTag:     id.AssetTag,
		BiosVersion:  r.firmwareVersion(m, biosFirmware),
		PowerState:   m.Power,
		Status:       statusOK,
		indicator:    indicatorOf(r, m.UUID, m.Settings[hardware.SettingIndicator]),
		Writable:     systemWritable,

		PowerRestorePolicy:   restorePolicy(m.Autostart),
		PowerRestorePolicies: restorePolicies,
		SerialConsole:        newHostConsole(r),

		Boot:             newBoot(r),
		ProcessorSummary: summarizeProcessors(m.CPU),
	}
	// A hypervisor cannot see how far a guest has come, and Ironic waits for this.
	sys.BootProgress.LastState = "OSRunning"
	if m.Power == vm.PowerOff {
		sys.BootProgress.LastState = "None"
	}
	sys.MemorySummary.TotalSystemMemoryGiB = float64(m.MemoryBytes) / (1 << 30)
	sys.Links.Chassis = chassisOf(r, m)
	sys.Links.ManagedBy = r.linksTo(ManagerPath, m.UUID)
	sys.Actions.Reset = resetAction{action{r.uriOf(systemResetPath, m.UUID)}, resetTypes}
	sys.Actions.SetDefaultBootOrder.Target = r.uriOf(defaultBootOrderPath, m.UUID)
	return sys
}

type systemPatch struct {
	Boot               bootPatch
	PowerRestorePolicy *string
	labelPatch
}

var systemWritable = odata.WritableBy[systemPatch]()

func patchSystem(r *Request, body systemPatch) (any, error) {
	if body.Boot.HTTPURI.Value != "" && !r.caller.MayInsert() {
		return nil, odata.InsufficientPrivilege.With().At("Boot/HttpBootUri").
			Because("HttpBootUri mounts an image, which takes an Administrator, as inserting one does")
	}
	var bad odata.Problems
	change := bootChange(r, body.Boot, &bad)
	if policy := body.PowerRestorePolicy; policy != nil {
		bad.Add(r.OneOf("PowerRestorePolicy", policy, restorePolicies...))
		change.Autostart = new(*policy == restorePolicy(true))
	}
	change.Settings = body.settings(r, "", &bad)
	if err := bad.Err(); err != nil {
		return nil, err
	}
	r.Summary = summarizeChange(change)
	if name := body.Boot.Target; name != nil && r.profile.BootTargets != nil {
		change.Settings[settingTargetName] = *name
	}
	// The change may first download an image, which must hold up no other PATCH.
	// So the preconditions are checked again as it is applied.
	change.If = func(m *vm.Machine) error {
		now := *r
		now.Machine = m
		return r.CheckPreconditions(now.current)
	}
	r.unlock()
	return nil, r.machines.Update(r.Context(), r.Machine.UUID, change)
}

func resetSystem(r *Request) (any, error) {
	var body struct {
		ResetType string `redfish:"required"`
	}
	if err := r.Decode(&body); err != nil {
		return nil, err
	}
	if p := r.OneOf("ResetType", &body.ResetType, resetTypes...); p != nil {
		return nil, p
	}
	r.Summary = body.ResetType
	return nil, r.machines.Power(r.Context(), r.Machine.UUID, vm.PowerAction(body.ResetType))
}
