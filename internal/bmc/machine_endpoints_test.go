package bmc_test

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/vino-bmc/vino-bmc/internal/bmc"
	"github.com/vino-bmc/vino-bmc/internal/bmc/fault"
	"github.com/vino-bmc/vino-bmc/internal/bmc/ipmi"
	"github.com/vino-bmc/vino-bmc/internal/porttest"
	"github.com/vino-bmc/vino-bmc/internal/redfishtest"
	"github.com/vino-bmc/vino-bmc/ipam"
)

const (
	sessions      = "/redfish/v1/SessionService/Sessions"
	subscriptions = "/redfish/v1/EventService/Subscriptions"
	tasks         = "/redfish/v1/TaskService/Tasks"
	accounts      = "/redfish/v1/AccountService/Accounts"
	reset         = "/Actions/ComputerSystem.Reset"
	count         = "Members@odata.count"
)

func protocolsOf(letter string) string {
	return "/redfish/v1/Managers/" + uuidOf(letter) + "/NetworkProtocol"
}

func TestAnEndpointShowsOneMachine(t *testing.T) {
	l := newLab(t, 2, "a", "b").start()
	a := l.own("a")
	for uri, answer := range a.Crawl() {
		if strings.Contains(string(answer.Body), uuidOf("b")) {
			t.Errorf("%s names the other machine", uri)
		}
	}
	for _, collection := range []string{"Systems", "Managers", "Chassis"} {
		a.Get("/redfish/v1/"+collection).Has(count, "1")
		l.shared().Get("/redfish/v1/"+collection).Has(count, "2")
		a.Do(http.MethodGet, "/redfish/v1/"+collection+"/"+uuidOf("b"), "").Want(http.StatusNotFound)
	}
	a.Do(http.MethodPost, systems+"/b"+reset, `{"ResetType":"On"}`).Want(http.StatusNotFound)
	a.Post(systems+"/a"+reset, `{"ResetType":"On"}`)
	l.shared().Get(systems+"/a").Has("PowerState", "On")
	l.shared().Get(systems+"/b").Has("PowerState", "Off")
	for _, c := range []redfishtest.Client{a, l.shared()} {
		c.Get(protocolsOf("a")).Has("HostName", "127.0.0.1", "HTTP/Port", strconv.Itoa(l.first), "IPMI/ProtocolEnabled", "false")
		c.Get(systems+"/a/LogServices/EventLog/Entries").Has(count, "1")
	}
	if id := a.Get("/redfish/v1/").Text("UUID"); id == l.own("b").Get("/redfish/v1/").Text("UUID") {
		t.Errorf("both services have the UUID %s", id)
	}
}

func TestRedfishTellsOfIPMIOnlyWhileItIsServed(t *testing.T) {
	l := newLab(t, 1, "a")
	l.config.MachineEndpoints.IPMI = ipmi.Account{User: "admin", Password: "secret"}
	squatter, port := must(net.ListenPacket("udp", porttest.Address(l.first))), strconv.Itoa(l.first)
	l.start()
	manager := "/redfish/v1/Managers/" + uuidOf("a")
	for _, c := range []redfishtest.Client{l.own("a"), l.shared()} {
		c.Get(systems+"/a").Has("SerialConsole/IPMI", redfishtest.Absent)
		c.Get(protocolsOf("a")).Has("IPMI/ProtocolEnabled", "false", "Status/Health", "Critical")
	}
	l.own("a").Get(manager).Has("SerialConsole/ServiceEnabled", "false")

	squatter.Close()
	l.await("IPMI", func() bool { return l.EndpointOf(uuidOf("a")).IPMIPort != 0 })
	for _, c := range []redfishtest.Client{l.own("a"), l.shared()} {
		c.Get(systems+"/a").Has("SerialConsole/IPMI/ServiceEnabled", "true", "SerialConsole/IPMI/Port", port)
		c.Get(manager).Has("SerialConsole/ServiceEnabled", "true", "SerialConsole/ConnectTypesSupported/0", "IPMI")
		c.Get(protocolsOf("a")).Has("IPMI/ProtocolEnabled", "true", "IPMI/Port", port, "Status/Health", "OK")
	}
}

