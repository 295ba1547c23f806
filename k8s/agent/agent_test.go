package agent_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/vino-bmc/vino-bmc/internal/vino/provision"
	"github.com/vino-bmc/vino-bmc/k8s/agent"
	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
	"github.com/vino-bmc/vino-bmc/vm"
	"github.com/vino-bmc/vino-bmc/vm/sim"
)

// node is a simulated host with a running agent.
type node struct {
	*testing.T
	*apiServer
	// fleet has every domain, and served those of the BMC.
	fleet, served *vm.Fleet
	hypervisor    vm.Hypervisor
	stateDir      string
	// failing is the name of a method of the hypervisor that fails.
	failing atomic.Value
}

func startNode(t *testing.T) *node {
	t.Parallel()
	n := &node{T: t, apiServer: startAPIServer(t), stateDir: t.TempDir()}
	quiet := slog.New(slog.DiscardHandler)
	hypervisor := sim.New(sim.Options{BeforeCall: func(method string) error {
		if n.failing.Load() == method {
			return fmt.Errorf("%s is broken", method)
		}
		return nil
	}})
	n.hypervisor = hypervisor
	var err error
	if n.fleet, err = vm.Open(t.Context(), hypervisor, vm.Options{Logger: quiet, Passive: true}); err != nil {
		t.Fatal(err)
	}
	if n.served, err = vm.Open(t.Context(), hypervisor, vm.Options{Logger: quiet, Owns: ownsWorkers}); err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(context.Background())
	done := make(chan error)
	go func() {
		done <- agent.Run(ctx, n.config, agent.Options{
			Namespace: "vino-system", NodeName: "a", Logger: quiet, StateDir: n.stateDir, ServeBMCs: refuseBMCs,
			Fleet: n.served, Provisioner: provision.New(hypervisor, n.fleet, provision.Options{Simulated: true}),
		})
	}()
	t.Cleanup(func() {
		if stop(); <-done != nil {
			t.Error("the agent failed")
		}
		n.fleet.Close()
		n.served.Close()
	})
	return n
}

var ownsWorkers = provision.Owns(workers(0, 0).Vino)

func workers(count int, memoryMiB int64) v1.VinoHostSpec {
	spec := v1.VinoHostSpec{Action: v1.ActionProvision, HostSpec: v1.HostSpec{Vino: v1.NamespacedName{Namespace: "default", Name: "lab"}}}
	for i := range count {
		name := fmt.Sprint("worker-", i)
		spec.Machines = append(spec.Machines, v1.Machine{
			Name: name, Role: "worker", UUID: fmt.Sprintf("00000000-0000-4000-8000-%012d", i+1), VCPUs: 1, MemoryMiB: memoryMiB,
			Disks: []v1.Disk{{Target: "vda", Volume: name, Format: "qcow2", SizeBytes: 1e9, Root: true}},
		})
	}
	return spec
}

func (n *node) await(what string, ok func() bool) {
	n.Helper()
	for deadline := time.Now().Add(time.Minute); !ok(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			n.Fatalf("timed out waiting for %s; the status is %+v", what, n.latest().Status)
		}
	}
}

// awaitReport waits for a Ready condition about the latest spec.
func (n *node) awaitReport(reason string) (status v1.VinoHostStatus) {
	n.Helper()
	n.await(reason, func() bool {
		host := n.latest()
		status = host.Status
		ready := meta.FindStatusCondition(status.Conditions, v1.ConditionReady)
		return ready != nil && ready.ObservedGeneration == host.Generation && ready.Reason == reason
	})
	return status
}

func (n *node) expectMachines(want string) {
	n.Helper()
	var reported, existing []string
	for _, m := range n.awaitReport(v1.ReasonSucceeded).Machines {
		if m.Ready {
			reported = append(reported, m.Name)
		}
	}
	machines, _ := n.fleet.Machines()
	for _, m := range machines {
		existing = append(existing, m.Name)
	}
	for _, got := range [][]string{reported, existing} {
		if slices.Sort(got); strings.Join(got, " ") != want {
			n.Fatalf("%q are reported and %q exist, want %s", reported, existing, want)
		}
	}
}

func (n *node) power(action vm.PowerAction) {
	n.Helper()
	n.await("the BMC to have the machine", func() bool {
		_, err := n.served.Machine("worker-0")
		return err == nil
	})
	if err := n.served.Power(n.Context(), "worker-0", action); err != nil {
		n.Fatal(err)
	}
}

func TestFollowsItsSpec(t *testing.T) {
	n := startNode(t)
	n.specify(workers(3, 512))
	n.expectMachines("worker-0 worker-1 worker-2")
	// The controller counts on this to free the leases of a host that never reported.
	if first := n.history()[1].Status; len(first.Conditions) == 0 || len(first.Machines) > 0 {
		t.Errorf("the first report is %+v, want one from before any work", first)
	}

	spec := workers(1, 512)
	spec.Keep = []string{"worker-2"}
	n.specify(spec)
	n.expectMachines("worker-0 worker-2")

	spec.Action = v1.ActionRemove
	n.specify(spec)
	n.expectMachines("")
}

func TestReportsTheBridge(t *testing.T) {
	n := startNode(t)
	spec := workers(0, 0)
	spec.VMBridge = loopback(t)
	n.specify(spec)
	if bridges := n.awaitReport(v1.ReasonSucceeded).Bridges; len(bridges) != 1 || !slices.Contains(bridges[0].Addresses, "127.0.0.1") {
		t.Errorf("the bridges are %v", bridges)
	}
}

