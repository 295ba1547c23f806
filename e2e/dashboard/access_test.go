//go:build e2e

package dashboard_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/vino-bmc/vino-bmc/e2e/harness"
	"github.com/vino-bmc/vino-bmc/internal/redfishtest"
)

const system0 = "/redfish/v1/Systems/sim-0"

// serveImages answers any path with an image.
func serveImages(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "disc") }))
	t.Cleanup(server.Close)
	return server.URL
}

func TestAReadOnlyUserChangesNothing(t *testing.T) {
	s := startBMC(t, "--simulate")
	s.addAccount("viewer", "ReadOnly")
	s.admin.Post(system0+"/VirtualMedia/Cd/Actions/VirtualMedia.InsertMedia", fmt.Sprintf(`{"Image":%q}`, serveImages(t)+"/a.iso"))
	s.powerOn("sim-0")
	before := s.admin.Get(system0 + "?$expand=.($levels=2)").Body

	b := s.visit(t, "viewer", "#/machines/sim-0")
	b.see("#media", "a.iso")
	b.see(".terminal", "Booted from")
	if n := b.count("main :is(button, input, select, textarea):enabled:not(.card > header *)"); n > 0 {
		t.Errorf("the page offers %d controls", n)
	}

	// The service refuses too, should the page be altered.
	for _, change := range []string{
		`post("%s/Actions/ComputerSystem.Reset", {ResetType: "ForceOff"})`,
		`post("%s/VirtualMedia/Cd/Actions/VirtualMedia.EjectMedia", {})`,
		`patch("%s", {Boot: {BootSourceOverrideTarget: "Pxe"}})`,
	} {
		script := `import("./js/api.js").then((api) => api.` + fmt.Sprintf(change, system0) + `).catch((e) => e).then((r) => r.status)`
		if status := eval[int](b, script); status != http.StatusForbidden {
			t.Errorf("%s got %d", script, status)
		}
	}
	if after := s.admin.Get(system0 + "?$expand=.($levels=2)").Body; string(after) != string(before) {
		t.Errorf("the machine was\n%s\nand is\n%s", before, after)
	}
}

func TestALoginFromFirstToLast(t *testing.T) {
	s := startBMC(t, "--simulate")
	s.addAccount("tenant", "Operator", `"PasswordChangeRequired":true`, `"Oem":{"VinoBMC":{"Systems":["sim-1"]}}`)
	sessions := func() []string { return s.admin.Get("/redfish/v1/SessionService/Sessions").Members() }

	b := newTab(t)
	b.open(s.URL)
	b.signIn("tenant", "wrong")
	b.see("form", "The user name or the password is wrong")
	b.press(password + kb.Enter)
	b.typeInto("[name=new]", "a-new-password"+kb.Tab+"a-new-password"+kb.Enter)
	b.see("#fleet", "sim-1")
	if n := b.count(".rows .row"); n != 1 {
		t.Errorf("the account sees %d machines", n)
	}
	b.open("about:blank")
	b.open(s.URL + "/ui/#/machines/sim-0")
	b.see("main", "No such machine")

	s.admin.Do(http.MethodDelete, sessions()[0], "").Want(http.StatusNoContent)
	b.see("form", "Your session has ended")
	b.signIn("tenant", "a-new-password")
	b.click("Sign out")
	b.see("form", "Sign in")
	if left := sessions(); len(left) > 0 {
		t.Errorf("sessions are left: %v", left)
	}
}

func TestAPageOfAnotherOriginCannotAct(t *testing.T) {
	server := harness.Serve(t, "--simulate", "--no-auth")
	b := newTab(t)
	b.open(server.URL + "/ui/#/machines/sim-0")
	b.see("#console", "The machine is off")

	b.open(serveImages(t))
	eval[bool](b, fmt.Sprintf(`fetch(%q, {method: "POST", mode: "no-cors", body: '{"ResetType": "On"}'}).then(() => true, () => true)`,
		server.URL+system0+"/Actions/ComputerSystem.Reset"))
	harness.Eventually(t, "the refusal to be logged", func() bool { return strings.Contains(server.Output.String(), "status=403") })
	redfishtest.Client{T: t, URL: server.URL}.Get(system0).Has("PowerState", "Off")

	if eval[bool](b, fmt.Sprintf(`new Promise((opened) => Object.assign(new WebSocket(%q), {onopen: () => opened(true), onerror: () => opened(false)}))`,
		strings.Replace(server.URL, "http", "ws", 1)+"/ui/api/machines/sim-0/console")) {
		t.Error("it opened a console")
	}
}

