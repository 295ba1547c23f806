package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/vino-bmc/vino-bmc/internal/vino/plan"
	"github.com/vino-bmc/vino-bmc/k8s/internal/metal3"
)

// watchMetal3 starts to watch BareMetalHosts, unless their CRD is missing.
// Metal3 may well be installed after vino-bmc.
func (l *hostLoop) watchMetal3(ctx context.Context) (installed bool, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.watchingMetal3 {
		return true, nil
	}
	if !l.indexedMetal3 { // An index cannot be added twice.
		if err := l.cache.IndexField(ctx, &metal3.BareMetalHost{}, familyIndex, objectFamily); meta.IsNoMatchError(err) {
			return false, nil
		} else if err != nil {
			return false, err
		}
		l.indexedMetal3 = true
	}
	// Metal3 writes the status often, so react only to the few fields that are read here.
	news := predicate.Or(predicate.GenerationChangedPredicate{}, predicate.LabelChangedPredicate{}, predicate.AnnotationChangedPredicate{},
		predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
			return e.ObjectOld.(*metal3.BareMetalHost).Status != e.ObjectNew.(*metal3.BareMetalHost).Status
		}})
	err = l.controller.Watch(watch(l.cache, &metal3.BareMetalHost{}, 0, l.hostsOf, predicate.Funcs{DeleteFunc: l.departures.observe}, news))
	l.watchingMetal3 = err == nil
	return l.watchingMetal3, err
}

func (p *hostPass) listBMHs(ctx context.Context) error {
	p.bmhs = map[string]*metal3.BareMetalHost{}
	installed, err := p.watchMetal3(ctx)
	if p.noMetal3 = !installed; p.noMetal3 {
		return err
	}
	for _, family := range families(p.host) {
		var list metal3.BareMetalHostList
		if err := p.List(ctx, &list, client.MatchingFields{familyIndex: family}); err != nil {
			return err
		}
		for i := range list.Items {
			_ = p.include(&list.Items[i]) // One that is in the way is reported when its name is needed.
		}
	}
	return nil
}

// include adds a BareMetalHost to bmhs if it is this Vino's, or if ViNO left it.
func (p *hostPass) include(bmh *metal3.BareMetalHost) error {
	machine := strings.TrimPrefix(bmh.Name, bmhPrefix(p.host))
	err := checkOwner(p.owner, bmh, strings.HasSuffix(bmh.Spec.BMC.Address, "/redfish/v1/Systems/"+machine))
	if err == nil {
		p.bmhs[machine] = bmh
	}
	return err
}

// maintainBMHs does what needs no report from the agent, even for a
// BareMetalHost on its way out: Metal3 must be able to log in until it is gone.
func (p *hostPass) maintainBMHs(ctx context.Context) {
	for _, machine := range slices.Sorted(maps.Keys(p.bmhs)) {
		bmh := p.bmhs[machine]
		if bmh.Moved() {
			continue
		}
		if p.lab != nil {
			p.try(p.maintainCredentials(ctx, machine, bmh))
		}
		if ownerOf(bmh) != p.owner {
			p.try(p.adopt(ctx, bmh))
		}
	}
}

func (p *hostPass) credentialsName(bmh *metal3.BareMetalHost) string {
	if shared := p.owner.sharedCredentials(); bmh.Spec.BMC.CredentialsName == shared {
		return shared
	}
	return bmh.Name + credentialsSuffix
}

