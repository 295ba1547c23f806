package controller

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
)

// kube reads and writes the cluster. Its own reads come from a cache, and may
// be behind: whatever cannot be undone is checked by version, or with live.
type kube struct {
	client.Client
	live      client.Reader
	events    events.EventRecorder
	namespace string
}

func (k *kube) key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: k.namespace, Name: name}
}

func (k *kube) meta(o owner, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: k.namespace, Name: name, Labels: o.labels()}
}

// change edits obj and writes the difference, if there is one and if obj is
// still the latest version.
func (k *kube) change(ctx context.Context, obj client.Object, edit func()) error {
	before := obj.DeepCopyObject().(client.Object)
	if edit(); equality.Semantic.DeepEqual(before, obj) {
		return nil
	}
	return k.Patch(ctx, obj, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
}

// getOrCreate fills have with the object of want's name, or else creates want.
func (k *kube) getOrCreate(ctx context.Context, want, have client.Object) (created bool, err error) {
	key := client.ObjectKeyFromObject(want)
	if err := k.Get(ctx, key, have); !apierrors.IsNotFound(err) {
		return false, err
	}
	if err := k.Create(ctx, want); !apierrors.IsAlreadyExists(err) {
		return err == nil, err
	}
	return false, k.live.Get(ctx, key, have)
}

// checkOwner refuses an object that is not the Vino's, unless ViNO left it.
func checkOwner(o owner, obj client.Object, leftByViNO bool) error {
	kind := reflect.TypeOf(obj).Elem().Name()
	switch other := ownerOf(obj); {
	case other == o, other == owner{} && leftByViNO:
		return nil
	case other == owner{}:
		return fmt.Errorf("the %s %s exists, and is not this Vino's", kind, obj.GetName())
	default:
		return fmt.Errorf("the %s %s belongs to the Vino %s", kind, obj.GetName(), other)
	}
}

func mark(obj client.Object, o owner) { obj.SetLabels(labels.Merge(obj.GetLabels(), o.labels())) }

// ensureSecret writes a Secret of a BareMetalHost, and takes over one that ViNO left.
func (k *kube) ensureSecret(ctx context.Context, o owner, name string, data map[string][]byte) error {
	var have corev1.Secret
	created, err := k.getOrCreate(ctx, &corev1.Secret{ObjectMeta: k.meta(o, name), Data: data}, &have)
	if created || err != nil {
		return err
	}
	if err := checkOwner(o, &have, true); err != nil {
		return err
	}
	return k.change(ctx, &have, func() {
		mark(&have, o)
		if have.Data == nil {
			have.Data = map[string][]byte{}
		}
		maps.Copy(have.Data, data)
	})
}

// remove deletes obj if it is still the latest version.
func (k *kube) remove(ctx context.Context, obj client.Object) error {
	if obj.GetDeletionTimestamp() != nil {
		return nil
	}
	return client.IgnoreNotFound(k.Delete(ctx, obj, client.Preconditions{ResourceVersion: new(obj.GetResourceVersion())}))
}

// maxNote is the API server's limit on the text of an event.
const maxNote = 1024

// event records something about a Vino. Events that differ only in their text
// are merged, so related, which may be nil, should tell them apart.
func (k *kube) event(vino *v1.Vino, related runtime.Object, kind, reason, format string, args ...any) {
	k.events.Eventf(vino, related, kind, reason, "Reconcile", "%s", shorten(fmt.Sprintf(format, args...), maxNote))
}

func shorten(text string, limit int) string {
	const ellipsis = "..."
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit-len(ellipsis)], "") + ellipsis
}
