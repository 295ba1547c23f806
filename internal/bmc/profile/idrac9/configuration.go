package idrac9

import (
	"cmp"
	"encoding/json"
	"encoding/xml"
	"maps"
	"slices"
	"strings"

	"github.com/vino-bmc/vino-bmc/auth"
	"github.com/vino-bmc/vino-bmc/redfish"
	"github.com/vino-bmc/vino-bmc/vm"
)

const (
	firstBootDevice = "ServerBoot.1#FirstBootDevice"
	bootOnce        = "ServerBoot.1#BootOnce"
	normalBoot      = "Normal"
)

var (
	importPath = redfish.ManagerPath.Sub("Actions/Oem/EID_674_Manager.ImportSystemConfiguration")
	exportPath = redfish.ManagerPath.Sub("Actions/Oem/EID_674_Manager.ExportSystemConfiguration")

	configurationResources = []redfish.Resource{
		{Path: importPath, Post: redfish.Allow(auth.ConfigureComponents, importConfiguration)},
		{Path: exportPath, Post: redfish.Allow(auth.ConfigureComponents, exportConfiguration)},
	}

	bootDevices = map[string]vm.BootTarget{
		normalBoot: vm.TargetNone, "PXE": vm.TargetPXE, "HDD": vm.TargetDisk, "BIOS": vm.TargetSetup,
		"VCD-DVD": vm.TargetCD, "VFDD": vm.TargetFloppy, "UEFIHttp": vm.TargetUEFIHTTP,
	}

	targets       = []string{"ALL", "IDRAC", "NIC"}
	shutdownTypes = []string{"Graceful", "Forced", "NoReboot"}
	exportFormats = []string{"XML", "JSON"}
	exportUses    = []string{"Default", "Clone", "Replace"}
	exportExtras  = []string{"Default", "IncludeReadOnly", "IncludePasswordHashValues"}
)

// configuration is a server configuration profile, in XML or JSON.
type configuration struct {
	XMLName    xml.Name    `xml:"SystemConfiguration" json:"-"`
	Components []component `xml:"Component"`
}

type component struct {
	FQDD       string      `xml:",attr"`
	Attributes []attribute `xml:"Attribute"`
	// Components is only read, so that an import of nested ones is refused.
	Components []component `xml:"Component" json:",omitempty"`
}

type attribute struct {
	Name  string `xml:",attr"`
	Value string `xml:",chardata"`
}

type jsonConfiguration struct{ SystemConfiguration configuration }

func parseConfiguration(text string) (configuration, error) {
	var doc jsonConfiguration
	var err error
	if text = strings.TrimSpace(strings.TrimPrefix(text, "\ufeff")); strings.HasPrefix(text, "{") {
		err = json.Unmarshal([]byte(text), &doc)
	} else {
		err = xml.Unmarshal([]byte(text), &doc.SystemConfiguration)
	}
	return doc.SystemConfiguration, err
}

// serverBoot tells a machine's override in the iDRAC's words.
func serverBoot(m *vm.Machine) (device, once string) {
	device = normalBoot
	for name, target := range bootDevices {
		if target == m.Boot.Target && m.Boot.Override != vm.OverrideDisabled {
			device = name
		}
	}
	return device, enabled(m.Boot.Override != vm.OverrideContinuous)
}

// componentsOf returns the part of a machine's configuration that the targets name.
func componentsOf(m *vm.Machine, wanted []string) []component {
	components := []component{}
	if slices.Contains(wanted, "ALL") || slices.Contains(wanted, "IDRAC") {
		device, once := serverBoot(m)
		components = append(components, component{FQDD: managerID, Attributes: []attribute{{bootOnce, once}, {firstBootDevice, device}}})
	}
	if slices.Contains(wanted, "ALL") || slices.Contains(wanted, "NIC") {
		for i := range m.NICs {
			protocol := "NONE"
			if bootsFromNetwork(m, i+1) {
				protocol = "PXE"
			}
			components = append(components, component{FQDD: nicID(i + 1), Attributes: []attribute{{"LegacyBootProto", protocol}}})
		}
	}
	return components
}

type shareChoices struct {
	Types   []string `json:"ShareType@Redfish.AllowableValues"`
	Targets []string `json:"Target@Redfish.AllowableValues"`
}

type configurationActions struct {
	Import struct {
		redfish.Action
		ShareParameters shareChoices
		ShutdownTypes   []string `json:"ShutdownType@Redfish.AllowableValues"`
	} `json:"#OemManager.v1_4_0.OemManager#OemManager.ImportSystemConfiguration"`
	Export struct {
		redfish.Action
		ShareParameters shareChoices
		Formats         []string `json:"ExportFormat@Redfish.AllowableValues"`
		Uses            []string `json:"ExportUse@Redfish.AllowableValues"`
		Extras          []string `json:"IncludeInExport@Redfish.AllowableValues"`
	} `json:"#OemManager.v1_4_0.OemManager#OemManager.ExportSystemConfiguration"`
}

func newConfigurationActions(r *redfish.Request) (a configurationActions) {
	share := shareChoices{[]string{"LOCAL"}, targets}
	a.Import.Action, a.Import.ShareParameters, a.Import.ShutdownTypes = r.ActionAt(importPath), share, shutdownTypes
	a.Export.Action, a.Export.ShareParameters = r.ActionAt(exportPath), share
	a.Export.Formats, a.Export.Uses, a.Export.Extras = exportFormats, exportUses, exportExtras
	return a
}

// words is a list, which older clients send as one string with commas.
type words []string

