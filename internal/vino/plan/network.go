package plan

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/vino-bmc/vino-bmc/ipam"
	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
)

const (
	builtInTemplate = "management"
	defaultBridge   = "vm-infra-bridge"
	defaultMAC      = ipam.MAC(0x02 << 40)
	defaultBitStep  = 4
)

// network is a checked v1.Network.
type network struct {
	v1.Network
	field string
	// subnet keeps its host bits, which are part of the pool's name.
	subnet       netip.Prefix
	static, dhcp ipam.Range
	// startField and stopField are the names that the Vino uses for the static range.
	startField, stopField string
	firstMAC              ipam.MAC
	routes                []route

	// created tells that the host gets a libvirt network, whose bridge takes a lease.
	created bool
	// bypassed tells that an interface gets its address here, but is not on that bridge.
	bypassed bool
	mtu      int
	// needed is the number of leases that one host's machines take.
	needed int
}

type route struct {
	to netip.Prefix
	// via is invalid for the host's bridge.
	via netip.Addr
}

func (n *network) hasDHCP() bool { return n.created && n.dhcp.Start.IsValid() }

// userGateway is where QEMU's user-mode network answers. Its DNS has the next address.
func (n *network) userGateway() netip.Addr { return n.subnet.Masked().Addr().Next().Next() }

func (n *network) blockSize() int { return 1 << n.InstanceSubnetBitStep }

var (
	networkName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.-]{0,62}$`)
	deviceName  = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.-]{0,14}$`)
)

func (c *compiler) checkName(field, name string) {
	if name == "" {
		c.Add(field, "", "is required")
	} else if !networkName.MatchString(name) {
		c.Add(field, name, "must be at most 63 letters, digits, '_', '.' and '-'")
	}
}

func (c *compiler) checkDevice(field, name string) {
	if name != "" && !deviceName.MatchString(name) {
		c.Add(field, name, "must be a Linux interface name: at most 15 letters, digits, '_', '.' and '-'")
	}
}

func (c *compiler) compileNetworks() {
	if len(c.spec.Networks) > maxNetworks {
		c.Add("spec.networks", "", "has %d entries; the limit is %d", len(c.spec.Networks), maxNetworks)
		return
	}
	for i, spec := range c.spec.Networks {
		n := &network{Network: spec, field: fmt.Sprintf("spec.networks[%d]", i)}
		c.checkName(n.field+".name", n.Name)
		if other := c.network(n.Name); other != nil && n.Name != "" {
			c.Add(n.field+".name", n.Name, "is also the name of %s", other.field)
		}
		c.compileRanges(n)
		c.compileRoutes(n)
		c.checkBridge(n)
		c.networks = append(c.networks, n)
	}
}

func (l *Lab) network(name string) *network {
	if i := slices.IndexFunc(l.networks, func(n *network) bool { return n.Name == name }); i >= 0 {
		return l.networks[i]
	}
	return nil
}

func (c *compiler) compileRanges(n *network) {
	var err error
	if n.Subnet == "" {
		c.Add(n.field+".subnet", "", "is required")
	} else if n.subnet, err = netip.ParsePrefix(n.Subnet); err != nil || n.subnet.Addr().Is4In6() {
		c.Add(n.field+".subnet", n.Subnet, "must be a CIDR, such as 192.168.2.0/24")
		n.subnet = netip.Prefix{}
	}
	n.startField = c.alias(n, "Start", &n.StaticAllocationStart, &n.AllocationStart)
	n.stopField = c.alias(n, "Stop", &n.StaticAllocationStop, &n.AllocationStop)
	if n.AllocationStart != "" || n.AllocationStop != "" {
		n.static = c.addressRange(n, n.startField, n.AllocationStart, n.stopField, n.AllocationStop)
	}
	if field := n.field + ".dhcpAllocation"; n.DHCPAllocationStart != "" || n.DHCPAllocationStop != "" {
		n.dhcp = c.addressRange(n, field+"Start", n.DHCPAllocationStart, field+"Stop", n.DHCPAllocationStop)
		if n.dhcp.Start.Is6() {
			c.Add(field+"Start", n.DHCPAllocationStart, "DHCP is for IPv4 only")
		} else if n.dhcp.Overlaps(n.static) {
			c.Add(field+"Start", n.DHCPAllocationStart, "the range %s overlaps the static range %s", n.dhcp, n.static)
		}
	}
	if !c.checkBetween(n.field+".instanceSubnetBitStep", n.InstanceSubnetBitStep, 0, 16) || n.InstanceSubnetBitStep == 0 {
		n.InstanceSubnetBitStep = defaultBitStep
	}
	if n.InstanceSubnet != "" {
		c.Warnings.Add(n.field+".instanceSubnet", n.InstanceSubnet, "is ignored; use dhcpAllocationStart and dhcpAllocationStop")
	}
	if n.MACPrefix != "" {
		// libvirt keeps MACs that start with fe for the host's end of a NIC.
		if n.firstMAC, err = ipam.ParseMAC(n.MACPrefix); err != nil || !n.firstMAC.Unicast() || n.firstMAC>>40 == 0xfe {
			c.Add(n.field+".macPrefix", n.MACPrefix, "must be a whole unicast MAC, such as 52:54:00:06:00:00")
		}
	}
}

