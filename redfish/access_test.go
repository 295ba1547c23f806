package redfish_test

import (
	"encoding/json"
	"maps"
	"net/http"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/vino-bmc/vino-bmc/auth"
	"github.com/vino-bmc/vino-bmc/internal/redfishtest"
	"github.com/vino-bmc/vino-bmc/redfish"
	"github.com/vino-bmc/vino-bmc/vm"
)

// accessRules says, apart from the routes themselves, what a request needs when
// its resource is not the caller's own. The first match counts.
var accessRules = []struct {
	request   *regexp.Regexp
	privilege string
}{
	{regexp.MustCompile(`^GET /redfish(/v1(/odata|/\$metadata)?)?$|^POST .*/Sessions$`), "NoAuth"},
	{regexp.MustCompile(`/Accounts/|^POST .*/Accounts$|^PATCH .*/AccountService$`), "ConfigureUsers"},
	{regexp.MustCompile(`/Sessions/|/HTTPS/Certificates|/CertificateService/`), "ConfigureManager"},
	{regexp.MustCompile(`/VirtualMedia/.*/Certificates|^POST .*/Subscriptions$`), "ConfigureComponents"},
	{regexp.MustCompile(`^GET `), "Login"},
	{regexp.MustCompile(`/VirtualMedia/|/Power$|/(Managers|SessionService|EventService|TaskService)`), "ConfigureManager"},
	{regexp.MustCompile(`/(Systems|Chassis|UpdateService)/`), "ConfigureComponents"},
}

func neededFor(t *testing.T, method, pattern string) string {
	for _, rule := range accessRules {
		if rule.request.MatchString(strings.Replace(method, "HEAD", "GET", 1) + " " + pattern) {
			return rule.privilege
		}
	}
	t.Fatalf("no rule covers %s %s", method, pattern)
	return ""
}

// furnished has a resource behind nearly every route. The accounts, sessions
// and subscriptions among them belong to a bystander.
type furnished struct {
	*guarded
	site    redfishtest.Site
	members map[string]string // by placeholder
}

func furnish(t *testing.T) furnished {
	g := startGuarded(t, redfish.Options{Certificate: selfSigned(t), Profile: redfish.Profile{SkipFirmwareDownload: true}})
	g.power(0, vm.ActionOn)
	g.power(1, vm.ActionOn)
	for _, system := range g.system {
		createAt(g.Client, system+"/VirtualMedia/Cd/Certificates", certificateBody(pemOf(selfSigned(t).Current()), ""))
	}
	g.updateFirmware("bios.bin", g.system[1])
	f := furnished{guarded: g, members: map[string]string{"{system}": g.uuid[0]}}
	f.members["{task}"] = path.Base(g.updateFirmware("bios.bin", g.system[0]))
	f.members["{firmware}"] = "BIOS-" + g.uuid[0]
	f.members["{device}"] = "Cd"
	f.members["{account}"] = path.Base(g.addAccount("bystander", "Operator", ""))
	session, _ := g.login("bystander")
	f.members["{session}"] = path.Base(session)
	destination, _ := startDestination(t, nil)
	f.members["{subscription}"] = path.Base(createAt(g.as("bystander"), subscriptionsURI,
		`{"Destination":"`+destination+`","OriginResources":[{"@odata.id":"`+g.system[1]+`"}]}`))
	f.site = g.Crawl()
	return f
}

var placeholder = regexp.MustCompile(`\{\w+\}`)

// uriOf fills in a route's pattern, with a resource that exists if it can.
func (f furnished) uriOf(pattern string) string {
	for name, id := range f.members {
		pattern = strings.ReplaceAll(pattern, name, id)
	}
	glob := placeholder.ReplaceAllString(pattern, "*")
	for _, uri := range slices.Sorted(maps.Keys(f.site)) {
		if ok, _ := path.Match(glob, uri); ok {
			return uri
		}
	}
	return strings.ReplaceAll(glob, "*", "none")
}

// probe makes a request that cannot change anything or start a stream, and that
// is refused for that reason only after access has been granted.
func probe(c redfishtest.Client, method, uri string) int {
	return c.Do(method, uri, "[]", "If-Match", `"stale"`, "Accept", "application/*").Status
}

