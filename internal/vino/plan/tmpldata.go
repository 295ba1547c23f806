package plan

import (
	"cmp"
	"strconv"
	"strings"

	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
)

// The types in this file are what network-data templates see. Their field names
// are those of both generations of ViNO, so they are API: never rename one.

type templateData struct {
	BuilderDomain
	BMHName   string
	Node      templateNode
	Networks  []templateNetwork
	Generated struct {
		// IPAddresses is by network, and MACAddresses by interface.
		IPAddresses, MACAddresses map[string]string
	}
}

// BuilderDomain is a machine. Templates reach it by this name, or its fields directly.
type BuilderDomain struct {
	Name, Role, BootMACAddress string
	EnableVNC                  bool
	// VNCPassword is always empty: the password never leaves the host.
	VNCPassword string
	Interfaces  []templateInterface
}

type templateInterface struct {
	NetworkInterface
	IPAddress, NetMask, MACAddress string
}

// NetworkInterface is an interface as the Vino gives it.
type NetworkInterface struct {
	Name, Type, NetworkName string
	MTU                     int
	Options                 map[string]string
}

type templateNode struct {
	Name                                           string
	Count                                          int
	NodeLabel                                      v1.NodeLabels
	BMHLabels                                      map[string]string
	LibvirtTemplateDefinition, NetworkDataTemplate v1.NamespacedName
	NetworkInterfaces                              []NetworkInterface
	DiskDrives                                     templateDrives
	RootDeviceName, BootInterfaceName              string
	EnableVNC                                      bool
}

type templateDrive struct {
	Name, Type, Path string
	Options          templateDriveOptions
}

type templateDriveOptions struct {
	SizeGB int
	Sparse bool
}

// templateDrives is a list, and through its methods also its first item, as
// the first generation had a single drive.
type templateDrives []templateDrive

func (d templateDrives) first() templateDrive {
	if len(d) == 0 {
		return templateDrive{}
	}
	return d[0]
}

func (d templateDrives) Name() string                  { return d.first().Name }
func (d templateDrives) Type() string                  { return d.first().Type }
func (d templateDrives) Path() string                  { return d.first().Path }
func (d templateDrives) Options() templateDriveOptions { return d.first().Options }

type templateNetwork struct {
	Network
	BridgeIP, BridgeMAC string
	Range               v1.Range
}

// Network is a network as the Vino gives it, with its gateways filled in.
type Network struct {
	Name, SubNet, Type                                        string
	DNSServers                                                addressList
	Routes                                                    []v1.Route
	AllocationStart, AllocationStop                           string
	StaticAllocationStart, StaticAllocationStop               string
	DHCPAllocationStart, DHCPAllocationStop                   string
	InstanceSubnetBitStep                                     int
	MACPrefix, PhysicalInterface, LibvirtTemplate, BridgeName string
}

// addressList prints as a YAML list. A plain slice prints as "[a b]", which
// YAML reads as one item.
type addressList []string

func (l addressList) String() string {
	items := make([]string, len(l))
	for i, item := range l {
		if items[i] = item; strings.Contains(item, ":") {
			items[i] = strconv.Quote(item)
		}
	}
	return "[" + strings.Join(items, ", ") + "]"
}

func (v view) templateData() templateData {
	r := v.role
	data := templateData{
		BMHName:       v.bmh,
		BuilderDomain: BuilderDomain{Name: v.name, Role: r.Name, BootMACAddress: v.bootMAC(), EnableVNC: r.EnableVNC},
		Node: templateNode{
			Name: r.Name, Count: r.Count, NodeLabel: v1.NodeLabels{VMFlavor: r.BMHLabels}, BMHLabels: r.BMHLabels,
			LibvirtTemplateDefinition: r.LibvirtTemplate, NetworkDataTemplate: r.NetworkDataTemplate,
			RootDeviceName: r.RootDeviceName, BootInterfaceName: r.BootInterfaceName, EnableVNC: r.EnableVNC,
		},
	}
	for _, d := range r.drives {
		options := templateDriveOptions{SizeGB: cmp.Or(d.Options.SizeGB, r.size.rootGB), Sparse: d.Options.Sparse == nil || *d.Options.Sparse}
		data.Node.DiskDrives = append(data.Node.DiskDrives, templateDrive{d.Name, d.Type, d.Path, options})
	}
	addresses, macs := map[string]string{}, map[string]string{}
	for _, l := range v.links {
		in := templateInterface{NetworkInterface: NetworkInterface{l.Name, l.Type, l.Network, l.MTU, l.Options}, MACAddress: l.mac}
		if l.address.IsValid() {
			in.IPAddress, in.NetMask = l.address.Addr().String(), netmask(l.address)
			addresses[l.Network] = cmp.Or(addresses[l.Network], in.IPAddress)
		}
		macs[l.Name] = l.mac
		data.Interfaces = append(data.Interfaces, in)
		data.Node.NetworkInterfaces = append(data.Node.NetworkInterfaces, in.NetworkInterface)
	}
	data.Generated.IPAddresses, data.Generated.MACAddresses = addresses, macs
	for _, n := range v.networks {
		data.Networks = append(data.Networks, v.templateNetwork(n))
	}
	return data
}

func (v view) templateNetwork(n *network) templateNetwork {
	t := templateNetwork{Network: Network{
		Name: n.Name, SubNet: n.Subnet, Type: n.Type, DNSServers: n.DNSServers,
		AllocationStart: n.AllocationStart, AllocationStop: n.AllocationStop,
		StaticAllocationStart: n.AllocationStart, StaticAllocationStop: n.AllocationStop,
		DHCPAllocationStart: n.DHCPAllocationStart, DHCPAllocationStop: n.DHCPAllocationStop,
		InstanceSubnetBitStep: n.InstanceSubnetBitStep, MACPrefix: cmp.Or(n.firstMAC, defaultMAC).String(),
		PhysicalInterface: n.PhysicalInterface, LibvirtTemplate: n.LibvirtTemplate, BridgeName: n.BridgeName,
	}}
	if gateway := v.gateways[n]; gateway.IsValid() {
		t.BridgeIP = gateway.String()
	}
	if n.created {
		t.BridgeMAC, t.BridgeName = v.lease(n, v.host.Name).MAC.String(), cmp.Or(n.BridgeName, defaultBridge)
	}
	if n.hasDHCP() {
		t.Range = rangeText(v.block(n))
	}
	for i, r := range n.Routes {
		if !n.routes[i].via.IsValid() {
			r.Gateway = t.BridgeIP
		}
		if r.Gateway != "" {
			t.Routes = append(t.Routes, r)
		}
	}
	return t
}
