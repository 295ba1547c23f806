package provision

import (
	"net/netip"
	"slices"
	"strconv"

	"github.com/beevik/etree"

	"github.com/vino-bmc/vino-bmc/internal/domxml"
	"github.com/vino-bmc/vino-bmc/internal/xmldoc"
	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
)

// writeNICs changes only the interfaces whose MACs are or were the lab's.
func (p *Plan) writeNICs(def *domxml.Domain, m *machine) {
	elements := map[string]*etree.Element{}
	for _, e := range def.Devices("interface") {
		elements[domxml.MACOf(e)] = e
	}
	for _, o := range m.old.NICs {
		if e := elements[o.MAC]; e != nil && !slices.ContainsFunc(m.NICs, func(n v1.NIC) bool { return n.MAC == o.MAC }) {
			e.Parent().RemoveChild(e)
		}
	}
	for _, nic := range m.NICs {
		if elements[nic.MAC] == nil {
			elements[nic.MAC] = def.AddDevice("interface")
			xmldoc.Add(elements[nic.MAC], "mac", "address", nic.MAC)
		}
		p.writeNIC(elements[nic.MAC], nic)
	}
	// A new boot NIC takes over the old one's place in the boot order.
	from, to := elements[m.old.BootMAC], elements[m.BootMAC]
	if rank := xmldoc.Child(from, "boot"); rank != nil && to != nil && xmldoc.Child(to, "boot") == nil {
		to.AddChild(rank)
	}
}

func (p *Plan) writeNIC(e *etree.Element, nic v1.NIC) {
	kind, source := p.plugOf(nic)
	if xmldoc.Attr(e, "type") != kind || attrOf(e, "source", kind) != source {
		e.CreateAttr("type", kind)
		xmldoc.Remove(e, "source", "virtualport", "target", "driver", "backend")
		if source != "" {
			xmldoc.Add(e, "source", kind, source)
		}
	}
	if nic.Source != "" && p.bridges[nic.Source].openVSwitch {
		xmldoc.Ensure(e, "virtualport").CreateAttr("type", "openvswitch")
	}
	if nic.Type == v1.NICSRIOV {
		xmldoc.Remove(e, "model")
	} else if xmldoc.Child(e, "model") == nil {
		xmldoc.Add(e, "model", "type", "virtio")
	}
	xmldoc.Remove(e, "mtu", "vlan", "ip")
	// libvirt refuses an MTU on the other types. There the network data sets it.
	if nic.MTU != 0 && (nic.Type == v1.NICNetwork || nic.Type == v1.NICBridge) {
		xmldoc.Add(e, "mtu", "size", strconv.Itoa(nic.MTU))
	}
	if nic.VLAN != 0 {
		xmldoc.Add(xmldoc.Add(e, "vlan"), "tag", "id", strconv.Itoa(nic.VLAN))
	}
	if address, err := netip.ParsePrefix(nic.Address); err == nil && nic.Type == v1.NICUser && userSubnet(address) {
		addIP(e, address.Masked())
	}
}

// userSubnet tells whether QEMU's user-mode network can take a subnet as its own.
func userSubnet(subnet netip.Prefix) bool {
	if subnet.Addr().Is4() {
		return subnet.Bits() >= 4 && subnet.Bits() <= 27
	}
	return subnet.Bits() == 64
}

func addIP(parent *etree.Element, address netip.Prefix) *etree.Element {
	family := "ipv4"
	if address.Addr().Is6() {
		family = "ipv6"
	}
	return xmldoc.Add(parent, "ip", "family", family, "address", address.Addr().String(), "prefix", strconv.Itoa(address.Bits()))
}

// plugOf returns libvirt's type for a NIC, and the name of what it is attached to.
func (p *Plan) plugOf(nic v1.NIC) (kind, source string) {
	switch network := p.networks[networkOf(nic)]; {
	case nic.Type == v1.NICUser:
		return "user", ""
	case network == nil:
		return "bridge", nic.Source
	// Through a network that filters VLANs, libvirt would deliver only to the
	// NIC's own MAC, which cuts off bonds and nested guests.
	case nic.Type == v1.NICBridge || network.vlans:
		return "bridge", network.bridge
	default:
		return "network", network.name
	}
}

// networkOf returns the spec's name for the libvirt network that a NIC needs, if any.
func networkOf(nic v1.NIC) string {
	if nic.Type == v1.NICSRIOV {
		return "vino-vf-" + nic.Source
	}
	return nic.Network
}
