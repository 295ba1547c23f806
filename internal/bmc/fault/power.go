package fault

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/vino-bmc/vino-bmc/internal/activity"
	"github.com/vino-bmc/vino-bmc/vm"
)

// Machines returns the machines with the rules for power in front of them.
func (in *Injector) Machines() vm.Machines { return faultyMachines{in.opts.Machines, in} }

type wrapped = vm.Machines // A field called Machines would hide the method.

type faultyMachines struct {
	wrapped
	in *Injector
}

// Power consults the rules below the faces, so that only a request which a face
// has accepted uses one up.
func (m faultyMachines) Power(ctx context.Context, id string, action vm.PowerAction) error {
	machine, err := m.Machine(id)
	if stale, ok := errors.AsType[*vm.StaleError](err); ok {
		machine = stale.Last // It can still be turned off.
	} else if err != nil {
		return err
	}
	uuid := machine.UUID
	request := cmp.Or(activity.FromContext(ctx), &activity.Record{})
	request.UUID, request.Machine = uuid, machine.Name
	var rule activeRule
	for _, rule = range m.in.table.fire(request, string(action), (*Rule).actsOnPower) {
		m.in.record(request, rule)
	}
	key := powerKey{uuid, action == vm.ActionNMI}
	switch {
	case rule.IgnorePower:
		return nil
	case rule.PowerDelay > 0:
		m.in.late.schedule(key, action, time.Duration(rule.PowerDelay), func() {
			if err := m.wrapped.Power(context.WithoutCancel(ctx), uuid, action); err != nil {
				m.in.opts.Logger.Warn("a delayed power change failed", "uuid", uuid, "action", action, "error", err)
			}
		})
		return nil
	}
	m.in.late.cancel(key)
	return m.wrapped.Power(ctx, uuid, action)
}

// powerKey is what two requests must share for the later to replace the
// earlier. An NMI changes no power, so it has a key of its own.
type powerKey struct {
	uuid string
	nmi  bool
}

// latePower holds the power changes that were acknowledged and are not yet
// made, one for each key at most. The latest request wins.
type latePower struct {
	mu      sync.Mutex
	pending map[powerKey]*lateChange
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
func (l *latePower) schedule(key powerKey, action vm.PowerAction, delay time.Duration, run func()) {
	l.mu.Lock()
	earlier := l.pending[key]
	if earlier != nil && earlier.action == action {
		l.mu.Unlock()
		return
	}
	c := &lateChange{action: action, run: run}
	c.timer = time.AfterFunc(delay, func() {
		c.once.Do(c.run)
		l.forget(key, c)
	})
	l.pending[key] = c
	l.mu.Unlock()
	earlier.cancel()
}

func (l *latePower) forget(key powerKey, c *lateChange) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.pending[key] == c {
		delete(l.pending, key)
	}
}

func (l *latePower) cancel(key powerKey) {
	l.mu.Lock()
	c := l.pending[key]
	delete(l.pending, key)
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
