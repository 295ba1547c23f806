package web_test

import (
	"bytes"
	"image/png"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

type summary struct {
	ID, Name, Power, Target, Override, Mode string

	Media []string
	NICs  []struct{ MAC string }
}

func TestTheListHasPowerBootMediaAndAddresses(t *testing.T) {
	b := startBMC(t, options{})
	images := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("disc")) }))
	defer images.Close()
	withPassword := strings.Replace(images.URL, "//", "//ann:hunter2@", 1)
	b.admin().Post(system0+"/VirtualMedia/Cd/Actions/VirtualMedia.InsertMedia", `{"Image":"`+withPassword+`/a.iso"}`)
	b.admin().Patch(system0, `{"Boot":{"BootSourceOverrideTarget":"Cd","BootSourceOverrideEnabled":"Continuous"}}`)
	b.reset("On")

	viewer := b.as("ReadOnly")
	want := []summary{{
		ID: b.uuid("sim-0"), Name: "sim-0", Power: "On", Target: "Cd", Override: "Continuous", Mode: "UEFI",
		Media: []string{viewer.Get(system0 + "/VirtualMedia/Cd").Text("Image")},
		NICs:  []struct{ MAC string }{{"52:54:00:00:00:00"}},
	}}
	if diff := cmp.Diff(want, decode[[]summary](viewer.Get(machines+"?only=gone,"+b.uuid("sim-0")))); diff != "" {
		t.Error(diff)
	}
	if all, none := decode[[]summary](viewer.Get(machines)), decode[[]summary](viewer.Get(machines+"?only=")); len(all) != 2 || len(none) != 0 {
		t.Errorf("all is %v, and none %v", all, none)
	}
	for _, path := range []string{machines, machines + "/sim-0/requests"} {
		if body := viewer.Get(path).Body; bytes.Contains(body, []byte("hunter2")) {
			t.Errorf("%s shows the image's password: %s", path, body)
		}
	}
}

func TestAnOutageIsNotAnEmptyList(t *testing.T) {
	b := startBMC(t, options{})
	b.host.SetReachable(false)
	b.eventually("a 503", func() bool {
		return b.admin().Do(http.MethodGet, machines+"?only=", "").Status == http.StatusServiceUnavailable
	})
}

func TestTheScreen(t *testing.T) {
	var taken atomic.Int64
	b := startBMC(t, options{beforeCall: func(method string) error {
		if method == "Screenshot" {
			taken.Add(1)
		}
		return nil
	}})
	const screen = machines + "/sim-0/screen"
	viewer := b.as("ReadOnly")
	viewer.Do(http.MethodGet, screen, "").Want(http.StatusConflict)
	b.reset("On")

	began := time.Now()
	first := viewer.Get(screen)
	if picture, err := png.Decode(bytes.NewReader(first.Body)); err != nil || picture.Bounds().Dx() != 640 {
		t.Fatalf("not the simulator's screen: %v", err)
	}
	var crowd sync.WaitGroup
	for range 20 {
		crowd.Go(func() {
			if status := viewer.Do(http.MethodGet, screen, "", "If-None-Match", first.Header.Get("ETag")).Status; status != http.StatusNotModified {
				t.Errorf("an unchanged screen got %d", status)
			}
		})
	}
	crowd.Wait()
	if most := 1 + int64(time.Since(began)/time.Second); taken.Load() > most {
		t.Errorf("%d pictures were taken, where one a second is %d", taken.Load(), most)
	}

	b.reset("ForceRestart")
	b.eventually("a new picture", func() bool { return !bytes.Equal(viewer.Get(screen).Body, first.Body) })
}
