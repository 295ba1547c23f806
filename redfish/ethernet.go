package redfish

import (
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/vino-bmc/vino-bmc/vm"
)

// linkSpeedMbps is simulated: a virtual link has no speed.
const linkSpeedMbps = 10000

var interfacePath = SystemPath.Sub("EthernetInterfaces/{nic}")

func init() {
	register(FeaturesVirtualMedia, []Resource{
		{Path: SystemPath.Sub("EthernetInterfaces"), Schema: "EthernetInterfaceCollection", Linked: true, Get: Allow(login, listInterfaces)},
		{Path: interfacePath, Schema: "EthernetInterface.v1_12_4", Get: Allow(login, getInterface)},
	})
}

type ethernetInterface struct {
	Common
	Description         string `json:",omitempty"`
	MACAddress          string
	PermanentMACAddress string
	InterfaceEnabled    bool
	LinkStatus          string
	SpeedMbps           int
	FullDuplex          bool
	MTUSize             int           `json:",omitempty"`
	VLAN                vlan          `json:",omitzero"`
	IPv4Addresses       []ipv4Address `json:",omitempty"`
	IPv6Addresses       []ipv6Address `json:",omitempty"`
	Status              status
}

type ipv4Address struct {
	Address    string
	SubnetMask string `json:",omitempty"`
}

type ipv6Address struct {
	Address      string
	PrefixLength int `json:",omitempty"`
}

type vlan struct {
	Enable bool `json:"VLANEnable"`
	ID     int  `json:"VLANId"`
}

func linkStatus(nic vm.NIC) string {
	if nic.LinkUp {
		return "LinkUp"
	}
	return "LinkDown"
}

// nicIDs returns what gives each of a machine's interfaces its Id.
func (p *Profile) nicIDs(m *vm.Machine) func(vm.NIC) string {
	return func(nic vm.NIC) string {
		if p.NICID == nil {
			return nic.ID
		}
		return p.NICID(slices.Index(m.NICs, nic) + 1)
	}
}

func listInterfaces(r *Request) (any, error) {
	return listOf(r, "Ethernet interfaces", r.Machine.NICs, r.profile.nicIDs(r.Machine)), nil
}

func getInterface(r *Request) (any, error) {
	nic, err := pick(r, "nic", r.Machine.NICs, r.profile.nicIDs(r.Machine))
	if err != nil {
		return nil, err
	}
	out := ethernetInterface{
		Common:              r.Common("NIC " + nic.ID),
		Description:         strings.TrimSpace(nic.Type + " " + nic.Source),
		MACAddress:          nic.MAC,
		PermanentMACAddress: nic.MAC,
		InterfaceEnabled:    true,
		LinkStatus:          linkStatus(nic),
		SpeedMbps:           linkSpeedMbps,
		FullDuplex:          true,
		MTUSize:             nic.MTU,
		VLAN:                vlan{nic.VLAN != 0, nic.VLAN},
		// Ironic ignores an interface in any other state, even on a machine that is off.
		Status: statusOK,
	}
	switch address, _ := netip.ParseAddr(nic.Address); { // Without a lease it is neither kind.
	case address.Is4():
		out.IPv4Addresses = []ipv4Address{{nic.Address, net.IP(net.CIDRMask(nic.PrefixLength, 32)).String()}}
	case address.Is6():
		out.IPv6Addresses = []ipv6Address{{nic.Address, nic.PrefixLength}}
	}
	return out, nil
}
