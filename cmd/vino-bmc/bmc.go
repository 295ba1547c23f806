package main

import (
	"context"
	"log/slog"
	"net"
	"slices"
	"strconv"

	"github.com/vino-bmc/vino-bmc/auth"
	"github.com/vino-bmc/vino-bmc/internal/bmc/telemetry"
	"github.com/vino-bmc/vino-bmc/internal/server"
	"github.com/vino-bmc/vino-bmc/internal/statedir"
	"github.com/vino-bmc/vino-bmc/redfish"
	"github.com/vino-bmc/vino-bmc/vm"
)

// bmcConfig is all that serve, agent and sushy-emulator differ in.
type bmcConfig struct {
	endpoint endpointFlags
	stateDir string
	sharing  sharing
	// storesFakes tells that sushy-emulator's fake systems are kept in a file.
	storesFakes bool
	fleet       vm.Options
	auth        auth.Options
	redfish     redfish.Options
	faults      faultConfig
	// noConsoles withholds the guests' screens and serial consoles.
	noConsoles bool
	// wrap, if set, changes how the machines behave towards Redfish.
	wrap func(redfish.Machines) redfish.Machines
	// prepare runs once the server has its address and its own directory, and
	// before it reads any file.
	prepare func(*bmc) error
}

// bmc is a BMC that has its address and has read its machines. Clients wait
// until it serves.
type bmc struct {
	bmcConfig
	hypervisor  vm.Hypervisor
	machines    *vm.Fleet
	accounts    *auth.Store
	certificate *server.Certificate
	server      *server.Server
	metrics     *telemetry.Metrics
	// ownDir holds the files that only this server writes. If it is empty,
	// their content stays in memory.
	ownDir  string
	closers []func()
}

// openBMC binds the address first: a second server on it must fail before it
// has touched a file or a domain.
func openBMC(ctx context.Context, hypervisor vm.Hypervisor, config bmcConfig) (*bmc, error) {
	metrics := telemetry.NewMetrics()
	b := &bmc{bmcConfig: config, hypervisor: metrics.Measure(hypervisor), metrics: metrics}
	if err := b.open(ctx); err != nil {
		b.close()
		return nil, err
	}
	return b, nil
}

func (b *bmc) open(ctx context.Context) error {
	address, err := b.listen()
	if err != nil {
		return err
	}
	if err := b.claimState(ctx, address); err != nil {
		return err
	}
	if err := b.prepare(b); err != nil {
		return err
	}
	b.auth.StateDir, b.auth.Logger = b.ownDir, slog.Default()
	b.auth.Hosts = append(b.auth.Hosts, b.endpoint.listen, b.endpoint.advertised())
	if b.accounts, err = auth.New(b.auth); err != nil {
		return err
	}
	if err := b.loadCertificate(); err != nil {
		return err
	}
	if b.machines, err = vm.Open(ctx, b.hypervisor, b.fleet); err != nil {
		return err
	}
	b.onClose(func() { b.machines.Close() })
	b.metrics.Follow(b.machines)
	if b.fleet.StateDir != "" || b.ownDir != "" {
		b.onClose(statedir.MarkServed(b.stateDir))
	}
	return nil
}

// listen returns the bound address, or "" if the system chose its port.
func (b *bmc) listen() (address string, err error) {
	e := &b.endpoint
	if b.server, err = server.Listen(server.Options{Address: e.listen, Ready: b.ready, Logger: slog.Default()}); err != nil {
		return "", err
	}
	b.onClose(func() { b.server.Close() })
	host, asked, _ := net.SplitHostPort(e.listen)
	bound := b.server.Addr().(*net.TCPAddr)
	e.listen = net.JoinHostPort(host, strconv.Itoa(bound.Port))
	if port, _ := strconv.Atoi(asked); port == 0 {
		return "", nil
	}
	return bound.String(), nil
}

func (b *bmc) loadCertificate() (err error) {
	e := &b.endpoint
	if !e.tls {
		return nil
	}
	b.certificate, err = server.LoadCertificate(server.CertificateOptions{
		CertFile: e.certFile, KeyFile: e.keyFile, StateDir: b.ownDir, ForgetReplacement: b.auth.Open,
		Hosts: []string{e.listen, e.advertised()}, Logger: slog.Default(),
	})
	b.server.UseTLS(b.certificate)
	return err
}

// serve answers requests until ctx ends, and then drains them.
func (b *bmc) serve(ctx context.Context) error {
	handler, closeHandler, err := b.handler()
	if err != nil {
		return err
	}
	defer closeHandler()
	slog.Info("serving Redfish", "url", b.endpoint.localURL()+"/redfish/v1/", "listen", b.endpoint.listen)
	return b.server.Serve(ctx, handler)
}

func (b *bmc) onClose(f func()) { b.closers = append(b.closers, f) }

// close leaves the guests running and the hypervisor open.
func (b *bmc) close() {
	for _, f := range slices.Backward(b.closers) {
		f()
	}
}
