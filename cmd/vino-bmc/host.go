package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/vino-bmc/vino-bmc/internal/vendors"
	"github.com/vino-bmc/vino-bmc/vm"
	"github.com/vino-bmc/vino-bmc/vm/libvirt"
	"github.com/vino-bmc/vino-bmc/vm/sim"
)

const (
	defaultLibvirtURI = "qemu:///system"
	maxSimulated      = 1_000_000
	// locksFolder is only in the state directory of a real host: simulated machines need no file locks.
	locksFolder = "locks"
	// libvirtWait is how long a daemon may be busy or starting, as after the host's boot.
	libvirtWait = 2 * time.Minute
)

// hostFlags say which hypervisor a command works on, and where it keeps things.
type hostFlags struct {
	// server is what new machines pass for, from --profile.
	server vendors.Server

	libvirtURI  string
	simulate    simulateFlag
	stateDir    string
	storagePool string
	poolPath    string
	nodeName    string
	// minCallLimit is for commands that no Redfish client waits for.
	minCallLimit time.Duration
}

func (h *hostFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&h.libvirtURI, "libvirt-uri", defaultLibvirtURI, "libvirt `URI`, local or remote")
	flags.Var(&h.simulate, "simulate", "use a hypervisor in memory, with `N` ready machines")
	flags.Lookup("simulate").NoOptDefVal = "true"
	flags.StringVar(&h.stateDir, "state-dir", "", "`directory` for leases, accounts and certificates (default ~/.local/state/vino-bmc)")
	flags.StringVar(&h.storagePool, "storage-pool", "", "libvirt `pool` for media and disks (default \"default\" for media, \"vino-default\" for a Vino's disks)")
	flags.StringVar(&h.poolPath, "pool-path", "", "`directory` under which a missing pool is created (default libvirt's images folder)")
	flags.StringVar(&h.nodeName, "node-name", "", "this host's `name` in BareMetalHost names (default the host name)")
}

// complete fills in the defaults that depend on the environment.
func (h *hostFlags) complete() (err error) {
	if h.simulate.on && h.libvirtURI != defaultLibvirtURI {
		return usageError("--simulate and --libvirt-uri exclude each other")
	}
	if h.nodeName == "" {
		name, err := os.Hostname()
		if err != nil {
			return fmt.Errorf("%w; give --node-name", err)
		}
		h.nodeName = strings.ToLower(name)
	}
	if h.poolPath != "" {
		if h.poolPath, err = filepath.Abs(h.poolPath); err != nil {
			return err
		}
	}
	if h.stateDir == "" {
		h.stateDir, err = defaultStateDir(h.simulate.on)
	} else if _, err := os.Stat(filepath.Join(h.stateDir, locksFolder)); err == nil && h.simulate.on {
		return usageError("%s is the state directory of a real host, whose leases and credentials --simulate would change; give another --state-dir", h.stateDir)
	}
	return err
}

func defaultStateDir(simulated bool) (string, error) {
	base := os.Getenv("XDG_STATE_HOME")
	if base == "" {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("%w; give --state-dir", err)
		}
		base = filepath.Join(home, ".local", "state")
	}
	if simulated {
		return filepath.Join(base, "vino-bmc", "simulated"), nil
	}
	return filepath.Join(base, "vino-bmc"), nil
}

// fleetOptions are those that the flags decide. It needs complete.
func (h *hostFlags) fleetOptions() vm.Options {
	opts := vm.Options{MediaPool: h.storagePool, PoolPath: h.poolPath, OpenWait: libvirtWait, Logger: slog.Default()}
	if !h.simulate.on { // Simulated machines belong to one server, which keeps them in a folder of its own.
		opts.StateDir = h.stateDir
	}
	return opts
}

// connect opens the hypervisor. A bare --simulate has readyMachines.
func (h *hostFlags) connect(ctx context.Context, readyMachines int) (vm.Hypervisor, error) {
	if h.simulate.on {
		return sim.New(sim.Options{
			Machines: *cmp.Or(h.simulate.machines, &readyMachines), Manufacturer: h.server.Manufacturer, Product: h.server.Product,
		}), nil
	}
	client, err := connectLibvirt(ctx, h.libvirtURI, h.minCallLimit)
	if err != nil {
		return nil, withAdvice(err)
	}
	return client, nil
}

func connectLibvirt(ctx context.Context, uri string, minCallLimit time.Duration) (*libvirt.Client, error) {
	return libvirt.Options{
		StartWait: libvirtWait, MinLimit: minCallLimit,
		Waiting: func(err error) { slog.Warn("waiting for libvirt", "error", err) },
	}.Connect(ctx, uri)
}

// withAdvice adds what to do about a failure to connect.
func withAdvice(err error) error {
	_, timeout := errors.AsType[*libvirt.TimeoutError](err)
	switch {
	case timeout:
		return fmt.Errorf("%w\nThe daemon is busy, hung or out of reach: see its log", err)
	case errors.Is(err, os.ErrPermission):
		return fmt.Errorf("%w\nRun as a user who may use libvirt, such as a member of its group", err)
	case errors.Is(err, os.ErrNotExist):
		return fmt.Errorf("%w\nCheck that libvirtd runs, or try --simulate", err)
	case errors.Is(err, vm.ErrUnavailable):
		return fmt.Errorf("%w\nCheck that libvirtd runs and that you may use it", err)
	default:
		return err
	}
}

// simulateFlag is --simulate[=N].
type simulateFlag struct {
	on       bool
	machines *int
}

func (s *simulateFlag) Type() string { return "N" }

func (s *simulateFlag) String() string {
	if s.machines != nil {
		return strconv.Itoa(*s.machines)
	} else if s.on {
		return "true"
	}
	return ""
}

func (s *simulateFlag) Set(value string) (err error) {
	if n, err := strconv.Atoi(value); err == nil && n >= 0 && n <= maxSimulated {
		s.on, s.machines = true, &n
		return nil
	}
	if s.on, err = strconv.ParseBool(value); err != nil {
		return fmt.Errorf("want a number of machines from 0 to %d", maxSimulated)
	}
	return nil
}
