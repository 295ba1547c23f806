package redfish

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/google/uuid"

	"github.com/vino-bmc/vino-bmc/internal/keylock"
	"github.com/vino-bmc/vino-bmc/redfish/internal/events"
	"github.com/vino-bmc/vino-bmc/vm"
)

// machineBacklog is how many events the service of one machine keeps for a
// stream that resumes. There may be thousands of such services.
const machineBacklog = 32

// An Endpoint is where a machine's own BMC is reached.
type Endpoint struct {
	// Host is an address or a name.
	Host string
	// Port is that of Redfish, and IPMIPort that of IPMI with its serial console.
	// Each is zero if that is not served.
	Port, IPMIPort int
	// Problem says why something that should be served is not.
	Problem string
}

// ownEndpoint is zero if the request's machine has none.
func ownEndpoint(r *Request) Endpoint {
	if r.opts.EndpointOf == nil {
		return Endpoint{}
	}
	return r.opts.EndpointOf(r.Machine.UUID)
}

// MachineOptions configure the service of one machine.
type MachineOptions struct {
	// Profile, if set, takes the place of the parent's. Services that are given
	// the same pointer share one table of routes.
	Profile *Profile
	// SubscriptionsFile, if set, keeps event subscriptions across restarts.
	SubscriptionsFile string
}

// ForMachine returns a service that shows only the machine with this UUID, as a
// real server's BMC does. Its sessions, tasks, events and subscriptions are its
// own. Accounts, the certificate and the event log are those of s. Close it before s.
func (s *Service) ForMachine(id string, o MachineOptions) (*Service, error) {
	parent := s.service
	opts, layout := parent.opts, parent.layout
	var machines Machines = oneMachine{parent.machines, id}
	if o.Profile != nil {
		var err error
		if layout, err = parent.layoutOf(o.Profile); err != nil {
			return nil, err
		}
		if opts.Profile = layout.profile; opts.Profile.Machines != nil {
			machines = opts.Profile.Machines(machines)
		}
	}
	opts.UUID = uuid.NewSHA1(uuid.NameSpaceOID, []byte(opts.UUID+"/"+id)).String()
	opts.Auth = opts.Auth.ForSystem(id)
	opts.ConsoleURI = nil // It is a path at the address of s.
	own := &service{layout: layout, family: parent.family, opts: opts, machines: machines, only: id}
	return own.start(o.SubscriptionsFile, machineBacklog)
}

// family is the state that a service shares with those of its single machines.
type family struct {
	writers keylock.Table
	layouts sync.Map // of *layout, by *Profile
	hubs    sync.Map // whose keys are each service's *events.Hub
}

func (s *service) layoutOf(p *Profile) (*layout, error) {
	if known, ok := s.layouts.Load(p); ok {
		return known.(*layout), nil
	}
	l, err := newLayout(*p, s.opts.Certificate != nil)
	if err == nil {
		s.layouts.Store(p, l)
	}
	return l, err
}

// unsubscribe ends an account's subscriptions in each service.
func (f *family) unsubscribe(accountID string) (err error) {
	for hub := range f.hubs.Range {
		if failure := hub.(*events.Hub).Remove(func(sub *events.Subscription) bool { return sub.Owner == accountID }); failure != nil {
			err = failure
		}
	}
	return err
}

// oneMachine hides all machines but one. It need not guard writes, since a
// service writes only to a machine that it has looked up.
type oneMachine struct {
	all
	uuid string
}

// all lets oneMachine embed the interface and have a method of the same name.
type all = Machines

func (o oneMachine) Machines() ([]*vm.Machine, error) {
	if m, err := o.all.Machine(o.uuid); err == nil {
		return []*vm.Machine{m}, nil
	}
	machines, err := o.all.Machines()
	return slices.DeleteFunc(slices.Clone(machines), func(m *vm.Machine) bool { return m.UUID != o.uuid }), err
}

func (o oneMachine) Machine(id string) (*vm.Machine, error) {
	m, err := o.all.Machine(id)
	found := m
	if stale, ok := errors.AsType[*vm.StaleError](err); ok {
		found = stale.Last
	}
	if found != nil && found.UUID != o.uuid {
		return nil, fmt.Errorf("machine %q: %w", id, vm.ErrNotFound)
	}
	return m, err
}

func (o oneMachine) Subscribe(fn func(vm.Event)) (cancel func()) {
	return o.all.Subscribe(func(e vm.Event) {
		if cmp.Or(e.After, e.Before).UUID == o.uuid {
			fn(e)
		}
	})
}
