package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/vino-bmc/vino-bmc/internal/vino/lab"
)

func newPlanCommand() *cobra.Command {
	var c labCommand
	return c.register(&cobra.Command{
		Use:     "plan -f FILE...",
		Short:   "Check a Vino, and print what apply would change",
		Example: "  vino-bmc plan -f lab.yaml",
		RunE: func(cmd *cobra.Command, _ []string) error {
			r := newReporter(cmd, &c.labFlags)
			return c.withLab(cmd, r, func(l *lab.Lab, host lab.Host) error {
				result, err := l.Plan(cmd.Context(), host)
				if err != nil {
					return err
				}
				r.warn(result.Warnings)
				printChanges(cmd.OutOrStdout(), result.Changes)
				_, err = fmt.Fprintln(cmd.OutOrStdout(), summary(result.Changes, "Plan: %d to add, %d to change, %d to remove."))
				return err
			})
		},
	})
}
