// Package metal3 declares as much of a BareMetalHost as the controller uses.
// Since the rest is missing, change one only by patch.
package metal3

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/vino-bmc/vino-bmc/internal/plan"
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
	Spec              Spec `json:"spec"`
}

// BareMetalHostList is a list of BareMetalHosts.
//
// +kubebuilder:object:root=true
type BareMetalHostList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata"`
	Items           []BareMetalHost `json:"items"`
}

// Spec adds the signs of a consumer to the fields that vino-bmc writes.
//
// +kubebuilder:object:generate=true
type Spec struct {
	plan.BMHSpec          `json:",inline"`
	ConsumerRef           *Present `json:"consumerRef,omitempty"`
	Image                 *Present `json:"image,omitempty"`
	CustomDeploy          *Present `json:"customDeploy,omitempty"`
	ExternallyProvisioned bool     `json:"externallyProvisioned,omitempty"`
}

// Present stands for an object whose content does not matter.
type Present struct{}

// InUse reports whether someone has claimed the host or put a system on it.
func (h *BareMetalHost) InUse() bool {
	s := h.Spec
	return s.ConsumerRef != nil || s.Image != nil || s.CustomDeploy != nil || s.ExternallyProvisioned
}