func TestEveryRouteForEveryCaller(t *testing.T) {
	t.Parallel()
	f := furnish(t)
	held := map[string][]string{
		"":         {"NoAuth"},
		"reader":   {"NoAuth", "Login"},
		"operator": {"NoAuth", "Login", "ConfigureComponents"},
		"newcomer": {"NoAuth"},
	}
	f.addAccount("reader", "ReadOnly", "")
	f.addAccount("operator", "Operator", "")
	f.addAccount("newcomer", "Administrator", `,"PasswordChangeRequired":true`)
	f.addAccount("limited", "Administrator", onlySim0)

	requests := 0
	for pattern, methods := range redfish.RoutePatterns(f.service) {
		uri := f.uriOf(pattern)
		for _, method := range []string{"GET", "HEAD", "POST", "PATCH", "PUT", "DELETE"} {
			check := func(user, uri string, want int) {
				if requests++; probe(f.as(user), method, uri) != want {
					t.Errorf("%s %s as %q: got %d, want %d", method, uri, user, probe(f.as(user), method, uri), want)
				}
			}
			if !slices.Contains(methods, method) {
				check("", uri, http.StatusUnauthorized)
				check("admin", uri, http.StatusMethodNotAllowed)
				continue
			}
			needed, granted := neededFor(t, method, pattern), probe(f.Client, method, uri)
			if !slices.Contains([]int{200, 400, 404, 406, 412}, granted) || granted == 404 && f.site[uri].Status != 0 {
				t.Errorf("%s %s as the administrator: got %d", method, uri, granted)
			}
			for user, privileges := range held {
				switch {
				case slices.Contains(privileges, needed):
					check(user, uri, granted)
				case user == "":
					check(user, uri, http.StatusUnauthorized)
				default:
					check(user, uri, http.StatusForbidden)
				}
			}
			switch {
			case strings.Contains(uri, f.uuid[0]):
				check("limited", uri, granted)
				check("limited", strings.ReplaceAll(uri, f.uuid[0], f.uuid[1]), http.StatusNotFound)
				check("limited", strings.ReplaceAll(uri, f.uuid[0], "sim-1"), http.StatusNotFound)
			case strings.Contains(pattern, "{subscription}"):
				check("limited", uri, http.StatusNotFound)
			case needed == "ConfigureManager", needed == "ConfigureUsers":
				check("limited", uri, http.StatusForbidden)
			default:
				check("limited", uri, granted)
			}
		}
	}
	t.Logf("%d paths, %d requests", len(redfish.RoutePatterns(f.service)), requests)
}

type operationMap map[string][]struct{ Privilege []string }

type privilegeMapping struct {
	Entity               string
	OperationMap         operationMap
	SubordinateOverrides []struct {
		Targets      []string
		OperationMap operationMap
	}
}

func TestAccessRulesFollowThePrivilegeRegistry(t *testing.T) {
	t.Parallel()
	data, err := os.ReadFile(redfishtest.DataFile(t, "registries/Redfish_1.8.0_PrivilegeRegistry.json"))
	succeed(t, err)
	var registry struct{ Mappings []privilegeMapping }
	succeed(t, json.Unmarshal(data, &registry))
	f, checked := furnish(t), 0
	for pattern, methods := range redfish.RoutePatterns(f.service) {
		resource, _, _ := strings.Cut(f.uriOf(pattern), "/Actions/")
		entity := strings.TrimPrefix(path.Ext(f.site[resource].Text("@odata.type")), ".")
		i := slices.IndexFunc(registry.Mappings, func(m privilegeMapping) bool { return m.Entity == entity })
		if i < 0 {
			continue // not a resource, or another URI of one
		}
		operations := maps.Clone(registry.Mappings[i].OperationMap)
		for _, override := range registry.Mappings[i].SubordinateOverrides {
			if override.Targets[0] == "ComputerSystem" && strings.Contains(pattern, "/Systems/") ||
				override.Targets[0] == "Manager" && strings.Contains(pattern, "/Managers/") {
				maps.Copy(operations, override.OperationMap)
			}
		}
		// A HEAD is a GET here, as HTTP has it.
		for _, method := range slices.DeleteFunc(methods, func(m string) bool { return m == http.MethodHead }) {
			needed := neededFor(t, method, pattern)
			allowed := slices.ContainsFunc(operations[method], func(o struct{ Privilege []string }) bool {
				return slices.Equal(o.Privilege, []string{needed})
			})
			// A login carries its credentials in its body.
			if checked++; !allowed && method+pattern != "POST"+sessionsURI {
				t.Errorf("%s %s needs %s; the registry says %v of a %s", method, pattern, needed, operations[method], entity)
			}
		}
	}
	if checked < 70 {
		t.Errorf("only %d routes were found in the registry", checked)
	}
}

