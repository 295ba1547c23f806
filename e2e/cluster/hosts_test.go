//go:build e2e

package cluster_test

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"sync"
	"syscall"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vino-bmc/vino-bmc/e2e/harness"
	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
)

func TestThreeNodesOneFull(t *testing.T) {
	libvirtd := harness.StartLibvirtd(t)
	k := startKubelet(t)
	k.add("three", node{name: "real", flags: libvirtd.Flags()})
	k.add("three", node{name: "simulated"})
	k.add("three", node{name: "full", full: true})
	startController(t)
	l := k.newLab("three", 2)
	l.Spec.Nodes[0].NetworkInterfaces[0].Type = "user" // The daemon may not make bridges.
	l.create()

	await(t, func() error {
		err := l.refresh()
		s, ds := l.Status, cmp.Or(l.Status.DaemonSet, &v1.DaemonSetStatus{})
		got := fmt.Sprintf("%d of %d hosts, %d BMHs; pods: %d desired, %d available, %d unavailable",
			s.ReadyHosts, s.Hosts, s.BareMetalHosts, ds.DesiredNumberScheduled, ds.NumberAvailable, ds.NumberUnavailable)
		return cmp.Or(err, contains(got, "2 of 3 hosts, 4 BMHs; pods: 3 desired, 2 available, 1 unavailable"),
			contains(l.condition(v1.ConditionReady).Message, "full: ", "Too many pods"))
	})
	for kind, want := range map[string]metav1.ConditionStatus{"Ready": "False", "ConfigMapReady": "True", "DaemonSetReady": "False", "BMHReady": "False"} {
		if got := l.condition(kind).Status; got != want {
			t.Errorf("%s is %q, want %s", kind, got, want)
		}
	}
	l.awaitEvent("Unschedulable", "Too many pods")
	described := strings.Join(strings.Fields(kubectl(t, "describe", "vino", "three")), " ")
	must(t, contains(described, "Failing Hosts:", "Name: full Reason: Unschedulable", "Number Misscheduled: 0", "BareMetalHostsCreated"))
	must(t, contains(strings.Join(strings.Fields(kubectl(t, "get", "vino,vinohost,ippool", "-A")), " "),
		"READY HOSTS HOSTS-READY BMHS", "three False 3 2 4", "real three default True", pool+" 10.1.2.0/16"))
	must(t, gone(l.bmh("full", "worker-0")))

	for _, node := range []string{"real", "simulated"} {
		for _, machine := range []string{"worker-0", "worker-1"} {
			powerOn(t, l.bmh(node, machine))
		}
	}
	ref := l.Status.ConfigMapRef
	must(t, contains(get(t, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: ref.Namespace, Name: ref.Name}}).Data["vino-spec"], "10.1.2.0/16"))
	l.assertNoPassword()

	t.Log("A new agent leaves the guests alone.")
	guests := libvirtd.Virsh(t, "list") + libvirtd.Virsh(t, "dumpxml", "--inactive", "worker-0")
	must(t, contains(guests, "running"))
	must(t, api.Delete(t.Context(), podOn(t, "real")))
	podOn(t, "real")
	l.edit(func(spec *v1.VinoSpec) { spec.Nodes[0].Count = 3 })
	await(t, func() error { return read(l.bmh("real", "worker-2")) })
	if after := libvirtd.Virsh(t, "list") + libvirtd.Virsh(t, "dumpxml", "--inactive", "worker-0"); after != guests {
		t.Errorf("the guests were\n%s\nand are\n%s", guests, after)
	}

	t.Log("The node whose agent never ran does not hold up the deletion.")
	l.delete()
	l.awaitGone()
	if left := libvirtd.Virsh(t, "list", "--all"); left != "" {
		t.Errorf("domains are left: %s", left)
	}
}

