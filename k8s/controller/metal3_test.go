package controller

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/source"

	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
	"github.com/vino-bmc/vino-bmc/k8s/internal/metal3"
)

func (w *world) expect(what string, got, want any) {
	w.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		w.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

// report sets a BareMetalHost's status, as Metal3 would.
func (w *world) report(host *metal3.BareMetalHost, state, operational string) {
	w.Helper()
	w.edit(host, func() {
		host.Finalizers = []string{"metal3"}
		host.Status = metal3.Status{OperationalStatus: operational, Provisioning: metal3.Provisioning{State: state}}
	})
}

func (w *world) detachRequest(host *metal3.BareMetalHost) string {
	return get(w, &metal3.BareMetalHost{ObjectMeta: named(host.Name)}).Annotations[metal3.DetachedAnnotation]
}

func TestConsentCoversOneGeneration(t *testing.T) {
	w := newWorld(t, "a")
	vino := w.create(newVino("lab", 3))
	w.losses = []v1.DiskLoss{{Machine: "worker-2", Removal: true, Disks: []string{"/pool/worker-2"}}}
	w.edit(vino, func() { vino.Spec.Nodes[0].Count = 1 })
	w.expectReady(vino, v1.ReasonFailed, "destroys /pool/worker-2", "kubectl -n default annotate --overwrite vino lab "+destroyAnnotation)
	w.expectBMHs("a-worker-0 a-worker-2")

	token := regexp.MustCompile(`=(\S+)$`).FindStringSubmatch(meta.FindStatusCondition(vino.Status.Conditions, v1.ConditionReady).Message)[1]
	w.edit(vino, func() { vino.Annotations = map[string]string{destroyAnnotation: token} })
	w.expectReady(vino, v1.ReasonSucceeded)
	w.expectLeases("10=a 11=a-worker-0")

	w.losses = []v1.DiskLoss{{Machine: "worker-0", Removal: true, Disks: []string{"/pool/worker-0"}}}
	w.edit(vino, func() { vino.Spec.Nodes[0].Count = 0 })
	w.expectReady(vino, v1.ReasonFailed, "destroys /pool/worker-0")
	w.expectBMHs("a-worker-0")
}

func TestABareMetalHostStaysUntilTheAgentHasLooked(t *testing.T) {
	w := newWorld(t, "a")
	vino := w.create(newVino("lab", 2))
	w.silent = []string{"a"}
	w.edit(vino, func() { vino.Spec.Nodes[0].Count = 1 })
	w.expectBMHs("a-worker-0 a-worker-1")
}

func TestAMissingBareMetalHostMayLiveElsewhere(t *testing.T) {
	for name, vanish := range map[string]func(*world, *metal3.BareMetalHost){
		"moved while idle": func(w *world, host *metal3.BareMetalHost) {
			w.edit(host, func() { host.Annotations = map[string]string{metal3.MoveAnnotation: ""} })
			w.remove(host)
		},
		"deleted in use": func(w *world, host *metal3.BareMetalHost) {
			w.edit(host, func() { host.Spec.Image = &metal3.Present{} })
			w.remove(host)
		},
		"unseen": func(w *world, host *metal3.BareMetalHost) {
			w.ok(w.Delete(w.Context(), host))
			w.restart()
			w.settle()
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "a")
			vino, node := w.create(newVino("lab", 2)), &v1.VinoHost{ObjectMeta: named("a")}
			w.remove(bmh("a-worker-0")) // An idle one comes back.
			vanish(w, bmh("a-worker-1"))
			w.remove(node)
			w.restart()
			w.settle()
			w.expectBMHs("a-worker-0")
			w.expectReady(vino, v1.ReasonProgressing, "annotate vinohost a "+reclaimAnnotation+"=worker-1")

			w.edit(vino, func() { vino.Spec.Nodes[0].Count = 1 })
			w.expect("the kept machines", get(w, node).Spec.Keep, "[worker-1]")
			w.expectLeases("10=a 11=a-worker-0 12=a-worker-1")

			w.edit(vino, func() { vino.Spec.Nodes[0].Count = 2 })
			w.edit(node, func() { node.Annotations[reclaimAnnotation] = "worker-1" })
			w.expectReady(vino, v1.ReasonSucceeded)
			vanish(w, bmh("a-worker-1"))
			w.expectBMHs("a-worker-0")
			w.remove(vino)
			w.expectNothingLeft()
		})
	}
}

