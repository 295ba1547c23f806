package controller

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/crypto/bcrypt"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
	"github.com/vino-bmc/vino-bmc/k8s/internal/metal3"
)

func TestLabComesUp(t *testing.T) {
	w := newWorld(t, "a", "b")
	vino := w.create(newVino("lab", 2))
	w.expectReady(vino, v1.ReasonSucceeded)
	w.expectLeases("10=a 11=a-worker-0 12=a-worker-1 13=b 14=b-worker-0 15=b-worker-1")
	w.expectBMHs("a-worker-0 a-worker-1 b-worker-0 b-worker-1")

	bmc := get(w, bmh("b-worker-1")).Spec.BMC
	login := get(w, &corev1.Secret{ObjectMeta: named(bmc.CredentialsName)}).Data
	if got := fmt.Sprintf("%s %s %s", bmc.Address, login["username"], login["password"]); got != "redfish+http://192.0.2.2:8000/redfish/v1/Systems/worker-1 admin open-sesame" {
		t.Errorf("Metal3 is told %s", got)
	}
	spec := get(w, &corev1.ConfigMap{ObjectMeta: named(vino.Status.ConfigMapRef.Name)}).Data[specKey]
	if !strings.Contains(spec, "10.0.0.0/24") || strings.Contains(spec, "open-sesame") {
		t.Errorf("the ConfigMap holds %s", spec)
	}
	if gates := get(w, &corev1.Pod{ObjectMeta: named("default-lab-a")}).Spec.SchedulingGates; len(gates) > 0 {
		t.Errorf("the pod still has the gates %v", gates)
	}

	before := len(w.store.log)
	w.restart()
	if w.settle(); len(w.store.log) > before {
		t.Errorf("an unchanged reconcile wrote %q", w.store.log[before:])
	}
}

func TestScaleDownHoldsBackWhatIsInUse(t *testing.T) {
	w := newWorld(t, "a")
	vino := w.create(newVino("lab", 4))
	consumed, imaged := bmh("a-worker-2"), bmh("a-worker-3")
	w.edit(consumed, func() { consumed.Spec.ConsumerRef = &metal3.Present{} })
	w.edit(imaged, func() { imaged.Spec.Image, imaged.Spec.Online = &metal3.Present{}, true })

	w.edit(vino, func() { vino.Spec.Nodes[0].Count = 1 })
	w.expectReady(vino, v1.ReasonProgressing, "holding back default-lab-a-worker-2, default-lab-a-worker-3")
	w.expectLeases("10=a 11=a-worker-0 13=a-worker-2 14=a-worker-3")
	w.expectBMHs("a-worker-0 a-worker-2 a-worker-3")
	if keep := get(w, &v1.VinoHost{ObjectMeta: named("a")}).Spec.Keep; len(keep) != 2 || !get(w, imaged).Spec.Online {
		t.Errorf("the agent is to keep %q, and the BareMetalHost is %+v", keep, imaged.Spec)
	}

	w.edit(consumed, func() { consumed.Spec.ConsumerRef = nil })
	w.expectLeases("10=a 11=a-worker-0 14=a-worker-3")
	w.remove(vino)
	w.expectNothingLeft()
}

func TestAMachineInUseKeepsItsDisks(t *testing.T) {
	w := newWorld(t, "a")
	vino, used := w.create(newVino("lab", 2)), bmh("a-worker-1")
	w.edit(used, func() { used.Spec.ConsumerRef = &metal3.Present{} })
	expectDisks := func(drives, want string) {
		t.Helper()
		w.edit(vino, func() { vino.Spec.Nodes[0].DiskDrives = &v1.DiskDrives{Raw: []byte(drives)} })
		var got []string
		for _, m := range get(w, &v1.VinoHost{ObjectMeta: named("a")}).Spec.Machines {
			for _, d := range m.Disks {
				got = append(got, d.Volume)
			}
		}
		if strings.Join(got, " ") != want {
			t.Fatalf("the disks are %q, want %s", got, want)
		}
	}
	expectDisks(`[{"name":"os"},{"name":"a"}]`, "worker-0 worker-0.a worker-1 worker-1.a")
	expectDisks(`[{"name":"os"},{"name":"b"}]`, "worker-0 worker-0.b worker-1 worker-1.a")
	w.expectReady(vino, v1.ReasonProgressing, "holding back the change of disks for default-lab-a-worker-1")

	w.edit(used, func() { used.Spec.ConsumerRef = nil })
	expectDisks(`[{"name":"os"},{"name":"b"}]`, "worker-0 worker-0.b worker-1 worker-1.b")
	w.expectReady(vino, v1.ReasonSucceeded)
}

