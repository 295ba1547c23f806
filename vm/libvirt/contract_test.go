//go:build e2e

package libvirt_test

import (
	"testing"

	"github.com/vino-bmc/vino-bmc/e2e/harness"
	"github.com/vino-bmc/vino-bmc/vm/internal/contract"
)

func TestContract(t *testing.T) {
	d := harness.StartLibvirtd(t)
	save := func(uri string) func(*testing.T, string) {
		return func(t *testing.T, uuid string) { harness.Run(t, "virsh", "-c", uri, "managedsave", uuid) }
	}
	t.Run("test driver", func(t *testing.T) {
		contract.Run(t, contract.Subject{Hypervisor: harness.Connect(t, d.TestURI), DomainType: "test", Dir: d.Dir, RunsNetworks: true, SaveGuest: save(d.TestURI)})
	})
	t.Run("QEMU", func(t *testing.T) {
		contract.Run(t, contract.Subject{Hypervisor: harness.Connect(t, d.QEMUURI), DomainType: "qemu", Dir: d.Dir, Emulates: true, SaveGuest: save(d.QEMUURI)})
	})
}
