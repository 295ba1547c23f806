package ipam_test

import (
	"errors"
	"fmt"
	"math"
	"net/netip"
	"strings"
	"testing"

	"github.com/vino-bmc/vino-bmc/ipam"
)

const firstMAC = ipam.MAC(0x02_00_00_00_00_00)

func span(text string) ipam.Range {
	start, stop, _ := strings.Cut(text, "-")
	return ipam.Range{Start: netip.MustParseAddr(start), Stop: netip.MustParseAddr(stop)}
}

func key(subnet, owner string) ipam.Key {
	return ipam.Key{Subnet: netip.MustParsePrefix(subnet), Owner: owner}
}

func wantLease(t *testing.T, a *ipam.Allocator, req ipam.Request, want string) {
	t.Helper()
	l, err := a.Lease(req)
	if got := fmt.Sprint(l.Addr, " ", l.MAC); err != nil || got != want {
		t.Fatalf("%s got %s (%v), want %s", req.Owner, got, err, want)
	}
}

func Example() {
	a := ipam.New()
	subnet := netip.MustParsePrefix("192.0.2.0/24")
	mac, _ := ipam.ParseMAC("52:54:00:00:00:00")
	for _, owner := range []string{"master", "worker", "master"} {
		l, _ := a.Lease(ipam.Request{Key: ipam.Key{Subnet: subnet, Owner: owner}, Range: ipam.Hosts(subnet), FirstMAC: mac})
		fmt.Println(l.Owner, l.Addr, l.MAC)
	}
	// Output:
	// master 192.0.2.1 52:54:00:00:00:00
	// worker 192.0.2.2 52:54:00:00:00:01
	// master 192.0.2.1 52:54:00:00:00:00
}

func TestAFullRangeHasRoomAfterARelease(t *testing.T) {
	a := ipam.New()
	ask := func(owner string) ipam.Request {
		return ipam.Request{Key: key("10.0.0.0/16", owner), Range: span("10.0.0.255-10.0.1.0"), FirstMAC: firstMAC + 0xff}
	}
	wantLease(t, a, ask("a"), "10.0.0.255 02:00:00:00:00:ff")
	wantLease(t, a, ask("b"), "10.0.1.0 02:00:00:00:01:00")
	if _, err := a.Lease(ask("c")); !errors.Is(err, ipam.ErrFull) {
		t.Fatalf("a third lease of two addresses: %v", err)
	}
	a.Release(ask("a").Key)
	wantLease(t, a, ask("c"), "10.0.0.255 02:00:00:00:00:ff")
}

func TestARestoredLeaseWithoutAMACGetsOne(t *testing.T) {
	a, k := ipam.New(), key("10.0.0.0/24", "old")
	a.Restore(ipam.Lease{Key: k, Addr: netip.MustParseAddr("10.0.0.77")})
	wantLease(t, a, ipam.Request{Key: k, Range: span("10.0.0.1-10.0.0.9"), FirstMAC: firstMAC}, "10.0.0.77 02:00:00:00:00:00")
}

func TestAnOwnerThatMovesKeepsWhatItCan(t *testing.T) {
	a, old := ipam.New(), key("10.0.0.0/24", "vm")
	a.Restore(ipam.Lease{Key: old, Addr: netip.MustParseAddr("10.0.0.7"), MAC: firstMAC + 9})
	wider := ipam.Request{Key: key("10.0.0.0/16", "vm"), Range: span("10.0.0.1-10.0.9.9"), FirstMAC: firstMAC, From: old.Subnet}
	wantLease(t, a, wider, "10.0.0.7 02:00:00:00:00:09")
	elsewhere := ipam.Request{Key: key("10.1.0.0/24", "vm"), Range: span("10.1.0.1-10.1.0.9"), FirstMAC: firstMAC, From: old.Subnet}
	wantLease(t, a, elsewhere, "10.1.0.1 02:00:00:00:00:09")
	if a.Release(old); !a.InUse(netip.MustParseAddr("10.0.0.7")) {
		t.Error("releasing the old lease freed the address of the new one")
	}
}

func TestMACsEndBeforeTheMulticastOnes(t *testing.T) {
	a := ipam.New()
	req := ipam.Request{Key: key("10.0.0.0/24", "a"), Range: span("10.0.0.1-10.0.0.9"), FirstMAC: 0x02_ff_ff_ff_ff_ff}
	wantLease(t, a, req, "10.0.0.1 02:ff:ff:ff:ff:ff")
	req.Owner = "b"
	if _, err := a.Lease(req); !errors.Is(err, ipam.ErrFull) || len(a.Leases()) != 1 {
		t.Errorf("got %v and the leases %v", err, a.Leases())
	}
}

func TestBlocksCountFromTheStartAndDropTheRemainder(t *testing.T) {
	a, from := ipam.New(), span("10.0.0.5-10.0.0.44")
	for _, step := range [][2]string{{"a", "10.0.0.5-10.0.0.20"}, {"b", "10.0.0.21-10.0.0.36"}, {"a", "10.0.0.5-10.0.0.20"}} {
		if got, err := a.LeaseBlock(key("10.0.0.0/24", step[0]), from, 16); err != nil || got.String() != step[1] {
			t.Fatalf("%s got %s (%v), want %s", step[0], got, err, step[1])
		}
	}
	if _, err := a.LeaseBlock(key("10.0.0.0/24", "c"), from, 16); !errors.Is(err, ipam.ErrFull) {
		t.Errorf("the remainder of eight addresses gave %v", err)
	}
}

func TestHostsAndSize(t *testing.T) {
	for _, test := range []struct {
		subnet, hosts string
		size          int
	}{
		{"192.168.2.0/20", "192.168.0.1-192.168.15.254", 4094},
		{"10.0.0.0/30", "10.0.0.1-10.0.0.2", 2},
		{"10.0.0.0/31", "10.0.0.0-10.0.0.1", 2},
		{"10.0.0.9/32", "10.0.0.9-10.0.0.9", 1},
		{"2001:db8::/120", "2001:db8::1-2001:db8::ff", 255},
		{"2001:db8::/64", "2001:db8::1-2001:db8::ffff:ffff:ffff:ffff", math.MaxInt},
		{"::/0", "::1-ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff", math.MaxInt},
	} {
		if got := ipam.Hosts(netip.MustParsePrefix(test.subnet)); got.String() != test.hosts || got.Size() != test.size {
			t.Errorf("%s has %s (%d), want %s (%d)", test.subnet, got, got.Size(), test.hosts, test.size)
		}
	}
}

func FuzzParseMAC(f *testing.F) {
	for _, seed := range []string{"52:54:00:06:00:00", "52-54-00-AB-00-00", "5254.0006.0000", "52:54:00", "00:00:00:00:fe:80:00:00"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		mac, err := ipam.ParseMAC(text)
		if err != nil {
			return
		}
		if again, err := ipam.ParseMAC(mac.String()); err != nil || again != mac {
			t.Errorf("%q reads as %s, and that as %s (%v)", text, mac, again, err)
		}
	})
}
