package bmc

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/vino-bmc/vino-bmc/internal/statedir"
)

// Sharing says where a server keeps the files that it alone may write: accounts,
// subscriptions and certificates. Leases and machine locks are always shared.
type Sharing int

const (
	// SoleServer uses the state directory, and fails if another server owns it.
	SoleServer Sharing = iota
	// FirstServer uses the state directory if it is free. Otherwise it uses the
	// folder for its address, then and from then on.
	FirstServer
	// ByAddress always uses the folder for its address.
	ByAddress
)

// storesFiles is false for a server with nothing to keep, which needs no
// directory of its own and so runs beside any other.
func (c *Config) storesFiles() bool {
	return !c.Auth.Open || c.Endpoint.TLS || c.Simulation.Keep || !c.MachineEndpoints.Range.IsZero()
}

// claimState sets b.OwnDir, which stays empty if files are to be kept in memory.
// address is what the server is known by, and is empty if its port is arbitrary.
func (b *BMC) claimState(ctx context.Context, address string) error {
	if b.StateDir == "" || !b.storesFiles() {
		return nil
	}
	folder := statedir.ForAddress(b.StateDir, address)
	_, err := os.Stat(folder)
	hasFolder := address != "" && err == nil
	if b.Sharing == SoleServer || b.Sharing == FirstServer && !hasFolder {
		if err = b.own(ctx, b.StateDir); !errors.Is(err, statedir.ErrInUse) {
			return err
		} else if b.Sharing == SoleServer {
			return fmt.Errorf("%w; stop it, or give this one its own --state-dir", err)
		}
		slog.Warn("this server has accounts, subscriptions and certificates of its own", "reason", err)
	}
	err = errors.New("port 0 gives it no lasting address")
	if address != "" {
		// A server in another network namespace may have the same address.
		if err = b.own(ctx, folder); !errors.Is(err, statedir.ErrInUse) {
			return err
		}
	}
	slog.Warn("accounts, subscriptions and certificates last only as long as this server", "reason", err)
	return nil
}

func (b *BMC) own(ctx context.Context, dir string) error {
	release, err := statedir.Own(ctx, dir, b.Endpoint.Listen)
	if err == nil {
		b.OwnDir = dir
		b.onClose(release)
	}
	return err
}

// ready answers /readyz.
func (b *BMC) ready() error {
	if err := b.Machines.Ready(); err != nil {
		return err
	}
	for _, dir := range []string{b.Fleet.StateDir, b.OwnDir} {
		if dir == "" {
			continue
		}
		if err := statedir.Check(dir); err != nil {
			return err
		}
	}
	return nil
}
