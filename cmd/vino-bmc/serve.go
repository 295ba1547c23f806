package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/vino-bmc/vino-bmc/auth"
)

// defaultSimulated is the number of machines of a bare --simulate without a Vino.
const defaultSimulated = 3

// serveFlags configure a BMC, for serve and for the cluster's agent.
type serveFlags struct {
	host     hostFlags
	endpoint endpointFlags

	authFile       string
	noAuth         bool
	verifyImageTLS bool
	allowLinkLocal bool
	maxImageSize   resource.QuantityValue
}

func (s *serveFlags) register(flags *pflag.FlagSet) {
	s.host.register(flags)
	s.endpoint.register(flags)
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
	config := bmcConfig{
		endpoint: s.endpoint,
		stateDir: s.host.stateDir,
		fleet:    s.host.fleetOptions(),
		auth:     auth.Options{File: s.authFile, Open: s.noAuth},
	}
	config.fleet.AllowLinkLocal, config.fleet.MaxImageBytes = s.allowLinkLocal, s.maxImageSize.Value()
	config.redfish.VerifyImageTLS = s.verifyImageTLS
	return config, nil
}

func newServeCommand() *cobra.Command {
	var flags serveFlags
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve Redfish for the host's domains",
		Example: `  vino-bmc serve --simulate
  vino-bmc serve -f lab.yaml --listen [::]:8000 --tls`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return runServe(cmd, &flags) },
	}
	flags.register(cmd.Flags())
	return cmd
}

func runServe(cmd *cobra.Command, flags *serveFlags) error {
	ctx := cmd.Context()
	config, err := flags.config(0)
	if err != nil {
		return err
	}
	hypervisor, err := flags.host.connect(ctx, defaultSimulated)
	if err != nil {
		return err
	}
	defer hypervisor.Close()

	login, err := prepareLogin(&config)
	if err != nil {
		return err
	}
	defer login.discardUnseen()
	b, err := openBMC(ctx, hypervisor, config)
	if err != nil {
		return err
	}
	defer b.close()
	if err := b.greet(cmd.OutOrStdout(), nil, &login); err != nil {
		return err
	}
	return b.serve(ctx)
}
