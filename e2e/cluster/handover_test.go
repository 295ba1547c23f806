//go:build e2e

package cluster_test

import (
	"cmp"
	"errors"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
)

// moveAway does to a BareMetalHost what clusterctl does in the cluster that it leaves.
func moveAway(t *testing.T, host *unstructured.Unstructured) {
	t.Helper()
	const mark = `[{"op": "add", "path": "/metadata/annotations", "value": {"clusterctl.cluster.x-k8s.io/delete-for-move": ""}}]`
	must(t, api.Patch(t.Context(), host, client.RawPatch(types.JSONPatchType, []byte(mark))))
	patch(t, host, letGo)
	must(t, api.Delete(t.Context(), host))
}

func TestMovedHostsAreNotPublishedAgain(t *testing.T) {
	k := startKubelet(t)
	k.add("move", node{name: "a"})
	startController(t)
	l := k.newLab("move", 4).create()
	l.awaitReady(4)
	idle, used, vanished, deleted := l.bmh("a", "worker-0"), l.bmh("a", "worker-1"), l.bmh("a", "worker-2"), l.bmh("a", "worker-3")
	patch(t, used, deploy)
	patch(t, vanished, consume)
	bmc, copied, uid := loginOf(t, used), used.DeepCopy(), get(t, deleted).GetUID()
	moveAway(t, idle)
	moveAway(t, used)
	must(t, errors.Join(api.Delete(t.Context(), vanished), api.Delete(t.Context(), deleted)))
	await(t, func() error {
		return cmp.Or(read(deleted), unless(deleted.GetUID() != uid, "the idle host is not back"))
	})
	l.awaitMessage("reclaim=worker-0,worker-1,worker-2")

	t.Log("They count as in use.")
	l.edit(func(spec *v1.VinoSpec) { spec.Nodes[0].Count = 1 })
	await(t, func() error { return gone(secret(deleted.GetName() + "-network-data")) })
	must(t, errors.Join(gone(idle), gone(used), gone(vanished), bmc.works(), contains(fmt.Sprint(machinesOn(t, "a")), "[worker-0 worker-1 worker-2]")))

	t.Log("One is moved back, and the others are reclaimed.")
	copied.SetResourceVersion("")
	must(t, api.Create(t.Context(), copied))
	l.obey("reclaim=worker-0,worker-2")
	await(t, func() error {
		return cmp.Or(read(idle), contains(fmt.Sprint(machinesOn(t, "a")), "[worker-0 worker-1]"))
	})
}

// reportProvisioned writes the status that Metal3 would.
func reportProvisioned(t *testing.T, host *unstructured.Unstructured, operational string) {
	t.Helper()
	status := fmt.Appendf(nil, `{"status": {"operationalStatus": %q, "errorCount": 0, "errorMessage": "", "poweredOn": true,
		"provisioning": {"ID": "1", "state": "provisioned"}}}`, operational)
	must(t, api.Status().Patch(t.Context(), host, client.RawPatch(types.MergePatchType, status)))
}

func awaitDetachRequest(t *testing.T, host *unstructured.Unstructured, want bool) {
	t.Helper()
	await(t, func() error {
		_, got := get(t, host).GetAnnotations()["baremetalhost.metal3.io/detached"]
		return unless(got == want, "%s has the annotations %v", host.GetName(), host.GetAnnotations())
	})
}

func TestEditsAndDetaching(t *testing.T) {
	k := startKubelet(t)
	k.add("edit", node{name: "a"})
	startController(t)
	l := k.newLab("edit", 1).create()
	l.awaitReady(1)
	host := l.bmh("a", "worker-0")
	expect := func(path, want string) {
		t.Helper()
		await(t, func() error {
			got := fmt.Sprint(field(get(t, host), path))
			return unless(got == want, "%s is %s, want %s", path, got, want)
		})
	}

	t.Log("A user's fields stay until the Vino changes them.")
	patch(t, host, `{"spec": {"bootMode": "UEFI", "networkData": null, "rootDeviceHints": {"deviceName": null, "rotational": false, "model": "m"}}}`)
	l.edit(func(spec *v1.VinoSpec) { spec.Nodes[0].BMHLabels = map[string]string{"seen": "yes"} })
	expect("metadata.labels.seen", "yes")
	expect("spec.rootDeviceHints", "map[model:m rotational:false]")
	l.edit(func(spec *v1.VinoSpec) { spec.Nodes[0].RootDeviceName = "/dev/sda" })
	expect("spec.rootDeviceHints", "map[deviceName:/dev/sda]")
	expect("spec.bootMode", "UEFI")
	expect("spec.networkData", "<nil>")

	t.Log("The address changes only while the host is detached.")
	patch(t, host, deploy)
	patch(t, host, holdOn)
	reportProvisioned(t, host, "OK")
	before := loginOf(t, host).address
	l.edit(func(spec *v1.VinoSpec) { spec.BMC.Driver = v1.DriverVirtualMedia })
	awaitDetachRequest(t, host, true)
	expect("spec.bmc.address", before)
	reportProvisioned(t, host, "detached")
	awaitDetachRequest(t, host, false)
	expect("spec.bmc.address", "redfish-virtualmedia"+before[len("redfish"):])
	reportProvisioned(t, host, "OK")
	l.awaitReady(1)

	t.Log("An abandoned host is deleted once it is detached.")
	must(t, api.Delete(t.Context(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "a"}}))
	l.obey("abandon=true")
	awaitDetachRequest(t, host, true)
	expect("metadata.deletionTimestamp", "<nil>")
	reportProvisioned(t, host, "detached")
	await(t, func() error {
		return unless(get(t, host).GetDeletionTimestamp() != nil, "the host is not being deleted")
	})
	patch(t, host, letGo)
	await(t, func() error { return gone(vinoHost("a")) })
}
