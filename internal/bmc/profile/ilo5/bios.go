package ilo5

import (
	"cmp"
	"slices"

	"github.com/vino-bmc/vino-bmc/redfish"
	"github.com/vino-bmc/vino-bmc/vm"
)

var (
	biosPath = redfish.SystemPath.Sub("Bios")
	bootPath = biosPath.Sub("Oem/Hpe/Boot")

	onOrOff     = []string{"Enabled", "Disabled"}
	biosChoices = map[string][]string{
		"BootMode":          {"Uefi", "LegacyBios"},
		"UefiOptimizedBoot": onOrOff, "ProcVirtualization": onOrOff, "ProcHyperthreading": onOrOff, "Sriov": onOrOff,
	}

	// bootKinds has the words by which proliantutils knows a boot device.
	bootKinds = map[vm.BootTarget]string{vm.TargetPXE: "NIC PXE", vm.TargetDisk: "HDD", vm.TargetCD: "HPE Virtual CD-ROM"}
)

// uefiClass is the UEFI Forum's number for the boot modes that a machine has.
func uefiClass(m *vm.Machine) int {
	switch {
	case !slices.Contains(m.BootModes, vm.ModeUEFI):
		return 0
	case slices.Contains(m.BootModes, vm.ModeLegacy):
		return 2
	}
	return 3
}

func amendBIOS(r *redfish.Request) (any, error) {
	var bios struct {
		Oem oem[struct{ Links struct{ Boot redfish.Link } }]
	}
	bios.Oem.HPE.Links.Boot = r.LinkTo(bootPath)
	return bios, nil
}

func listAllAsPending(r *redfish.Request) (any, error) {
	return struct{ Attributes map[string]any }{r.NextBIOSAttributes()}, nil
}

type bootSource struct{ BootString, StructuredBootString string }

func getBootOrder(r *redfish.Request) (any, error) {
	sources := []bootSource{}
	for _, d := range r.Machine.Boot.Devices {
		sources = append(sources, bootSource{cmp.Or(bootKinds[d.Kind], string(d.Kind)) + " " + d.ID, d.ID})
	}
	return struct {
		redfish.Common
		BootSources               []bootSource
		PersistentBootConfigOrder []string
	}{r.Common("Boot Order Current Settings"), sources, append([]string{}, r.Machine.Boot.Order...)}, nil
}
