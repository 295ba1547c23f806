package redfish_test

import (
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/vino-bmc/vino-bmc/internal/redfishtest"
	"github.com/vino-bmc/vino-bmc/redfish"
	"github.com/vino-bmc/vino-bmc/vm"
	"github.com/vino-bmc/vino-bmc/vm/sim"
)

const (
	overrideEnabled = "Boot/BootSourceOverrideEnabled"
	overrideTarget  = "Boot/BootSourceOverrideTarget"
)

func TestResetTypes(t *testing.T) {
	b := startBMC(t, redfish.Options{})
	listed := b.Get("/redfish/v1/Systems").Members()
	for _, step := range [][2]string{
		{"ForceOff", "Off"}, {"GracefulShutdown", "Off"}, {"On", "On"}, {"ForceOn", "On"}, {"Nmi", "On"},
		{"Pause", "Paused"}, {"Resume", "On"}, {"GracefulRestart", "On"}, {"ForceRestart", "On"}, {"PowerCycle", "On"},
		{"PushPowerButton", "Off"}, {"PushPowerButton", "On"}, {"GracefulShutdown", "Off"}, {"On", "On"},
	} {
		b.reset(sys0, step[0])
		b.await(sys0, "PowerState", step[1])
	}
	b.Get(sys0).Has("BootProgress/LastState", "OSRunning")
	b.Get("/redfish/v1/Systems/sim-1").Has("PowerState", "Off", "BootProgress/LastState", "None")
	if now := b.Get("/redfish/v1/Systems").Members(); !slices.Equal(now, listed) {
		t.Errorf("the list changed from %v to %v", listed, now)
	}

	if err := b.host.PowerOffGuest("sim-0"); err != nil {
		t.Fatal(err)
	}
	b.await(sys0, "PowerState", "Off")
	b.Do(http.MethodPost, sys0+"/Actions/ComputerSystem.Reset", `{"ResetType":"Nmi"}`).Refused(http.StatusConflict, "ResourceInUse")
}

func TestOnceIsSpentByOneBoot(t *testing.T) {
	b := startBMC(t, redfish.Options{})
	b.insert(cd0, serveDiscs(t)+"/installer")
	b.override(sys0, "Cd", "Once")
	b.reset(sys0, "ForceOff")
	b.Get(sys0).Has(overrideTarget, "Cd", overrideEnabled, "Once")

	b.reset(sys0, "On")
	b.awaitBoot(sys0, vm.TargetCD, "/installer")
	b.Get(sys0).Has(overrideEnabled, "Disabled")
	if err := b.host.RebootGuest("sim-0"); err != nil {
		t.Fatal(err)
	}
	b.awaitBoot(sys0, vm.TargetDisk, "")
}

// Ironic leaves out what already has the value that it wants.
func TestBootPatchesMerge(t *testing.T) {
	b := startBMC(t, redfish.Options{})
	b.override(sys0, "Pxe", "Continuous")
	b.Patch(sys0, `{"Boot":{"BootSourceOverrideTarget":"Hdd"}}`)
	b.Patch(sys0, `{"Boot":{"BootSourceOverrideMode":"Legacy"}}`)
	b.Get(sys0).Has(overrideTarget, "Hdd", overrideEnabled, "Continuous", "Boot/BootSourceOverrideMode", "Legacy",
		"@Redfish.Settings", redfishtest.Absent)
}

func TestARestartUsesTheNewBootSettings(t *testing.T) {
	for _, restart := range []string{"ForceRestart", "GracefulRestart"} {
		b := startBMC(t, redfish.Options{})
		b.reset(sys0, "On")
		b.insert(cd0, serveDiscs(t)+"/a")
		b.override(sys0, "Cd", "Continuous")
		if boot, _ := b.host.LastBoot("sim-0"); boot.Count != 1 {
			t.Errorf("the PATCH rebooted the guest: %+v", boot)
		}
		b.reset(sys0, restart)
		b.awaitBoot(sys0, vm.TargetCD, "/a")
	}
}