func TestLimitedAccountSeesNoTraceOfOtherSystems(t *testing.T) {
	t.Parallel()
	f := furnish(t)
	f.addAccount("limited", "Administrator", onlySim0)
	c := f.as("limited")
	seen := map[string]bool{}
	for queue := []string{"/redfish/v1/"}; len(queue) > 0; queue = queue[1:] {
		if uri := queue[0]; !seen[uri] {
			seen[uri] = true
			// $select turns validation off: the schemas cannot describe every expanded link.
			body := string(c.Do(http.MethodGet, uri+"?$expand=*&$select=*", "").Body) + string(c.Do(http.MethodGet, uri, "").Body)
			if strings.Contains(body, f.uuid[1]) || strings.Contains(body, "sim-1") || strings.Contains(body, "bystander") {
				t.Errorf("%s shows what it should not: %s", uri, body)
			}
			for _, match := range regexp.MustCompile(`"@odata.id":"([^"#]+)"`).FindAllStringSubmatch(body, -1) {
				queue = append(queue, match[1])
			}
		}
	}
	if !seen[f.system[0]+"/LogServices/EventLog/Entries"] {
		t.Error("the walk did not reach the account's own log")
	}
	c.Get("/redfish/v1/Systems").Has("Members@odata.count", "1")
	c.Get(tasksURI).Has("Members@odata.count", "1")
	c.Do(http.MethodGet, f.Get(tasksURI).Members()[0], "").Want(http.StatusNotFound)

	// A hidden system is refused in the same words as one that does not exist.
	for _, request := range [][3]string{
		{http.MethodGet, "/redfish/v1/Systems/ID", ""},
		{http.MethodGet, "/redfish/v1/UpdateService/FirmwareInventory/BMC-ID", ""},
		{http.MethodPost, simpleUpdateURI, `{"ImageURI":"http://127.0.0.1/x","Targets":["/redfish/v1/Systems/ID"]}`},
		{http.MethodPost, subscriptionsURI, `{"Destination":"http://127.0.0.1/x","OriginResources":[{"@odata.id":"/redfish/v1/Systems/ID"}]}`},
	} {
		answer := func(id string) string {
			resp := c.Do(request[0], strings.Replace(request[1], "ID", id, 1), strings.Replace(request[2], "ID", id, 1))
			return http.StatusText(resp.Status) + strings.ReplaceAll(string(resp.Body), id, "ID")
		}
		if hidden, missing := answer("sim-1"), answer("sim-9"); hidden != missing {
			t.Errorf("%v:\nhidden:  %s\nmissing: %s", request, hidden, missing)
		}
	}
}

func TestSharedChassisHidesOtherSystems(t *testing.T) {
	rack := redfish.Chassis{ID: "Rack", Name: "Rack", UUID: "15693887-7984-9484-3272-842188918912"}
	g := startGuarded(t, redfish.Options{Profile: redfish.Profile{Chassis: []redfish.Chassis{rack}}})
	g.addAccount("limited", "ReadOnly", onlySim0)
	body := string(g.as("limited").Get("/redfish/v1/Chassis/Rack?$expand=*($levels=3)&$select=*").Body)
	if !strings.Contains(body, g.uuid[0]) || strings.Contains(body, g.uuid[1]) {
		t.Errorf("want sim-0 alone in %.2000s", body)
	}
}

func TestCredentialsComeFirst(t *testing.T) {
	g := startGuarded(t, redfish.Options{})
	_, token := g.login("admin")
	for _, headers := range [][]string{
		nil,
		{"If-None-Match", "*"},
		{"OData-Version", "4.1"},
		{"Cookie", "X-Auth-Token=" + token[3]},
		{"X-Auth-Token", "unknown"},
		{"Authorization", "Basic !"},
		{"Authorization", "Bearer " + token[3]},
	} {
		for _, uri := range []string{g.system[0], "/redfish/v1/Nothing", "/redfish/v1?$expand=*"} {
			resp := g.as("").Do(http.MethodGet, uri, "", headers...).Refused(http.StatusUnauthorized, "NoValidSession")
			if !strings.HasPrefix(resp.Header.Get("WWW-Authenticate"), "Basic ") {
				t.Errorf("%s with %v: headers %v", uri, headers, resp.Header)
			}
		}
	}
}

func TestPagesOfOtherOriginsCannotAct(t *testing.T) {
	open, err := auth.New(auth.Options{Open: true})
	succeed(t, err)
	for _, store := range []*auth.Store{nil, open} {
		g := startGuarded(t, redfish.Options{Auth: store})
		reset := g.system[0] + "/Actions/ComputerSystem.Reset"
		for _, headers := range [][]string{{"Origin", "http://other.example"}, {"Origin", "null"}, {"Sec-Fetch-Site", "same-site"}} {
			for _, uri := range []string{reset, sessionsURI} {
				g.Do(http.MethodPost, uri, `{"ResetType":"On"}`, headers...).Refused(http.StatusForbidden, "AccessForbidden")
			}
		}
		g.Get(g.system[0]).Has("PowerState", "Off")
		g.Do(http.MethodPost, reset, `{"ResetType":"On"}`, "Origin", g.URL).Want(http.StatusNoContent)
	}
}
