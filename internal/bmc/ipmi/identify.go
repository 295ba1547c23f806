package ipmi

import (
	"context"
	"time"

	"github.com/vino-bmc/vino-bmc/internal/hardware"
	"github.com/vino-bmc/vino-bmc/vm"
)

func init() {
	register(command{opcode: 0x0004, name: "Chassis Identify", level: operator, writes: true, live: true, run: identify})
}

// The states of the light. It blinks for a time, and is lit until further notice.
const (
	lightOff      = "Off"
	lightBlinking = "Blinking"
	lightLit      = "Lit"
)

// lights are the system's and the chassis's, which are one to IPMI.
var lights = []string{hardware.SettingIndicator, hardware.ChassisPrefix + hardware.SettingIndicator}

// identifyState is 0 for off, 1 for on for a time, and 2 for on.
func identifyState(m *vm.Machine) (state byte) {
	for _, light := range lights {
		state = max(state, map[string]byte{lightBlinking: 1, lightLit: 2}[m.Settings[light]])
	}
	return state
}

func identify(r *request) ([]byte, error) {
	state, duration := lightBlinking, 15*time.Second
	if len(r.data) > 0 {
		duration = time.Duration(r.data[0]) * time.Second
	}
	if len(r.data) > 1 && r.data[1]&1 != 0 {
		state = lightLit
	} else if duration == 0 {
		state = lightOff
	}
	if _, err := r.enqueue("indicator "+state, r.update(vm.Change{Settings: map[string]string{lights[0]: state, lights[1]: state}})); err != nil {
		return nil, err
	}
	if r.identifyEnd = nil; state == lightBlinking {
		var timer *time.Timer
		timer = time.AfterFunc(duration, func() {
			r.guarded(func() {
				if r.identifyEnd == timer {
					r.endIdentify()
				}
			})
		})
		r.identifyEnd = timer
	}
	return nil, nil
}

// endIdentify leaves a light alone that a Redfish client has since changed.
func (e *Endpoint) endIdentify() {
	e.identifyEnd = nil
	e.push(&job{
		run: func(ctx context.Context) error {
			m, err := e.opts.Machines.Machine(e.uuid)
			if err != nil {
				return err
			}
			settings := map[string]string{}
			for _, light := range lights {
				if m.Settings[light] == lightBlinking {
					settings[light] = lightOff
				}
			}
			return e.opts.Machines.Update(ctx, e.uuid, vm.Change{Settings: settings})
		},
		finish: func(err error) {
			if err != nil {
				e.opts.Logger.Warn("cannot turn the indicator off", "uuid", e.uuid, "error", err)
			}
		},
	})
}
