package main

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/vino-bmc/vino-bmc/internal/client"
)

type bootCommand struct {
	remoteCommand
	persistent bool
	mode, uri  string
}

func newBootCommand() *cobra.Command {
	var b bootCommand
	cmd := &cobra.Command{
		Use:   "boot [TARGET] [SYSTEM...]",
		Short: "Show or change what systems boot from",
		Long: `Show what systems boot from, or override it for the next boot. The power is
left alone.

Targets: pxe, disk, cd, usb, floppy, http and setup; none ends the override.
Redfish's names, such as UefiShell, work too.`,
		Example: `  vino-bmc boot cd worker-0
  vino-bmc boot disk --persistent --mode uefi --all`,
		RunE: b.run,
	}
	cmd.Flags().BoolVar(&b.persistent, "persistent", false, "override every boot, not just the next")
	cmd.Flags().StringVar(&b.mode, "mode", "", "change the `firmware` to uefi or legacy")
	cmd.Flags().StringVar(&b.uri, "http-boot-uri", "", "`URL` that the target http boots")
	return b.registerChanging(cmd, time.Minute)
}

func (b *bootCommand) run(cmd *cobra.Command, args []string) error {
	show := func(systems []client.System, err error) error {
		newRow := func(s client.System) bootRow { return bootRow{newSystemRow(s)} }
		return printRows(&b.remoteCommand, cmd, "NAME\tTARGET\tENABLED\tMODE", newRow, systems, err)
	}
	change, found, names := cutVerb(args, func(word string) (client.Boot, bool) { return client.ParseBootTarget(word, b.persistent) })
	var known bool
	change.URI = b.uri
	change.Mode, known = client.ParseBootMode(b.mode)
	switch {
	case b.mode != "" && !known:
		return usageError("--mode %q is neither uefi nor legacy", b.mode)
	case !found && (b.persistent || b.uri != ""):
		return usageError("--persistent and --http-boot-uri need a target; see '%s --help'", cmd.CommandPath())
	case !found && b.mode != "" && len(names) < len(args):
		return usageError("--mode makes a change, so it cannot go with a word that only looks")
	case !found && b.mode == "":
		return b.readOrHint(cmd, args, names, func(_ *client.Client, systems []client.System) error { return show(systems, nil) })
	}
	return b.change(cmd, names, func(c *client.Client, systems []client.System) error {
		after, err := c.SetBoot(systems, change)
		for _, s := range after {
			if !s.Boot.Shows(change) {
				fmt.Fprintf(cmd.ErrOrStderr(), "warning: %s accepted the change, but reports something else\n", client.Printable(s.Label()))
			}
		}
		return show(after, err)
	})
}

type bootRow struct{ systemRow }

func (b bootRow) cells() []string { return []string{b.Name, b.BootTarget, b.BootEnabled, b.BootMode} }
