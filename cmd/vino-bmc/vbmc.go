package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/vino-bmc/vino-bmc/internal/dropin/vbmc"
)

const (
	vbmcName  = "vbmc"
	vbmcdName = "vbmcd"
)

func newVBMCCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     vbmcName,
		Short:   "Manage IPMI BMCs in place of VirtualBMC",
		Long:    "Manage the BMCs of vbmcd with VirtualBMC's commands. vino-bmc does this too when it is called as vbmc.",
		Version: describeBuild(),
		// VINO_BMC_PASSWORD and its like are meant for other commands.
		PersistentPreRun: func(*cobra.Command, []string) {},
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 && args[0] == "help" {
				topic, _, _ := cmd.Find(args[1:]) // It is cmd itself for an unknown one.
				return topic.Help()
			}
			return usageError("%q is not one of add, delete, list, show, start and stop; see 'vbmc --help'", strings.Join(args, " "))
		},
	}
	flags := cmd.PersistentFlags()
	flags.String("log-file", "", "`file` to which a failure is appended as well")
	flags.Bool("no-daemon", false, "has no effect")
	flags.Bool("debug", false, "has no effect")
	flags.BoolP("quiet", "q", false, "has no effect")
	flags.CountP("verbose", "v", "has no effect")
	cmd.AddCommand(
		newVBMCAddCommand(),
		newVBMCVerb("start DOMAIN...", "Start BMCs, now and whenever vbmcd starts", cobra.MinimumNArgs(1)),
		newVBMCVerb("stop DOMAIN...", "Stop BMCs, and leave their machines as they are", cobra.MinimumNArgs(1)),
		newVBMCVerb("delete DOMAIN...", "Delete BMCs, and leave their machines as they are", cobra.MinimumNArgs(1)),
		withVBMCTable(newVBMCVerb("list", "List the BMCs", cobra.ExactArgs(0))),
		withVBMCTable(newVBMCVerb("show DOMAIN", "Show a BMC's properties", cobra.ExactArgs(1))),
	)
	return cmd
}

func newVBMCVerb(use, short string, check cobra.PositionalArgs) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short,
		Args: func(cmd *cobra.Command, args []string) error {
			if err := check(cmd, args); err != nil {
				return usageError("%w; see 'vbmc %s --help'", err, cmd.Name())
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			_, err := askVBMCD(cmd, vbmc.Request{Names: args})
			return err
		},
	}
}

func newVBMCAddCommand() *cobra.Command {
	c := vbmc.Defaults
	cmd := newVBMCVerb("add DOMAIN", "Add a BMC for a domain, to be started with 'vbmc start'", cobra.ExactArgs(1))
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c.Domain = args[0]
		_, err := askVBMCD(cmd, vbmc.Request{Config: c})
		return err
	}
	flags := cmd.Flags()
	flags.StringVar(&c.User, "username", c.User, "the BMC's user `name`")
	flags.StringVar(&c.Password, "password", c.Password, "the BMC's `password`; the default one opens no serial console")
	flags.IntVar(&c.Port, "port", c.Port, "UDP `port` to listen on")
	flags.StringVar(&c.Address, "address", c.Address, "`address` to listen on; :: is all of IPv4 and IPv6")
	flags.StringVar(&c.LibvirtURI, "libvirt-uri", c.LibvirtURI, "`URI` of the domain's libvirt")
	flags.StringVar(&c.SASLUser, "libvirt-sasl-username", "", "`name` that is stored, but not used")
	flags.StringVar(&c.SASLPassword, "libvirt-sasl-password", "", "`password` that is stored, but not used")
	return cmd
}

// withVBMCTable makes a verb print its result.
func withVBMCTable(cmd *cobra.Command) *cobra.Command {
	var style vbmc.Style
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !slices.Contains(vbmc.Formats, style.Format) {
			return usageError("--format %q is not one of %v", style.Format, vbmc.Formats)
		}
		if !slices.Contains(vbmc.Quotes, style.Quote) {
			return usageError("--quote %q is not one of %v", style.Quote, vbmc.Quotes)
		}
		table, err := askVBMCD(cmd, vbmc.Request{Names: args})
		if err != nil {
			return err
		}
		text, err := table.Text(style)
		fmt.Fprint(cmd.OutOrStdout(), text)
		return err
	}
	flags := cmd.Flags()
	flags.StringVarP(&style.Format, "format", "f", "table", "`format`: "+strings.Join(vbmc.Formats, ", "))
	flags.StringArrayVarP(&style.Columns, "column", "c", nil, "`column` to print; repeatable")
	flags.StringArrayVar(&style.SortBy, "sort-column", nil, "`column` to sort by; repeatable")
	flags.BoolVar(&style.Descending, "sort-descending", false, "sort with the greatest first")
	flags.BoolVar(&style.NoIndent, "noindent", false, "print JSON on one line")
	flags.BoolVar(&style.PrintEmpty, "print-empty", false, "print the header of an empty table")
	flags.StringVar(&style.Quote, "quote", "nonnumeric", "`fields` of CSV to quote: "+strings.Join(vbmc.Quotes, ", "))
	flags.Bool("sort-ascending", false, "has no effect")
	flags.Bool("fit-width", false, "has no effect")
	flags.Int("max-width", 0, "has no effect")
	return cmd
}

func askVBMCD(cmd *cobra.Command, request vbmc.Request) (table vbmc.Table, err error) {
	request.Verb = cmd.Name()
	settings, err := vbmc.LoadSettings(os.Getenv)
	if err == nil {
		table, err = vbmc.Send(cmd.Context(), settings, request)
	}
	if path := cmd.Flag("log-file").Value.String(); err != nil && path != "" {
		log, openErr := openLogFile(path)
		if openErr != nil {
			return table, errors.Join(err, openErr)
		}
		defer log.Close()
		fmt.Fprintf(log, "vbmc %s: %v\n", request.Verb, err)
	}
	return table, err
}

func openLogFile(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
}
