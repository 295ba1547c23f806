package events

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/vino-bmc/vino-bmc/auth"
	"github.com/vino-bmc/vino-bmc/internal/egress"
	"github.com/vino-bmc/vino-bmc/redfish/internal/odata"
)

const (
	// MaxSubscriptions bounds destinations and, apart from them, streams.
	MaxSubscriptions = 1024
	// MaxOwnSubscriptions is the share, of each, of an account that does not manage the service.
	MaxOwnSubscriptions = 64
	// eventQueueLength is how far a subscriber may lag.
	eventQueueLength = 1024
)

// A Subscription is a destination or an open stream, with its queue.
type Subscription struct {
	Spec
	settings atomic.Pointer[Delivery]
	queue    chan *Event
	lost     atomic.Bool // the queue overflowed, and the subscriber has not been told
	// ctx ends when the subscription or the service does.
	ctx context.Context
	end context.CancelFunc
}

// Delivery returns how the subscription is served now.
func (sub *Subscription) Delivery() Delivery { return *sub.settings.Load() }

// IsStream tells a stream from a destination.
func (spec *Spec) IsStream() bool { return spec.Destination == "" }

// A Hub hands events to subscriptions. Publishing never waits for a
// subscriber, each of which is served by a goroutine of its own.
type Hub struct {
	accounts  *auth.Store
	policy    egress.Policy
	log       *slog.Logger
	statePath string
	backlog   int
	ctx       context.Context
	cancel    context.CancelFunc
	senders   sync.WaitGroup

	// writing orders changes and is held while they are stored, so that mu,
	// which publishing takes, never waits for a disk. Changing subs or retry
	// takes both.
	writing sync.Mutex

	mu     sync.Mutex
	subs   []*Subscription // replaced, never edited in place
	retry  Retry
	lastID int64
	recent []*Event
}

// NewHub returns a hub with the subscriptions that are stored at statePath.
// Without a path, it stores none. It keeps backlog events for a stream that resumes.
func NewHub(accounts *auth.Store, policy egress.Policy, statePath string, backlog int, log *slog.Logger) (*Hub, error) {
	h := &Hub{accounts: accounts, policy: policy, statePath: statePath, backlog: backlog, log: log}
	h.ctx, h.cancel = context.WithCancel(context.Background())
	return h, h.restore()
}

// Close ends all streams and deliveries.
func (h *Hub) Close() {
	h.cancel()
	// No sender starts once the context has ended and this lock has been held.
	defer h.senders.Wait()
	h.writing.Lock()
	defer h.writing.Unlock()
}

// Publish queues an event for each subscriber that wants it.
func (h *Hub) Publish(e *Event) {
	h.mu.Lock()
	defer h.mu.Unlock()
	e.id = h.nextID()
	h.recent = append(h.recent[max(0, len(h.recent)+1-h.backlog):], e)
	for _, sub := range h.subs {
		h.offer(sub, e)
	}
}

func (h *Hub) nextID() int64 {
	h.lastID = max(h.lastID+1, time.Now().UnixMicro())
	return h.lastID
}

// offer queues an event if the subscriber wants it and may know of it. A full
// queue loses its oldest event. The caller holds mu.
func (h *Hub) offer(sub *Subscription, e *Event) {
	if !sub.wants(e) || !h.mayKnow(sub, e) {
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
func (h *Hub) owner(sub *Subscription) *auth.Account {
	a, err := h.accounts.Account(sub.Owner)
	if err != nil || a.Disabled || a.PasswordChangeRequired {
		return nil
	}
	return a
}

// mayKnow reports whether the subscription's owner sees all that an event concerns.
func (h *Hub) mayKnow(sub *Subscription, e *Event) bool {
	owner := h.owner(sub)
	return owner != nil && !slices.ContainsFunc(e.Systems, func(uuid string) bool { return !owner.Sees(uuid) })
}

// lossNotice returns the event that tells of an overflow, if one is due.
func (h *Hub) lossNotice(sub *Subscription) *Event {
	if !sub.lost.Swap(false) {
		return nil
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	return &Event{id: h.nextID(), Type: Other, Message: odata.EventBufferExceeded.With().Messages[0]}
}

// Snapshot returns the subscriptions, which the caller must not edit, and the retry settings.
func (h *Hub) Snapshot() ([]*Subscription, Retry) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.subs, h.retry
}

func (h *Hub) newSubscription(spec Spec, d Delivery) *Subscription {
	sub := &Subscription{Spec: spec, queue: make(chan *Event, eventQueueLength)}
	sub.settings.Store(&d)
	sub.ctx, sub.end = context.WithCancel(h.ctx)
	return sub
}

// Add starts a subscription, unless its owner has ownLimit already. It first
// gets the recent events after the one numbered resume, unless that is zero.
func (h *Hub) Add(spec Spec, d Delivery, ownLimit int, resume int64) (*Subscription, error) {
	h.writing.Lock()
	defer h.writing.Unlock()
	if err := h.checkRoom(spec, ownLimit); err != nil {
		return nil, err
	}
	sub := h.newSubscription(spec, d)
	subs := append(slices.Clone(h.subs), sub)
	if !sub.IsStream() {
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
func (h *Hub) checkRoom(spec Spec, ownLimit int) error {
	all, own := 0, 0
	for _, sub := range h.subs {
		if sub.IsStream() != spec.IsStream() {
			continue
		}
		if all++; sub.Owner == spec.Owner {
			own++
		}
	}
	if all < MaxSubscriptions && own < ownLimit {
		return nil
	}
	kind := "destinations"
	if spec.IsStream() {
		kind = "streams"
	}
	return odata.EventSubscriptionLimitExceeded.With().Because(fmt.Sprintf("this account may have %d %s, and all together %d", ownLimit, kind, MaxSubscriptions))
}

// Remove ends the subscriptions that match.
func (h *Hub) Remove(match func(*Subscription) bool) error {
	h.writing.Lock()
	defer h.writing.Unlock()
	var kept, ended []*Subscription
	for _, sub := range h.subs {
		if match(sub) {
			ended = append(ended, sub)
		} else {
			kept = append(kept, sub)
		}
	}
	if slices.ContainsFunc(ended, func(sub *Subscription) bool { return !sub.IsStream() }) {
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

// SetRetry changes how all destinations are retried.
func (h *Hub) SetRetry(retry Retry) error {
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

// SetDelivery changes how one subscription is served.
func (h *Hub) SetDelivery(sub *Subscription, d Delivery) error {
	h.writing.Lock()
	defer h.writing.Unlock()
	old := sub.settings.Swap(&d)
	err := h.save(h.subs, h.retry)
	if err != nil {
		sub.settings.Store(old)
	}
	return err
}
