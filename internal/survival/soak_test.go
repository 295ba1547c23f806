package survival_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/vino-bmc/vino-bmc/vm"
)

// TestSoak gives every round a new domain and new URLs, so that anything kept
// for either shows.
func TestSoak(t *testing.T) {
	const warmUp, rounds, heapNoise = 10, 100, 100 << 10
	inLab(t, func(l *lab, images string) {
		template, err := l.host.DomainXML(l.t.Context(), l.id, vm.XMLSaved)
		l.must(err)
		template = strings.NewReplacer(l.id, "UUID", "sim-0", "NAME").Replace(template)
		soak := func(rounds int) (heap int64, goroutines int) {
			for range rounds {
				l.id = uuid.NewString()
				l.must(l.host.DefineDomain(l.t.Context(), strings.NewReplacer("UUID", l.id, "NAME", "n"+l.id).Replace(template)))
				l.liveAndDie(images)
			}
			var stats runtime.MemStats
			runtime.GC()
			runtime.GC() // The second one empties the sync.Pools.
			runtime.ReadMemStats(&stats)
			return int64(stats.HeapAlloc), runtime.NumGoroutine()
		}
		heapBefore, goroutinesBefore := soak(warmUp)
		heap, goroutines := soak(rounds)
		l.t.Logf("the heap grew by %d bytes, and the goroutines by %d", heap-heapBefore, goroutines-goroutinesBefore)
		// The image server may not have closed its last connections yet.
		if heap-heapBefore > heapNoise || goroutines > goroutinesBefore+5 || len(l.volumes()) > 0 {
			l.t.Errorf("something grows; the pool holds %v", l.volumes())
		}
	})
}

func (l *lab) liveAndDie(images string) {
	rest()
	signed := fmt.Sprintf("%s/a?signature=%s", images, strings.Repeat(l.id, 100))
	l.must(l.insert(vm.SlotCD, signed))
	l.want(l.insert(vm.SlotUSB, images+"/cut"), vm.ErrImageServer)
	l.must(l.boot(vm.TargetCD, vm.OverrideOnce))
	l.must(l.power(vm.ActionOn))
	l.must(l.host.RebootGuest(l.id))
	rest()
	l.host.SetReachable(false)
	time.Sleep(time.Minute)
	l.must(l.host.PowerOffGuest(l.id))
	l.host.SetReachable(true)
	l.must(l.host.UndefineDomain(l.t.Context(), l.id))
	rest()
}
