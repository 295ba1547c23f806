package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/vino-bmc/vino-bmc/internal/statedir"
)

// sharing says where a server keeps the files that it alone may write: accounts,
// subscriptions and certificates. Leases and machine locks are always shared.
type sharing int

const (
	// soleServer uses the state directory, and fails if another server owns it.
	soleServer sharing = iota
	// firstServer uses the state directory if it is free. Otherwise it uses the
	// folder for its address, then and from then on.
	firstServer
	// byAddress always uses the folder for its address.
	byAddress
)

// serveSharing lets simulators run side by side with no flag but --listen.
func serveSharing(host *hostFlags) sharing {
	if dir, _ := defaultStateDir(true); host.simulate.on && host.stateDir == dir {
		return firstServer
	}
	return soleServer
}

// storesFiles is false for a server with nothing to keep, which needs no
// directory of its own and so runs beside any other.
func (c *bmcConfig) storesFiles() bool { return !c.auth.Open || c.endpoint.tls || c.storesFakes }

// claimState sets b.ownDir, which stays empty if files are to be kept in memory.
// address is what the server is known by, and is empty if its port is arbitrary.
func (b *bmc) claimState(ctx context.Context, address string) error {
	if b.stateDir == "" || !b.storesFiles() {
		return nil
	}
	folder := statedir.ForAddress(b.stateDir, address)
	_, err := os.Stat(folder)
	hasFolder := address != "" && err == nil
	if b.sharing == soleServer || b.sharing == firstServer && !hasFolder {
		if err = b.own(ctx, b.stateDir); !errors.Is(err, statedir.ErrInUse) {
			return err
		} else if b.sharing == soleServer {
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

func (b *bmc) own(ctx context.Context, dir string) error {
	release, err := statedir.Own(ctx, dir, b.endpoint.listen)
	if err == nil {
		b.ownDir = dir
		b.onClose(release)
	}
	return err
}

// ready answers /readyz.
func (b *bmc) ready() error {
	if err := b.machines.Ready(); err != nil {
		return err
	}
	for _, dir := range []string{b.fleet.StateDir, b.ownDir} {
		if dir == "" {
			continue
		}
		if err := statedir.Check(dir); err != nil {
			return err
		}
	}
	return nil
}