func TestRemakesADeletedDomain(t *testing.T) {
	n := startNode(t)
	n.specify(workers(1, 512))
	n.expectMachines("worker-0")
	if err := n.fleet.Remove(t.Context(), "worker-0"); err != nil {
		t.Fatal(err)
	}
	n.await("the domain", func() bool {
		_, err := n.fleet.Machine("worker-0")
		return err == nil
	})
}

func TestChangeWaitsForPowerOff(t *testing.T) {
	n := startNode(t)
	n.specify(workers(1, 512))
	n.expectMachines("worker-0")
	n.power(vm.ActionOn)
	for i, action := range []vm.PowerAction{vm.ActionForceRestart, vm.ActionForceOff} {
		n.specify(workers(1, 1024<<i))
		if m := n.awaitReport(v1.ReasonSucceeded).Machines[0]; !m.Pending {
			t.Fatalf("the running machine is %+v", m)
		}
		n.power(action)
		n.await("the change", func() bool { return !n.latest().Status.Machines[0].Pending })
	}
}

// An empty list at the current generation would free the machines' leases.
func TestHostThatCannotBeReadKeepsItsReport(t *testing.T) {
	n := startNode(t)
	n.specify(workers(2, 512))
	n.expectMachines("worker-0 worker-1")
	n.failing.Store("HostInfo")
	n.specify(workers(1, 512))
	status := n.awaitReport(v1.ReasonFailed)
	if status.ObservedGeneration != 1 || len(status.Machines) != 2 || !strings.Contains(status.Conditions[0].Message, "HostInfo is broken") {
		t.Errorf("the status is %+v", status)
	}
	n.failing.Store("")
	n.expectMachines("worker-0")
}

func TestOutlastsTheAPIServer(t *testing.T) {
	n := startNode(t)
	n.specify(workers(1, 512))
	n.expectMachines("worker-0")
	n.down.Store(true)
	n.specify(workers(2, 512))
	n.await("two refused requests", func() bool { return n.refused.Load() >= 2 })
	n.power(vm.ActionOn)
	n.down.Store(false)
	n.expectMachines("worker-0 worker-1")
}

// expectAsked checks which files await consent.
func (n *node) expectAsked(want string) {
	n.Helper()
	var got []string
	for _, loss := range n.awaitReport(v1.ReasonSucceeded).AwaitingConsent {
		for _, file := range loss.Disks {
			got = append(got, path.Base(file))
		}
	}
	if strings.Join(got, " ") != want {
		n.Fatalf("consent is asked for %q, want %s", got, want)
	}
}

func (n *node) expectDisks(want string) {
	n.Helper()
	got, err := n.hypervisor.ListVolumes(n.Context(), provision.DefaultPool)
	got = slices.DeleteFunc(got, func(name string) bool { return strings.HasSuffix(name, ".log") })
	if slices.Sort(got); err != nil || strings.Join(got, " ") != want {
		n.Fatalf("the disks are %q, want %s (%v)", got, want, err)
	}
}

func TestADiskIsDestroyedOnlyWithConsent(t *testing.T) {
	n := startNode(t)
	withDisk := func(count int, name string) v1.VinoHostSpec {
		spec := workers(count, 512)
		m := &spec.Machines[0]
		m.Disks = append(m.Disks, v1.Disk{Name: name, Target: "vdb", Volume: m.Name + "." + name, Format: "qcow2", SizeBytes: 1e9})
		return spec
	}
	n.specify(withDisk(1, "old"))
	n.expectAsked("")

	n.specify(workers(1, 512))
	n.expectAsked("worker-0.old")
	renamed := withDisk(2, "new")
	n.specify(renamed)
	n.expectAsked("worker-0.old")
	n.expectDisks("worker-0 worker-0.old worker-1")

	renamed.DestroyDisks = true
	n.specify(renamed)
	n.expectAsked("")
	n.expectDisks("worker-0 worker-0.new worker-1")
}

func TestAMachineThatWasOnGoesOnlyWithConsent(t *testing.T) {
	n := startNode(t)
	n.specify(workers(2, 512))
	n.expectMachines("worker-0 worker-1")
	n.power(vm.ActionOn)
	none := workers(0, 0)
	n.specify(none)
	n.expectAsked("worker-0")
	n.expectMachines("worker-0")

	n.power(vm.ActionForceOff)
	none.VMBridge = loopback(t) // Any edit brings a new report.
	n.specify(none)
	n.expectAsked("worker-0")
	n.expectDisks("worker-0")

	none.DestroyDisks = true
	n.specify(none)
	n.expectMachines("")
}

func TestAMachineThatWasInUseNeedsNoConsentOnceOff(t *testing.T) {
	n := startNode(t)
	n.specify(workers(1, 512))
	n.expectMachines("worker-0")
	n.power(vm.ActionOn)
	kept := workers(0, 0)
	kept.Keep, kept.WereInUse = []string{"worker-0"}, []string{"worker-0"}
	n.specify(kept)
	n.expectAsked("worker-0")
	n.power(vm.ActionForceOff)
	n.await("the question to close", func() bool { return len(n.latest().Status.AwaitingConsent) == 0 })
	n.expectMachines("worker-0")
}

func TestStateBelongsToOneVino(t *testing.T) {
	dir := t.TempDir()
	accounts := filepath.Join(dir, "accounts.json")
	for _, step := range []struct {
		owner string
		kept  bool
	}{{"", true}, {"first", false}, {"first", true}, {"second", false}} {
		if err := errors.Join(os.WriteFile(accounts, nil, 0o600), agent.ClaimState(dir, step.owner)); err != nil {
			t.Fatal(err)
		}
		if _, err := os.Stat(accounts); (err == nil) != step.kept {
			t.Fatalf("after %+v, the accounts give %v", step, err)
		}
	}
}
