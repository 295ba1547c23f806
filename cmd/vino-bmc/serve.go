package main

import (
	"log/slog"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/vino-bmc/vino-bmc/auth"
	"github.com/vino-bmc/vino-bmc/internal/bmc"
	"github.com/vino-bmc/vino-bmc/internal/vino/lab"
	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
)

// defaultSimulated is the number of machines of a bare --simulate without a Vino.
const defaultSimulated = 3

// serveFlags configure a BMC, for serve and for the cluster's agent.
type serveFlags struct {
	host       hostFlags
	endpoint   endpointFlags
	machines   machineEndpointFlags
	faults     faultsFlag
	simulation simulationFlags

	authFile       string
	noAuth         bool
	allowedHosts   []string
	verifyImageTLS bool
	allowLinkLocal bool
	maxImageSize   resource.QuantityValue
}

func (s *serveFlags) register(flags *pflag.FlagSet) {
	s.host.register(flags)
	s.endpoint.register(flags)
	s.machines.register(flags)
	s.faults.register(flags)
	s.simulation.register(flags)
	flags.StringVar(&s.authFile, "auth-file", "", "htpasswd `file` with bcrypt hashes, read again when it changes")
	flags.BoolVar(&s.noAuth, "no-auth", false, "let anyone in")
	flags.StringSliceVar(&s.allowedHosts, "allowed-host", nil, "further host `names` under which a browser may use a server without authentication")
	flags.BoolVar(&s.verifyImageTLS, "verify-image-tls", false, "check the certificates of image servers, unless a client says otherwise")
	flags.BoolVar(&s.allowLinkLocal, "allow-link-local", false, "allow images and event destinations on link-local addresses")
	s.maxImageSize.Quantity = resource.MustParse("64Gi")
	flags.Var(&s.maxImageSize, "max-image-size", "largest `size` of one image")
}

// config checks the flags. Without --listen the BMC is on port, if that is not zero.
func (s *serveFlags) config(port int) (bmc.Config, error) {
	if s.noAuth && s.authFile != "" {
		return bmc.Config{}, usageError("--no-auth and --auth-file exclude each other")
	}
	if s.maxImageSize.Sign() <= 0 {
		return bmc.Config{}, usageError("--max-image-size must be more than zero")
	}
	if err := s.host.complete(); err != nil {
		return bmc.Config{}, err
	}
	if err := s.endpoint.complete(port); err != nil {
		return bmc.Config{}, err
	}
	machines, err := s.machines.config()
	if err != nil {
		return bmc.Config{}, err
	}
	faults, err := s.faults.load()
	if err != nil {
		return bmc.Config{}, err
	}
	if s.noAuth {
		slog.Warn("authentication is off: anyone who can reach this address controls the machines")
	}
	config := bmc.Config{
		Endpoint:         s.endpoint.Endpoint,
		MachineEndpoints: machines,
		StateDir:         s.host.stateDir,
		Sharing:          serveSharing(&s.host),
		Fleet:            s.host.fleetOptions(),
		Auth:             auth.Options{File: s.authFile, Open: s.noAuth},
		Faults:           faults,
	}
	config.Fleet.AllowLinkLocal, config.Fleet.MaxImageBytes = s.allowLinkLocal, s.maxImageSize.Value()
	config.Redfish.VerifyImageTLS = s.verifyImageTLS
	if config.Simulation, err = s.simulationConfig(s.host.simulate.on, flagName); err != nil {
		return bmc.Config{}, err
	}
	config.Auth.Hosts, err = hostNames(s.allowedHosts)
	return config, err
}

// serveSharing lets simulators run side by side with no flag but --listen.
func serveSharing(host *hostFlags) bmc.Sharing {
	if dir, _ := defaultStateDir(true); host.simulate.on && host.stateDir == dir {
		return bmc.FirstServer
	}
	return bmc.SoleServer
}

// hostNames checks the values of --allowed-host, since a wrong one would match nothing.
func hostNames(values []string) (names []string, _ error) {
	for _, value := range values {
		name := strings.TrimSpace(value)
		if name == "" || strings.ContainsAny(name, "/*@ ") {
			return nil, usageError("--allowed-host %q is not a host name, such as lab.example.org", value)
		}
		names = append(names, name)
	}
	return names, nil
}

// configFor is config for the BMC that a Vino asks for, and its credentials.
func (s *serveFlags) configFor(wanted v1.BMC, credentials []auth.Credential) (bmc.Config, error) {
	s.endpoint.TLS = s.endpoint.TLS || wanted.TLS
	config, err := s.config(wanted.Port)
	if !s.noAuth {
		config.Auth.Credentials = credentials
	}
	return config, err
}

type serveCommand struct {
	serveFlags
	labs      labFlags
	configDir string
}

