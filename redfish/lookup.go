package redfish

import (
	"errors"
	"time"

	"github.com/vino-bmc/vino-bmc/vm"
)

const (
	// reconnectWait is how long a write waits for a hypervisor that is
	// restarting. Ironic repeats a read that got 503, but not a write.
	reconnectWait = 15 * time.Second
	reconnectPoll = 50 * time.Millisecond
)

// findMachine returns the machine with this UUID or name. One that the caller
// may not see does not exist.
func (s *Service) findMachine(r *request, id string) (*vm.Machine, error) {
	m, err := s.awaitMachine(r, id)
	if stale, ok := errors.AsType[*vm.StaleError](err); ok {
		m = stale.Last
		if r.endpoint.path == systemResetPath {
			err = nil // A ForceOff works on it, and vm refuses the rest.
		}
	}
	switch {
	case m != nil && !r.sees(m):
		return nil, vm.ErrNotFound
	case err != nil:
		return nil, err
	default:
		return m, nil
	}
}

// awaitMachine lets a write wait out an outage of the whole hypervisor.
func (s *Service) awaitMachine(r *request, id string) (*vm.Machine, error) {
	for waited := time.Duration(0); ; waited += reconnectPoll {
		m, err := s.machines.Machine(id)
		_, stale := errors.AsType[*vm.StaleError](err)
		if r.reads() || stale || !errors.Is(err, vm.ErrUnavailable) || waited >= reconnectWait {
			return m, err
		}
		select {
		case <-time.After(reconnectPoll):
		case <-r.Context().Done():
			return nil, err
		}
	}
}
