package main

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/vino-bmc/vino-bmc/internal/bmc/fault"
)

// faultsFlag is --faults[=FILE|SCENARIO].
type faultsFlag string

// faultConfig says whether faults can be injected, and which are from the start.
type faultConfig struct {
	on    bool
	rules []fault.Rule
}

func (f *faultsFlag) register(flags *pflag.FlagSet) {
	flags.StringVar((*string)(f), "faults", "",
		"let administrators inject faults at /faults; with =FILE or =SCENARIO, start with those `rules`")
	flags.Lookup("faults").NoOptDefVal = "true"
}

// load prefers a scenario to a file of its name, which can be given as ./NAME.
func (f faultsFlag) load() (faultConfig, error) {
	value := string(f)
	if on, err := strconv.ParseBool(value); err == nil || value == "" {
		return faultConfig{on: on}, nil
	}
	rules, err := fault.Scenario(value)
	if err != nil {
		rules, err = fault.ReadFile(value)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return faultConfig{}, usageError("--faults: %q is neither a file nor one of the scenarios %s",
			value, strings.Join(fault.ScenarioNames(), ", "))
	} else if err != nil {
		return faultConfig{}, fmt.Errorf("--faults: %w", err)
	}
	return faultConfig{on: true, rules: rules}, nil
}

func faultsAreOff(w http.ResponseWriter, _ *http.Request) {
	http.Error(w, "fault injection is off; start the server with --faults", http.StatusNotFound)
}
