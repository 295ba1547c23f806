package controller

import (
	"cmp"
	"context"
	"errors"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/vino-bmc/vino-bmc/internal/vino/plan"
	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
	"github.com/vino-bmc/vino-bmc/k8s/internal/metal3"
)

// vinoLoop does what concerns a whole Vino.
type vinoLoop struct {
	*kube
	assignments *assignments
	poolStore   *poolStore
	compiler    *compiler
}

// vinoPass is one pass over a Vino. Its steps record what they find, and
// writeStatus sums it up.
type vinoPass struct {
	*vinoLoop
	*compiled
	owner owner
	vino  *v1.Vino
	// machineKey is empty until the agents' Secret has one.
	machineKey plan.Key

	configMapErr, daemonSetErr, hostsErr error
	running                              *appsv1.DaemonSet
	members                              []*member
}

func (l *vinoLoop) Reconcile(ctx context.Context, o owner) (reconcile.Result, error) {
	vino := &v1.Vino{}
	err := l.Get(ctx, client.ObjectKey{Namespace: o.Namespace, Name: o.Name}, vino)
	if client.IgnoreNotFound(err) != nil {
		return reconcile.Result{}, err
	}
	// If its finalizer was removed by hand, its objects stay for a new Vino of the same name.
	if err != nil || vino.DeletionTimestamp != nil && !controllerutil.ContainsFinalizer(vino, finalizer) {
		l.assignments.assign(o, nil)
		l.compiler.forget(o)
		return reconcile.Result{}, nil
	}
	p := &vinoPass{vinoLoop: l, owner: o, vino: vino}
	return result(p.run(ctx))
}

func (p *vinoPass) deleting() bool { return p.vino.DeletionTimestamp != nil }

func (p *vinoPass) run(ctx context.Context) (err error) {
	if err := p.change(ctx, p.vino, func() { controllerutil.AddFinalizer(p.vino, finalizer) }); err != nil {
		return err
	}
	if p.compiled, err = p.compiler.compile(ctx, p.owner, p.vino); err != nil {
		return err
	}
	if p.machineKey, err = p.storedKey(ctx); err != nil {
		return err
	}
	p.hostsErr = p.manageHosts(ctx)
	if p.deleting() && p.hostsErr == nil && p.hostsDone() {
		if err := p.removeLeftovers(ctx); err != nil {
			return err
		}
		return client.IgnoreNotFound(p.change(ctx, p.vino, func() { controllerutil.RemoveFinalizer(p.vino, finalizer) }))
	}
	if p.problem == nil && (!p.deleting() || p.needsAgents()) {
		p.configMapErr = p.ensureConfigMap(ctx)
		if p.daemonSetErr = p.ensureAuthSecret(ctx); p.daemonSetErr == nil {
			p.running, p.daemonSetErr = p.ensureDaemonSet(ctx)
		}
		if p.daemonSetErr == nil {
			p.daemonSetErr = p.removeOldPasswords(ctx)
		}
	}
	for _, err := range []error{p.hostsErr, p.configMapErr, p.daemonSetErr} {
		if outdated(err) {
			return err
		}
	}
	return cmp.Or(p.writeStatus(ctx), errors.Join(p.hostsErr, p.configMapErr, p.daemonSetErr))
}

// removeLeftovers runs once the hosts are done. The claims go after the
// DaemonSet, so that no other Vino gets a node that this one's agent stays on.
func (p *vinoPass) removeLeftovers(ctx context.Context) error {
	if len(validation.IsValidLabelValue(p.owner.Name)) > 0 {
		return nil // Nothing can have such a label, and the API server refuses to look.
	}
	ours := []client.ListOption{client.InNamespace(p.namespace), client.MatchingLabels(p.owner.labels())}
	var hosts v1.VinoHostList
	var secrets corev1.SecretList
	if err := errors.Join(p.live.List(ctx, &hosts, ours...), p.live.List(ctx, &secrets, ours...)); err != nil {
		return err
	}
	for _, host := range hosts.Items {
		if !p.isMember(host.UID) {
			return errOutdated
		}
	}
	// These are left only when a VinoHost was removed by force.
	var strays metal3.BareMetalHostList
	if err := p.live.List(ctx, &strays, ours...); err != nil && !meta.IsNoMatchError(err) {
		return err
	}
	for _, bmh := range strays.Items {
		if err := p.detach(ctx, &bmh, forceDetach); err != nil {
			return err
		}
		if err := p.remove(ctx, &bmh); err != nil {
			return err
		}
	}
	for _, secret := range secrets.Items {
		if err := p.remove(ctx, &secret); err != nil {
			return err
		}
	}
	if err := p.removeWorkload(ctx); err != nil {
		return err
	}
	for _, host := range hosts.Items {
		if err := p.releaseHost(ctx, &host); err != nil {
			return err
		}
	}
	return nil
}

func (p *vinoPass) removeWorkload(ctx context.Context) error {
	key := p.key(p.owner.prefix())
	var ds appsv1.DaemonSet
	var configMap corev1.ConfigMap
	err := errors.Join(client.IgnoreNotFound(p.live.Get(ctx, key, &ds)), client.IgnoreNotFound(p.live.Get(ctx, key, &configMap)))
	if err == nil && p.checkDaemonSet(&ds) == nil {
		err = p.remove(ctx, &ds)
	}
	if err == nil && p.checkConfigMap(&configMap) == nil {
		err = p.remove(ctx, &configMap)
	}
	return err
}

var errOutdated = errors.New("the cluster has changed meanwhile")

// outdated reports whether a step only acted on an old version of something.
func outdated(err error) bool {
	return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || errors.Is(err, errOutdated)
}

// result turns a pass's error into a reconcile result. A pass that acted on an old
// version of an object is retried, and no error is logged.
func result(err error) (reconcile.Result, error) {
	if outdated(err) {
		return reconcile.Result{RequeueAfter: 100 * time.Millisecond}, nil
	}
	return reconcile.Result{}, err
}
