// Package agent keeps one node as its VinoHost describes, and reports on it.
package agent

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"

	"github.com/vino-bmc/vino-bmc/internal/vino/provision"
	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
	"github.com/vino-bmc/vino-bmc/vm"
)

const (
	// resync notices what raises no event, such as a bridge's new address.
	resync = 2 * time.Minute
	// A pass that fails is tried again at growing intervals.
	firstRetry, lastRetry = 250 * time.Millisecond, 30 * time.Second
)

// Options configure [Run].
type Options struct {
	// Namespace and NodeName identify the VinoHost.
	Namespace, NodeName string
	// Fleet is the one that the node's BMC serves. Provisioner needs one that
	// has every domain of the node.
	Fleet       *vm.Fleet
	Provisioner *provision.Provisioner
	// StateDir is the BMC's. Its accounts and subscriptions go when the Vino does.
	StateDir string
	// GivenCertificate tells that the BMC serves the user's certificate.
	GivenCertificate bool
	// ServeBMCs, if set, serves the machines' own endpoints and accounts, and returns what it cannot.
	ServeBMCs func([]v1.MachineBMC) (problems []string)
	// Logger defaults to [slog.Default].
	Logger *slog.Logger
}

type agent struct {
	Options
	host *hostClient
	// pending tells that a change may be waiting for some guest to stop.
	pending atomic.Bool
	// unserved tells that the last report warns of a machine's BMC, which may soon be outdated.
	unserved bool
}

// Run works until ctx ends, and outlasts outages of the API server and of
// libvirtd. If the VinoHost is missing, the node stays as it is.
func Run(ctx context.Context, cluster *rest.Config, o Options) error {
	host, err := newHostClient(cluster, o.Namespace, o.NodeName)
	if err != nil {
		return err
	}
	o.Logger = cmp.Or(o.Logger, slog.Default())
	a := &agent{Options: o, host: host}

	queue := workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[string](firstRetry, lastRetry))
	context.AfterFunc(ctx, queue.ShutDown)
	wake := func() { queue.Add(o.NodeName) }
	go host.watch(ctx, wake)
	defer o.Fleet.Subscribe(func(e vm.Event) {
		if e.After == nil || a.pending.Load() && endsRun(e) {
			queue.AddAfter(o.NodeName, firstRetry)
		}
	})()

	for {
		key, stopped := queue.Get()
		if stopped || ctx.Err() != nil {
			return nil
		}
		switch err := a.pass(ctx); {
		case err == nil && a.unserved:
			queue.Forget(key)
			queue.AddAfter(key, lastRetry)
		case err == nil:
			queue.Forget(key)
			queue.AddAfter(key, resync)
		case apierrors.IsConflict(err):
			queue.Add(key)
		case ctx.Err() == nil:
			a.Logger.Error("cannot provision the host", "error", err)
			queue.AddRateLimited(key)
		}
		queue.Done(key)
	}
}

// endsRun tells that a guest stopped or restarted, so that a pending change of its hardware may now apply.
func endsRun(e vm.Event) bool {
	return e.Booted || e.Before != nil && e.Before.Power != vm.PowerOff && e.After.Power == vm.PowerOff
}

func (a *agent) pass(ctx context.Context) error {
	host, err := a.host.get(ctx)
	if apierrors.IsNotFound(err) {
		return nil
	} else if err != nil {
		return err
	}
	spec := host.Spec
	switch spec.Action {
	case v1.ActionProvision:
	case v1.ActionRemove:
		spec.HostSpec, spec.DestroyDisks = v1.HostSpec{Vino: spec.Vino}, true
	default:
		return nil
	}

	// The controller frees the leases of a host that has never reported.
	if len(host.Status.Conditions) == 0 {
		status := *host.Status.DeepCopy()
		setReady(&status, host.Generation, v1.ReasonProgressing, "Provisioning")
		if host, err = a.host.report(ctx, host, status); err != nil {
			return err
		}
	}

	status := *host.Status.DeepCopy()
	status.GivenCertificate = a.GivenCertificate
	failure := a.provision(ctx, spec, host.Generation, &status)
	failure = cmp.Or(failure, a.serveBMCs(spec.BMCs, &status))
	if failure == nil && spec.Action == v1.ActionRemove {
		failure = discardState(a.StateDir)
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if failure != nil {
		setReady(&status, host.Generation, v1.ReasonFailed, failure.Error())
	} else {
		setReady(&status, host.Generation, v1.ReasonSucceeded, fmt.Sprintf("Machines: %d", len(status.Machines)))
	}
	_, err = a.host.report(ctx, host, status)
	return cmp.Or(err, failure)
}

// provision fills in status only if it could look at the host, since an empty
// list of machines would free their leases.
func (a *agent) provision(ctx context.Context, spec v1.VinoHostSpec, generation int64, status *v1.VinoHostStatus) error {
	a.pending.Store(true) // A guest may stop just after the survey has seen it run.
	plan, losses, err := a.planWithConsent(ctx, spec, status.AwaitingConsent)
	if err != nil {
		return err
	}
	status.ObservedGeneration, status.AwaitingConsent = generation, losses
	status.HostStatus, err = plan.Apply(ctx, func(_, _ int, next provision.Change) {
		a.Logger.Info("provisioning", "action", next.Action, "kind", next.Kind, "name", next.Name)
	})
	a.pending.Store(len(losses) > 0 || slices.ContainsFunc(status.Machines, func(m v1.MachineStatus) bool { return m.Pending }))
	return err
}