func (w *words) UnmarshalJSON(data []byte) error {
	var text string
	if json.Unmarshal(data, &text) != nil {
		return json.Unmarshal(data, (*[]string)(w))
	}
	*w = strings.Split(text, ",")
	return nil
}

func (w words) check(r *redfish.Request, name string, choices []string) error {
	for i := range w {
		if err := r.Choose(name, &w[i], choices...); err != nil {
			return err
		}
	}
	return nil
}

type share struct {
	ShareType *string
	Target    words `redfish:"required"`
}

func (s share) check(r *redfish.Request) error {
	return cmp.Or(r.Choose("ShareParameters/ShareType", s.ShareType, "LOCAL"), s.Target.check(r, "ShareParameters/Target", targets))
}

func importConfiguration(r *redfish.Request) (any, error) {
	var body struct {
		ImportBuffer    string `redfish:"required"`
		ShareParameters share  `redfish:"required"`
		// These matter only to attributes that need a reboot, and none here does.
		ShutdownType, HostPowerState *string
	}
	if err := r.Decode(&body); err != nil {
		return nil, err
	}
	if err := cmp.Or(body.ShareParameters.check(r), r.Choose("ShutdownType", body.ShutdownType, shutdownTypes...),
		r.Choose("HostPowerState", body.HostPowerState, "On", "Off")); err != nil {
		return nil, err
	}
	config, err := parseConfiguration(body.ImportBuffer)
	if err != nil {
		return nil, refuse("SYS047", "ImportBuffer is not a SystemConfiguration in XML or JSON: %.200v.", err)
	}
	change, err := changeFor(r.Machine, config, body.ShareParameters.Target)
	if err != nil {
		return nil, err
	}
	r.Summary = strings.TrimSpace("import a configuration " + string(change.Target) + " " + string(change.Override))
	change.If = unlessScheduled("LC068")
	j := newJob("ImportConfiguration", "Import Configuration")
	return accepted(r, j), submit(r, j, change)
}

// changeFor takes the boot attributes from an import. Any other must keep the
// value that it has, so that an export can be imported again.
func changeFor(m *vm.Machine, config configuration, wanted []string) (vm.Change, error) {
	current := map[[2]string]string{}
	for _, c := range componentsOf(m, wanted) {
		for _, a := range c.Attributes {
			current[[2]string{c.FQDD, a.Name}] = a.Value
		}
	}
	boot, count := map[string]string{}, 0
	for _, c := range config.Components {
		if len(c.Components) > 0 {
			return vm.Change{}, refuse("SYS055", "The components within %.60q cannot be configured.", c.FQDD)
		}
		for _, a := range c.Attributes {
			value := strings.TrimSpace(a.Value)
			now, known := current[[2]string{c.FQDD, a.Name}]
			if count++; known && c.FQDD == managerID {
				boot[a.Name] = value
			} else if !known || now != value {
				return vm.Change{}, refuse("SYS055", "%.60q of %.60q cannot be set. Only %s and %s of %s can, with the target ALL or IDRAC.",
					a.Name, c.FQDD, firstBootDevice, bootOnce, managerID)
			}
		}
	}
	if count == 0 {
		return vm.Change{}, refuse("SYS069", "The configuration sets no attribute.")
	} else if len(boot) == 0 {
		return vm.Change{}, nil
	}
	device, once := serverBoot(m)
	return bootChange(cmp.Or(boot[firstBootDevice], device), cmp.Or(boot[bootOnce], once))
}

func bootChange(device, once string) (vm.Change, error) {
	change := vm.Change{Target: bootDevices[device], Override: vm.OverrideContinuous}
	switch {
	case change.Target == "":
		return change, refuse("SYS055", "%s is one of %v, not %.60q.", firstBootDevice, slices.Sorted(maps.Keys(bootDevices)), device)
	case once != enabled(true) && once != enabled(false):
		return change, refuse("SYS055", "%s is Enabled or Disabled, not %.60q.", bootOnce, once)
	case device == normalBoot:
		change.Override = vm.OverrideDisabled
	case once == enabled(true):
		change.Override = vm.OverrideOnce
	}
	return change, nil
}

// export says what an export's task answers with.
type export struct {
	Format  string   `json:"format"`
	Targets []string `json:"targets"`
}

// result stays a task where the format allows, since clients also list the tasks.
func (e export) result(m *vm.Machine, t task) (any, error) {
	config := configuration{Components: componentsOf(m, e.Targets)}
	if e.Format == "JSON" {
		return struct {
			task
			jsonConfiguration
		}{t, jsonConfiguration{config}}, nil
	}
	text, err := xml.MarshalIndent(config, "", " ")
	return redfish.XML(text), err
}

func exportConfiguration(r *redfish.Request) (any, error) {
	var body struct {
		ExportFormat    string `redfish:"required"`
		ShareParameters share  `redfish:"required"`
		ExportUse       *string
		IncludeInExport words
	}
	if err := r.Decode(&body); err != nil {
		return nil, err
	}
	if err := cmp.Or(body.ShareParameters.check(r), r.Choose("ExportFormat", &body.ExportFormat, exportFormats...),
		r.Choose("ExportUse", body.ExportUse, exportUses...), body.IncludeInExport.check(r, "IncludeInExport", exportExtras)); err != nil {
		return nil, err
	}
	r.Summary = "export the configuration"
	j := newJob("ExportConfiguration", "Export: Server Configuration Profile")
	j.Export = &export{body.ExportFormat, slices.Compact(slices.Sorted(slices.Values(body.ShareParameters.Target)))}
	return accepted(r, j), submit(r, j, vm.Change{})
}
