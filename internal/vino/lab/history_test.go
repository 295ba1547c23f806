package lab_test

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"testing"

	"github.com/vino-bmc/vino-bmc/internal/vino/plan"
	"github.com/vino-bmc/vino-bmc/vm"
)

var histories = flag.Int("histories", 2, "number of further seeds for TestAnyHistoryEndsClean")

func randomVino(r *rand.Rand, name string) string {
	pick := func(choices ...string) string { return choices[r.IntN(len(choices))] }
	network := pick("pxe", "pxe", "pxe", "oam")
	text := edit(basic, "name: lab", "name: "+name, "worker", name, "pxe", network, "2.19", "2.49", "count: 2", "count: "+pick("0", "1", "2", "3"))
	text = withSpec(text, pick("", "", "vmBridge: br0"), pick("", "configuration: {cpuExclude: '0'}", "configuration: {cpuExclude: 0-1, cpuPolicy: shared}"))
	if r.IntN(2) == 0 {
		text = withNetwork(text, "dhcpAllocationStart: 192.168.2."+pick("64", "96"), "dhcpAllocationStop: 192.168.2.127")
	}
	text = withRole(text,
		pick("", "  - {type: user}", "  - {network: "+network+", type: bridge, mtu: 9000}", "  - {network: "+network+", type: sriov-bond, options: {pf: ens1}}"),
		pick("", "diskDrives: [{}, {name: data}]", "diskDrives: [{path: /srv/}, {name: data, path: /data/, options: {sizeGb: 20}}]"),
		pick("", "", "rootDeviceName: /dev/sda"), pick("", "enableVNC: true"), pick("", "resources: {memory: 1}"))
	return edit(text, "192.168.2.", pick("192.168.2.", "192.168.2.", "10.0.0."), "/24", pick("/24", "/24", "/23"))
}

var leasedAddress = regexp.MustCompile(`"address":"([\d.]+)/`)

// TestAnyHistoryEndsClean changes two labs at random, while guests start and stop.
func TestAnyHistoryEndsClean(t *testing.T) {
	// These seeds have guests that run on a network which their lab has dropped.
	seeds := []uint64{126, 162, 173}
	for seed := range uint64(*histories) {
		seeds = append(seeds, seed)
	}
	for _, seed := range seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			r, s, labs := rand.New(rand.NewPCG(seed, 0)), newSite(t), []string{"red", "blue"}
			for range 8 {
				text := randomVino(r, labs[r.IntN(2)])
				t.Log(text)
				_, err := s.run(load(text).Plan)
				if _, refused := errors.AsType[plan.Problems](err); !refused {
					s.apply(text)
				}
				var leased []string
				for _, name := range s.names() {
					action := []vm.PowerAction{vm.ActionOn, vm.ActionForceOff}[r.IntN(2)]
					t.Log(action, name)
					s.power(name, action)
					for _, match := range leasedAddress.FindAllStringSubmatch(s.domains()[name], -1) {
						leased = append(leased, match[1])
					}
				}
				slices.Sort(leased)
				equal(t, "the addresses in use", leased, slices.Compact(slices.Clone(leased)))
			}
			for _, name := range labs {
				s.delete(edit(basic, "name: lab", "name: "+name))
			}
			equal(t, "what is left", []any{s.names(), s.disks(), len(s.networks()), len(must(s.ListPools(t.Context()))) <= 1, readFile(s.leaseFile())},
				[]any{[]string(nil), []string(nil), 0, true, noLeases})
		})
	}
}
