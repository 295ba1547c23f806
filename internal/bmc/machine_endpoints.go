package bmc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/vino-bmc/vino-bmc/internal/bmc/ipmi"
	"github.com/vino-bmc/vino-bmc/internal/statefile"
	"github.com/vino-bmc/vino-bmc/ipam"
	"github.com/vino-bmc/vino-bmc/redfish"
	"github.com/vino-bmc/vino-bmc/vm"
)

// endpointRetry is how often an endpoint that could not be opened is tried again.
const endpointRetry = 2 * time.Second

// MachineEndpoints gives each machine that has no [Assignment] an endpoint of
// its own. The zero value gives none.
type MachineEndpoints struct {
	Range ipam.EndpointRange
	// Profile names the BMC that they imitate, and is empty for the standard one.
	Profile string
	// IPMI, unless it is zero, is the account with which they also serve that.
	IPMI ipmi.Account
}

// An Assignment is an endpoint that was leased elsewhere, as a Vino's are.
type Assignment struct {
	UUID, Name string
	At         ipam.Endpoint
	// Subnet is the one that an address was leased from.
	Subnet netip.Prefix
	// Profile, if set, takes the place of [MachineEndpoints.Profile].
	Profile string
	// IPMI is zero for an endpoint that does not serve it.
	IPMI ipmi.Account
}

// endpointSet keeps an endpoint open for each machine that should have one.
type endpointSet struct {
	bmc *BMC
	// locations and subnets are replaced whole, so that requests never wait for mu.
	locations atomic.Pointer[map[string]redfish.Endpoint] // by UUID
	subnets   atomic.Pointer[[]netip.Prefix]

	mu       sync.Mutex
	assigned []Assignment
	// machines is the fleet's last answer, which must do while the hypervisor is away.
	machines []*vm.Machine
	leases   endpointLeases
	open     map[string]*machineEndpoint // by UUID; nil unless the faces are open
	// unsettled tells that another try may get further.
	unsettled bool
}

// A demand is the endpoint that a machine should have, or the reason why it has none.
type demand struct {
	endpointSpec
	uuid, name string
	err        error
}

// EndpointOf returns where a machine's own BMC is. It is zero for a machine that is to have none.
func (b *BMC) EndpointOf(uuid string) redfish.Endpoint {
	if locations := b.endpoints.locations.Load(); locations != nil {
		return (*locations)[uuid]
	}
	return redfish.Endpoint{}
}

// Assign replaces the assignments. Once the faces are open, each has been tried when it returns.
func (b *BMC) Assign(assignments []Assignment) {
	s := &b.endpoints
	s.mu.Lock()
	defer s.mu.Unlock()
	if slices.Equal(assignments, s.assigned) {
		return
	}
	before := s.assigned
	s.assigned = assignments
	s.settle()
	for _, a := range before {
		s.forget(a.UUID)
	}
}

// load comes before the machines are read, so that a damaged file stops the server early.
func (s *endpointSet) load() (err error) {
	if _, err := profileNamed(s.bmc.MachineEndpoints.Profile); err != nil || s.bmc.MachineEndpoints.Range.IsZero() {
		return err
	}
	s.leases, err = loadLeases(s.leasesPath())
	return err
}

func (s *endpointSet) leasesPath() string {
	if s.bmc.OwnDir == "" {
		return ""
	}
	return filepath.Join(s.bmc.OwnDir, leasesFile)
}

