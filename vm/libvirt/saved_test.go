//go:build e2e

package libvirt_test

import (
	"fmt"
	"os/exec"
	"testing"

	"github.com/vino-bmc/vino-bmc/e2e/harness"
	"github.com/vino-bmc/vino-bmc/vm/internal/contract"
)

func TestFileUsersContract(t *testing.T) {
	d := harness.StartLibvirtd(t)
	contract.RunFileUsers(t, contract.Subject{Hypervisor: harness.Connect(t, d.QEMUURI), DomainType: "qemu", Dir: d.Dir}, userTools{d.QEMUURI})
}

type userTools struct{ uri string }

func runTool(program string, args ...string) error {
	if out, err := exec.Command(program, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", program, err, out)
	}
	return nil
}

func (u userTools) SnapshotGuest(uuid, name string) error {
	return runTool("virsh", "-c", u.uri, "snapshot-create-as", uuid, name)
}

func (u userTools) RevertGuest(uuid, name string) error {
	return runTool("virsh", "-c", u.uri, "snapshot-revert", uuid, name)
}

func (u userTools) DeleteSnapshot(uuid, name string) error {
	return runTool("virsh", "-c", u.uri, "snapshot-delete", uuid, name)
}

func (u userTools) SaveGuest(uuid string) error {
	return runTool("virsh", "-c", u.uri, "managedsave", uuid)
}

func (userTools) CreateOverlay(file, base string) error {
	return runTool("qemu-img", "create", "-f", "qcow2", "-F", "qcow2", "-b", base, file)
}
