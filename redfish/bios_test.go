package redfish_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/vino-bmc/vino-bmc/internal/redfishtest"
	"github.com/vino-bmc/vino-bmc/redfish"
	"github.com/vino-bmc/vino-bmc/vm"
)

const (
	bios0        = sys0 + "/Bios"
	biosSettings = bios0 + "/Settings"
)

func TestBiosChangesWaitForTheNextBoot(t *testing.T) {
	b := startBMC(t, redfish.Options{})
	b.reset(sys0, "On")
	etag := b.Get(bios0).Has("Attributes/ProcTurboMode", "Enabled", "Attributes/SerialNumber", "QPX12345").Text("@Redfish.Settings/ETag")
	b.Do(http.MethodPatch, biosSettings, `{
		"Attributes":{"QuietBoot":false,"NumCores":4,"SerialNumber":"","EmbeddedSata":"Raid"},
		"@Redfish.SettingsApplyTime":{"@odata.type":"#Settings.v1_0_0.PreferredApplyTime","ApplyTime":"OnReset"}
	}`, "If-Match", etag).Want(http.StatusNoContent)
	b.Get(biosSettings).Has("Attributes", `{"NumCores":4,"QuietBoot":false,"SerialNumber":""}`)
	b.Get(bios0).Has("Attributes/NumCores", "10")

	b.reset(sys0, "ForceRestart")
	b.await(biosSettings, "Attributes", "{}")
	if got := b.Get(bios0).Text("Attributes"); !strings.Contains(got, `"NumCores":4,`) ||
		!strings.Contains(got, `"QuietBoot":false,`) || !strings.Contains(got, `"SerialNumber":"",`) {
		t.Errorf("after the boot: %s", got)
	}

	b.Patch(biosSettings, `{"Attributes":{"ProcTurboMode":"Disabled"}}`)
	b.Post(sys0+"/BIOS/Actions/Bios.ResetBios", "")
	b.Get(biosSettings).Has("Attributes", `{"NumCores":10,"QuietBoot":true,"SerialNumber":"QPX12345"}`)
	if err := b.host.RebootGuest("sim-0"); err != nil {
		t.Fatal(err)
	}
	b.await(bios0, "Attributes", b.Get("/redfish/v1/Systems/sim-1/Bios").Text("Attributes"))
}

func TestABiosPasswordIsNeverKept(t *testing.T) {
	b := startBMC(t, redfish.Options{})
	b.Patch(biosSettings, `{"Attributes":{"SysPassword":"hunter2","NumCores":2}}`)
	refused := b.Do(http.MethodPatch, biosSettings, `{"Attributes":{"SysPassword":"hunter2\n"}}`).Want(http.StatusBadRequest)
	shown := b.definition("sim-0") + string(b.Get(biosSettings).Body) + string(refused.Body)
	if b.Get(bios0).Has("Attributes/SysPassword", "null"); strings.Contains(shown, "hunter2") {
		t.Errorf("the password shows: %s", shown)
	}
}

func TestBiosRegistryIsFoundAsIronicFindsIt(t *testing.T) {
	b := startBMC(t, redfish.Options{})
	name := b.Get(bios0).Text("AttributeRegistry")
	file := b.Get("/redfish/v1/Registries/"+name).Has("Registry", name, "Location/0/Language", "en")
	b.Get(file.Text("Location/0/Uri")).Has(
		"RegistryEntries/Attributes/4/AttributeName", "NumCores", "RegistryEntries/Attributes/4/Type", "Integer",
		"RegistryEntries/Attributes/4/LowerBound", "1", "RegistryEntries/Attributes/1/Value/0/ValueName", "Raid")
}