func TestAnOpenServerIsClosedUnderAForeignName(t *testing.T) {
	server := harness.Serve(t, "--simulate", "--no-auth", "--allowed-host", "lab.test")
	b := newTab(t)
	b.open(strings.Replace(server.URL, "127.0.0.1", "lab.test", 1) + "/ui/#/machines/sim-0")
	b.see("#console", "The machine is off")

	// The probe's answer stands in for a page that was loaded before its name moved here.
	foreign := strings.Replace(server.URL, "127.0.0.1", "other.test", 1)
	b.open(foreign + "/healthz")
	for _, request := range []string{
		`"/ui/"`, `"/ui/api/machines"`, `"/ui/api/machines/sim-0/screen"`, `"/redfish/v1/EventService/SSE"`,
		`"/redfish/v1/Systems", {referrerPolicy: "no-referrer", headers: {"User-Agent": "curl", "Accept-Language": ""}}`,
		`"` + system0 + `/Actions/ComputerSystem.Reset", {method: "POST", headers: {"Content-Type": "application/json"}, body: '{"ResetType": "On"}'}`,
	} {
		if status := eval[int](b, "fetch("+request+").then((answer) => answer.status)"); status != http.StatusForbidden {
			t.Errorf("fetch(%s) got %d", request, status)
		}
	}
	if eval[bool](b, fmt.Sprintf(`new Promise((opened) => Object.assign(new WebSocket(%q), {onopen: () => opened(true), onerror: () => opened(false)}))`,
		strings.Replace(foreign, "http", "ws", 1)+"/ui/api/machines/sim-0/console")) {
		t.Error("it opened a console")
	}
	redfishtest.Client{T: t, URL: server.URL}.Get(system0).Has("PowerState", "Off")
}

func TestAnOpenEmulatorSaysWhyItHasNoConsole(t *testing.T) {
	cmd := exec.Command(harness.Binary(t), "sushy-emulator", "--fake", "--port", "0")
	cmd.Env = append(os.Environ(), "HOME="+t.TempDir(), "XDG_STATE_HOME=", "TMPDIR="+t.TempDir())
	b := newTab(t)
	b.open(harness.Start(t, cmd).URL + "/ui/#/machines/fake")
	b.see("#console-off", "VINO_BMC_CONSOLES=true")
	if n := b.count("#console, #screen"); n != 0 {
		t.Errorf("the page has %d cards that cannot work", n)
	}
}

func TestTextStaysText(t *testing.T) {
	const markup = `<img src=x onerror=alert(1)>`
	s := startBMC(t, "--simulate")
	s.admin.Do(http.MethodPatch, system0, fmt.Sprintf(`{"AssetTag":%q}`, markup), "User-Agent", markup).Want(http.StatusNoContent)
	s.admin.Post(system0+"/VirtualMedia/Cd/Actions/VirtualMedia.InsertMedia",
		fmt.Sprintf(`{"Image":%q}`, serveImages(t)+"/"+strings.ReplaceAll(markup, " ", "%20")))
	s.powerOn("sim-0")

	b := s.visit(t, "admin", "#/machines/"+markup)
	b.see("main", markup)
	b.click("Machines")
	b.see("#fleet", markup)
	b.click("sim-0")
	b.see(".terminal", "Booted from")
	b.click("Console output")
	b.press(markup)
	for _, part := range []string{".terminal", "#inventory", "#timeline", "#media"} {
		b.see(part, markup)
	}
	if n := b.count("img[src=x]"); n > 0 {
		t.Errorf("it became %d elements", n)
	}
}
