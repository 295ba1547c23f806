package vm

import "context"

// Reconsider asks [Quirks.Only] about a domain again, for a caller whose choice
// of domains changes. It does nothing if there is no domain of that name.
func (f *Fleet) Reconsider(ctx context.Context, name string) error {
	f.mu.RLock()
	e, uuid := f.byName[name], ""
	if e != nil && f.opts.Only != nil && f.opts.Only(e.machine.UUID, name) == e.hidden {
		uuid = e.machine.UUID
	}
	f.mu.RUnlock()
	if uuid == "" {
		return nil
	}
	return f.detach(ctx, func(ctx context.Context) error {
		unlock, err := f.locks.Lock(ctx, uuid)
		if err != nil {
			return err
		}
		e.digest = 0
		unlock()
		return f.handle(DomainEvent{UUID: uuid})
	})
}
