package main

import (
	"path/filepath"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"

	"github.com/vino-bmc/vino-bmc/internal/lab"
)

func newApplyCommand() *cobra.Command {
	var c labCommand
	return c.register(&cobra.Command{
		Use:   "apply -f FILE...",
		Short: "Provision a Vino on one host, and print its BareMetalHosts and Secrets",
		Long: `Apply makes the host match a Vino. The BareMetalHosts and their Secrets go to
standard output, and progress to standard error. A second run changes nothing.`,
		Example: "  vino-bmc apply -f lab.yaml --bmc-address 192.0.2.5:8000 | kubectl create -f -",
		RunE: func(cmd *cobra.Command, _ []string) error {
			r := newReporter(cmd, c.yes)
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
func (l *labFlags) applyForServe(cmd *cobra.Command, loaded *lab.Lab, host *hostFlags, b *bmc) (map[string]machineRow, error) {
	r := newReporter(cmd, l.yes)
	defer r.clearProgress()
	result, err := loaded.Apply(cmd.Context(), l.labHost(r, host, &b.endpoint, b.hypervisor, b.machines))
	if err != nil {
		return nil, err
	}
	r.done(result)
	path := filepath.Join(host.stateDir, "manifests.yaml")
	if err := renameio.WriteFile(path, result.Manifests, 0o600); err != nil {
		return nil, err
	}
	cmd.PrintErrf("The BareMetalHosts and Secrets are in %s\n\n", path)
	rows := map[string]machineRow{}
	for _, m := range result.Machines {
		rows[m.Name] = machineRow{address: m.Address, mac: m.MAC, bmcURL: m.BMCURL}
	}
	return rows, nil
}
