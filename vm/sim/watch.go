package sim

import (
	"context"

	"github.com/vino-bmc/vino-bmc/vm"
)

// watcher queues events without bound, so that raising one never waits for a reader.
type watcher struct {
	queue  []vm.DomainEvent // guarded by Host.mu
	wake   chan struct{}
	cancel context.CancelFunc
}

// Watch implements [vm.Domains].
func (h *Host) Watch(ctx context.Context) (<-chan vm.DomainEvent, error) {
	return call(ctx, h, "Watch", func() (<-chan vm.DomainEvent, error) {
		ctx, cancel := context.WithCancel(ctx)
		w := &watcher{wake: make(chan struct{}, 1), cancel: cancel}
		h.watchers[w] = struct{}{}
		events := make(chan vm.DomainEvent)
		go func() {
			h.deliver(ctx, w, events)
			h.mu.Lock()
			defer h.mu.Unlock()
			delete(h.watchers, w)
			close(events)
		}()
		return events, nil
	})
}

func (h *Host) deliver(ctx context.Context, w *watcher, events chan<- vm.DomainEvent) {
	for {
		select {
		case <-w.wake:
		case <-ctx.Done():
			return
		}
		h.mu.Lock()
		queue := w.queue
		w.queue = nil
		h.mu.Unlock()
		for _, event := range queue {
			select {
			case events <- event:
			case <-ctx.Done():
				return
			}
		}
	}
}

func (h *Host) raise(d *domain, kind vm.DomainEventKind) {
	event := vm.DomainEvent{UUID: d.uuid, Kind: kind}
	if kind != vm.DomainChanged {
		event.Run = d.run
	}
	for w := range h.watchers {
		w.queue = append(w.queue, event)
		select {
		case w.wake <- struct{}{}:
		default:
		}
	}
}
