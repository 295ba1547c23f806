package controller

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/event"

	"github.com/vino-bmc/vino-bmc/k8s/internal/metal3"
)

// A BareMetalHost that is gone may live on in another cluster, and a new one
// would have this cluster's Metal3 reboot the machine and offer it to be wiped.
// So a VinoHost lists its published machines, and one leaves the list only when
// its BareMetalHost is known to have gone while idle, or when a user says so.
// A finalizer would not do: clusterctl strips it here, and copies it there.

// departures holds the names of BareMetalHosts that were deleted while idle, grouped
// by [familyOf].
type departures struct {
	mu   sync.Mutex
	idle map[string]sets.Set[string]
}

// observe records a deletion. It is used as a watch predicate, and filters out
// nothing.
func (d *departures) observe(e event.DeleteEvent) bool {
	bmh := e.Object.(*metal3.BareMetalHost)
	if e.DeleteStateUnknown || bmh.InUse() || ownerOf(bmh) == (owner{}) {
		d.forget(bmh.Name)
		return true
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.idle == nil {
		d.idle = map[string]sets.Set[string]{}
	}
	family := familyOf(bmh.Name)
	if d.idle[family] == nil {
		d.idle[family] = sets.New[string]()
	}
	d.idle[family].Insert(bmh.Name)
	return true
}

func (d *departures) of(families []string) (names []string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, family := range families {
		names = append(names, d.idle[family].UnsortedList()...)
	}
	return names
}

func (d *departures) forget(names ...string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, name := range names {
		if family := familyOf(name); d.idle[family].Delete(name).Len() == 0 {
			delete(d.idle, family)
		}
	}
}

// findBMHs fills in bmhs and away, and brings the list of published machines up to date.
func (p *hostPass) findBMHs(ctx context.Context) error {
	// The cache loses an object before its deletion is observed, so read in this order.
	departed := p.departures.of(families(p.host))
	if err := p.listBMHs(ctx); err != nil {
		return err
	}
	published := p.published()
	if err := p.confirmGone(ctx, published); err != nil {
		return err
	}
	p.away = published.Difference(sets.KeySet(p.bmhs))
	for _, name := range departed {
		p.away.Delete(strings.TrimPrefix(name, bmhPrefix(p.host)))
	}
	reclaimed := splitList(strings.ReplaceAll(p.host.Annotations[reclaimAnnotation], " ", ""))
	if p.away.Delete(reclaimed...); slices.Contains(reclaimed, "all") {
		p.away.Clear()
	}
	if err := p.recordPublished(ctx, published); err != nil {
		return err
	}
	p.departures.forget(departed...)
	// Remove the user's annotation, or it would also apply to hosts that are moved later.
	return p.change(ctx, p.host, func() { delete(p.host.Annotations, reclaimAnnotation) })
}

func (p *hostPass) published() sets.Set[string] {
	return sets.New(splitList(p.host.Annotations[publishedAnnotation])...)
}

// recordPublished lists the machines that are in use, and those among idle that have a BareMetalHost.
func (p *hostPass) recordPublished(ctx context.Context, idle sets.Set[string]) error {
	machines := p.away.Clone()
	for machine, bmh := range p.bmhs {
		if bmh.InUse() || idle.Has(machine) && bmh.DeletionTimestamp == nil {
			machines.Insert(machine)
		}
	}
	return p.setPublished(ctx, machines)
}

func (p *hostPass) setPublished(ctx context.Context, machines sets.Set[string]) error {
	if machines.Equal(p.published()) {
		return nil
	}
	return p.change(ctx, p.host, func() {
		metav1.SetMetaDataAnnotation(&p.host.ObjectMeta, publishedAnnotation, strings.Join(sets.List(machines), ","))
	})
}

func (p *hostPass) inUse(machine string) bool {
	bmh := p.bmhs[machine]
	return p.away.Has(machine) || bmh != nil && bmh.InUse()
}

func (p *hostPass) noteAway() {
	machines := sets.List(p.away)
	if len(machines) == 0 {
		return
	}
	which := strings.Join(machines, ",")
	if len(machines) > few {
		which = "all"
	}
	p.note(cause{reason: reasonBMHGone, message: fmt.Sprintf(
		"counting %s as in use: the BareMetalHost was moved, or went while in use or while the controller was down; "+
			"if no other Metal3 has the machine and its data may go, run: kubectl -n %s annotate vinohost %s %s=%s",
		some(machines), p.namespace, p.host.Name, reclaimAnnotation, which)})
}
