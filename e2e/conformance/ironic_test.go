//go:build e2e

package conformance_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/vino-bmc/vino-bmc/e2e/harness"
	"github.com/vino-bmc/vino-bmc/internal/redfishtest"
)

// TestIronic covers what a deployment does not. Its parts share one Ironic, which is slow to start.
func TestIronic(t *testing.T) {
	t.Parallel()
	ironic := harness.StartIronic(t)
	for name, test := range map[string]func(*testing.T, ironicLab){
		"management": testManagement, "RAID": testRAID, "firmware": testFirmware, "BIOS": testBIOS,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			client, _ := serveQEMU(t)
			test(t, ironicLab{client, ironic})
		})
	}
}

type ironicLab struct {
	redfishtest.Client
	ironic *harness.Ironic
}

// enroll may be called again, since a node stays in a step that waits for an agent.
func (l ironicLab) enroll() *harness.Node {
	l.T.Helper()
	return l.ironic.Enroll(l.T, harness.NodeSpec{URL: l.URL, System: guestPath, User: user, Password: password, ForCleaning: true})
}

func startCleaning(node *harness.Node, kind, step string, args harness.JSON) {
	steps := []harness.JSON{{"interface": kind, "step": step, "args": args}}
	node.Call(http.MethodPut, "/states/provision", harness.JSON{"target": "clean", "clean_steps": steps}, nil)
}

func clean(t *testing.T, node *harness.Node, kind, step string, args harness.JSON) {
	t.Helper()
	startCleaning(node, kind, step, args)
	if state := node.Settle(); state.Provision != "manageable" || state.LastError != "" {
		t.Fatalf("after %s the node is %+v", step, state)
	}
}

func testManagement(t *testing.T, l ironicLab) {
	node := l.enroll()
	node.Power("power on", "power on")
	node.Call(http.MethodPut, "/management/inject_nmi", harness.JSON{}, nil)
	node.Power("power off", "power off")

	node.Request("boot_mode", "uefi")
	for _, on := range []bool{true, false} {
		if state := node.Request("secure_boot", on); state.SecureBoot != on || state.LastError != "" {
			t.Fatalf("the node is %+v, want secure boot %t", state, on)
		}
		l.Get(guestPath+"/SecureBoot").Has("SecureBootEnable", fmt.Sprint(on))
	}

	const subscriptions = "/redfish/v1/EventService/Subscriptions"
	destination := httptest.NewServer(http.NotFoundHandler())
	defer destination.Close()
	var made struct{ ID string }
	node.Call(http.MethodPost, "/vendor_passthru?method=create_subscription", harness.JSON{"Destination": destination.URL}, &made)
	l.Get(subscriptions+"/"+made.ID).Has("Destination", destination.URL)
	node.Call(http.MethodDelete, "/vendor_passthru?method=delete_subscription", harness.JSON{"id": made.ID}, nil)
	l.Get(subscriptions).Has("Members", "[]")
}

func testRAID(t *testing.T, l ironicLab) {
	node := l.enroll()
	node.Call(http.MethodPut, "/states/raid", harness.JSON{"logical_disks": []harness.JSON{{"size_gb": 1, "raid_level": "1"}}}, nil)
	for _, c := range []struct{ step, want string }{{"create_configuration", "[{1 1}]"}, {"delete_configuration", "[]"}} {
		clean(t, node, "raid", c.step, harness.JSON{})
		var found struct {
			Config struct {
				Disks []struct {
					Level string  `json:"raid_level"`
					GB    float64 `json:"size_gb"`
				} `json:"logical_disks"`
			} `json:"raid_config"`
		}
		if node.Call(http.MethodGet, "", nil, &found); fmt.Sprint(found.Config.Disks) != c.want {
			t.Fatalf("after %s Ironic found %v, want %s", c.step, found.Config.Disks, c.want)
		}
	}
}

