package redfish_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/vino-bmc/vino-bmc/internal/redfishtest"
	"github.com/vino-bmc/vino-bmc/redfish"
)

const (
	managerNIC0 = manager0 + "/EthernetInterfaces/1"
	limit0      = "PowerControl/0/PowerLimit/"
)

func powerLimit(properties string) string {
	return `{"PowerControl":[{"PowerLimit":{` + properties + `}}]}`
}

func TestManagerInterface(t *testing.T) {
	b := startBMC(t, redfish.Options{})
	mac := b.Get(managerNIC0).Has("IPv4Addresses/0/Address", "127.0.0.1", "HostName", "null").Text("MACAddress")
	if other := b.Get("/redfish/v1/Managers/sim-1/EthernetInterfaces/1").Text("MACAddress"); other == mac {
		t.Errorf("two managers have the address %s", mac)
	}
	b.Do(http.MethodPatch, managerNIC0, `{"HostName":"a b"}`).Refused(http.StatusBadRequest, "PropertyValueFormatError")
	b.Do(http.MethodPatch, managerNIC0, `{"IPv4Addresses":[]}`).Refused(http.StatusBadRequest, "PropertyNotWritable")
}

func TestTheManagerHasTheSystemsLog(t *testing.T) {
	const entries = "/LogServices/EventLog/Entries"
	b := startBMC(t, redfish.Options{})
	b.reset(sys0, "On")
	b.await(manager0+entries, "Members/0/Message", "sim-0 is on.")
	b.Get(b.Get(manager0 + entries).Members()[0]).Has("Message", "sim-0 is on.")
	b.Post(manager0+"/LogServices/EventLog/Actions/LogService.ClearLog", "{}")
	b.Get(sys0+entries).Has("Members", "[]")
}

func TestSerialConsole(t *testing.T) {
	b := startBMC(t, redfish.Options{})
	b.Get(sys0).Has("SerialConsole/WebSocket/ServiceEnabled", "false")

	b = serveHost(t, b.host, redfish.Options{ConsoleURI: func(uuid string) string { return "/console/" + uuid }})
	b.Get(sys0).Has("SerialConsole/WebSocket/ConsoleURI", "/console/"+b.uuid("sim-0"))
	b.Get(manager0).Has("SerialConsole/ServiceEnabled", "true")
	b.Get(manager0+"/SerialInterfaces/1").Has("BitRate", "115200")

	if err := b.host.DefineDomain(t.Context(), strings.Replace(b.definition("sim-0"), `<serial type="pty"/>`, "", 1)); err != nil {
		t.Fatal(err)
	}
	b.await(manager0, "SerialConsole/ServiceEnabled", "false")
	b.Get(sys0).Has("SerialConsole/WebSocket/ConsoleURI", redfishtest.Absent)
	b.Get(manager0+"/SerialInterfaces").Has("Members", "[]")
}

func TestPowerLimit(t *testing.T) {
	b := startBMC(t, redfish.Options{})
	b.reset(sys0, "On")
	b.Patch(chassis0+"/Power", powerLimit(`"LimitInWatts":150,"LimitException":"LogEventOnly","CorrectionInMs":50`))
	for _, bad := range []string{powerLimit(`"LimitInWatts":-1`), powerLimit(`"LimitInWatts":9,"LimitException":"Oem"`), `{"PowerControl":[]}`} {
		b.Do(http.MethodPatch, chassis0+"/Power", bad).Want(http.StatusBadRequest)
	}
	b.Get(chassis0+"/Power").Has(limit0+"LimitInWatts", "150", limit0+"CorrectionInMs", "50", "PowerControl/0/PowerConsumedWatts", "150")
	b.Patch(chassis0+"/Power", powerLimit(`"LimitInWatts":null`))
	b.Get(chassis0+"/Power").Has(limit0+"LimitInWatts", "null", limit0+"LimitException", "LogEventOnly", "PowerControl/0/PowerConsumedWatts", "180")
}

func TestResetToDefaults(t *testing.T) {
	t.Parallel()
	const action, manager1 = manager0 + "/Actions/Manager.ResetToDefaults", "/redfish/v1/Managers/sim-1"
	g := startGuarded(t, redfish.Options{})
	for _, manager := range []string{manager0, manager1} {
		g.Patch(manager, `{"DateTimeLocalOffset":"+02:00"}`)
	}
	g.Patch(managerNIC0, `{"HostName":"bmc-0"}`)
	g.Patch(manager0+"/NetworkProtocol", `{"NTP":{"NTPServers":["ntp.example"]}}`)
	g.Patch(chassis0+"/Power", powerLimit(`"LimitInWatts":300`))
	kept := []string{
		createAt(g.Client, cd0+"/Certificates", certificateBody(pemOf(selfSigned(t).Current()), "")),
		createAt(g.Client, "/redfish/v1/AccountService/Accounts", `{"UserName":"kept","Password":"long enough","RoleId":"Operator"}`),
		createAt(g.Client, "/redfish/v1/EventService/Subscriptions", `{"Destination":"`+serveDiscs(t)+`","Protocol":"Redfish"}`),
	}

	g.Do(http.MethodPost, action, `{"ResetType":"Some"}`).Refused(http.StatusBadRequest, "ActionParameterValueNotInList")
	g.Post(action, `{"ResetType":"PreserveNetwork"}`)
	g.Get(manager0).Has("DateTimeLocalOffset", "+00:00")
	g.Get(chassis0+"/Power").Has(limit0+"LimitInWatts", "null")
	g.Get(managerNIC0).Has("HostName", "bmc-0")

	g.Post(action, `{"ResetType":"ResetAll"}`)
	g.Get(managerNIC0).Has("HostName", "null")
	g.Get(manager0+"/NetworkProtocol").Has("NTP/NTPServers", "[]")
	g.Get(manager1).Has("DateTimeLocalOffset", "+02:00")
	for _, uri := range kept {
		g.Get(uri)
	}
}

func TestAccountServiceRefusesALockout(t *testing.T) {
	const service = "/redfish/v1/AccountService"
	g := startGuarded(t, redfish.Options{})
	g.Patch(service, `{"AccountLockoutThreshold":0,"AccountLockoutDuration":0,"ServiceEnabled":true}`)
	for _, body := range []string{`{"AccountLockoutThreshold":5}`, `{"AccountLockoutDuration":600}`, `{"ServiceEnabled":false}`, `{"MinPasswordLength":1}`} {
		g.Do(http.MethodPatch, service, body).Refused(http.StatusBadRequest, "PropertyValueOutOfRange")
	}
}

func TestSoftwareAndActionInfo(t *testing.T) {
	b := startBMC(t, redfish.Options{Version: "v1.2.3"})
	b.Get("/redfish/v1/UpdateService/SoftwareInventory?only").Has("Version", "v1.2.3", "Updateable", "false")
	b.Get(b.Get(cd0).Text("Actions/#VirtualMedia.InsertMedia/@Redfish.ActionInfo")).Has("Parameters/0/Name", "Image", "Parameters/0/Required", "true")
}
