package provision

import (
	"net/netip"
	"slices"

	"github.com/vishvananda/netlink"
)

func readLink(name string) link {
	found, err := netlink.LinkByName(name)
	if err != nil {
		return link{}
	}
	l := link{exists: true, openVSwitch: found.Type() == "openvswitch"}
	l.bridge = l.openVSwitch || found.Type() == "bridge"
	if bridge, ok := found.(*netlink.Bridge); ok && bridge.VlanFiltering != nil {
		l.filtersVLANs = *bridge.VlanFiltering
	}
	if index := found.Attrs().MasterIndex; index != 0 {
		l.master = linkName(index)
	}
	addresses, _ := netlink.AddrList(found, netlink.FAMILY_ALL)
	for _, a := range addresses {
		if addr, ok := netip.AddrFromSlice(a.IP); ok && !addr.IsLinkLocalUnicast() {
			l.addresses = append(l.addresses, addr.Unmap())
		}
	}
	slices.SortStableFunc(l.addresses, func(a, b netip.Addr) int { return a.BitLen() - b.BitLen() })
	return l
}

func linkName(index int) string {
	if found, err := netlink.LinkByIndex(index); err == nil {
		return found.Attrs().Name
	}
	return ""
}

// defaultLink names the interface of the IPv4 default route.
func defaultLink() string {
	routes, _ := netlink.RouteList(nil, netlink.FAMILY_V4)
	for _, route := range routes {
		if route.Dst == nil || route.Dst.String() == "0.0.0.0/0" {
			return linkName(route.LinkIndex)
		}
	}
	return ""
}

// setMaster puts an interface on a bridge or, given none, takes it off.
func setMaster(name, bridge string) error {
	nic, err := netlink.LinkByName(name)
	if err != nil {
		return err
	}
	if bridge == "" {
		return netlink.LinkSetNoMaster(nic)
	}
	master, err := netlink.LinkByName(bridge)
	if err != nil {
		return err
	}
	if err := netlink.LinkSetUp(nic); err != nil {
		return err
	}
	return netlink.LinkSetMaster(nic, master)
}
