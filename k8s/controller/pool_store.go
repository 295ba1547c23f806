package controller

import (
	"context"
	"fmt"
	"hash/maphash"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/vino-bmc/vino-bmc/internal/vino/plan"
	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
)

// leases is the IPPools as they were committed. It is never changed.
type leases struct {
	*plan.Leases
	pools []v1.IPPool
	// holders has the subnets in which each BareMetalHost or node has a lease.
	holders map[string][]netip.Prefix
	// digests sums up the leases of each family and each node.
	digests map[string]uint64
	// longestOwner is the length of the longest allocatedTo.
	longestOwner int
}

var digestSeed = maphash.MakeSeed()

func newLeases(pools []v1.IPPool) (*leases, error) {
	parsed, err := plan.NewLeases(pools)
	if err != nil {
		return nil, err
	}
	l := &leases{Leases: parsed, pools: pools, holders: map[string][]netip.Prefix{}, digests: map[string]uint64{}}
	for _, pool := range pools {
		subnet, _ := netip.ParsePrefix(pool.Spec.Subnet) // NewLeases has checked it
		for _, lease := range pool.Spec.AllocatedIPs {
			holder := holderOf(lease)
			l.holders[holder] = append(l.holders[holder], subnet.Masked())
			l.longestOwner = max(l.longestOwner, len(lease.AllocatedTo))
			if holder != lease.AllocatedTo {
				holder = familyOf(holder)
			}
			l.digests[holder] += maphash.Comparable(digestSeed, lease)
		}
		for _, block := range pool.Spec.AllocatedRanges {
			l.digests[block.AllocatedTo] += maphash.Comparable(digestSeed, block)
		}
	}
	return l, nil
}

// digestOf returns a digest of a host's leases, so that a change to a pool
// wakes only the hosts that it concerns.
func (l *leases) digestOf(host *v1.VinoHost) uint64 {
	sum := l.digests[host.Name]
	for _, family := range families(host) {
		sum += l.digests[family]
	}
	return sum
}

// holdsBeyond reports whether a holder has a lease outside the subnets.
func (l *leases) holdsBeyond(holder string, subnets []netip.Prefix) bool {
	return slices.ContainsFunc(l.holders[holder], func(s netip.Prefix) bool { return !slices.Contains(subnets, s) })
}

func holderOf(lease v1.AllocatedIP) string {
	holder, _, _ := strings.Cut(lease.AllocatedTo, "/")
	return holder
}

// poolStore changes IPPools for one Vino at a time, since a MAC must be unique
// across all of them. Each write also carries the version that was read.
type poolStore struct {
	*kube
	mu sync.Mutex
	// current is never older than this process's last write, unlike a cache.
	current *leases
}

// update commits what edit does to a draft of the pools.
func (l *poolStore) update(ctx context.Context, all claims, edit func(draft *plan.Leases, now *leases)) (*leases, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.refresh(ctx); err != nil {
		return nil, err
	}
	now := l.current
	draft, err := plan.NewLeases(now.pools)
	if err != nil {
		return nil, err
	}
	edit(draft, now)

	pools := byName(now.pools)
	changed := byName(draft.Changed())
	maps.Copy(pools, changed)
	for _, name := range slices.Sorted(maps.Keys(pools)) {
		pool := pools[name]
		pool.ObjectMeta = *pool.ObjectMeta.DeepCopy()
		if _, ok := changed[name]; !protect(&pool, all) && !ok && !deletedInUse(&pool) {
			continue
		}
		l.current = nil // A failed write may have happened all the same.
		if err := l.write(ctx, pool.DeepCopy()); err != nil {
			return nil, fmt.Errorf("writing the IPPool %s: %w", name, err)
		}
	}
	if l.current == nil {
		err = l.read(ctx)
	}
	return l.current, err
}

func (l *poolStore) write(ctx context.Context, pool *v1.IPPool) error {
	switch {
	case pool.ResourceVersion == "":
		return l.Create(ctx, pool)
	case deletedInUse(pool):
		fresh := &v1.IPPool{Spec: *pool.Spec.DeepCopy(), ObjectMeta: metav1.ObjectMeta{
			Name: pool.Name, Namespace: pool.Namespace, Labels: pool.Labels, Finalizers: pool.Finalizers,
		}}
		pool.Finalizers = nil
		if err := l.Update(ctx, pool); err != nil {
			return err
		}
		return l.Create(ctx, fresh)
	default:
		return l.Update(ctx, pool)
	}
}

// deletedInUse reports whether a pool was deleted, and remains only through the
// finalizer that [protect] added. Such a pool is replaced by a copy.
func deletedInUse(pool *v1.IPPool) bool {
	return pool.DeletionTimestamp != nil && slices.Equal(pool.Finalizers, []string{inUseFinalizer})
}

// refresh reads the pools again unless the cache agrees with current.
func (l *poolStore) refresh(ctx context.Context) error {
	cached := &metav1.PartialObjectMetadataList{}
	cached.SetGroupVersionKind(v1.GroupVersion.WithKind("IPPoolList"))
	if err := l.List(ctx, cached); err != nil {
		return err
	}
	versions := map[string]string{}
	for _, pool := range cached.Items {
		versions[pool.Name] = pool.ResourceVersion
	}
	if l.current != nil && maps.Equal(versions, versionsOf(l.current.pools)) {
		return nil
	}
	return l.read(ctx)
}

func (l *poolStore) read(ctx context.Context) (err error) {
	var list v1.IPPoolList
	if err := l.live.List(ctx, &list, client.InNamespace(l.namespace)); err != nil {
		return err
	}
	if l.current == nil || !maps.Equal(versionsOf(list.Items), versionsOf(l.current.pools)) {
		l.current, err = newLeases(list.Items)
	}
	return err
}

// protect keeps a finalizer on a pool for as long as a host has a lease in it,
// since its loss would give machines new addresses. It reports a change.
func protect(pool *v1.IPPool, all claims) bool {
	inUse := slices.ContainsFunc(pool.Spec.AllocatedIPs, func(lease v1.AllocatedIP) bool {
		return all.byName[holderOf(lease)] != nil || all.byFamily[familyOf(holderOf(lease))] != nil
	})
	if !inUse {
		return controllerutil.RemoveFinalizer(pool, inUseFinalizer)
	}
	return pool.DeletionTimestamp == nil && controllerutil.AddFinalizer(pool, inUseFinalizer)
}

func byName(pools []v1.IPPool) map[string]v1.IPPool {
	found := map[string]v1.IPPool{}
	for _, pool := range pools {
		found[pool.Name] = pool
	}
	return found
}

func versionsOf(pools []v1.IPPool) map[string]string {
	versions := map[string]string{}
	for _, pool := range pools {
		versions[pool.Name] = pool.ResourceVersion
	}
	return versions
}
