package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/vino-bmc/vino-bmc/internal/client"
)

// remoteCommand is what systems, power, boot and media share: they pick
// systems of a Redfish service, and print a list.
type remoteCommand struct {
	client  clientFlags
	output  string
	timeout time.Duration
	all     bool
}

func (r *remoteCommand) register(cmd *cobra.Command, timeout time.Duration) *cobra.Command {
	r.client.register(cmd.Flags())
	cmd.Flags().StringVarP(&r.output, "output", "o", "table", "`format` of the output: table or json")
	cmd.Flags().DurationVar(&r.timeout, "timeout", timeout, "how long the whole command may take; 0 is no limit")
	return cmd
}

// registerChanging is register for a command that can change systems.
func (r *remoteCommand) registerChanging(cmd *cobra.Command, timeout time.Duration) *cobra.Command {
	cmd.Flags().BoolVar(&r.all, "all", false, "change every system of the service")
	return r.register(cmd, timeout)
}

// remoteWork does a command's work on its systems. It prints what it got done
// before it reports the rest.
type remoteWork func(*client.Client, []client.System) error

// read works on the named systems, or on all that can be read.
func (r *remoteCommand) read(cmd *cobra.Command, names []string, work remoteWork) error {
	return r.connect(cmd, func(c *client.Client) error {
		systems, err := c.Systems(names)
		if len(systems) == 0 && err != nil {
			return err
		}
		return errors.Join(work(c, systems), err)
	})
}

// readOrHint is read for a command whose verb was optional, and may have been misspelled.
func (r *remoteCommand) readOrHint(cmd *cobra.Command, args, names []string, work remoteWork) error {
	err := r.read(cmd, names, work)
	if len(names) == len(args) && len(args) > 0 && errors.Is(err, client.ErrNotFound) {
		return fmt.Errorf("%w\nIf it was meant as something to do, see '%s --help'", err, cmd.CommandPath())
	}
	return err
}

// change works on nothing unless it is clear which systems are meant.
func (r *remoteCommand) change(cmd *cobra.Command, names []string, work remoteWork) error {
	if r.all && len(names) > 0 {
		return usageError("--all and the name %q exclude each other", names[0])
	}
	return r.connect(cmd, func(c *client.Client) error {
		switch systems, err := c.Systems(names); {
		case err != nil:
			return err
		case r.all || len(names) > 0 || len(systems) == 1:
			return work(c, systems)
		case len(systems) == 0:
			return exitError{exitNotFound, errors.New("the service has no systems")}
		default:
			return usageError("the service has %d systems: name some, or give --all", len(systems))
		}
	})
}

var errTimeout = errors.New("the time is up")

func (r *remoteCommand) connect(cmd *cobra.Command, use func(*client.Client) error) error {
	if r.output = strings.ToLower(r.output); r.output != "table" && r.output != "json" {
		return usageError("--output %q is neither table nor json", r.output)
	}
	if r.timeout < 0 {
		return usageError("--timeout cannot be negative")
	}
	endpoint, err := r.client.endpoint(cmd)
	if err != nil {
		return err
	}
	ctx := cmd.Context()
	if r.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, r.timeout, fmt.Errorf("%w (--timeout %s)", errTimeout, r.timeout))
		defer cancel()
	}
	c, err := client.Connect(ctx, endpoint)
	if err == nil {
		defer c.Close()
		err = use(c)
	}
	switch {
	case errors.Is(err, errTimeout):
		return exitError{exitTimeout, err}
	case errors.Is(err, client.ErrDenied) && endpoint.User == "":
		return exitError{exitDenied, fmt.Errorf("%w\nGive a password, with VINO_BMC_PASSWORD or --password-file", err)}
	case errors.Is(err, client.ErrDenied):
		return exitError{exitDenied, err}
	case errors.Is(err, client.ErrUnreachable):
		return exitError{exitUnreachable, err}
	case errors.Is(err, client.ErrNotFound):
		return exitError{exitNotFound, err}
	case errors.Is(err, client.ErrAmbiguous):
		return exitError{exitUsage, err}
	}
	return err
}

// cutVerb takes the first argument that parses out of the list, so that
// "power on node-1" and "power node-1 on" mean the same. A word that asks only
// to look protects a system that is named like a verb.
func cutVerb[V any](args []string, parse func(string) (V, bool)) (verb V, found bool, rest []string) {
	for i, arg := range args {
		verb, found = parse(arg)
		if found || slices.Contains([]string{"status", "show", "list"}, arg) {
			return verb, found, slices.Delete(slices.Clone(args), i, i+1)
		}
	}
	return verb, false, args
}

// A row is an item of output: JSON by its fields, or a line of a table.
type row interface{ cells() []string }

// printRows prints a row for each item. After a failure, no items print nothing.
func printRows[T any, R row](r *remoteCommand, cmd *cobra.Command, header string, newRow func(T) R, items []T, failure error) error {
	if len(items) == 0 && failure != nil {
		return failure
	}
	rows := make([]R, len(items))
	for i, item := range items {
		rows[i] = newRow(item)
	}
	if r.output == "json" {
		encoder := json.NewEncoder(cmd.OutOrStdout())
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return errors.Join(encoder.Encode(rows), failure)
	}
	table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, header)
	for _, row := range rows {
		cells := row.cells()
		for i, cell := range cells {
			cells[i] = cmp.Or(client.Printable(cell), "-")
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	return errors.Join(table.Flush(), failure)
}
