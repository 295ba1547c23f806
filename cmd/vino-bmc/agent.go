package main

import (
	"context"
	"log/slog"
	"strings"

	"github.com/spf13/cobra"

	"github.com/vino-bmc/vino-bmc/internal/bmc"
	"github.com/vino-bmc/vino-bmc/internal/vino/provision"
	"github.com/vino-bmc/vino-bmc/k8s/agent"
	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
	"github.com/vino-bmc/vino-bmc/vm"
)

type agentFlags struct {
	serve      serveFlags
	cluster    clusterFlags
	provision  provisionFlags
	stateOwner string
	vino       string
	allDomains bool
	keyFile    string
}

func newAgentCommand() *cobra.Command {
	var flags agentFlags
	cmd := &cobra.Command{
		Use:   "agent",
		Short: "Provision a Kubernetes node and serve its BMC",
		Long: `Provision the machines of the VinoHost named by --node-name, report on them, and
serve Redfish for them. The controller runs one agent on each node of a Vino.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return runAgent(cmd, &flags) },
	}
	flags.serve.register(cmd.Flags())
	flags.cluster.register(cmd.Flags())
	flags.provision.register(cmd.Flags())
	cmd.Flags().StringVar(&flags.stateOwner, "state-owner", "", "the Vino's `UID`; accounts and subscriptions that any other left are discarded")
	cmd.Flags().StringVar(&flags.vino, "vino", "", "`namespace/name` of the Vino whose machines the BMC serves")
	cmd.Flags().BoolVar(&flags.allDomains, "all-domains", false, "serve every domain of the node, not only the Vino's machines")
	cmd.Flags().StringVar(&flags.keyFile, "machine-key-file", "", "`file` with the key from which the machines' own passwords are made")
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
	if !flags.allDomains {
		namespace, name, _ := strings.Cut(flags.vino, "/")
		if namespace == "" || name == "" {
			return usageError("give --vino NAMESPACE/NAME, or --all-domains")
		}
		config.Fleet.Owns = provision.Owns(v1.NamespacedName{Namespace: namespace, Name: name})
	}
	host := &flags.serve.host
	hypervisor, err := host.connect(cmd.Context(), 0)
	if err != nil {
		return err
	}

	config.GeneratePassword = true
	config.Prepare = func(b *bmc.BMC) error { return agent.ClaimState(b.StateDir, flags.stateOwner) }
	config.Redfish.Version = buildVersion()
	b, err := bmc.Open(cmd.Context(), hypervisor, config)
	if err != nil {
		return err
	}
	defer b.Close()
	own := &agentBMCs{bmc: b, keyFile: flags.keyFile}
	stored, err := agent.StoredBMCs(config.StateDir)
	if err != nil {
		slog.Warn("the machines' own endpoints wait for the VinoHost", "error", err)
	}
	own.serve(stored)
	if b.HasNewPassword() { // Only when started by hand: a pod has --auth-file.
		if err := greet(cmd.OutOrStdout(), b, nil); err != nil {
			return err
		}
	}
	// Provisioning must see every domain, so it works beside the BMC as apply does.
	options := host.fleetOptions()
	options.Passive = true
	domains, err := vm.Open(cmd.Context(), b.Hypervisor, options)
	if err != nil {
		return err
	}
	defer domains.Close()

	return b.Serve(cmd.Context(), own.followKey, func(ctx context.Context) error {
		return agent.Run(ctx, cluster, agent.Options{
			Namespace: flags.cluster.namespace, NodeName: host.nodeName,
			StateDir: config.StateDir, GivenCertificate: config.Endpoint.CertFile != "",
			Fleet: b.Machines, Provisioner: flags.provision.provisioner(host, b.Hypervisor, domains), ServeBMCs: own.serve,
		})
	})
}
