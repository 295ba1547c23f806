// Package ilo5 is the profile of HPE's iLO 5.
package ilo5

import (
	"maps"
	"net/http"
	"slices"
	"strconv"

	"github.com/vino-bmc/vino-bmc/auth"
	"github.com/vino-bmc/vino-bmc/internal/hardware"
	"github.com/vino-bmc/vino-bmc/internal/vendors"
	"github.com/vino-bmc/vino-bmc/redfish"
	"github.com/vino-bmc/vino-bmc/vm"
)

var (
	buttonPath = redfish.SystemPath.Sub("Actions/Oem/Hpe/HpeComputerSystemExt.PowerButton")

	pushes    = map[string]vm.PowerAction{"Press": vm.ActionPushPowerButton, "PressAndHold": vm.ActionForceOff}
	pushTypes = slices.Sorted(maps.Keys(pushes))
)

// Profile returns the BMC of one ProLiant.
func Profile() redfish.Profile {
	return redfish.Profile{
		Manufacturer: vendors.HPE.Manufacturer, ManagerFirmware: "iLO 5 v2.72",
		SystemID: vendors.HPE.SystemID, ManagerID: "1", ChassisID: "1", NICID: strconv.Itoa,
		Moved: map[redfish.Path]redfish.Path{
			redfish.SystemPath.Sub("VirtualMedia"):          redfish.ManagerPath.Sub("VirtualMedia"),
			biosPath.Sub("Actions/Bios.ResetBios"):          biosPath.Sub("Settings/Actions/Bios.ResetBios"),
			redfish.SystemPath.Sub("LogServices/EventLog"):  redfish.SystemPath.Sub("LogServices/IML"),
			redfish.ManagerPath.Sub("LogServices/EventLog"): redfish.ManagerPath.Sub("LogServices/IEL"),
		},
		Media: []redfish.MediaDevice{
			{ID: "1", Name: "VirtualMedia", Types: []string{"Floppy", "USBStick"}, Slot: vm.SlotUSB},
			{ID: cdID, Name: "VirtualMedia", Types: []string{"CD", "DVD"}, Slot: vm.SlotCD},
		},
		BootTargets: redfish.BootTargetsOf(vm.TargetNone, vm.TargetCD, vm.TargetDisk, vm.TargetUSB, vm.TargetPXE, vm.TargetSetup, vm.TargetUEFIHTTP),
		BIOSChoices: biosChoices,
		Resources: append([]redfish.Resource{
			{Path: buttonPath, Post: redfish.Allow(auth.ConfigureComponents, pushButton)},
			{Path: bootPath, Schema: "HpeServerBootSettings.v2_0_0", Get: redfish.Allow(auth.Login, getBootOrder)},
		}, mediaResources...),
		Rules: append(mediaRules(),
			redfish.Amend(redfish.RootPath, amendRoot),
			redfish.Amend(redfish.SystemPath, amendSystem),
			redfish.Amend(redfish.ManagerPath, amendManager),
			redfish.Amend(biosPath, amendBIOS),
			redfish.Amend(biosPath.Sub("Settings"), listAllAsPending),
			redfish.Guard(http.MethodGet, redfish.RootPath.Sub("Registries/{registry}/Registry"), checkEncoding)),
	}
}

// oem is a resource's Oem property.
type oem[T any] struct {
	HPE T `json:"Hpe"`
}

func amendRoot(r *redfish.Request) (any, error) {
	// proliantutils resolves ids against these, so they must end in a slash.
	slashed := func(name string) redfish.Link { return redfish.Link{URI: r.URIOf(redfish.RootPath.Sub(name)) + "/"} }
	return struct {
		Product                    string
		Systems, Managers, Chassis redfish.Link
		Oem                        oem[struct{}]
	}{Product: vendors.HPE.Product, Systems: slashed("Systems"), Managers: slashed("Managers"), Chassis: slashed("Chassis")}, nil
}

type systemOEM struct {
	PostState string
	Bios      struct {
		Current   struct{ VersionString string }
		UefiClass int
	}
	Actions struct {
		Button struct {
			redfish.Action
			Types []string `json:"PushType@Redfish.AllowableValues"`
		} `json:"#HpeComputerSystemExt.PowerButton"`
	}
}

func amendSystem(r *redfish.Request) (any, error) {
	// A hypervisor cannot see how far a guest has come.
	hpe := systemOEM{PostState: "FinishedPost"}
	if r.Machine.Power == vm.PowerOff {
		hpe.PostState = "PowerOff"
	}
	hpe.Bios.Current.VersionString = hardware.FirmwareVersion(r.Machine, hardware.BIOS)
	hpe.Bios.UefiClass = uefiClass(r.Machine)
	hpe.Actions.Button.Action, hpe.Actions.Button.Types = r.ActionAt(buttonPath), pushTypes
	return struct {
		VirtualMedia redfish.Removed
		Oem          oem[systemOEM]
	}{Oem: oem[systemOEM]{hpe}}, nil
}

func amendManager(*redfish.Request) (any, error) {
	return struct {
		Model string
		Oem   oem[struct{}]
	}{Model: "iLO 5"}, nil
}

func pushButton(r *redfish.Request) (any, error) {
	var body struct {
		PushType string `redfish:"required"`
	}
	if err := r.Decode(&body); err != nil {
		return nil, err
	}
	if err := r.Choose("PushType", &body.PushType, pushTypes...); err != nil {
		return nil, err
	}
	return r.Invoke(r.URIOf(redfish.SystemPath.Sub("Actions/ComputerSystem.Reset")), struct{ ResetType vm.PowerAction }{pushes[body.PushType]})
}

// checkEncoding refuses a client that rules compression out, since an iLO keeps
// its registries compressed.
func checkEncoding(r *redfish.Request) error {
	if r.Header.Get("Accept-Encoding") != "identity" {
		return nil
	}
	return redfish.Refusal{Status: http.StatusNotAcceptable, MessageID: "HeaderInvalid", Message: "A registry is not served with Accept-Encoding: identity."}
}
