//go:build e2e

package provisioning_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/vino-bmc/vino-bmc/e2e/harness"
)

func TestOverlaysOfStoppedGuests(t *testing.T) {
	t.Parallel()
	h, vino := qemu(t), edit(rootless, "count: 1", "count: 2")
	h.apply(vino)
	h.virsh("snapshot-create-as", "worker-0", "s", "--disk-only")
	stdout, stderr := h.run(vino, "apply")
	contains(t, stdout+stderr, "No changes")

	base, clone := filepath.Join(h.pools, "vino-default", "worker-1"), filepath.Join(h.pools, "clone.qcow2")
	harness.Run(t, "qemu-img", "create", "-f", "qcow2", "-F", "qcow2", "-b", base, clone)
	h.define("define", `<domain type="qemu"><name>clone</name><memory unit="MiB">64</memory><os><type>hvm</type></os><devices>
		<disk type="file"><driver name="qemu" type="qcow2"/><source file="`+clone+`"/><target dev="vda"/></disk></devices></domain>`)
	h.virsh("pool-destroy", "vino-default")
	h.virsh("pool-undefine", "vino-default")
	stdout, stderr = h.run(vino, "delete", "--yes")
	contains(t, stdout+stderr, "worker-1 is not deleted: the domain clone uses it")
	if _, err := os.Stat(base); err != nil {
		t.Error(err)
	}
	equal(t, "the pools left", h.list("pool-list", "--all", "--name"), "")
	h.apply(rootless)
}

func TestQEMUTakesADisksIdentity(t *testing.T) {
	t.Parallel()
	h := qemu(t)
	h.apply(rootless + "      rootDeviceName: /dev/sda\n")
	h.virsh("start", "worker-0", "--paused")
	contains(t, h.virsh("dumpxml", "worker-0"), "<serial>VINO", "<wwn>5", "<product>Virtual Disk</product>")
	h.virsh("destroy", "worker-0")
	h.apply(rootless, "--yes")
	h.virsh("start", "worker-0", "--paused")
	contains(t, h.virsh("dumpxml", "worker-0"), "<serial>VINO", "<target dev='vda' bus='virtio'/>")
}
