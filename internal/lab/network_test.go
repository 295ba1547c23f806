package lab_test

import (
	"strings"
	"testing"

	"github.com/vino-bmc/vino-bmc/vm"
)

func withNIC(text, fields string) string {
	return edit(text, "{name: eth0, network: pxe}", "{name: eth0, network: pxe, "+fields+"}")
}

func TestInterfacesAreAttachedAsTheySay(t *testing.T) {
	bridged := withSpec(basic, "vmBridge: br0")
	for _, test := range []struct {
		name, vino string
		networks   int
		want       []string
	}{
		{"the default", withNIC(basic, "mtu: 9000"), 1, []string{". @type", "network", "source @network", "pxe", "mtu @size", "9000", "model @type", "virtio"}},
		{"our bridge", withNetwork(withNIC(basic, "type: Bridge"), "bridgeName: br-pxe"), 1, []string{". @type", "bridge", "source @bridge", "br-pxe"}},
		{"vmBridge", withNIC(bridged, "options: {vlan: 7}"), 0, []string{"source @bridge", "br0", "vlan/tag @id", "7"}},
		{"bridgeName", withNIC(bridged, "options: {bridgeName: br1}"), 0, []string{"source @bridge", "br1"}},
		{"a template beside vmBridge", withNetwork(bridged, "libvirtTemplate: management"), 1, []string{"source @network", "pxe"}},
		{"user", withNIC(basic, "type: user"), 0, []string{". @type", "user", "ip @address", "192.168.2.0"}},
		{"sriov-bond", withNIC(basic, "type: sriov-bond, options: {pf: [ens1, ens2], vlan: '70'}"), 2,
			[]string{"source @network", "vino-vf-ens1 vino-vf-ens2", "vlan/tag @id", "70 70", "model @type", ""}},
	} {
		t.Run(test.name, func(t *testing.T) {
			s := newSite(t)
			s.apply(test.vino)
			for i := 0; i < len(test.want); i += 2 {
				s.has("worker-0", "devices/interface/"+test.want[i], test.want[i+1])
			}
			equal(t, "the networks", len(s.networks()), test.networks)
			if test.networks == 2 {
				contains(t, s.networks()["vino-vf-ens2"].LiveXML, `<forward mode="hostdev" managed="yes"><pf dev="ens2"/>`)
			}
		})
	}
}

func TestNoTwoInterfacesShareAnAddressOrAMAC(t *testing.T) {
	s := newSite(t)
	text := edit(basic, "  nodes:\n", "    - {name: v6, subnet: 'fd00::/48', allocationStart: 'fd00::5', allocationStop: 'fd00:0:0:ffff::'}\n  nodes:\n")
	result := s.apply(withRole(text, "  - {network: pxe}", "  - {name: six, network: v6}", "  - {type: user}", "bootInterfaceName: six"))
	macs := map[string]bool{}
	for _, name := range s.names() {
		for _, nic := range s.machine(name).NICs {
			macs[nic.MAC] = true
		}
	}
	equal(t, "the number of MACs", len(macs), 8)
	equal(t, "the boot interfaces", addresses(result), []string{"worker-0 fd00::6 02:00:00:00:00:04", "worker-1 fd00::7 02:00:00:00:00:07"})
	contains(t, secretData(result, "networkData")[0], `"192.168.2.11"`, `"192.168.2.12"`, `"type": "ipv6"`, `"ffff:ffff:ffff::"`, "ipv4_dhcp")
	s.has("worker-0", "devices/interface/boot/../source @network", "v6")
	contains(t, s.networks()["v6"].LiveXML, `family="ipv6" address="fd00::5" prefix="48"`, `<bridge name="vino-`)
}

func TestTheBootURL(t *testing.T) {
	dhcp := withNetwork(basic, "dhcpAllocationStart: 192.168.2.100", "dhcpAllocationStop: 192.168.2.199", "instanceSubnetBitStep: 3")
	for fields, want := range map[string]string{
		"pxeBootImageHostPort: 6180":    "http://192.0.2.1:6180/dualboot.ipxe",
		"pxeBootImageHost: pxe.example": "http://pxe.example:80/dualboot.ipxe",
		"pxeBootImageHost: 2001:db8::1": "http://[2001:db8::1]:80/dualboot.ipxe",
	} {
		s := newSite(t)
		s.apply(withSpec(dhcp, fields))
		contains(t, s.networks()["pxe"].LiveXML, `<range start="192.168.2.100" end="192.168.2.107"/><bootp file="`+want+`"/>`)
	}
}

