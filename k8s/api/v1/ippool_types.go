package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// IPPool records the leases of one subnet, for all the Vinoes that use it.
// vino-bmc writes it; users only read it.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=ippools
// +kubebuilder:printcolumn:name=Subnet,type=string,JSONPath=`.spec.subnet`
// +kubebuilder:printcolumn:name=Next-MAC,type=string,JSONPath=`.spec.nextMAC`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type IPPool struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec holds the leases.
	Spec IPPoolSpec `json:"spec"`
	// Status is always empty.
	// +optional
	Status IPPoolStatus `json:"status,omitzero"`
}

// IPPoolList is a list of IPPools.
//
// +kubebuilder:object:root=true
type IPPoolList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []IPPool `json:"items"`
}

// IPPoolSpec holds the leases of a subnet.
type IPPoolSpec struct {
	// Subnet is the CIDR, as the first Vino to use it wrote it.
	Subnet string `json:"subnet"`
	// Ranges are the static ranges that Vinoes have asked for.
	Ranges []Range `json:"ranges"`
	// AllocatedIPs are the leases of machines and bridges.
	AllocatedIPs []AllocatedIP `json:"allocatedIPs"`
	// AllocatedRanges are the hosts' DHCP blocks.
	AllocatedRanges []AllocatedRange `json:"allocatedRanges,omitempty"`
	// MACPrefix is the first MAC of the pool.
	MACPrefix string `json:"macPrefix,omitempty"`
	// NextMAC is where the search for a free MAC starts.
	NextMAC string `json:"nextMAC,omitempty"`
}

// IPPoolStatus is empty: leases are in the spec, where backups keep them.
type IPPoolStatus struct{}

// Range is a run of addresses that includes both ends.
type Range struct {
	// Start is the first address.
	Start string `json:"start"`
	// Stop is the last address.
	Stop string `json:"stop"`
}

// AllocatedIP is a lease.
type AllocatedIP struct {
	// IP is the leased address.
	IP string `json:"ip"`
	// MAC is the MAC that goes with it.
	MAC string `json:"mac,omitempty"`
	// AllocatedTo is "<BareMetalHost>/<network>", "<BareMetalHost>/@bmc" for the
	// address of its BMC, or a node's name for its bridge.
	AllocatedTo string `json:"allocatedTo"`
}

// AllocatedRange is a DHCP block.
type AllocatedRange struct {
	// AllocatedTo is a node's name, or empty for a free block.
	AllocatedTo string `json:"allocatedTo"`
	Range       `json:",inline"`
}
