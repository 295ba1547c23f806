package ipam

import (
	"errors"
	"fmt"
	"iter"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// An Endpoint is what tells one machine's BMC from its neighbours: either an
// address or a port.
type Endpoint struct {
	Addr netip.Addr `json:"address,omitzero"`
	Port int        `json:"port,omitempty"`
}

// An EndpointRange is either the [Hosts] of a subnet or a run of ports that
// includes both ends. The zero value is empty.
type EndpointRange struct {
	Subnet              netip.Prefix
	FirstPort, LastPort int
}

// ParsePorts reads FIRST-LAST.
func ParsePorts(text string) (EndpointRange, error) {
	low, high, _ := strings.Cut(text, "-")
	first, err1 := strconv.ParseUint(strings.TrimSpace(low), 10, 16)
	last, err2 := strconv.ParseUint(strings.TrimSpace(high), 10, 16)
	if err1 != nil || err2 != nil || first == 0 || first > last {
		return EndpointRange{}, errors.New("must be FIRST-LAST, such as 6230-6329: two ports from 1 to 65535, the lower first")
	}
	return EndpointRange{FirstPort: int(first), LastPort: int(last)}, nil
}

// ParseAddresses reads a CIDR whose addresses a host can listen on.
func ParseAddresses(text string) (EndpointRange, error) {
	subnet, err := netip.ParsePrefix(strings.TrimSpace(text))
	if err != nil || subnet.Addr().Is4In6() {
		return EndpointRange{}, errors.New("must be a CIDR, such as 127.0.10.0/24")
	}
	subnet = subnet.Masked()
	for _, addr := range []netip.Addr{subnet.Addr(), Hosts(subnet).Stop} {
		if !addr.IsGlobalUnicast() && !addr.IsLoopback() {
			return EndpointRange{}, errors.New("must hold only unicast addresses, and no link-local ones")
		}
	}
	return EndpointRange{Subnet: subnet}, nil
}

// IsZero reports whether r is empty.
func (r EndpointRange) IsZero() bool { return r == EndpointRange{} }

// String returns what [ParsePorts] or [ParseAddresses] reads, or "" for an empty range.
func (r EndpointRange) String() string {
	switch {
	case r.IsZero():
		return ""
	case r.Subnet.IsValid():
		return r.Subnet.String()
	}
	return fmt.Sprintf("%d-%d", r.FirstPort, r.LastPort)
}

// Size returns the number of endpoints, or the largest int if there are more.
func (r EndpointRange) Size() int {
	switch {
	case r.IsZero():
		return 0
	case r.Subnet.IsValid():
		return Hosts(r.Subnet).Size()
	}
	return r.LastPort - r.FirstPort + 1
}

// Contains reports whether e is in r.
func (r EndpointRange) Contains(e Endpoint) bool {
	if r.Subnet.IsValid() {
		return Hosts(r.Subnet).Contains(e.Addr)
	}
	return e.Port != 0 && r.FirstPort <= e.Port && e.Port <= r.LastPort
}

// Overlaps reports whether the ranges have a port or a part of their subnets in common.
func (r EndpointRange) Overlaps(o EndpointRange) bool {
	return r.Subnet.Overlaps(o.Subnet) || r.Contains(Endpoint{Port: o.FirstPort}) || o.Contains(Endpoint{Port: r.FirstPort})
}

// All yields the endpoints, lowest first.
func (r EndpointRange) All() iter.Seq[Endpoint] {
	return func(yield func(Endpoint) bool) {
		if r.Subnet.IsValid() {
			hosts := Hosts(r.Subnet)
			for addr := hosts.Start; hosts.Contains(addr) && yield(Endpoint{Addr: addr}); {
				addr = addr.Next()
			}
			return
		}
		for e := (Endpoint{Port: r.FirstPort}); r.Contains(e) && yield(e); {
			e.Port++
		}
	}
}

// Lease makes sure that held has an endpoint of r for each of the owners, and
// returns those for which there is no room. One that holds none, or one that is
// reserved or outside r, gets the lowest that is free. What others hold stays theirs.
func (r EndpointRange) Lease(held map[string]Endpoint, owners []string, reserved ...Endpoint) (leftOut []string) {
	for _, owner := range owners {
		if e := held[owner]; !r.Contains(e) || slices.Contains(reserved, e) {
			delete(held, owner)
			leftOut = append(leftOut, owner)
		}
	}
	if len(leftOut) == 0 {
		return nil
	}
	taken := map[Endpoint]bool{}
	for _, e := range held {
		taken[e] = true
	}
	for _, e := range reserved {
		taken[e] = true
	}
	for e := range r.All() {
		if taken[e] {
			continue
		}
		if held[leftOut[0]], leftOut = e, leftOut[1:]; len(leftOut) == 0 {
			return nil
		}
	}
	return leftOut
}
