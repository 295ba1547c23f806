package v1

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The types of a Vino's conditions. A VinoHost has only ConditionReady.
const (
	ConditionReady          = "Ready"
	ConditionConfigMapReady = "ConfigMapReady"
	ConditionDaemonSetReady = "DaemonSetReady"
	ConditionBMHReady       = "BMHReady"
)

// The reasons of conditions.
const (
	ReasonSucceeded   = "ReconciliationSucceeded"
	ReasonProgressing = "Progressing"
	ReasonFailed      = "ReconciliationFailed"
	// ReasonHostConflict means that another Vino has claimed a selected node.
	ReasonHostConflict = "HostConflict"
)

// VinoStatus is the lab as the controller last saw it.
type VinoStatus struct {
	// ConfigMapRef names the ConfigMap that holds the spec, without the password.
	ConfigMapRef *corev1.ObjectReference `json:"configMapRef,omitempty"`
	// Conditions are Ready, ConfigMapReady, DaemonSetReady and BMHReady.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// DaemonSet is the status of the agents' DaemonSet. It is absent until
	// Kubernetes has observed the DaemonSet's latest generation.
	DaemonSet *appsv1.DaemonSetStatus `json:"daemonSet,omitempty"`
	// Hosts is the number of nodes that have, or should have, the lab's machines.
	// +optional
	Hosts int `json:"hosts"`
	// ReadyHosts is the number of hosts with nothing left to do.
	// +optional
	ReadyHosts int `json:"readyHosts"`
	// BareMetalHosts is the number of the lab's BareMetalHosts that exist.
	// +optional
	BareMetalHosts int `json:"bareMetalHosts"`
	// FailingHosts says why the first few of the other hosts are not ready.
	// Those that need attention come before those that only need time.
	// +listType=atomic
	FailingHosts []FailingHost `json:"failingHosts,omitempty"`
}

// FailingHost is a host that is not ready.
type FailingHost struct {
	// Name is the node's name.
	Name string `json:"name"`
	// Reason is the kind of cause, such as Unschedulable or HostConflict.
	Reason string `json:"reason"`
	// Message is the cause, in the words of whatever found it.
	Message string `json:"message"`
}
