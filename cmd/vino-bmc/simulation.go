package main

import (
	"net"
	"net/netip"
	"regexp"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/vino-bmc/vino-bmc/internal/bmc"
	"github.com/vino-bmc/vino-bmc/internal/egress"
	"github.com/vino-bmc/vino-bmc/internal/ramdisk"
)

// simulationFlags say what simulated machines do beyond having a BMC.
type simulationFlags struct {
	keep, runsRamdisk bool
	ramdisk           ramdisk.Options
}

func (s *simulationFlags) register(flags *pflag.FlagSet) {
	flags.BoolVar(&s.keep, "keep-simulated", false, "keep simulated machines in the state directory across restarts")
	flags.BoolVar(&s.runsRamdisk, "ramdisk", true, "let simulated machines run Ironic's agent when they boot its image")
	flags.StringVar(&s.ramdisk.Ironic, "ramdisk-ironic", "", "Ironic's `URL`, for simulated machines that boot a pre-built image")
	flags.StringVar(&s.ramdisk.IPXE, "ramdisk-ipxe", "", "`URL` of Ironic's boot.ipxe, for simulated machines that boot from the network")
	flags.StringVar(&s.ramdisk.Listen, "ramdisk-listen", "", "`host[:port]` on which simulated machines take Ironic's commands (default the BMC's host, port 9999 or a free one)")
	flags.StringVar(&s.ramdisk.Address, "ramdisk-address", "", "`host[:port]` to which Ironic is told to send them (default the BMC's host)")
	flags.StringSliceVar(&s.ramdisk.DeploySteps, "ramdisk-deploy-step", []string{"install_coreos"}, "`names` of the custom deploy steps that simulated machines offer")
}

func flagName(name string) string { return "--" + name }

var (
	hostName = regexp.MustCompile(`^[\w.-]+$`)
	stepName = regexp.MustCompile(`^\w{1,80}$`)
)

// simulationConfig checks the flags. spell gives a flag's name as the user wrote it.
func (s *serveFlags) simulationConfig(simulated bool, spell func(string) string) (bmc.Simulation, error) {
	opts, runs := s.simulation.ramdisk, simulated && s.simulation.runsRamdisk
	if s.simulation.keep && !simulated {
		return bmc.Simulation{}, usageError("%s is only for simulated machines", spell("keep-simulated"))
	}
	isURL := func(value string) bool {
		_, err := egress.Policy{AllowLinkLocal: s.allowLinkLocal}.Parse(value)
		return err == nil
	}
	for _, flag := range []struct {
		name, value, want string
		valid             func(string) bool
	}{
		{"ramdisk-ironic", opts.Ironic, "an HTTP or HTTPS URL that may be called, such as http://ironic:6385", isURL},
		{"ramdisk-ipxe", opts.IPXE, "an HTTP or HTTPS URL that may be called, such as http://ironic:6180/boot.ipxe", isURL},
		{"ramdisk-listen", opts.Listen, "HOST or HOST:PORT, such as [::]:9999", isHostPort},
		{"ramdisk-address", opts.Address, "a HOST or HOST:PORT that Ironic can reach, such as lab.example.org:9999", isDestination},
	} {
		switch {
		case flag.value == "":
		case !runs:
			return bmc.Simulation{}, usageError("%s is only for simulated machines, with %s=true", spell(flag.name), spell("ramdisk"))
		case !flag.valid(flag.value): // A URL may hold a password, so it is not repeated.
			return bmc.Simulation{}, usageError("%s must be %s", spell(flag.name), flag.want)
		}
	}
	for i, name := range opts.DeploySteps {
		if opts.DeploySteps[i] = strings.TrimPrefix(strings.TrimSpace(name), "deploy."); !stepName.MatchString(opts.DeploySteps[i]) {
			return bmc.Simulation{}, usageError("%s %q is not a step's name, such as install_coreos", spell("ramdisk-deploy-step"), name)
		}
	}
	config := bmc.Simulation{Keep: s.simulation.keep}
	if runs {
		config.Ramdisk = &opts
	}
	return config, nil
}

func isHostPort(address string) bool {
	host, port := ramdisk.SplitAddress(address)
	_, badIP := netip.ParseAddr(host)
	_, badPort := strconv.ParseUint(port, 10, 16)
	// Digits alone are a port whose colon is missing.
	isName := hostName.MatchString(host) && strings.Trim(host, "0123456789") != ""
	return (host == "" || badIP == nil || isName) && (port == "" || badPort == nil)
}

func isDestination(address string) bool {
	host, port := ramdisk.SplitAddress(address)
	return isHostPort(address) && port != "0" && !net.ParseIP(host).IsUnspecified()
}
