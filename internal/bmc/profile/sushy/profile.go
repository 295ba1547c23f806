// Package sushy is the profile of sushy-emulator, the BMC of sushy-tools.
package sushy

import (
	"cmp"
	"slices"
	"strings"

	"github.com/vino-bmc/vino-bmc/redfish"
	"github.com/vino-bmc/vino-bmc/vm"
)

const root = "/redfish/v1"

// Options are the settings that change how sushy-emulator behaves.
type Options struct {
	// KeepOn refuses to power a machine off.
	KeepOn bool
	// Fake imitates the fake driver, on which a restart powers a machine on.
	Fake bool
	// CABundle names a file that replaces the system's certificate authorities for images.
	CABundle string
	// Chassis replaces the default one.
	Chassis []redfish.Chassis
}

// Profile returns the BMC that sushy-emulator is.
func Profile(opts Options) redfish.Profile {
	p := redfish.Profile{
		Manufacturer:         "Sushy Emulator",
		SkipFirmwareDownload: true,
		Lenient:              true,
		DefaultIndicator:     "Lit",
		Media: []redfish.MediaDevice{
			{ID: "Cd", Name: "Virtual CD", Types: []string{"CD", "DVD"}, Slot: vm.SlotCD},
			{ID: "Floppy", Name: "Virtual Removable Media", Types: []string{"Floppy", "USBStick"}, Slot: vm.SlotFloppy},
		},
		// sushy-emulator never reads this property, so scripts have guessed its values.
		Synonyms: map[string]map[string]string{
			"Boot/BootSourceOverrideEnabled": {"Enabled": "Continuous", "true": "Continuous", "false": "Disabled"},
		},
		Aliases: map[string]string{
			root + "/Registries/Messages":          root + "/Registries/Base",
			root + "/Registries/Messages/Registry": root + "/Registries/Base/Registry",
			root + "/Systems/Bios/BiosRegistry":    root + "/Registries/BiosAttributeRegistry.v1_0_0/Registry",
		},
		Machines: func(m vm.Machines) vm.Machines { return machines{m, opts} },
	}
	if len(opts.Chassis) == 0 {
		opts.Chassis = []redfish.Chassis{{UUID: "15693887-7984-9484-3272-842188918912", ID: "SheetMetalChassis", Name: "Chassis"}}
	}
	// A chassis is served under its UUID, with its id and name as aliases.
	for _, c := range opts.Chassis {
		p.Chassis = append(p.Chassis, redfish.Chassis{ID: c.UUID, UUID: c.UUID, Name: cmp.Or(c.Name, c.ID, c.UUID)})
		for _, alias := range []string{cmp.Or(c.Name, c.UUID), cmp.Or(c.ID, c.UUID), strings.ToUpper(c.UUID)} {
			for _, below := range []string{"", "/Thermal"} {
				p.Aliases[root+"/Chassis/"+alias+below] = root + "/Chassis/" + c.UUID + below
			}
		}
	}
	slices.SortFunc(p.Chassis, func(a, b redfish.Chassis) int { return cmp.Compare(a.UUID, b.UUID) })
	return p
}
