package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/vino-bmc/vino-bmc/internal/vino/plan"
	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
	"github.com/vino-bmc/vino-bmc/k8s/internal/metal3"
)

// hostLoop does what concerns one host.
type hostLoop struct {
	*kube
	assignments *assignments
	cache       cache.Cache
	controller  controller.TypedController[string]

	// departures has the BareMetalHosts that were seen to go while idle.
	departures departures

	mu                            sync.Mutex
	indexedMetal3, watchingMetal3 bool
}

// hostPass is one pass over a host.
type hostPass struct {
	*hostLoop
	*assignment
	owner owner
	host  *v1.VinoHost
	// bmhs holds the host's BareMetalHosts by the name of their machine.
	bmhs     map[string]*metal3.BareMetalHost
	noMetal3 bool
	// away holds the machines whose BareMetalHost is gone, but which count as in use.
	away sets.Set[string]

	report report
	// failures are of single machines, and do not stop the pass.
	failures []error
}

func (l *hostLoop) Reconcile(ctx context.Context, name string) (reconcile.Result, error) {
	// A cached spec might lack a machine that the last pass added.
	host := &v1.VinoHost{}
	if err := l.live.Get(ctx, l.key(name), host); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	p := &hostPass{hostLoop: l, owner: owner(host.Spec.Vino), host: host}
	if p.assignment = l.assignments.of(p.owner, name); p.assignment == nil || p.task.host != host.UID {
		return reconcile.Result{}, nil
	}

	err := p.run(ctx)
	if err = cmp.Or(err, cmp.Or(p.failures...)); outdated(err) {
		return result(err)
	}
	p.note(failed(err))
	p.report.bmhs = len(p.bmhs)
	if l.assignments.setReport(p.owner, name, p.assignment, &p.report) {
		p.event(p.vino, host, corev1.EventTypeWarning, "HostWarning", "%s: %s", name, p.report.warning)
	}
	return result(err)
}

// note keeps the most urgent cause.
func (p *hostPass) note(c cause) { p.report.cause = worst(p.report.cause, c) }

func (p *hostPass) try(err error) bool {
	if err != nil {
		p.failures = append(p.failures, err)
	}
	return err == nil
}

func (p *hostPass) bmhName(machine string) string { return bmhPrefix(p.host) + machine }

func (p *hostPass) run(ctx context.Context) error {
	if err := p.findBMHs(ctx); err != nil {
		return err
	}
	p.maintainBMHs(ctx)
	switch p.goal {
	case goalRun:
		return p.provision(ctx)
	case goalKeep:
		p.note(cause{reason: "HostGone", message: "the node is gone or no longer selected, and keeps its leases; bring it back, or " + p.howToAbandon()})
		return p.withdrawBMHs(ctx, nil)
	default:
		return p.tearDown(ctx)
	}
}

func (p *hostPass) howToAbandon() string {
	return fmt.Sprintf("give it up with: kubectl -n %s annotate vinohost %s %s=true", p.namespace, p.host.Name, abandonAnnotation)
}

func hasReported(host *v1.VinoHost) bool {
	return len(host.Status.Conditions) > 0 || host.Status.ObservedGeneration > 0
}

// current reports whether the host's status is about its present spec.
func (p *hostPass) current() bool { return p.host.Status.ObservedGeneration == p.host.Generation }

// provision hands the agent its spec, and Metal3 the machines that it has made.
func (p *hostPass) provision(ctx context.Context) error {
	var node corev1.Node
	if err := p.Get(ctx, client.ObjectKey{Name: p.host.Name}, &node); err != nil {
		p.note(waiting("the node is gone"))
		return client.IgnoreNotFound(err)
	}
	place := plan.Host{Name: node.Name, Labels: node.Labels, Address: internalIP(&node), Status: p.host.Status.HostStatus}
	place.GivenCertificate, place.BMCs, place.Key = p.host.Status.GivenCertificate, p.heldBMCs(), p.machineKey
	if p.lab.NeedsKey() && place.Key == "" {
		p.note(waiting("waiting for the key of the machines' passwords"))
		return nil
	}
	if place.Address == "" {
		p.note(cause{reason: v1.ReasonFailed, message: "the node has no InternalIP address for its BMC"})
		return nil
	}
	spec, err := p.lab.HostSpec(p.leases.Leases, place)
	if errors.Is(err, plan.ErrNotLeased) {
		p.note(waiting("%v", err))
		return nil
	} else if err != nil {
		return err
	}

	p.noteAway()
	wanted := sets.New(machineNames(spec)...)
	if err := p.withdrawBMHs(ctx, wanted); err != nil {
		return err
	}
	spec.Keep = sets.List(sets.KeySet(p.bmhs).Union(p.away).Difference(wanted))
	p.keepDisksInUse(spec.Machines)
	p.limitAdoption(spec.Machines)
	place.BMCs = p.lab.BMCs(p.leases.Leases, place, spec.Keep)
	if err := p.requestProvisioning(ctx, spec, place.BMCs); err != nil {
		return err
	}
	p.noteAgent()
	p.findNeeded()
	if p.current() {
		p.askConsent()
		p.followBMC(ctx, place)
		p.publish(ctx, place)
		p.try(p.labelNode(ctx, &node))
	}
	p.try(p.recordPublished(ctx, p.published().Union(wanted)))
	alone := p.current() && p.report.needed.Len() == wanted.Len() && len(p.host.Status.AwaitingConsent) == 0
	p.report.exact = alone && agentReady(p.host) && !slices.ContainsFunc(p.host.Status.Machines, func(m v1.MachineStatus) bool { return m.Pending })
	p.report.bridges = append(p.lab.Bridged(), p.bridgedSubnets()...)
	p.report.replace = p.host.DeletionTimestamp != nil && len(spec.Keep) == 0 && (alone || !hasReported(p.host))
	return p.removeSecrets(ctx)
}

