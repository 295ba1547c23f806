// Package idrac9 is the profile of Dell's iDRAC 9, with firmware 6.
package idrac9

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/vino-bmc/vino-bmc/internal/hardware"
	"github.com/vino-bmc/vino-bmc/internal/vendors"
	"github.com/vino-bmc/vino-bmc/redfish"
	"github.com/vino-bmc/vino-bmc/vm"
)

const (
	systemID  = vendors.DellSystemID
	managerID = "iDRAC.Embedded.1"
	storageID = "1"

	root       = "/redfish/v1"
	systemURI  = root + "/Systems/" + systemID
	storageURI = systemURI + "/Storage/" + storageID
	managerURI = root + "/Managers/" + managerID
)

var oemPath = redfish.ManagerPath.Sub("Oem/Dell")

// Profile returns the BMC of one PowerEdge.
func Profile() redfish.Profile {
	anyType := []string{"CD", "DVD", "USBStick"}
	return redfish.Profile{
		Manufacturer: vendors.Dell.Manufacturer, ManagerFirmware: "6.00.30.00",
		SystemID: systemID, ManagerID: managerID, ChassisID: systemID, NICID: nicID,
		AnyMedia: true,
		Media: []redfish.MediaDevice{
			{ID: "1", Name: "VirtualMedia Instance 1", Types: anyType, Slot: vm.SlotCD},
			{ID: "2", Name: "VirtualMedia Instance 2", Types: anyType, Slot: vm.SlotFloppy},
		},
		// Ansible counts on this order.
		ManagerMedia: []redfish.MediaDevice{
			{ID: "RemovableDisk", Name: "Virtual Removable Disk", Types: []string{"USBStick"}, Slot: vm.SlotFloppy},
			{ID: "CD", Name: "Virtual CD", Types: []string{"CD", "DVD"}, Slot: vm.SlotCD},
		},
		BootTargets: redfish.BootTargetsOf(vm.TargetNone, vm.TargetPXE, vm.TargetFloppy, vm.TargetCD, vm.TargetDisk, vm.TargetSetup, vm.TargetUEFIHTTP),
		BIOSChoices: biosChoices,
		Moved: map[redfish.Path]redfish.Path{
			redfish.ManagerPath.Sub("EthernetInterfaces/1"): redfish.ManagerPath.Sub("EthernetInterfaces/NIC.1"),
			redfish.ManagerPath.Sub("LogServices/EventLog"): redfish.ManagerPath.Sub("LogServices/Sel"),
		},
		Aliases: map[string]string{
			root + "/Sessions":               root + "/SessionService/Sessions",
			managerURI + "/Jobs":             managerURI + "/Oem/Dell/Jobs",
			managerURI + "/Attributes":       managerURI + "/Oem/Dell/DellAttributes/" + managerID,
			systemURI + "/Storage/Drives":    storageURI + "/Drives",
			systemURI + "/Storage/Volumes":   storageURI + "/Volumes",
			systemURI + "/Bios/BiosRegistry": root + "/Registries/BiosAttributeRegistry.v1_0_0/Registry",
		},
		Resources: slices.Concat(attributeResources, jobResources, biosResources, configurationResources, resetResources, raidResources),
		Rules: slices.Concat(taskRules, biosRules, resetRules, []redfish.Rule{
			{Method: http.MethodPatch, Path: redfish.SystemPath, Wrap: confirm},
			redfish.Amend(redfish.RootPath, amendRoot),
			redfish.Amend(redfish.SystemPath, amendSystem),
			redfish.Amend(redfish.SystemPath.Sub("SecureBoot"), amendSecureBoot),
			redfish.Amend(redfish.ManagerPath, amendManager),
		}),
		Offline: restarting,
	}
}

func nicID(n int) string { return fmt.Sprintf("NIC.Integrated.1-%d-1", n) }

// oem is a resource's Oem property.
type oem[T any] struct{ Dell T }

func amendRoot(*redfish.Request) (any, error) {
	return struct {
		Vendor, Product string
		Oem             oem[struct{}]
	}{Vendor: "Dell", Product: "Integrated Dell Remote Access Controller"}, nil
}

type systemLinks struct{ DellRaidService redfish.Link }

func amendSystem(r *redfish.Request) (any, error) {
	var system struct {
		SKU   string
		Boot  struct{ BootSourceOverrideMode vm.BootMode }
		Oem   oem[struct{}]
		Links struct{ Oem oem[systemLinks] }
	}
	// The SKU holds the service tag, which is what Dell calls the serial number.
	system.SKU = hardware.IdentityOf(r.Machine, "").Serial
	// A new mode shows only after the reboot that applies it.
	system.Boot.BootSourceOverrideMode = r.Machine.RunningFirmware.Mode
	system.Links.Oem.Dell.DellRaidService = r.LinkTo(raidServicePath)
	return system, nil
}

func amendSecureBoot(r *redfish.Request) (any, error) {
	return struct{ SecureBootEnable bool }{r.Machine.RunningFirmware.SecureBoot}, nil
}

type managerLinks struct {
	DellJobService, DellLCService, DelliDRACCardService, Jobs redfish.Link
	DellAttributes                                            []redfish.Link
}

func amendManager(r *redfish.Request) (any, error) {
	var manager struct {
		Model        string
		VirtualMedia redfish.Link
		Oem          oem[struct{}]
		Links        struct{ Oem oem[managerLinks] }
		Actions      struct{ Oem configurationActions }
	}
	manager.Model = "15G Monolithic"
	manager.VirtualMedia = r.LinkTo(redfish.ManagerPath.Sub("VirtualMedia"))
	manager.Links.Oem.Dell = managerLinks{
		r.LinkTo(jobServicePath), r.LinkTo(lifecyclePath), r.LinkTo(cardServicePath), r.LinkTo(jobsPath),
		[]redfish.Link{r.LinkTo(attributesPath)},
	}
	manager.Actions.Oem = newConfigurationActions(r)
	return manager, nil
}

// confirm answers a PATCH with 200. Ansible takes 204 for a failure, and then restarts nothing.
func confirm(next redfish.Handler) redfish.Handler {
	return func(r *redfish.Request) (any, error) {
		_, err := next(r)
		return succeeded("SYS413", "The request is completed."), err
	}
}

const messagePrefix = "IDRAC.2.8."

// refuse answers 400 with one of the iDRAC's message codes, which clients look for.
func refuse(code, format string, args ...any) error {
	return redfish.Refusal{Status: http.StatusBadRequest, MessageID: messagePrefix + code, Message: fmt.Sprintf(format, args...)}
}

type message struct {
	ID       string `json:"MessageId"`
	Message  string
	Severity string
}

// success is the body of an action that has nothing else to say.
type success struct {
	Info []message `json:"@Message.ExtendedInfo"`
}

func succeeded(code, text string) success {
	return success{[]message{{messagePrefix + code, text, "OK"}}}
}
