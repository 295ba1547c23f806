package redfish

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/vino-bmc/vino-bmc/vm"
)

// Machines is what the service needs of a [vm.Fleet].
type Machines = vm.Machines

const (
	// reconnectWait is how long a write waits for a hypervisor that is
	// restarting. Ironic repeats a read that got 503, but not a write.
	reconnectWait = 15 * time.Second
	reconnectPoll = 50 * time.Millisecond
)

// machine returns the machine with a UUID or name, or the only one if id is the
// profile's fixedID. It asks nothing about the caller.
func (s *service) machine(id, fixedID string) (*vm.Machine, error) {
	if fixedID != "" && strings.EqualFold(id, fixedID) {
		all, err := s.machines.Machines()
		if len(all) != 1 {
			return nil, cmp.Or(err, vm.ErrNotFound)
		}
		id = all[0].UUID
	}
	return s.machines.Machine(id)
}

// resolveMachine sets r.Machine if the path belongs to one.
func (r *Request) resolveMachine() error {
	if !r.route.ofMachine {
		return nil
	}
	m, err := r.findMachine(r.Params[0].Value, r.route.fixedID)
	if err == nil {
		r.Machine = m
	}
	return err
}

// findMachine is like [service.machine], but answers "not found" for a machine that
// the caller may not see.
func (r *Request) findMachine(id, fixedID string) (*vm.Machine, error) {
	m, err := r.awaitMachine(id, fixedID)
	if stale, ok := errors.AsType[*vm.StaleError](err); ok {
		m = stale.Last
		// A ForceOff works on it, and vm refuses the other resets. For reads, see stuckSystem.
		if r.route.Path == systemResetPath || r.route.Path == SystemPath && r.Reads() && stale.Running {
			r.stuck, err = true, nil
		}
	}
	switch {
	case m != nil && !r.caller.Sees(m.UUID):
		return nil, vm.ErrNotFound
	case err != nil:
		return nil, err
	}
	return m, nil
}

// awaitMachine lets a write wait out an outage of the whole hypervisor.
func (r *Request) awaitMachine(id, fixedID string) (*vm.Machine, error) {
	for waited := time.Duration(0); ; waited += reconnectPoll {
		m, err := r.machine(id, fixedID)
		_, stale := errors.AsType[*vm.StaleError](err)
		if r.Reads() || stale || !errors.Is(err, vm.ErrUnavailable) || waited >= reconnectWait {
			return m, err
		}
		select {
		case <-time.After(reconnectPoll):
		case <-r.Context().Done():
			return nil, err
		}
	}
}

// visibleMachines lists the machines that the caller may see.
func visibleMachines(r *Request) ([]*vm.Machine, error) {
	all, err := r.machines.Machines()
	return slices.DeleteFunc(slices.Clone(all), func(m *vm.Machine) bool { return !r.caller.Sees(m.UUID) }), err
}
