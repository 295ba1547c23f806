//go:build e2e

package cluster_test

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
)

// password begins every password in these tests.
const password = "open-sesame-"

func holdsPassword(text string) bool {
	return strings.Contains(text, password) || strings.Contains(text, base64.StdEncoding.EncodeToString([]byte(password)))
}

// lab is a Vino of a test.
type lab struct {
	v1.Vino
	t testing.TB
}

// newLab returns a Vino for the nodes that have the label lab=<name>, with
// workers on one routed network.
func (k *kubelet) newLab(name string, workers int) *lab {
	return &lab{t: k.t, Vino: v1.Vino{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name},
		Spec: v1.VinoSpec{
			NodeSelector:   &v1.NodeSelector{MatchLabels: map[string]string{"lab": name}},
			BMCCredentials: v1.BMCCredentials{Username: "admin", Password: password + name},
			BMC:            v1.BMC{Port: k.port},
			Networks: []v1.Network{{
				Name: "pxe", Subnet: "10.1.2.0/16",
				StaticAllocationStart: "10.1.0.10", StaticAllocationStop: "10.1.99.255",
				DHCPAllocationStart: "10.1.100.0", DHCPAllocationStop: "10.1.199.255",
			}},
			Nodes: []v1.NodeSet{{
				Name: "worker", Count: workers,
				Resources:         v1.Resources{Memory: new(intstr.FromString("64Mi")), RootSize: 1},
				NetworkInterfaces: []v1.NetworkInterface{{Name: "eth0", Network: "pxe"}},
			}},
		},
	}}
}

// pool is the IPPool of a lab from newLab.
const pool = "ippool-10-1-2-0-16"

func (l *lab) create() *lab {
	l.t.Helper()
	must(l.t, api.Create(l.t.Context(), &l.Vino))
	l.t.Cleanup(func() {
		if l.t.Failed() {
			out, _ := tryKubectl("describe", "vino", "-n", l.Namespace, l.Name)
			_, status, _ := strings.Cut(out, "\nStatus:")
			l.t.Logf("the status of %s:%s", l.Name, status)
		}
	})
	return l
}

func (l *lab) edit(change func(*v1.VinoSpec)) {
	l.t.Helper()
	edit(l.t, &l.Vino, func() { change(&l.Spec) })
}

func (l *lab) prefix() string { return l.Namespace + "-" + l.Name }

func (l *lab) refresh() error {
	l.Vino = v1.Vino{ObjectMeta: metav1.ObjectMeta{Namespace: l.Namespace, Name: l.Name}}
	return read(&l.Vino)
}

// condition returns one about the current generation, or an empty one.
func (l *lab) condition(kind string) metav1.Condition {
	if c := meta.FindStatusCondition(l.Status.Conditions, kind); c != nil && c.ObservedGeneration == l.Generation {
		return *c
	}
	return metav1.Condition{}
}

// ready checks that the lab is up, with that many BareMetalHosts.
func (l *lab) ready(bmhs int) error {
	err := l.refresh()
	ready := l.condition(v1.ConditionReady)
	return cmp.Or(err,
		unless(ready.Status == metav1.ConditionTrue, "%s is not ready: %s", l.Name, ready.Message),
		unless(l.Status.BareMetalHosts == bmhs, "%s has %d BareMetalHosts, want %d", l.Name, l.Status.BareMetalHosts, bmhs))
}

func (l *lab) awaitReady(bmhs int) {
	l.t.Helper()
	await(l.t, func() error { return l.ready(bmhs) })
}

// awaitMessage waits until the Ready condition has all the texts.
func (l *lab) awaitMessage(texts ...string) {
	l.t.Helper()
	await(l.t, func() error { return cmp.Or(l.refresh(), contains(l.condition(v1.ConditionReady).Message, texts...)) })
}

func contains(whole string, texts ...string) error {
	for _, text := range texts {
		if !strings.Contains(whole, text) {
			return fmt.Errorf("%q is not in: %s", text, whole)
		}
	}
	return nil
}

func (l *lab) awaitEvent(reason, text string) {
	l.t.Helper()
	await(l.t, func() error {
		var events corev1.EventList
		err := api.List(l.t.Context(), &events, client.MatchingFields{"involvedObject.uid": string(l.UID), "reason": reason})
		found := slices.ContainsFunc(events.Items, func(e corev1.Event) bool { return strings.Contains(e.Message, text) })
		return cmp.Or(err, unless(found, "%s has no event %s with %q", l.Name, reason, text))
	})
}

