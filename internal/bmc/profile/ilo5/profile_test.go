package ilo5_test

import (
	"context"
	"fmt"
	"net/http"
	"testing"

	"github.com/vino-bmc/vino-bmc/internal/bmc/profile/ilo5"
	"github.com/vino-bmc/vino-bmc/internal/bmc/profile/profiletest"
	"github.com/vino-bmc/vino-bmc/internal/redfishtest"
	"github.com/vino-bmc/vino-bmc/vm"
)

const (
	system  = "/redfish/v1/Systems/1"
	manager = "/redfish/v1/Managers/1"
	usb     = manager + "/VirtualMedia/1"
	cd      = manager + "/VirtualMedia/2"

	bootNext = "Oem/Hpe/BootOnNextServerReset"
)

func start(t *testing.T) profiletest.BMC { return profiletest.Start(t, ilo5.Profile()) }

func TestRecording(t *testing.T) {
	start(t).CompareWith("hpe.json", system, manager, "/redfish/v1/Chassis/1", "/redfish/v1/systems/1/bios/settings",
		system+"/EthernetInterfaces/1", usb, cd)
}

func TestIdentity(t *testing.T) {
	b := start(t)
	b.Crawl()
	b.Get("/redfish/v1").Has("Vendor", "HPE", "Systems/@odata.id", "/redfish/v1/Systems/", "Managers/@odata.id", "/redfish/v1/Managers/")
	b.Get(manager).Has("Model", "iLO 5", "FirmwareVersion", "iLO 5 v2.72")
	b.Do(http.MethodGet, system+"/VirtualMedia", "").Want(http.StatusNotFound)
}

func TestPowerButton(t *testing.T) {
	b := start(t)
	const button = system + "/Actions/Oem/Hpe/HpeComputerSystemExt.PowerButton"
	b.Post(button, `{"PushType":"Press"}`)
	b.Get(system).Has("PowerState", "On", "Oem/Hpe/PostState", "FinishedPost")
	b.Do(http.MethodPost, button, `{"PushType":"Tap"}`).Refused(http.StatusBadRequest, "ActionParameterValueNotInList")
	b.Post(button, `{"PushType":"PressAndHold"}`)
	b.Get(system).Has("PowerState", "Off", "Oem/Hpe/PostState", "PowerOff")
}

func TestBootOnNextServerReset(t *testing.T) {
	b := start(t)
	const on, off = `"Oem":{"Hpe":{"BootOnNextServerReset":true}}}`, `{"Oem":{"Hpe":{"BootOnNextServerReset":false}}}`
	b.Patch(system, `{"Boot":{"BootSourceOverrideTarget":"Pxe","BootSourceOverrideEnabled":"Continuous"}}`)
	b.Patch(cd, off)
	b.WantBoot(vm.TargetPXE, vm.OverrideContinuous)

	b.Patch(cd, `{"Image":"`+b.Image()+`",`+on)
	b.Get(cd).Has(bootNext, "true", "Inserted", "true")
	b.Patch(cd, off)
	b.WantBoot(vm.TargetNone, vm.OverrideDisabled)

	b.Patch(cd, "{"+on)
	b.WantBoot(vm.TargetCD, vm.OverrideOnce)
	b.Power(vm.ActionOn)
	b.Get(cd).Has(bootNext, "false")
	b.Do(http.MethodPatch, usb, "{"+on).Want(http.StatusBadRequest)
}

func TestMediaActions(t *testing.T) {
	b := start(t)
	const own = usb + "/Actions/Oem/Hpe/HpeiLOVirtualMedia."
	for _, eject := range []string{usb + "/Actions/VirtualMedia.EjectMedia", own + "EjectVirtualMedia"} {
		b.Post(own+"InsertVirtualMedia", `{"Image":"`+b.Image()+`"}`)
		b.Do(http.MethodPost, usb+"/Actions/VirtualMedia.EjectMedia", "").Want(http.StatusUnsupportedMediaType)
		b.Get(usb).Has("Inserted", "true")
		b.Post(eject, "{}")
		b.Get(usb).Has("Inserted", "false")
	}
	b.Do(http.MethodPost, manager+"/VirtualMedia/3/Actions/Oem/Hpe/HpeiLOVirtualMedia.EjectVirtualMedia", "{}").Want(http.StatusNotFound)
}

func TestEveryAttributeIsPending(t *testing.T) {
	b := start(t)
	bios := b.Get(system + "/Bios")
	settings := bios.Text("@Redfish.Settings/SettingsObject/@odata.id")
	b.Do(http.MethodPatch, settings, `{"Attributes":{"NumCores":4}}`, "If-Match", bios.Text("@Redfish.Settings/ETag")).Want(http.StatusNoContent)
	b.Get(settings).Has("Attributes/NumCores", "4", "Attributes/ProcTurboMode", "Enabled")
}

func TestRegistriesRefuseTheIdentityEncoding(t *testing.T) {
	b := start(t)
	const registry = "/redfish/v1/Registries/Base/Registry"
	b.Do(http.MethodGet, registry, "", "Accept-Encoding", "identity").Want(http.StatusNotAcceptable)
	b.Get(registry)
}

func TestAnImageWithABootIsTakenWhole(t *testing.T) {
	b := start(t)
	image := b.Image()
	patch := func(image string, boot bool) redfishtest.Response {
		return b.Do(http.MethodPatch, cd, fmt.Sprintf(`{"Image":%s,"Oem":{"Hpe":{"BootOnNextServerReset":%t}}}`, image, boot))
	}
	patch(`"nonsense"`, true).Want(http.StatusBadRequest)
	b.WantBoot(vm.TargetNone, vm.OverrideDisabled)
	patch(`"`+image+`"`, true).Want(http.StatusNoContent)
	patch(`"`+image+`2"`, false).Want(http.StatusBadRequest)
	b.Get(cd).Has(bootNext, "true", "Image", image)
	patch("null", false).Want(http.StatusNoContent)
	b.Get(cd).Has(bootNext, "false", "Inserted", "false")

	refusing := ilo5.Profile()
	refusing.Machines = func(m vm.Machines) vm.Machines { return bootsKernel{m} }
	b = b.Restart(refusing)
	patch(`"`+image+`"`, true).Want(http.StatusBadRequest)
	b.WantMedia(nil)
}

type machines = vm.Machines

// bootsKernel refuses boot changes, as a machine does that boots a kernel directly.
type bootsKernel struct{ machines }

func (bootsKernel) Update(context.Context, string, vm.Change) error { return vm.ErrUnsupported }

func TestBootModeAndOrder(t *testing.T) {
	b := start(t)
	b.Get(system).Has("Oem/Hpe/Bios/UefiClass", "2")
	b.Patch(system+"/Bios/Settings", `{"Attributes":{"BootMode":"LegacyBios"}}`)
	b.Get(system).Has("Boot/BootSourceOverrideMode", "Legacy")
	b.Patch(system+"/Bios/Settings", `{"Attributes":{"BootMode":"Uefi","UefiOptimizedBoot":"Enabled"}}`)
	b.Get(b.Get(system+"/Bios").Has("Attributes/BootMode", "Uefi").Text("Oem/Hpe/Links/Boot/@odata.id")).
		Has("PersistentBootConfigOrder/0", b.Machine().Boot.Order[0])
}
