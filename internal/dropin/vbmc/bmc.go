package vbmc

import (
	"context"
	"fmt"
	"log/slog"
	"sync/atomic"

	"github.com/vino-bmc/vino-bmc/internal/bmc/ipmi"
)

// bmc is one that should run. All but [bmc.status] needs the lock of its name.
type bmc struct {
	name   string
	config Config
	hosts  *hosts

	host *host
	uuid string
	// endpoint is nil while it does not run, and failure is the last reason why.
	endpoint atomic.Pointer[ipmi.Endpoint]
	failure  atomic.Pointer[string]
}

func (b *bmc) status() string {
	switch {
	case b != nil && b.endpoint.Load() != nil:
		return "running"
	case b != nil && b.failure.Load() != nil:
		return "error"
	}
	return "down"
}

// serve opens the endpoint, and follows a domain that was defined again with another UUID.
func (b *bmc) serve(ctx context.Context) error {
	if err := b.config.check(); err != nil {
		return err
	}
	if b.host == nil || b.host.failed() {
		b.leaveHost()
		b.host = b.hosts.join(b.config)
	}
	uuid, err := b.host.find(ctx, b.config.Domain)
	switch {
	case b.endpoint.Load() != nil && (err != nil || uuid == b.uuid):
		return nil // It tells its clients of an outage.
	case err != nil:
		return err
	}
	b.closeEndpoint()
	opts, wellKnown := b.host.shared, b.config.Password == Defaults.Password
	if wellKnown { // VirtualBMC has no console, so its labs never chose to share theirs.
		opts.NoConsole = "a BMC with the default password has no console; add it again with --password"
	}
	endpoint, err := ipmi.Listen(b.config.listenAddress(), uuid, b.config.Account, opts)
	if err != nil {
		return err
	}
	b.uuid = uuid
	b.endpoint.Store(endpoint)
	slog.Info("serving IPMI", "machine", b.name, "listen", endpoint.Addr().String())
	if wellKnown && !endpoint.Addr().IP.IsLoopback() {
		slog.Warn("anyone who reaches this port controls the machine's power and boot, since it has the default password", "machine", b.name)
	}
	return nil
}

// note logs a failure once, however often it is met.
func (b *bmc) note(err error) error {
	if err == nil {
		b.failure.Store(nil)
		return nil
	}
	if last := b.failure.Swap(new(err.Error())); last == nil || *last != err.Error() {
		slog.Error("cannot serve IPMI as configured", "machine", b.name, "error", err)
	}
	return fmt.Errorf("%s is not running, and vbmcd keeps trying: %w", b.name, err)
}

// close waits for the work that has been acknowledged.
func (b *bmc) close() {
	b.closeEndpoint()
	b.leaveHost()
}

func (b *bmc) closeEndpoint() {
	if endpoint := b.endpoint.Load(); endpoint != nil {
		endpoint.Close()
		b.endpoint.Store(nil)
		slog.Info("stopped serving IPMI", "machine", b.name)
	}
}

func (b *bmc) leaveHost() {
	if b.host != nil {
		b.hosts.leave(b.host, b.config)
	}
}
