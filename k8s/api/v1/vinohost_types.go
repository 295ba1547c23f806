package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// VinoHost is one node's share of a Vino, and is named after the node. The
// controller writes the spec, and the node's agent the status. While it exists,
// no other Vino can use the node.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=vinohosts
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Vino,type=string,JSONPath=`.spec.vino.name`
// +kubebuilder:printcolumn:name=Vino-Namespace,type=string,JSONPath=`.spec.vino.namespace`
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Message,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type VinoHost struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is what the node should have.
	Spec VinoHostSpec `json:"spec"`
	// Status is what the node's agent last reported.
	// +optional
	Status VinoHostStatus `json:"status,omitzero"`
}

// VinoHostList is a list of VinoHosts.
//
// +kubebuilder:object:root=true
type VinoHostList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []VinoHost `json:"items"`
}

// HostAction is what an agent is to do with its host's spec.
//
// +kubebuilder:validation:Enum=Wait;Provision;Remove
type HostAction string

// The actions.
const (
	ActionWait      HostAction = "Wait"
	ActionProvision HostAction = "Provision"
	ActionRemove    HostAction = "Remove"
)

// VinoHostSpec is the work order of a node's agent. It holds no secret.
type VinoHostSpec struct {
	// Action is Wait while the node is claimed but has no leases, then
	// Provision, and Remove when all that the Vino has on the node must go.
	Action HostAction `json:"action"`
	// DestroyDisks is the user's consent to all that this spec destroys.
	DestroyDisks bool `json:"destroyDisks,omitempty"`
	// WereInUse names the kept machines that had a consumer. That one gives up
	// their data, so they need no consent once they are off.
	WereInUse []string `json:"wereInUse,omitempty"`
	// BMCs has, in order of name, the machines with an endpoint or an account of
	// their own. It is the record of their ports.
	BMCs     []MachineBMC `json:"bmcs,omitempty"`
	HostSpec `json:",inline"`
}

// MachineBMC is what the BMC has for one machine alone.
type MachineBMC struct {
	// Machine is the machine's name.
	Machine string `json:"machine"`
	// BMH is the name of its BareMetalHost, and of its Redfish account.
	BMH string `json:"bmh"`
	// UUID is that of its domain, unless the host reports another.
	UUID string `json:"uuid"`
	// Port is its own port on the host.
	Port int `json:"port,omitempty"`
	// Address is its own address, with the subnet's prefix length.
	Address string `json:"address,omitempty"`
	// IPMI serves that protocol beside Redfish.
	IPMI bool `json:"ipmi,omitempty"`
	// Account gives it a Redfish account that reaches no other machine.
	Account bool `json:"account,omitempty"`
	// Profile names the vendor's BMC that its endpoint imitates.
	Profile string `json:"profile,omitempty"`
}

// VinoHostStatus is an agent's report.
type VinoHostStatus struct {
	// ObservedGeneration is the generation that the lists below describe. It
	// stays behind while the agent cannot provision at all.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Conditions holds Ready. An agent sets it before it touches the node, so a
	// host without conditions has nothing to clean up.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// AwaitingConsent lists the machines that stay as they are, because the spec
	// would destroy disks that may hold data. It includes those under keep.
	// +listType=atomic
	AwaitingConsent []DiskLoss `json:"awaitingConsent,omitempty"`
	// GivenCertificate is true when the BMC serves the user's certificate, and
	// not a self-signed one of its own.
	GivenCertificate bool `json:"givenCertificate,omitempty"`
	HostStatus       `json:",inline"`
}

// DiskLoss is what a change would cost a machine.
type DiskLoss struct {
	// Machine is the machine's name.
	Machine string `json:"machine"`
	// Removal is true when the whole machine would go.
	Removal bool `json:"removal,omitempty"`
	// Disks are the files that would be destroyed.
	Disks []string `json:"disks"`
}