func TestBootModeIsTheMachinesFirmware(t *testing.T) {
	for _, legacy := range []string{"Bios", "Legacy"} {
		b := startBMC(t, redfish.Options{})
		b.reset(sys0, "On")
		b.Patch(biosSettings, `{"Attributes":{"BootMode":"`+legacy+`"}}`)
		b.Get(bios0).Has("Attributes/BootMode", "Uefi")
		b.Get(biosSettings).Has("Attributes", `{"BootMode":"`+legacy+`"}`)
		if err := b.host.RebootGuest("sim-0"); err != nil {
			t.Fatal(err)
		}
		b.await(bios0, "Attributes/BootMode", legacy)
		b.Get(sys0).Has("Boot/BootSourceOverrideMode", "Legacy")

		b.Post(bios0+"/Actions/Bios.ResetBios", "")
		b.Get(biosSettings).Has("Attributes", "{}")

		b.Patch(sys0, `{"Boot":{"BootSourceOverrideMode":"UEFI"}}`)
		b.Get(biosSettings).Has("Attributes", `{"BootMode":"Uefi"}`)
		b.Patch(biosSettings, `{"Attributes":{"BootMode":"`+legacy+`"}}`)
		b.Get(biosSettings).Has("Attributes", "{}")

		b.Patch(biosSettings, `{"Attributes":{"BootMode":"Uefi"}}`)
		b.Get(bios0).Has("Attributes/BootMode", legacy)
		b.reset(sys0, "ForceRestart")
		b.Get(bios0).Has("Attributes/BootMode", "Uefi")
	}
}

func TestABootModeThatIsRefusedAppliesNothing(t *testing.T) {
	b := startBMC(t, redfish.Options{}, "05-*")
	const settings = "/redfish/v1/Systems/arm-0/Bios/Settings"
	b.Do(http.MethodPatch, settings, `{"Attributes":{"BootMode":"Legacy","NumCores":2}}`).Want(http.StatusBadRequest)
	b.Get(settings).Has("Attributes", "{}")
}

// Earlier releases and sushy-tools stored these attributes without acting on them.
func TestStoredValuesNeverSwitchTheFirmware(t *testing.T) {
	b := startBMC(t, redfish.Options{})
	stored := map[string]string{"BootMode": "Legacy", "SecureBootStatus": "Enabled"}
	if err := b.fleet.Update(t.Context(), "sim-0", vm.Change{BIOS: stored}); err != nil {
		t.Fatal(err)
	}
	b.Get(biosSettings).Has("Attributes", "{}")
	b.Patch(biosSettings, `{"Attributes":{"NumCores":2}}`)
	for range 2 {
		b.reset(sys0, "ForceRestart")
		b.Get(bios0).Has("Attributes/BootMode", "Uefi", "Attributes/SecureBootStatus", "Disabled")
		b.Get(sys0).Has("Boot/BootSourceOverrideMode", "UEFI")
	}
}

func TestSecureBootStatusIsThatOfTheCurrentBoot(t *testing.T) {
	b := startBMC(t, redfish.Options{})
	b.reset(sys0, "On")
	b.Patch(sys0+"/SecureBoot", `{"SecureBootEnable":true}`)
	b.Get(bios0).Has("Attributes/SecureBootStatus", "Disabled")
	b.Get(biosSettings).Has("Attributes", "{}")
	b.reset(sys0, "ForceRestart")
	b.Get(bios0).Has("Attributes/SecureBootStatus", "Enabled")
}

func TestQuietBootReadsBackAsItWasWritten(t *testing.T) {
	b := startBMC(t, redfish.Options{})
	for _, value := range []string{`"false"`, `false`, `"True"`, `"true"`, `true`} {
		b.Patch(biosSettings, `{"Attributes":{"QuietBoot":`+value+`}}`)
		b.reset(sys0, "ForceRestart")
		if got := b.Get(bios0).Text("Attributes"); !strings.Contains(got, `"QuietBoot":`+value+`,`) {
			t.Errorf("after writing %s: %s", value, got)
		}
		b.Get(biosSettings).Has("Attributes", "{}")
	}
	b.Do(http.MethodPatch, biosSettings, `{"Attributes":{"QuietBoot":"maybe"}}`).Refused(http.StatusBadRequest, "PropertyValueNotInList")
	b.Get("/redfish/v1/Registries/BiosAttributeRegistry.v1_0_0/Registry").
		Has("RegistryEntries/Attributes/6/AttributeName", "QuietBoot", "RegistryEntries/Attributes/6/Type", redfishtest.Absent)
}
