// Package redfish serves virtual machines as Redfish systems, each with a
// manager and a chassis of its own.
//
// A [Service] is an [http.Handler] over [Machines], which is usually a
// [vm.Fleet] on libvirt or on the simulator. A [Profile] makes it imitate another BMC.
package redfish

import (
	"cmp"
	"context"
	"crypto"
	"log/slog"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/google/uuid"

	"github.com/vino-bmc/vino-bmc/auth"
	"github.com/vino-bmc/vino-bmc/internal/egress"
	"github.com/vino-bmc/vino-bmc/internal/eventlog"
	"github.com/vino-bmc/vino-bmc/internal/hardware"
	"github.com/vino-bmc/vino-bmc/redfish/internal/events"
)

const product = hardware.Maker

// eventBacklog is how many events a service keeps for a stream that resumes.
const eventBacklog = 1024

// Options configure a [Service]. The zero value works.
type Options struct {
	// Profile says how the BMC differs from the standard one.
	Profile Profile
	// UUID identifies the service. The default derives from the host's name.
	UUID string
	// Version is that of the program, for the software inventory.
	Version string
	// ConsoleURI, if set, returns where the program serves a machine's serial port as a WebSocket.
	ConsoleURI func(uuid string) string
	// Auth holds the accounts. Without it, anyone may do anything.
	Auth *auth.Store
	// Certificate, if set, lets clients read and replace the TLS certificate.
	Certificate Certificate
	// StateDir keeps event subscriptions across restarts.
	StateDir string
	// AllowLinkLocal permits firmware images and event destinations on
	// link-local addresses, where clouds keep their metadata services.
	AllowLinkLocal bool
	// VerifyImageTLS is each device's VerifyCertificate until a client sets it.
	VerifyImageTLS bool
	// EventLog is for a log that other protocols share, and that already follows
	// the machines. By default the service keeps its own.
	EventLog *eventlog.Log
	// EndpointOf, if set, tells where a machine has a BMC of its own, which its
	// manager and its serial console then show. It returns the zero value for one that has none.
	EndpointOf func(uuid string) Endpoint
	// Observe, if set, is called after each request, on that request's goroutine.
	Observe func(Exchange)
	// Logger receives failures that are not the client's. The default discards them.
	Logger *slog.Logger
}

func (o Options) withDefaults() Options {
	if o.UUID == "" {
		host, _ := os.Hostname() // without a name, the UUID is still stable
		o.UUID = uuid.NewSHA1(uuid.NameSpaceDNS, []byte(product+"."+host)).String()
	}
	if o.Auth == nil {
		o.Auth, _ = auth.New(auth.Options{Open: true}) // reads no file, so cannot fail
	}
	o.Logger = cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	return o
}

// Service is a Redfish service. It expects the paths that start with /redfish.
type Service struct {
	service *service
	closers []func()
}

// service is the state that the requests of one [Service] share.
type service struct {
	*layout
	*family
	opts     Options
	machines Machines
	egress   egress.Policy
	// only is the UUID of the machine, in a service from [Service.ForMachine].
	only string

	events        *events.Hub
	tasks         *taskTable
	systems       systemCache
	sharedChassis chassisSettings
	signingKey    atomic.Pointer[crypto.Signer] // of the last GenerateCSR
}

// New returns a service for the machines. Close it when it is no longer served.
func New(machines Machines, opts Options) (*Service, error) {
	opts = opts.withDefaults()
	layout, err := newLayout(opts.Profile, opts.Certificate != nil)
	if err != nil {
		return nil, err
	}
	if opts.Profile = layout.profile; opts.Profile.Machines != nil {
		machines = opts.Profile.Machines(machines)
	}
	var statePath string
	if opts.StateDir != "" {
		statePath = filepath.Join(opts.StateDir, "subscriptions.json")
	}
	s := &service{layout: layout, family: &family{}, opts: opts, machines: machines}
	return s.start(statePath, eventBacklog)
}

// start begins the background work. The subscriptions are kept at statePath, if that is set.
func (s *service) start(statePath string, backlog int) (_ *Service, err error) {
	opts, layout, machines := s.opts, s.layout, s.machines
	s.egress = egress.Policy{AllowLinkLocal: opts.AllowLinkLocal}
	hasEvents := opts.Profile.Features == FeaturesFull
	// What a stranger subscribed to must not outlast the open server.
	if !hasEvents || opts.Auth.Anonymous() != nil {
		statePath = ""
	}
	if s.events, err = events.NewHub(opts.Auth, s.egress, statePath, backlog, opts.Logger); err != nil {
		return nil, err
	}
	s.hubs.Store(s.events, nil)
	ctx, cancelTasks := context.WithCancel(context.Background())
	s.tasks = &taskTable{ctx: ctx, events: s.events, layout: layout}
	closers := []func(){machines.Subscribe(s.systems.forget), func() { s.hubs.Delete(s.events) }}
	if opts.EventLog == nil {
		s.opts.EventLog = &eventlog.Log{}
		closers = append(closers, s.opts.EventLog.Follow(machines))
	}
	if hasEvents {
		closers = append(closers, s.opts.EventLog.Subscribe(func(e eventlog.Entry) {
			if s.only == "" || e.UUID == s.only {
				s.events.Publish(eventOf(layout, e))
			}
		}))
	}
	return &Service{s, append(closers, s.events.Close, cancelTasks, s.tasks.wait)}, nil
}

// Close ends the service's background work. It leaves the machines alone.
func (s *Service) Close() error {
	for _, stop := range s.closers {
		stop()
	}
	return nil
}
