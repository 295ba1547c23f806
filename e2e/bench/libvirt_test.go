//go:build e2e

package bench_test

import (
	"fmt"
	"net/url"
	"syscall"
	"testing"

	"github.com/vino-bmc/vino-bmc/e2e/harness"
	"github.com/vino-bmc/vino-bmc/vm"
)

// BenchmarkPowerOn has a daemon for each side, so that no BMC follows the baseline's guest.
func BenchmarkPowerOn(b *testing.B) {
	served, bare := harness.StartLibvirtd(b), harness.StartLibvirtd(b)
	served.DefineGuest(b, "node", false)
	guest, client := bare.DefineGuest(b, "node", false), harness.Connect(b, bare.QEMUURI)
	server := harness.Serve(b, append(served.Flags(), "--no-auth")...)
	const reset = "/Actions/ComputerSystem.Reset"
	compare(b, 31, "ms", func() float64 {
		defer act(b, server, "node", reset, `{"ResetType":"ForceOff"}`)
		return milliseconds(func() { act(b, server, "node", reset, `{"ResetType":"On"}`) })
	}, func() float64 {
		defer func() { must(b, client.SignalDomain(b.Context(), guest.UUID, vm.SignalDestroy)) }()
		return milliseconds(func() { must(b, client.StartDomain(b.Context(), guest.UUID, vm.StartOptions{})) })
	})
}

// BenchmarkReady times the process from its start until it serves.
func BenchmarkReady(b *testing.B) {
	const domains = 1000
	harness.Binary(b)
	libvirtd := harness.StartLibvirtd(b)
	defineDomains(b, libvirtd, domains)
	client := harness.Connect(b, libvirtd.QEMUURI)
	compare(b, 9, "ms", func() float64 {
		var server *harness.Server
		took := milliseconds(func() { server = harness.Serve(b, append(libvirtd.Flags(), "--no-auth")...) })
		defer server.Stop(syscall.SIGKILL)
		service, err := url.Parse(server.URL)
		must(b, err)
		if listed := len(systemsOf(b, service).paths); listed != domains {
			b.Fatalf("%d systems are listed", listed)
		}
		return took
	}, func() float64 {
		return milliseconds(func() {
			all, err := client.ListDomains(b.Context())
			must(b, err)
			for _, domain := range all {
				_, err := client.DomainXML(b.Context(), domain.UUID, vm.XMLSaved)
				must(b, err)
			}
		})
	})
}

// defineDomains defines node-0, node-1 and so on, which are never started.
func defineDomains(b *testing.B, libvirtd *harness.Libvirtd, n int) {
	client := harness.Connect(b, libvirtd.QEMUURI)
	for i := range n {
		must(b, client.DefineDomain(b.Context(), fmt.Sprintf(`<domain type="qemu">
  <name>node-%d</name><memory unit="GiB">1</memory>
  <os><type arch="x86_64" machine="q35">hvm</type></os>
  <devices>
    <disk type="file"><source file="%s/node-%[1]d.raw"/><target dev="vda" bus="virtio"/></disk>
    <disk type="file" device="cdrom"><target dev="sda" bus="sata"/></disk>
    <interface type="user"><model type="virtio"/></interface>
    <serial type="pty"/>
  </devices>
</domain>`, i, libvirtd.Dir)))
	}
}