// alias gives both names of one end of the static range the same value, and
// returns the path of the one that the Vino uses.
func (c *compiler) alias(n *network, end string, current, old *string) string {
	field := n.field + ".staticAllocation" + end
	if *current == "" && *old != "" {
		field = n.field + ".allocation" + end
	} else if *old != "" && *old != *current {
		c.Add(field, *current, "differs from allocation%s, %q, which is its older name", end, *old)
	}
	*current = cmp.Or(*current, *old)
	*old = *current
	return field
}

// addressRange returns the zero Range if anything is wrong.
func (c *compiler) addressRange(n *network, startField, start, stopField, stop string) ipam.Range {
	r := ipam.Range{Start: c.hostAddress(n, startField, start), Stop: c.hostAddress(n, stopField, stop)}
	if !r.Start.IsValid() || !r.Stop.IsValid() {
		return ipam.Range{}
	}
	if r.Stop.Less(r.Start) {
		c.Add(stopField, stop, "is below the start of the range, %s", start)
		return ipam.Range{}
	}
	return r
}

// hostAddress returns an address that a machine in n can have, or the zero Addr.
func (c *compiler) hostAddress(n *network, field, text string) netip.Addr {
	addr := c.address(field, text)
	if !addr.IsValid() || !n.subnet.IsValid() {
		return netip.Addr{}
	}
	switch hosts := ipam.Hosts(n.subnet); {
	case hosts.Contains(addr):
		return addr
	case !n.subnet.Contains(addr):
		c.Add(field, text, "is outside the subnet %s", n.subnet.Masked())
	case addr.Less(hosts.Start):
		c.Add(field, text, "is the network address of %s; the first usable one is %s", n.subnet.Masked(), hosts.Start)
	default:
		c.Add(field, text, "is the broadcast address of %s; the last usable one is %s", n.subnet.Masked(), hosts.Stop)
	}
	return netip.Addr{}
}

func (c *compiler) address(field, text string) netip.Addr {
	addr, err := parseAddr(text)
	if text == "" {
		c.Add(field, "", "is required")
	} else if err != nil {
		c.Add(field, text, "must be an IP address")
	}
	return addr
}

func parseAddr(text string) (netip.Addr, error) {
	addr, err := netip.ParseAddr(text)
	if addr.Zone() != "" {
		return netip.Addr{}, errors.New("an address here has no zone")
	}
	return addr.Unmap(), err
}

func (c *compiler) compileRoutes(n *network) {
	for i, server := range n.DNSServers {
		c.address(fmt.Sprintf("%s.dns_servers[%d]", n.field, i), server)
	}
	for i, spec := range n.Routes {
		field := fmt.Sprintf("%s.routes[%d]", n.field, i)
		r := route{to: c.destination(field, spec)}
		if spec.Gateway != "$vinobridge" && spec.Gateway != "$vino.nodebridgegw" {
			r.via = c.address(field+".gateway", spec.Gateway)
		}
		n.routes = append(n.routes, r)
	}
}

func (c *compiler) destination(field string, r v1.Route) netip.Prefix {
	if prefix, err := netip.ParsePrefix(r.Network); err == nil {
		return prefix.Masked()
	}
	addr := c.address(field+".network", r.Network)
	switch {
	case r.Netmask == "" && addr.IsUnspecified():
		return netip.PrefixFrom(addr, 0)
	case r.Netmask == "" || !addr.IsValid():
		return netip.PrefixFrom(addr, addr.BitLen())
	}
	if length, ok := numberIn(strings.TrimPrefix(r.Netmask, "/"), 0, addr.BitLen()); ok {
		return netip.PrefixFrom(addr, length)
	}
	mask, _ := parseAddr(r.Netmask)
	length, total := net.IPMask(mask.AsSlice()).Size()
	if total != addr.BitLen() {
		c.Add(field+".netmask", r.Netmask, "must be a mask for %s, such as %s", addr, netmask(netip.PrefixFrom(addr, 24)))
	}
	return netip.PrefixFrom(addr, length)
}

