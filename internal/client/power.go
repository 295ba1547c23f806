package client

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/stmcginnis/gofish/redfish"
)

// A PowerAction is something to do to a system's power.
type PowerAction struct {
	// types are the reset types that do it, the preferred one first.
	types []redfish.ResetType
	// result is the state that it leads to, if that is certain.
	result redfish.PowerState
	// restarts tells that it has an effect even on a system in that state.
	restarts bool
}

type resets = []redfish.ResetType

var (
	powerOn  = PowerAction{resets{redfish.OnResetType, redfish.ForceOnResetType}, redfish.OnPowerState, false}
	powerOff = PowerAction{resets{redfish.ForceOffResetType}, redfish.OffPowerState, false}
	shutDown = PowerAction{resets{redfish.GracefulShutdownResetType, redfish.PushPowerButtonResetType}, redfish.OffPowerState, false}
	reboot   = PowerAction{resets{redfish.GracefulRestartResetType}, redfish.OnPowerState, true}
	reset    = PowerAction{resets{redfish.ForceRestartResetType, redfish.PowerCycleResetType}, redfish.OnPowerState, true}
	cycle    = PowerAction{resets{redfish.PowerCycleResetType, redfish.ForceRestartResetType}, redfish.OnPowerState, true}

	powerActions = map[string]PowerAction{
		"on": powerOn, "forceon": powerOn,
		"off": powerOff, "forceoff": powerOff,
		"shutdown": shutDown, "soft": shutDown, "gracefulshutdown": shutDown,
		"reboot": reboot, "gracefulrestart": reboot,
		"reset": reset, "restart": reset, "forcerestart": reset,
		"cycle": cycle, "powercycle": cycle,
		"nmi":             {types: resets{redfish.NmiResetType}},
		"pushpowerbutton": {types: resets{redfish.PushPowerButtonResetType}},
		"pause":           {types: resets{redfish.PauseResetType}, result: redfish.PausedPowerState},
		"resume":          {types: resets{redfish.ResumeResetType}, result: redfish.OnPowerState},
	}
)

// ParsePowerAction reads a short word such as "off", or Redfish's own name.
func ParsePowerAction(word string) (PowerAction, bool) {
	a, ok := powerActions[fold(word)]
	return a, ok
}

// fold makes ForceOff and force-off one word.
func fold(word string) string { return strings.ToLower(strings.ReplaceAll(word, "-", "")) }

// Power acts on the systems, and returns those that took the action as they are
// afterwards. With wait, that is once they are in the state that it leads to.
func (c *Client) Power(systems []System, a PowerAction, wait bool) ([]System, error) {
	accepted, refused := each(systems, func(s System) ([]System, error) {
		if err := c.reset(s, a); err != nil {
			return nil, err
		}
		return []System{s}, nil
	})
	if !wait {
		a.result = ""
	}
	after, late := each(accepted, func(s System) ([]System, error) { return c.await(s, a.result) })
	return after, errors.Join(refused, late)
}

func (c *Client) reset(s System, a PowerAction) error {
	offered := s.Actions.Reset
	if offered.Target == "" {
		return errors.New("it offers no power control")
	}
	if a.restarts && s.PowerState == redfish.OffPowerState { // BMCs refuse or ignore that restart.
		a = powerOn
	}
	resetType, err := offer(a.types, offered.Allowed)
	done := a.result != "" && !a.restarts && s.PowerState == a.result
	if done && (err != nil || resetType == redfish.PushPowerButtonResetType) { // The button would undo it.
		return nil
	} else if err != nil {
		return err
	}
	// It is sent even when done, to overtake a change that is under way.
	err = c.post(offered.Target, struct{ ResetType redfish.ResetType }{resetType})
	if done && hasStatus(err, http.StatusBadRequest, http.StatusConflict) {
		return nil
	}
	return err
}

// await reads a system until it has a power state, or once if none is given.
// BMCs are often busy while the power changes.
func (c *Client) await(s System, want redfish.PowerState) ([]System, error) {
	for polls := 0; ; polls++ {
		switch now, err := c.system(s.Path); {
		case err == nil && (want == "" || now.PowerState == want):
			return []System{now}, nil
		case err == nil:
			s = now
		case want == "" || !errors.Is(err, ErrUnreachable):
			return nil, fmt.Errorf("the change was accepted, but reading it back failed: %w", err)
		}
		if err := c.pause(polls); err != nil {
			return []System{s}, fmt.Errorf("the power is still %s, not %s: %w", Printable(string(cmp.Or(s.PowerState, "unknown"))), want, err)
		}
	}
}
