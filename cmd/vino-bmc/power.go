package main

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/vino-bmc/vino-bmc/internal/client"
)

func newPowerCommand() *cobra.Command {
	var r remoteCommand
	var noWait bool
	cmd := &cobra.Command{
		Use:   "power [ACTION] [SYSTEM...]",
		Short: "Show or change the power of systems",
		Long: `Show the power of systems, or change it and wait until it has changed.

Actions:
  status         show it (the default)
  on, off        switch it at once
  shutdown       ask the operating system to power off
  reboot         ask the operating system to restart
  reset, cycle   restart at once
  nmi, pause, resume

Redfish's names, such as GracefulShutdown, work too.`,
		Example: `  vino-bmc power on worker-0 worker-1
  vino-bmc power shutdown --all --timeout 10m`,
		RunE: func(cmd *cobra.Command, args []string) error {
			show := func(systems []client.System, err error) error {
				return printRows(&r, cmd, "NAME\tPOWER", func(s client.System) powerRow { return powerRow{newSystemRow(s)} }, systems, err)
			}
			action, found, names := cutVerb(args, client.ParsePowerAction)
			if !found {
				return r.readOrHint(cmd, args, names, func(_ *client.Client, systems []client.System) error { return show(systems, nil) })
			}
			return r.change(cmd, names, func(c *client.Client, systems []client.System) error {
				return show(c.Power(systems, action, !noWait))
			})
		},
	}
	cmd.Flags().BoolVar(&noWait, "no-wait", false, "return once the change is accepted")
	return r.registerChanging(cmd, 5*time.Minute)
}

type powerRow struct{ systemRow }

func (p powerRow) cells() []string { return []string{p.Name, p.PowerState} }