// tearDown takes a host apart in order: BareMetalHosts while their BMC is still
// there, then machines, then leases, then Secrets.
func (p *hostPass) tearDown(ctx context.Context) error {
	if err := p.withdrawBMHs(ctx, nil); err != nil || len(p.bmhs) > 0 {
		return err
	}
	remove := v1.VinoHostSpec{Action: v1.ActionRemove, HostSpec: v1.HostSpec{Vino: p.host.Spec.Vino}}
	if err := p.change(ctx, p.host, func() { p.host.Spec = remove }); err != nil {
		return err
	}
	removed := p.current() && agentReady(p.host) && len(p.host.Status.Machines) == 0
	if !removed && hasReported(p.host) && p.goal != goalAbandon {
		p.note(waiting("waiting for the agent to remove the machines; if it is gone for good, %s", p.howToAbandon()))
		p.noteAgent()
		return nil
	}
	p.report.needed, p.report.cleared = sets.New[string](), true
	if removed {
		p.report.bridges = p.bridgedSubnets()
	}
	p.note(waiting("freeing its leases"))
	if p.leases.holdsBeyond(p.host.Name, p.report.bridges) {
		return nil
	}
	mine := families(p.host)
	for holder := range p.leases.holders {
		if slices.Contains(mine, familyOf(holder)) {
			return nil
		}
	}
	err := p.removeSecrets(ctx)
	p.report.done = err == nil
	return err
}

// bridgedSubnets returns those in which the node has a bridge. A network stays
// for as long as any domain uses it.
func (p *hostPass) bridgedSubnets() (subnets []netip.Prefix) {
	for _, text := range p.host.Status.Subnets {
		if subnet, err := netip.ParsePrefix(text); err == nil {
			subnets = append(subnets, subnet.Masked())
		}
	}
	return subnets
}

func agentReady(host *v1.VinoHost) bool {
	return meta.IsStatusConditionTrue(host.Status.Conditions, v1.ConditionReady)
}

// noteAgent copies the agent's problems and warnings into the report.
func (p *hostPass) noteAgent() {
	p.report.warning = strings.Join(p.host.Status.Warnings, "; ")
	switch ready := meta.FindStatusCondition(p.host.Status.Conditions, v1.ConditionReady); {
	case ready != nil && ready.ObservedGeneration == p.host.Generation && ready.Reason == v1.ReasonFailed:
		p.note(cause{reason: "ProvisioningFailed", message: ready.Message})
	case !p.current():
		p.note(waiting("waiting for the agent's report"))
	}
}

// findNeeded lists the machines that exist or are about to, whose leases must stay. An
// agent reports before it creates anything, so a host that has never reported has no
// machines.
func (p *hostPass) findNeeded() {
	if !p.current() && hasReported(p.host) {
		return
	}
	p.report.needed = sets.New[string]()
	for _, machine := range machineNames(p.host.Spec.HostSpec) {
		p.report.needed.Insert(p.bmhName(machine))
	}
	for _, m := range p.host.Status.Machines {
		p.report.needed.Insert(p.bmhName(m.Name))
	}
}

// removeSecrets deletes those of the machines that are gone, leases and all.
func (p *hostPass) removeSecrets(ctx context.Context) error {
	if p.report.needed == nil {
		return nil
	}
	for _, family := range families(p.host) {
		var secrets corev1.SecretList
		if err := p.List(ctx, &secrets, client.MatchingFields{familyIndex: family}, client.UnsafeDisableDeepCopy); err != nil {
			return err
		}
		for i := range secrets.Items {
			secret := &secrets.Items[i]
			if bmh := bmhOf(secret.Name); p.report.needed.Has(bmh) || p.leases.holders[bmh] != nil || ownerOf(secret) != p.owner {
				continue
			}
			if err := p.remove(ctx, secret.DeepCopy()); err != nil {
				return err
			}
		}
	}
	return nil
}

// labelNode publishes the address of the node's vmBridge. A label cannot hold an
// IPv6 one. ViNO's node annotation is removed, since it holds the password.
func (p *hostPass) labelNode(ctx context.Context, node *corev1.Node) error {
	return p.change(ctx, node, func() {
		delete(node.Annotations, vinoWorkOrder)
		delete(node.Labels, bridgeLabel)
		for _, bridge := range p.host.Status.Bridges {
			if bridge.Name != p.host.Spec.VMBridge || len(bridge.Addresses) == 0 {
				continue
			}
			if addr, _ := netip.ParseAddr(bridge.Addresses[0]); addr.Is4() {
				metav1.SetMetaDataLabel(&node.ObjectMeta, bridgeLabel, addr.String())
			}
		}
	})
}

// machineNames returns the machines that a spec wants or keeps.
func machineNames(spec v1.HostSpec) []string {
	names := slices.Clone(spec.Keep)
	for _, m := range spec.Machines {
		names = append(names, m.Name)
	}
	return names
}

func internalIP(node *corev1.Node) string {
	for _, address := range node.Status.Addresses {
		if address.Type == corev1.NodeInternalIP {
			return address.Address
		}
	}
	return ""
}
