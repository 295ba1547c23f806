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
		"pxeBootImageHostPort: 6180":    "http://192.0.2.1:6180/boot.ipxe",
		"pxeBootImagePath: ipxe/start":  "http://192.0.2.1:80/ipxe/start",
		"pxeBootImageHost: pxe.example": "http://pxe.example:80/boot.ipxe",
		"pxeBootImageHost: 2001:db8::1": "http://[2001:db8::1]:80/boot.ipxe",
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

func withDHCP(text string) string {
	return withNetwork(text, "dhcpAllocationStart: 192.168.2.100", "dhcpAllocationStop: 192.168.2.199")
}

// editNetwork changes the network pxe as a user would, and restarts it.
func (s *site) editNetwork(pairs ...string) {
	s.t.Helper()
	check(s.t, s.DefineNetwork(s.t.Context(), edit(s.networks()["pxe"].XML, pairs...)))
	check(s.t, s.StopNetwork(s.t.Context(), "pxe"))
	check(s.t, s.StartNetwork(s.t.Context(), "pxe"))
}

func (s *site) networkHas(part string, want bool) {
	s.t.Helper()
	if xml := s.networks()["pxe"].LiveXML; strings.Contains(xml, part) != want {
		s.t.Errorf("%q is in the network: %v, want %v\n%s", part, !want, want, xml)
	}
}

func TestBootFilesAreChecked(t *testing.T) {
	s := newSite(t)
	s.refused(withSpec(basic, "pxeBootImagePath: http://x/boot.ipxe"), "pxeBootImagePath", "without scheme or host")
	s.refused(withSpec(basic, `pxeBootImageEFIFile: "a.efi\nport=1"`), "pxeBootImageEFIFile")
	s.refused(withSpec(basic, "pxeBootImageHost: boot.lab.example.org", "pxeBootImagePath: "+strings.Repeat("a", 100)), "DHCP holds 127")
}

func TestAStoredNetworkKeepsItsBootFileUntilOneIsNamed(t *testing.T) {
	s, text := storedSite(t), readFile("testdata/stored/v1/vino.yaml")
	s.apply(withSpec(text, "pxeBootImageHostPort: 6180"))
	s.networkHas("http://192.0.2.1:6180/dualboot.ipxe", true)
	s.networkHas("dnsmasq", false)
	s.apply(withSpec(text, "pxeBootImagePath: /boot.ipxe"))
	s.networkHas("http://192.0.2.1:80/boot.ipxe", true)
	s.networkHas(`snponly-x86_64.efi,,192.0.2.1"/>`, true)
	equal(t, "the changes without the field", changes(s.apply(text)), nil)
}

func TestDNSComesWithDHCP(t *testing.T) {
	const off = `<dns enable="no"/>`
	s := newSite(t)
	s.apply(withNetwork(basic, "dns_servers: [192.168.2.10]"))
	s.networkHas(off, true)
	s.apply(withDHCP(basic))
	s.networkHas(off, false)
	s.apply(basic)
	s.networkHas(off, true)
	s.networkHas("dnsmasq:option", false)

	s = newSite(t)
	s.apply(edit(basic, "192.168.2.0/24", "fd00::/64", "192.168.2.", "fd00::"))
	s.networkHas(`<dnsmasq:option value="port=0"/>`, true)
}

func TestAStoredNetworkIsNotRestartedToFreeItsPort(t *testing.T) {
	s, text := storedSite(t), readFile("testdata/stored/v1/vino.yaml")
	text = edit(text, "dhcpAllocation", "# dhcpAllocation")
	s.editNetwork("<dhcp>", "<!--", "</dhcp>", "-->")
	equal(t, "the changes while machines use its DNS", changes(s.apply(withNetwork(text, "dns_servers: [192.168.2.10]"))), nil)

	contains(t, s.apply(text).Warnings, "frees port 53 when it restarts", "virsh net-destroy pxe")
	s.networkHas("<dns", false)
	check(t, s.StopNetwork(t.Context(), "pxe"))
	equal(t, "the warnings after a restart", s.apply(text).Warnings, nil)
	s.networkHas(`<dns enable="no"/>`, true)
}

func TestTheFirewalldZone(t *testing.T) {
	s := newSite(t)
	s.apply(withNetwork(basic, "firewalldZone: trusted"))
	s.networkHas(`zone="trusted"`, true)
	s.apply(basic)
	s.networkHas("zone=", false)
	s.refused(withNetwork(basic, "firewalldZone: a b"), "firewalldZone")
}

func TestAUsersOwnNetworkSettingsStay(t *testing.T) {
	s := newSite(t)
	s.apply(withDHCP(basic))
	own := []string{`zone="internal"`, `<dns><forwarder addr="192.0.2.53"/></dns>`, `<dnsmasq:option value="log-dhcp"/>`}
	s.editNetwork("<bridge ", "<bridge "+own[0]+" ", "<dnsmasq:options>", own[1]+"<dnsmasq:options>"+own[2])
	equal(t, "the changes", changes(s.apply(withDHCP(basic))), nil)
	s.apply(basic)
	contains(t, s.networks()["pxe"].LiveXML, own...)
}

func TestVLANsNeedABridgeThatFilters(t *testing.T) {
	s, tagged := newSite(t), withNIC(basic, "options: {vlan: 7}")
	equal(t, "the warnings on our bridge", s.apply(withRole(tagged, "  - {name: eth1, network: pxe}")).Warnings, nil)
	s.networkHas(`macTableManager="libvirt"`, true)
	s.has("worker-0", "devices/interface @type", "bridge bridge")
	s.apply(basic)
	s.networkHas("macTableManager", false)

	s = newSite(t)
	check(t, s.DefineNetwork(t.Context(), labBridge))
	contains(t, s.apply(withSpec(tagged, "vmBridge: br-lab")).Warnings, "ip link set br-lab type bridge vlan_filtering 1")
}