func TestBothPlaceholdersAreTheBridgesAddress(t *testing.T) {
	routed := withNetwork(basic, "routes:", "  - {network: 10.1.0.0, netmask: 255.255.0.0, gateway: $vinobridge}",
		"  - {network: 10.2.0.0/16, gateway: $vino.nodebridgegw}")
	data := secretData(newSite(t).apply(routed), "networkData")[0]
	equal(t, "routes through our bridge", strings.Count(data, `"gateway": "192.168.2.10"`), 2)

	s := newSite(t)
	routed = withSpec(routed, "vmBridge: br-lab")
	result := s.apply(routed)
	contains(t, result.Warnings, "the bridge br-lab cannot be checked", "the bridge's address is unknown")
	contains(t, secretData(result, "networkData")[0], `"routes": []`)
	check(t, s.DefineNetwork(t.Context(), labBridge))
	equal(t, "routes through theirs", strings.Count(secretData(s.apply(routed), "networkData")[0], `"gateway": "192.168.2.1"`), 2)
}

func TestAPhysicalInterfaceThatCannotJoinWarns(t *testing.T) {
	s, text := newSite(t), withNetwork(basic, "physicalInterface: eno1", "bridgeName: br-pxe")
	contains(t, s.apply(text).Warnings, "eno1 is not added to the bridge br-pxe: that needs --allow-physical-interface")
	s.options.AllowPhysical = true
	contains(t, s.apply(text).Warnings, "only on a local QEMU host")
	contains(t, newSite(t).apply(withSpec(text, "vmBridge: br0")).Warnings, `physicalInterface: "eno1": has no effect`)
}

func TestARemovedInterfaceKeepsItsLeaseWhileTheGuestRuns(t *testing.T) {
	s := newSite(t)
	s.apply(withRole(basic, "  - {name: eth1, network: pxe}"))
	s.power("worker-0", vm.ActionOn)
	s.apply(basic)
	s.has("worker-0", "devices/interface/mac @address", "02:00:00:00:00:01")
	contains(t, readFile(s.leaseFile()), "worker-0/pxe/eth1")
	s.power("worker-0", vm.ActionForceOff)
	s.apply(basic)
	equal(t, "the leases", strings.Count(readFile(s.leaseFile()), "allocatedTo"), 3)
}

func TestANetworkChoosesItsForwarding(t *testing.T) {
	s := newSite(t)
	s.apply(basic)
	contains(t, s.networks()["pxe"].LiveXML, `<forward mode="route"/>`)
	equal(t, "the changes for saying the default", changes(s.apply(withNetwork(basic, "forward: routed"))), nil)
	contains(t, s.apply(withNetwork(basic, "forward: NAT")).Changes[0].Details, "forwarding: route -> nat", "restart it")
	contains(t, s.networks()["pxe"].LiveXML, `<forward mode="nat"/>`)

	s.apply(withNetwork(basic, "forward: isolated", "dhcpAllocationStart: 192.168.2.100", "dhcpAllocationStop: 192.168.2.199"))
	equal(t, "an isolated network forwards", strings.Contains(s.networks()["pxe"].LiveXML, "<forward"), false)
	contains(t, s.networks()["pxe"].LiveXML, `<bootp file="http://192.168.2.10:80/`)

	s.refused(withNetwork(basic, "forward: open"), `forward: "open"`, "routed", "nat", "isolated")
	contains(t, newSite(t).apply(withSpec(withNetwork(basic, "forward: nat"), "vmBridge: br0")).Warnings, `forward: "nat": has no effect`)

	s = newSite(t)
	s.apply(withNetwork(edit(basic, "192.168.2.0/24", "fd00::/64", "192.168.2.", "fd00::"), "forward: nat"))
	contains(t, s.networks()["pxe"].LiveXML, `<forward mode="nat"><nat ipv6="yes"/></forward>`)
}
