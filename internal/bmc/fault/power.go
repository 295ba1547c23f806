package fault

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/vino-bmc/vino-bmc/redfish"
	"github.com/vino-bmc/vino-bmc/vm"
)

// Machines returns the machines with the rules for power in front of them.
func (in *Injector) Machines() redfish.Machines { return faultyMachines{in.opts.Machines, in} }

type wrapped = redfish.Machines // A field called Machines would hide the method.

type faultyMachines struct {
	wrapped
	in *Injector
}

// Power consults the rules here, not in the middleware, so that only a request
// which the service has accepted uses one up.
func (m faultyMachines) Power(ctx context.Context, uuid string, action vm.PowerAction) error {
	var rule armed
	if t := targetOf(ctx); t != nil {
		for _, rule = range m.in.table.fire(t, (*Rule).actsOnPower) {
			m.in.record(t, rule)
		}
	}
	line := powerLine{uuid, action == vm.ActionNMI}
	switch {
	case rule.IgnorePower:
		return nil
	case rule.PowerDelay > 0:
		m.in.late.schedule(line, action, time.Duration(rule.PowerDelay), func() {
			if err := m.wrapped.Power(context.WithoutCancel(ctx), uuid, action); err != nil {
				m.in.opts.Logger.Warn("a delayed power change failed", "uuid", uuid, "action", action, "error", err)
			}
		})
		return nil
	}
	m.in.late.cancel(line)
	return m.wrapped.Power(ctx, uuid, action)
}

// powerLine is what two requests must share for the later to replace the
// earlier. An NMI changes no power, so it has a line of its own.
type powerLine struct {
	uuid string
	nmi  bool
}

// latePower holds the power changes that were acknowledged and are not yet
// made, one for each line at most. The latest request wins.
type latePower struct {
	mu      sync.Mutex
	pending map[powerLine]*lateChange
}

type lateChange struct {
	action vm.PowerAction
	timer  *time.Timer
	// once runs the change or, if it is cancelled first, nothing. Either way,
	// whoever comes second waits for the first.
	once sync.Once
	run  func()
}

// schedule keeps the time of a change that is merely asked for again.
func (l *latePower) schedule(line powerLine, action vm.PowerAction, delay time.Duration, run func()) {
	l.mu.Lock()
	earlier := l.pending[line]
	if earlier != nil && earlier.action == action {
		l.mu.Unlock()
		return
	}
	c := &lateChange{action: action, run: run}
	c.timer = time.AfterFunc(delay, func() {
		c.once.Do(c.run)
		l.forget(line, c)
	})
	l.pending[line] = c
	l.mu.Unlock()
	earlier.cancel()
}

func (l *latePower) forget(line powerLine, c *lateChange) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.pending[line] == c {
		delete(l.pending, line)
	}
}

func (l *latePower) cancel(line powerLine) {
	l.mu.Lock()
	c := l.pending[line]
	delete(l.pending, line)
	l.mu.Unlock()
	c.cancel()
}

func (c *lateChange) cancel() {
	if c != nil {
		c.timer.Stop()
		c.once.Do(func() {})
	}
}

// flush makes all pending changes now.
func (l *latePower) flush() {
	l.mu.Lock()
	changes := slices.Collect(maps.Values(l.pending))
	clear(l.pending)
	l.mu.Unlock()
	for _, c := range changes {
		c.timer.Stop()
		c.once.Do(c.run)
	}
}
