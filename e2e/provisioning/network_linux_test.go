//go:build e2e

package provisioning_test

import (
	"bytes"
	"encoding/binary"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/vino-bmc/vino-bmc/e2e/harness"
)

// insideVariable names vino-bmc for the copy of a test that runs in the namespace.
const insideVariable = "VINO_BMC_E2E_INSIDE"

// inNamespace runs body with a libvirtd in a network namespace of their own, by
// starting this test again there. vino-bmc then sees no interface of the machine.
func inNamespace(t *testing.T, body func(host)) {
	if binary := os.Getenv(insideVariable); binary != "" {
		body(host{t, binary, os.Getenv("LIBVIRT_QEMU_URI"), os.Getenv("LIBVIRT_WORKDIR"), t.TempDir()})
		return
	}
	// The rig may change to a user who can read only these copies.
	dir, err := os.MkdirTemp("", "inside")
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(dir)
	harness.Run(t, "cp", os.Args[0], harness.Binary(t), harness.Rig("with-libvirtd"), dir)
	harness.Run(t, "chmod", "-R", "a+rx", dir)
	cmd := exec.Command(harness.Rig("with-network"), "./with-libvirtd", "./"+filepath.Base(os.Args[0]), "-test.v", "-test.run=^"+t.Name()+"$")
	cmd.Dir, cmd.Env = dir, append(os.Environ(), insideVariable+"="+filepath.Join(dir, "vino-bmc"), "TMPDIR=/tmp", "HOME="+dir)
	if out, err := cmd.CombinedOutput(); err != nil || !bytes.Contains(out, []byte("--- PASS: "+t.Name())) {
		t.Fatalf("in the namespace: %v\n%s", err, out)
	}
}

func TestANetworkStartsAndOffersItsBlock(t *testing.T) {
	t.Parallel()
	inNamespace(t, func(h host) {
		ip := func(args ...string) string { return harness.Run(t, "ip", args...) }
		ip("link", "add", "uplink", "type", "veth", "peer", "name", "client")
		ip("link", "set", "client", "up")
		vino := edit(routed, "  nodes:", "      bridgeName: br-pxe\n      physicalInterface: uplink\n  nodes:")

		contains(t, h.apply(vino), "that needs --allow-physical-interface")
		contains(t, ip("address", "show", "br-pxe"), "inet 10.7.0.10/24", "mtu 1400", "link/ether 02:00:00:00:00:00")
		equal(t, "the bridge's ports without the flag", ip("link", "show", "master", "br-pxe"), "")
		contains(t, h.apply(vino, "--allow-physical-interface"), "update interface uplink")
		checkOffer(t, "10.7.0.128/28", "http://192.0.2.80:80/boot.ipxe")

		// A restart makes a new bridge, which the interface must join again.
		vino = edit(vino, "10.7.0.128", "10.7.0.160", "pxeBootImageHost: 192.0.2.80", "pxeBootImageHostPort: 6180")
		ip("route", "add", "default", "dev", "client")
		ip("address", "add", "192.0.2.5/24", "dev", "client")
		h.apply(vino, "--allow-physical-interface")
		checkOffer(t, "10.7.0.160/28", "http://192.0.2.5:6180/boot.ipxe")

		h.apply(edit(vino, "physicalInterface: uplink", ""), "--allow-physical-interface")
		equal(t, "the bridge's ports without the field", ip("link", "show", "master", "br-pxe"), "")
		h.run(vino, "delete", "--yes")
		if _, err := net.InterfaceByName("br-pxe"); err == nil {
			t.Error("the bridge outlives the lab")
		}
	})
}

