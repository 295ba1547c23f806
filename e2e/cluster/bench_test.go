//go:build e2e

package cluster_test

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vino-bmc/vino-bmc/internal/vino/provision"
	"github.com/vino-bmc/vino-bmc/k8s/agent"
	"github.com/vino-bmc/vino-bmc/vm"
	"github.com/vino-bmc/vino-bmc/vm/sim"
)

var (
	benchHosts    = flag.Int("hosts", 200, "hosts in BenchmarkConvergence")
	benchMachines = flag.Int("machines", 20, "machines on each of them")
)

// BenchmarkConvergence times a lab from the creation of its Vino until it is
// ready. It then times the least that the API server must do for that lab: to
// write each of its final objects once, with no one watching, as many at a time
// as the controller does. Run it with -benchtime 1x. With only a few hosts, a
// second or two of fixed delays outweighs the writes.
func BenchmarkConvergence(b *testing.B) {
	if b.N != 1 {
		b.Fatal("run it with -benchtime 1x")
	}
	hosts, machines := *benchHosts, *benchMachines
	k := startKubelet(b)
	for i := range hosts {
		name := fmt.Sprintf("host-%03d", i)
		k.add("bench", node{name: name, run: func(ctx context.Context, cluster *rest.Config) {
			if err := runAgent(ctx, cluster, name); err != nil && ctx.Err() == nil {
				b.Error(err)
			}
		}})
	}
	c := startController(b)
	await(b, func() error {
		_, err := fetch("http://" + c.probes + "/readyz")
		return err
	})

	start := time.Now()
	l := k.newLab("bench", machines).create()
	awaitWithin(b, time.Hour, func() error { return l.ready(hosts * machines) })
	converged := time.Since(start)
	writes := c.written()
	b.Log("the controller's writes:", tally(writes))
	assertQuiet(b, c, l, hosts)

	bare, least := timeBareWrites(b)
	ratio := converged.Seconds() / bare.Seconds()
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(converged.Seconds(), "converge-s")
	b.ReportMetric(bare.Seconds(), "api-s")
	b.ReportMetric(ratio, "ratio")
	b.ReportMetric(float64(len(writes)), "controller-writes")
	b.ReportMetric(float64(least), "api-writes")
}

// runAgent spares the machine a process for each of hundreds of hosts.
func runAgent(ctx context.Context, cluster *rest.Config, name string) error {
	hypervisor, quiet := sim.New(sim.Options{}), slog.New(slog.DiscardHandler)
	fleet, err := vm.Open(ctx, hypervisor, vm.Options{Logger: quiet})
	if err != nil {
		return err
	}
	defer fleet.Close()
	return agent.Run(ctx, cluster, agent.Options{
		Namespace: system, NodeName: name, Logger: quiet,
		Fleet: fleet, Provisioner: provision.New(hypervisor, fleet, provision.Options{Simulated: true}),
	})
}

func tally(writes []write) string {
	counts := map[string]int{}
	for _, w := range writes {
		counts[fmt.Sprint(w.resource(), " ", w.method, " ", w.status)]++
	}
	var text strings.Builder
	for _, kind := range slices.Sorted(maps.Keys(counts)) {
		fmt.Fprintf(&text, "\n%s: %d", kind, counts[kind])
	}
	return text.String()
}

// timeBareWrites copies the runtime namespace's objects to another.
func timeBareWrites(b *testing.B) (took time.Duration, writes int) {
	const namespace, workers = "baseline", 8
	ctx := b.Context()
	must(b, client.IgnoreAlreadyExists(api.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}})))
	var objects []unstructured.Unstructured
	for _, kind := range created[1:] { // A copy of the DaemonSet would get pods.
		var found unstructured.UnstructuredList
		found.SetGroupVersionKind(kind.GroupVersionKind())
		must(b, api.List(ctx, &found, client.InNamespace(system)))
		objects = append(objects, found.Items...)
	}

	var group errgroup.Group
	group.SetLimit(workers)
	start := time.Now()
	for _, obj := range objects {
		status, reported := obj.Object["status"], obj.GetKind() == "VinoHost"
		if writes++; reported {
			writes++
		}
		group.Go(func() error {
			obj.Object["metadata"] = map[string]any{"name": obj.GetName(), "namespace": namespace, "labels": field(&obj, "metadata.labels")}
			if err := api.Create(ctx, &obj); err != nil || !reported {
				return err
			}
			obj.Object["status"] = status
			return api.Status().Update(ctx, &obj)
		})
	}
	must(b, group.Wait())
	return time.Since(start), writes
}
