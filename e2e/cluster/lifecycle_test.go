//go:build e2e

package cluster_test

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"syscall"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
)

func TestGrowShrinkRotateDelete(t *testing.T) {
	k := startKubelet(t)
	k.add("life", node{name: "a"})
	k.add("life", node{name: "b"})
	startController(t)
	credentials := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "bmc"},
		Data:       map[string][]byte{"username": []byte("admin"), "password": []byte(password + "old")},
	}
	must(t, api.Create(t.Context(), credentials))
	l := k.newLab("life", 1)
	l.Spec.BMCCredentials = v1.BMCCredentials{SecretRef: &v1.NamespacedName{Name: "bmc"}}
	l.create().awaitReady(2)

	deployed := l.bmh("a", "worker-0")
	patch(t, deployed, deploy)
	patch(t, deployed, holdOn)
	spec, lease := fmt.Sprint(field(deployed, "spec")), leases(t)["default-life-a-worker-0/pxe"]
	powerOn(t, deployed)
	untouched := func() {
		t.Helper()
		system, err := loginOf(t, deployed).system()
		must(t, err)
		must(t, errors.Join(
			contains(fmt.Sprint(field(deployed, "spec")), spec, "online:true", "os.qcow2"),
			unless(system.PowerState == "On", "the machine is %s", system.PowerState),
			unless(leases(t)[lease.AllocatedTo] == lease, "the lease %v has changed", lease)))
	}

	t.Log("Grow.")
	l.edit(func(spec *v1.VinoSpec) {
		spec.Nodes[0].Count, spec.Nodes[0].BMHLabels = 3, map[string]string{"size": "small"}
	})
	l.awaitReady(6)
	untouched()
	must(t, contains(fmt.Sprint(deployed.GetLabels()), "size:small"))

	t.Log("Shrink, with two machines in use.")
	consumed, imaged := l.bmh("a", "worker-2"), l.bmh("b", "worker-1")
	patch(t, consumed, consume)
	patch(t, imaged, deploy)
	l.edit(func(spec *v1.VinoSpec) { spec.Nodes[0].Count = 1 })
	l.awaitMessage("holding back "+consumed.GetName(), "holding back "+imaged.GetName())
	await(t, func() error {
		return cmp.Or(gone(secret("default-life-a-worker-1-credentials")), gone(secret("default-life-b-worker-2-network-data")))
	})
	must(t, errors.Join(gone(l.bmh("a", "worker-1")), gone(l.bmh("b", "worker-2")), loginOf(t, consumed).works(), loginOf(t, imaged).works()))
	if got := fmt.Sprint(machinesOn(t, "a"), machinesOn(t, "b"), len(leases(t))); got != "[worker-0 worker-2] [worker-0 worker-1] 6" {
		t.Errorf("the machines and the number of leases are %s", got)
	}

	t.Log("Rotate, for those that are held back too.")
	old, agent := loginOf(t, deployed), podOn(t, "a")
	edit(t, credentials, func() { credentials.Data["password"] = []byte(password + "new") })
	for _, host := range []string{deployed.GetName(), consumed.GetName(), imaged.GetName()} {
		await(t, func() error {
			login := loginOf(t, bmh(host))
			return cmp.Or(unless(login.password == password+"new", "%s has the old password", host), login.works())
		})
	}
	must(t, errors.Join(contains(fmt.Sprint(old.works()), "401"), unless(podOn(t, "a").UID == agent.UID, "the agent was restarted")))
	l.awaitEvent("CredentialsChanged", "")
	untouched()

	t.Log("What is no longer in use goes.")
	patch(t, consumed, vacate)
	patch(t, imaged, vacate)
	l.awaitReady(2)
	untouched()
	l.assertNoPassword()

	t.Log("Delete. Metal3 has its BMC until it lets go.")
	l.delete()
	l.awaitMessage("being deleted", "waiting for Metal3 to let go of "+deployed.GetName())
	await(t, func() error { return gone(secret("default-life-b-worker-0-credentials")) })
	untouched()
	must(t, errors.Join(read(l.daemonSet()), unless(deployed.GetDeletionTimestamp() != nil, "the BareMetalHost is not being deleted")))
	patch(t, deployed, letGo)
	l.awaitGone()
	must(t, unless(len(leases(t)) == 0, "leases are left: %v", leases(t)))
}

func TestObjectsDeletedByHandComeBack(t *testing.T) {
	k := startKubelet(t)
	k.add("heal", node{name: "b"})
	c := startController(t)
	l := k.newLab("heal", 2).create()
	l.awaitReady(2)
	k.add("heal", node{name: "a"}) // Leasing afresh would put it first.
	l.awaitReady(4)
	ipPool := &v1.IPPool{ObjectMeta: named(pool)}
	held := func() string { return fmt.Sprint(get(t, ipPool).Spec.AllocatedIPs, ipPool.Spec.AllocatedRanges) }
	before := held()
	machine := l.bmh("a", "worker-0")
	powerOn(t, machine)

	for _, obj := range []client.Object{
		l.bmh("b", "worker-1"),
		secret("default-heal-b-worker-0-credentials"),
		secret("default-heal-b-worker-0-network-data"),
		secret("default-heal-htpasswd"),
		&corev1.ConfigMap{ObjectMeta: named("default-heal")},
		vinoHost("a"),
		ipPool,
	} {
		uid := get(t, obj).GetUID()
		must(t, api.Delete(t.Context(), obj))
		await(t, func() error {
			return cmp.Or(read(obj), unless(obj.GetUID() != uid, "%s was not replaced", obj.GetName()))
		})
	}
	await(t, func() error { return unless(len(machinesOn(t, "a")) == 2, "the agent has not reported again") })
	system, err := loginOf(t, machine).system()
	must(t, err)
	must(t, errors.Join(contains(held(), before), unless(system.PowerState == "On", "the machine is %s", system.PowerState)))

	t.Log("A pool that is lost while the controller is away is rebuilt from the hosts.")
	c.stop(syscall.SIGTERM)
	patch(t, ipPool, letGo)
	must(t, errors.Join(api.Delete(t.Context(), ipPool), api.Delete(t.Context(), l.daemonSet())))
	c = startController(t)
	await(t, func() error { return cmp.Or(read(ipPool), read(l.daemonSet())) })
	must(t, contains(held(), before))
	await(t, func() error {
		available := get(t, l.daemonSet()).Status.NumberAvailable
		return cmp.Or(unless(available == 2, "%d agents are available", available), l.ready(4))
	})

	t.Log("A controller that finds nothing to do writes nothing.")
	assertQuiet(t, c, l, 2)
}

// assertQuiet replaces a controller whose lab is up with one that has to look at everything.
func assertQuiet(t testing.TB, c *controller, l *lab, hosts int) {
	t.Helper()
	c.awaitIdle(l, hosts)
	c.stop(syscall.SIGTERM)
	next := startController(t)
	next.awaitIdle(l, hosts)
	next.stop(syscall.SIGTERM)
	if writes := next.written(); len(writes) > 0 {
		t.Errorf("an unchanged reconcile made %d writes: %v", len(writes), writes[:min(len(writes), 10)])
	}
}

func TestVinoWithTooLongANameCanBeDeleted(t *testing.T) {
	k := startKubelet(t)
	startController(t)
	l := k.newLab("long", 1)
	l.Name = strings.Repeat("n", 64)
	l.create().awaitMessage("metadata.name", "63")
	l.delete()
	l.awaitGone()
}