func testFirmware(t *testing.T, l ironicLab) {
	images := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintln(w, map[string]string{"/a.bin": "vino-bmc-firmware bmc 7.10", "/b.bin": "no header", "/c.bin": "vino-bmc-firmware psu 2"}[r.URL.Path])
	}))
	defer images.Close()
	update := func(component, file string) harness.JSON {
		return harness.JSON{"settings": []harness.JSON{{"component": component, "url": images.URL + file}}}
	}
	node := l.enroll()
	for _, c := range []struct{ component, file, bios, bmc string }{{"bmc", "/a.bin", "1.0.0", "7.10"}, {"bios", "/b.bin", "1.1.0", "7.10"}} {
		clean(t, node, "firmware", "update", update(c.component, c.file))
		var found struct {
			Firmware []struct {
				Component string
				Version   string `json:"current_version"`
			}
		}
		node.Call(http.MethodGet, "/firmware", nil, &found)
		versions := map[string]string{}
		for _, f := range found.Firmware {
			versions[f.Component] = f.Version
		}
		if versions["bios"] != c.bios || versions["bmc"] != c.bmc {
			t.Errorf("after the %s update Ironic shows %v", c.component, versions)
		}
	}

	clean(t, node, "management", "update_firmware", harness.JSON{"firmware_images": []harness.JSON{{"url": images.URL + "/b.bin", "checksum": "unused"}}})
	l.Get(guestPath).Has("BiosVersion", "1.2.0")

	startCleaning(node, "firmware", "update", update("bmc", "/c.bin"))
	if state := node.Settle(); state.Provision != "clean failed" || !strings.Contains(state.LastError, "not BIOS, BMC or NIC") {
		t.Errorf("after a bad image the node is %+v", state)
	}
}

func testBIOS(t *testing.T, l ironicLab) {
	node := l.enroll()
	// Metal3 compares what it asked for with the text that Ironic read at its next chance.
	run := func(step string, args harness.JSON, want map[string]string) {
		t.Helper()
		startCleaning(node, "bios", step, args)
		if state := node.Await("the reboot", func(s harness.NodeState) bool { return s.Provision == "clean wait" }); state.LastError != "" {
			t.Fatalf("after %s the node is %+v", step, state)
		}
		l.Get(guestPath+"/Bios/Settings").Has("Attributes", "{}")
		node = l.enroll()
		got := biosSettings(node)
		for name, value := range want {
			if got[name] != value {
				t.Errorf("after %s Ironic shows %s as %q, want %q", step, name, got[name], value)
			}
		}
	}
	run("apply_configuration", harness.JSON{"settings": []harness.JSON{
		{"name": "ProcTurboMode", "value": "Disabled"}, {"name": "NumCores", "value": 4},
		{"name": "QuietBoot", "value": "false"}, {"name": "BootMode", "value": "Uefi"},
	}}, map[string]string{
		"ProcTurboMode": "Disabled", "NumCores": "4", "NumCores type": "Integer", "QuietBoot": "false", "QuietBoot type": "",
		"BootMode": "Uefi", "SecureBootStatus": "Disabled",
	})
	l.Get(guestPath).Has("Boot/BootSourceOverrideMode", "UEFI")
	run("factory_reset", harness.JSON{}, map[string]string{"ProcTurboMode": "Enabled", "NumCores": "10", "QuietBoot": "1", "BootMode": "Uefi"})
}

// biosSettings returns the values that Ironic shows, by name, and their types under "NAME type".
func biosSettings(node *harness.Node) map[string]string {
	var found struct {
		BIOS []struct {
			Name, Value string
			Type        string `json:"attribute_type"`
		}
	}
	node.Call(http.MethodGet, "/bios?detail=true", nil, &found)
	settings := map[string]string{}
	for _, s := range found.BIOS {
		settings[s.Name], settings[s.Name+" type"] = s.Value, s.Type
	}
	return settings
}
