package main

import (
	"github.com/spf13/cobra"

	"github.com/vino-bmc/vino-bmc/internal/bmc"
	"github.com/vino-bmc/vino-bmc/internal/vino/lab"
)

func newApplyCommand() *cobra.Command {
	var c labCommand
	return c.register(&cobra.Command{
		Use:   "apply -f FILE...",
		Short: "Provision a Vino on one host, and print its BareMetalHosts and Secrets",
		Long: `Apply makes the host match a Vino. The BareMetalHosts and their Secrets go to
standard output, and progress to standard error. A second run changes nothing.
Flags that are left out follow the server of the state directory.`,
		Example: "  vino-bmc apply -f lab.yaml --bmc-address 192.0.2.5:8000 | kubectl create -f -",
		RunE: func(cmd *cobra.Command, _ []string) error {
			r := newReporter(cmd, &c.labFlags)
			return c.withLab(cmd, r, func(l *lab.Lab, host lab.Host) error {
				result, err := l.Apply(cmd.Context(), host)
				if err != nil {
					return err
				}
				r.done(result)
				_, err = cmd.OutOrStdout().Write(result.Manifests)
				return err
			})
		},
	})
}

// applyForServe provisions the lab that a BMC is about to serve, and returns its rows of the greeting.
func (l *labFlags) applyForServe(cmd *cobra.Command, loaded *lab.Lab, host *hostFlags, b *bmc.BMC) (map[string]machineRow, error) {
	r := newReporter(cmd, l)
	defer r.clearProgress()
	result, err := loaded.Apply(cmd.Context(), r.follow(l.labHost(host, &b.Endpoint, b.Hypervisor, b.Machines)))
	if err != nil {
		return nil, err
	}
	r.done(result)
	cmd.PrintErrf("The BareMetalHosts and Secrets are in %s\n\n", manifestsPath(b))
	rows := map[string]machineRow{}
	for _, m := range result.Machines {
		rows[m.Name] = machineRow{address: m.Address, mac: m.MAC, bmcURL: m.BMCURL}
	}
	return rows, serveMachineBMCs(b, result.BMCs, result.Key)
}
