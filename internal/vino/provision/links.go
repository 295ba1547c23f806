package provision

import (
	"context"
	"errors"
	"maps"
	"net"
	"net/netip"
	"slices"

	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
)

// link is a network interface of the host.
type link struct {
	exists, bridge, openVSwitch bool
	// filtersVLANs is a Linux bridge's vlan_filtering.
	filtersVLANs bool
	// master is the bridge or bond that the link is part of.
	master string
	// addresses leaves out link-local ones, and has IPv4 first.
	addresses []netip.Addr
}

// link returns the zero link for a host whose interfaces cannot be seen from here.
func (h *Host) link(name string) link {
	if !h.info.Local && !h.opts.Simulated {
		return link{}
	}
	return readLink(name)
}

// realLinks tells that libvirt's bridges are interfaces that this process can see.
func (h *Host) realLinks() bool {
	return h.info.Local && !h.opts.Simulated && h.caps.kind.Type != "test"
}

// foreignLink tells that an interface exists which is no libvirt network's bridge.
func (p *Plan) foreignLink(name string) bool {
	return p.host.realLinks() && p.host.link(name).exists &&
		!slices.ContainsFunc(p.host.networks, func(n *network) bool { return n.liveBridge == name })
}

// foreignAddress finds such an interface with an address in a subnet. A bridge
// in that subnet could take the host's own traffic.
func (p *Plan) foreignAddress(subnet netip.Prefix) (name string, addr netip.Addr) {
	if !p.host.realLinks() {
		return "", netip.Addr{}
	}
	interfaces, _ := net.Interfaces() // Without them, libvirt's own check remains.
	for _, i := range interfaces {
		addresses := p.host.link(i.Name).addresses
		if at := slices.IndexFunc(addresses, subnet.Contains); at >= 0 && p.foreignLink(i.Name) {
			return i.Name, addresses[at]
		}
	}
	return "", netip.Addr{}
}

// DefaultAddress returns the IPv4 address of the host's default route, or "" if it is unknown.
func (h *Host) DefaultAddress() string {
	if !h.info.Local {
		return ""
	}
	if addresses := readLink(defaultLink()).addresses; len(addresses) > 0 && addresses[0].Is4() {
		return addresses[0].String()
	}
	return ""
}

func bridgeNames(spec v1.HostSpec) []string {
	names := map[string]bool{spec.VMBridge: true}
	for _, m := range spec.Machines {
		for _, nic := range m.NICs {
			if nic.Type == v1.NICBridge {
				names[nic.Source] = true
			}
		}
	}
	delete(names, "")
	return slices.Sorted(maps.Keys(names))
}

func (p *Plan) bridgeStatus() (bridges []v1.BridgeStatus) {
	for _, name := range slices.Sorted(maps.Keys(p.bridges)) {
		status := v1.BridgeStatus{Name: name}
		for _, addr := range p.bridges[name].addresses {
			status.Addresses = append(status.Addresses, addr.String())
		}
		bridges = append(bridges, status)
	}
	return bridges
}

// checkBridges reads the existing bridges that the spec names.
func (p *Plan) checkBridges() {
	for _, name := range bridgeNames(p.spec) {
		l := p.host.link(name)
		// libvirt knows its own bridges, even on a remote host.
		if i := slices.IndexFunc(p.host.networks, func(n *network) bool { return n.bridge == name && n.address.IsValid() }); i >= 0 && !l.exists {
			n := p.host.networks[i]
			l = link{exists: true, bridge: true, addresses: []netip.Addr{n.address.Addr()}}
			l.filtersVLANs = attrOf(n.root, "bridge", "macTableManager") == "libvirt"
		}
		switch p.bridges[name] = l; {
		case !l.exists && p.host.info.Local:
			p.warn("the bridge %s does not exist on this host; machines on it cannot start until it does", name)
		case !l.exists:
			p.warn("the bridge %s cannot be checked from here; it must exist on the host", name)
		case !l.bridge:
			p.warn("%s is not a bridge; machines on it cannot start", name)
		}
	}
	p.checkVLANs()
}

// canStart is false for the network of a physical function that the host lacks.
func (p *Plan) canStart(w wantedNetwork) bool {
	if w.pf == "" || !p.host.realLinks() || p.host.link(w.pf).exists {
		return true
	}
	p.warn("the physical function %s does not exist on this host; machines that use it cannot start until it does", w.pf)
	return false
}

func (p *Plan) mayJoin() bool { return p.host.opts.AllowPhysical && p.host.realLinks() }

// markPhysical records the NIC that is about to join, and releases an earlier one.
func (p *Plan) markPhysical(w wantedNetwork, n *network) {
	if !p.mayJoin() {
		return
	}
	if old := n.mark.Physical; old != "" && old != w.PhysicalInterface && p.host.link(old).master == n.bridge {
		p.add(Change{Action: Release, Kind: "interface", Name: old, Details: []string{"leave the bridge " + n.bridge}}, nil,
			func(context.Context) error { return setMaster(old, "") })
	}
	n.mark.Physical = w.PhysicalInterface
}

// planPhysical adds a host NIC to the bridge, which is new if it is starting.
func (p *Plan) planPhysical(w wantedNetwork, n *network, a *attachment, starting bool) {
	name := w.PhysicalInterface
	if name == "" {
		return
	}
	switch l := p.host.link(name); {
	case l.master == n.bridge && (!starting || !p.mayJoin()):
	case !p.host.opts.AllowPhysical:
		p.warn("physicalInterface %s is not added to the bridge %s: that needs --allow-physical-interface", name, n.bridge)
	case !p.mayJoin():
		p.warn("physicalInterface %s is not added to the bridge %s: that is possible only on a local QEMU host", name, n.bridge)
	case !l.exists:
		p.problem("network %s: physicalInterface %s does not exist on this host", w.Name, name)
	case l.master != "" && !slices.ContainsFunc(p.host.networks, func(o *network) bool { return o.of(p.lab) && o.liveBridge == l.master }):
		p.problem("network %s: physicalInterface %s is already part of %s", w.Name, name, l.master)
	default:
		if len(l.addresses) > 0 {
			p.warn("physicalInterface %s has the address %s, which stops working once it is on the bridge", name, l.addresses[0])
		}
		p.add(Change{Action: Update, Kind: "interface", Name: name, Details: []string{"join the bridge " + n.bridge}}, nil,
			func(context.Context) error {
				if a.failed {
					return errors.New("the bridge does not exist")
				}
				return setMaster(name, n.bridge)
			})
	}
}
