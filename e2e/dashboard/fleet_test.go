//go:build e2e

package dashboard_test

import (
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/vino-bmc/vino-bmc/e2e/harness"
	"github.com/vino-bmc/vino-bmc/internal/redfishtest"
)

func TestTenThousandMachines(t *testing.T) {
	s := startBMC(t, "--simulate=10000")
	b := s.visit(t, "admin", "")
	b.see(".segments", "10,000")

	b.typeInto("[type=search]", kb.ArrowDown+kb.End+kb.ArrowUp)
	b.see(":focus", "sim-9998")
	if n := b.count(".rows .row"); n > 100 {
		t.Errorf("%d rows are drawn", n)
	}

	// A change arrives unasked, and leaves the focus where it is.
	s.powerOn("sim-9998")
	b.see(".row:has(:focus) .power", "On")
	b.press(kb.Enter)
	b.see("h1", "sim-9998")
	eval[bool](b, "history.back(), true")
	b.see(".rows a:focus", "sim-9998")

	for i := range 300 {
		s.powerOn(fmt.Sprint("sim-", i))
	}
	b.see(".segments", "301")

	b.typeInto("[type=search]", "52:54:00:00:10:E1")
	b.await(`document.querySelectorAll(".rows .row").length === 1`)
	b.see("#fleet", "sim-4321")
	b.press("x")
	b.see("#fleet", "No machine matches")
}

func TestTheKeyboardEntersAndLeavesTheConsole(t *testing.T) {
	s := startBMC(t, "--simulate")
	s.powerOn("sim-0")
	b := s.visit(t, "admin", "#/machines/sim-0")
	b.see(".terminal", "Booted from")
	b.typeInto("summary", kb.Tab+"one"+kb.Tab+"two")
	b.await(`/one +two/.test(document.querySelector(".terminal").innerText)`)
	b.press("]", chromedp.KeyModifiers(chromedp.ModifierCtrl))
	b.press(kb.Tab)
	b.await(`document.activeElement.closest("#timeline")`)
}

func TestANarrowWindowNeverScrollsSideways(t *testing.T) {
	s := startBMC(t, "--simulate")
	s.admin.Post(system0+"/VirtualMedia/Cd/Actions/VirtualMedia.InsertMedia",
		fmt.Sprintf(`{"Image":%q}`, serveImages(t)+"/"+strings.Repeat("long", 50)+".iso"))
	s.powerOn("sim-0")
	b := s.visit(t, "admin", "")
	fits := func() {
		t.Helper()
		for _, width := range []int64{320, 600, 940, 1020} {
			b.resize(width, 700)
			if over := eval[int](b, "document.documentElement.scrollWidth - document.documentElement.clientWidth"); over > 0 {
				t.Errorf("%s is %d px too wide for %d", eval[string](b, "document.title"), over, width)
			}
		}
	}
	b.see("#fleet", "longlong")
	fits()
	b.click("sim-0")
	b.see("#timeline", "sim-0 is on")
	fits()
}

func TestFailuresAreShownAndOutlived(t *testing.T) {
	args := []string{"--simulate", "--no-auth", "--faults", "--listen", fmt.Sprint("127.0.0.1:", harness.FreePort(t))}
	server := harness.Serve(t, args...)
	b := newTab(t)
	b.open(server.URL + "/ui/#/machines/sim-0")
	b.see("#media", "Empty")

	redfishtest.Client{T: t, URL: server.URL}.Do(http.MethodPost, "/faults", `{"method":"POST","status":503,"count":1}`).Want(http.StatusCreated)
	b.click("Power on")
	b.see("#notices", "Could not power on (sim-")
	b.see("#timeline", "Injected by rule 1")

	server.Stop(syscall.SIGTERM)
	b.see("#problem", "The service does not answer")
	harness.Serve(t, args...)
	b.see("#liveness", "Live")
	b.click("Power on")
	b.see(".terminal", "Booted from")
}
