package controller

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// nodeOf returns the node that a DaemonSet's pod is meant for. Until the pod is
// scheduled, only the affinity that Kubernetes gave it says so.
func nodeOf(pod *corev1.Pod) string {
	affinity := pod.Spec.Affinity
	if pod.Spec.NodeName != "" || affinity == nil || affinity.NodeAffinity == nil {
		return pod.Spec.NodeName
	}
	required := affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	if required == nil {
		return ""
	}
	for _, term := range required.NodeSelectorTerms {
		for _, field := range term.MatchFields {
			if field.Key == metav1.ObjectNameField && field.Operator == corev1.NodeSelectorOpIn && len(field.Values) == 1 {
				return field.Values[0]
			}
		}
	}
	return ""
}

// podCause says why an agent's pod is not ready, in Kubernetes' own words.
func podCause(pod *corev1.Pod) cause {
	if pod == nil {
		return waiting("the node has no agent pod; if none appears, check the node's taints and the DaemonSet's events")
	}
	for _, c := range pod.Status.Conditions {
		switch {
		case c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue:
			return cause{}
		case c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse && c.Reason != corev1.PodReasonSchedulingGated:
			return cause{reason: corev1.PodReasonUnschedulable, message: "the agent's pod cannot be scheduled: " + c.Message}
		}
	}
	if pod.Status.Phase == corev1.PodFailed {
		return cause{reason: "PodFailed", message: fmt.Sprintf("the pod %s failed: %s: %s", pod.Name, pod.Status.Reason, pod.Status.Message)}
	}
	for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		state := c.State.Waiting
		if state == nil || slices.Contains([]string{"", "ContainerCreating", "PodInitializing"}, state.Reason) {
			continue
		}
		message := fmt.Sprintf("the container %s of the pod %s is in %s: %s", c.Name, pod.Name, state.Reason, state.Message)
		if last := c.LastTerminationState.Terminated; last != nil && last.Message != "" {
			message += "; it last said: " + last.Message
		}
		return cause{reason: state.Reason, message: message}
	}
	return waiting("the pod %s is not ready yet", pod.Name)
}
