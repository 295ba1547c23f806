package main

import (
	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/vino-bmc/vino-bmc/k8s/agent"
)

type agentFlags struct {
	serve      serveFlags
	cluster    clusterFlags
	provision  provisionFlags
	stateOwner string
}

func newAgentCommand() *cobra.Command {
	var flags agentFlags
	cmd := &cobra.Command{
		Use:   "agent",
		Short: "Provision a Kubernetes node and serve its BMC",
		Long: `Provision the machines of the VinoHost named by --node-name, report on them, and
serve Redfish. The controller runs one agent on each node of a Vino.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return runAgent(cmd, &flags) },
	}
	flags.serve.register(cmd.Flags())
	flags.cluster.register(cmd.Flags())
	flags.provision.register(cmd.Flags())
	cmd.Flags().StringVar(&flags.stateOwner, "state-owner", "", "the Vino's `UID`; accounts and subscriptions that any other left are discarded")
	return cmd
}

func runAgent(cmd *cobra.Command, flags *agentFlags) error {
	config, err := flags.serve.config(0)
	if err != nil {
		return err
	}
	cluster, err := flags.cluster.connect()
	if err != nil {
		return err
	}
	host := &flags.serve.host
	hypervisor, err := host.connect(cmd.Context(), 0)
	if err != nil {
		return err
	}
	defer hypervisor.Close()

	var login login
	config.prepare = func(b *bmc) error {
		if err := agent.ClaimState(b.stateDir, flags.stateOwner); err != nil {
			return err
		}
		return login.prepare(b)
	}
	defer login.discardUnseen()
	b, err := openBMC(cmd.Context(), hypervisor, config)
	if err != nil {
		return err
	}
	defer b.close()
	if login.unseen != "" { // Only when started by hand: a pod has --auth-file.
		if err := b.greet(cmd.OutOrStdout(), nil, &login); err != nil {
			return err
		}
	}

	group, ctx := errgroup.WithContext(cmd.Context())
	group.Go(func() error { return b.serve(ctx) })
	group.Go(func() error {
		return agent.Run(ctx, cluster, agent.Options{
			Namespace: flags.cluster.namespace, NodeName: host.nodeName,
			StateDir: config.stateDir, GivenCertificate: config.endpoint.certFile != "",
			Fleet: b.machines, Provisioner: flags.provision.provisioner(host, b.hypervisor, b.machines),
		})
	})
	return group.Wait()
}