// start opens the endpoints, and follows the machines until the BMC closes.
func (s *endpointSet) start() {
	changed := make(chan struct{}, 1)
	if !s.bmc.MachineEndpoints.Range.IsZero() {
		s.bmc.onClose(s.bmc.Machines.Subscribe(func(e vm.Event) {
			if (e.Before == nil) != (e.After == nil) {
				select {
				case changed <- struct{}{}:
				default:
				}
			}
		}))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open = map[string]*machineEndpoint{}
	s.settle()

	ctx, stop := context.WithCancel(context.Background())
	var follower sync.WaitGroup
	follower.Go(func() { s.follow(ctx, changed) })
	s.bmc.onClose(func() {
		stop()
		follower.Wait()
		s.closeAll()
	})
}

func (s *endpointSet) follow(ctx context.Context, changed <-chan struct{}) {
	for retry := time.Tick(endpointRetry); ; {
		due := false
		select {
		case <-ctx.Done():
			return
		case <-changed:
			due = true
		case <-retry:
		}
		s.mu.Lock()
		if due || s.unsettled {
			s.settle()
		}
		s.mu.Unlock()
	}
}

func (s *endpointSet) closeAll() {
	s.mu.Lock()
	defer s.mu.Unlock()
	var closing sync.WaitGroup
	for _, e := range s.open {
		closing.Go(e.close)
	}
	closing.Wait()
	s.open = nil
}

// settle makes the open endpoints those that are demanded. It needs mu.
func (s *endpointSet) settle() {
	if s.open == nil {
		return
	}
	s.unsettled = false
	demands := s.demands()
	wanted := map[string]endpointSpec{}
	for _, d := range demands {
		if d.err == nil {
			wanted[d.uuid] = d.endpointSpec
		}
	}
	// Closing comes first, since another machine may be about to get the port.
	for uuid, e := range s.open {
		if wanted[uuid] != e.endpointSpec {
			e.close()
			delete(s.open, uuid)
		}
	}
	locations := map[string]redfish.Endpoint{}
	for _, d := range demands {
		locations[d.uuid] = s.serve(d)
	}
	s.locations.Store(&locations)
}

// serve opens what is missing of an endpoint, and logs how that differs from the last try.
func (s *endpointSet) serve(d demand) (location redfish.Endpoint) {
	if d.err == nil {
		e := s.open[d.uuid]
		if e == nil {
			e = &machineEndpoint{bmc: s.bmc, uuid: d.uuid, endpointSpec: d.endpointSpec}
			s.open[d.uuid] = e
		}
		d.err = e.open()
		location, s.unsettled = e.location(), s.unsettled || d.err != nil
	}
	if d.err != nil {
		location.Problem = d.err.Error()
	}
	switch last := s.bmc.EndpointOf(d.uuid).Problem; {
	case last == location.Problem:
	case d.err != nil:
		slog.Warn("a machine's endpoint is not served", "machine", d.name, "error", d.err)
	default:
		slog.Info("a machine's endpoint is served now", "machine", d.name)
	}
	return location
}

// demands lists the assignments, and then the other machines with their leases.
func (s *endpointSet) demands() (demands []demand) {
	config, reserved := s.bmc.MachineEndpoints, s.bmc.Endpoint.reserved()
	subnets := []netip.Prefix{config.Range.Subnet}
	assigned := map[string]bool{}
	for _, a := range s.assigned {
		d := demand{uuid: a.UUID, name: a.Name, endpointSpec: endpointSpec{a.At, cmp.Or(a.Profile, config.Profile), a.IPMI}}
		if slices.Contains(reserved, a.At) {
			d.err = errors.New("its address or port is that of the shared endpoint")
		}
		if !slices.Contains(subnets, a.Subnet) {
			subnets = append(subnets, a.Subnet)
		}
		demands, assigned[a.UUID] = append(demands, d), true
	}
	s.subnets.Store(&subnets)
	if config.Range.IsZero() {
		return demands
	}

	if machines, err := s.bmc.Machines.Machines(); err == nil {
		s.machines = machines
	} else {
		s.unsettled = true
	}
	others := slices.DeleteFunc(slices.Clone(s.machines), func(m *vm.Machine) bool { return assigned[m.UUID] })
	for _, a := range s.assigned {
		if config.Range.Contains(a.At) {
			reserved = append(reserved, a.At)
		}
	}
	shortage := cmp.Or(s.lease(others, reserved), fmt.Errorf("%w in %s", ipam.ErrFull, config.Range))
	for _, m := range others {
		d := demand{uuid: m.UUID, name: m.Name, endpointSpec: endpointSpec{s.leases.Held[m.UUID], config.Profile, config.IPMI}}
		if !config.Range.Contains(d.at) || slices.Contains(reserved, d.at) {
			d.err = shortage
		}
		demands = append(demands, d)
	}
	return demands
}

// lease changes the leases only once they are saved, so that none is used and then forgotten.
func (s *endpointSet) lease(machines []*vm.Machine, reserved []ipam.Endpoint) error {
	before, next := s.leases, s.leases.next(s.bmc.MachineEndpoints.Range, machines, reserved, time.Now())
	if next.equal(before) {
		return nil
	}
	if err := statefile.Save(s.leasesPath(), next); err != nil {
		s.unsettled = true
		return fmt.Errorf("cannot save its lease: %w", err)
	}
	s.leases = next
	for uuid := range before.Held {
		s.forget(uuid)
	}
	return nil
}

// forget removes the subscriptions of a machine that has neither an endpoint nor a lease any more.
func (s *endpointSet) forget(uuid string) {
	file := s.bmc.subscriptionsFile(uuid)
	if _, held := s.leases.Held[uuid]; held || file == "" || slices.ContainsFunc(s.assigned, func(a Assignment) bool { return a.UUID == uuid }) {
		return
	}
	if err := os.Remove(file); err != nil && !errors.Is(err, fs.ErrNotExist) {
		slog.Warn("cannot remove the subscriptions of an endpoint that is gone", "error", err)
	}
}

// withholds reports whether an address is set aside for machines. The shared
// endpoint must not answer there: a client would take its first system for its own.
func (s *endpointSet) withholds(addr netip.Addr) bool {
	subnets := s.subnets.Load()
	return subnets != nil && slices.ContainsFunc(*subnets, func(p netip.Prefix) bool { return p.Contains(addr) }) &&
		!slices.Contains(s.bmc.Endpoint.reserved(), ipam.Endpoint{Addr: addr})
}
