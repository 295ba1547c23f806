//go:build e2e

package dashboard_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/vino-bmc/vino-bmc/e2e/harness"
)

func TestASearchPutsAnExactMatchFirst(t *testing.T) {
	b := startBMC(t, "--simulate").visit(t, "admin", "")
	const machines = `[
		["a", "192.168.50.20", "52:54:00:0a:0b:01"], ["b", "192.168.50.2", "52:54:00:0a:0b:02"],
		["db-node", "", "52:54:19:21:68:50"], ["NODE", "", "52:54:00:00:00:04"], ["node", "", "52:54:00:00:00:05"],
	].map(([name, address, mac]) => ({id: name, name, override: "Disabled", media: [], nics: [{address, mac}]}))`
	for query, want := range map[string]string{
		"192.168.50.2": "b a", "192.168.50": "a b", "  node  ": "node NODE db-node",
		"52:54:00:0A:0B:02": "b", "52-54-00-0a-0b-02": "b", "5254.000a.0b02": "b", "5254000A0B02": "b",
		"525400-0a0b02": "b", "52:54:0:a:b:2": "b", "0a-0b-02": "b", "52-54-00-0a": "a b", "52-54-00-0a-0b-03": "",
	} {
		script := fmt.Sprintf(`import("./js/fleet/search.js").then(({search}) => search(%s, %q).map((m) => m.name).join(" "))`, machines, query)
		if got := eval[string](b, script); got != want {
			t.Errorf("%q finds %q, not %q", query, got, want)
		}
	}
	b.typeInto("[type=search]", "52-54-00-00-00-01"+kb.Enter)
	b.see("h1", "sim-1")
}

func TestTwoTapsPowerOnOnce(t *testing.T) {
	s := startBMC(t, "--simulate")
	b := s.visit(t, "admin", "#/machines/sim-0")
	b.resize(390, 800)
	b.see("#media", "Empty")
	box := eval[struct{ Left, Right, Y, Height float64 }](b, `document.querySelector("#power .primary").getBoundingClientRect().toJSON()`)
	tap := func(x float64) { run(b, "tapping", chromedp.MouseClickXY(x, box.Y+box.Height/2)) }
	b.look("off")
	middle := (box.Left + box.Right) / 2
	tap(middle)
	tap(middle)
	b.see(".title", "On")
	for _, x := range []float64{box.Left + 10, middle, box.Right - 10} {
		tap(x)
	}
	b.click("More")
	b.click("Pause")
	b.see("#timeline", "Power: Pause")
	if timeline := eval[string](b, `document.querySelector("#timeline").innerText`); strings.Count(timeline, "Power: ") != 2 {
		t.Errorf("the timeline is\n%s", timeline)
	}
}

func TestTheBootCardShowsTheMachine(t *testing.T) {
	s := startBMC(t, "--simulate")
	b := s.visit(t, "admin", "#/machines/sim-0")
	b.see("#media", "Empty")
	choose := func(name, value string) {
		eval[bool](b, fmt.Sprintf(`Object.assign(document.querySelector("[name=%s]"), {value: %q}).dispatchEvent(new Event("input", {bubbles: true}))`, name, value))
	}
	shows := func(want string) {
		t.Helper()
		b.await(fmt.Sprintf(`[...document.querySelectorAll("#boot :is(select, .unapplied)")].filter((e) => e.checkVisibility())
			.map((e) => e.value ?? "edited").join(" ") === %q`, want))
	}
	set := func(target, override string) {
		s.admin.Patch(system0, fmt.Sprintf(`{"Boot":{"BootSourceOverrideTarget":%q,"BootSourceOverrideEnabled":%q}}`, target, override))
	}
	set("Hdd", "Once")
	shows("Hdd Once UEFI")
	choose("override", "Continuous")
	shows("edited Hdd Continuous UEFI")
	b.look("edited")
	choose("target", "None")
	b.click("Apply")
	shows("None UEFI")
	set("Pxe", "Once")
	shows("Pxe Once UEFI")

	choose("target", "Usb")
	set("Cd", "Once")
	shows("Cd Once UEFI")
	choose("mode", "Legacy")
	b.click("Discard")
	shows("Cd Once UEFI")
}

func TestABusyTimelineKeepsASelection(t *testing.T) {
	s := startBMC(t, "--simulate")
	read := func() { s.admin.Do(http.MethodGet, system0, "", "User-Agent", "poller") }
	s.powerOn("sim-0")
	read()
	b := s.visit(t, "admin", "#/machines/sim-0")
	b.see("#timeline", "poller")
	selected := eval[string](b, `getSelection().selectAllChildren(document.querySelector("#timeline .read > div")), getSelection().toString()`)

	read()
	stranger := s.admin
	stranger.Password = "mistyped"
	stranger.Do(http.MethodGet, system0, "").Want(http.StatusUnauthorized)
	b.see("#timeline", "×2")
	b.see("#timeline", "the password is wrong")
	if now := eval[string](b, `getSelection().toString()`); now != selected || !strings.Contains(now, "poller") {
		t.Errorf("the selection was %q, and is %q", selected, now)
	}
	eval[bool](b, `getSelection().removeAllRanges(), true`)
	b.await(`document.querySelectorAll("#timeline .read").length === 1`)
}

func TestAMachineShowsItsOwnBMC(t *testing.T) {
	port := harness.FreePort(t)
	b := startBMC(t, "--simulate=2", "--machine-ports", port+"-"+port).visit(t, "admin", "#/machines/sim-0")
	b.see("#inventory", "http://127.0.0.1:"+port)
	b.goTo("sim-1")
	b.see("#inventory .warn", port)

	const script = `import("./js/machine/inventory.js").then(({ownAddresses}) => Object.values(ownAddresses({
		HostName: "::1", HTTP: {}, HTTPS: {ProtocolEnabled: true, Port: 443}, IPMI: {ProtocolEnabled: true, Port: 623}})).join(" "))`
	if got := eval[string](b, script); got != "https://[::1]:443 [::1]:623" {
		t.Errorf("over IPv6 they are %s", got)
	}
}
