package plan

import (
	"cmp"
	"iter"
	"net/netip"
	"slices"

	"github.com/vino-bmc/vino-bmc/ipam"
)

// claims yields the owner of each lease that a host needs, in upstream's
// order: bridges, then roles, machines and interfaces, and last the machine's BMC.
func (l *Lab) claims(host string) iter.Seq2[*network, string] {
	return func(yield func(*network, string) bool) {
		for _, n := range l.networks {
			if n.created && !yield(n, host) {
				return
			}
		}
		for r, index := range l.machines() {
			bmh := l.BMHName(host, r.machine(index))
			for _, in := range r.interfaces {
				if in.network != nil && !yield(in.network, bmh+in.owner) {
					return
				}
			}
			if l.bmcNetwork != nil && !yield(l.bmcNetwork, BMCOwner(bmh)) {
				return
			}
		}
	}
}

func (l *Lab) machines() iter.Seq2[*role, int] {
	return func(yield func(*role, int) bool) {
		for _, r := range l.roles {
			for index := range r.Count {
				if !yield(r, index) {
					return
				}
			}
		}
	}
}

// Lease gives a host and its machines the leases that they lack: all of them
// or, with an error that is [Problems], none.
func (l *Lab) Lease(ls *Leases, host Host) error {
	t := transaction{Leases: ls, problems: l.checkNames(host.Name)}
	failed := map[*network]bool{}
	for _, n := range append(slices.Clip(l.networks), l.bmcNetwork) {
		if n != nil && n.needed > 0 {
			t.open(n, l.namespace)
		}
	}
	for n, owner := range l.claims(host.Name) {
		failed[n] = failed[n] || !t.lease(n, owner, owner != host.Name)
	}
	for _, n := range l.networks {
		if n.created {
			t.cutBlock(n, host)
		}
	}
	if len(t.problems) > 0 {
		for _, undo := range slices.Backward(t.undo) {
			undo()
		}
	}
	return t.problems.Err()
}

// transaction is a set of changes to Leases that can be taken back.
type transaction struct {
	*Leases
	undo     []func()
	problems Problems
}

// open makes sure that a network has a pool which lists its range.
func (t *transaction) open(n *network, namespace string) {
	count := len(t.pools)
	p := t.ensurePool(n.subnet, n.Subnet, namespace)
	before := *p
	t.undo = append(t.undo, func() { *p, t.pools = before, t.pools[:count] })

	if p.firstMAC == 0 || p.leases == 0 {
		p.firstMAC = cmp.Or(n.firstMAC, defaultMAC)
		p.nextMAC = p.firstMAC
	}
	if n.firstMAC != 0 && n.firstMAC != p.firstMAC {
		t.problems.Add(n.field+".macPrefix", n.MACPrefix, "cannot change while %s has leases; they count from %s", n.Subnet, p.firstMAC)
	}
	if r := rangeText(n.static); !slices.Contains(p.ranges, r) {
		p.ranges = append(slices.Clip(p.ranges), r)
	}
}

func (t *transaction) lease(n *network, owner string, machine bool) bool {
	p := t.poolOf(n.subnet)
	request := ipam.Request{Key: p.key(owner), Range: n.static, FirstMAC: max(p.firstMAC, p.nextMAC)}
	old, held := t.alloc.Lookup(request.Key)
	if held && old.MAC != 0 {
		return true
	}
	if !held && t.Limit > 0 && p.leases >= t.Limit {
		t.problems.Add(n.field+".subnet", n.Subnet, "already has %d leases, which is all that one IPPool can hold", p.leases)
		return false
	}
	previous := t.previous(n, owner, machine)
	request.From = previous.Subnet
	lease, err := t.alloc.Lease(request)
	if err != nil {
		t.problems.Add(n.stopField, n.AllocationStop, "%v for %s: the subnet has %d leases", err, owner, p.leases)
		return false
	}
	if previous.MAC == 0 {
		p.nextMAC = lease.MAC + 1
	}
	if held {
		t.undo = append(t.undo, func() { t.alloc.Restore(old) })
	} else {
		p.leases++
		t.undo = append(t.undo, func() { t.alloc.Release(lease.Key) })
	}
	return true
}

// previous finds an owner's lease from before the network's subnet was changed.
// An interface must keep its MAC, as Metal3 refuses a new boot MAC. All of a
// host's bridges have one owner, so a bridge is known only by its address.
func (t *transaction) previous(n *network, owner string, machine bool) ipam.Lease {
	for _, p := range t.pools {
		if lease, _ := t.alloc.Lookup(p.key(owner)); lease.MAC != 0 && (machine || n.static.Contains(lease.Addr)) {
			return lease
		}
	}
	return ipam.Lease{}
}

// cutBlock allocates the host's share of the network's DHCP range, unless the one that
// it has still fits.
func (t *transaction) cutBlock(n *network, host Host) {
	key := t.poolOf(n.subnet).key(host.Name)
	old, held := t.alloc.LookupBlock(key)
	if held && (n.fits(old) || hasSubnet(host.Shared, n.subnet)) {
		return
	}
	t.alloc.ReleaseBlock(key)
	t.undo = append(t.undo, func() {
		if t.alloc.ReleaseBlock(key); held {
			t.alloc.RestoreBlock(ipam.Block{Key: key, Range: old})
		}
	})
	if !n.hasDHCP() {
		return
	}
	// A block outlives a change of the subnet's size.
	for _, p := range t.pools {
		if previous, ok := t.alloc.LookupBlock(p.key(host.Name)); ok && n.fits(previous) {
			t.alloc.RestoreBlock(ipam.Block{Key: key, Range: previous})
			return
		}
	}
	if _, err := t.alloc.LeaseBlock(key, n.dhcp, n.blockSize()); err != nil {
		t.problems.Add(n.field+".dhcpAllocationStop", n.DHCPAllocationStop, "%v for the host %s", err, host.Name)
	}
}

func (n *network) fits(block ipam.Range) bool {
	return n.dhcp.Contains(block.Start) && n.dhcp.Contains(block.Stop) && block.Size() == n.blockSize()
}

// Prune frees the leases that the hosts' machines held for interfaces which
// they no longer have. Call it once the hosts have provisioned their specs.
func (l *Lab) Prune(ls *Leases, hosts ...string) {
	machines, wanted := map[string]bool{}, map[ipam.Key]bool{}
	for _, host := range hosts {
		for r, index := range l.machines() {
			machines[l.BMHName(host, r.machine(index))] = true
		}
		for n, owner := range l.claims(host) {
			if p := ls.poolOf(n.subnet); p != nil {
				wanted[p.key(owner)] = true
			}
		}
	}
	ls.release(func(key ipam.Key) bool { return machines[holder(key)] && !wanted[key] })
}

// Outliers warns of each network in which a host keeps a lease from an earlier range.
func (l *Lab) Outliers(ls *Leases, host string) (warnings Problems) {
	warned := map[*network]bool{}
	for n, owner := range l.claims(host) {
		if lease, ok := ls.lookup(n, owner); ok && !warned[n] && !n.static.Contains(lease.Addr) {
			warned[n] = true
			warnings.Add(n.startField, n.AllocationStart, "the range applies to new leases only: %s keeps %s", owner, lease.Addr)
		}
	}
	return warnings
}

// Bridged returns the subnets in which each host has a bridge of this lab.
func (l *Lab) Bridged() (subnets []netip.Prefix) {
	for _, n := range l.networks {
		if n.created {
			subnets = append(subnets, n.subnet.Masked())
		}
	}
	return subnets
}
