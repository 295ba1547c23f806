package agent

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
)

const (
	resource       = "vinohosts"
	requestTimeout = 30 * time.Second
)

// hostClient reaches one VinoHost. It uses no discovery, so it can be made
// while the API server is away.
type hostClient struct {
	rest            *rest.RESTClient
	namespace, name string
}

func newHostClient(cluster *rest.Config, namespace, name string) (*hostClient, error) {
	scheme := runtime.NewScheme()
	if err := v1.AddToScheme(scheme); err != nil {
		return nil, err
	}
	config := rest.CopyConfig(cluster)
	config.APIPath, config.GroupVersion = "/apis", &v1.GroupVersion
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	c, err := rest.RESTClientFor(config)
	return &hostClient{c, namespace, name}, err
}

// watch calls changed whenever there is a new spec, until ctx ends.
func (c *hostClient) watch(ctx context.Context, changed func()) {
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(c.rest, resource, c.namespace, fields.OneTermEqualSelector(metav1.ObjectNameField, c.name)),
		ObjectType:    &v1.VinoHost{},
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc: func(any) { changed() },
			UpdateFunc: func(old, updated any) {
				if before, after := old.(*v1.VinoHost), updated.(*v1.VinoHost); before.Generation != after.Generation || before.UID != after.UID {
					changed()
				}
			},
		},
	})
	informer.RunWithContext(ctx)
}

func (c *hostClient) do(ctx context.Context, r *rest.Request) (*v1.VinoHost, error) {
	host := &v1.VinoHost{}
	return host, r.Namespace(c.namespace).Resource(resource).Name(c.name).Timeout(requestTimeout).Do(ctx).Into(host)
}

func (c *hostClient) get(ctx context.Context) (*v1.VinoHost, error) { return c.do(ctx, c.rest.Get()) }

// report writes a status that differs, if host is still the latest version.
func (c *hostClient) report(ctx context.Context, host *v1.VinoHost, status v1.VinoHostStatus) (*v1.VinoHost, error) {
	if equality.Semantic.DeepEqual(host.Status, status) {
		return host, nil
	}
	updated := *host
	updated.Status = status
	patch := client.MergeFromWithOptions(host, client.MergeFromWithOptimisticLock{})
	data, err := patch.Data(&updated)
	if err == nil {
		host, err = c.do(ctx, c.rest.Patch(patch.Type()).SubResource("status").Body(data))
	}
	if err != nil {
		return nil, fmt.Errorf("reporting to the cluster: %w", err)
	}
	return host, nil
}

func setReady(status *v1.VinoHostStatus, generation int64, reason, message string) {
	ready := metav1.Condition{
		Type: v1.ConditionReady, Status: metav1.ConditionFalse, ObservedGeneration: generation,
		Reason: reason, Message: fmt.Sprintf("%.8000s", message), // The API server limits its length.
	}
	if reason == v1.ReasonSucceeded {
		ready.Status = metav1.ConditionTrue
	}
	meta.SetStatusCondition(&status.Conditions, ready)
}
