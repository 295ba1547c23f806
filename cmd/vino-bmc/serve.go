package main

import (
	"context"
	"log/slog"
	"path/filepath"
	"strings"
	"sync"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/vino-bmc/vino-bmc/auth"
	"github.com/vino-bmc/vino-bmc/internal/lab"
	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
	"github.com/vino-bmc/vino-bmc/vm"
)

// defaultSimulated is the number of machines of a bare --simulate without a Vino.
const defaultSimulated = 3

// serveFlags configure a BMC, for serve and for the cluster's agent.
type serveFlags struct {
	host     hostFlags
	endpoint endpointFlags
	faults   faultsFlag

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
	s.faults.register(flags)
	flags.StringVar(&s.authFile, "auth-file", "", "htpasswd `file` with bcrypt hashes, read again when it changes")
	flags.BoolVar(&s.noAuth, "no-auth", false, "let anyone in")
	flags.StringSliceVar(&s.allowedHosts, "allowed-host", nil, "further host `names` under which a browser may use a server without authentication")
	flags.BoolVar(&s.verifyImageTLS, "verify-image-tls", false, "check the certificates of image servers, unless a client says otherwise")
	flags.BoolVar(&s.allowLinkLocal, "allow-link-local", false, "allow images and event destinations on link-local addresses")
	s.maxImageSize.Quantity = resource.MustParse("64Gi")
	flags.Var(&s.maxImageSize, "max-image-size", "largest `size` of one image")
}

// config checks the flags. Without --listen the BMC is on port, if that is not zero.
func (s *serveFlags) config(port int) (bmcConfig, error) {
	if s.noAuth && s.authFile != "" {
		return bmcConfig{}, usageError("--no-auth and --auth-file exclude each other")
	}
	if s.maxImageSize.Sign() <= 0 {
		return bmcConfig{}, usageError("--max-image-size must be more than zero")
	}
	if err := s.host.complete(); err != nil {
		return bmcConfig{}, err
	}
	if err := s.endpoint.complete(port); err != nil {
		return bmcConfig{}, err
	}
	faults, err := s.faults.load()
	if err != nil {
		return bmcConfig{}, err
	}
	config := bmcConfig{
		endpoint: s.endpoint,
		stateDir: s.host.stateDir,
		sharing:  serveSharing(&s.host),
		fleet:    s.host.fleetOptions(),
		auth:     auth.Options{File: s.authFile, Open: s.noAuth},
		faults:   faults,
	}
	config.fleet.AllowLinkLocal, config.fleet.MaxImageBytes = s.allowLinkLocal, s.maxImageSize.Value()
	config.redfish.VerifyImageTLS = s.verifyImageTLS
	config.auth.Hosts, err = hostNames(s.allowedHosts)
	return config, err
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
func (s *serveFlags) configFor(wanted v1.BMC, credentials []auth.Credential) (bmcConfig, error) {
	s.endpoint.tls = s.endpoint.tls || wanted.TLS
	config, err := s.config(wanted.Port)
	if !s.noAuth {
		config.auth.Credentials = credentials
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
func (c *serveCommand) configWithLab(cmd *cobra.Command) (bmcConfig, *lab.Lab, error) {
	if !c.takesLab() {
		config, err := c.config(0)
		return config, nil, err
	}
	loaded, err := c.labs.load(cmd, &c.host)
	if err != nil {
		return bmcConfig{}, nil, err
	}
	config, err := c.configFor(loaded.BMC, []auth.Credential{{Name: loaded.Username, Password: loaded.Password}})
	return config, loaded, err
}

// connect gives a bare --simulate some machines, unless a lab brings its own.
func (c *serveCommand) connect(ctx context.Context, loaded *lab.Lab) (vm.Hypervisor, error) {
	if loaded != nil {
		return c.host.connect(ctx, 0)
	}
	return c.host.connect(ctx, defaultSimulated)
}

func (c *serveCommand) run(cmd *cobra.Command) error {
	ctx := cmd.Context()
	config, loaded, err := c.configWithLab(cmd)
	if err != nil {
		return err
	}
	hypervisor, err := c.connect(ctx, loaded)
	if err != nil {
		return err
	}
	defer hypervisor.Close()

	var login login
	config.prepare = func(b *bmc) error {
		c.record(cmd.Flags(), b)
		return login.prepare(b)
	}
	defer login.discardUnseen()
	b, err := openBMC(ctx, hypervisor, config)
	if err != nil {
		return err
	}
	defer b.close()
	var rows map[string]machineRow
	if loaded != nil {
		if rows, err = c.labs.applyForServe(cmd, loaded, &c.host, b); err != nil {
			return err
		}
	}
	b.warnOfStaleManifests()
	if err := b.greet(cmd.OutOrStdout(), rows, &login); err != nil {
		return err
	}
	// Simulators that share their directory each have a lab of their own.
	if loaded == nil || b.sharing != soleServer {
		return b.serve(ctx)
	}
	follower := labFollower{bmc: b, credentials: config.auth.Credentials, only: loaded.Name}
	return b.serveBeside(ctx, follower.run)
}

// serveBeside serves, and runs a task that ends with the server.
func (b *bmc) serveBeside(ctx context.Context, task func(context.Context)) error {
	var running sync.WaitGroup
	defer running.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	running.Go(func() { task(ctx) })
	return b.serve(ctx)
}

func (b *bmc) manifestsPath() string { return filepath.Join(b.stateDir, lab.ManifestsFile) }

// warnOfStaleManifests is for a server that has moved without applying its lab.
func (b *bmc) warnOfStaleManifests() {
	if served, _ := lab.ReadServed(b.stateDir); served != nil && served.URL != b.endpoint.advertisedURL() {
		slog.Warn("the manifests name another address than this server's, until the lab is applied again", "path", b.manifestsPath(), "address", served.URL)
	}
}
