package vm_test

import (
	"sync/atomic"
	"testing"

	"github.com/vino-bmc/vino-bmc/vm"
	"github.com/vino-bmc/vino-bmc/vm/sim"
)

func TestReconsiderFollowsAChangedChoice(t *testing.T) {
	var chosen atomic.Bool
	only := func(_, _ string) bool { return chosen.Load() }
	fleet, err := vm.Open(t.Context(), sim.New(sim.Options{Machines: 1}), vm.Options{Quirks: vm.Quirks{Only: only}})
	if err != nil {
		t.Fatal(err)
	}
	defer fleet.Close()
	for _, want := range []bool{false, true, true, false} {
		chosen.Store(want)
		if err := fleet.Reconsider(t.Context(), "sim-0"); err != nil {
			t.Fatal(err)
		}
		if _, err := fleet.Machine("sim-0"); (err == nil) != want {
			t.Errorf("chosen is %v, and the machine's error %v", want, err)
		}
	}
}
