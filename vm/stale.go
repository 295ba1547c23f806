package vm

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// StaleError is the [ErrUnavailable] of one machine that cannot be read while
// others can, as when its guest is stuck on its storage. [ActionForceOff] still works.
type StaleError struct {
	// Last is the last snapshot. If there never was one, it has only UUID, Name and Power.
	Last *Machine
	// Running tells that the guest had a process when it was last looked up,
	// which needs no dump and so may be later than Last.
	Running bool
	// Err says why there is no newer one.
	Err error
}

func (e *StaleError) Error() string { return fmt.Sprintf("%s cannot be read: %v", e.Last.Name, e.Err) }
func (e *StaleError) Unwrap() error { return e.Err }

var errNotAnswered = refuse(ErrUnavailable, "libvirt has not answered yet")

// setStale makes a machine answer with err until it has been read. Of the
// domain, only the UUID need be known.
func (f *Fleet) setStale(domain Domain, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	last := &Machine{UUID: domain.UUID, Name: domain.Name, Power: domain.Power}
	earlier, lookedUp := f.stale[domain.UUID], domain.Name != ""
	if e := f.byUUID[domain.UUID]; e != nil {
		last = e.machine
	} else if earlier != nil && !lookedUp {
		last = earlier.Last
	}
	running := last.Power != PowerOff
	if lookedUp {
		// A reading that hung may have looked the guest up before a ForceOff destroyed it.
		off := f.unfinishedOffs[domain.UUID]
		running = domain.Power != PowerOff && (off == nil || off.run != domain.Run)
	} else if earlier != nil {
		running = earlier.Running
	}
	f.stale[domain.UUID] = &StaleError{Last: last, Running: running, Err: err}
}

// noteUnread records a failed reading. Only [ErrUnavailable] is tried again, so
// after any other error the machine must not stay stale.
func (f *Fleet) noteUnread(domain Domain, err error) {
	if errors.Is(err, ErrUnavailable) {
		f.setStale(domain, err)
	} else {
		f.clearStale(domain.UUID)
	}
}

func (f *Fleet) clearStale(uuid string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.stale, uuid)
}

func (f *Fleet) isStale(uuid string) bool {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.stale[uuid] != nil
}

func (f *Fleet) anyStale() bool {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return len(f.stale) > 0
}

// neverRead returns the machines that are known only by name. It needs f.mu.
func (f *Fleet) neverRead() (unread []*StaleError) {
	for uuid, stale := range f.stale {
		if name := stale.Last.Name; f.byUUID[uuid] == nil && name != "" && !f.hides(Domain{UUID: uuid, Name: name}, "") {
			unread = append(unread, stale)
		}
	}
	return unread
}

// notFound is the error for a machine without a snapshot. It needs f.mu.
func (f *Fleet) notFound(id string) error {
	for _, stale := range f.neverRead() {
		if stale.Last.Name == id || strings.EqualFold(stale.Last.UUID, id) {
			return stale
		}
	}
	return fmt.Errorf("machine %q: %w", id, ErrNotFound)
}

// withNeverRead adds those machines to a list in order of name. It needs f.mu.
func (f *Fleet) withNeverRead(machines []*Machine) []*Machine {
	for _, stale := range f.neverRead() {
		i, _ := slices.BinarySearchFunc(machines, stale.Last.Name, func(m *Machine, name string) int { return cmp.Compare(m.Name, name) })
		machines = slices.Insert(machines, i, stale.Last)
	}
	return machines
}
