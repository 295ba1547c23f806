package vm_test

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/vino-bmc/vino-bmc/vm"
	"github.com/vino-bmc/vino-bmc/vm/sim"
)

func TestTheHostsCPUIsLearnedLaterIfLibvirtIsBusy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var free atomic.Bool
		host := sim.New(sim.Options{Machines: 1, BeforeCall: func(method string) error {
			if method == "HostInfo" && !free.Load() {
				return vm.ErrUnavailable
			}
			return nil
		}})
		fleet, err := vm.Open(t.Context(), host, vm.Options{})
		if err != nil {
			t.Fatal(err)
		}
		defer fleet.Close()
		for _, want := range []string{"", "EPYC-Milan"} {
			m, err := fleet.Machine("sim-0")
			if err != nil {
				t.Fatal(err)
			}
			wantEqual(t, m.CPU.Model, want)
			free.Store(true)
			time.Sleep(3 * time.Minute) // past the next reading of all domains
		}
	})
}
