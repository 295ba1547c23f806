// Package controller runs Vinoes across a Kubernetes cluster.
//
// Two loops share the work. The one for Vinoes claims nodes, commits leases and
// sums up the status. The one for hosts writes each node's VinoHost,
// BareMetalHosts and Secrets, so that one bad host never holds up another.
// The first assigns tasks and the second reports on them: see assignments.go.
package controller

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"

	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
	"github.com/vino-bmc/vino-bmc/k8s/internal/metal3"
)

// Options configure [Run].
type Options struct {
	// Namespace is the runtime namespace, which holds all that the controller creates.
	Namespace string
	// AgentImage is for agents whose Vino and template name no image.
	AgentImage string
	Limits     Limits
	// LeaderElect waits for any other controller of the namespace to stop.
	LeaderElect bool
	// ProbeAddress serves /healthz and /readyz, and MetricsAddress /metrics.
	// Without an address, nothing listens.
	ProbeAddress, MetricsAddress string
	// Logger defaults to [slog.Default].
	Logger *slog.Logger
}

// Run reconciles Vinoes until ctx ends or leadership is lost.
func Run(ctx context.Context, cluster *rest.Config, o Options) error {
	if o.Namespace == "" {
		return errors.New("the controller needs a namespace")
	}
	if err := o.Limits.validate(); err != nil {
		return err
	}
	scheme, err := newScheme()
	if err != nil {
		return err
	}
	mgr, err := manager.New(cluster, manager.Options{
		Scheme:                        scheme,
		Logger:                        logr.FromSlogHandler(cmp.Or(o.Logger, slog.Default()).Handler()),
		Cache:                         cacheOptions(o.Namespace),
		Controller:                    config.Controller{SkipNameValidation: new(true)},
		Metrics:                       metricsserver.Options{BindAddress: cmp.Or(o.MetricsAddress, "0")},
		HealthProbeBindAddress:        o.ProbeAddress,
		LeaderElection:                o.LeaderElect,
		LeaderElectionID:              "vino-controller",
		LeaderElectionNamespace:       o.Namespace,
		LeaderElectionReleaseOnCancel: true,
	})
	if err != nil {
		return err
	}
	synced := func(r *http.Request) error {
		if !mgr.GetCache().WaitForCacheSync(r.Context()) {
			return errors.New("still reading the cluster")
		}
		return nil
	}
	err = errors.Join(mgr.AddHealthzCheck("ping", healthz.Ping), mgr.AddReadyzCheck("cache", synced), addLoops(ctx, mgr, o))
	if err != nil {
		return err
	}
	return mgr.Start(ctx)
}

func newScheme() (*runtime.Scheme, error) {
	scheme := runtime.NewScheme()
	kinds := runtime.NewSchemeBuilder(corev1.AddToScheme, appsv1.AddToScheme, v1.AddToScheme, metal3.AddToScheme)
	return scheme, kinds.AddToScheme(scheme)
}
