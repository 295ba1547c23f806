package events

import "github.com/vino-bmc/vino-bmc/internal/statefile"

const eventStateVersion = 1

// eventState is what survives a restart. Destinations and headers may hold
// secrets, so the file is private.
type eventState struct {
	Version       int                  `json:"version"`
	Retry         Retry                `json:"retry"`
	Subscriptions []storedSubscription `json:"subscriptions"`
}

type storedSubscription struct {
	Spec
	Delivery
}

// Retry says how often, and how soon, a failed delivery is repeated.
type Retry struct {
	Attempts        int `json:"attempts"`
	IntervalSeconds int `json:"intervalSeconds"`
}

// Spec is the part of a subscription that never changes.
type Spec struct {
	ID string `json:"id"`
	// Owner is the ID of the account whose view of the systems it has.
	Owner       string `json:"owner"`
	Destination string `json:"destination"`

	EventTypes       []string `json:"eventTypes,omitempty"`
	RegistryPrefixes []string `json:"registryPrefixes,omitempty"`
	MessageIDs       []string `json:"messageIDs,omitempty"`
	ResourceTypes    []string `json:"resourceTypes,omitempty"`
	Origins          []string `json:"origins,omitempty"`
	Subordinates     bool     `json:"subordinates,omitempty"`
}

// Delivery is the part that a PATCH replaces.
type Delivery struct {
	Context           string            `json:"context,omitempty"`
	Headers           map[string]string `json:"headers,omitempty"`
	RetryPolicy       string            `json:"retryPolicy"`
	VerifyCertificate bool              `json:"verifyCertificate,omitempty"`
}

// restore starts the stored subscriptions.
func (h *Hub) restore() error {
	state := eventState{Version: eventStateVersion, Retry: Retry{Attempts: 3, IntervalSeconds: 5}}
	if err := statefile.Load(h.statePath, eventStateVersion, &state); err != nil {
		return err
	}
	h.retry = state.Retry
	for _, stored := range state.Subscriptions {
		sub := h.newSubscription(stored.Spec, stored.Delivery)
		h.subs = append(h.subs, sub)
		h.senders.Go(func() { h.deliver(sub) })
	}
	return nil
}

func (h *Hub) save(subs []*Subscription, retry Retry) error {
	state := eventState{Version: eventStateVersion, Retry: retry}
	for _, sub := range subs {
		if !sub.IsStream() {
			state.Subscriptions = append(state.Subscriptions, storedSubscription{sub.Spec, sub.Delivery()})
		}
	}
	return statefile.Save(h.statePath, state)
}
