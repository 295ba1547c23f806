package plan

import (
	"cmp"
	"fmt"
	"net/netip"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vino-bmc/vino-bmc/ipam"
	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
)

// Leases is a working copy of all IPPools. Reading it, as [Lab.HostSpec] and
// [Lab.Manifests] do, is safe from several goroutines.
type Leases struct {
	// Limit, if set, is the most leases that one pool may hold.
	Limit int

	alloc *ipam.Allocator
	pools []*pool
}

type pool struct {
	// stored is the object that was read. The current leases are in the allocator, not
	// here.
	stored            v1.IPPool
	subnet            netip.Prefix
	ranges            []v1.Range
	firstMAC, nextMAC ipam.MAC
	leases            int
	// read is what export gave before any change. It is nil for a new pool.
	read *v1.IPPoolSpec
}

func byName(a, b v1.IPPool) int { return cmp.Compare(a.Name, b.Name) }

// NewLeases reads pools of either generation of ViNO.
func NewLeases(pools []v1.IPPool) (*Leases, error) {
	ls := &Leases{alloc: ipam.New()}
	for _, stored := range slices.SortedFunc(slices.Values(pools), byName) {
		if err := ls.restore(stored); err != nil {
			return nil, fmt.Errorf("IPPool %s: %w", stored.Name, err)
		}
	}
	for i, exported := range ls.export() {
		ls.pools[i].read = &exported.Spec
	}
	return ls, nil
}

func (ls *Leases) restore(stored v1.IPPool) error {
	var r reader
	p := &pool{
		stored: stored, ranges: slices.Clone(stored.Spec.Ranges), leases: len(stored.Spec.AllocatedIPs),
		subnet:   read(&r, netip.ParsePrefix, stored.Spec.Subnet),
		firstMAC: r.mac(stored.Spec.MACPrefix), nextMAC: r.mac(stored.Spec.NextMAC),
	}
	if i := slices.IndexFunc(ls.pools, func(o *pool) bool { return o.subnet == p.subnet }); i >= 0 {
		return fmt.Errorf("%s has the same subnet, %s", ls.pools[i].stored.Name, p.subnet)
	}
	for _, a := range stored.Spec.AllocatedIPs {
		key := p.key(a.AllocatedTo)
		// An owner's further leases are kept under another name, so that no address is freed.
		if _, twice := ls.alloc.Lookup(key); twice {
			key.Owner += "/" + a.IP
		}
		ls.alloc.Restore(ipam.Lease{Key: key, Addr: read(&r, parseAddr, a.IP), MAC: r.mac(a.MAC)})
	}
	for _, a := range stored.Spec.AllocatedRanges {
		if a.AllocatedTo != "" {
			block := ipam.Range{Start: read(&r, parseAddr, a.Start), Stop: read(&r, parseAddr, a.Stop)}
			ls.alloc.RestoreBlock(ipam.Block{Key: p.key(a.AllocatedTo), Range: block})
		}
	}
	ls.pools = append(ls.pools, p)
	return r.err
}

// reader keeps the first error of a series of parses.
type reader struct{ err error }

func read[T any](r *reader, parse func(string) (T, error), text string) T {
	value, err := parse(text)
	r.err = cmp.Or(r.err, err)
	return value
}

func (r *reader) mac(text string) ipam.MAC {
	if text == "" {
		return 0
	}
	return read(r, ipam.ParseMAC, text)
}

func macText(mac ipam.MAC) string {
	if mac == 0 {
		return ""
	}
	return mac.String()
}

func (p *pool) key(owner string) ipam.Key { return ipam.Key{Subnet: p.subnet, Owner: owner} }

func (ls *Leases) export() []v1.IPPool {
	pools := make([]v1.IPPool, len(ls.pools))
	specs := map[netip.Prefix]*v1.IPPoolSpec{}
	for i, p := range ls.pools {
		pools[i] = v1.IPPool{TypeMeta: p.stored.TypeMeta, ObjectMeta: *p.stored.ObjectMeta.DeepCopy(), Spec: v1.IPPoolSpec{
			Subnet: p.stored.Spec.Subnet, Ranges: append([]v1.Range{}, p.ranges...), AllocatedIPs: []v1.AllocatedIP{},
			MACPrefix: macText(p.firstMAC), NextMAC: macText(p.nextMAC),
		}}
		specs[p.subnet] = &pools[i].Spec
	}
	for _, l := range ls.alloc.Leases() {
		spec := specs[l.Subnet]
		spec.AllocatedIPs = append(spec.AllocatedIPs, v1.AllocatedIP{IP: l.Addr.String(), MAC: macText(l.MAC), AllocatedTo: l.Owner})
	}
	for _, b := range ls.alloc.Blocks() {
		spec := specs[b.Subnet]
		spec.AllocatedRanges = append(spec.AllocatedRanges, v1.AllocatedRange{AllocatedTo: b.Owner, Range: rangeText(b.Range)})
	}
	return pools
}

