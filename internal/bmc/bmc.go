// Package bmc runs a BMC: it owns the machines, the accounts, the listener and
// the lock of the state directory, and puts the faces in front of them. A face
// is a protocol, such as Redfish or the dashboard.
package bmc

import (
	"context"
	"log/slog"
	"net"
	"runtime"
	"slices"
	"strconv"

	"golang.org/x/sync/errgroup"

	"github.com/vino-bmc/vino-bmc/auth"
	"github.com/vino-bmc/vino-bmc/internal/activity"
	"github.com/vino-bmc/vino-bmc/internal/bmc/fault"
	"github.com/vino-bmc/vino-bmc/internal/bmc/telemetry"
	"github.com/vino-bmc/vino-bmc/internal/eventlog"
	"github.com/vino-bmc/vino-bmc/internal/server"
	"github.com/vino-bmc/vino-bmc/internal/statedir"
	"github.com/vino-bmc/vino-bmc/redfish"
	"github.com/vino-bmc/vino-bmc/vm"
	"github.com/vino-bmc/vino-bmc/vm/sim"
)

// Config is all that serve, agent and sushy-emulator differ in.
type Config struct {
	Endpoint         Endpoint
	MachineEndpoints MachineEndpoints
	StateDir         string
	Sharing          Sharing
	// GeneratePassword makes an account if Auth has none. See [BMC.TakeLogin].
	GeneratePassword bool

	Fleet   vm.Options
	Auth    auth.Options
	Redfish redfish.Options
	Faults  Faults
	// Simulation counts only if the hypervisor is a simulator.
	Simulation Simulation
	// NoConsoles withholds the guests' screens and serial consoles from the dashboard.
	NoConsoles bool
	// Prepare is required. It runs once the BMC has its address and its own
	// directory, and before it reads any file or machine.
	Prepare func(*BMC) error
}

// Faults says whether faults can be injected, and which are from the start.
type Faults struct {
	On    bool
	Rules []fault.Rule
}

// A BMC has its address and has read its machines. Clients wait until it serves.
type BMC struct {
	Config
	// Hypervisor is the one given to [Open], with its calls measured.
	Hypervisor vm.Hypervisor
	Machines   *vm.Fleet
	Accounts   *auth.Store
	// OwnDir holds the files that only this server writes. If it is empty,
	// their content stays in memory.
	OwnDir string

	login       Login
	certificate *server.Certificate
	server      *server.Server
	metrics     *telemetry.Metrics
	simulator   *sim.Host
	timelines   activity.Timelines
	eventLog    eventlog.Log
	faces       faces
	endpoints   endpointSet
	closers     []func()
	// machineCredentials are those of [BMC.SetMachineCredentials].
	machineCredentials []auth.Credential
}

// Open binds the address first: a second server on it must fail before it has
// touched a file or a domain. The hypervisor is closed with the BMC, or on failure.
func Open(ctx context.Context, hypervisor vm.Hypervisor, config Config) (*BMC, error) {
	metrics := telemetry.NewMetrics()
	b := &BMC{Config: config, Hypervisor: metrics.Measure(hypervisor), metrics: metrics}
	b.endpoints.bmc = b
	b.onClose(func() { hypervisor.Close() })
	b.simulator, _ = hypervisor.(*sim.Host)
	if err := b.open(ctx); err != nil {
		b.Close()
		return nil, err
	}
	return b, nil
}

func (b *BMC) open(ctx context.Context) error {
	address, err := b.listen()
	if err != nil {
		return err
	}
	if err := b.claimState(ctx, address); err != nil {
		return err
	}
	if err := b.Prepare(b); err != nil {
		return err
	}
	b.onClose(b.discardUnseenPassword)
	if err := b.prepareLogin(); err != nil {
		return err
	}
	b.Auth.StateDir, b.Auth.Logger = b.OwnDir, slog.Default()
	b.Auth.Hosts = append(b.Auth.Hosts, b.Endpoint.Listen, b.Endpoint.Advertised())
	if b.Accounts, err = auth.New(b.Auth); err != nil {
		return err
	}
	if err := b.loadCertificate(); err != nil {
		return err
	}
	if err := b.endpoints.load(); err != nil {
		return err
	}
	if err := b.keepMachines(); err != nil {
		return err
	}
	if b.Machines, err = vm.Open(ctx, b.Hypervisor, b.Fleet); err != nil {
		return err
	}
	b.onClose(func() { b.Machines.Close() })
	b.metrics.Follow(b.Machines)
	b.onClose(b.Machines.Subscribe(b.timelines.ForgetRemoved))
	if b.Fleet.StateDir != "" || b.OwnDir != "" {
		b.onClose(statedir.MarkServed(b.StateDir))
	}
	return nil
}

// listen returns the bound address, or "" if the system chose its port.
func (b *BMC) listen() (address string, err error) {
	e := &b.Endpoint
	b.server, err = server.Listen(server.Options{Address: e.Listen, Ready: b.ready, Withheld: b.endpoints.withholds, Logger: slog.Default()})
	if err != nil {
		return "", err
	}
	b.onClose(func() { b.server.Close() })
	host, asked, _ := net.SplitHostPort(e.Listen)
	bound := b.server.Addr().(*net.TCPAddr)
	e.Listen = net.JoinHostPort(host, strconv.Itoa(bound.Port))
	if port, _ := strconv.Atoi(asked); port == 0 {
		return "", nil
	}
	return bound.String(), nil
}

// maxCertifiedHosts keeps a self-signed certificate to a size that all clients take.
const maxCertifiedHosts = 1024

func (b *BMC) loadCertificate() (err error) {
	e := &b.Endpoint
	if !e.TLS {
		return nil
	}
	hosts := []string{e.Listen, e.Advertised()}
	for at := range b.MachineEndpoints.Range.All() {
		if !at.Addr.IsValid() || len(hosts) == maxCertifiedHosts {
			break
		}
		hosts = append(hosts, at.Addr.String())
	}
	b.certificate, err = server.LoadCertificate(server.CertificateOptions{
		CertFile: e.CertFile, KeyFile: e.KeyFile, StateDir: b.OwnDir, ForgetReplacement: b.Auth.Open,
		Hosts: hosts, Logger: slog.Default(),
	})
	b.server.UseTLS(b.certificate)
	return err
}

// Serve answers requests until ctx ends, and then drains them. The tasks run
// beside it and end with it. If one fails, so does Serve.
func (b *BMC) Serve(ctx context.Context, tasks ...func(context.Context) error) error {
	if err := b.OpenFaces(); err != nil {
		return err
	}
	// Each collection walks the Kubernetes libraries' tables, which on a small heap
	// slows polls by 8%. These bytes are never touched, and make collections rarer.
	defer runtime.KeepAlive(make([]byte, 8<<20))
	slog.Info("serving Redfish", "url", b.Endpoint.LocalURL()+"/redfish/v1/", "listen", b.Endpoint.Listen)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return b.server.Serve(ctx, b.faces.http) })
	for _, task := range tasks {
		group.Go(func() error { return task(ctx) })
	}
	return group.Wait()
}

// report takes the record of a request from any face.
func (b *BMC) report(r activity.Record) {
	b.timelines.Add(r)
	b.metrics.Observe(r)
	telemetry.Log(slog.Default(), r)
}

func (b *BMC) onClose(f func()) { b.closers = append(b.closers, f) }

// Close leaves the guests running.
func (b *BMC) Close() {
	for _, f := range slices.Backward(b.closers) {
		f()
	}
}
