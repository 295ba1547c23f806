package redfish

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/vino-bmc/vino-bmc/auth"
	"github.com/vino-bmc/vino-bmc/internal/egress"
	"github.com/vino-bmc/vino-bmc/vm"
)

const (
	// maxSubscriptions bounds destinations and, apart from them, streams. An
	// account that does not manage the service gets maxOwnSubscriptions of each.
	maxSubscriptions    = 1024
	maxOwnSubscriptions = 64
	// eventQueueLength is how far a subscriber may lag, and how many events are
	// kept for a stream that resumes.
	eventQueueLength = 1024
)

var (
	msgSubscriptionLimit = baseMessage("EventSubscriptionLimitExceeded", http.StatusServiceUnavailable, severityCritical,
		"There is no room for another subscription or stream; delete one.")
	msgEventsLost = baseMessage("EventBufferExceeded", http.StatusOK, severityWarning,
		"Events were lost because the subscriber fell behind.")
)

// A subscription is a destination or an open stream, with its queue.
type subscription struct {
	subscriptionSpec
	delivery atomic.Pointer[delivery]
	queue    chan *event
	lost     atomic.Bool // the queue overflowed, and the subscriber has not been told
	// ctx ends when the subscription or the service does.
	ctx context.Context
	end context.CancelFunc
}

func (spec *subscriptionSpec) isStream() bool { return spec.Destination == "" }

// An eventHub hands events to subscriptions. Publishing never waits for a
// subscriber, each of which is served by a goroutine of its own.
type eventHub struct {
	accounts  *auth.Store
	policy    egress.Policy
	log       *slog.Logger
	statePath string
	ctx       context.Context
	senders   sync.WaitGroup

	// writing orders changes and is held while they are stored, so that mu,
	// which publishing takes, never waits for a disk. Changing subs or retry
	// takes both.
	writing sync.Mutex

	mu     sync.Mutex
	subs   []*subscription // replaced, never edited in place
	retry  retrySettings
	lastID int64
	recent []*event
}

// startEvents connects the machines to the logs and the subscriptions.
func (s *Service) startEvents() error {
	ctx, cancel := context.WithCancel(context.Background())
	h := &eventHub{accounts: s.opts.Auth, policy: egress.Policy{AllowLinkLocal: s.opts.AllowLinkLocal}, log: s.opts.Logger, ctx: ctx}
	s.events, s.tasks = h, &taskTable{ctx: ctx, events: h}
	if s.opts.Features != FeaturesFull {
		s.closers = append(s.closers, cancel)
		return nil
	}
	// What a stranger subscribed to must not outlast the open server.
	if s.opts.StateDir != "" && s.opts.Auth.Anonymous() == nil {
		h.statePath = filepath.Join(s.opts.StateDir, "subscriptions.json")
	}
	if err := h.restore(); err != nil {
		cancel()
		return err
	}
	unsubscribe := s.machines.Subscribe(func(change vm.Event) {
		for _, e := range machineEvents(change) {
			h.publish(e)
			s.logs.record(e)
		}
	})
	s.closers = append(s.closers, unsubscribe, cancel, s.tasks.wait, h.wait)
	return nil
}

func (h *eventHub) wait() {
	// No sender starts once the context has ended and this lock has been had.
	defer h.senders.Wait()
	h.writing.Lock()
	defer h.writing.Unlock()
}

func (h *eventHub) publish(e *event) {
	h.mu.Lock()
	defer h.mu.Unlock()
	e.id = h.nextID()
	h.recent = appendBounded(h.recent, e, eventQueueLength)
	for _, sub := range h.subs {
		h.offer(sub, e)
	}
}

func (h *eventHub) nextID() int64 {
	h.lastID = max(h.lastID+1, time.Now().UnixMicro())
	return h.lastID
}

// appendBounded appends an item, and drops the oldest beyond limit.
func appendBounded[T any](items []T, item T, limit int) []T {
	items = append(items, item)
	return items[max(0, len(items)-limit):]
}

// offer queues an event if the subscriber wants it and may know of it. A full
// queue loses its oldest event. The caller holds mu.
func (h *eventHub) offer(sub *subscription, e *event) {
	if !sub.wants(e) {
		return
	}
	if owner := h.owner(sub); owner == nil || !seesAll(owner, e.systems) {
		return
	}
	if len(sub.queue) == cap(sub.queue) {
		select {
		case <-sub.queue:
			sub.lost.Store(true)
		default:
		}
	}
	sub.queue <- e
}