func rangeText(r ipam.Range) v1.Range {
	return v1.Range{Start: r.Start.String(), Stop: r.Stop.String()}
}

// Pools returns the pools that hold a lease or a block, in order of name.
func (ls *Leases) Pools() []v1.IPPool {
	return slices.DeleteFunc(slices.SortedFunc(slices.Values(ls.export()), byName), func(p v1.IPPool) bool {
		return len(p.Spec.AllocatedIPs)+len(p.Spec.AllocatedRanges) == 0
	})
}

// Changed returns the pools that differ from what was read, with the metadata
// that they were read with. A new pool has no resource version.
func (ls *Leases) Changed() (changed []v1.IPPool) {
	for i, exported := range ls.export() {
		if !reflect.DeepEqual(ls.pools[i].read, &exported.Spec) {
			changed = append(changed, exported)
		}
	}
	return changed
}

// poolOf returns the pool of a subnet, however it is spelled, or nil. Upstream
// made a pool for each spelling, so the same spelling comes first.
func (ls *Leases) poolOf(subnet netip.Prefix) (found *pool) {
	for _, p := range ls.pools {
		if p.subnet == subnet || found == nil && p.subnet.Masked() == subnet.Masked() {
			found = p
		}
	}
	return found
}

func (ls *Leases) lookup(n *network, owner string) (lease ipam.Lease, ok bool) {
	if p := ls.poolOf(n.subnet); p != nil {
		lease, ok = ls.alloc.Lookup(p.key(owner))
	}
	return lease, ok && lease.MAC != 0
}

// Release frees all that the named BareMetalHosts hold. Given a host's name, it
// frees the host's bridge leases and DHCP blocks.
func (ls *Leases) Release(names ...string) {
	set := map[string]bool{}
	for _, name := range names {
		set[name] = true
	}
	ls.release(func(key ipam.Key) bool { return set[holder(key)] })
}

// holder returns the BareMetalHost or the host in a lease's owner.
func holder(key ipam.Key) string {
	name, _, _ := strings.Cut(key.Owner, "/")
	return name
}

func (ls *Leases) release(unwanted func(key ipam.Key) bool) {
	for _, l := range ls.alloc.Leases() {
		if unwanted(l.Key) {
			ls.alloc.Release(l.Key)
			ls.poolOf(l.Subnet).leases--
		}
	}
	for _, b := range ls.alloc.Blocks() {
		if unwanted(b.Key) {
			ls.alloc.ReleaseBlock(b.Key)
		}
	}
}

// ReleaseBridges frees a host's bridge leases and DHCP blocks in all subnets
// but those of keep.
func (ls *Leases) ReleaseBridges(host string, keep []netip.Prefix) {
	ls.release(func(key ipam.Key) bool { return key.Owner == host && !hasSubnet(keep, key.Subnet) })
}

func hasSubnet(subnets []netip.Prefix, subnet netip.Prefix) bool {
	return slices.ContainsFunc(subnets, func(s netip.Prefix) bool { return s.Masked() == subnet.Masked() })
}

// ensurePool names a new pool after its subnet as the user wrote it.
func (ls *Leases) ensurePool(subnet netip.Prefix, written, namespace string) *pool {
	if p := ls.poolOf(subnet); p != nil {
		return p
	}
	name := strings.NewReplacer(".", "-", ":", "-", "/", "-").Replace(strings.ToLower(written))
	p := &pool{subnet: subnet, stored: v1.IPPool{
		TypeMeta:   metav1.TypeMeta{APIVersion: "airship.airshipit.org/v1", Kind: "IPPool"},
		ObjectMeta: metav1.ObjectMeta{Name: "ippool-" + name, Namespace: namespace},
		Spec:       v1.IPPoolSpec{Subnet: written},
	}}
	ls.pools = append(ls.pools, p)
	return p
}

// Recover takes in a lease that was found in use on a host, unless its owner
// already has one in that subnet.
func (ls *Leases) Recover(found ipam.Lease, namespace string) {
	p := ls.ensurePool(found.Subnet, found.Subnet.String(), namespace)
	found.Subnet = p.subnet
	if _, held := ls.alloc.Lookup(found.Key); !held {
		ls.alloc.Restore(found)
		p.leases++
	}
}

// RecoverBlock is [Leases.Recover] for a DHCP block.
func (ls *Leases) RecoverBlock(found ipam.Block, namespace string) {
	found.Subnet = ls.ensurePool(found.Subnet, found.Subnet.String(), namespace).subnet
	if _, held := ls.alloc.LookupBlock(found.Key); !held {
		ls.alloc.RestoreBlock(found)
	}
}

// Borrow takes from other the leases of the named BareMetalHosts and hosts,
// except those whose address has gone to someone else.
func (ls *Leases) Borrow(other *Leases, namespace string, wanted func(name string) bool) {
	for _, l := range other.alloc.Leases() {
		if wanted(holder(l.Key)) && !ls.alloc.InUse(l.Addr) {
			ls.Recover(l, namespace)
		}
	}
}
