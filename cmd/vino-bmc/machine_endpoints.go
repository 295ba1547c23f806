package main

import (
	"github.com/spf13/pflag"

	"github.com/vino-bmc/vino-bmc/internal/bmc"
	"github.com/vino-bmc/vino-bmc/ipam"
)

// machineEndpointFlags give each machine a BMC of its own.
type machineEndpointFlags struct {
	ports, addresses string
}

func (m *machineEndpointFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&m.ports, "machine-ports", "", "give each machine a BMC of its own on a port of `FIRST-LAST`")
	flags.StringVar(&m.addresses, "machine-addresses", "", "give each machine a BMC of its own on an address of this `CIDR`")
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
	return config, nil
}
