// Package ipam leases addresses, MACs, DHCP blocks and BMC endpoints to named owners.
//
// It does no I/O: the caller restores what it has stored, asks for what it
// needs, and stores the result. Asking twice gives the same answer. No address
// or MAC goes to two owners, even in different or overlapping subnets. The
// cost of a call depends on the number of leases, never on a subnet's size.
package ipam

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
)

// ErrFull means that a range has no room left.
var ErrFull = errors.New("no room left")

// Key identifies a lease or a block. An owner has at most one of each in a subnet.
type Key struct {
	Subnet netip.Prefix
	Owner  string
}

// Lease is an address and the MAC that goes with it.
type Lease struct {
	Key
	Addr netip.Addr
	MAC  MAC
}

// Request asks for a lease.
type Request struct {
	Key
	// Range is where a new address comes from.
	Range Range
	// FirstMAC is where the search for a free MAC starts.
	FirstMAC MAC
	// From names another subnet in which the owner may have a lease. It then
	// keeps that lease's MAC, and its address too if that is in Range.
	From netip.Prefix
}

// Allocator holds the leases and blocks of any number of subnets. Its methods
// that only read may be called concurrently.
type Allocator struct {
	leases map[Key]Lease
	blocks map[Key]Range
	// addrs and macs count holders, because restored leases may repeat a value.
	addrs map[netip.Addr]int
	macs  map[MAC]int
	// searched holds, for a range, the address below which none is free.
	searched map[Range]netip.Addr
}

// New returns an empty Allocator.
func New() *Allocator {
	return &Allocator{
		leases:   map[Key]Lease{},
		blocks:   map[Key]Range{},
		addrs:    map[netip.Addr]int{},
		macs:     map[MAC]int{},
		searched: map[Range]netip.Addr{},
	}
}

// Restore records a lease as it is, in place of any other with its key. It
// checks nothing, since a machine may already be using it.
func (a *Allocator) Restore(l Lease) {
	a.Release(l.Key)
	a.leases[l.Key] = l
	a.addrs[l.Addr]++
	a.macs[l.MAC]++
}

// Lookup returns an owner's lease.
func (a *Allocator) Lookup(key Key) (Lease, bool) {
	l, ok := a.leases[key]
	return l, ok
}

// InUse reports whether any owner has addr, in a lease or in a block.
func (a *Allocator) InUse(addr netip.Addr) bool {
	_, inBlock := a.blockOver(Range{addr, addr})
	return inBlock || a.addrs[addr] > 0
}

// Lease returns the owner's lease, or gives it the lowest free address and MAC.
// A restored lease that lacks a MAC gets one. A failure changes nothing.
func (a *Allocator) Lease(req Request) (Lease, error) {
	l, held := a.leases[req.Key]
	if held && l.MAC != 0 {
		return l, nil
	}
	previous := a.leases[Key{req.From, req.Owner}]
	mac := previous.MAC
	if mac == 0 {
		for mac = req.FirstMAC; a.macs[mac] > 0; {
			mac++
		}
	}
	if !mac.Unicast() {
		return Lease{}, fmt.Errorf("%w among the unicast MACs from %s", ErrFull, req.FirstMAC)
	}
	if !held && req.Range.Contains(previous.Addr) {
		l.Addr = previous.Addr
	} else if !held {
		var ok bool
		if l.Addr, ok = a.lowestFree(req.Range); !ok {
			return Lease{}, fmt.Errorf("%w in %s", ErrFull, req.Range)
		}
	}
	l.Key, l.MAC = req.Key, mac
	a.Restore(l)
	return l, nil
}

func (a *Allocator) lowestFree(r Range) (netip.Addr, bool) {
	for addr := cmp.Or(a.searched[r], r.Start); r.Contains(addr); addr = addr.Next() {
		a.searched[r] = addr
		if a.addrs[addr] > 0 {
			continue
		}
		block, taken := a.blockOver(Range{addr, addr})
		if !taken {
			return addr, true
		}
		addr = block.Stop
	}
	return netip.Addr{}, false
}

// Release frees an owner's lease, if it has one.
func (a *Allocator) Release(key Key) {
	l, ok := a.leases[key]
	if !ok {
		return
	}
	delete(a.leases, key)
	uncount(a.addrs, l.Addr)
	uncount(a.macs, l.MAC)
	for r, from := range a.searched {
		if r.Contains(l.Addr) && l.Addr.Less(from) {
			a.searched[r] = l.Addr
		}
	}
}

func uncount[K comparable](counts map[K]int, key K) {
	if counts[key]--; counts[key] == 0 {
		delete(counts, key)
	}
}

// Leases returns all leases, in order of address.
func (a *Allocator) Leases() []Lease {
	return slices.SortedFunc(maps.Values(a.leases), func(x, y Lease) int {
		return cmp.Or(x.Addr.Compare(y.Addr), cmp.Compare(x.Owner, y.Owner))
	})
}