// adopt marks a BareMetalHost that ViNO left, and first its Secrets.
func (p *hostPass) adopt(ctx context.Context, bmh *metal3.BareMetalHost) error {
	for _, name := range []string{p.credentialsName(bmh), bmh.Name + networkDataSuffix} {
		var secret corev1.Secret
		err := p.live.Get(ctx, p.key(name), &secret)
		if err == nil && ownerOf(&secret) == (owner{}) {
			err = p.change(ctx, &secret, func() { mark(&secret, p.owner) })
		}
		if client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return p.change(ctx, bmh, func() { mark(bmh, p.owner) })
}

// withdrawBMHs deletes the BareMetalHosts of all machines but the wanted ones.
// They stay in bmhs until a later pass finds them gone.
func (p *hostPass) withdrawBMHs(ctx context.Context, wanted sets.Set[string]) error {
	if err := p.confirmGone(ctx, sets.New(machineNames(p.host.Spec.HostSpec)...).Difference(wanted)); err != nil {
		return err
	}
	var inUse, leaving, spare []string
	for _, machine := range sets.List(sets.KeySet(p.bmhs).Difference(wanted)) {
		switch bmh := p.bmhs[machine]; {
		case bmh.InUse() && bmh.DeletionTimestamp == nil && p.goal != goalRemove && p.goal != goalAbandon:
			inUse = append(inUse, bmh.Name)
		case p.goal != goalRun && p.goal != goalRemove && !p.detachBeforeDeletion(ctx, bmh), bmh.DeletionTimestamp != nil:
			leaving = append(leaving, bmh.Name)
		case p.goal != goalRun || p.agentWouldRemove(machine):
			spare = append(spare, machine)
		}
	}
	// Otherwise a crash after a deletion would make the host look moved.
	if err := p.setPublished(ctx, p.published().Delete(spare...)); err != nil {
		return err
	}
	var deleted []string
	for _, machine := range spare {
		if bmh := p.bmhs[machine]; p.try(p.remove(ctx, bmh)) {
			leaving, deleted = append(leaving, bmh.Name), append(deleted, bmh.Name)
		}
	}
	if len(deleted) > 0 {
		p.event(p.vino, p.host, corev1.EventTypeNormal, "BareMetalHostsDeleted", "Deleted %s", some(deleted))
	}
	if len(leaving) > 0 {
		p.note(waiting("waiting for Metal3 to let go of %s", some(leaving)))
	}
	if len(inUse) > 0 {
		p.note(cause{reason: reasonInUse, message: fmt.Sprintf("holding back %s: in use, with a consumerRef or an image", some(inUse))})
	}
	return nil
}

// confirmGone asks the API server about the BareMetalHosts that the cache lacks, since
// the cache may be behind, and adds those that exist to bmhs.
func (p *hostPass) confirmGone(ctx context.Context, machines sets.Set[string]) error {
	for machine := range machines {
		if p.bmhs[machine] != nil || p.noMetal3 {
			continue
		}
		bmh := &metal3.BareMetalHost{}
		if err := p.live.Get(ctx, p.key(p.bmhName(machine)), bmh); err == nil {
			_ = p.include(bmh) // Someone else's does not hold the machine.
		} else if !apierrors.IsNotFound(err) {
			return err
		}
	}
	return nil
}

// publish gives Metal3 each machine that the agent has reported as ready.
func (p *hostPass) publish(ctx context.Context, place plan.Host) {
	if p.noMetal3 && len(p.host.Spec.Machines) > 0 {
		p.try(errors.New("the cluster has no BareMetalHost CRD: install Metal3"))
		return
	}
	manifests, err := p.lab.Manifests(p.leases.Leases, place)
	if !p.try(err) { // A template's time limit may have been reached only for want of CPU.
		return
	}
	ready := sets.New[string]()
	for _, m := range p.host.Status.Machines {
		if m.Ready {
			ready.Insert(m.Name)
		}
	}
	var created []string
	for _, m := range manifests {
		if m.UnknownGateway != "" && p.report.warning == "" {
			p.report.warning = fmt.Sprintf("the bridge of the network %s has no address, so the routes through it are left out", m.UnknownGateway)
		}
		switch bmh := p.bmhs[m.Machine]; {
		case p.away.Has(m.Machine), bmh != nil && bmh.Moved(), p.awaitsConsent(m.Machine) && bmh != nil:
		case !ready.Has(m.Machine):
			p.note(waiting("the machine %s is not ready", m.Machine))
		case m.BMH.Spec.BMC.Address == "":
			p.note(waiting("machinePorts has no port for %s until a machine that is no longer wanted has gone", m.Machine))
		case bmh != nil && bmh.DeletionTimestamp != nil:
			p.note(waiting("%s was deleted; waiting for Metal3 to let go of it", bmh.Name))
		case !p.try(p.ensureSecret(ctx, p.owner, m.NetworkData.Name, m.NetworkData.Data)):
		case bmh != nil:
			p.try(p.updateBMH(ctx, bmh, m.BMH))
		case p.try(p.createBMH(ctx, m, place)):
			created = append(created, m.BMH.Name)
		}
	}
	if len(created) > 0 {
		p.event(p.vino, p.host, corev1.EventTypeNormal, "BareMetalHostsCreated", "Created %s", some(created))
	}
}

func (p *hostPass) createBMH(ctx context.Context, m plan.Manifest, place plan.Host) error {
	bmh := &metal3.BareMetalHost{ObjectMeta: p.meta(p.owner, m.BMH.Name), Spec: metal3.NewSpec(m.BMH.Spec)}
	// Look first, so that the Secret of someone else's BareMetalHost is left alone.
	var other metal3.BareMetalHost
	if err := p.Get(ctx, p.key(bmh.Name), &other); err == nil {
		return cmp.Or(p.include(&other), errOutdated)
	}
	if err := p.ensureSecret(ctx, p.owner, m.Credentials.Name, m.Credentials.Data); err != nil {
		return err
	}
	p.setLabels(bmh, m.BMH.Labels)
	applied{BMC: p.wantedBMC(place, m.Machine), Deployment: deploymentOf(bmh.Spec)}.record(bmh)
	if err := p.Create(ctx, bmh); err != nil {
		return err
	}
	p.bmhs[m.Machine] = bmh
	return nil
}

// setLabels replaces the labels that came from the Vino, and keeps all others.
func (p *hostPass) setLabels(bmh *metal3.BareMetalHost, want map[string]string) {
	for _, key := range splitList(bmh.Annotations[labelsAnnotation]) {
		delete(bmh.Labels, key)
	}
	delete(bmh.Annotations, labelsAnnotation)
	bmh.Labels = labels.Merge(bmh.Labels, want)
	mark(bmh, p.owner)
	if len(want) > 0 {
		metav1.SetMetaDataAnnotation(&bmh.ObjectMeta, labelsAnnotation, strings.Join(slices.Sorted(maps.Keys(want)), ","))
	}
}

// few is how many names a message lists.
const few = 3

// some names the first few of a list.
func some(names []string) string {
	if len(names) > few {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:few], ", "), len(names)-few)
	}
	return strings.Join(names, ", ")
}