// logIn returns a request that is made with a new session's token.
func logIn(c redfishtest.Client) (get func(at redfishtest.Client) redfishtest.Response, uri string) {
	session := c.Do(http.MethodPost, sessions, `{"UserName":"admin","Password":"`+password+`"}`).Want(http.StatusCreated)
	return func(at redfishtest.Client) redfishtest.Response {
		return at.Do(http.MethodGet, systems, "", "Authorization", "", "X-Auth-Token", session.Header.Get("X-Auth-Token"))
	}, session.Header.Get("Location")
}

func TestSessionsAndTasksAreAnEndpointsOwn(t *testing.T) {
	l := newLab(t, 2, "a", "b").start()
	a := l.own("a")
	get, session := logIn(a)
	images := httptest.NewServer(http.NotFoundHandler())
	defer images.Close()
	a.Do(http.MethodPost, "/redfish/v1/UpdateService/Actions/UpdateService.SimpleUpdate", `{"ImageURI":"`+images.URL+`/bios.bin"}`).Want(http.StatusAccepted)
	for _, other := range []redfishtest.Client{l.own("b"), l.shared()} {
		get(other).Want(http.StatusUnauthorized)
		other.Get(sessions).Has(count, "0")
		other.Do(http.MethodDelete, session, "").Want(http.StatusNotFound)
		other.Get(tasks).Has(count, "0")
	}
	get(a).Want(http.StatusOK)
	a.Get(sessions).Has(count, "1")
	a.Get(tasks).Has(count, "1")
}

func TestAccountsAreShared(t *testing.T) {
	l := newLab(t, 2, "a", "b").start()
	account := l.shared().Do(http.MethodPost, accounts,
		`{"UserName":"ann","Password":"`+password+`","RoleId":"Operator","Oem":{"VinoBMC":{"Systems":["a"]}}}`).Want(http.StatusCreated)
	a, b := l.own("a"), l.own("b")
	a.User, b.User = "ann", "ann"
	b.Do(http.MethodGet, systems, "").Want(http.StatusUnauthorized)
	a.Do(http.MethodPost, subscriptions, `{"Destination":"http://127.0.0.1:9/"}`).Want(http.StatusCreated)

	l.shared().Do(http.MethodDelete, account.Header.Get("Location"), "").Want(http.StatusNoContent)
	a.Do(http.MethodGet, systems, "").Want(http.StatusUnauthorized)
	l.own("a").Get(subscriptions).Has(count, "0")
}

func TestASubscriptionHearsOfOneMachine(t *testing.T) {
	l := newLab(t, 2, "a", "b").start()
	events := make(chan string, 16)
	destination := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		events <- string(body)
	}))
	defer destination.Close()
	l.own("a").Do(http.MethodPost, subscriptions, `{"Destination":"`+destination.URL+`"}`).Want(http.StatusCreated)

	l.stop()
	l.start()
	l.own("b").Get(subscriptions).Has(count, "0")
	l.shared().Get(subscriptions).Has(count, "0")
	l.shared().Post(systems+"/b"+reset, `{"ResetType":"On"}`)
	l.shared().Post(systems+"/a"+reset, `{"ResetType":"On"}`)
	if first := <-events; !strings.Contains(first, "a is on") {
		t.Errorf("the first event is %s", first)
	}
}

func TestFaultsReachAnEndpoint(t *testing.T) {
	l := newLab(t, 2, "a", "b")
	l.config.Faults = bmc.Faults{On: true, Rules: must(fault.Parse(strings.NewReader(`[{system: a, path: /redfish/v1/Systems, expireSessions: true}]`), "rules"))}
	l.start()
	getA, _ := logIn(l.own("a"))
	getB, _ := logIn(l.own("b"))
	getA(l.own("a")).Want(http.StatusUnauthorized)
	getB(l.own("b")).Want(http.StatusOK)
}

func TestAMachineKeepsItsEndpoint(t *testing.T) {
	l := newLab(t, 5, "b", "c", "d").start()
	l.wantPort("c", 1)
	l.undefine("b")
	l.await("the end of b's endpoint", func() bool { return !answers(porttest.Address(l.first)) })
	l.define("a", "a")
	l.wantPort("a", 3) // Clients of b must not reach a.

	l.stop()
	l.undefine("c")
	l.define("c", "renamed")
	l.define("b", "b")
	l.start()
	for n, letter := range []string{"b", "c", "d", "a"} {
		l.wantPort(letter, n)
	}
}

