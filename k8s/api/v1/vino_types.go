package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Vino describes a lab: the virtual machines that each selected host runs,
// their networks, and the BMC through which Metal3 manages them.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=vinoes
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Hosts,type=integer,JSONPath=`.status.hosts`
// +kubebuilder:printcolumn:name=Hosts-Ready,type=integer,JSONPath=`.status.readyHosts`
// +kubebuilder:printcolumn:name=BMHs,type=integer,JSONPath=`.status.bareMetalHosts`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Message,type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type Vino struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is the lab as it should be.
	Spec VinoSpec `json:"spec"`
	// Status is the lab as the controller last saw it.
	// +optional
	Status VinoStatus `json:"status,omitzero"`
}

// VinoList is a list of Vinoes.
//
// +kubebuilder:object:root=true
type VinoList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Vino `json:"items"`
}

// VinoSpec accepts the fields of both generations of Airship ViNO.
type VinoSpec struct {
	// NodeSelector picks the hosts. Without it, every node is a host.
	NodeSelector *NodeSelector `json:"nodeSelector,omitempty"`
	// Configuration says how machines use the host's CPUs.
	// +optional
	Configuration Configuration `json:"configuration,omitzero"`
	// BMCCredentials is the account that the BMC accepts and Metal3 is given.
	BMCCredentials BMCCredentials `json:"bmcCredentials"`
	// BMC says how Metal3 reaches the BMC.
	// +optional
	BMC BMC `json:"bmc,omitzero"`
	// VMBridge is a bridge that exists on every host. Networks without a
	// libvirtTemplate attach to it.
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9_.-]{0,15}$`
	VMBridge string `json:"vmBridge,omitempty"`
	// NodeLabelKeysToCopy lists the host's labels that its BareMetalHosts get
	// too. A label that the host lacks is copied with an empty value.
	NodeLabelKeysToCopy []string `json:"nodeLabelKeysToCopy,omitempty"`
	// PXEBootImageHost is the server in the boot URL that DHCP offers. The
	// default is the host's own IPv4 address.
	PXEBootImageHost string `json:"pxeBootImageHost,omitempty"`
	// PXEBootImageHostPort is the port in that URL. The default is 80.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=65535
	PXEBootImageHostPort int `json:"pxeBootImageHostPort,omitempty"`
	// PXEBootImagePath is the iPXE script's path in that URL. The default is
	// /boot.ipxe, but a network that offers /dualboot.ipxe keeps it.
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9_./~+-]{0,100}$`
	PXEBootImagePath string `json:"pxeBootImagePath,omitempty"`
	// PXEBootImageEFIFile is the iPXE program that UEFI firmware fetches from
	// that server by TFTP. The default is snponly-x86_64.efi or snponly-arm64.efi.
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9_./~+-]{0,100}$`
	PXEBootImageEFIFile string `json:"pxeBootImageEFIFile,omitempty"`
	// DaemonSetOptions shapes the pods that run on the hosts.
	// +optional
	DaemonSetOptions DaemonSetOptions `json:"daemonSetOptions,omitzero"`
	// Networks are the subnets from which machines get their addresses.
	// +kubebuilder:validation:MaxItems=64
	Networks []Network `json:"networks,omitempty"`
	// Nodes are the roles of the lab. Every host runs every role.
	// +kubebuilder:validation:MaxItems=256
	Nodes []NodeSet `json:"nodes,omitempty"`
	// ManagementPhysicalInterfaceName is accepted and ignored. Use
	// networks[].physicalInterface.
	ManagementPhysicalInterfaceName string `json:"managementPhysicalInterfaceName,omitempty"`
}

// NodeSelector picks Kubernetes nodes.
type NodeSelector struct {
	// MatchLabels are the labels that a node must have.
	MatchLabels map[string]string `json:"matchLabels,omitempty"`
}

// NamespacedName refers to another object.
type NamespacedName struct {
	// Name is the object's name.
	Name string `json:"name,omitempty"`
	// Namespace is the object's namespace.
	Namespace string `json:"namespace,omitempty"`
}

// String returns "namespace/name".
func (n NamespacedName) String() string { return n.Namespace + "/" + n.Name }

// CPUPolicy says whether machines may share a host CPU.
//
// +kubebuilder:validation:Enum=dedicated;shared
type CPUPolicy string

// The CPU policies.
const (
	CPUDedicated CPUPolicy = "dedicated"
	CPUShared    CPUPolicy = "shared"
)

// Configuration says how machines use the host's CPUs.
type Configuration struct {
	// CPUExclude lists host CPUs that no machine may use, such as "0-4,54-60".
	// Without it, nothing is pinned.
	// +kubebuilder:validation:Pattern=`^[0-9, -]*$`
	CPUExclude string `json:"cpuExclude,omitempty"`
	// CPUPolicy applies with cpuExclude. With "dedicated", the default, each
	// machine has its own CPUs within one NUMA node. With "shared", all
	// machines run on all the CPUs that are left.
	CPUPolicy CPUPolicy `json:"cpuPolicy,omitempty"`
	// RedfishCredentialSecret is accepted and ignored. Use
	// bmcCredentials.secretRef.
	RedfishCredentialSecret *NamespacedName `json:"redfishCredentialSecret,omitempty"`
}

// BMCCredentials holds a username and password, or names a Secret that does.
//
// +kubebuilder:validation:XValidation:rule="has(self.secretRef) || (has(self.username) && has(self.password))",message="give username and password, or secretRef"
type BMCCredentials struct {
	// Username is the account's name. With secretRef, it is used when the
	// Secret has no "username" key.
	// +kubebuilder:validation:Pattern=`^[^:]*$`
	Username string `json:"username,omitempty"`
	// Password is the account's password, of at most 72 bytes.
	// +kubebuilder:validation:MaxLength=72
	Password string `json:"password,omitempty"`
	// SecretRef names a Secret with the keys "username" and "password". Its
	// namespace defaults to the Vino's.
	SecretRef *NamespacedName `json:"secretRef,omitempty"`
}

// BMCDriver is the Metal3 driver in a BareMetalHost's BMC address.
//
// +kubebuilder:validation:Enum=redfish;redfish-virtualmedia;ipmi
type BMCDriver string

// The BMC drivers.
const (
	DriverRedfish      BMCDriver = "redfish"
	DriverVirtualMedia BMCDriver = "redfish-virtualmedia"
	DriverIPMI         BMCDriver = "ipmi"
)

// BMC says how Metal3 reaches the BMC. In a cluster, a BareMetalHost is
// detached from Metal3 while these change.
type BMC struct {
	// Driver is "redfish", the default, which boots over the network,
	// "redfish-virtualmedia", which boots from a virtual CD, or "ipmi", which
	// boots over the network and needs machinePorts or machineAddresses.
	Driver BMCDriver `json:"driver,omitempty"`
	// Port is the BMC's TCP port on each host. The default is 8000.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	Port int `json:"port,omitempty"`
	// TLS serves the BMC over HTTPS.
	TLS bool `json:"tls,omitempty"`
	// DisableCertificateVerification is passed on to the BareMetalHosts. By
	// default, a new one skips verification only if the BMC serves a
	// self-signed certificate that vino-bmc made.
	DisableCertificateVerification *bool `json:"disableCertificateVerification,omitempty"`
	// MachinePorts gives each machine a BMC of its own, on a port of this range
	// on its host, such as "6230-6329".
	// +kubebuilder:validation:Pattern=`^([0-9]+ *- *[0-9]+)?$`
	MachinePorts string `json:"machinePorts,omitempty"`
	// MachineAddresses gives each machine a BMC of its own, on an address of
	// this CIDR. Its host must have that address.
	MachineAddresses string `json:"machineAddresses,omitempty"`
	// IPMI also serves IPMI on each machine's port, or on port 623 of its
	// address, with a generated password. The ipmi driver implies it.
	IPMI bool `json:"ipmi,omitempty"`
	// MachineCredentials gives each BareMetalHost a generated Redfish account
	// that reaches only its own machine, in place of bmcCredentials.
	MachineCredentials bool `json:"machineCredentials,omitempty"`
}

// DaemonSetOptions shapes the pods that run on the hosts.
type DaemonSetOptions struct {
	// Template names a ConfigMap in the controller's namespace whose key
	// "template" holds a DaemonSet. Without it, a built-in one is used.
	// +optional
	Template NamespacedName `json:"namespacedName,omitzero"`
	// LibvirtImage adds a libvirtd container. Without it, the host's own
	// libvirtd is used.
	LibvirtImage string `json:"libvirtImage,omitempty"`
	// SushyImage replaces the image of the agent, which serves the BMC.
	SushyImage string `json:"sushyImage,omitempty"`
	// VinoBuilderImage replaces the builder's image in a custom template.
	VinoBuilderImage string `json:"vinoBuilderImage,omitempty"`
	// NodeAnnotatorImage replaces the labeler's image in a custom template.
	NodeAnnotatorImage string `json:"nodeAnnotatorImage,omitempty"`
}
