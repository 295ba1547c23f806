package redfish_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/vino-bmc/vino-bmc/internal/redfishtest"
	"github.com/vino-bmc/vino-bmc/redfish"
)

// ironicReads lists, by type, what Ironic or sushy fails or loses data without.
// The schemas and Ironic's own profile make most of it optional.
var ironicReads = map[string]string{
	"ServiceRoot": "Vendor Links/Sessions Registries EventService UpdateService Tasks",
	"ComputerSystem": "UUID Model SerialNumber Status/Health BootProgress/LastState Links/ManagedBy/0 Links/Chassis/0 " +
		"Boot/BootSourceOverrideTarget@Redfish.AllowableValues VirtualMedia",
	"Manager":             "DateTime DateTimeLocalOffset VirtualMedia",
	"Chassis":             "ChassisType IndicatorLED NetworkAdapters",
	"Processor":           "InstructionSet Model",
	"EthernetInterface":   "SpeedMbps",
	"NetworkAdapter":      "Controllers/0/FirmwarePackageVersion Ports",
	"Storage":             "StorageControllers/0/MemberId StorageControllers/0/SupportedRAIDTypes/0",
	"Drive":               "IndicatorLED",
	"MessageRegistryFile": "Registry Languages/0 Location/0/Uri",
	"AttributeRegistry":   "Language OwningEntity RegistryVersion RegistryEntries/Attributes/0/ReadOnly RegistryEntries/Attributes/0/ResetRequired",
	"Task":                "TaskState TaskStatus Messages/0/Message",
	"EventService":        "Actions Subscriptions EventTypesForSubscription/0",
	"EventDestination":    "Context Protocol Destination EventTypes",
}

func TestIronicFindsWhatItReads(t *testing.T) {
	t.Parallel()
	site := furnish(t).site
	for kind, properties := range ironicReads {
		found := false
		for uri, resp := range site {
			if !strings.HasSuffix(resp.Text("@odata.type"), "."+kind) {
				continue
			}
			found = true
			for property := range strings.FieldsSeq(properties) {
				if text := resp.Text(property); text == redfishtest.Absent || text == "null" {
					t.Errorf("%s has no %s", uri, property)
				}
			}
		}
		if !found {
			t.Errorf("there is no %s", kind)
		}
	}
}

func TestIronicsSensorQueries(t *testing.T) {
	b := startBMC(t, redfish.Options{})
	const expand = "?$expand=.($levels=1)"
	b.Get(chassis0+expand).Has("Thermal/Temperatures/0/ReadingCelsius", "22", "Power/PowerSupplies/0/LineInputVoltage", "230")
	b.Get(sys0+"/SimpleStorage"+expand).Has("Members/0/Devices/0/Name", "vda")
	b.Get(sys0+"/Storage"+expand).Has("Members/0/Drives@odata.count", "1")
	b.Get(sys0+"/Storage/1"+expand).Has("Drives/0/Status/Health", "OK")
}

// Nodes with the same credentials share one session.
func TestOneSessionServesManyNodesAtOnce(t *testing.T) {
	g := startGuarded(t, redfish.Options{})
	_, token := g.login("admin")
	headers := append([]string{"OData-Version", "4.0", "Accept-Encoding", "identity", "Connection", "close"}, token...)
	var nodes sync.WaitGroup
	for i := range 20 {
		nodes.Go(func() {
			system := g.system[i%2]
			got := fmt.Sprint(g.Do(http.MethodGet, system, "", headers...).Status,
				g.Do(http.MethodPatch, system, `{"AssetTag":"shared"}`, headers...).Status,
				g.tryLogin("admin", accountPassword).Status)
			if got != "200 204 201" {
				t.Errorf("a read, a write and a login got %s", got)
			}
		})
	}
	nodes.Wait()
}

// Ironic sends a request again if its connection breaks, even a POST.
func TestActionsAreSafeToRepeat(t *testing.T) {
	b := startBMC(t, redfish.Options{})
	for _, action := range [][2]string{
		{cd0 + insertAction, `{"Image":"` + serveDiscs(t) + `/no-extension?a=b"}`},
		{sys0 + "/Actions/ComputerSystem.Reset", `{"ResetType":"On"}`},
		{cd0 + ejectAction, ""},
		{bios0 + "/Actions/Bios.ResetBios", ""},
		{sys0 + "/Actions/ComputerSystem.Reset", `{"ResetType":"ForceOff"}`},
		{sys0 + "/SecureBoot/Actions/SecureBoot.ResetKeys", `{"ResetKeysType":"ResetAllKeysToDefault"}`},
	} {
		b.Post(action[0], action[1])
		b.Post(action[0], action[1])
	}
	if boot, _ := b.host.LastBoot("sim-0"); boot.Count != 1 {
		t.Errorf("the guest booted %d times", boot.Count)
	}
}
