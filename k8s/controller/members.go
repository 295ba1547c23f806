package controller

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/vino-bmc/vino-bmc/internal/vino/plan"
	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
	"github.com/vino-bmc/vino-bmc/k8s/internal/daemonset"
)

// member is a node that the Vino has claimed or wants to. Its objects are the
// cache's own, so copy them before a change.
type member struct {
	name string
	// host is nil until the node is claimed, and pod while it has no agent.
	host *v1.VinoHost
	pod  *corev1.Pod
	task task
	// obstacle is why the node could not be claimed or given its leases.
	obstacle cause
	// report is nil until the host has been looked at for this task.
	report *report
}

// claims holds all VinoHosts, by name and by family.
type claims struct {
	byName, byFamily map[string]*v1.VinoHost
}

func (c claims) add(host *v1.VinoHost) {
	c.byName[host.Name] = host
	for _, family := range families(host) {
		c.byFamily[family] = host
	}
}

// manageHosts claims nodes, settles their leases and assigns their tasks.
// Hosts are found through the DaemonSet's pods, so taints and affinity count.
func (p *vinoPass) manageHosts(ctx context.Context) error {
	all, err := p.findMembers(ctx)
	if err != nil {
		return err
	}
	// An invalid Vino changes nothing, but its agents may still need to restart.
	if p.problem != nil && !p.deleting() {
		p.assignments.assign(p.owner, nil)
		return p.openGates(ctx)
	}
	var failures []error
	for _, m := range p.members {
		if m.task.goal == goalRun {
			failures = append(failures, p.claim(ctx, m, all))
		}
		if m.host != nil {
			m.task.host = m.host.UID
			m.report = p.assignments.report(p.owner, m.name, m.task)
		}
	}
	committed, err := p.poolStore.update(ctx, all, func(draft *plan.Leases, now *leases) {
		p.recoverPools(draft, now, all)
		p.settleLeases(draft, now)
	})
	if err != nil {
		return errors.Join(err, p.openGates(ctx))
	}
	byHost, vino := map[string]*assignment{}, p.vino.DeepCopy()
	for _, m := range p.members {
		if m.host != nil {
			byHost[m.name] = &assignment{task: m.task, vino: vino, leases: committed, leaseDigest: committed.digestOf(m.host)}
		}
	}
	p.assignments.assign(p.owner, byHost)
	return errors.Join(append(failures, p.openGates(ctx), p.retireHosts(ctx))...)
}

func (p *vinoPass) findMembers(ctx context.Context) (claims, error) {
	all := claims{byName: map[string]*v1.VinoHost{}, byFamily: map[string]*v1.VinoHost{}}
	var hosts v1.VinoHostList
	var pods corev1.PodList
	var nodes corev1.NodeList
	shared := client.UnsafeDisableDeepCopy
	err := errors.Join(
		p.List(ctx, &hosts, shared),
		p.List(ctx, &pods, shared, client.MatchingLabels(p.owner.labels())),
		p.List(ctx, &nodes, shared, client.MatchingLabelsSelector{Selector: p.nodeSelector()}),
	)
	if err != nil {
		return all, err
	}
	selected := sets.New[string]()
	for i := range nodes.Items {
		selected.Insert(nodes.Items[i].Name)
	}

	found := map[string]*member{}
	for i := range hosts.Items {
		host := &hosts.Items[i]
		if all.add(host); owner(host.Spec.Vino) == p.owner {
			found[host.Name] = &member{name: host.Name, host: host}
		}
	}
	for i := range pods.Items {
		pod := &pods.Items[i]
		node := nodeOf(pod)
		if pod.DeletionTimestamp != nil || !selected.Has(node) {
			continue
		}
		if found[node] == nil && !p.deleting() {
			found[node] = &member{name: node}
		}
		// A rolling update may put two pods on a node. The newer may still have a scheduling
		// gate.
		if m := found[node]; m != nil && (m.pod == nil || m.pod.CreationTimestamp.Before(&pod.CreationTimestamp)) {
			m.pod = pod
		}
	}
	for _, name := range slices.Sorted(maps.Keys(found)) {
		m := found[name]
		m.task = task{goal: p.goalOf(m, selected.Has(name)), lab: p.lab, consent: hasConsent(p.vino), machineKey: p.machineKey}
		p.members = append(p.members, m)
	}
	return all, nil
}

func (p *vinoPass) nodeSelector() labels.Selector {
	switch {
	case p.daemonSet != nil:
		return labels.SelectorFromValidatedSet(p.daemonSet.Spec.Template.Spec.NodeSelector)
	case p.vino.Spec.NodeSelector != nil:
		return labels.SelectorFromValidatedSet(p.vino.Spec.NodeSelector.MatchLabels)
	default:
		return labels.Everything()
	}
}

func (p *vinoPass) goalOf(m *member, selected bool) goal {
	abandoned := m.host != nil && m.host.Annotations[abandonAnnotation] == "true"
	switch {
	case abandoned && (m.pod == nil || p.deleting()):
		return goalAbandon
	case p.deleting():
		return goalRemove
	case selected:
		return goalRun
	case !hasReported(m.host):
		return goalDrop
	default:
		return goalKeep
	}
}

