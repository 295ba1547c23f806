// Package keylock lets one goroutine at a time work on each of many named things.
package keylock

import (
	"context"
	"sync"
)

// Table has a lock for each key, kept only while it is held or wanted. The zero
// value is ready for use.
type Table struct {
	mu    sync.Mutex
	locks map[string]*lock
}

type lock struct {
	held  chan struct{}
	users int
}

// Lock waits for the lock of a key. It fails only if ctx ends first.
func (t *Table) Lock(ctx context.Context, key string) (unlock func(), err error) {
	t.mu.Lock()
	if t.locks == nil {
		t.locks = map[string]*lock{}
	}
	l := t.locks[key]
	if l == nil {
		l = &lock{held: make(chan struct{}, 1)}
		t.locks[key] = l
	}
	l.users++
	t.mu.Unlock()

	leave := func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		if l.users--; l.users == 0 {
			delete(t.locks, key)
		}
	}
	select {
	case l.held <- struct{}{}:
		return func() { <-l.held; leave() }, nil
	case <-ctx.Done():
		leave()
		return nil, context.Cause(ctx)
	}
}
