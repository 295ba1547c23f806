package main

import (
	"os"
	"strings"

	"github.com/spf13/pflag"

	"github.com/vino-bmc/vino-bmc/internal/bmc"
	"github.com/vino-bmc/vino-bmc/internal/bmc/ipmi"
	"github.com/vino-bmc/vino-bmc/internal/vendors"
	"github.com/vino-bmc/vino-bmc/ipam"
)

// machineEndpointFlags give each machine a BMC of its own.
type machineEndpointFlags struct {
	ports, addresses           string
	profile                    profileFlag
	ipmi                       bool
	ipmiUser, ipmiPasswordFile string
}

// profileFlag is the server whose BMC the endpoints imitate.
type profileFlag struct{ vendors.Server }

func (p *profileFlag) String() string { return p.Profile }
func (p *profileFlag) Type() string   { return "name" }

func (p *profileFlag) Set(name string) (err error) {
	p.Server, err = vendors.ByProfile(name)
	return err
}

func (m *machineEndpointFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&m.ports, "machine-ports", "", "give each machine a BMC of its own on a port of `FIRST-LAST`")
	flags.StringVar(&m.addresses, "machine-addresses", "", "give each machine a BMC of its own on an address of this `CIDR`")
	flags.Var(&m.profile, "profile", "let each machine's own BMC imitate the one of this `name`: "+strings.Join(vendors.Profiles(), ", "))
	flags.BoolVar(&m.ipmi, "ipmi", false, "also serve IPMI on each machine's own port or address")
	flags.StringVar(&m.ipmiUser, "ipmi-user", "admin", "`name` of the IPMI account")
	flags.StringVar(&m.ipmiPasswordFile, "ipmi-password-file", "", "`file` with the IPMI account's password; use it for nothing else")
}

func (m *machineEndpointFlags) config() (config bmc.MachineEndpoints, err error) {
	switch {
	case m.ports != "" && m.addresses != "":
		return config, usageError("--machine-ports and --machine-addresses exclude each other")
	case m.ports != "":
		if config.Range, err = ipam.ParsePorts(m.ports); err != nil {
			return config, usageError("--machine-ports %q %w", m.ports, err)
		}
	case m.addresses != "":
		if config.Range, err = ipam.ParseAddresses(m.addresses); err != nil {
			return config, usageError("--machine-addresses %q %w", m.addresses, err)
		}
	}
	if m.ipmi && config.Range.IsZero() {
		return config, usageError("--ipmi needs --machine-ports or --machine-addresses, since IPMI cannot name a machine")
	}
	config.Profile = m.profile.Profile
	config.IPMI, err = m.ipmiAccount()
	return config, err
}

func (m *machineEndpointFlags) ipmiAccount() (ipmi.Account, error) {
	switch {
	case m.ipmi != (m.ipmiPasswordFile != ""):
		return ipmi.Account{}, usageError("--ipmi and --ipmi-password-file go together")
	case !m.ipmi:
		return ipmi.Account{}, nil
	}
	password, err := readPassword(m.ipmiPasswordFile, os.Stdin)
	if err != nil {
		return ipmi.Account{}, usageError("--ipmi-password-file: %w", err)
	}
	account := ipmi.Account{User: m.ipmiUser, Password: password}
	if err := account.Check(); err != nil {
		return ipmi.Account{}, usageError("--ipmi-user and --ipmi-password-file: %w", err)
	}
	return account, nil
}
