package controller

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/crypto/bcrypt"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/util/uuid"
	clienttesting "k8s.io/client-go/testing"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/event"

	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
	"github.com/vino-bmc/vino-bmc/k8s/internal/daemonset"
	"github.com/vino-bmc/vino-bmc/k8s/internal/metal3"
)

const system = "vino-system"

// world is a cluster in memory, in which the two loops, the DaemonSet
// controller and the agents take turns. e2e/cluster has the real ones.
type world struct {
	*testing.T
	client.Client
	store  *store
	limits Limits
	events *events.FakeRecorder
	vinoes *vinoLoop
	hosts  *hostLoop
	// silent lists the nodes whose agents do nothing.
	silent []string
	// losses is what the agents say needs consent.
	losses           []v1.DiskLoss
	givenCertificate bool
}

func newWorld(t *testing.T, nodes ...string) *world {
	t.Parallel()
	scheme, err := newScheme()
	if err != nil {
		t.Fatal(err)
	}
	w := &world{T: t, events: events.NewFakeRecorder(1000)}
	w.store = &store{ObjectTracker: clienttesting.NewObjectTracker(scheme, serializer.NewCodecFactory(scheme).UniversalDecoder())}
	w.Client = fake.NewClientBuilder().WithScheme(scheme).WithObjectTracker(w.store).
		WithStatusSubresource(&v1.Vino{}, &v1.VinoHost{}).
		WithIndex(&corev1.Secret{}, familyIndex, objectFamily).
		WithIndex(&metal3.BareMetalHost{}, familyIndex, objectFamily).
		Build()
	w.store.deleted = func(obj runtime.Object) {
		if host, ok := obj.(*metal3.BareMetalHost); ok {
			w.hosts.departures.observe(event.DeleteEvent{Object: host})
		}
	}
	for i, name := range nodes {
		w.ok(w.Create(t.Context(), &corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"lab": "lab"}},
			Status:     corev1.NodeStatus{Addresses: []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: fmt.Sprint("192.0.2.", i+1)}}},
		}))
	}
	w.restart()
	return w
}

// restart replaces the controller by one that knows nothing.
func (w *world) restart() {
	k, b := &kube{Client: w.Client, live: w.Client, events: w.events, namespace: system}, newAssignments()
	compiler := newCompiler(k, w.Client, Options{AgentImage: "agent", Limits: w.limits})
	w.vinoes = &vinoLoop{kube: k, assignments: b, poolStore: &poolStore{kube: k}, compiler: compiler}
	w.hosts = &hostLoop{kube: k, assignments: b, watchingMetal3: true}
}

// settle takes turns until two in a row have written nothing.
func (w *world) settle() {
	w.Helper()
	for turn, quiet := 0, 0; quiet < 2; turn++ {
		if turn > 50 {
			w.Fatalf("the writes do not end: %v", w.store.log[len(w.store.log)-10:])
		}
		before := len(w.store.log)
		w.runController()
		w.runDaemonSets()
		w.runAgents()
		if quiet++; len(w.store.log) > before {
			quiet = 0
		}
	}
}

// runController ignores errors, as the real loops only try again.
func (w *world) runController() {
	w.store.controllerAtWork = true
	for _, vino := range list(w, &v1.VinoList{}).Items {
		_, _ = w.vinoes.Reconcile(w.Context(), owner{Name: vino.Name, Namespace: vino.Namespace})
	}
	for _, host := range list(w, &v1.VinoHostList{}).Items {
		_, _ = w.hosts.Reconcile(w.Context(), host.Name)
	}
	if w.store.controllerAtWork = false; w.store.killed {
		w.store.killed, w.store.used = false, 0
		w.restart()
	}
}

// runDaemonSets gives each selected node a pod that is ready.
func (w *world) runDaemonSets() {
	for _, ds := range list(w, &appsv1.DaemonSetList{}).Items {
		var n int32
		for _, node := range list(w, &corev1.NodeList{}).Items {
			pod := &corev1.Pod{ObjectMeta: named(ds.Name + "-" + node.Name), Spec: ds.Spec.Template.Spec}
			pod.Labels, pod.Spec.NodeName = ds.Spec.Template.Labels, node.Name
			pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
			if !labels.SelectorFromSet(pod.Spec.NodeSelector).Matches(labels.Set(node.Labels)) {
				w.ok(client.IgnoreNotFound(w.Delete(w.Context(), pod)))
			} else if n++; !w.exists(pod) {
				w.ok(w.Create(w.Context(), pod))
			}
		}
		status := appsv1.DaemonSetStatus{
			ObservedGeneration: ds.Generation, DesiredNumberScheduled: n, CurrentNumberScheduled: n, UpdatedNumberScheduled: n, NumberAvailable: n,
		}
		if !equality.Semantic.DeepEqual(ds.Status, status) {
			ds.Status = status
			w.ok(w.Status().Update(w.Context(), &ds))
		}
	}
}