func TestAMachineThatIsMadeAgainKeepsItsEndpoint(t *testing.T) {
	l := newLab(t, 3, "a", "b", "c").start()
	l.undefine("c")
	l.await("the end of c's endpoint", func() bool { return !answers(porttest.Address(l.first + 2)) })
	l.stop()
	l.undefine("a")
	l.undefine("b")
	for letter, name := range map[string]string{"x": "a", "y": "b", "z": "c"} {
		l.define(letter, name)
	}
	l.start()
	for n, letter := range []string{"x", "y", "z"} {
		l.wantPort(letter, n)
	}
}

func TestAFullRangeStopsNoOtherMachine(t *testing.T) {
	l := newLab(t, 2, "a", "b", "c").start()
	l.wantPort("b", 1)
	l.shared().Get(protocolsOf("c")).Has("Status/Health", "Critical", "HTTP/ProtocolEnabled", "false",
		"Description", "no room left in "+l.config.MachineEndpoints.Range.String())
	l.undefine("a")
	l.wantPort("c", 0)
	l.shared().Get(protocolsOf("c")).Has("Status/Health", "OK", "Description", redfishtest.Absent)
}

func TestABusyPortStopsNoOtherMachine(t *testing.T) {
	l := newLab(t, 3, "a", "b")
	squatter := must(net.Listen("tcp", porttest.Address(l.first)))
	l.start().wantPort("b", 1)
	if problem := l.EndpointOf(uuidOf("a")).Problem; !strings.Contains(problem, "address already in use") {
		t.Errorf("the problem is %q", problem)
	}
	squatter.Close()
	l.wantPort("a", 0)
}

func TestTheSharedPortIsLeftOut(t *testing.T) {
	l := newLab(t, 3, "a", "b")
	l.config.Endpoint.Listen = porttest.Address(l.first + 1)
	l.start().wantPort("b", 2)
}

func TestEndpointsOutlastTheHypervisor(t *testing.T) {
	l := newLab(t, 2, "a").start()
	l.host.SetReachable(false)
	l.await("the outage", func() bool { return l.Machines.Ready() != nil })
	l.own("a").Do(http.MethodGet, systems, "").Want(http.StatusServiceUnavailable)
	l.host.SetReachable(true)
	l.await("the reconnection", func() bool { return l.Machines.Ready() == nil })
	l.wantPort("a", 0)
}

func TestDamagedLeasesStopTheServer(t *testing.T) {
	l := newLab(t, 2, "a")
	l.check(os.WriteFile(filepath.Join(l.config.StateDir, "endpoints.json"), []byte("{"), 0o600))
	if _, err := bmc.Open(t.Context(), l.host, l.config); err == nil || !strings.Contains(err.Error(), "endpoints.json is damaged") {
		t.Errorf("the error is %v", err)
	}
}

func TestAssignmentsComeBeforeTheRange(t *testing.T) {
	l := newLab(t, 3, "a", "b").start()
	l.Assign([]bmc.Assignment{{UUID: uuidOf("b"), At: ipam.Endpoint{Port: l.first + 5}}})
	l.wantPort("a", 0)
	l.wantPort("b", 5)
	if answers(porttest.Address(l.first + 1)) {
		t.Error("the earlier port still answers")
	}
	l.Assign(nil)
	l.wantPort("b", 1)
}

func TestAnAddressForEachMachine(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has all of 127.0.0.0/8")
	}
	for _, host := range []string{"127.0.0.1", "0.0.0.0"} {
		t.Run(host, func(t *testing.T) {
			l := newLab(t, 1, "a", "b")
			port := ":" + strconv.Itoa(l.first)
			l.config.Endpoint.Listen = host + port
			l.config.MachineEndpoints.Range = ipam.EndpointRange{Subnet: netip.MustParsePrefix("127.0.0.0/29")}
			l.start()
			l.shared().Get(systems).Has(count, "2")
			l.client("127.0.0.2"+port).Get(systems).Has(count, "1", "Members/0/@odata.id", systems+"/"+uuidOf("a"))
			l.own("b").Get(protocolsOf("b")).Has("HostName", "127.0.0.3", "HTTP/Port", port[1:])

			// Neither an address that is free nor one that was left shows the other machines.
			l.undefine("a")
			l.await("the end of a's endpoint", func() bool { return !answers("127.0.0.2" + port) })
			if answers("127.0.0.4" + port) {
				t.Error("a free address answers")
			}
		})
	}
}
