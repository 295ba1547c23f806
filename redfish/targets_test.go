package redfish_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/vino-bmc/vino-bmc/redfish"
	"github.com/vino-bmc/vino-bmc/vm"
)

func TestNaturalOrder(t *testing.T) {
	b := startBMC(t, redfish.Options{})
	want := []string{"sim-0", "sim-1", "t", "t-02", "t-2", "t-2-9", "t-2-10", "t-10", "t-100000000000000000000", "t-a"}
	for i, name := range want[2:] {
		xml := strings.NewReplacer("<name>sim-0", "<name>"+name, b.uuid("sim-0"), fmt.Sprintf("00000000-0000-4000-8000-%012d", 99-i))
		if err := b.host.DefineDomain(t.Context(), xml.Replace(b.definition("sim-0"))); err != nil {
			t.Fatal(err)
		}
	}
	b.await("/redfish/v1/Systems", "Members@odata.count", fmt.Sprint(len(want)))
	var got []string
	for _, uri := range b.Get("/redfish/v1/Systems").Members() {
		got = append(got, b.Get(uri).Text("Name"))
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestPowerRestorePolicy(t *testing.T) {
	b := startBMC(t, redfish.Options{})
	for _, body := range []string{`{"PowerRestorePolicy":"LastState"}`, `{"PowerRestorePolicy":"AlwaysOn","Boot":{"BootNext":"none"}}`} {
		b.Do(http.MethodPatch, sys0, body).Refused(http.StatusBadRequest, "PropertyValueNotInList")
	}
	b.Get(sys0).Has("PowerRestorePolicy", "AlwaysOff")
	b.Patch(sys0, `{"PowerRestorePolicy":"AlwaysOn"}`)
	serveHost(t, b.host, redfish.Options{}).Get(sys0).Has("PowerRestorePolicy", "AlwaysOn")
}

func TestBiosSetup(t *testing.T) {
	b := startBMC(t, redfish.Options{})
	const menu = `<bootmenu enable="no"/>`
	if err := b.host.DefineDomain(t.Context(), strings.Replace(b.definition("sim-0"), "</os>", menu+"</os>", 1)); err != nil {
		t.Fatal(err)
	}
	for _, enabled := range []string{"Continuous", "Once"} {
		b.override(sys0, "BiosSetup", enabled)
		b.Do(http.MethodPatch, sys0, `{"Boot":{"BootSourceOverrideMode":"Legacy"}}`).Want(http.StatusBadRequest)
		b.reset(sys0, "ForceRestart")
		b.awaitBoot(sys0, vm.TargetSetup, "")
	}
	if xml := b.definition("sim-0"); !strings.Contains(xml, menu) {
		t.Errorf("the domain's own boot menu is not back in %s", xml)
	}
	b.reset(sys0, "ForceRestart")
	b.awaitBoot(sys0, vm.TargetDisk, "")

	b.Patch(sys0, `{"Boot":{"BootSourceOverrideMode":"Legacy"}}`)
	if targets := b.Get(sys0).Text("Boot/BootSourceOverrideTarget@Redfish.AllowableValues"); strings.Contains(targets, "BiosSetup") {
		t.Errorf("a BIOS offers %s", targets)
	}
	b.Do(http.MethodPatch, sys0, `{"Boot":{"BootSourceOverrideTarget":"BiosSetup"}}`).Want(http.StatusBadRequest)
}

func TestBootNext(t *testing.T) {
	const nic = "52:54:00:00:00:00"
	b := startBMC(t, redfish.Options{})
	for _, boot := range []string{`"BootSourceOverrideEnabled":"Once"`, `"BootSourceOverrideEnabled":"Continuous","BootNext":"vda"`} {
		b.Do(http.MethodPatch, sys0, `{"Boot":{"BootSourceOverrideTarget":"UefiBootNext",`+boot+`}}`).Want(http.StatusBadRequest)
	}
	b.Patch(sys0, `{"Boot":{"BootNext":"`+nic+`"}}`)
	b.override(sys0, "UefiBootNext", "Once")
	b.Get(sys0).Has("Boot/BootNext", nic)
	b.reset(sys0, "On")
	b.awaitBoot(sys0, vm.TargetPXE, "")
	b.Get(sys0).Has("Boot/BootNext", "null", "Boot/BootSourceOverrideEnabled", "Disabled")
	b.reset(sys0, "ForceRestart")
	b.awaitBoot(sys0, vm.TargetDisk, "")
}

func TestSetDefaultBootOrder(t *testing.T) {
	b := startBMC(t, redfish.Options{})
	b.Patch(sys0, `{"Boot":{"BootOrder":["sda","vda"]}}`)
	b.Patch(sys0, `{"Boot":{"BootOrder":["sda"]}}`)
	b.override(sys0, "Pxe", "Continuous")
	b.Post(b.Get(sys0).Text("Actions/#ComputerSystem.SetDefaultBootOrder/target"), "{}")
	b.Get(sys0).Has("Boot/BootOrder", `["vda"]`, "Boot/BootSourceOverrideEnabled", "Continuous")
	b.override(sys0, "None", "Disabled")
	if xml := b.definition("sim-0"); !strings.Contains(xml, `<boot dev="hd"/>`) {
		t.Errorf("the order is not as it was written in %s", xml)
	}
}
