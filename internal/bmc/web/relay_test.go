package web_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/vino-bmc/vino-bmc/internal/redfishtest"
)

// serveSlowly sends a quarter of an image, and after release the rest, but not of /short.iso.
func serveSlowly(t *testing.T) (url string, release func()) {
	released := make(chan struct{})
	images := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Length", "4096")
		_, _ = w.Write(make([]byte, 1024))
		_ = http.NewResponseController(w).Flush()
		if <-released; r.URL.Path != "/short.iso" {
			_, _ = w.Write(make([]byte, 3072))
		}
	}))
	release = sync.OnceFunc(func() { close(released) })
	t.Cleanup(func() { release(); images.Close() })
	return images.URL, release
}

// insertSlowly returns where the answer will be.
func (b *bmc) insertSlowly(device, image string) string {
	b.t.Helper()
	path := relay + system0 + "/VirtualMedia/" + device + "/Actions/VirtualMedia.InsertMedia"
	return b.admin().Do(http.MethodPost, path, fmt.Sprintf(`{"Image":%q}`, image)).Want(http.StatusAccepted).Header.Get("Location")
}

func (b *bmc) answer(location string) (resp redfishtest.Response) {
	b.t.Helper()
	b.eventually("an answer", func() bool {
		resp = b.admin().Do(http.MethodGet, location, "")
		return resp.Status != http.StatusAccepted
	})
	return resp
}

func TestASlowWriteHoldsNoConnectionAndShowsItsProgress(t *testing.T) {
	b := startBMC(t, options{})
	images, release := serveSlowly(t)
	good, bad := b.insertSlowly("Cd", images+"/a.iso?sig=s3cret"), b.insertSlowly("Usb", images+"/short.iso")
	b.admin().Do(http.MethodGet, good, "").Want(http.StatusAccepted)
	b.as("Operator").Do(http.MethodGet, good, "").Want(http.StatusGone)

	b.eventually("both downloads to show", func() bool {
		list := b.update("ReadOnly", "").Downloads
		return len(list) == 2 && slices.Contains(list, download{b.uuid("sim-0"), "usb", images + "/short.iso", 1024, 4096})
	})
	if body := string(b.as("ReadOnly").Get(machines).Body); strings.Contains(body, "s3cret") {
		t.Errorf("a viewer reads %s", body)
	}
	if list := b.update("tenant", "").Downloads; len(list) > 0 {
		t.Errorf("another machine's tenant sees %v", list)
	}

	release()
	b.answer(good).Want(http.StatusNoContent)
	b.admin().Get(system0+"/VirtualMedia/Cd").Has("ImageName", "a.iso")
	if failure := b.answer(bad); failure.Status < http.StatusBadRequest || !strings.Contains(string(failure.Body), "stopped before the end") {
		t.Errorf("a short image got %d: %s", failure.Status, failure.Body)
	}
	if list := b.update("ReadOnly", "").Downloads; len(list) > 0 {
		t.Errorf("%v are left", list)
	}
}

func TestTheRelayGrantsNothing(t *testing.T) {
	b := startBMC(t, options{})
	for user, want := range map[string]int{"": http.StatusUnauthorized, "ReadOnly": http.StatusForbidden, "tenant": http.StatusNotFound} {
		resp := b.as(user).Do(http.MethodPost, relay+reset0, `{"ResetType":"On"}`)
		for location := resp.Header.Get("Location"); resp.Status == http.StatusAccepted; {
			resp = b.as(user).Do(http.MethodGet, location, "")
		}
		resp.Want(want)
	}
	b.admin().Do(http.MethodPost, relay+reset0, `{"ResetType":"On"}`+strings.Repeat(" ", 65<<10)).Want(http.StatusBadRequest)
	b.admin().Get(system0).Has("PowerState", "Off")
}
