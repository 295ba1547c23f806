package sushy

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/pflag"
)

// Errors of [Load] that concern the command line.
var (
	ErrHelp  = errors.New("help was asked for")
	ErrUsage = errors.New("bad command line")
)

type flagSpec struct {
	name, short string
	// key is the setting that the flag overrides, if any.
	key     string
	toggle  bool
	backEnd bool
	help    string
}

var flagSpecs = []flagSpec{
	{name: "config", help: "configuration `file`, read after the one in SUSHY_EMULATOR_CONFIG"},
	{name: "debug", toggle: true, help: "log more"},
	{name: "interface", short: "i", key: "LISTEN_IP", help: "`address` to listen on; :: is all (default 127.0.0.1)"},
	{name: "port", short: "p", key: "LISTEN_PORT", help: "`port` to listen on (default 8000)"},
	{name: "ssl-certificate", key: "SSL_CERT", help: "PEM `file` with the server's certificate"},
	{name: "ssl-key", key: "SSL_KEY", help: "PEM `file` with the certificate's key"},
	{name: "feature-set", key: "FEATURE_SET", help: "`set` of resources: full, vmedia or minimum (default full)"},
	{name: "storage-pool", key: "STORAGE_POOL", help: "libvirt `pool` for images and volumes (default \"default\")"},
	{name: "libvirt-uri", key: "LIBVIRT_URI", backEnd: true, help: "libvirt `URI`, unless SUSHY_EMULATOR_LIBVIRT_URI is set (default qemu:///system)"},
	{name: "fake", key: "FAKE_DRIVER", toggle: true, backEnd: true, help: "serve simulated systems"},
	{name: "os-cloud", key: "OS_CLOUD", backEnd: true, help: "refused: there is no OpenStack back end for a `cloud`"},
	{name: "ironic-cloud", key: "IRONIC_CLOUD", backEnd: true, help: "refused: there is no Ironic back end for a `cloud`"},
	{name: "help", short: "h", toggle: true, help: "show this help"},
}

func newFlagSet() *pflag.FlagSet {
	flags := pflag.NewFlagSet("sushy-emulator", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.SortFlags = false
	for _, spec := range flagSpecs {
		if spec.toggle {
			flags.BoolP(spec.name, spec.short, false, spec.help)
		} else {
			flags.StringP(spec.name, spec.short, "", spec.help)
		}
	}
	return flags
}

// FlagUsage describes the flags, one on each line.
func FlagUsage() string { return newFlagSet().FlagUsages() }

// A commandLine maps the name of each flag that was given to its value.
type commandLine map[string]string

// parseFlags follows argparse, in which any unique prefix names a flag.
func parseFlags(args []string) (commandLine, error) {
	flags := newFlagSet()
	var ambiguity error
	flags.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		var matches []string
		for _, spec := range flagSpecs {
			if strings.HasPrefix(spec.name, name) {
				matches = append(matches, spec.name)
			}
		}
		if len(matches) == 1 {
			name = matches[0]
		} else if len(matches) > 1 {
			ambiguity = fmt.Errorf("--%s could be --%s", name, strings.Join(matches, " or --"))
		}
		return pflag.NormalizedName(name)
	})
	if err := flags.Parse(args); err != nil {
		return nil, cmp.Or(ambiguity, err)
	}
	given := commandLine{}
	var backEnds []string
	for _, spec := range flagSpecs {
		flag := flags.Lookup(spec.name)
		value := flag.Value.String()
		if value == flag.DefValue {
			continue
		} else if strings.HasPrefix(value, "--") {
			return nil, fmt.Errorf("--%s needs a value", spec.name)
		}
		if given[spec.name] = value; spec.backEnd {
			backEnds = append(backEnds, "--"+spec.name)
		}
	}
	if flags.NArg() > 0 {
		return nil, fmt.Errorf("unexpected argument %q", flags.Arg(0))
	}
	if len(backEnds) > 1 {
		return nil, fmt.Errorf("%s exclude each other", strings.Join(backEnds, " and "))
	}
	return given, given.check()
}

// check finds the bad values that argparse would.
func (c commandLine) check() error {
	s := newSettings()
	c.override(s)
	port(s)
	features(s)
	return s.err
}

func (c commandLine) override(s *settings) {
	for _, spec := range flagSpecs {
		if value, given := c[spec.name]; given && spec.key != "" {
			s.values[prefix+spec.key] = literal{origin{source: "--" + spec.name}, value}
		}
	}
}
