package controller

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
)

const (
	maxFailingHosts = 5
	maxHostMessage  = 1024
	maxMessage      = 8192
)

// cause is why something is not ready. The zero value means that it is.
type cause struct {
	reason, message string
}

const (
	reasonInUse   = "InUse"
	reasonBMHGone = "BareMetalHostGone"
)

func waiting(format string, args ...any) cause {
	return cause{reason: v1.ReasonProgressing, message: fmt.Sprintf(format, args...)}
}

func failed(err error) cause {
	if err == nil {
		return cause{}
	}
	return cause{reason: v1.ReasonFailed, message: err.Error()}
}

func (c cause) none() bool { return c == cause{} }

// urgency ranks causes by how much they need a person.
func (c cause) urgency() int {
	switch c.reason {
	case "":
		return 0
	case v1.ReasonProgressing:
		return 1
	case reasonInUse, reasonBMHGone:
		return 2
	case v1.ReasonHostConflict:
		return 4
	default:
		return 3
	}
}

// conditionReason keeps conditions to ViNO's reasons, and HostConflict.
func (c cause) conditionReason() string {
	return [...]string{v1.ReasonSucceeded, v1.ReasonProgressing, v1.ReasonProgressing, v1.ReasonFailed, v1.ReasonHostConflict}[c.urgency()]
}

// worst returns the first of the most urgent causes.
func worst(causes ...cause) cause {
	return slices.MaxFunc(causes, func(a, b cause) int { return a.urgency() - b.urgency() })
}

// podCause is why the member's agent is not running, if it should be.
func (m *member) podCause() cause {
	if m.host == nil || m.task.goal != goalRun && (m.task.goal != goalRemove || m.report != nil && m.report.cleared) {
		return cause{}
	}
	return podCause(m.pod)
}

// bmhCause is why the member's BareMetalHosts are not as they should be.
func (m *member) bmhCause() cause {
	switch {
	case !m.obstacle.none():
		return m.obstacle
	case m.report == nil:
		return waiting("waiting for the controller to get to it")
	case m.report.cause.none():
		return cause{}
	default:
		return worst(m.report.cause, m.podCause())
	}
}

func (m *member) cause() cause { return worst(m.bmhCause(), m.podCause()) }

// failing lists the members that have a cause, the most urgent first, and sums them up.
func (p *vinoPass) failing(causeOf func(*member) cause) (hosts []v1.FailingHost, sum cause) {
	type found struct {
		cause
		name string
	}
	var all []found
	for _, m := range p.members {
		if c := causeOf(m); !c.none() {
			all = append(all, found{c, m.name})
		}
	}
	if len(all) == 0 {
		return nil, cause{}
	}
	slices.SortStableFunc(all, func(a, b found) int { return b.urgency() - a.urgency() })
	var texts []string
	for _, f := range all[:min(len(all), maxFailingHosts)] {
		host := v1.FailingHost{Name: f.name, Reason: f.reason, Message: shorten(f.message, maxHostMessage)}
		hosts, texts = append(hosts, host), append(texts, host.Name+": "+host.Message)
	}
	message := fmt.Sprintf("%d of %d hosts are not ready. %s", len(all), len(p.members), strings.Join(texts, "; "))
	return hosts, cause{reason: all[0].reason, message: message}
}

func (p *vinoPass) daemonSetCause(status *v1.DaemonSetStatus) cause {
	if c := failed(cmp.Or(p.problem, p.daemonSetErr)); !c.none() {
		return c
	}
	if status == nil && p.deleting() {
		return waiting("The Vino is being deleted")
	}
	if status == nil {
		return waiting("Kubernetes has not looked at the DaemonSet's latest generation yet")
	}
	desired := status.DesiredNumberScheduled
	counts := fmt.Sprintf("Of the DaemonSet's %d pods, %d exist, %d are up to date and %d are available",
		desired, status.CurrentNumberScheduled, status.UpdatedNumberScheduled, status.NumberAvailable)
	switch _, pods := p.failing((*member).podCause); {
	case desired == 0:
		return waiting("No node can run an agent: check the nodeSelector (%s) and the nodes' taints", cmp.Or(p.nodeSelector().String(), "none"))
	case !pods.none():
		return cause{reason: pods.reason, message: counts + ". " + pods.message}
	case status.CurrentNumberScheduled < desired:
		return waiting("%s. If no more appear, see: kubectl -n %s describe daemonset %s", counts, p.namespace, p.owner.prefix())
	case status.NumberAvailable < desired || status.UpdatedNumberScheduled < desired:
		return waiting("%s", counts)
	default:
		return cause{}
	}
}

// observedStatus returns nil unless the status is about the DaemonSet's latest spec.
func observedStatus(ds *appsv1.DaemonSet) *v1.DaemonSetStatus {
	if ds == nil || ds.Status.ObservedGeneration != ds.Generation {
		return nil
	}
	s := ds.Status
	return &v1.DaemonSetStatus{
		ObservedGeneration:     s.ObservedGeneration,
		DesiredNumberScheduled: s.DesiredNumberScheduled,
		CurrentNumberScheduled: s.CurrentNumberScheduled,
		UpdatedNumberScheduled: s.UpdatedNumberScheduled,
		NumberReady:            s.NumberReady,
		NumberAvailable:        s.NumberAvailable,
		NumberUnavailable:      s.NumberUnavailable,
		NumberMisscheduled:     s.NumberMisscheduled,
		CollisionCount:         ptr.Deref(s.CollisionCount, 0),
		Conditions:             s.Conditions,
	}
}

