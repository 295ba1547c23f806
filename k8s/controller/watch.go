package controller

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/vino-bmc/vino-bmc/internal/vino/plan"
	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
)

const (
	vinoWorkers = 4
	hostWorkers = 8
	// batchDelay gathers the changes of many hosts into one pass over their
	// Vino, and so into one write of each IPPool.
	batchDelay = 250 * time.Millisecond
	// familyIndex finds VinoHosts, BareMetalHosts and Secrets by [families].
	familyIndex = "family"
)

// cacheOptions keeps the cache to what the controller wrote, and to what it
// needs of Vinoes and nodes.
func cacheOptions(namespace string) cache.Options {
	labelled, _ := labels.Parse(nameLabel) // a constant
	return cache.Options{
		DefaultNamespaces: map[string]cache.Config{namespace: {}},
		DefaultTransform:  cache.TransformStripManagedFields(),
		ByObject: map[client.Object]cache.ByObject{
			&v1.Vino{}:          {Namespaces: map[string]cache.Config{cache.AllNamespaces: {}}},
			&corev1.Node{}:      {Transform: trimNode},
			&corev1.Secret{}:    {Label: labelled},
			&corev1.ConfigMap{}: {Label: labelled},
			&corev1.Pod{}:       {Label: labelled},
		},
	}
}

func trimNode(obj any) (any, error) {
	if node, ok := obj.(*corev1.Node); ok {
		node.ManagedFields, node.Status = nil, corev1.NodeStatus{Addresses: node.Status.Addresses}
	}
	return obj, nil
}

// newVersionCache returns a cache of nothing but the names and versions of all
// Secrets and ConfigMaps, which is enough to notice an edit.
func newVersionCache(mgr manager.Manager) (cache.Cache, error) {
	versions, err := cache.New(mgr.GetConfig(), cache.Options{
		HTTPClient: mgr.GetHTTPClient(), Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper(),
		DefaultTransform: func(obj any) (any, error) {
			if m, ok := obj.(*metav1.PartialObjectMetadata); ok {
				m.ObjectMeta = metav1.ObjectMeta{Name: m.Name, Namespace: m.Namespace, ResourceVersion: m.ResourceVersion}
			}
			return obj, nil
		},
	})
	if err != nil {
		return nil, err
	}
	return versions, mgr.Add(versions)
}

func metadataOf(version schema.GroupVersion, kind string) *metav1.PartialObjectMetadata {
	return &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: version.String(), Kind: kind}}
}

func addLoops(ctx context.Context, mgr manager.Manager, o Options) error {
	versions, err := newVersionCache(mgr)
	if err != nil {
		return err
	}
	k := &kube{Client: mgr.GetClient(), live: mgr.GetAPIReader(), events: mgr.GetEventRecorder("vino-controller"), namespace: o.Namespace}
	b := newAssignments()
	vinoes := &vinoLoop{kube: k, assignments: b, poolStore: &poolStore{kube: k}, compiler: newCompiler(k, versions, o)}
	hosts := &hostLoop{kube: k, assignments: b, cache: mgr.GetCache()}
	return errors.Join(vinoes.start(mgr, versions), hosts.start(ctx, mgr))
}

func (l *vinoLoop) start(mgr manager.Manager, versions cache.Cache) error {
	c, err := controller.NewTyped("vino", mgr, controller.TypedOptions[owner]{
		Reconciler: l, MaxConcurrentReconciles: vinoWorkers, RateLimiter: backoff[owner](),
	})
	if err != nil {
		return err
	}
	self := func(_ context.Context, vino client.Object) []owner {
		return []owner{{Name: vino.GetName(), Namespace: vino.GetNamespace()}}
	}
	labelled := func(_ context.Context, obj client.Object) []owner {
		if o := ownerOf(obj); o.Name != "" {
			return []owner{o}
		}
		return nil
	}
	all := func(context.Context, client.Object) []owner { return l.compiler.vinoes() }
	readers := func(kind string) handler.TypedMapFunc[client.Object, owner] {
		return func(_ context.Context, obj client.Object) []owner {
			return l.compiler.readers(reference{kind, client.ObjectKeyFromObject(obj)})
		}
	}
	authSecret := predicate.NewPredicateFuncs(func(s client.Object) bool { return s.GetName() == ownerOf(s).authSecret() })
	objects := mgr.GetCache()
	return errors.Join(
		c.Watch(watch(objects, &v1.Vino{}, 0, self, predicate.GenerationChangedPredicate{})),
		c.Watch(watch(objects, &v1.Vino{}, batchDelay, self)),
		c.Watch(watch(objects, &appsv1.DaemonSet{}, batchDelay, labelled)),
		c.Watch(watch(objects, &corev1.Pod{}, batchDelay, labelled)),
		c.Watch(watch(objects, &corev1.ConfigMap{}, batchDelay, labelled)),
		c.Watch(watch(objects, &corev1.Secret{}, batchDelay, labelled, authSecret)),
		c.Watch(watch(objects, &v1.VinoHost{}, batchDelay, labelled, predicate.AnnotationChangedPredicate{})),
		// A node or an address that one Vino frees may be what another waits for.
		c.Watch(watch(objects, &v1.VinoHost{}, batchDelay, all, onlyDeletions)),
		c.Watch(watch(objects, metadataOf(v1.GroupVersion, "IPPool"), batchDelay, all)),
		c.Watch(watch(objects, &corev1.Node{}, batchDelay, all, nodeChanged)),
		c.Watch(watch(versions, metadataOf(corev1.SchemeGroupVersion, plan.KindSecret), batchDelay, readers(plan.KindSecret))),
		c.Watch(watch(versions, metadataOf(corev1.SchemeGroupVersion, plan.KindConfigMap), batchDelay, readers(plan.KindConfigMap))),
		c.Watch(l.assignments.vinoes.source(batchDelay)),
	)
}

