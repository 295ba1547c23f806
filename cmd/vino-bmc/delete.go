package main

import (
	"github.com/spf13/cobra"

	"github.com/vino-bmc/vino-bmc/internal/vino/lab"
)

func newDeleteCommand() *cobra.Command {
	var c labCommand
	return c.register(&cobra.Command{
		Use:   "delete -f FILE...",
		Short: "Remove what apply made for a Vino, and free its leases",
		Long: `Delete removes the machines, disks and networks that apply created for a Vino.
Adopted machines are released, not destroyed. Only the Vino's name and namespace
are used. It asks first on a terminal, and otherwise needs --yes.`,
		Example: "  vino-bmc delete -f lab.yaml",
		RunE: func(cmd *cobra.Command, _ []string) error {
			source, err := c.source(cmd, &c.host)
			if err != nil {
				return err
			}
			name, err := lab.Identify(source)
			if err != nil {
				return err
			}
			r := newReporter(cmd, &c.labFlags)
			if r.alwaysAsk = true; !c.yes && !isTerminal(r.in) {
				return usageError("deleting the lab %s cannot be undone; without a terminal to ask on, it needs --yes", name)
			}
			return c.withHost(cmd.Context(), r, func(host lab.Host) error {
				result, err := lab.Delete(cmd.Context(), name, source.Node, host)
				if err == nil {
					r.done(result)
				}
				return err
			})
		},
	})
}