// summarize derives the status from what the pass found.
func (p *vinoPass) summarize(status *v1.VinoStatus) {
	status.DaemonSet, status.StateOwner = observedStatus(p.running), stateOwner(p.vino)
	configMap := failed(cmp.Or(p.problem, p.configMapErr))
	if configMap.none() {
		status.ConfigMapRef = &corev1.ObjectReference{APIVersion: "v1", Kind: "ConfigMap", Namespace: p.namespace, Name: p.owner.prefix()}
	}
	daemonSet := p.daemonSetCause(status.DaemonSet)

	bmh := failed(p.problem)
	status.Hosts, status.ReadyHosts, status.FailingHosts = len(p.members), 0, nil
	if p.problem == nil || p.deleting() {
		_, hosts := p.failing((*member).bmhCause)
		if len(p.members) == 0 {
			hosts = waiting("No node has an agent yet")
		}
		bmh = worst(failed(p.hostsErr), hosts)
		p.countHosts(status)
	}

	ready := worst(configMap, daemonSet, bmh)
	if p.deleting() {
		ready = cause{reason: cmp.Or(bmh.reason, v1.ReasonProgressing), message: "The Vino is being deleted. " + bmh.message}
	}
	p.setCondition(status, v1.ConditionReady, ready, "The lab is up")
	p.setCondition(status, v1.ConditionConfigMapReady, configMap, "The ConfigMap holds the spec")
	p.setCondition(status, v1.ConditionDaemonSetReady, daemonSet, "Every host's agent is available")
	p.setCondition(status, v1.ConditionBMHReady, bmh, "Every machine has its BareMetalHost")
}

func (p *vinoPass) countHosts(status *v1.VinoStatus) {
	status.FailingHosts, _ = p.failing((*member).cause)
	status.BareMetalHosts = 0
	for _, m := range p.members {
		if m.cause().none() {
			status.ReadyHosts++
		}
		if m.report != nil {
			status.BareMetalHosts += m.report.bmhs
		}
	}
}

func (p *vinoPass) setCondition(status *v1.VinoStatus, kind string, c cause, success string) {
	condition := metav1.Condition{
		Type: kind, Status: metav1.ConditionTrue, Reason: c.conditionReason(), Message: success,
		ObservedGeneration: p.vino.Generation,
	}
	if !c.none() {
		condition.Status, condition.Message = metav1.ConditionFalse, shorten(c.message, maxMessage)
	}
	meta.SetStatusCondition(&status.Conditions, condition)
}

// observed reports whether the status is about the Vino's current generation.
// One without configMapRef may be ViNO's.
func observed(vino *v1.Vino) bool {
	ready := meta.FindStatusCondition(vino.Status.Conditions, v1.ConditionReady)
	return ready != nil && ready.ObservedGeneration == vino.Generation && vino.Status.ConfigMapRef != nil
}

func (p *vinoPass) writeStatus(ctx context.Context) error {
	// Until every host has been looked at, as after a restart, the old status is the better one.
	unseen := slices.ContainsFunc(p.members, func(m *member) bool { return m.host != nil && m.report == nil })
	if unseen && observed(p.vino) && p.problem == nil && p.hostsErr == nil {
		return nil
	}
	before := p.vino.DeepCopy()
	if p.summarize(&p.vino.Status); equality.Semantic.DeepEqual(before.Status, p.vino.Status) {
		return nil
	}
	if err := p.Status().Patch(ctx, p.vino, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})); err != nil {
		return client.IgnoreNotFound(err)
	}
	p.announce(before.Status)
	return nil
}

// announce records an event when the lab comes up, and for each new problem.
func (p *vinoPass) announce(before v1.VinoStatus) {
	ready := meta.FindStatusCondition(p.vino.Status.Conditions, v1.ConditionReady)
	was := cmp.Or(meta.FindStatusCondition(before.Conditions, v1.ConditionReady), &metav1.Condition{})
	switch {
	case ready.Status == metav1.ConditionTrue && was.Status != metav1.ConditionTrue:
		p.event(p.vino, nil, corev1.EventTypeNormal, v1.ConditionReady, "%d hosts serve %d machines", p.vino.Status.Hosts, p.vino.Status.BareMetalHosts)
	case cmp.Or(p.problem, p.configMapErr, p.daemonSetErr, p.hostsErr) != nil && ready.Message != was.Message:
		p.event(p.vino, nil, corev1.EventTypeWarning, ready.Reason, "%s", ready.Message)
	}
	for _, host := range p.vino.Status.FailingHosts {
		known := slices.ContainsFunc(before.FailingHosts, func(h v1.FailingHost) bool { return h.Name == host.Name && h.Reason == host.Reason })
		if !known && host.Reason != v1.ReasonProgressing {
			node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: host.Name}}
			p.event(p.vino, node, corev1.EventTypeWarning, host.Reason, "%s: %s", host.Name, host.Message)
		}
	}
}
