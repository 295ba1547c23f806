package main

import (
	"cmp"
	"fmt"
	"log/slog"
	"os"

	"github.com/go-logr/logr"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
)

// clusterFlags say which cluster the controller and the agent work in.
type clusterFlags struct {
	kubeconfig, namespace string
}

func (c *clusterFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&c.kubeconfig, "kubeconfig", "", "kubeconfig `file` (default $KUBECONFIG, ~/.kube/config or the pod's service account)")
	flags.StringVar(&c.namespace, "namespace", cmp.Or(os.Getenv("RUNTIME_NAMESPACE"), "vino-system"),
		"runtime `namespace`, which holds all that the controller creates")
}

// connect returns the configuration for the API server, and sends its clients' logs to ours.
func (c *clusterFlags) connect() (*rest.Config, error) {
	if len(validation.IsDNS1123Label(c.namespace)) > 0 {
		return nil, usageError("--namespace %q is not the name of a namespace", c.namespace)
	}
	klog.SetSlogLogger(slog.Default())
	ctrllog.SetLogger(logr.FromSlogHandler(slog.Default().Handler()))

	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = c.kubeconfig
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{}).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, usageError("there is no cluster to work in: give --kubeconfig, set KUBECONFIG or run in a pod")
	} else if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	config.QPS = -1 // The API server limits the rate itself.
	return config, nil
}
