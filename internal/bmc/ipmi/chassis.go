package ipmi

import (
	"context"
	"errors"

	"github.com/vino-bmc/vino-bmc/vm"
)

func init() {
	register(
		command{opcode: 0x0000, name: "Get Chassis Capabilities", level: user, run: always(0, bmcAddress, bmcAddress, bmcAddress, bmcAddress)},
		command{opcode: 0x0001, name: "Get Chassis Status", level: user, live: true, run: getChassisStatus},
		command{opcode: 0x0002, name: "Chassis Control", level: operator, size: 1, writes: true, run: controlChassis},
	)
}

// always is a command with one answer.
func always(data ...byte) func(*request) ([]byte, error) {
	return func(*request) ([]byte, error) { return data, nil }
}

func getChassisStatus(r *request) ([]byte, error) {
	const powerOn, restorePolicyUnknown, identifySupported = 0x01, 0x60, 0x40
	power := byte(restorePolicyUnknown)
	if r.showsOn() {
		power |= powerOn
	}
	return []byte{power, 0, identifySupported | identifyState(r.machine)<<4}, nil
}

// showsOn tells the truth, but for a moment of being off in the midst of
// queued work. A fence agent would take that for the end of its power-off.
func (e *Endpoint) showsOn() bool {
	starts := false
	for _, j := range e.jobs {
		if j.power == vm.ActionPowerCycle || j.power == vm.ActionForceRestart || starts && j.power != "" && j.power != vm.ActionOn {
			return true
		}
		starts = starts || j.power == vm.ActionOn
	}
	return e.machine.Power != vm.PowerOff
}

// willBeOn tells how the queued work leaves the power.
func (e *Endpoint) willBeOn() bool {
	on := e.machine.Power != vm.PowerOff
	for _, j := range e.jobs {
		switch j.power {
		case vm.ActionOn, vm.ActionPowerCycle, vm.ActionForceRestart:
			on = true
		case vm.ActionForceOff:
			on = false
		}
	}
	return on
}

// powerActions is in the order of IPMI's numbers.
var powerActions = []vm.PowerAction{
	vm.ActionForceOff, vm.ActionOn, vm.ActionPowerCycle, vm.ActionForceRestart, vm.ActionNMI, vm.ActionGracefulShutdown,
}

func controlChassis(r *request) ([]byte, error) {
	number := int(r.data[0] & 0x0F)
	if number >= len(powerActions) {
		return nil, codeInvalidField.because("%d is not a power action", number)
	}
	action := powerActions[number]
	r.record.Summary = string(action)
	// A guest that is stuck, so that it cannot be read, can still be turned off.
	if _, stuck := errors.AsType[*vm.StaleError](r.unreadable); r.unreadable != nil && (!stuck || action != vm.ActionForceOff) {
		return nil, r.unreadable
	}
	if needsPower := action == vm.ActionPowerCycle || action == vm.ActionForceRestart || action == vm.ActionNMI; needsPower && !r.willBeOn() {
		return nil, codeWrongState.because("%s is off", r.machine.Name)
	}
	return r.enqueue(string(action), &job{power: action, run: func(ctx context.Context) error {
		return r.opts.Machines.Power(ctx, r.uuid, action)
	}})
}