func TestNodesComeAndGo(t *testing.T) {
	k := startKubelet(t)
	k.add("drift", node{name: "first", labels: map[string]string{"rack": "r1"}})
	startController(t)
	l := k.newLab("drift", 2)
	l.Spec.NodeLabelKeysToCopy, l.Spec.VMBridge = []string{"rack"}, "lo"
	l.create().awaitReady(2)
	first := get(t, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "first"}})
	if got := first.Labels["airshipit.org/vino.nodebridgegw"]; got != "127.0.0.1" {
		t.Errorf("the node's bridge label is %q", got)
	}

	t.Log("A new node, and a new label on the old one.")
	k.add("drift", node{name: "second"})
	edit(t, first, func() { first.Labels["rack"] = "r2" })
	l.awaitReady(4)
	await(t, func() error {
		got := get(t, l.bmh("first", "worker-0")).GetLabels()["rack"]
		return unless(got == "r2", "the BareMetalHost is in the rack %q", got)
	})

	t.Log("A Vino without a selector wants every node, and gets none that is taken.")
	rival := k.newLab("rival", 1)
	rival.Spec.NodeSelector = nil
	rival.create().awaitMessage("2 of 2 hosts", "first: the node belongs to the Vino default/drift")
	if reason := rival.condition(v1.ConditionReady).Reason; reason != v1.ReasonHostConflict {
		t.Errorf("the reason is %s", reason)
	}
	rival.delete()
	rival.awaitGone()

	t.Log("A node that is no longer selected keeps its leases, and finds them again.")
	before := fmt.Sprint(leases(t))
	edit(t, first, func() { first.Labels["lab"] = "none" })
	l.awaitMessage("first: the node is gone or no longer selected")
	await(t, func() error { return gone(l.bmh("first", "worker-0")) })
	edit(t, first, func() { first.Labels["lab"] = "drift" })
	l.awaitReady(4)
	must(t, contains(fmt.Sprint(leases(t)), before))

	t.Log("A node that is removed keeps them until it is abandoned.")
	must(t, api.Delete(t.Context(), first))
	l.awaitMessage("kubectl -n vino-system annotate vinohost first vino.airshipit.org/abandon=true")
	must(t, contains(fmt.Sprint(leases(t)), before))
	kubectl(t, "-n", system, "annotate", "vinohost", "first", "vino.airshipit.org/abandon=true")
	l.awaitReady(2)
	left := fmt.Sprint(leases(t))
	must(t, errors.Join(gone(vinoHost("first")), gone(secret("default-drift-first-worker-0-credentials")),
		unless(!strings.Contains(left, "first"), "leases are left: %s", left)))
}

func TestOneLeaderAtATime(t *testing.T) {
	k := startKubelet(t)
	k.add("lead", node{name: "only"})
	leader := startController(t, "--leader-elect")
	l := k.newLab("lead", 1).create()
	l.awaitReady(1)

	standby := startController(t, "--leader-elect")
	await(t, func() error {
		_, live := fetch("http://" + standby.probes + "/healthz")
		_, ready := fetch("http://" + standby.probes + "/readyz")
		return errors.Join(live, ready)
	})
	l.edit(func(spec *v1.VinoSpec) { spec.Nodes[0].Count = 2 })
	l.awaitReady(2)
	if writes := standby.written(); len(writes) > 0 {
		t.Errorf("the standby wrote %v", writes)
	}

	if status := leader.stop(syscall.SIGTERM); status != 0 {
		t.Errorf("the leader exited with %d", status)
	}
	l.edit(func(spec *v1.VinoSpec) { spec.Nodes[0].Count = 3 })
	l.awaitReady(3)
}

func TestMetal3ComesLater(t *testing.T) {
	k := startKubelet(t)
	k.add("later", node{name: "only"})
	kubectl(t, "delete", "-f", metal3CRD)
	install := sync.OnceFunc(func() {
		kubectl(t, "create", "-f", metal3CRD)
		kubectl(t, "wait", "--for=condition=Established", "-f", metal3CRD)
	})
	defer install()
	await(t, func() error {
		_, err := tryKubectl("get", "--raw", "/apis/metal3.io/v1alpha1")
		return unless(err != nil, "the API server still lists Metal3's kinds")
	})

	startController(t)
	l := k.newLab("later", 1).create()
	l.awaitMessage("install Metal3")
	install()
	l.awaitReady(1)
}
