package web_test

import (
	"context"
	"image"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/vino-bmc/vino-bmc/auth"
	"github.com/vino-bmc/vino-bmc/internal/bmc/web"
	"github.com/vino-bmc/vino-bmc/vm"
	"github.com/vino-bmc/vino-bmc/vm/sim"
)

// blinkingHost has screens that alternate between two pictures, unless they are moving.
type blinkingHost struct {
	vm.Hypervisor
	taken  atomic.Int64
	moving atomic.Bool
}

func (h *blinkingHost) Screenshot(context.Context, string) (image.Image, error) {
	frame := int(h.taken.Add(1))
	if !h.moving.Load() {
		frame %= 2
	}
	return image.NewGray(image.Rect(0, 0, 1+frame, 1)), nil
}

func TestFramesSlowDownWhileThePictureStandsStill(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		host := &blinkingHost{Hypervisor: sim.New(sim.Options{Machines: 1})}
		defer host.Close()
		fleet := must(vm.Open(t.Context(), host, vm.Options{}))
		defer fleet.Close()
		dashboard := web.New(fleet, web.Options{Auth: must(auth.New(auth.Options{Open: true}))})
		if err := fleet.Power(t.Context(), must(fleet.Machine("sim-0")).UUID, vm.ActionOn); err != nil {
			t.Fatal(err)
		}

		// watch asks each second, as a tab does, and returns the number of pictures taken.
		watch := func(seconds int) int64 {
			before := host.taken.Load()
			for range seconds {
				time.Sleep(time.Second)
				answer := httptest.NewRecorder()
				dashboard.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "http://127.0.0.1"+machines+"/sim-0/screen", nil))
				if answer.Code != http.StatusOK {
					t.Fatalf("status %d: %s", answer.Code, answer.Body)
				}
			}
			return host.taken.Load() - before
		}
		watch(90)
		if taken := watch(600); taken != 40 {
			t.Errorf("a still screen took %d pictures in ten minutes, want one every 15 seconds", taken)
		}
		host.moving.Store(true)
		watch(15)
		if taken := watch(30); taken != 30 {
			t.Errorf("a moving screen took %d pictures in 30 seconds", taken)
		}
	})
}