func newServeCommand() *cobra.Command {
	var c serveCommand
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve Redfish for the host's domains",
		Example: `  vino-bmc serve --simulate
  vino-bmc serve -f lab.yaml --listen [::]:8000 --tls`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 && c.host.simulate.String() == "true" && strings.Trim(args[0], "0123456789") == "" {
				return usageError("unexpected argument %q; for that many machines, write --simulate=%s", args[0], args[0])
			}
			if len(args) > 0 && len(c.labs.files) == 0 && c.faults == "true" {
				return usageError("unexpected argument %q; if it holds fault rules, write --faults=%s", args[0], args[0])
			}
			return c.labs.checkArgs(cmd, args)
		},
		RunE: func(cmd *cobra.Command, _ []string) error {
			c.host.server = c.machines.profile.Server
			if c.configDir != "" {
				return c.runService(cmd)
			}
			return c.run(cmd)
		},
	}
	c.register(cmd.Flags())
	c.labs.register(cmd.Flags())
	cmd.Flags().StringVar(&c.configDir, "config-dir", "", "run as a service, with the lab and the htpasswd file that this `directory` may hold")
	return cmd
}

func (c *serveCommand) takesLab() bool { return len(c.labs.files) > 0 }

// configWithLab loads the Vino, if there is one, and takes its port, TLS and credentials.
func (c *serveCommand) configWithLab(cmd *cobra.Command) (bmc.Config, *lab.Lab, error) {
	if !c.takesLab() {
		config, err := c.config(0)
		return config, nil, err
	}
	loaded, err := c.labs.load(cmd, &c.host)
	if err != nil {
		return bmc.Config{}, nil, err
	}
	config, err := c.configFor(loaded.BMC, []auth.Credential{{Name: loaded.Username, Password: loaded.Password}})
	if ramdisk := config.Simulation.Ramdisk; ramdisk != nil && ramdisk.IPXE == "" && loaded.BMC.Driver != v1.DriverVirtualMedia {
		slog.Warn("the machines boot from the network, and will not find Ironic: give --ramdisk-ipxe", "driver", loaded.BMC.Driver)
	}
	return config, loaded, err
}

// open opens the BMC, and records its settings for plan, apply and delete. A
// bare --simulate gets some machines, unless a lab brings its own.
func (c *serveCommand) open(cmd *cobra.Command, config bmc.Config, loaded *lab.Lab) (*bmc.BMC, error) {
	// A service may get its lab later.
	mayGetEndpoints := loaded != nil && loaded.HasEndpoints() || loaded == nil && c.configDir != ""
	if own := config.MachineEndpoints; own.Profile != "" && own.Range.IsZero() && !mayGetEndpoints {
		return nil, usageError("--profile needs --machine-ports, --machine-addresses or their like in the Vino, since the shared BMC stays standard")
	}
	simulated := defaultSimulated
	if loaded != nil {
		simulated = 0
	}
	hypervisor, err := c.host.connect(cmd.Context(), simulated)
	if err != nil {
		return nil, err
	}
	config.Prepare = func(b *bmc.BMC) error {
		c.record(cmd.Flags(), b)
		return nil
	}
	config.Redfish.Version = buildVersion()
	return bmc.Open(cmd.Context(), hypervisor, config)
}

func (c *serveCommand) run(cmd *cobra.Command) error {
	ctx := cmd.Context()
	config, loaded, err := c.configWithLab(cmd)
	if err != nil {
		return err
	}
	config.GeneratePassword = true
	b, err := c.open(cmd, config, loaded)
	if err != nil {
		return err
	}
	defer b.Close()
	var rows map[string]machineRow
	if loaded != nil {
		if rows, err = c.labs.applyForServe(cmd, loaded, &c.host, b); err != nil {
			return err
		}
	}
	warnOfStaleManifests(b)
	if err := greet(cmd.OutOrStdout(), b, rows); err != nil {
		return err
	}
	// Simulators that share their directory each have a lab of their own.
	if loaded == nil || b.Sharing != bmc.SoleServer {
		return b.Serve(ctx)
	}
	follower := labFollower{bmc: b, only: loaded.Name}
	return b.Serve(ctx, follower.run)
}

func manifestsPath(b *bmc.BMC) string { return filepath.Join(b.StateDir, lab.ManifestsFile) }

// warnOfStaleManifests is for a server that has moved without applying its lab.
func warnOfStaleManifests(b *bmc.BMC) {
	if served, _ := lab.ReadServed(b.StateDir); served != nil && served.URL != b.Endpoint.AdvertisedURL() {
		slog.Warn("the manifests name another address than this server's, until the lab is applied again", "path", manifestsPath(b), "address", served.URL)
	}
}
