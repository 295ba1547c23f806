//go:build e2e

package cluster_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/vino-bmc/vino-bmc/internal/jsontest"
	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
)

func TestTakeover(t *testing.T) {
	k := startKubelet(t)
	k.add("late", node{name: "h"})
	k.add("early", node{name: "s"})
	patch(t, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "h"}},
		`{"metadata": {"annotations": {"airshipit.org/vino.network-values": "vncPassword: `+password+`late"}}}`)
	kubectl(t, "create", "-f", "testdata/left-by-vino.yaml")
	late, early := k.newLab("late", 0), k.newLab("early", 0)
	hosts := []*unstructured.Unstructured{get(t, late.bmh("h", "master-0")), get(t, early.bmh("s", "worker-0"))}
	before := leases(t)

	startController(t)
	late.awaitReady(1)
	early.awaitReady(1)

	after := leases(t)
	jsontest.Contains(t, after, before)
	if len(after) != len(before) {
		t.Errorf("the leases were %v, and are %v", before, after)
	}
	for _, was := range hosts {
		now := get(t, bmh(was.GetName()))
		jsontest.Contains(t, now.Object["spec"], was.Object["spec"])
		must(t, unless(now.GetUID() == was.GetUID(), "%s was replaced", was.GetName()))

		login := loginOf(t, now)
		login.address = strings.Replace(login.address, ":8000", fmt.Sprint(":", k.port), 1) // see kubelet.run
		must(t, login.works())
	}
	network := get(t, vinoHost("h")).Spec.Networks[0]
	must(t, errors.Join(
		contains(fmt.Sprint(get(t, hosts[0]).GetLabels()), "added-by:someone"),
		contains(addressOf(t, "default-late-h-master-0"), "192.168.2.17"),
		contains(addressOf(t, "default-early-s-worker-0"), "169.0.0.33"),
		contains(fmt.Sprint(network.Address, *network.DHCP), "192.168.2.14/20", "192.168.4.16 192.168.4.31"),
	))
	late.assertNoPassword()

	t.Log("A new machine goes on from ViNO's counter, and what was taken over is deleted like our own.")
	late.edit(func(spec *v1.VinoSpec) { spec.Nodes[0].Count = 2 })
	late.awaitReady(2)
	must(t, contains(fmt.Sprint(leases(t)["default-late-h-master-1/management"]), "192.168.2.11 52:54:00:06:00:08"))
	late.delete()
	early.delete()
	late.awaitGone()
	early.awaitGone()
	if left := leases(t); len(left) != 1 || left["default-other-x-master-0/management"].IP != "192.168.2.10" {
		t.Errorf("the leases are %v, want only that of the unknown Vino", left)
	}
}