func TestBootOrder(t *testing.T) {
	b := startBMC(t, redfish.Options{})
	const nic = "52:54:00:00:00:00"
	b.Get(sys0+"/BootOptions/"+nic).Has("Alias", "Pxe", "BootOptionReference", nic)
	b.Patch(sys0, `{"Boot":{"BootOrder":["`+nic+`","sda","vda"]}}`)
	b.Patch(sys0, `{"Boot":{"BootOrder":[{},null,{}]}}`)
	b.override(sys0, "Hdd", "Continuous")
	b.override(sys0, "None", "Disabled")
	b.Get(sys0).Has("Boot/BootOrder", `["`+nic+`","vda"]`)
	b.reset(sys0, "On")
	b.awaitBoot(sys0, vm.TargetPXE, "")
}

func TestHTTPBoot(t *testing.T) {
	b := startBMC(t, redfish.Options{})
	const other = "/redfish/v1/Systems/sim-1"
	uri := serveDiscs(t) + "/http.iso"
	b.insert(other+"/VirtualMedia/Cd", uri+"?other")
	b.Patch(sys0, `{"Boot":{"BootSourceOverrideTarget":"UefiHttp","BootSourceOverrideEnabled":"Continuous","HttpBootUri":"`+uri+`"}}`)
	b.override(other, "Pxe", "Continuous")
	b.Get(other).Has("Boot/HttpBootUri", "null")
	b.Get(other+"/VirtualMedia/Cd").Has("Image", uri+"?other")
	b.Get(sys0).Has("Boot/HttpBootUri", uri)
	b.reset(sys0, "On")
	b.awaitBoot(sys0, vm.TargetCD, "/http.iso")

	b.override(sys0, "Hdd", "Continuous")
	b.Get(sys0).Has("Boot/HttpBootUri", "null")
	b.Patch(sys0, `{"Boot":{"BootSourceOverrideTarget":"UefiHttp","HttpBootUri":null}}`)
	b.Get(sys0).Has(overrideTarget, "UefiHttp", "Boot/HttpBootUri", "null")
}

func TestSecureBoot(t *testing.T) {
	b := startBMC(t, redfish.Options{})
	const secure = sys0 + "/SecureBoot"
	b.reset(sys0, "On")
	b.Patch(secure, `{"SecureBootEnable":true}`)
	b.Get(secure).Has("SecureBootEnable", "true", "SecureBootCurrentBoot", "Disabled")
	b.reset(sys0, "ForceRestart")
	b.await(secure, "SecureBootCurrentBoot", "Enabled")
	b.Post(secure+"/Actions/SecureBoot.ResetKeys", `{"ResetKeysType":"DeleteAllKeys"}`)
	b.Get(secure).Has("SecureBootEnable", "false")

	b.Patch(sys0, `{"Boot":{"BootSourceOverrideMode":"Legacy"}}`)
	b.Get(secure).Has("SecureBootEnable", "false")
	if resp := b.Do(http.MethodPatch, secure, `{"SecureBootEnable":true}`); resp.Status/100 != 4 {
		t.Errorf("secure boot in Legacy mode: %d", resp.Status)
	}
}

func TestSecureBootWithoutItsFirmwareIsRefused(t *testing.T) {
	b := serveHost(t, sim.New(sim.Options{Machines: 1, Firmware: &vm.FirmwareSupport{UEFI: true}}), redfish.Options{})
	b.Do(http.MethodPatch, sys0+"/SecureBoot", `{"SecureBootEnable":true}`).Want(http.StatusBadRequest)
	b.reset(sys0, "On")
}

