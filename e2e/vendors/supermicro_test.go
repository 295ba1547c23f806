//go:build e2e

package vendors_test

import (
	"net/http"
	"testing"

	"github.com/vino-bmc/vino-bmc/e2e/harness"
)

const supermicroSystem = "/redfish/v1/Systems/1"

func supermicroIronic(t *testing.T, e endpoint, booted func()) {
	ironic := harness.StartIronic(t)
	enroll := func(e endpoint, info harness.JSON) *harness.Node {
		info["redfish_verify_ca"] = false
		return ironic.Enroll(t, harness.NodeSpec{URL: e.URL, System: supermicroSystem, User: user, Password: password, DriverInfo: info})
	}
	enroll(e, harness.JSON{"force_persistent_boot_device": "Never"}).Deploy(e.image, "bios")
	booted()
	e.Get(supermicroSystem).Has("Boot/BootSourceOverrideTarget", "UsbCd")

	// The other branches concern UEFI, which a simulated machine has at no cost.
	uefi := endpointAt(t, serve(t, "supermicro", faults{}, "--simulate=1"))
	node := enroll(uefi, harness.JSON{})
	node.Call(http.MethodPatch, "", []harness.JSON{{"op": "add", "path": "/properties/capabilities", "value": "boot_mode:uefi"}}, nil)
	// For any other vendor, the second request would not repeat that it is persistent.
	for _, device := range []string{"pxe", "disk"} {
		node.Call(http.MethodPut, "/management/boot_device", harness.JSON{"boot_device": device, "persistent": true}, nil)
	}
	uefi.Get(supermicroSystem).Has("Boot/BootSourceOverrideTarget", "Hdd", "Boot/BootSourceOverrideEnabled", "Continuous", "Boot/BootSourceOverrideMode", "UEFI")
}
