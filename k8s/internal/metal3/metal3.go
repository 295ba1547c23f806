// Package metal3 declares as much of a BareMetalHost as the controller uses.
// Since the rest is missing, change one only by patch.
package metal3

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/vino-bmc/vino-bmc/internal/vino/plan"
	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
)

//go:generate controller-gen object paths=.

// Kind identifies BareMetalHost.
var Kind = schema.GroupVersionKind{Group: "metal3.io", Version: "v1alpha1", Kind: "BareMetalHost"}

// AddToScheme registers BareMetalHost.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(Kind.GroupVersion(), &BareMetalHost{}, &BareMetalHostList{})
	metav1.AddToGroupVersion(scheme, Kind.GroupVersion())
	return nil
}

// BareMetalHost is a machine that Metal3 manages.
//
// +kubebuilder:object:root=true
type BareMetalHost struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              Spec   `json:"spec"`
	Status            Status `json:"status,omitzero"`
}

// BareMetalHostList is a list of BareMetalHosts.
//
// +kubebuilder:object:root=true
type BareMetalHostList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata"`
	Items           []BareMetalHost `json:"items"`
}

// Spec has the fields that vino-bmc writes, and the signs of a consumer.
//
// +kubebuilder:object:generate=true
type Spec struct {
	Online                         bool                    `json:"online"`
	BMC                            plan.BMCDetails         `json:"bmc"`
	BootMACAddress                 string                  `json:"bootMACAddress,omitempty"`
	BootMode                       v1.BootMode             `json:"bootMode,omitempty"`
	Architecture                   string                  `json:"architecture,omitempty"`
	NetworkData                    *corev1.SecretReference `json:"networkData,omitempty"`
	PreprovisioningNetworkDataName string                  `json:"preprovisioningNetworkDataName,omitempty"`
	RootDeviceHints                *RootDeviceHints        `json:"rootDeviceHints,omitempty"`

	ConsumerRef           *Present `json:"consumerRef,omitempty"`
	Image                 *Present `json:"image,omitempty"`
	CustomDeploy          *Present `json:"customDeploy,omitempty"`
	ExternallyProvisioned bool     `json:"externallyProvisioned,omitempty"`
}

// NewSpec returns the spec of a BareMetalHost that is about to be created.
func NewSpec(s plan.BMHSpec) Spec {
	return Spec{
		Online: s.Online, BMC: s.BMC, BootMACAddress: s.BootMACAddress, BootMode: s.BootMode, Architecture: s.Architecture,
		NetworkData: &s.NetworkData, PreprovisioningNetworkDataName: s.PreprovisioningNetworkDataName,
		RootDeviceHints: &RootDeviceHints{DeviceName: s.RootDeviceHints.DeviceName},
	}
}

// RootDeviceHints has all of Metal3's hints. A disk must match every one, so a
// patch that sets one has to remove the others.
//
// +kubebuilder:object:generate=true
type RootDeviceHints struct {
	DeviceName         string `json:"deviceName,omitempty"`
	HCTL               string `json:"hctl,omitempty"`
	Model              string `json:"model,omitempty"`
	Vendor             string `json:"vendor,omitempty"`
	SerialNumber       string `json:"serialNumber,omitempty"`
	MinSizeGigabytes   int    `json:"minSizeGigabytes,omitempty"`
	WWN                string `json:"wwn,omitempty"`
	WWNWithExtension   string `json:"wwnWithExtension,omitempty"`
	WWNVendorExtension string `json:"wwnVendorExtension,omitempty"`
	Rotational         *bool  `json:"rotational,omitempty"`
}

// Present stands for an object whose content does not matter.
type Present struct{}

// Status tells how far Metal3 has got with a host.
type Status struct {
	OperationalStatus string       `json:"operationalStatus,omitempty"`
	Provisioning      Provisioning `json:"provisioning,omitzero"`
}

// Provisioning holds the state of Metal3's state machine.
type Provisioning struct {
	State string `json:"state,omitempty"`
}

const (
	// DetachedAnnotation has Metal3 take a host out of Ironic, and leave the
	// machine as it is. Its value may be JSON with options.
	DetachedAnnotation = "baremetalhost.metal3.io/detached"
	// MoveAnnotation is what clusterctl puts on an object just before it deletes
	// it, once another cluster has a copy.
	MoveAnnotation = "clusterctl.cluster.x-k8s.io/delete-for-move"
)

// Moved reports whether another cluster's Metal3 has taken over the host.
func (h *BareMetalHost) Moved() bool { return metav1.HasAnnotation(h.ObjectMeta, MoveAnnotation) }

// InUse reports whether someone has claimed the host, put a system on it, or moved it.
func (h *BareMetalHost) InUse() bool {
	s := h.Spec
	return s.ConsumerRef != nil || s.Image != nil || s.CustomDeploy != nil || s.ExternallyProvisioned || h.Moved()
}

// Detached reports whether Metal3 has acted on [DetachedAnnotation].
func (h *BareMetalHost) Detached() bool { return h.Status.OperationalStatus == "detached" }

// Failed reports whether Metal3's last attempt at the host went wrong.
func (h *BareMetalHost) Failed() bool { return h.Status.OperationalStatus == "error" }

// Registered reports whether Ironic has reached the host's BMC. From then on,
// Metal3 lets its address change only while it is detached.
func (h *BareMetalHost) Registered() bool {
	return !slices.Contains([]string{"", "unmanaged", "registering"}, h.Status.Provisioning.State)
}

// Settled reports whether the host is in a state that every version of Metal3 detaches from.
func (h *BareMetalHost) Settled() bool {
	return slices.Contains([]string{"available", "ready", "provisioned", "externally provisioned"}, h.Status.Provisioning.State)
}