// runAgents reports each spec as done.
func (w *world) runAgents() {
	for _, host := range list(w, &v1.VinoHostList{}).Items {
		if host.Spec.Action == v1.ActionWait || host.Status.ObservedGeneration == host.Generation || slices.Contains(w.silent, host.Name) {
			continue
		}
		host.Status = v1.VinoHostStatus{ObservedGeneration: host.Generation, GivenCertificate: w.givenCertificate}
		if !host.Spec.DestroyDisks {
			host.Status.AwaitingConsent = w.losses
		}
		meta.SetStatusCondition(&host.Status.Conditions, metav1.Condition{
			Type: v1.ConditionReady, Status: metav1.ConditionTrue, Reason: v1.ReasonSucceeded, ObservedGeneration: host.Generation,
		})
		for _, name := range machineNames(host.Spec.HostSpec) {
			host.Status.Machines = append(host.Status.Machines, v1.MachineStatus{Name: name, Ready: true, VerifiesTLS: true})
		}
		w.ok(w.Status().Update(w.Context(), &host))
	}
}

// store adds what the fake client lacks: UIDs, generations, a log of writes
// and a way to stop the controller in the middle of a pass.
type store struct {
	clienttesting.ObjectTracker
	log []string
	// deleted stands in for a watch.
	deleted func(runtime.Object)
	// lifetime, if set, is the number of writes that each controller gets.
	lifetime, used           int
	controllerAtWork, killed bool
}

func (s *store) write(verb, resource, name string, do func() error) error {
	if s.killed {
		return errors.New("the controller was killed")
	}
	if err := do(); err != nil {
		return err
	}
	s.log = append(s.log, verb+" "+resource+" "+name)
	if s.controllerAtWork {
		s.used++
		s.killed = s.used == s.lifetime
	}
	return nil
}

func (s *store) Create(r schema.GroupVersionResource, obj runtime.Object, ns string, _ ...metav1.CreateOptions) error {
	o := obj.(client.Object)
	o.SetUID(uuid.NewUUID())
	o.SetGeneration(1)
	return s.write("create", r.Resource, o.GetName(), func() error { return s.ObjectTracker.Create(r, obj, ns) })
}

func (s *store) Update(r schema.GroupVersionResource, obj runtime.Object, ns string, _ ...metav1.UpdateOptions) error {
	o, verb := obj.(client.Object), "update"
	old, err := s.Get(r, ns, o.GetName())
	if err != nil {
		return err
	}
	spec := func(obj runtime.Object) reflect.Value { return reflect.ValueOf(obj).Elem().FieldByName("Spec") }
	if spec(obj).IsValid() && !equality.Semantic.DeepEqual(spec(old).Interface(), spec(obj).Interface()) {
		o.SetGeneration(o.GetGeneration() + 1)
		verb = "respecify"
	}
	return s.write(verb, r.Resource, o.GetName(), func() error { return s.ObjectTracker.Update(r, obj, ns) })
}

func (s *store) Patch(r schema.GroupVersionResource, obj runtime.Object, ns string, _ ...metav1.PatchOptions) error {
	return s.Update(r, obj, ns)
}

func (s *store) Delete(r schema.GroupVersionResource, ns, name string, _ ...metav1.DeleteOptions) error {
	return s.write("delete", r.Resource, name, func() error {
		obj, err := s.Get(r, ns, name)
		if err != nil {
			return err
		}
		s.deleted(obj)
		return s.ObjectTracker.Delete(r, ns, name)
	})
}

func (w *world) ok(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: system, Name: name} }

func list[L client.ObjectList](w *world, into L) L {
	w.Helper()
	w.ok(w.List(context.Background(), into))
	return into
}

// exists also refreshes obj.
func (w *world) exists(obj client.Object) bool {
	w.Helper()
	err := w.Get(w.Context(), client.ObjectKeyFromObject(obj), obj)
	w.ok(client.IgnoreNotFound(err))
	return !apierrors.IsNotFound(err)
}

