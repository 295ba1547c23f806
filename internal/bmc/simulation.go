package bmc

import (
	"cmp"
	"errors"
	"log/slog"
	"net"
	"path/filepath"

	"github.com/vino-bmc/vino-bmc/internal/activity"
	"github.com/vino-bmc/vino-bmc/internal/egress"
	"github.com/vino-bmc/vino-bmc/internal/ramdisk"
)

// Kept machines have a folder in the server's own directory.
const (
	keptFolder = "machines"
	keptFile   = "simulator.json"
)

// Simulation says what a BMC adds to simulated machines.
type Simulation struct {
	// Keep makes them outlive a restart.
	Keep bool
	// Ramdisk, if set, makes them run Ironic's agent. The BMC fills in what it knows.
	Ramdisk *ramdisk.Options
}

// keepMachines restores the simulator, so it comes before the machines are read.
func (b *BMC) keepMachines() error {
	if b.simulator == nil || !b.Simulation.Keep {
		return nil
	}
	if b.OwnDir == "" {
		return errors.New("cannot keep the simulated machines, since another server has the state directory; give this one its own")
	}
	b.Fleet.StateDir = filepath.Join(b.OwnDir, keptFolder)
	stop, err := b.simulator.Keep(filepath.Join(b.Fleet.StateDir, keptFile))
	if err != nil {
		return err
	}
	b.onClose(func() {
		if err := stop(); err != nil {
			slog.Error("cannot save the simulated machines", "error", err)
		}
	})
	return nil
}

func (b *BMC) hasRamdisks() bool { return b.simulator != nil && b.Simulation.Ramdisk != nil }

func (b *BMC) ramdiskSteps() []string {
	if !b.hasRamdisks() {
		return nil
	}
	return b.Simulation.Ramdisk.StepNames()
}

func (b *BMC) startRamdisks() {
	if !b.hasRamdisks() {
		return
	}
	opts := *b.Simulation.Ramdisk
	listenHost, _, _ := net.SplitHostPort(b.Endpoint.Listen)
	toldHost, _, _ := net.SplitHostPort(b.Endpoint.Address)
	opts.Listen, opts.Address = cmp.Or(opts.Listen, listenHost), cmp.Or(opts.Address, toldHost)
	opts.Policy = egress.Policy{AllowLinkLocal: b.Fleet.AllowLinkLocal, IPFamily: b.Fleet.IPFamily}
	opts.MaxImageBytes, opts.VerifyTLS = b.Fleet.MaxImageBytes, b.Redfish.VerifyImageTLS
	opts.Manufacturer = b.Redfish.Profile.Manufacturer
	if b.faces.injector != nil {
		opts.Fault = b.faces.injector.Ramdisk
	}
	if b.Simulation.Keep {
		opts.StateDir = b.Fleet.StateDir
	}
	// These are no requests to the BMC, so its metrics and its audit leave them out.
	opts.Report = func(r activity.Record) {
		b.timelines.Add(r)
		slog.Debug("ramdisk", "machine", r.Machine, "call", r.Summary, "client", r.Client, "status", r.Status, "error", r.Message)
	}
	service := ramdisk.New(opts)
	b.simulator.Install(service)
	b.onClose(service.Close)
}
