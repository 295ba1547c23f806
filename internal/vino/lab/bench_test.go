package lab_test

import (
	"context"
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/vino-bmc/vino-bmc/internal/vino/lab"
	"github.com/vino-bmc/vino-bmc/internal/vino/provision"
	"github.com/vino-bmc/vino-bmc/vm"
	"github.com/vino-bmc/vino-bmc/vm/sim"
)

// BenchmarkApplyScale reports how many times as long 10,000 machines take as
// 1,000, from the Vino's text to the manifests. It fails above 12.
func BenchmarkApplyScale(b *testing.B) {
	apply := func(ctx context.Context, machines int) time.Duration {
		text := edit(basic, "count: 2", fmt.Sprint("count: ", machines), "2.0/24", "0.0/16", "192.168.2.19", "192.168.255.0")
		hv, dir := sim.New(sim.Options{}), b.TempDir()
		fleet := must(vm.Open(ctx, hv, vm.Options{Passive: true}))
		defer fleet.Close()
		runtime.GC()
		start := time.Now()
		host := lab.Host{Provisioner: provision.New(hv, fleet, provision.Options{}), StateDir: dir, BMCHost: "192.0.2.1"}
		result := must(load(text).Apply(ctx, host))
		took := time.Since(start)
		equal(b, "the machines", len(result.Machines), machines)
		return took
	}
	var small, large time.Duration
	for b.Loop() {
		// The small runs surround the large one, so that both meet the same load.
		for i := range 10 {
			if small += apply(b.Context(), 1_000) / 10; i == 4 {
				large += apply(b.Context(), 10_000)
			}
		}
	}
	ratio := float64(large) / float64(small)
	b.ReportMetric(small.Seconds()/float64(b.N), "s/1,000")
	b.ReportMetric(large.Seconds()/float64(b.N), "s/10,000")
	b.ReportMetric(ratio, "ratio")
	if ratio > 12 {
		b.Errorf("10,000 machines take %.1f times as long as 1,000", ratio)
	}
}