func get[T client.Object](w *world, obj T) T {
	w.Helper()
	w.ok(w.Get(w.Context(), client.ObjectKeyFromObject(obj), obj))
	return obj
}

// edit changes the latest version of obj, and lets the cluster settle.
func (w *world) edit(obj client.Object, change func()) {
	w.Helper()
	get(w, obj)
	change()
	w.ok(w.Update(w.Context(), obj))
	w.settle()
}

func (w *world) remove(obj client.Object) {
	w.Helper()
	w.ok(w.Delete(w.Context(), get(w, obj)))
	w.settle()
}

func newVino(name string, workers int) *v1.Vino {
	return &v1.Vino{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name},
		Spec: v1.VinoSpec{
			NodeSelector:   &v1.NodeSelector{MatchLabels: map[string]string{"lab": "lab"}},
			BMCCredentials: v1.BMCCredentials{Username: "admin", Password: "open-sesame"},
			Networks:       []v1.Network{{Name: "pxe", Subnet: "10.0.0.0/24", StaticAllocationStart: "10.0.0.10", StaticAllocationStop: "10.0.0.19"}},
			Nodes:          []v1.NodeSet{{Name: "worker", Count: workers, NetworkInterfaces: []v1.NetworkInterface{{Network: "pxe"}}}},
		},
	}
}

// create adds a Vino, and a cheap hash of its password to spare the tests a dear one.
func (w *world) create(vino *v1.Vino) *v1.Vino {
	w.Helper()
	hash, err := bcrypt.GenerateFromPassword([]byte(vino.Spec.BMCCredentials.Password), bcrypt.MinCost)
	w.ok(err)
	o := owner{Name: vino.Name, Namespace: vino.Namespace}
	w.ok(w.Create(w.Context(), &corev1.Secret{
		ObjectMeta: w.vinoes.meta(o, o.authSecret()), Data: map[string][]byte{daemonset.AuthKey: fmt.Appendf(nil, "admin:%s\n", hash)},
	}))
	w.ok(w.Create(w.Context(), vino))
	w.settle()
	return vino
}

func bmh(name string) *metal3.BareMetalHost {
	return &metal3.BareMetalHost{ObjectMeta: named("default-lab-" + name)}
}

// expectReady checks the reason of the Ready condition, and parts of its message.
func (w *world) expectReady(vino *v1.Vino, reason string, texts ...string) {
	w.Helper()
	ready := meta.FindStatusCondition(get(w, vino).Status.Conditions, v1.ConditionReady)
	if ready == nil || ready.Reason != reason || slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(ready.Message, text) }) {
		w.Fatalf("Ready is %v, want %s with %q", ready, reason, texts)
	}
}

// expectLeases checks all leases, written as the last byte of the address, "="
// and the owner without the Vino's and the network's name.
func (w *world) expectLeases(want string) {
	w.Helper()
	short := strings.NewReplacer("10.0.0.", "", "default-lab-", "", "/pxe", "")
	var got []string
	for _, pool := range list(w, &v1.IPPoolList{}).Items {
		for _, lease := range pool.Spec.AllocatedIPs {
			got = append(got, short.Replace(lease.IP+"="+lease.AllocatedTo))
		}
	}
	if slices.Sort(got); strings.Join(got, " ") != want {
		w.Fatalf("the leases are %q, want %q", strings.Join(got, " "), want)
	}
}

// expectBMHs checks the names of all BareMetalHosts, without the Vino's.
func (w *world) expectBMHs(want string) {
	w.Helper()
	var got []string
	for _, host := range list(w, &metal3.BareMetalHostList{}).Items {
		got = append(got, strings.TrimPrefix(host.Name, "default-lab-"))
	}
	if slices.Sort(got); strings.Join(got, " ") != want {
		w.Fatalf("the BareMetalHosts are %q, want %q", got, want)
	}
}

func (w *world) expectNothingLeft() {
	w.Helper()
	w.expectLeases("")
	w.expectBMHs("")
	for _, kind := range []client.ObjectList{&v1.VinoList{}, &v1.VinoHostList{}, &corev1.SecretList{}, &corev1.ConfigMapList{}, &appsv1.DaemonSetList{}} {
		if meta.LenList(list(w, kind)) > 0 {
			w.Errorf("a %T is left: %v", kind, kind)
		}
	}
}
