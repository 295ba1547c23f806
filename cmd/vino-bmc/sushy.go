package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/vino-bmc/vino-bmc/internal/bmc"
	"github.com/vino-bmc/vino-bmc/internal/dropin/sushy"
	"github.com/vino-bmc/vino-bmc/vm"
	"github.com/vino-bmc/vino-bmc/vm/sim"
)

const sushyName = "sushy-emulator"

const sushyHelp = `Serve Redfish with sushy-emulator's flags, variables and configuration file.
vino-bmc does this too when it is called as sushy-emulator.

Usage:
  sushy-emulator [flags]

Flags, which any unique prefix names:
%s`

// sushyVariables are the settings that sushy-emulator's own configuration lacks.
type sushyVariables struct {
	serveFlags
	consoles bool
}

func newSushyCommand() *cobra.Command {
	var extra sushyVariables
	cmd := &cobra.Command{
		Use:                sushyName,
		Short:              "Serve Redfish in place of sushy-tools",
		DisableFlagParsing: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			config, err := sushy.Load(args, os.Getenv)
			switch {
			case errors.Is(err, sushy.ErrHelp):
				return cmd.Help()
			case errors.Is(err, sushy.ErrUsage):
				return usageError("%w; see '%s --help'", err, sushyName)
			case err != nil:
				return err
			}
			if config.Debug {
				logging := logFlags{level: "debug", format: cmd.Flag("log-format").Value.String()}
				if err := logging.install(cmd); err != nil {
					return err
				}
			}
			return runSushy(cmd.Context(), config, &extra)
		},
	}
	cmd.SetHelpFunc(func(cmd *cobra.Command, _ []string) { fmt.Fprintf(cmd.OutOrStdout(), sushyHelp, sushy.FlagUsage()) })

	// These have no counterpart in sushy-emulator, and only their variables set them.
	all := pflag.NewFlagSet("", pflag.ContinueOnError)
	extra.register(all)
	all.BoolVar(&extra.consoles, "consoles", false, "show screens and serial consoles even without authentication")
	extra.simulation.runsRamdisk = false // Labs of fake systems have an agent of their own.
	for _, name := range []string{
		"allow-link-local", "allowed-host", "consoles", "faults", "max-image-size", "pool-path",
		"ramdisk", "ramdisk-address", "ramdisk-deploy-step", "ramdisk-ipxe", "ramdisk-ironic", "ramdisk-listen",
	} {
		flag := all.Lookup(name)
		flag.Hidden = true
		cmd.Flags().AddFlag(flag)
	}
	return cmd
}

func runSushy(ctx context.Context, config *sushy.Config, extra *sushyVariables) error {
	for _, warning := range config.Warnings {
		slog.Warn(warning)
	}
	settings, err := sushyBMCConfig(config, extra)
	if err != nil {
		return err
	}
	var hypervisor vm.Hypervisor
	if config.Fake {
		hypervisor = sim.New(sim.Options{})
	} else if hypervisor, err = connectLibvirt(ctx, config.LibvirtURI, 0); err != nil {
		return err
	}
	settings.Redfish.Version = buildVersion()
	b, err := bmc.Open(ctx, hypervisor, settings)
	if err != nil {
		return err
	}
	defer b.Close()
	stop, err := config.Start(ctx, b.Hypervisor, b.Machines, b.OwnDir)
	if err != nil {
		return err
	}
	defer stop()
	b.Redfish = config.Redfish
	return b.Serve(ctx)
}

func sushyBMCConfig(config *sushy.Config, extra *sushyVariables) (c bmc.Config, err error) {
	c = bmc.Config{
		Endpoint: bmc.Endpoint{Listen: config.Listen, TLS: config.CertFile != "", CertFile: config.CertFile, KeyFile: config.KeyFile},
		Fleet:    config.Fleet,
		Auth:     config.Auth,
	}
	if extra.maxImageSize.Sign() <= 0 {
		return c, usageError("VINO_BMC_MAX_IMAGE_SIZE must be more than zero")
	}
	// sushy-emulator shows no guest's screen, so its open labs do not expect that.
	c.NoConsoles = config.Auth.Open && !extra.consoles
	if c.Auth.Hosts, err = hostNames(extra.allowedHosts); err != nil {
		return c, err
	}
	if c.Faults, err = extra.faults.load(); err != nil {
		return c, err
	}
	if c.Simulation, err = extra.simulationConfig(config.Fake, variableName); err != nil {
		return c, err
	}
	if c.StateDir, err = config.StateDir(); err != nil {
		return c, err
	}
	c.Sharing, c.Simulation.Keep = bmc.ByAddress, config.StoresFakes()
	if config.NamesStateDir() {
		c.Sharing = bmc.FirstServer
	}
	c.Prepare = func(b *bmc.BMC) error {
		b.Simulation.Keep = b.Simulation.Keep && b.OwnDir != "" // A second lab on port 0 still runs.
		return config.TakeOver(b.StateDir, b.OwnDir)
	}
	c.Fleet.Logger, c.Fleet.PoolPath, c.Fleet.OpenWait = slog.Default(), extra.host.poolPath, libvirtWait
	c.Fleet.AllowLinkLocal, c.Fleet.MaxImageBytes = extra.allowLinkLocal, extra.maxImageSize.Value()
	if !config.Fake { // Simulated machines belong to one server.
		c.Fleet.StateDir = c.StateDir
	}
	return c, nil
}
