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
	// StateOwner is the UID with which agents mark their Redfish accounts and
	// subscriptions, so that no later Vino inherits them. It is empty for a Vino
	// whose agents first ran without such a mark.
	StateOwner string `json:"stateOwner,omitempty"`
	// Conditions are Ready, ConfigMapReady, DaemonSetReady and BMHReady.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// DaemonSet is the status of the agents' DaemonSet. It is absent until
	// Kubernetes has observed the DaemonSet's latest generation.
	DaemonSet *DaemonSetStatus `json:"daemonSet,omitempty"`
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

// DaemonSetStatus has the fields of Kubernetes' type of that name, whose schema
// a custom resource cannot embed. Counts of zero are shown.
type DaemonSetStatus struct {
	// ObservedGeneration is the generation of the DaemonSet that the rest describes.
	ObservedGeneration int64 `json:"observedGeneration"`
	// DesiredNumberScheduled is the number of nodes that should run an agent.
	DesiredNumberScheduled int32 `json:"desiredNumberScheduled"`
	// CurrentNumberScheduled is the number of those that have a pod.
	CurrentNumberScheduled int32 `json:"currentNumberScheduled"`
	// UpdatedNumberScheduled is the number whose pod has the latest template.
	UpdatedNumberScheduled int32 `json:"updatedNumberScheduled"`
	// NumberReady is the number whose pod is ready.
	NumberReady int32 `json:"numberReady"`
	// NumberAvailable is the number whose pod has been ready for minReadySeconds.
	NumberAvailable int32 `json:"numberAvailable"`
	// NumberUnavailable is the number that have no available pod.
	NumberUnavailable int32 `json:"numberUnavailable"`
	// NumberMisscheduled is the number of nodes that run an agent but should not.
	NumberMisscheduled int32 `json:"numberMisscheduled"`
	// CollisionCount is the number of hash collisions among the DaemonSet's revisions.
	CollisionCount int32 `json:"collisionCount"`
	// Conditions are the DaemonSet's own.
	// +listType=atomic
	Conditions []appsv1.DaemonSetCondition `json:"conditions,omitempty"`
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
