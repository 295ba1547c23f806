package idrac9

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/vino-bmc/vino-bmc/auth"
	"github.com/vino-bmc/vino-bmc/redfish"
	"github.com/vino-bmc/vino-bmc/vm"
)

// The iDRAC's own attributes, as an import names them. Its resource has a dot for the #.
const (
	firstBootDevice = "ServerBoot.1#FirstBootDevice"
	bootOnce        = "ServerBoot.1#BootOnce"

	normalBoot      = "Normal"
	settingBootOnce = "idrac.boot-once"
	registryID      = "ManagerAttributeRegistry"
)

var (
	attributesPath   = oemPath.Sub("DellAttributes/" + managerID)
	registryFilePath = redfish.RootPath.Sub("Registries/" + registryID)
	registryPath     = registryFilePath.Sub(registryID + ".v1_0_0.json")

	attributeResources = []redfish.Resource{
		{Path: attributesPath, Schema: "DellAttributes.v1_0_0", Get: redfish.Allow(auth.Login, getAttributes), Patch: write(patchAttributes)},
		{Path: registryFilePath, Schema: "MessageRegistryFile.v1_1_5", Get: redfish.Allow(auth.Login, getRegistryFile)},
		{Path: registryPath, Schema: "AttributeRegistry.v1_4_0", Get: redfish.Allow(auth.Login, getRegistry)},
	}

	bootDevices = map[string]vm.BootTarget{
		normalBoot: vm.TargetNone, "PXE": vm.TargetPXE, "HDD": vm.TargetDisk, "BIOS": vm.TargetSetup,
		"VCD-DVD": vm.TargetCD, "VFDD": vm.TargetFloppy, "UEFIHttp": vm.TargetUEFIHTTP,
	}
	bootDeviceNames = slices.Sorted(maps.Keys(bootDevices))
)

// serverBoot is a machine's override in the iDRAC's words.
type serverBoot struct {
	Device string `json:"ServerBoot.1.FirstBootDevice"`
	Once   string `json:"ServerBoot.1.BootOnce"`
}

func serverBootOf(m *vm.Machine) serverBoot {
	boot := serverBoot{normalBoot, enabled(m.Boot.Override != vm.OverrideContinuous)}
	for name, target := range bootDevices {
		if target == m.Boot.Target && m.Boot.Override != vm.OverrideDisabled {
			boot.Device = name
		}
	}
	// Without a device no override holds it, and scripts set the two one by one.
	if boot.Device == normalBoot {
		boot.Once = cmp.Or(m.Settings[settingBootOnce], boot.Once)
	}
	return boot
}

// change sets the values that are not empty.
func (b serverBoot) change(m *vm.Machine) (vm.Change, error) {
	now := serverBootOf(m)
	device, once := cmp.Or(b.Device, now.Device), cmp.Or(b.Once, now.Once)
	change := vm.Change{Target: bootDevices[device], Override: vm.OverrideContinuous, Settings: map[string]string{settingBootOnce: once}}
	switch {
	case b == serverBoot{}:
		return vm.Change{}, nil
	case change.Target == "":
		return change, refuse("SYS055", "%s is one of %v, not %.60q.", firstBootDevice, bootDeviceNames, device)
	case !slices.Contains(onOrOff, once):
		return change, refuse("SYS055", "%s is Enabled or Disabled, not %.60q.", bootOnce, once)
	case device == normalBoot:
		change.Override = vm.OverrideDisabled
	case once == enabled(true):
		change.Override = vm.OverrideOnce
	}
	return change, nil
}

func getAttributes(r *redfish.Request) (any, error) {
	type attributes struct {
		Model string `json:"Info.1.HWModel"`
		serverBoot
	}
	return struct {
		redfish.Common
		Attributes attributes
	}{r.Common("OEMAttributeRegistry"), attributes{"iDRAC 9", serverBootOf(r.Machine)}}, nil
}

func patchAttributes(r *redfish.Request) (any, error) {
	var body struct{ Attributes serverBoot }
	if err := r.Decode(&body); err != nil {
		return nil, err
	}
	if body.Attributes == (serverBoot{}) {
		return nil, refuse("SYS069", "The request gives no attribute a value.")
	}
	change, err := body.Attributes.change(r.Machine)
	if err != nil {
		return nil, err
	}
	r.Summary = "boot " + string(change.Target) + " " + string(change.Override)
	return succeeded("SYS413", "The attributes are set."), apply(r, change)
}

// Ansible sets no attribute that it does not find in this registry.
func getRegistryFile(r *redfish.Request) (any, error) {
	type location struct {
		Language string
		URI      string `json:"Uri"`
	}
	return struct {
		redfish.Common
		Registry  string
		Languages []string
		Location  []location
	}{r.Common("Manager attribute registry file"), registryID + ".v1_0_0", []string{"en"}, []location{{"en", r.URIOf(registryPath)}}}, nil
}

func getRegistry(r *redfish.Request) (any, error) {
	type value struct{ ValueName, ValueDisplayName string }
	type entry struct {
		AttributeName, Type string
		Value               []value
	}
	enumeration := func(name string, choices []string) entry {
		e := entry{AttributeName: strings.Replace(name, "#", ".", 1), Type: "Enumeration"}
		for _, choice := range choices {
			e.Value = append(e.Value, value{choice, choice})
		}
		return e
	}
	var registry struct {
		redfish.Common
		RegistryEntries struct{ Attributes []entry }
	}
	registry.Common = r.Common("Manager attributes")
	registry.RegistryEntries.Attributes = []entry{enumeration(firstBootDevice, bootDeviceNames), enumeration(bootOnce, onOrOff)}
	return registry, nil
}
