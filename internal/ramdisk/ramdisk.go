// Package ramdisk plays ironic-python-agent in simulated machines, so that a
// stock Ironic can inspect, clean and deploy them.
//
// A [Service] is the software of all guests of one simulator. Each boot of an
// image with Ironic's settings starts an agent, which calls Ironic on a timer and
// takes its commands through one listener that all agents share.
package ramdisk

import (
	"cmp"
	"context"
	"encoding/json"
	"log/slog"
	"sync"
	"time"

	"github.com/vino-bmc/vino-bmc/internal/activity"
	"github.com/vino-bmc/vino-bmc/internal/egress"
	"github.com/vino-bmc/vino-bmc/vm/sim"
)

const (
	defaultPause         = 2 * time.Second
	defaultMaxImageBytes = 64 << 30
)

// Options configure a [Service].
type Options struct {
	// Ironic is its URL, for pre-built images, whose own settings cannot be read.
	Ironic string
	// IPXE is the URL of Ironic's boot.ipxe, which DHCP would name.
	IPXE string
	// VerifyTLS checks certificates where no image says whether to.
	VerifyTLS bool
	// Policy applies to every URL.
	Policy        egress.Policy
	MaxImageBytes int64
	// DeploySteps are the names of further deploy steps, each of which installs a system.
	DeploySteps []string
	// Manufacturer replaces that of each machine.
	Manufacturer string

	// Listen is where commands are taken. Without a port, it is 9999 or else a free one.
	Listen string
	// Address is where Ironic is told to send them. Its port defaults to the
	// listener's, and its host to the address from which Ironic was reached.
	Address string
	// StateDir, if set, keeps the listener's certificate, which Ironic pins.
	StateDir string

	// Pause is the shortest time between an agent's calls. Tests shorten it.
	Pause time.Duration
	// Fault, if set, is asked at each [Moment].
	Fault func(Moment) Fault
	// Report, if set, is told of each call to or from Ironic, and of each fault.
	Report func(activity.Record)
	Logger *slog.Logger
}

// Service runs the agents of one simulator.
type Service struct {
	opts     Options
	offers   map[phase]json.RawMessage
	clients  clients
	images   images
	listener listener
	turns    turns

	ctx    context.Context
	cancel context.CancelFunc
	work   sync.WaitGroup

	mu sync.Mutex
	// agents are by their machine's UUID.
	agents map[string]*agent
}

var _ sim.Software = (*Service)(nil)

// New returns a service for [sim.Host.Install]. It opens nothing until an agent needs it.
func New(opts Options) *Service {
	opts.Pause = cmp.Or(opts.Pause, defaultPause)
	opts.MaxImageBytes = cmp.Or(opts.MaxImageBytes, defaultMaxImageBytes)
	opts.Logger = cmp.Or(opts.Logger, slog.Default())
	if opts.Report == nil {
		opts.Report = func(activity.Record) {}
	}
	if opts.Fault == nil {
		opts.Fault = func(Moment) Fault { return Fault{} }
	}
	s := &Service{opts: opts, offers: opts.offers(), clients: clients{policy: opts.Policy}, agents: map[string]*agent{}}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	s.images.service, s.images.slots = s, make(chan struct{}, maxDownloads)
	s.turns.spawn = s.spawn
	return s
}

// Close ends all agents and the listener. The guests stay as they are.
func (s *Service) Close() {
	s.mu.Lock()
	s.cancel()
	s.mu.Unlock()
	s.work.Wait()
	s.clients.closeIdle()
}

// spawn runs fn on a goroutine that Close waits for, unless the service is closed.
func (s *Service) spawn(fn func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() == nil {
		s.work.Go(fn)
	}
}

// Run implements [sim.Software].
func (s *Service) Run(boot context.Context, guest *sim.Guest) {
	if !s.mayHaveRamdisk(guest) {
		return
	}
	a := &agent{service: s, guest: guest, pace: pace{shortest: s.opts.Pause}}
	a.ctx, a.end = context.WithCancel(s.ctx)
	context.AfterFunc(boot, a.end)

	s.mu.Lock()
	defer s.mu.Unlock()
	if boot.Err() != nil || s.ctx.Err() != nil { // A later boot may have come first.
		a.end()
		return
	}
	s.agents[guest.UUID] = a
	context.AfterFunc(a.ctx, func() { s.forget(a) })
	s.work.Go(a.start)
}

func (s *Service) forget(a *agent) {
	a.stopTimer()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.agents[a.guest.UUID] == a {
		delete(s.agents, a.guest.UUID)
	}
}

// answering returns a machine's agent, or nil if nothing there would take a call.
func (s *Service) answering(uuid string) *agent {
	s.mu.Lock()
	a := s.agents[uuid]
	s.mu.Unlock()
	if a == nil || a.ctx.Err() != nil || !a.listens.Load() || !a.guest.Running() {
		return nil
	}
	return a
}
