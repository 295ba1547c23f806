//go:build e2e

package ironic_test

import (
	"syscall"
	"testing"

	"github.com/vino-bmc/vino-bmc/e2e/harness"
)

// The installer reboots while vino-bmc is stopped, and must not run again.
func TestAnInstallerRunsOnceWithoutTheBMC(t *testing.T) {
	t.Parallel()
	ironic := harness.StartIronic(t)
	for _, mode := range []string{"bios", "uefi"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			libvirtd := harness.StartLibvirtd(t)
			guest := libvirtd.DefineGuest(t, "node", mode == "uefi")
			server := harness.Serve(t, append(libvirtd.Flags(), "--no-auth", "--state-dir", t.TempDir())...)
			node := ironic.Enroll(t, harness.NodeSpec{
				URL: server.URL, System: "/redfish/v1/Systems/" + guest.UUID,
				DriverInfo: harness.JSON{"force_persistent_boot_device": "Never"},
			})
			node.Deploy(harness.Image{Marker: "BOOT-CD", UEFI: mode == "uefi"}.Serve(t, "installer.iso"), mode)
			guest.AwaitBoots(t, "BOOT-CD")

			server.Stop(syscall.SIGTERM)
			libvirtd.Virsh(t, "reset", guest.Name)
			guest.AwaitBoots(t, "BOOT-CD", "BOOT-DISK")
		})
	}
}