// owner returns the subscription's account as it is now, or nil if that may no
// longer read anything.
func (h *eventHub) owner(sub *subscription) *auth.Account {
	a, err := h.accounts.Account(sub.Owner)
	if err != nil || a.Disabled || a.PasswordChangeRequired {
		return nil
	}
	return a
}

// lossNotice returns the event that tells of an overflow, if one is due.
func (h *eventHub) lossNotice(sub *subscription) *event {
	if !sub.lost.Swap(false) {
		return nil
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	m := msgEventsLost.with().messages[0]
	return &event{id: h.nextID(), kind: eventOther, messageID: m.ID, text: m.Message, severity: m.Severity}
}

func (h *eventHub) snapshot() ([]*subscription, retrySettings) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.subs, h.retry
}

func (h *eventHub) newSubscription(spec subscriptionSpec, d delivery) *subscription {
	sub := &subscription{subscriptionSpec: spec, queue: make(chan *event, eventQueueLength)}
	sub.delivery.Store(&d)
	sub.ctx, sub.end = context.WithCancel(h.ctx)
	return sub
}

// add starts a subscription, unless its owner has ownLimit already. It first
// gets the recent events after the one numbered resume, unless that is zero.
func (h *eventHub) add(spec subscriptionSpec, d delivery, ownLimit int, resume int64) (*subscription, error) {
	h.writing.Lock()
	defer h.writing.Unlock()
	if err := h.checkRoom(spec, ownLimit); err != nil {
		return nil, err
	}
	sub := h.newSubscription(spec, d)
	subs := append(slices.Clone(h.subs), sub)
	if !sub.isStream() {
		if err := cmp.Or(h.ctx.Err(), h.save(subs, h.retry)); err != nil {
			sub.end()
			return nil, err
		}
		h.senders.Go(func() { h.deliver(sub) })
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.subs = subs
	if resume != 0 {
		sub.lost.Store(len(h.recent) == 0 || resume < h.recent[0].id)
		for _, e := range h.recent {
			if e.id > resume {
				h.offer(sub, e)
			}
		}
	}
	return sub, nil
}

// checkRoom counts only those of the same kind, so that forgotten destinations
// never keep a stream out. The caller holds writing.
func (h *eventHub) checkRoom(spec subscriptionSpec, ownLimit int) error {
	all, own := 0, 0
	for _, sub := range h.subs {
		if sub.isStream() != spec.isStream() {
			continue
		}
		if all++; sub.Owner == spec.Owner {
			own++
		}
	}
	if all < maxSubscriptions && own < ownLimit {
		return nil
	}
	kind := "destinations"
	if spec.isStream() {
		kind = "streams"
	}
	return msgSubscriptionLimit.with().because(fmt.Sprintf("this account may have %d %s, and all together %d", ownLimit, kind, maxSubscriptions))
}

// remove ends the subscriptions that match.
func (h *eventHub) remove(match func(*subscription) bool) error {
	h.writing.Lock()
	defer h.writing.Unlock()
	var kept, ended []*subscription
	for _, sub := range h.subs {
		if match(sub) {
			ended = append(ended, sub)
		} else {
			kept = append(kept, sub)
		}
	}
	if slices.ContainsFunc(ended, func(sub *subscription) bool { return !sub.isStream() }) {
		if err := h.save(kept, h.retry); err != nil {
			return err
		}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.subs = kept
	for _, sub := range ended {
		sub.end()
	}
	return nil
}

// setRetry changes how all destinations are retried.
func (h *eventHub) setRetry(retry retrySettings) error {
	h.writing.Lock()
	defer h.writing.Unlock()
	if err := h.save(h.subs, retry); err != nil {
		return err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.retry = retry
	return nil
}

// setDelivery changes how one subscription is served.
func (h *eventHub) setDelivery(sub *subscription, d delivery) error {
	h.writing.Lock()
	defer h.writing.Unlock()
	old := sub.delivery.Swap(&d)
	err := h.save(h.subs, h.retry)
	if err != nil {
		sub.delivery.Store(old)
	}
	return err
}
