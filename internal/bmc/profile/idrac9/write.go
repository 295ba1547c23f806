package idrac9

import (
	"errors"
	"reflect"

	"github.com/vino-bmc/vino-bmc/auth"
	"github.com/vino-bmc/vino-bmc/redfish"
	"github.com/vino-bmc/vino-bmc/vm"
)

// outdatedError has the machine as it is under its lock.
type outdatedError struct{ now *vm.Machine }

func (outdatedError) Error() string { return "the machine changed meanwhile" }

// apply makes a change only if the machine is still r.Machine, from which it was
// worked out. The handler must be [repeated].
func apply(r *redfish.Request, change vm.Change) error {
	change.If = func(m *vm.Machine) error {
		if !reflect.DeepEqual(m, r.Machine) {
			return outdatedError{m}
		}
		return nil
	}
	return r.Machines().Update(r.Context(), r.Machine.UUID, change)
}

// repeated runs a handler again whenever another write, or a boot, came before its [apply].
// It counts no attempts: in each round some write wins, so clients that write
// together all succeed, and the loop ends with the request.
func repeated(handle redfish.Handler) redfish.Handler {
	return func(r *redfish.Request) (any, error) {
		for {
			answer, err := handle(r)
			outdated, again := errors.AsType[outdatedError](err)
			if !again {
				return answer, err
			}
			r.Machine = outdated.now
		}
	}
}

// write is the operation of a handler that calls [apply].
func write(handle redfish.Handler) redfish.Operation {
	return redfish.Allow(auth.ConfigureComponents, repeated(handle))
}
