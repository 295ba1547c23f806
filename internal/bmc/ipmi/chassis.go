package ipmi

import (
	"context"

	"github.com/vino-bmc/vino-bmc/vm"
)

func init() {
	register(
		command{opcode: 0x0000, name: "Get Chassis Capabilities", level: user, run: always(0, bmcAddress, bmcAddress, bmcAddress, bmcAddress)},
		command{opcode: 0x0001, name: "Get Chassis Status", level: user, run: getChassisStatus},
		command{opcode: 0x0002, name: "Chassis Control", level: operator, size: 1, writes: true, run: controlChassis},
		command{opcode: 0x0006, name: "Set Power Restore Policy", level: operator, size: 1, writes: true, live: true, run: setRestorePolicy},
	)
}

// always is a command with one answer.
func always(data ...byte) func(*request) ([]byte, error) {
	return func(*request) ([]byte, error) { return data, nil }
}

// getChassisStatus shows a stuck guest as on. Ironic and fence agents ask first,
// so "busy" would keep them from sending the power-off that frees it.
func getChassisStatus(r *request) ([]byte, error) {
	const powerOn, identifySupported = 0x01, 0x40
	if r.unreadable != nil && (r.stuck == nil || !r.stuck.Running) {
		return nil, r.unreadable
	}
	var power byte
	if r.machine.Autostart {
		power = alwaysOn << 5
	}
	if r.stuck != nil || r.showsOn() {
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
	if r.unreadable != nil && (r.stuck == nil || action != vm.ActionForceOff) {
		return nil, r.unreadable
	}
	if needsPower := action == vm.ActionPowerCycle || action == vm.ActionForceRestart || action == vm.ActionNMI; needsPower && !r.willBeOn() {
		return nil, codeWrongState.because("%s is off", r.machine.Name)
	}
	return r.enqueue(string(action), &job{power: action, run: func(ctx context.Context) error {
		return r.opts.Machines.Power(ctx, r.uuid, action)
	}})
}

// The policies for when mains power returns, which is when the host starts.
const (
	alwaysOff  = 0
	alwaysOn   = 2
	keepPolicy = 3
)

func setRestorePolicy(r *request) ([]byte, error) {
	policy, supported := r.data[0]&0x07, []byte{1<<alwaysOff | 1<<alwaysOn}
	summary, ok := map[byte]string{alwaysOff: "power restore AlwaysOff", alwaysOn: "power restore AlwaysOn"}[policy]
	switch {
	case policy == keepPolicy:
		r.record.Reads = true
		return supported, nil
	case !ok:
		return nil, codeInvalidField.because("the restore policy is always-on or always-off")
	}
	j := r.update(vm.Change{Autostart: new(policy == alwaysOn)})
	j.reply = supported
	return r.enqueue(summary, j)
}