func (l *hostLoop) start(ctx context.Context, mgr manager.Manager) (err error) {
	l.controller, err = controller.NewTyped("host", mgr, controller.TypedOptions[string]{
		Reconciler: l, MaxConcurrentReconciles: hostWorkers, RateLimiter: backoff[string](),
	})
	if err != nil {
		return err
	}
	name := func(_ context.Context, obj client.Object) []string { return []string{obj.GetName()} }
	hostFamilies := func(host client.Object) []string { return families(host.(*v1.VinoHost)) }
	return errors.Join(
		l.cache.IndexField(ctx, &v1.VinoHost{}, familyIndex, hostFamilies),
		l.cache.IndexField(ctx, &corev1.Secret{}, familyIndex, objectFamily),
		l.controller.Watch(watch(l.cache, &v1.VinoHost{}, 0, name, notCreations)),
		l.controller.Watch(watch(l.cache, &corev1.Node{}, 0, name, nodeChanged, notCreations)),
		l.controller.Watch(watch(l.cache, &corev1.Secret{}, 0, l.hostsOf, notCreations)),
		l.controller.Watch(l.assignments.hosts.source(0)),
	)
}

func objectFamily(obj client.Object) []string { return []string{familyOf(bmhOf(obj.GetName()))} }

// hostsOf returns the hosts that a BareMetalHost or a Secret is for.
func (l *hostLoop) hostsOf(ctx context.Context, obj client.Object) (names []string) {
	var match client.ListOption = client.MatchingFields{familyIndex: objectFamily(obj)[0]}
	if o := ownerOf(obj); obj.GetName() == o.sharedCredentials() {
		match = client.MatchingLabels(o.labels())
	}
	var hosts v1.VinoHostList
	_ = l.List(ctx, &hosts, match, client.UnsafeDisableDeepCopy) // the cache fails only at shutdown
	for _, host := range hosts.Items {
		names = append(names, host.Name)
	}
	return names
}

var (
	notCreations  = predicate.Funcs{CreateFunc: func(event.CreateEvent) bool { return false }}
	onlyDeletions = predicate.Funcs{
		CreateFunc: func(event.CreateEvent) bool { return false },
		UpdateFunc: func(event.UpdateEvent) bool { return false },
	}
	nodeChanged = predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		before, after := e.ObjectOld.(*corev1.Node), e.ObjectNew.(*corev1.Node)
		return !maps.Equal(before.Labels, after.Labels) || !slices.Equal(before.Status.Addresses, after.Status.Addresses)
	}}
)

// watch queues, after a delay, the keys of each object of a kind that changes.
func watch[K comparable](
	c cache.Cache, kind client.Object, delay time.Duration,
	keys handler.TypedMapFunc[client.Object, K], filters ...predicate.Predicate,
) source.TypedSource[K] {
	type queue = workqueue.TypedRateLimitingInterface[K]
	add := func(ctx context.Context, q queue, objects ...client.Object) {
		for _, obj := range objects {
			for _, key := range keys(ctx, obj) {
				q.AddAfter(key, delay)
			}
		}
	}
	return source.TypedKind(c, kind, handler.TypedFuncs[client.Object, K]{
		CreateFunc: func(ctx context.Context, e event.CreateEvent, q queue) { add(ctx, q, e.Object) },
		UpdateFunc: func(ctx context.Context, e event.UpdateEvent, q queue) { add(ctx, q, e.ObjectOld, e.ObjectNew) },
		DeleteFunc: func(ctx context.Context, e event.DeleteEvent, q queue) { add(ctx, q, e.Object) },
	}, filters...)
}

func backoff[K comparable]() workqueue.TypedRateLimiter[K] {
	return workqueue.NewTypedItemExponentialFailureRateLimiter[K](100*time.Millisecond, 20*time.Second)
}
