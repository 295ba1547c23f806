package sim_test

import (
	"testing"

	"github.com/vino-bmc/vino-bmc/vm/internal/contract"
	"github.com/vino-bmc/vino-bmc/vm/sim"
)

func TestContract(t *testing.T) {
	host := sim.New(sim.Options{})
	save := func(t *testing.T, uuid string) {
		if err := host.SaveGuest(uuid); err != nil {
			t.Fatal(err)
		}
	}
	contract.Run(t, contract.Subject{Hypervisor: host, DomainType: "kvm", Dir: "/pools", Emulates: true, RunsNetworks: true, SaveGuest: save})
}