func TestAFieldIsWrittenOnlyWhenTheVinoChangesIt(t *testing.T) {
	w := newWorld(t, "a")
	vino, host := w.create(newVino("lab", 1)), bmh("a-worker-0")
	expect := func(want string) {
		t.Helper()
		s := get(w, bmh("a-worker-0")).Spec
		w.expect("the fields", fmt.Sprint(s.BootMode, " ", s.RootDeviceHints.DeviceName, s.RootDeviceHints.Model, " ", s.NetworkData.Name), want)
	}
	w.edit(host, func() {
		host.Spec.BootMode, host.Spec.RootDeviceHints, host.Spec.NetworkData.Name = v1.BootUEFI, &metal3.RootDeviceHints{Model: "fast"}, "mine"
	})
	expect("UEFI fast mine")
	w.edit(host, func() { host.Annotations, host.Spec.Image = nil, &metal3.Present{} }) // as made without a record
	w.edit(vino, func() { vino.Spec.Nodes[0].RootDeviceName = "/dev/sda" })
	expect("UEFI fast mine")
	w.edit(host, func() { host.Spec.Image = nil })
	expect("UEFI /dev/sda mine")

	w.edit(host, func() { host.Spec.RootDeviceHints = nil })
	w.expect("the hints of a host with RAID", get(w, bmh("a-worker-0")).Spec.RootDeviceHints, nil)
}

func TestTheRamdiskGetsNetworkDataWithoutDHCP(t *testing.T) {
	w := newWorld(t, "a")
	vino := newVino("lab", 1)
	vino.Spec.BMC.Driver = v1.DriverVirtualMedia
	w.create(vino)
	name := func() string { return get(w, bmh("a-worker-0")).Spec.PreprovisioningNetworkDataName }
	w.expect("without DHCP", name(), "default-lab-a-worker-0-network-data")

	w.ok(w.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: named("netplan"), Data: map[string]string{"template": "version: 2"}}))
	w.edit(vino, func() { vino.Spec.Nodes[0].NetworkDataTemplate = v1.NamespacedName{Namespace: system, Name: "netplan"} })
	w.expect("in a format that Ironic refuses", name(), "")

	w.edit(vino, func() {
		vino.Spec.Nodes[0].NetworkDataTemplate = v1.NamespacedName{}
		vino.Spec.Networks[0].DHCPAllocationStart, vino.Spec.Networks[0].DHCPAllocationStop = "10.0.0.128", "10.0.0.191"
	})
	w.expectReady(vino, v1.ReasonSucceeded)
	w.expect("with DHCP", name(), "")
}

func TestTheBMCChangesWhileDetached(t *testing.T) {
	w := newWorld(t, "a")
	vino := w.create(newVino("lab", 3))
	deployed, theirs, stuck := bmh("a-worker-0"), bmh("a-worker-1"), bmh("a-worker-2")
	w.edit(theirs, func() { theirs.Annotations[metal3.DetachedAnnotation] = "" })
	w.edit(stuck, func() { stuck.Spec.Image = &metal3.Present{} })
	w.report(deployed, "provisioned", "OK")
	w.report(theirs, "available", "detached")
	w.report(stuck, "provisioning", "error")

	w.edit(vino, func() { vino.Spec.BMC.Port, vino.Spec.BMC.TLS, vino.Spec.Nodes[0].Count = 8443, true, 2 })
	w.expect("the requests", []string{w.detachRequest(deployed), w.detachRequest(stuck)}, []string{gentleDetach, forceDetach})
	w.expect("the address before Metal3 has acted", get(w, deployed).Spec.BMC.Address, "redfish+http://192.0.2.1:8000/redfish/v1/Systems/worker-0")

	w.report(deployed, "provisioned", "detached")
	w.report(stuck, "provisioning", "detached")
	for i, attached := range []bool{true, false, true} {
		host := get(w, bmh(fmt.Sprint("a-worker-", i)))
		_, detached := host.Annotations[metal3.DetachedAnnotation]
		w.expect(host.Name, fmt.Sprintln(host.Spec.BMC.Address, !detached),
			fmt.Sprintln(fmt.Sprint("redfish+https://192.0.2.1:8443/redfish/v1/Systems/worker-", i), attached))
	}
}

