package ipam

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"
	"net"
	"net/netip"
)

// Range is a run of addresses of one family that includes both ends.
type Range struct {
	Start, Stop netip.Addr
}

// Hosts returns the addresses of a subnet that a machine can have: all but the
// first and, in IPv4, the last. Point-to-point subnets keep all of theirs.
func Hosts(subnet netip.Prefix) Range {
	first := subnet.Masked().Addr()
	raw := first.AsSlice()
	for bit := subnet.Bits(); bit < first.BitLen(); bit++ {
		raw[bit/8] |= 0x80 >> (bit % 8)
	}
	last, _ := netip.AddrFromSlice(raw)
	switch {
	case first.BitLen()-subnet.Bits() < 2:
		return Range{first, last}
	case first.Is4():
		return Range{first.Next(), last.Prev()}
	}
	return Range{first.Next(), last}
}

// Contains reports whether addr is in r.
func (r Range) Contains(addr netip.Addr) bool {
	return addr.IsValid() && r.Start.Compare(addr) <= 0 && addr.Compare(r.Stop) <= 0
}

// Overlaps reports whether the ranges share an address.
func (r Range) Overlaps(o Range) bool { return r.Contains(o.Start) || o.Contains(r.Start) }

// Size returns the number of addresses, or [math.MaxInt] if there are more.
func (r Range) Size() int {
	if !r.Contains(r.Start) {
		return 0
	}
	start, stop := r.Start.As16(), r.Stop.As16()
	low, borrow := bits.Sub64(binary.BigEndian.Uint64(stop[8:]), binary.BigEndian.Uint64(start[8:]), 0)
	high, _ := bits.Sub64(binary.BigEndian.Uint64(stop[:8]), binary.BigEndian.Uint64(start[:8]), borrow)
	if high > 0 || low >= math.MaxInt {
		return math.MaxInt
	}
	return int(low) + 1
}

func (r Range) String() string { return r.Start.String() + "-" + r.Stop.String() }

// MAC is a 48-bit hardware address as a number. Zero means none.
type MAC uint64

// ParseMAC reads a MAC in any notation that [net.ParseMAC] knows.
func ParseMAC(s string) (MAC, error) {
	hw, err := net.ParseMAC(s)
	if err != nil || len(hw) != 6 {
		return 0, fmt.Errorf("%q is not a MAC of six bytes", s)
	}
	return MAC(binary.BigEndian.Uint64(append([]byte{0, 0}, hw...))), nil
}

// Unicast reports whether a NIC can have m.
func (m MAC) Unicast() bool { return m != 0 && m < 1<<48 && m&(1<<40) == 0 }

func (m MAC) String() string {
	return net.HardwareAddr(binary.BigEndian.AppendUint64(nil, uint64(m))[2:]).String()
}