// claim makes sure that the node's VinoHost exists, is this Vino's and lists its roles.
func (p *vinoPass) claim(ctx context.Context, m *member, all claims) (err error) {
	want := &v1.VinoHost{
		ObjectMeta: p.meta(p.owner, m.name),
		Spec:       v1.VinoHostSpec{Action: v1.ActionWait, HostSpec: v1.HostSpec{Vino: v1.NamespacedName(p.owner)}},
	}
	if m.host != nil {
		want.ObjectMeta = *m.host.ObjectMeta.DeepCopy()
	}
	p.annotateClaim(want)
	if m.obstacle = conflict(want, all); !m.obstacle.none() {
		return nil
	}
	switch {
	case m.host == nil:
		if err = p.Create(ctx, want); err == nil {
			p.event(p.vino, want, corev1.EventTypeNormal, "HostClaimed", "Claimed the node %s", m.name)
		}
	case equality.Semantic.DeepEqual(want.ObjectMeta, m.host.ObjectMeta):
		return nil
	default:
		want = m.host.DeepCopy()
		err = p.change(ctx, want, func() { p.annotateClaim(want) })
	}
	if err != nil {
		m.obstacle = failed(err)
		return err
	}
	m.host = want
	all.add(want)
	return nil
}

func (p *vinoPass) annotateClaim(host *v1.VinoHost) {
	roles := sets.New(splitList(host.Annotations[rolesAnnotation])...)
	for _, role := range p.vino.Spec.Nodes {
		roles.Insert(role.Name)
	}
	metav1.SetMetaDataAnnotation(&host.ObjectMeta, rolesAnnotation, strings.Join(sets.List(roles), ","))
	mark(host, p.owner)
	if host.DeletionTimestamp == nil {
		controllerutil.AddFinalizer(host, inUseFinalizer)
	}
}

func conflict(want *v1.VinoHost, all claims) cause {
	if other := all.byName[want.Name]; other != nil && other.Spec.Vino != want.Spec.Vino {
		return cause{reason: v1.ReasonHostConflict, message: fmt.Sprintf("the node belongs to the Vino %s", other.Spec.Vino)}
	}
	for _, family := range families(want) {
		if other := all.byFamily[family]; other != nil && other.Name != want.Name {
			return cause{reason: v1.ReasonHostConflict, message: fmt.Sprintf(
				"the Vino %s already names the BareMetalHosts of the node %s %s-0 and so on", other.Spec.Vino, other.Name, family)}
		}
	}
	return cause{}
}

// openGates removes the scheduling gate from the agents' pods on the nodes that this
// Vino has claimed.
func (p *vinoPass) openGates(ctx context.Context) error {
	ours := func(g corev1.PodSchedulingGate) bool { return g.Name == daemonset.Gate }
	var failures []error
	for _, m := range p.members {
		if m.host != nil && m.pod != nil && slices.ContainsFunc(m.pod.Spec.SchedulingGates, ours) {
			pod := m.pod.DeepCopy()
			err := p.change(ctx, pod, func() { pod.Spec.SchedulingGates = slices.DeleteFunc(pod.Spec.SchedulingGates, ours) })
			failures = append(failures, client.IgnoreNotFound(err))
		}
	}
	return errors.Join(failures...)
}

// retireHosts gives up the nodes that are done, and replaces the VinoHosts that
// were deleted by hand.
func (p *vinoPass) retireHosts(ctx context.Context) error {
	var failures []error
	for _, m := range p.members {
		switch {
		case m.report == nil || p.deleting():
		case m.report.done:
			failures = append(failures, p.releaseHost(ctx, m.host.DeepCopy()))
		case m.report.replace:
			failures = append(failures, p.replaceHost(ctx, m.host.DeepCopy()))
		}
	}
	return errors.Join(failures...)
}

func (p *vinoPass) releaseHost(ctx context.Context, host *v1.VinoHost) error {
	var node corev1.Node
	err := p.Get(ctx, client.ObjectKey{Name: host.Name}, &node)
	if err == nil {
		err = p.change(ctx, &node, func() {
			delete(node.Labels, bridgeLabel)
			delete(node.Annotations, vinoWorkOrder)
		})
	}
	if client.IgnoreNotFound(err) != nil {
		return err
	}
	if err := p.deleteHost(ctx, host); err != nil {
		return client.IgnoreNotFound(err)
	}
	p.event(p.vino, host, corev1.EventTypeNormal, "HostReleased", "Released the node %s and its leases", host.Name)
	return nil
}

// replaceHost claims the node again at once, before another Vino can.
func (p *vinoPass) replaceHost(ctx context.Context, host *v1.VinoHost) error {
	fresh := &v1.VinoHost{ObjectMeta: p.meta(p.owner, host.Name), Spec: *host.Spec.DeepCopy()}
	for _, key := range []string{rolesAnnotation, publishedAnnotation} {
		metav1.SetMetaDataAnnotation(&fresh.ObjectMeta, key, host.Annotations[key])
	}
	p.annotateClaim(fresh)
	if err := p.deleteHost(ctx, host); err != nil {
		return client.IgnoreNotFound(err)
	}
	return p.Create(ctx, fresh)
}

func (p *vinoPass) deleteHost(ctx context.Context, host *v1.VinoHost) error {
	if err := p.change(ctx, host, func() { controllerutil.RemoveFinalizer(host, inUseFinalizer) }); err != nil {
		return err
	}
	return p.remove(ctx, host)
}

func (p *vinoPass) hostsDone() bool {
	return !slices.ContainsFunc(p.members, func(m *member) bool { return m.report == nil || !m.report.done })
}

// needsAgents reports whether some host is known to have machines left.
func (p *vinoPass) needsAgents() bool {
	return slices.ContainsFunc(p.members, func(m *member) bool { return m.report != nil && !m.report.cleared })
}

func (p *vinoPass) isMember(uid types.UID) bool {
	return slices.ContainsFunc(p.members, func(m *member) bool { return m.task.host == uid })
}
