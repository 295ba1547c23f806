package redfish

import (
	"net"
	"net/http"
	"net/netip"
	"strings"

	"github.com/vino-bmc/vino-bmc/vm"
)

const (
	interfacesPath = systemPath + "/EthernetInterfaces"
	interfacePath  = interfacesPath + "/{nic}"

	interfacesType odataType = "#EthernetInterfaceCollection.EthernetInterfaceCollection"
	interfaceType  odataType = "#EthernetInterface.v1_12_4.EthernetInterface"

	// linkSpeedMbps is simulated: a virtual link has no speed.
	linkSpeedMbps = 10000
)

func (s *Service) ethernetFamily() family {
	return family{
		needs: FeaturesVirtualMedia,
		types: []odataType{interfacesType, interfaceType},
		routes: []route{
			{http.MethodGet, interfacesPath, login, s.listInterfaces},
			{http.MethodGet, interfacePath, login, s.getInterface},
		},
	}
}

type ethernetInterface struct {
	resource
	Description         string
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

type ipv4Address struct{ Address, SubnetMask string }

type ipv6Address struct {
	Address      string
	PrefixLength int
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

func (s *Service) listInterfaces(r *request) (any, error) {
	members := linkEach(r.machine.NICs, func(nic vm.NIC) string { return r.uri(nic.ID) })
	return newCollection(interfacesType, r.uri(), "Ethernet interfaces", members), nil
}

func (s *Service) getInterface(r *request) (any, error) {
	nic, err := pick(r, "nic", r.machine.NICs, func(nic vm.NIC) string { return nic.ID })
	if err != nil {
		return nil, err
	}
	out := ethernetInterface{
		resource:            newResource(interfaceType, r.uri(), "NIC "+nic.ID),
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
