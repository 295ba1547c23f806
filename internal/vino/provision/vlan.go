package provision

import (
	"slices"

	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
)

// vlanVersion is the first libvirt that tags on a Linux bridge.
const vlanVersion = 11_000_000

// tagsOn tells whether the host is to tag any NIC on a network of the spec.
func (p *Plan) tagsOn(network string) bool {
	return p.host.info.Version >= vlanVersion && slices.ContainsFunc(p.spec.Machines, func(m v1.Machine) bool {
		return slices.ContainsFunc(m.NICs, func(nic v1.NIC) bool { return nic.Network == network && nic.VLAN != 0 })
	})
}

// checkVLANs warns of tags that a Linux bridge will refuse or ignore.
func (p *Plan) checkVLANs() {
	for _, m := range p.spec.Machines {
		for _, nic := range m.NICs {
			bridge, network := p.bridges[nic.Source], p.networks[nic.Network]
			switch {
			case nic.Type != v1.NICBridge || nic.VLAN == 0 || bridge.openVSwitch:
			case p.host.info.Version < vlanVersion:
				p.warn("machines of role %s have a VLAN on a Linux bridge, and cannot start until the host has libvirt 11", m.Role)
			case bridge.bridge && !bridge.filtersVLANs, network != nil && !network.vlans:
				_, name := p.plugOf(nic)
				p.warn("the bridge %s ignores the machines' VLANs until it filters them: ip link set %[1]s type bridge vlan_filtering 1", name)
			}
		}
	}
}
