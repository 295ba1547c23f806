package ramdisk

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/vino-bmc/vino-bmc/vm"
	"github.com/vino-bmc/vino-bmc/vm/sim"
)

// agent is the ramdisk of one boot. Between its calls it is only a timer.
type agent struct {
	service *Service
	guest   *sim.Guest
	ctx     context.Context
	end     context.CancelFunc
	// listens is set once Ironic may send commands.
	listens atomic.Bool
	// due is set while it waits among the turns.
	due atomic.Bool

	// calling is held during a turn of calls to Ironic, and guards session.
	calling sync.Mutex
	session session

	mu       sync.Mutex
	settings settings
	contact  contact
	commands []*command
	// partitions has the UUIDs that writing a partition image made.
	partitions partitionUUIDs
	pace       pace
	timer      *time.Timer
	// schedules counts the times that the timer was set.
	schedules int
}

// memory is what a kept machine's agent needs to go on in another process.
type memory struct {
	Settings settings `json:"settings"`
	Contact  contact  `json:"contact,omitzero"`
	// Step is the last one, whose result Ironic may not have fetched.
	Step       *command       `json:"step,omitempty"`
	Partitions partitionUUIDs `json:"partitions,omitzero"`
}

func (a *agent) start() {
	a.calling.Lock()
	defer a.calling.Unlock()
	var m memory
	switch _ = json.Unmarshal([]byte(a.guest.Memory), &m); { // Without a memory, it boots.
	case m.Settings.found():
		a.resume(m)
	case a.guest.Boot.Kind == vm.TargetPXE && a.service.opts.IPXE != "":
		a.update(func() { a.scheduleLocked(0) }) // Any memory makes a restart come back here.
	default:
		a.boot(a.service.mediaSettings(a.guest))
	}
}

func (a *agent) boot(s settings) {
	err := s.check(a.service.opts.Policy)
	if err == nil {
		a.update(func() { a.settings = s })
		a.say("Starting Ironic's ramdisk.")
		err = a.suffer(StageBoot, "")
	}
	if err != nil {
		a.giveUp(fmt.Errorf("the ramdisk does not come up: %w", err))
		return
	}
	a.schedule((*pace).soon)
}

func (a *agent) resume(m memory) {
	if err := m.Settings.check(a.service.opts.Policy); err != nil {
		a.giveUp(fmt.Errorf("the ramdisk cannot go on after the restart: %w", err))
		return
	}
	a.update(func() {
		a.settings, a.contact, a.partitions = m.Settings, m.Contact, m.Partitions
		if m.Step != nil {
			if m.Step.running() {
				m.Step.finish(nil, errors.New("vino-bmc was restarted during the step"))
			}
			a.commands, a.pace.unread = []*command{m.Step}, true
		}
	})
	if m.Contact.Node != "" {
		// Ironic knows of no restart, and does not wait for a heartbeat to send a command.
		_ = a.takeCommands(m.Contact) // The next turn tries again, and reports a failure.
	}
	a.schedule((*pace).soon)
}

// update changes what the agent remembers.
func (a *agent) update(change func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	change()
	if a.ctx.Err() == nil {
		a.guest.Remember(a.describe)
	}
}

// describe needs a.mu.
func (a *agent) describe() string {
	m := memory{Settings: a.settings, Contact: a.contact, Partitions: a.partitions}
	for _, c := range a.commands {
		if c.isStep() {
			m.Step = c
		}
	}
	encoded, _ := json.Marshal(m) // It holds only texts and valid JSON.
	return string(encoded)
}

// stop ends the agent for good, and leaves its machine running.
func (a *agent) stop() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.end()
	a.guest.Remember(func() string { return "" })
}

func (a *agent) giveUp(cause error) {
	if a.ctx.Err() == nil {
		a.say("Stopped: %v.", cause)
		a.service.opts.Logger.Warn("a simulated machine runs no ramdisk", "machine", a.guest.Name, "reason", cause)
		a.stop()
	}
}

// say writes a line to the machine's console.
func (a *agent) say(format string, args ...any) { a.guest.Print(clip(fmt.Sprintf(format, args...))) }

// schedule sets the time of the next turn of calls.
func (a *agent) schedule(pause func(*pace) time.Duration) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.scheduleLocked(pause(&a.pace))
}

func (a *agent) scheduleLocked(pause time.Duration) {
	if a.schedules++; a.ctx.Err() != nil {
		return
	}
	if a.timer == nil {
		a.timer = time.AfterFunc(pause, func() { a.service.turns.add(a) })
	} else {
		a.timer.Reset(pause)
	}
}

func (a *agent) stopTimer() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.timer != nil {
		a.timer.Stop()
	}
}

// turn makes the calls that are due.
func (a *agent) turn() {
	if !a.guest.Running() || !a.calling.TryLock() {
		a.schedule(func(p *pace) time.Duration { return p.shortest })
		return
	}
	defer a.calling.Unlock()
	a.mu.Lock()
	s, schedules := a.settings, a.schedules
	a.mu.Unlock()

	next := a.callIronic
	if !s.found() {
		next = a.bootFromNetwork
	}
	pause := next(s)

	a.mu.Lock()
	defer a.mu.Unlock()
	// A command that came meanwhile knows better when the next turn is due.
	if pause != nil && a.schedules == schedules {
		a.scheduleLocked(pause(&a.pace))
	}
}

// nextTurn picks the pause before an agent's next turn. It is nil if there is none.
type nextTurn func(*pace) time.Duration

func (a *agent) bootFromNetwork(settings) nextTurn {
	s, err := a.netboot()
	switch {
	case err != nil && !errors.Is(err, errNoScript):
		a.report("iPXE", err)
		return (*pace).missed
	case s.found():
		a.boot(s)
	default:
		a.say("iPXE starts no ramdisk.")
		a.stop()
	}
	return nil
}
