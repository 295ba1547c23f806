package main

import (
	"cmp"
	"log/slog"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func newRootCommand() *cobra.Command {
	var logging logFlags
	root := &cobra.Command{
		Use:   "vino-bmc",
		Short: "A Redfish BMC and a provisioner for libvirt virtual machines",
		Long: `vino-bmc gives libvirt virtual machines a Redfish BMC, so that Metal3 and Ironic
treat them as bare metal, and provisions them from a Vino resource.

Each flag has a variable: --state-dir is VINO_BMC_STATE_DIR. The flag wins.`,
		Example:       "  vino-bmc serve --simulate -f examples/lab.yaml",
		Version:       describeBuild(),
		SilenceUsage:  true,
		SilenceErrors: true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			if err := flagsFromEnvironment(cmd.Flags()); err != nil {
				return err
			}
			return logging.install(cmd)
		},
	}
	root.SetVersionTemplate("vino-bmc {{.Version}}\n")
	logging.register(root.PersistentFlags())
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return usageError("%w; see '%s --help'", err, cmd.CommandPath())
	})
	root.AddCommand(
		newServeCommand(),
		newPlanCommand(),
		newApplyCommand(),
		newDeleteCommand(),
		newSystemsCommand(),
		newPowerCommand(),
		newBootCommand(),
		newMediaCommand(),
		newConsoleCommand(),
		newControllerCommand(),
		newAgentCommand(),
		newSushyCommand(),
		newVBMCCommand(),
		newVBMCDCommand(),
		newVersionCommand(),
	)
	return root
}

// rivalFlags settle the same thing, so either wins over the other's variable.
var rivalFlags = [][2]string{{"simulate", "libvirt-uri"}, {"no-auth", "auth-file"}, {"password", "password-file"}}

// flagsFromEnvironment sets the flags that the command line left alone.
func flagsFromEnvironment(flags *pflag.FlagSet) (err error) {
	inUse := map[string]bool{}
	flags.Visit(func(flag *pflag.Flag) {
		inUse[flag.Name] = flag.Value.String() != "" && flag.Value.String() != "false"
	})
	overruled := map[string]bool{}
	for _, pair := range rivalFlags {
		overruled[pair[0]], overruled[pair[1]] = inUse[pair[1]], inUse[pair[0]]
	}
	flags.VisitAll(func(flag *pflag.Flag) {
		name := variableName(flag.Name)
		if value := os.Getenv(name); value != "" && !flag.Changed && !overruled[flag.Name] {
			if setErr := flags.Set(flag.Name, value); setErr != nil {
				err = cmp.Or(err, usageError("%s: %w", name, setErr))
			}
		}
	})
	return err
}

// logFlags set up the default logger, which all commands use.
type logFlags struct {
	level, format string
}

func (l *logFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&l.level, "log-level", "info", "least `level` to log: debug, info, warn or error")
	flags.StringVar(&l.format, "log-format", "text", "`format` of the log: text or json")
}

func (l *logFlags) install(cmd *cobra.Command) error {
	var level slog.Level
	if level.UnmarshalText([]byte(l.level)) != nil {
		return usageError("--log-level %q is not one of debug, info, warn and error", l.level)
	}
	options := &slog.HandlerOptions{Level: level}
	switch strings.ToLower(l.format) {
	case "text":
		slog.SetDefault(slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), options)))
	case "json":
		slog.SetDefault(slog.New(slog.NewJSONHandler(cmd.ErrOrStderr(), options)))
	default:
		return usageError("--log-format %q is neither text nor json", l.format)
	}
	return nil
}

func variableName(flag string) string {
	return "VINO_BMC_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}
