package sim_test

import (
	"testing"

	"github.com/vino-bmc/vino-bmc/vm/internal/contract"
	"github.com/vino-bmc/vino-bmc/vm/sim"
)

func TestContract(t *testing.T) {
	contract.Run(t, contract.Subject{Hypervisor: sim.New(sim.Options{}), DomainType: "kvm", Dir: "/pools", Emulates: true, RunsNetworks: true})
}