func TestLeasesOutlastTheMachines(t *testing.T) {
	w := newWorld(t, "a")
	vino := w.create(newVino("lab", 2))
	leaving := bmh("a-worker-1")
	w.edit(leaving, func() { leaving.Finalizers = []string{"metal3"} })
	w.edit(vino, func() { vino.Spec.Nodes[0].Count = 1 })
	w.silent = []string{"a"}
	w.edit(leaving, func() { leaving.Finalizers = nil })
	w.expectBMHs("a-worker-0")
	w.expectLeases("10=a 11=a-worker-0 12=a-worker-1")
	w.silent = nil
	w.settle()
	w.expectLeases("10=a 11=a-worker-0")
}

func TestDeletionOrder(t *testing.T) {
	w := newWorld(t, "a")
	vino, host := w.create(newVino("lab", 1)), bmh("a-worker-0")
	w.edit(host, func() { host.Finalizers, host.Spec.Image = []string{"metal3"}, &metal3.Present{} })
	w.remove(vino)
	w.expectReady(vino, v1.ReasonProgressing, "being deleted", "waiting for Metal3")
	if spec := get(w, &v1.VinoHost{ObjectMeta: named("a")}).Spec; len(spec.Machines) != 1 {
		t.Fatalf("while Metal3 needs the BMC, the agent is told %+v", spec)
	}

	before := len(w.store.log)
	w.edit(host, func() { host.Finalizers = nil })
	w.expectNothingLeft()
	log := w.store.log[before:]
	for _, step := range []string{"delete baremetalhosts", "respecify vinohosts", "respecify ippools", "delete secrets", "delete daemonsets", "delete vino"} {
		i := slices.IndexFunc(log, func(write string) bool { return strings.HasPrefix(write, step) })
		if i < 0 {
			t.Fatalf("%q is out of order in %q", step, w.store.log[before:])
		}
		log = log[i:]
	}
}

func TestSilentHostHoldsNothingUp(t *testing.T) {
	w := newWorld(t, "a", "b")
	w.silent = []string{"a"}
	vino := w.create(newVino("lab", 1))
	w.expectBMHs("b-worker-0")
	w.expectReady(vino, v1.ReasonProgressing, "1 of 2 hosts", "a: waiting for the agent's report")
	w.remove(vino)
	w.expectNothingLeft()
}

func TestFullRangeFailsOnlyTheHostThatDoesNotFit(t *testing.T) {
	w := newWorld(t, "a", "b")
	vino := w.create(newVino("lab", 5))
	w.expectReady(vino, v1.ReasonFailed, "1 of 2 hosts", "b: ", "staticAllocationStop")
	w.expectLeases("10=a 11=a-worker-0 12=a-worker-1 13=a-worker-2 14=a-worker-3 15=a-worker-4")
	w.edit(vino, func() { vino.Spec.Networks[0].StaticAllocationStop = "10.0.0.29" })
	w.expectReady(vino, v1.ReasonSucceeded)
}

func TestVanishedHostKeepsItsLeasesUntilAbandoned(t *testing.T) {
	w := newWorld(t, "a", "b")
	vino := w.create(newVino("lab", 1))
	w.silent = []string{"a"}
	w.remove(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "a"}})
	w.expectReady(vino, v1.ReasonFailed, "annotate vinohost a "+abandonAnnotation)
	w.expectLeases("10=a 11=a-worker-0 12=b 13=b-worker-0")

	for _, name := range []string{"a", "b"} { // b has an agent, so there it has no effect.
		host := &v1.VinoHost{ObjectMeta: named(name)}
		w.edit(host, func() { host.Annotations[abandonAnnotation] = "true" })
	}
	w.expectReady(vino, v1.ReasonSucceeded)
	w.expectLeases("12=b 13=b-worker-0")
}

func TestSecondVinoWaitsForTheNode(t *testing.T) {
	w := newWorld(t, "a")
	first, second := w.create(newVino("lab", 1)), w.create(newVino("next", 1))
	w.expectReady(second, v1.ReasonHostConflict, "belongs to the Vino default/lab")
	if gates := get(w, &corev1.Pod{ObjectMeta: named("default-next-a")}).Spec.SchedulingGates; len(gates) == 0 {
		t.Error("the second Vino's agent may run on the first one's node")
	}
	w.remove(first)
	w.expectReady(second, v1.ReasonSucceeded)
}

