package main

import (
	"context"
	"log/slog"
	"net"
	"strconv"

	"github.com/vino-bmc/vino-bmc/auth"
	"github.com/vino-bmc/vino-bmc/internal/server"
	"github.com/vino-bmc/vino-bmc/internal/telemetry"
	"github.com/vino-bmc/vino-bmc/redfish"
	"github.com/vino-bmc/vino-bmc/vm"
)

// bmcConfig is all that serve, agent and sushy-emulator differ in.
type bmcConfig struct {
	endpoint endpointFlags
	stateDir string
	fleet    vm.Options
	auth     auth.Options
	redfish  redfish.Options
	faults   faultConfig
	// wrap, if set, changes how the machines behave towards Redfish.
	wrap func(redfish.Machines) redfish.Machines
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
	headroom    []byte
}

// gcHeadroom is allocated and never used, so that garbage is collected less
// often. Each collection walks the tables of the Kubernetes libraries, which on
// a small heap costs more than the requests in between. A higher GOGC would
// also multiply a large heap.
const gcHeadroom = 12 << 20

// openBMC binds the address first: a second server on it must fail before it
// has touched a domain.
func openBMC(ctx context.Context, hypervisor vm.Hypervisor, config bmcConfig) (_ *bmc, err error) {
	metrics := telemetry.NewMetrics()
	b := &bmc{bmcConfig: config, hypervisor: metrics.Measure(hypervisor), metrics: metrics, headroom: make([]byte, gcHeadroom)}
	b.auth.StateDir, b.auth.Logger = b.stateDir, slog.Default()
	if b.accounts, err = auth.New(b.auth); err != nil {
		return nil, err
	}
	if err := b.listen(); err != nil {
		return nil, err
	}
	if b.machines, err = vm.Open(ctx, b.hypervisor, b.fleet); err != nil {
		b.server.Close()
		return nil, err
	}
	metrics.Follow(b.machines)
	return b, nil
}

func (b *bmc) listen() (err error) {
	e := &b.endpoint
	if e.tls {
		b.certificate, err = server.LoadCertificate(server.CertificateOptions{
			CertFile: e.certFile, KeyFile: e.keyFile, StateDir: b.stateDir,
			Hosts: []string{e.listen, e.advertised()}, Logger: slog.Default(),
		})
		if err != nil {
			return err
		}
	}
	b.server, err = server.Listen(server.Options{
		Address: e.listen, Certificate: b.certificate, Logger: slog.Default(),
		Ready: func() error { return b.machines.Ready() },
	})
	if err != nil {
		return err
	}
	// Port 0 has become a real one.
	host, _, _ := net.SplitHostPort(e.listen)
	e.listen = net.JoinHostPort(host, strconv.Itoa(b.server.Addr().(*net.TCPAddr).Port))
	return nil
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

// close leaves the guests running and the hypervisor open.
func (b *bmc) close() {
	b.server.Close()
	b.machines.Close()
}
