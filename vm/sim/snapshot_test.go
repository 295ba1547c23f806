package sim_test

import (
	"testing"

	"github.com/vino-bmc/vino-bmc/vm/internal/contract"
	"github.com/vino-bmc/vino-bmc/vm/sim"
)

func TestFileUsersContract(t *testing.T) {
	host := sim.New(sim.Options{})
	contract.RunFileUsers(t, contract.Subject{Hypervisor: host, DomainType: "kvm", Dir: "/pools"}, host)
}