func TestRotation(t *testing.T) {
	w := newWorld(t, "a")
	vino := w.create(newVino("lab", 1))
	w.edit(vino, func() { vino.Spec.BMCCredentials = v1.BMCCredentials{Username: "root", Password: "new"} })
	login := get(w, &corev1.Secret{ObjectMeta: named("default-lab-a-worker-0-credentials")}).Data
	hash, named := strings.CutPrefix(string(get(w, &corev1.Secret{ObjectMeta: named("default-lab-htpasswd")}).Data["htpasswd"]), "root:")
	if !named || string(login["password"]) != "new" || bcrypt.CompareHashAndPassword([]byte(strings.TrimSpace(hash)), login["password"]) != nil {
		t.Errorf("Metal3 has %s, and the agents %s", login, hash)
	}
}

func TestInvalidEditChangesNothing(t *testing.T) {
	w := newWorld(t, "a")
	vino := w.create(newVino("lab", 2))
	w.edit(vino, func() { vino.Spec.Nodes[0].Count, vino.Spec.Nodes[0].BootInterfaceName = 1, "missing" })
	w.expectReady(vino, v1.ReasonFailed, "spec.nodes[0].bootInterfaceName")
	w.expectBMHs("a-worker-0 a-worker-1")
	w.remove(vino)
	w.expectNothingLeft()
}

func TestForeignBareMetalHostIsLeftAlone(t *testing.T) {
	w := newWorld(t, "a")
	foreign := bmh("a-worker-0")
	foreign.Spec.BMC.Address = "ipmi://192.0.2.9"
	w.ok(w.Create(t.Context(), foreign))
	vino := w.create(newVino("lab", 2))
	w.expectReady(vino, v1.ReasonFailed, "default-lab-a-worker-0 exists, and is not this Vino's")
	w.expectBMHs("a-worker-0 a-worker-1")
	w.remove(vino)
	if version := foreign.ResourceVersion; get(w, foreign).ResourceVersion != version {
		t.Errorf("it became %+v", foreign)
	}
}

func TestLostPoolIsRebuilt(t *testing.T) {
	w := newWorld(t, "a", "b")
	vino := w.create(newVino("lab", 1))
	w.edit(vino, func() { vino.Spec.Nodes[0].Count = 2 })
	const leases = "10=a 11=a-worker-0 12=b 13=b-worker-0 14=a-worker-1 15=b-worker-1"
	pool := &v1.IPPool{ObjectMeta: named("ippool-10-0-0-0-24")}
	w.remove(pool)
	w.expectLeases(leases)

	get(w, pool).Finalizers = nil
	w.ok(w.Update(t.Context(), pool))
	w.remove(pool)
	w.expectLeases(leases)
	w.expectReady(vino, v1.ReasonSucceeded)
}

func TestDaemonSetStatusCountsOnlyAtItsGeneration(t *testing.T) {
	w := newWorld(t, "a")
	vino := w.create(newVino("lab", 1))
	ds := get(w, &appsv1.DaemonSet{ObjectMeta: named("default-lab")})
	ds.Status.CollisionCount, ds.Status.NumberMisscheduled = new(int32(2)), 3
	ds.Status.Conditions = []appsv1.DaemonSetCondition{{Type: "Odd"}}
	w.ok(w.Status().Update(t.Context(), ds))
	w.runController()
	if s := get(w, vino).Status.DaemonSet; s.CollisionCount != 2 || s.NumberMisscheduled != 3 || len(s.Conditions) != 1 || s.NumberAvailable != 1 {
		t.Errorf("the status is %+v", s)
	}

	vino.Spec.BMC.Port = 8001
	w.ok(w.Update(t.Context(), vino))
	w.runController()
	if w.expectReady(vino, v1.ReasonProgressing, "has not looked at the DaemonSet"); vino.Status.DaemonSet != nil {
		t.Errorf("an old status is shown: %+v", vino.Status.DaemonSet)
	}
}

func TestKilledAgainAndAgain(t *testing.T) {
	for _, lifetime := range []int{1, 2, 3} {
		t.Run(fmt.Sprintf("after %d writes", lifetime), func(t *testing.T) {
			w := newWorld(t, "a")
			w.store.lifetime = lifetime
			vino := w.create(newVino("lab", 1))
			w.expectLeases("10=a 11=a-worker-0")
			w.edit(vino, func() { vino.Spec.Nodes[0].Name = "master" })
			w.expectLeases("10=a 12=a-master-0")
			w.expectBMHs("a-master-0")
			w.expectReady(vino, v1.ReasonSucceeded)
			w.remove(vino)
			w.expectNothingLeft()
		})
	}
}