func netmask(p netip.Prefix) string {
	if mask, ok := netip.AddrFromSlice(net.CIDRMask(p.Bits(), p.Addr().BitLen())); ok {
		return mask.String()
	}
	return ""
}

func (c *compiler) checkBridge(n *network) {
	n.Forward = choose(c, n.field+".forward", n.Forward, v1.ForwardRouted, v1.ForwardNAT, v1.ForwardIsolated)
	if n.FirewalldZone != "" {
		c.checkName(n.field+".firewalldZone", n.FirewalldZone)
	}
	c.checkDevice(n.field+".bridgeName", n.BridgeName)
	c.checkDevice(n.field+".physicalInterface", n.PhysicalInterface)
	if n.LibvirtTemplate == "" || strings.EqualFold(n.LibvirtTemplate, builtInTemplate) {
		return
	}
	if _, found := c.config(networkTemplatesName); found {
		c.Warnings.Add(n.field+".libvirtTemplate", n.LibvirtTemplate, "the built-in template %q is used instead", builtInTemplate)
	} else {
		c.Add(n.field+".libvirtTemplate", n.LibvirtTemplate, "there is no such template; the only one is %q", builtInTemplate)
	}
}

// ownBridge tells whether the network's interfaces go on a bridge that we create.
func (l *Lab) ownBridge(n *network) bool { return n.LibvirtTemplate != "" || l.spec.VMBridge == "" }

// checkRoom runs once the roles have said how they use each network.
func (c *compiler) checkRoom() {
	for i, n := range c.networks {
		unused := !n.bypassed && n.AllocationStart != ""
		n.created = n.created || n.LibvirtTemplate != "" || c.ownBridge(n) && unused
		if n.created {
			n.needed++
		} else {
			c.warnOfNoBridge(n)
		}
		switch size := n.static.Size(); {
		case n.needed > 0 && n.AllocationStart == "" && n.AllocationStop == "":
			c.Add(n.startField, "", "is required, with staticAllocationStop")
		case n.static.Start.IsValid() && size < n.needed:
			c.Add(n.stopField, n.AllocationStop, "the range %s is too small: it has %d addresses, and each host needs %d", n.static, size, n.needed)
		}
		if size := n.dhcp.Size(); n.hasDHCP() && size < n.blockSize() {
			c.Add(n.field+".dhcpAllocationStop", n.DHCPAllocationStop,
				"the range %s is too small: it has %d addresses, and instanceSubnetBitStep %d gives each host %d",
				n.dhcp, size, n.InstanceSubnetBitStep, n.blockSize())
		}
		for _, other := range c.networks[:i] {
			c.checkApart(n, other)
		}
	}
}

func (c *compiler) warnOfNoBridge(n *network) {
	for _, f := range [][2]string{
		{"dhcpAllocationStart", n.DHCPAllocationStart}, {"bridgeName", n.BridgeName}, {"physicalInterface", n.PhysicalInterface},
		{"forward", string(n.Forward)}, {"firewalldZone", n.FirewalldZone},
	} {
		if f[1] != "" {
			c.Warnings.Add(n.field+"."+f[0], f[1], "has no effect, as no bridge is created for this network; set libvirtTemplate: %s", builtInTemplate)
		}
	}
}

func (c *compiler) checkApart(n, other *network) {
	both := n.created && other.created
	switch {
	case both && n.subnet.Overlaps(other.subnet):
		c.Add(n.field+".subnet", n.Subnet, "overlaps %s of %s; a host cannot route both", other.Subnet, other.field)
	case n.static.Overlaps(other.static) || n.static.Overlaps(other.dhcp):
		c.Add(n.startField, n.AllocationStart, "the range %s overlaps one of %s", n.static, other.field)
	case n.dhcp.Overlaps(other.static):
		c.Add(n.field+".dhcpAllocationStart", n.DHCPAllocationStart, "the range %s overlaps one of %s", n.dhcp, other.field)
	}
	if both && n.BridgeName != "" && n.BridgeName == other.BridgeName {
		c.Add(n.field+".bridgeName", n.BridgeName, "is also the bridge of %s", other.field)
	}
	if both && n.PhysicalInterface != "" && n.PhysicalInterface == other.PhysicalInterface {
		c.Add(n.field+".physicalInterface", n.PhysicalInterface, "already joins the bridge of %s", other.field)
	}
	if n.subnet.IsValid() && n.subnet.Masked() == other.subnet.Masked() && n.firstMAC != 0 && other.firstMAC != 0 && n.firstMAC != other.firstMAC {
		c.Add(n.field+".macPrefix", n.MACPrefix, "differs from that of %s, which has the same subnet", other.field)
	}
}