func TestSimultaneousWritesAllHold(t *testing.T) {
	t.Parallel()
	b := startBMC(t, redfish.Options{})
	image := serveDiscs(t) + "/a"
	for range 25 {
		var writers sync.WaitGroup
		for _, w := range [][3]string{
			{http.MethodPatch, sys0, `{"Boot":{"BootSourceOverrideTarget":"Cd","BootSourceOverrideEnabled":"Continuous"}}`},
			{http.MethodPatch, chassis0, `{"AssetTag":"held"}`},
			{http.MethodPost, cd0 + insertAction, `{"Image":"` + image + `"}`},
			{http.MethodPost, sys0 + "/Actions/ComputerSystem.Reset", `{"ResetType":"On"}`},
			{http.MethodGet, sys0, ""},
		} {
			writers.Go(func() {
				if resp := b.Do(w[0], w[1], w[2]); resp.Status/100 != 2 {
					t.Errorf("%v: %d %s", w, resp.Status, resp.Body)
				}
			})
		}
		writers.Wait()
		b.Get(sys0).Has(overrideTarget, "Cd", "PowerState", "On")
		b.Get(chassis0).Has("AssetTag", "held")
		b.Get(cd0).Has("Image", image)

		b.reset(sys0, "ForceOff")
		b.override(sys0, "None", "Disabled")
		b.Patch(chassis0, `{"AssetTag":null}`)
		b.Post(cd0+ejectAction, "")
	}
}

func TestReadsLeaveTheHypervisorAlone(t *testing.T) {
	var calls, writes atomic.Int32
	b := serveHost(t, sim.New(sim.Options{Machines: 1, BeforeCall: func(method string) error {
		if calls.Add(1); method == "DefineDomain" {
			writes.Add(1)
		}
		return nil
	}}), redfish.Options{})
	before := calls.Load()
	for range 50 {
		b.Get(sys0)
	}
	// The fleet's start-up may still be making a few.
	if n := calls.Load() - before; n >= 10 {
		t.Errorf("50 reads made %d calls", n)
	}
	if b.Crawl(); writes.Load() > 0 {
		t.Errorf("reading made %d writes", writes.Load())
	}
}

func TestTextFromTheHypervisorStaysText(t *testing.T) {
	b := startBMC(t, redfish.Options{})
	id := "7c1d2e90-55aa-4b10-9c3e-0000000000aa"
	xml := strings.NewReplacer("<name>sim-0", `<name>say "hi" \ &lt;b&gt;`, b.uuid("sim-0"), id).Replace(b.definition("sim-0"))
	if err := b.fleet.Define(t.Context(), xml); err != nil {
		t.Fatal(err)
	}
	b.Get("/redfish/v1/Systems/say%20%22hi%22%20%5C%20%3Cb%3E").Has("Id", id, "Name", `say "hi" \ <b>`)
}

func TestLabelsAreSeparateAndSurviveARestart(t *testing.T) {
	b := startBMC(t, redfish.Options{})
	const drive = sys0 + "/Storage/1/Drives/vda"
	b.Patch(sys0, `{"IndicatorLED":"Lit","AssetTag":"<a> & \"b\""}`)
	b.Patch(drive, `{"LocationIndicatorActive":true}`)

	again := serveHost(t, b.host, redfish.Options{})
	again.Get(sys0).Has("IndicatorLED", "Lit", "LocationIndicatorActive", "true", "AssetTag", `<a> & "b"`)
	again.Get(drive).Has("IndicatorLED", "Blinking", "AssetTag", "")
	again.Get(chassis0).Has("IndicatorLED", "Off", "LocationIndicatorActive", "false", "AssetTag", "")
}

func TestARefusalKeepsTheCaseOfAName(t *testing.T) {
	refusal := startBMC(t, redfish.Options{}).Do(http.MethodPost, sys0+"/Actions/ComputerSystem.Reset", `{"ResetType":"Pause"}`)
	if !strings.Contains(string(refusal.Body), ": sim-0 is off,") {
		t.Errorf("got %s", refusal.Body)
	}
}
