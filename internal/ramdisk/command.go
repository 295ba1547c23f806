package ramdisk

import (
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/google/uuid"
)

// maxCommands bounds the history, of which Ironic reads only the end.
const maxCommands = 64

const (
	statusRunning   = "RUNNING"
	statusSucceeded = "SUCCEEDED"
	statusFailed    = "FAILED"
)

// order is a command as Ironic sends it, less all that an agent need not hold.
type order struct {
	Name   string `json:"name"`
	Params struct {
		Step struct {
			step
			Args stepArgs `json:"args"`
		} `json:"step"`
		Node node `json:"node"`
	} `json:"params"`
}

// command is the record of an order. It is guarded by its agent's mu.
type command struct {
	ID     string          `json:"id"`
	Name   string          `json:"command_name"`
	Status string          `json:"command_status"`
	Result json.RawMessage `json:"command_result"`
	Error  *commandError   `json:"command_error"`

	// done is for a step, whose end Ironic may wait for.
	done chan struct{}
}

type commandError struct {
	Type    string `json:"type"`
	Code    int    `json:"code"`
	Message string `json:"message"`
	Details string `json:"details"`
}

func (c *command) running() bool { return c.Status == statusRunning }
func (c *command) isStep() bool  { return strings.HasPrefix(c.Name, "execute_") }

func (c *command) finish(result any, err error) {
	if shared, ok := result.(json.RawMessage); ok {
		c.Result = shared
	} else if err == nil {
		c.Result, err = json.Marshal(result)
	}
	if c.Status = statusSucceeded; err != nil {
		c.Status = statusFailed
		c.Error = &commandError{"CommandExecutionError", http.StatusInternalServerError, "Command execution failed", clip(err.Error())}
	}
	if c.done != nil {
		close(c.done)
	}
}

// quickCommands finish before they are answered.
var quickCommands = map[string]func(*agent) any{
	"clean.get_clean_steps":     func(a *agent) any { return a.service.offers[phaseClean] },
	"deploy.get_deploy_steps":   func(a *agent) any { return a.service.offers[phaseDeploy] },
	"service.get_service_steps": func(a *agent) any { return a.service.offers[phaseService] },

	"log.collect_system_logs":     func(*agent) any { return map[string]string{"system_logs": emptyLogs()} },
	"image.install_bootloader":    acting("Installed the boot loader.", func(*agent) {}),
	"standby.sync":                func(*agent) any { return nil },
	"standby.get_partition_uuids": (*agent).partitionUUIDs,

	// The listener outlives the agent, so these can act first. Ironic then finds
	// them done at its first look, and does not sleep before a second.
	"standby.power_off":      acting("Powering off.", func(a *agent) { a.guest.PowerOff() }),
	"standby.run_image":      acting("Rebooting.", func(a *agent) { a.guest.Reboot() }),
	"system.lockdown":        acting("Locked down.", (*agent).stop),
	"rescue.finalize_rescue": acting("Ready for rescue.", (*agent).stop),
}

// acting makes a command that has a line on the console, and no result.
func acting(line string, act func(*agent)) func(*agent) any {
	return func(a *agent) any {
		a.say("%s", line)
		act(a)
		return nil
	}
}

var stepCommands = map[string]phase{
	"clean.execute_clean_step":     phaseClean,
	"deploy.execute_deploy_step":   phaseDeploy,
	"service.execute_service_step": phaseService,
}

func (a *agent) execute(o order) (*command, error) {
	quick, phase := quickCommands[o.Name], stepCommands[o.Name]
	if quick == nil && phase == "" {
		return nil, refuse(http.StatusBadRequest, "Unknown command: %.80q.", o.Name)
	}
	if s := o.Params.Step; quick == nil && (s.Step == "" || len(s.Interface)+len(s.Step) > maxLine) {
		return nil, refuse(http.StatusBadRequest, "The command names no step, or the name is too long.")
	}
	c, err := a.begin(o.Name)
	if err != nil {
		return nil, err
	}
	if quick == nil {
		a.update(func() {})
		a.service.spawn(func() { a.runStep(c, phase, o) })
		return c, nil
	}
	result := quick(a)
	a.mu.Lock()
	defer a.mu.Unlock()
	c.finish(result, nil)
	if strings.HasSuffix(c.Name, "_steps") {
		a.scheduleLocked(a.pace.soon())
	} else { // Ironic goes on by itself after these, and would drop a heartbeat.
		a.scheduleLocked(a.pace.busy())
	}
	return c, nil
}

// begin records a command, unless another is running.
func (a *agent) begin(name string) (*command, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if i := slices.IndexFunc(a.commands, (*command).running); i >= 0 {
		return nil, refuse(http.StatusConflict, "The agent is busy with %s.", a.commands[i].Name)
	}
	_, name, _ = strings.Cut(name, ".")
	c := &command{ID: uuid.NewString(), Name: name, Status: statusRunning}
	if c.isStep() {
		c.done = make(chan struct{})
	}
	a.commands = append(a.commands[max(len(a.commands)+1-maxCommands, 0):], c)
	a.scheduleLocked(a.pace.busy())
	return c, nil
}

func (a *agent) runStep(c *command, phase phase, o order) {
	s := o.Params.Step.step
	a.say("Running the %s step %s.", phase, s.Step)
	var result any
	err := a.suffer(StageStep, s.Step)
	if errors.Is(err, errHung) {
		return
	} else if err == nil {
		result, err = a.doStep(phase, o)
	}
	if a.ctx.Err() != nil {
		return
	}
	if err != nil {
		a.say("The step failed: %v.", err)
	}
	a.update(func() {
		// Ironic knows the step's result by the step in it. Its arguments, with the config drive, are not kept.
		c.finish(map[string]any{string(phase) + "_step": s, string(phase) + "_result": result}, err)
		a.pace.unread = true
		a.scheduleLocked(a.pace.soon())
	})
}