func TestVerificationIsTurnedOnOnlyByTheVino(t *testing.T) {
	w := newWorld(t, "a")
	vino := newVino("lab", 1)
	vino.Spec.BMC.TLS = true
	w.create(vino)
	skips := func(name string) bool { return get(w, bmh(name)).Spec.BMC.DisableCertificateVerification }
	w.expect("with a self-signed certificate", skips("a-worker-0"), true)

	w.givenCertificate = true
	w.edit(vino, func() { vino.Spec.Nodes[0].Count = 2 })
	w.expect("the old and the new host", []bool{skips("a-worker-0"), skips("a-worker-1")}, []bool{true, false})
	for _, says := range []bool{false, true} {
		w.edit(vino, func() { vino.Spec.BMC.DisableCertificateVerification = &says })
		w.expect("when the Vino decides", []bool{skips("a-worker-0"), skips("a-worker-1")}, []bool{says, says})
	}
}

func TestAHostWithoutABMCIsDetachedBeforeItIsDeleted(t *testing.T) {
	w := newWorld(t, "a")
	w.create(newVino("lab", 2))
	idle, used, node := bmh("a-worker-0"), bmh("a-worker-1"), &v1.VinoHost{ObjectMeta: named("a")}
	w.edit(used, func() { used.Spec.Image = &metal3.Present{} })
	w.report(idle, "available", "OK")
	w.report(used, "provisioned", "OK")
	w.ok(w.Delete(t.Context(), &corev1.Pod{ObjectMeta: named("default-lab-a")}))
	w.remove(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "a"}})
	w.expect("the requests", []string{w.detachRequest(idle), w.detachRequest(used)}, []string{forceDetach, ""})

	w.edit(node, func() { node.Annotations[abandonAnnotation] = "true" })
	for _, host := range []*metal3.BareMetalHost{idle, used} {
		w.expect("the request", w.detachRequest(host), forceDetach)
		w.expect("deleted while attached", get(w, host).DeletionTimestamp != nil, false)
		w.report(host, host.Status.Provisioning.State, "detached")
		w.expect("deleted once detached", get(w, host).DeletionTimestamp != nil, true)
	}
}

func TestOnlyANewVinoClaimsTheAgentsState(t *testing.T) {
	for _, name := range []string{"new", "stored"} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "a")
			var vino *v1.Vino
			want := ""
			if name == "new" {
				vino = w.create(newVino("lab", 2))
				want = string(vino.UID)
			} else {
				vino = w.loadStored()
			}
			w.edit(vino, func() { vino.Spec.Nodes[0].Count = 3 })
			env := map[string]string{}
			for _, v := range get(w, &appsv1.DaemonSet{ObjectMeta: named("default-lab")}).Spec.Template.Spec.Containers[0].Env {
				env[v.Name] = v.Value
			}
			w.expect("the mark of the agents' state", env["VINO_BMC_STATE_OWNER"], want)
			w.expect("the mark in the status", get(w, vino).Status.StateOwner, want)
			w.expect("the Vino that they serve", env["VINO_BMC_VINO"], "default/lab")
		})
	}
}

// flakyWatch fails the first watch, and like the real cache any second index.
type flakyWatch struct {
	cache.Cache
	controller.TypedController[string]
	indexes, watches int
}

func (f *flakyWatch) Start(context.Context) error { return nil }

func (f *flakyWatch) IndexField(context.Context, client.Object, string, client.IndexerFunc) error {
	if f.indexes++; f.indexes > 1 {
		return errors.New("indexer conflict")
	}
	return nil
}

func (f *flakyWatch) Watch(source.TypedSource[string]) error {
	if f.watches++; f.watches == 1 {
		return errors.New("cannot watch")
	}
	return nil
}

func TestAFailedWatchIsRetried(t *testing.T) {
	w, flaky := newWorld(t, "a"), &flakyWatch{}
	w.hosts.watchingMetal3, w.hosts.cache, w.hosts.controller = false, flaky, flaky
	w.expectReady(w.create(newVino("lab", 1)), v1.ReasonSucceeded)
	w.expect("the attempts", flaky.watches, 2)
}
