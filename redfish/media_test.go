package redfish_test

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/vino-bmc/vino-bmc/redfish"
	"github.com/vino-bmc/vino-bmc/vm"
)

func TestInsertAndEject(t *testing.T) {
	b := startBMC(t, redfish.Options{})
	discs := serveDiscs(t)
	b.override(sys0, "Cd", "Continuous")
	b.insert(cd0, discs+"/a")
	b.insert(cd0, discs+"/a")
	second := discs + "/dir/b.iso?sig=x%2Fy&t=1"
	b.insert(manager0+"/VirtualMedia/Cd", second)
	for _, device := range []string{cd0, manager0 + "/VirtualMedia/Cd"} {
		b.Get(device).Has("Image", second, "ImageName", "b.iso", "Inserted", "true", "WriteProtected", "true",
			"ConnectedVia", "URI", "TransferProtocolType", "HTTP")
	}
	b.Get(sys0).Has("PowerState", "Off", overrideTarget, "Cd")
	b.reset(sys0, "On")
	b.awaitBoot(sys0, vm.TargetCD, "/dir/b.iso")

	b.Post(cd0+ejectAction, "")
	b.Post(cd0+ejectAction, "{}")
	b.Get(cd0).Has("Image", "null", "Inserted", "false", "ConnectedVia", "NotConnected")
	if err := b.host.RebootGuest("sim-0"); err != nil {
		t.Fatal(err)
	}
	b.awaitBoot(sys0, vm.TargetDisk, "")
}

func TestFloppyAndUSBStick(t *testing.T) {
	b := startBMC(t, redfish.Options{}, "04-*")
	const system = "/redfish/v1/Systems/legacy.ide"
	for _, device := range []string{"Floppy", "Usb"} {
		uri := system + "/VirtualMedia/" + device
		b.Post(uri+insertAction, `{"Image":"`+serveDiscs(t)+"/"+device+`","WriteProtected":false}`)
		b.Get(uri).Has("Inserted", "true", "WriteProtected", "false")
		b.override(system, device, "Once")
		b.reset(system, "PowerCycle")
		b.awaitBoot(system, "", "/"+device)
	}
	b.Get(system+"/VirtualMedia/Cd").Has("Inserted", "false")
}

func TestAFailedFetchLeavesTheDriveAlone(t *testing.T) {
	b := startBMC(t, redfish.Options{})
	discs := serveDiscs(t)
	b.insert(cd0, discs+"/a")
	for path, status := range map[string]int{
		"/missing": http.StatusBadRequest, "/private": http.StatusBadRequest,
		"/busy": http.StatusBadGateway, "/cut": http.StatusBadGateway,
	} {
		b.Do(http.MethodPost, cd0+insertAction, `{"Image":"`+discs+path+`"}`).Want(status)
		b.Do(http.MethodPatch, cd0, `{"Image":"`+discs+path+`","VerifyCertificate":true}`).Want(status)
		b.Get(cd0).Has("Image", discs+"/a", "VerifyCertificate", "false")
	}
}

func TestInsertParameters(t *testing.T) {
	b := startBMC(t, redfish.Options{})
	discs := serveDiscs(t)
	b.Post(cd0+insertAction, `{"Image":"`+strings.TrimPrefix(discs, "http://")+`/private","UserName":"ann","Password":"s3cret",
		"TransferProtocolType":"HTTP","TransferMethod":"Stream","Inserted":true,"WriteProtected":null}`)
	if shown := string(b.Get(cd0).Has("Image", discs+"/private").Body) + b.definition("sim-0"); strings.Contains(shown, "s3cret") {
		t.Errorf("the password shows: %s", shown)
	}
}

func TestMediaByPatch(t *testing.T) {
	b := startBMC(t, redfish.Options{})
	image := serveDiscs(t) + "/a"
	for _, eject := range []string{`{"Image":null,"Inserted":false}`, `{"Image":""}`, `{"Inserted":false}`} {
		b.Patch(cd0, `{"Image":"`+image+`","Inserted":true,"WriteProtected":true}`)
		b.Patch(cd0, `{"Inserted":true,"WriteProtected":true}`)
		b.Get(cd0).Has("Image", image)
		b.Patch(cd0, eject)
		b.Get(cd0).Has("Inserted", "false")
	}
}

func TestVerifyCertificate(t *testing.T) {
	private := httptest.NewUnstartedServer(http.HandlerFunc(discs))
	private.Config.ErrorLog = log.New(io.Discard, "", 0)
	private.StartTLS()
	defer private.Close()
	for _, byDefault := range []bool{false, true} {
		b := startBMC(t, redfish.Options{VerifyImageTLS: byDefault})
		expect := func(verifies bool) {
			t.Helper()
			insert := b.Do(http.MethodPost, cd0+insertAction, `{"Image":"`+private.URL+`/a"}`)
			boot := b.Do(http.MethodPatch, sys0, `{"Boot":{"HttpBootUri":"`+private.URL+`/a"}}`)
			if verifies != (insert.Status >= 400) || verifies != (boot.Status >= 400) {
				t.Errorf("verifying %v: insert %d, HTTP boot %d", verifies, insert.Status, boot.Status)
			}
		}
		expect(byDefault)
		b.Patch(cd0, `{"VerifyCertificate":true}`)
		expect(true)
		b.Patch(cd0, `{"VerifyCertificate":false}`)
		expect(false)
	}
}
