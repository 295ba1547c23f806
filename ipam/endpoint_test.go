package ipam_test

import (
	"maps"
	"net/netip"
	"slices"
	"testing"

	"github.com/vino-bmc/vino-bmc/ipam"
)

func TestEndpointRanges(t *testing.T) {
	for text, size := range map[string]int{
		"6230-6239": 10, "1 - 65535": 65535, "7-7": 1,
		"": 0, "6230": 0, "0-5": 0, "9-8": 0, "1-65536": 0, "-1-5": 0, "1-2-3": 0, "a-b": 0,
	} {
		if r, err := ipam.ParsePorts(text); r.Size() != size || (err != nil) != (size == 0) {
			t.Errorf("ports %q: %d endpoints and error %v, want %d", text, r.Size(), err, size)
		}
	}
	for text, size := range map[string]int{
		"127.0.10.0/24": 254, "127.0.10.9/30": 2, "192.0.2.7/32": 1, "fd00::/120": 255,
		"": 0, "127.0.10.0": 0, "0.0.0.0/0": 0, "224.0.0.0/24": 0, "169.254.169.0/24": 0, "fe80::/64": 0, "::/0": 0, "::ffff:10.0.0.0/120": 0,
	} {
		if r, err := ipam.ParseAddresses(text); r.Size() != size || (err != nil) != (size == 0) {
			t.Errorf("addresses %q: %d endpoints and error %v, want %d", text, r.Size(), err, size)
		}
	}
}

func TestLeaseEndpoints(t *testing.T) {
	held := map[string]ipam.Endpoint{"other": {Port: 10}, "stays": {Port: 13}, "outside": {Port: 99}, "reserved": {Port: 11}}
	leftOut := ipam.EndpointRange{FirstPort: 10, LastPort: 15}.Lease(held, []string{"new", "stays", "outside", "reserved", "late"}, ipam.Endpoint{Port: 11})
	want := map[string]ipam.Endpoint{"other": {Port: 10}, "new": {Port: 12}, "stays": {Port: 13}, "outside": {Port: 14}, "reserved": {Port: 15}}
	if !maps.Equal(held, want) || !slices.Equal(leftOut, []string{"late"}) {
		t.Errorf("held %v and left out %v, want %v and late", held, leftOut, want)
	}

	huge := ipam.EndpointRange{Subnet: netip.MustParsePrefix("fd00::/64")}
	if huge.Lease(held, []string{"new"}); held["new"] != (ipam.Endpoint{Addr: netip.MustParseAddr("fd00::1")}) {
		t.Errorf("in %s, the owner of a port got %v", huge, held["new"])
	}
}

func FuzzEndpointRange(f *testing.F) {
	f.Add("6230-6239")
	f.Add("127.0.10.0/24")
	f.Fuzz(func(t *testing.T, text string) {
		for _, parse := range []func(string) (ipam.EndpointRange, error){ipam.ParsePorts, ipam.ParseAddresses} {
			r, err := parse(text)
			if err != nil {
				continue
			}
			held := map[string]ipam.Endpoint{}
			r.Lease(held, []string{"a"})
			if again, _ := parse(r.String()); again != r || !r.Contains(held["a"]) || !r.Overlaps(r) {
				t.Errorf("%q is %v, then %v, and leases %v", text, r, again, held)
			}
		}
	})
}