func TestAnExistingBridgeIsReadAndLeftAlone(t *testing.T) {
	t.Parallel()
	inNamespace(t, func(h host) {
		harness.Run(t, "ip", "link", "add", "br-site", "type", "bridge")
		harness.Run(t, "ip", "address", "add", "10.7.0.1/24", "dev", "br-site")
		h.refused(edit(routed, "  nodes:", "      bridgeName: br-site\n  nodes:"), "the host already has an interface br-site")
		h.refused(routed, "the interface br-site already has the address 10.7.0.1")

		vino := edit(routed, "  networks:", "  vmBridge: br-site\n  networks:", "      dhcpAllocationStart: 10.7.0.128\n      dhcpAllocationStop: 10.7.0.191\n",
			"      routes: [{network: 0.0.0.0/0, gateway: $vino.nodebridgegw}]\n") + `      networkDataTemplate: {name: gateway}
---
kind: Secret
metadata: {name: gateway}
stringData: {template: '{{ (index (index .Networks 0).Routes 0).Gateway }}'}
`
		manifests, report := h.run(vino, "apply")
		contains(t, manifests, "networkData: MTAuNy4wLjE=") // 10.7.0.1
		equal(t, "the start of the report", report[:5], "[1/2]")
		h.has("worker-0", "devices/interface/source @bridge", "br-site")
		h.run(vino, "delete", "--yes")
		contains(t, harness.Run(t, "ip", "address", "show", "br-site"), "inet 10.7.0.1/24")
	})
}

// The offsets of a BOOTP message's fields, and the size of the IP and UDP headers before it.
const (
	offeredAt, serverAt, hardwareAt, fileAt, optionsAt = 16, 20, 28, 108, 236
	headers                                            = 28
)

func checkOffer(t *testing.T, block, bootURL string) {
	t.Helper()
	addr, _, file := askDHCP(t, nil)
	if !netip.MustParsePrefix(block).Contains(addr) {
		t.Errorf("the offer is %s, outside %s", addr, block)
	}
	equal(t, "the boot file", file, bootURL)
}

// askDHCP asks for an address on the interface "client", as a machine's firmware would.
func askDHCP(t *testing.T, options []byte) (addr, server netip.Addr, file string) {
	t.Helper()
	client, err := net.InterfaceByName("client")
	if err != nil {
		t.Fatal(err)
	}
	ipv4 := binary.NativeEndian.Uint16([]byte{0x08, 0x00})
	fd, err := syscall.Socket(syscall.AF_PACKET, syscall.SOCK_DGRAM, int(ipv4))
	if err != nil {
		t.Fatal(err)
	}
	defer syscall.Close(fd)
	everyone := &syscall.SockaddrLinklayer{Protocol: ipv4, Ifindex: client.Index, Halen: 6, Addr: [8]byte{255, 255, 255, 255, 255, 255}}
	if err := syscall.SetsockoptTimeval(fd, syscall.SOL_SOCKET, syscall.SO_RCVTIMEO, &syscall.Timeval{Sec: 1}); err != nil {
		t.Fatal(err)
	}
	packet := make([]byte, 1500)
	offer := packet[headers:]
	harness.Eventually(t, "a DHCP offer", func() bool {
		if err := syscall.Sendto(fd, discover(client.HardwareAddr, options), 0, everyone); err != nil {
			t.Fatal(err)
		}
		for {
			n, _, err := syscall.Recvfrom(fd, packet, 0)
			if err != nil || n > headers+optionsAt && offer[0] == 2 && bytes.HasPrefix(offer[hardwareAt:], client.HardwareAddr) {
				return err == nil
			}
		}
	})
	return netip.AddrFrom4([4]byte(offer[offeredAt:])), netip.AddrFrom4([4]byte(offer[serverAt:])),
		string(bytes.TrimRight(offer[fileAt:optionsAt], "\x00"))
}

// discover is a DHCPDISCOVER of 300 bytes, in UDP from 0.0.0.0:68 to 255.255.255.255:67.
func discover(mac net.HardwareAddr, options []byte) []byte {
	message := make([]byte, 300)
	copy(message, []byte{1, 1, 6, 0, 'v', 'i', 'n', 'o', 0, 0, 0x80, 0})
	copy(message[hardwareAt:], mac)
	copy(message[optionsAt:], slices.Concat([]byte{99, 130, 83, 99, 53, 1, 1}, options, []byte{255}))
	ip := []byte{0x45, 0, 0x01, 0x48, 0, 0, 0, 0, 64, 17, 0x79, 0xa6, 0, 0, 0, 0, 255, 255, 255, 255}
	udp := []byte{0, 68, 0, 67, 0x01, 0x34, 0, 0}
	return slices.Concat(ip, udp, message)
}
