package ipam_test

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"net/netip"
	"os"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/vino-bmc/vino-bmc/ipam"
)

// TestMain fixes the seed. Give -rapid.seed to try another.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

// The ranges are small, so that they fill up, and overlap, as two labs' may.
var places = []struct{ subnet, addresses string }{
	{"10.0.0.0/24", "10.0.0.1-10.0.0.6"},
	{"10.0.0.0/24", "10.0.0.4-10.0.0.12"},
	{"10.0.0.0/16", "10.0.0.5-10.0.0.20"},
	{"2001:db8::/32", "2001:db8::ffff:ffff:ffff:fffe-2001:db8:0:1::3"},
}

// model is what an allocator has promised so far.
type model struct {
	*ipam.Allocator
	leases map[ipam.Key]ipam.Lease
	blocks map[ipam.Key]ipam.Range
}

func draw(t *rapid.T) (ipam.Key, ipam.Range) {
	place := rapid.SampledFrom(places).Draw(t, "place")
	return key(place.subnet, fmt.Sprint("owner-", rapid.IntRange(0, 7).Draw(t, "owner"))), span(place.addresses)
}

func (m *model) taken(addr netip.Addr) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(m.leases)), func(l ipam.Lease) bool { return l.Addr == addr }) ||
		slices.ContainsFunc(slices.Collect(maps.Values(m.blocks)), func(r ipam.Range) bool { return r.Contains(addr) })
}

func (m *model) lease(t *rapid.T) {
	k, from := draw(t)
	lowest := from.Start
	for m.taken(lowest) {
		lowest = lowest.Next()
	}
	got, err := m.Lease(ipam.Request{Key: k, Range: from, FirstMAC: firstMAC + ipam.MAC(rapid.IntRange(0, 2).Draw(t, "mac"))})
	switch old, held := m.leases[k]; {
	case held && (err != nil || got != old):
		t.Fatalf("%v had %v, and now has %v (%v)", k, old, got, err)
	case held:
	case !from.Contains(lowest):
		if !errors.Is(err, ipam.ErrFull) {
			t.Fatalf("the full range %s gave %v (%v)", from, got, err)
		}
	case err != nil || got.Addr != lowest:
		t.Fatalf("%v got %s (%v), and the lowest free address is %s", k, got.Addr, err, lowest)
	default:
		m.leases[k] = got
	}
}

func (m *model) leaseBlock(t *rapid.T) {
	k, from := draw(t)
	size := rapid.SampledFrom([]int{1, 2, 4}).Draw(t, "size")
	got, err := m.LeaseBlock(k, from, size)
	switch old, held := m.blocks[k]; {
	case held && (err != nil || got != old):
		t.Fatalf("%v had %s, and now has %s (%v)", k, old, got, err)
	case held || errors.Is(err, ipam.ErrFull):
	case err != nil || got.Size() != size || !from.Contains(got.Start) || !from.Contains(got.Stop):
		t.Fatalf("%d addresses of %s: got %s (%v)", size, from, got, err)
	default:
		m.blocks[k] = got
	}
}

// reload is what a new process does with the stored leases.
func (m *model) reload(t *rapid.T) {
	fresh := ipam.New()
	for _, l := range rapid.Permutation(m.Leases()).Draw(t, "order") {
		fresh.Restore(l)
	}
	for _, b := range m.Blocks() {
		fresh.RestoreBlock(b)
	}
	m.Allocator = fresh
}

func (m *model) check(t *rapid.T) {
	if len(m.Leases()) != len(m.leases) || len(m.Blocks()) != len(m.blocks) {
		t.Fatalf("has %v and %v, want %v and %v", m.Leases(), m.Blocks(), m.leases, m.blocks)
	}
	seen := map[any]bool{}
	once := func(value any) {
		if seen[value] {
			t.Fatalf("%v is handed out twice", value)
		}
		seen[value] = true
	}
	for _, l := range m.Leases() {
		if l != m.leases[l.Key] {
			t.Fatalf("%v has become %v", m.leases[l.Key], l)
		}
		once(l.Addr)
		once(l.MAC)
	}
	for _, b := range m.Blocks() {
		if b.Range != m.blocks[b.Key] {
			t.Fatalf("%s has become %s", m.blocks[b.Key], b.Range)
		}
		for addr := b.Range.Start; b.Range.Contains(addr); addr = addr.Next() {
			once(addr)
		}
	}
}

func TestLeasesAreUniqueAndStableInAnyOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := &model{ipam.New(), map[ipam.Key]ipam.Lease{}, map[ipam.Key]ipam.Range{}}
		t.Repeat(map[string]func(*rapid.T){
			"": m.check, "lease": m.lease, "lease more": m.lease, "lease yet more": m.lease, "block": m.leaseBlock, "reload": m.reload,
			"release": func(t *rapid.T) {
				k, _ := draw(t)
				m.Release(k)
				delete(m.leases, k)
			},
			"release block": func(t *rapid.T) {
				k, _ := draw(t)
				m.ReleaseBlock(k)
				delete(m.blocks, k)
			},
		})
	})
}

// These subnets have at least 2^64 addresses: walking one would never end.
func TestIPv6IsNotEnumerated(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		raw := [16]byte{0x20, 0x01, 0x0d, 0xb8}
		copy(raw[4:], rapid.SliceOfN(rapid.Byte(), 12, 12).Draw(t, "address"))
		subnet := netip.PrefixFrom(netip.AddrFrom16(raw), rapid.IntRange(8, 64).Draw(t, "bits"))
		a, hosts := ipam.New(), ipam.Hosts(subnet)
		a.RestoreBlock(ipam.Block{Key: ipam.Key{Subnet: subnet}, Range: ipam.Range{Start: hosts.Start.Next(), Stop: hosts.Stop.Prev()}})
		for i, want := range []netip.Addr{hosts.Start, hosts.Stop, {}} {
			l, err := a.Lease(ipam.Request{Key: ipam.Key{Subnet: subnet, Owner: fmt.Sprint(i)}, Range: hosts, FirstMAC: firstMAC})
			if l.Addr != want || errors.Is(err, ipam.ErrFull) == want.IsValid() {
				t.Fatalf("lease %d of %s is %s (%v), want %s", i, subnet, l.Addr, err, want)
			}
		}
	})
}
