package ramdisk

import "sync"

// maxTurns is well above maxCalls, so that one slow Ironic leaves room for another.
const maxTurns = 8 * maxCalls

// turns lets only so many agents call at once. The others wait in a list: with a
// goroutine and a request each, a fleet that is due together would double the memory.
type turns struct {
	spawn func(func())

	mu  sync.Mutex
	due []*agent
	// workers counts the goroutines that take turns, and aside the agents that sleep.
	workers, aside int
}

func (t *turns) add(a *agent) {
	if a.due.CompareAndSwap(false, true) {
		t.change(func() { t.due = append(t.due, a) })
	}
}

// stepAside runs wait, which is no call, without holding up other agents.
func (t *turns) stepAside(wait func()) {
	t.change(func() { t.aside++ })
	defer t.change(func() { t.aside-- })
	wait()
}

// change starts a worker if there is then room and work for one.
func (t *turns) change(edit func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if edit(); len(t.due) > 0 && t.workers < maxTurns+t.aside {
		t.workers++
		t.spawn(t.work)
	}
}

func (t *turns) work() {
	for a := t.next(); a != nil; a = t.next() {
		if a.due.Store(false); a.ctx.Err() == nil {
			a.turn()
		}
	}
}

// next returns nil if the worker is to end.
func (t *turns) next() (a *agent) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.due) == 0 {
		t.workers--
		return nil
	}
	a, t.due[0], t.due = t.due[0], nil, t.due[1:]
	return a
}
