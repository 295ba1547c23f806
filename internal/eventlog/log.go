// Package eventlog keeps what lately happened to each machine, in terms of no
// protocol. Redfish's event log and events, and IPMI's SEL, are views of it.
package eventlog

import (
	"sync"
	"time"

	"github.com/vino-bmc/vino-bmc/vm"
)

// MaxEntries is how many entries a machine's log keeps.
const MaxEntries = 100

// lastNumber is followed by 1, since IPMI reserves 0 and 0xFFFF.
const lastNumber = 0xFFFE

// Kind says what happened.
type Kind int

// The kinds of entry.
const (
	Changed Kind = iota
	Added
	Removed
	PoweredOn
	PoweredOff
	Paused
	Booted
	// Failed is a request that was acknowledged, and then could not be done.
	Failed
	// External is an entry that a client added.
	External
)

// Entry is one thing that happened to a machine.
type Entry struct {
	UUID string
	Kind Kind
	// Text is a sentence that names the machine. It holds no secret.
	Text string
	// Data is the record of an [External] entry, as its client gave it.
	Data []byte

	// Time is unique in the log, to the microsecond. It is set by [Log.Add], and
	// so is Number, which counts one machine's entries from 1.
	Time   time.Time
	Number uint16
}

// History is one machine's log. It is shared, so treat it as read-only.
type History struct {
	// Entries has the oldest first.
	Entries []Entry
	// Cleared is when it was last emptied, if ever.
	Cleared time.Time

	number uint16
}

// Log is kept in memory. Its zero value is ready, and a machine to which
// nothing has happened costs nothing.
type Log struct {
	mu          sync.Mutex
	byUUID      map[string]History
	lastMicro   int64
	subscribers map[*func(Entry)]struct{}
}

// Follow logs what the machines go through, until stop is called.
func (l *Log) Follow(machines vm.Machines) (stop func()) {
	return machines.Subscribe(func(change vm.Event) {
		for _, e := range describe(change) {
			l.Add(e)
		}
	})
}

// Add logs an entry, and returns it as it is kept. One of kind [Removed] ends its machine's log.
func (l *Log) Add(e Entry) Entry {
	l.mu.Lock()
	defer l.mu.Unlock()
	h := l.byUUID[e.UUID]
	l.lastMicro = max(l.lastMicro+1, time.Now().UnixMicro())
	h.number = h.number%lastNumber + 1
	e.Time, e.Number = time.UnixMicro(l.lastMicro), h.number
	h.Entries = append(h.Entries[max(0, len(h.Entries)+1-MaxEntries):], e)
	if l.byUUID == nil {
		l.byUUID = map[string]History{}
	}
	if l.byUUID[e.UUID] = h; e.Kind == Removed {
		delete(l.byUUID, e.UUID)
	}
	for fn := range l.subscribers {
		(*fn)(e)
	}
	return e
}

// Of returns a machine's log.
func (l *Log) Of(uuid string) History {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.byUUID[uuid]
}

// Clear empties a machine's log.
func (l *Log) Clear(uuid string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if h, ok := l.byUUID[uuid]; ok {
		l.byUUID[uuid] = History{Cleared: time.Now(), number: h.number}
	}
}

// Subscribe calls fn with each new entry, in order, until cancel is called. fn
// must neither block nor use the log.
func (l *Log) Subscribe(fn func(Entry)) (cancel func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.subscribers == nil {
		l.subscribers = map[*func(Entry)]struct{}{}
	}
	l.subscribers[&fn] = struct{}{}
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.subscribers, &fn)
	}
}
