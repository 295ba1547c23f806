package main

import (
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/vino-bmc/vino-bmc/auth"
	"github.com/vino-bmc/vino-bmc/internal/lab"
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
	return config, nil
}

func newServeCommand() *cobra.Command {
	var flags serveFlags
	var labs labFlags
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve Redfish for the host's domains",
		Example: `  vino-bmc serve --simulate
  vino-bmc serve -f lab.yaml --listen [::]:8000 --tls`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 && flags.host.simulate.String() == "true" && strings.Trim(args[0], "0123456789") == "" {
				return usageError("unexpected argument %q; for that many machines, write --simulate=%s", args[0], args[0])
			}
			if len(args) > 0 && len(labs.files) == 0 && flags.faults == "true" {
				return usageError("unexpected argument %q; if it holds fault rules, write --faults=%s", args[0], args[0])
			}
			return labs.checkArgs(cmd, args)
		},
		RunE: func(cmd *cobra.Command, _ []string) error { return runServe(cmd, &flags, &labs) },
	}
	flags.register(cmd.Flags())
	labs.register(cmd.Flags())
	return cmd
}

// configWithLab loads the Vino, if there is one, and takes its port, TLS and credentials.
func (s *serveFlags) configWithLab(cmd *cobra.Command, labs *labFlags) (bmcConfig, *lab.Lab, error) {
	if len(labs.files) == 0 {
		config, err := s.config(0)
		return config, nil, err
	}
	loaded, err := labs.load(cmd, &s.host)
	if err != nil {
		return bmcConfig{}, nil, err
	}
	s.endpoint.tls = s.endpoint.tls || loaded.BMC.TLS
	config, err := s.config(loaded.BMC.Port)
	if !s.noAuth {
		config.auth.Credentials = []auth.Credential{{Name: loaded.Username, Password: loaded.Password}}
	}
	return config, loaded, err
}

func runServe(cmd *cobra.Command, flags *serveFlags, labs *labFlags) error {
	ctx := cmd.Context()
	config, loaded, err := flags.configWithLab(cmd, labs)
	if err != nil {
		return err
	}
	ready := defaultSimulated
	if loaded != nil {
		ready = 0
	}
	hypervisor, err := flags.host.connect(ctx, ready)
	if err != nil {
		return err
	}
	defer hypervisor.Close()

	var login login
	config.prepare = login.prepare
	defer login.discardUnseen()
	b, err := openBMC(ctx, hypervisor, config)
	if err != nil {
		return err
	}
	defer b.close()
	var rows map[string]machineRow
	if loaded != nil {
		if rows, err = labs.applyForServe(cmd, loaded, &flags.host, b); err != nil {
			return err
		}
	}
	if err := b.greet(cmd.OutOrStdout(), rows, &login); err != nil {
		return err
	}
	return b.serve(ctx)
}
