package supermicro_test

import (
	"net/http"
	"testing"

	"github.com/vino-bmc/vino-bmc/internal/bmc/profile/profiletest"
	"github.com/vino-bmc/vino-bmc/internal/bmc/profile/supermicro"
	"github.com/vino-bmc/vino-bmc/internal/redfishtest"
	"github.com/vino-bmc/vino-bmc/vm"
)

const (
	system  = "/redfish/v1/Systems/1"
	manager = "/redfish/v1/Managers/1"
	cd      = manager + "/VirtualMedia/VirtualMedia1"
)

func start(t *testing.T) profiletest.BMC { return profiletest.Start(t, supermicro.Profile()) }

func TestRecording(t *testing.T) {
	start(t).CompareWith("supermicro.json", system, manager, "/redfish/v1/Chassis/1", system+"/Bios/SD",
		system+"/EthernetInterfaces/1", cd, manager+"/VirtualMedia/VirtualMedia3")
}

func TestIdentity(t *testing.T) {
	b := start(t)
	b.Crawl()
	b.Get("/redfish/v1").Has("Vendor", redfishtest.Absent, "Oem", `{"Supermicro":{}}`)
	b.Get(system).Has("Manufacturer", "Supermicro")
	b.Get(manager).Has("Model", "ASPEED", "FirmwareVersion", "11.01.01")
}

func TestOnlyUsbCdBootsMedia(t *testing.T) {
	b := start(t)
	for name, boots := range map[string]vm.BootTarget{"Cd": vm.TargetNone, "UsbCd": vm.TargetCD, "None": vm.TargetNone} {
		b.Patch(system, `{"Boot":{"BootSourceOverrideTarget":"`+name+`","BootSourceOverrideEnabled":"Continuous"}}`)
		b.Get(system).Has("Boot/BootSourceOverrideTarget", name)
		b.WantBoot(boots, vm.OverrideContinuous)
	}
}

func TestATargetResetsWhatIsLeftOut(t *testing.T) {
	b := start(t)
	b.Patch(system, `{"Boot":{"BootSourceOverrideTarget":"Hdd","BootSourceOverrideEnabled":"Continuous","BootSourceOverrideMode":"UEFI"}}`)
	b.Get(system).Has("Boot/BootSourceOverrideEnabled", "Continuous", "Boot/BootSourceOverrideMode", "UEFI")

	b.Patch(system, `{"Boot":{"BootSourceOverrideTarget":"Pxe"}}`)
	b.WantBoot(vm.TargetPXE, vm.OverrideOnce)
	b.Get(system).Has("Boot/BootSourceOverrideMode", "Legacy")

	b.Patch(system, `{"Boot":{"BootSourceOverrideMode":"UEFI"}}`)
	b.WantBoot(vm.TargetPXE, vm.OverrideOnce)
	b.Get(system).Has("Boot/BootSourceOverrideMode", "UEFI")
}

func TestAnInsertTakesNoFlags(t *testing.T) {
	b := start(t)
	image := `{"Image":"` + b.Image() + `"`
	for _, flag := range []string{"Inserted", "WriteProtected"} {
		b.Do(http.MethodPost, cd+"/Actions/VirtualMedia.InsertMedia", image+`,"`+flag+`":true}`).Refused(http.StatusBadRequest, "ActionParameterUnknown")
	}
	b.Get(cd).Has("Inserted", "false")
	b.Post(cd+"/Actions/VirtualMedia.InsertMedia", image+"}")
	b.Get(cd).Has("Inserted", "true")
}

func TestEachSlotTakesAnyImage(t *testing.T) {
	b := start(t)
	iso := b.Image()
	b.Patch(cd, `{"Image":"`+iso+`.img"}`)
	b.Patch(manager+"/VirtualMedia/VirtualMedia2", `{"Image":"`+iso+`"}`)
	b.WantMedia(map[vm.Slot]string{vm.SlotUSB: iso + ".img", vm.SlotCD: iso})
	b.Get(cd).Has("Image", iso+".img")
	b.Get(manager+"/VirtualMedia/VirtualMedia3").Has("Inserted", "false")
}
