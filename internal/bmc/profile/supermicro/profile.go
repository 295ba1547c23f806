// Package supermicro is the profile of the BMC on Supermicro's X12 and X13 boards.
package supermicro

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strconv"

	"github.com/vino-bmc/vino-bmc/internal/vendors"
	"github.com/vino-bmc/vino-bmc/redfish"
	"github.com/vino-bmc/vino-bmc/vm"
)

// Profile returns the BMC of one server.
func Profile() redfish.Profile {
	const name, device, insert = "Virtual Removable Media", "VirtualMedia/{device}", "Actions/VirtualMedia.InsertMedia"
	types := []string{"CD", "DVD", "Floppy", "USBStick"}
	return redfish.Profile{
		Manufacturer: vendors.Supermicro.Manufacturer, ManagerFirmware: "11.01.01",
		SystemID: vendors.Supermicro.SystemID, ManagerID: "1", ChassisID: "1", NICID: strconv.Itoa,
		Moved: map[redfish.Path]redfish.Path{
			redfish.SystemPath.Sub("Bios/Settings"):         redfish.SystemPath.Sub("Bios/SD"),
			redfish.SystemPath.Sub("VirtualMedia"):          redfish.ManagerPath.Sub("VirtualMedia"),
			redfish.SystemPath.Sub("LogServices/EventLog"):  redfish.SystemPath.Sub("LogServices/Log1"),
			redfish.ManagerPath.Sub("LogServices/EventLog"): redfish.ManagerPath.Sub("LogServices/Log1"),
		},
		AnyMedia: true,
		Media: []redfish.MediaDevice{
			{ID: "VirtualMedia1", Name: name, Types: types, Slot: vm.SlotCD},
			{ID: "VirtualMedia2", Name: name, Types: types, Slot: vm.SlotFloppy},
			{ID: "VirtualMedia3", Name: name, Types: types, Slot: vm.SlotUSB},
		},
		BootTargets: append(redfish.BootTargetsOf(
			vm.TargetNone, vm.TargetPXE, vm.TargetFloppy, vm.TargetUSB, vm.TargetDisk, vm.TargetSetup, vm.TargetNext, vm.TargetUEFIHTTP),
			// Virtual media hang on USB. Cd is a built-in drive, which the server lacks.
			redfish.BootTarget{Name: "Cd", Boots: vm.TargetNone},
			redfish.BootTarget{Name: "UsbCd", Boots: vm.TargetCD}),
		Rules: []redfish.Rule{
			redfish.Amend(redfish.RootPath, amendRoot),
			redfish.Amend(redfish.SystemPath, func(*redfish.Request) (any, error) { return withOEM{}, nil }),
			redfish.Amend(redfish.ManagerPath, amendManager),
			redfish.Guard(http.MethodPost, redfish.SystemPath.Sub(device).Sub(insert), checkInsert),
			redfish.Guard(http.MethodPost, redfish.ManagerPath.Sub(device).Sub(insert), checkInsert),
		},
		Machines: func(m vm.Machines) vm.Machines { return machines{m} },
	}
}

// withOEM has the key by which clients know the vendor.
type withOEM struct {
	Oem struct{ Supermicro struct{} }
}

func amendRoot(*redfish.Request) (any, error) {
	return struct {
		withOEM
		Vendor, Product redfish.Removed
	}{}, nil
}

func amendManager(*redfish.Request) (any, error) {
	return struct {
		withOEM
		Model string
	}{Model: "ASPEED"}, nil
}

func checkInsert(r *redfish.Request) error {
	for _, name := range []string{"Inserted", "WriteProtected"} {
		if r.Has(name) {
			return redfish.Refusal{
				Status: http.StatusBadRequest, MessageID: "ActionParameterUnknown", Property: name,
				Message: "VirtualMedia.InsertMedia has no parameter " + name + " on this BMC.",
			}
		}
	}
	return nil
}

// inner renames the interface, which cannot be embedded under the name of one of its methods.
type inner = vm.Machines

type machines struct{ inner }

// Update resets what a client leaves out when it sets a boot target: the override
// to Once, and the mode to Legacy.
func (s machines) Update(ctx context.Context, id string, change vm.Change) error {
	if change.Target != "" {
		m, err := s.Machine(id)
		if err != nil {
			return err
		}
		change.Override = cmp.Or(change.Override, vm.OverrideOnce)
		needsUEFI := m.Firmware.SecureBoot || slices.Contains([]vm.BootTarget{vm.TargetUEFIHTTP, vm.TargetNext, vm.TargetSetup}, change.Target)
		if slices.Contains(m.BootModes, vm.ModeLegacy) && !needsUEFI {
			change.Mode = cmp.Or(change.Mode, vm.ModeLegacy)
		}
	}
	return s.inner.Update(ctx, id, change)
}
