package main

import (
	"github.com/spf13/cobra"

	"github.com/vino-bmc/vino-bmc/k8s/controller"
)

func newControllerCommand() *cobra.Command {
	var cluster clusterFlags
	var opts controller.Options
	cmd := &cobra.Command{
		Use:   "controller",
		Short: "Run Vinoes across a Kubernetes cluster",
		Long: `Give each node that a Vino selects an agent and its leases, and give Metal3 a
BareMetalHost for each machine. 'kubectl apply -k deploy' installs it.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			config, err := cluster.connect()
			if err != nil {
				return err
			}
			opts.Namespace = cluster.namespace
			if !cmd.Flags().Changed("trust-namespace") {
				opts.Limits.TrustedNamespaces = []string{cluster.namespace}
			}
			return controller.Run(cmd.Context(), config, opts)
		},
	}
	flags, limits := cmd.Flags(), &opts.Limits
	cluster.register(flags)
	flags.StringVar(&opts.AgentImage, "agent-image", "vino-bmc:latest", "`image` of the agents")
	flags.BoolVar(&opts.LeaderElect, "leader-elect", false, "wait until no other controller is at work")
	flags.StringVar(&opts.ProbeAddress, "probe-listen", "", "`address` for /healthz and /readyz")
	flags.StringVar(&opts.MetricsAddress, "metrics-listen", "", "`address` for /metrics")
	flags.StringSliceVar(&limits.TrustedNamespaces, "trust-namespace", nil, "`namespaces` whose Vinoes may use any image, disk path and base domain (default the runtime namespace)")
	flags.StringSliceVar(&limits.Images, "allow-image", nil, "`patterns` of the images that other Vinoes may use")
	flags.StringSliceVar(&limits.DiskPaths, "allow-disk-path", nil, "`directories` under which other Vinoes may put disks")
	flags.StringSliceVar(&limits.DomainXML, "allow-domain-xml", nil, "namespace/name `patterns` of the ConfigMaps that other Vinoes may use as base domains")
	flags.StringSliceVar(&limits.TemplateNamespaces, "template-namespace", nil, "further `namespaces` from which Vinoes may read templates")
	return cmd
}
