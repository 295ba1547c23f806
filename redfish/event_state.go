package redfish

import "github.com/vino-bmc/vino-bmc/internal/statefile"

const eventStateVersion = 1

// eventState is what survives a restart. Destinations and headers may hold
// secrets, so the file is private.
type eventState struct {
	Version       int                  `json:"version"`
	Retry         retrySettings        `json:"retry"`
	Subscriptions []storedSubscription `json:"subscriptions"`
}

type storedSubscription struct {
	subscriptionSpec
	delivery
}

type retrySettings struct {
	Attempts        int `json:"attempts"`
	IntervalSeconds int `json:"intervalSeconds"`
}

// subscriptionSpec is the part of a subscription that never changes.
type subscriptionSpec struct {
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

// delivery is the part that a PATCH replaces.
type delivery struct {
	Context           string            `json:"context,omitempty"`
	Headers           map[string]string `json:"headers,omitempty"`
	RetryPolicy       string            `json:"retryPolicy"`
	VerifyCertificate bool              `json:"verifyCertificate,omitempty"`
}

// restore starts the stored subscriptions.
func (h *eventHub) restore() error {
	state := eventState{Version: eventStateVersion, Retry: retrySettings{Attempts: 3, IntervalSeconds: 5}}
	if err := statefile.Load(h.statePath, eventStateVersion, &state); err != nil {
		return err
	}
	h.retry = state.Retry
	for _, stored := range state.Subscriptions {
		sub := h.newSubscription(stored.subscriptionSpec, stored.delivery)
		h.subs = append(h.subs, sub)
		h.senders.Go(func() { h.deliver(sub) })
	}
	return nil
}

func (h *eventHub) save(subs []*subscription, retry retrySettings) error {
	state := eventState{Version: eventStateVersion, Retry: retry}
	for _, sub := range subs {
		if !sub.isStream() {
			state.Subscriptions = append(state.Subscriptions, storedSubscription{sub.subscriptionSpec, *sub.delivery.Load()})
		}
	}
	return statefile.Save(h.statePath, state)
}
