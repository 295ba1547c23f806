package v1

// Network is a subnet from which machines get their addresses.
type Network struct {
	// Name is what interfaces refer to, and the name of the libvirt network.
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9_.-]{1,63}$`
	Name string `json:"name,omitempty"`
	// Subnet is an IPv4 or IPv6 CIDR. It may have host bits set.
	// +kubebuilder:validation:Pattern=`^[0-9A-Fa-f.:]+/[0-9]{1,3}$`
	Subnet string `json:"subnet,omitempty"`
	// Type is passed to network-data templates.
	Type string `json:"type,omitempty"`
	// DNSServers go into the machines' network data.
	DNSServers []string `json:"dns_servers,omitempty"`
	// Routes go into the machines' network data.
	Routes []Route `json:"routes,omitempty"`
	// StaticAllocationStart is the first address that may be leased.
	// +kubebuilder:validation:Pattern=`^[0-9A-Fa-f.:]*$`
	StaticAllocationStart string `json:"staticAllocationStart,omitempty"`
	// StaticAllocationStop is the last address that may be leased.
	// +kubebuilder:validation:Pattern=`^[0-9A-Fa-f.:]*$`
	StaticAllocationStop string `json:"staticAllocationStop,omitempty"`
	// AllocationStart is the older name of staticAllocationStart.
	// +kubebuilder:validation:Pattern=`^[0-9A-Fa-f.:]*$`
	AllocationStart string `json:"allocationStart,omitempty"`
	// AllocationStop is the older name of staticAllocationStop.
	// +kubebuilder:validation:Pattern=`^[0-9A-Fa-f.:]*$`
	AllocationStop string `json:"allocationStop,omitempty"`
	// DHCPAllocationStart is the first address of an IPv4 range that is cut
	// into one DHCP block per host. Without a range, there is no DHCP.
	// +kubebuilder:validation:Pattern=`^[0-9.]*$`
	DHCPAllocationStart string `json:"dhcpAllocationStart,omitempty"`
	// DHCPAllocationStop is the last address of that range.
	// +kubebuilder:validation:Pattern=`^[0-9.]*$`
	DHCPAllocationStop string `json:"dhcpAllocationStop,omitempty"`
	// InstanceSubnetBitStep gives each DHCP block 2^n addresses. It is not a
	// prefix length. The default is 4.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=16
	InstanceSubnetBitStep int `json:"instanceSubnetBitStep,omitempty"`
	// MACPrefix is the first MAC to hand out, written in full. The default is
	// 02:00:00:00:00:00. It cannot change while the subnet has leases.
	// +kubebuilder:validation:Pattern=`^(([0-9A-Fa-f]{2}[:.-]?){6})?$`
	MACPrefix string `json:"macPrefix,omitempty"`
	// LibvirtTemplate is "management" for a libvirt network with its own
	// bridge, which is also the default when there is no vmBridge.
	LibvirtTemplate string `json:"libvirtTemplate,omitempty"`
	// Forward is how that network reaches beyond its host. The default is routed.
	Forward Forward `json:"forward,omitempty"`
	// BridgeName names the bridge to create. The default is vm-infra-bridge,
	// or a generated name when that is taken.
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9_.-]{0,15}$`
	BridgeName string `json:"bridgeName,omitempty"`
	// FirewalldZone is the firewalld zone of that bridge. The default is
	// libvirt's own, which rejects the machines' calls to most ports of the host.
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9_.-]{0,63}$`
	FirewalldZone string `json:"firewalldZone,omitempty"`
	// PhysicalInterface is a host NIC to add to that bridge, if the operator
	// allows it.
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9_.-]{0,15}$`
	PhysicalInterface string `json:"physicalInterface,omitempty"`
	// InstanceSubnet is accepted and ignored. Use dhcpAllocationStart and
	// dhcpAllocationStop.
	InstanceSubnet string `json:"instanceSubnet,omitempty"`
}

// Forward is what a host does with traffic between its network and others.
//
// +kubebuilder:validation:Enum=routed;nat;isolated
type Forward string

// The ways to forward.
const (
	ForwardRouted   Forward = "routed"   // both ways, with the machines' own addresses
	ForwardNAT      Forward = "nat"      // outwards only, with the host's address
	ForwardIsolated Forward = "isolated" // not at all
)

// Route is a static route of a machine.
type Route struct {
	// Network is the destination: an address, or a CIDR when netmask is omitted.
	Network string `json:"network,omitempty"`
	// Netmask is the destination's mask, such as 255.255.255.0.
	Netmask string `json:"netmask,omitempty"`
	// Gateway is the next hop. "$vinobridge" and "$vino.nodebridgegw" stand for
	// the address of the bridge on the machine's host.
	Gateway string `json:"gateway,omitempty"`
}
