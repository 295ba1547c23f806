//go:build e2e

package vendors_test

import (
	"net/http"
	"testing"

	"github.com/bmc-toolbox/bmclib/v2/providers/dell"
	"github.com/bmc-toolbox/bmclib/v2/providers/redfish"
	"github.com/go-logr/logr"

	"github.com/vino-bmc/vino-bmc/e2e/harness"
)

const dellBIOS = "/redfish/v1/Systems/System.Embedded.1/Bios"

func dellSushy(t *testing.T, e endpoint, booted func()) {
	run(t, harness.Rig("with-sushy"), python, "testdata/dell.py", e.URL, user, password, "boot", e.image)
	booted()
	e.Get(dellBIOS).Has("Attributes/NumCores", "10") // Its job was cleared.
}

func dellAnsible(t *testing.T, e endpoint, booted func()) {
	e.play(t, "testdata/dell.yaml")
	booted()
	e.Get(dellBIOS).Has("Attributes/ProcTurboMode", "Disabled")
}

// bmclib's Dell provider leaves media and the boot device to its generic one.
func dellBmclib(t *testing.T, e endpoint, booted func()) {
	ctx := t.Context()
	must := func(_ any, err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	idrac := dell.New("127.0.0.1", user, password, logr.Discard(), dell.WithPort(e.portText()), dell.WithHttpClient(&http.Client{Transport: selfSigned}))
	generic := redfish.New("127.0.0.1", user, password, logr.Discard(), redfish.WithPort(e.portText()), redfish.WithHttpClient(&http.Client{Transport: selfSigned}))
	must(nil, idrac.Open(ctx))
	must(nil, generic.Open(ctx))

	device, err := idrac.Inventory(ctx)
	if must(nil, err); device.Model != "PowerEdge R750" {
		t.Errorf("the inventory names a %q of %q", device.Model, device.Vendor)
	}
	must(nil, idrac.SetBiosConfiguration(ctx, map[string]string{"EmbeddedSata": "Ahci"}))
	must(generic.SetVirtualMedia(ctx, "CD", e.image))
	must(generic.BootDeviceSet(ctx, "cdrom", false, false))
	must(idrac.PowerSet(ctx, "on"))
	booted()
	values, err := idrac.GetBiosConfiguration(ctx)
	if must(nil, err); values["EmbeddedSata"] != "Ahci" {
		t.Errorf("the BIOS has %v", values)
	}
}

// sushy waits for the iDRAC to go away and come back, which takes two idle minutes.
func TestSushyResetsAnIDRAC(t *testing.T) {
	t.Parallel()
	e := endpointAt(t, serve(t, "idrac9", faults{}, "--simulate=1"))
	run(t, harness.Rig("with-sushy"), python, "testdata/dell.py", e.URL, user, password, "reset")
	if e.Get("/redfish/v1/Managers/iDRAC.Embedded.1").Text("LastResetTime") == "" {
		t.Error("the manager shows no reset")
	}
}
