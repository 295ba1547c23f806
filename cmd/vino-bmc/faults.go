package main

import (
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/vino-bmc/vino-bmc/internal/bmc"
	"github.com/vino-bmc/vino-bmc/internal/bmc/fault"
)

// faultsFlag is --faults[=FILE|SCENARIO].
type faultsFlag string

func (f *faultsFlag) register(flags *pflag.FlagSet) {
	flags.StringVar((*string)(f), "faults", "",
		"let administrators inject faults at /faults; with =FILE or =SCENARIO, start with those `rules`")
	flags.Lookup("faults").NoOptDefVal = "true"
}

// load prefers a scenario to a file of its name, which can be given as ./NAME.
func (f faultsFlag) load() (bmc.Faults, error) {
	value := string(f)
	if on, err := strconv.ParseBool(value); err == nil || value == "" {
		return bmc.Faults{On: on}, nil
	}
	rules, err := fault.Scenario(value)
	if err != nil {
		rules, err = fault.ReadFile(value)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return bmc.Faults{}, usageError("--faults: %q is neither a file nor one of the scenarios %s",
			value, strings.Join(fault.ScenarioNames(), ", "))
	} else if err != nil {
		return bmc.Faults{}, fmt.Errorf("--faults: %w", err)
	}
	return bmc.Faults{On: true, Rules: rules}, nil
}
