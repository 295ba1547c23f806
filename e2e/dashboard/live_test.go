//go:build e2e

package dashboard_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"

	"github.com/vino-bmc/vino-bmc/e2e/harness"
)

func (b tab) seeOutOfDate() {
	b.t.Helper()
	b.see("#liveness", "Out of date")
	b.see("#problem", "The service does not answer")
	b.await(`getComputedStyle(document.querySelector("main")).filter === "grayscale(1)"`)
}

func (b tab) seeLive() {
	b.t.Helper()
	b.see("#liveness", "Live")
	b.await(`getComputedStyle(document.querySelector("main")).filter === "none"`)
}

func TestAStoppedServerIsNotLive(t *testing.T) {
	s := startBMC(t, "--simulate")
	b := s.visit(t, "admin", "#/machines/sim-0")
	b.see("#media", "Empty")
	signal := func(signal syscall.Signal) {
		if err := s.Cmd.Process.Signal(signal); err != nil {
			t.Fatal(err)
		}
	}
	signal(syscall.SIGSTOP)
	b.seeOutOfDate()
	b.see("#problem", "What you see is from")
	b.look("stopped")
	signal(syscall.SIGCONT)
	s.powerOn("sim-0")
	b.see(".title", "On")
	b.seeLive()
}

func TestAProxyThatHoldsBackOnePathIsNoticed(t *testing.T) {
	s := startBMC(t, "--simulate")
	target, err := url.Parse(s.URL)
	if err != nil {
		t.Fatal(err)
	}
	var held atomic.Value
	held.Store("/EventService/SSE")
	forward := httputil.NewSingleHostReverseProxy(target)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, held.Load().(string)) {
			<-r.Context().Done()
		} else {
			forward.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(proxy.Close)

	b := newTab(t)
	b.open(proxy.URL + "/ui/#/machines/sim-0")
	b.signIn("admin", password)
	b.see(".title", "Off")
	s.powerOn("sim-0")
	b.see(".title", "On") // The page needs no event stream.

	for _, path := range []string{"/ui/api/machines", "/requests"} {
		held.Store(path)
		b.seeOutOfDate()
		held.Store("nothing")
		b.seeLive()
	}
}

// serveSlowly sends a quarter of each image, and breaks off when told to.
func serveSlowly(t *testing.T) (url string, breakOff func()) {
	broken := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", strconv.Itoa(4<<20))
		// A trickle follows, or on a slow host the download would be given up as stalled.
		for size := 1 << 20; ; size = 1 {
			_, _ = w.Write(make([]byte, size))
			_ = http.NewResponseController(w).Flush()
			select {
			case <-broken:
				return
			case <-time.After(time.Second):
			}
		}
	}))
	breakOff = sync.OnceFunc(func() { close(broken) })
	t.Cleanup(func() { breakOff(); server.Close() })
	return server.URL, breakOff
}

func TestSlowInsertsShowAndBlockNothing(t *testing.T) {
	const inserts = 6 // as many as a browser has connections
	s := startBMC(t, "--simulate=8")
	images, breakOff := serveSlowly(t)
	b := s.visit(t, "admin", "")
	for i := range inserts {
		b.goTo(fmt.Sprint("sim-", i))
		b.see("#media", "Empty")
		b.typeInto("[name=image]", fmt.Sprint(images, "/", i, ".iso", kb.Enter))
		b.see("#media", "25% of 4 MiB")
	}
	b.click("Machines")
	b.see("#fleet .row:has([title=sim-5]) .media", "25%")
	b.look("downloads")
	b.goTo("sim-0")
	b.see(".downloads", "0.iso")
	b.click("Power on")
	b.see(".title", "On")
	b.look("download")

	breakOff()
	for i := range inserts {
		b.see("#notices", fmt.Sprintf("Could not insert the image (sim-%d)", i))
	}
	b.see("#timeline", "cannot download")
	b.await(`!document.querySelector(".downloads li")`)

	s.admin.Do(http.MethodPost, "/redfish/v1/UpdateService/Actions/UpdateService.SimpleUpdate",
		fmt.Sprintf(`{"ImageURI":"%s/bios.bin","Targets":["sim-0"]}`, images)).Want(http.StatusAccepted)
	b.see("#timeline", "a firmware update failed")
	b.look("failures")
	b.see("#notices", "6 changes failed")
	b.click("Dismiss all")
	b.await(`!document.querySelector(".notice")`)
}

func TestSevenWindowsFollowAChange(t *testing.T) {
	s := startBMC(t, "--simulate")
	windows := []tab{s.visit(t, "admin", "")}
	for range 6 {
		b := windows[0].newWindow()
		b.open(s.URL + "/ui/")
		b.see("#liveness", "Live")
		windows = append(windows, b)
	}
	s.powerOn("sim-0")
	for _, b := range windows {
		b.see(".row:has([title=sim-0]) .power", "On")
	}
}

func TestThePageFollowsItsAccount(t *testing.T) {
	s := startBMC(t, "--simulate")
	account := s.addAccount("ann", "Operator", `"Oem":{"VinoBMC":{"Systems":["sim-0"]}}`)
	b := s.visit(t, "ann", "")
	b.see("#fleet", "sim-0")
	s.admin.Patch(account, `{"Oem":{"VinoBMC":{"Systems":["sim-1"]}}}`)
	b.await(`[...document.querySelectorAll(".rows a")].map((a) => a.innerText).join() === "sim-1"`)

	b.click("sim-1")
	b.see("#power", "Power on")
	s.admin.Patch(account, `{"RoleId":"ReadOnly"}`)
	b.see("main", "Your role can watch")
	s.admin.Patch(account, `{"RoleId":"Administrator"}`)
	b.see("#media", "Insert")

	s.admin.Patch(account, `{"PasswordChangeRequired":true}`)
	b.see("form", "Your account needs a new password")
	b.signIn("ann", password)
	b.typeInto("[name=new]", "short"+kb.Tab+"short"+kb.Enter)
	b.await(`document.querySelector(".problem").innerText.startsWith("Invalid password: it needs 8 to 72 bytes")`)
}

func TestAFaultThatDropsAWriteIsAFailure(t *testing.T) {
	s := startBMC(t, "--simulate", "--faults")
	s.admin.Do(http.MethodPost, "/faults", `{"method":"POST","system":"sim-0","drop":"before","count":1}`).Want(http.StatusCreated)
	reset := func() int {
		resp := s.admin.Do(http.MethodPost, "/ui/api/relay"+system0+"/Actions/ComputerSystem.Reset", `{"ResetType":"On"}`)
		location := resp.Header.Get("Location")
		harness.Eventually(t, "an answer", func() bool {
			if resp.Status == http.StatusAccepted {
				resp = s.admin.Do(http.MethodGet, location, "")
			}
			return resp.Status != http.StatusAccepted
		})
		return resp.Status
	}
	if dropped, next := reset(), reset(); dropped != http.StatusBadGateway || next != http.StatusNoContent {
		t.Errorf("the dropped write got %d, and the next %d", dropped, next)
	}
}
