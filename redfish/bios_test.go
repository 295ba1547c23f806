package redfish_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/vino-bmc/vino-bmc/redfish"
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