func (l *lab) delete() {
	l.t.Helper()
	must(l.t, api.Delete(l.t.Context(), &l.Vino))
}

func gone(obj client.Object) error {
	err := read(obj)
	if apierrors.IsNotFound(err) {
		return nil
	}
	return cmp.Or(err, fmt.Errorf("the %T %s still exists", obj, obj.GetName()))
}

// awaitGone waits for the Vino to go, and checks that it has left nothing.
func (l *lab) awaitGone() {
	l.t.Helper()
	await(l.t, func() error { return gone(&l.Vino) })
	for _, obj := range list(l.t, created...) {
		if strings.HasPrefix(obj.Name, l.prefix()) || obj.Labels["vino.airshipit.org/cr-name"] == l.Name {
			l.t.Errorf("the %s %s is left", obj.Kind, obj.Name)
		}
	}
	for owner := range leases(l.t) {
		if strings.HasPrefix(owner, l.prefix()) {
			l.t.Errorf("the lease of %s is left", owner)
		}
	}
}

// created lists the kinds that the controller creates.
var created = []metav1.TypeMeta{
	{APIVersion: "apps/v1", Kind: "DaemonSet"},
	{APIVersion: "metal3.io/v1alpha1", Kind: "BareMetalHost"},
	{APIVersion: v1.GroupVersion.String(), Kind: "VinoHost"},
	{APIVersion: v1.GroupVersion.String(), Kind: "IPPool"},
	{APIVersion: "v1", Kind: "Secret"},
	{APIVersion: "v1", Kind: "ConfigMap"},
}

func list(t testing.TB, kinds ...metav1.TypeMeta) (objects []metav1.PartialObjectMetadata) {
	t.Helper()
	for _, kind := range kinds {
		found := metav1.PartialObjectMetadataList{TypeMeta: kind}
		must(t, api.List(context.Background(), &found))
		objects = append(objects, found.Items...)
	}
	return slices.DeleteFunc(objects, func(o metav1.PartialObjectMetadata) bool { return o.Namespace == "kube-system" })
}

// sweep removes by force all that a test has left, once its controller has stopped.
func sweep(t testing.TB) {
	ctx := context.Background()
	var group errgroup.Group
	group.SetLimit(16)
	release := client.RawPatch(types.MergePatchType, []byte(`{"metadata": {"finalizers": null}}`))
	for _, obj := range list(t, append(created, metav1.TypeMeta{APIVersion: v1.GroupVersion.String(), Kind: "Vino"})...) {
		group.Go(func() (err error) {
			if len(obj.Finalizers) > 0 {
				err = client.IgnoreNotFound(api.Patch(ctx, obj.DeepCopy(), release))
			}
			return cmp.Or(err, client.IgnoreNotFound(api.Delete(ctx, &obj)))
		})
	}
	must(t, group.Wait())
}

// leases returns those of all pools, by owner.
func leases(t testing.TB) map[string]v1.AllocatedIP {
	t.Helper()
	var pools v1.IPPoolList
	must(t, api.List(t.Context(), &pools))
	found := map[string]v1.AllocatedIP{}
	for _, pool := range pools.Items {
		for _, lease := range pool.Spec.AllocatedIPs {
			found[lease.AllocatedTo] = lease
		}
	}
	return found
}

func vinoHost(name string) *v1.VinoHost { return &v1.VinoHost{ObjectMeta: named(name)} }

func secret(name string) *corev1.Secret { return &corev1.Secret{ObjectMeta: named(name)} }

func (l *lab) daemonSet() *appsv1.DaemonSet { return &appsv1.DaemonSet{ObjectMeta: named(l.prefix())} }

func machinesOn(t testing.TB, node string) (names []string) {
	t.Helper()
	for _, m := range get(t, vinoHost(node)).Status.Machines {
		names = append(names, m.Name)
	}
	slices.Sort(names)
	return names
}

// assertNoPassword looks in every kind that vino-bmc writes but Secrets, and in
// the Vino's status. Its spec is the user's.
func (l *lab) assertNoPassword() {
	l.t.Helper()
	const kinds = "configmaps,daemonsets,controllerrevisions,pods,nodes,events,vinohosts,ippools,baremetalhosts"
	for line := range strings.Lines(kubectl(l.t, "get", kinds, "-A", "-o", "yaml") + fmt.Sprint(l.Status)) {
		if holdsPassword(line) {
			l.t.Errorf("the password is in %s", line)
		}
	}
}
