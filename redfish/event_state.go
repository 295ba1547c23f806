package redfish

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"
)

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

// wants applies the subscription's filters.
func (f *subscriptionSpec) wants(e *event) bool {
	passes := func(filter []string, match func(string) bool) bool {
		return len(filter) == 0 || slices.ContainsFunc(filter, match)
	}
	registry, _, _ := strings.Cut(e.messageID, ".")
	byMessage := len(f.RegistryPrefixes)+len(f.MessageIDs) == 0 ||
		slices.Contains(f.RegistryPrefixes, registry) ||
		slices.ContainsFunc(f.MessageIDs, func(id string) bool { return unversioned(id) == unversioned(e.messageID) })
	return byMessage &&
		// Clients that ask for Alert alone, as Ironic does, mean "all that matters".
		passes(f.EventTypes, func(t string) bool { return t == eventAlert || t == e.kind || e.kind == eventOther }) &&
		passes(f.ResourceTypes, func(t string) bool { return t == e.originType }) &&
		passes(f.Origins, func(uri string) bool {
			return uri == e.origin || f.Subordinates && strings.HasPrefix(e.origin, strings.TrimSuffix(uri, "/")+"/")
		})
}

// unversioned turns "Base.1.22.Success" into "Base.Success".
func unversioned(messageID string) string {
	registry, _, _ := strings.Cut(messageID, ".")
	return registry + "." + messageID[strings.LastIndexByte(messageID, '.')+1:]
}

// restore starts the stored subscriptions.
func (h *eventHub) restore() error {
	state := eventState{Version: eventStateVersion, Retry: retrySettings{Attempts: 3, IntervalSeconds: 5}}
	if h.statePath != "" {
		data, err := os.ReadFile(h.statePath)
		if err == nil {
			err = json.Unmarshal(data, &state)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("read subscriptions from %s: %w", h.statePath, err)
		}
	}
	if state.Version != eventStateVersion {
		return fmt.Errorf("%s has format version %d; this build reads version %d", h.statePath, state.Version, eventStateVersion)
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
	if h.statePath == "" {
		return nil
	}
	state := eventState{Version: eventStateVersion, Retry: retry}
	for _, sub := range subs {
		if !sub.isStream() {
			state.Subscriptions = append(state.Subscriptions, storedSubscription{sub.subscriptionSpec, *sub.delivery.Load()})
		}
	}
	data, err := json.MarshalIndent(state, "", "  ")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(h.statePath), 0o700); err != nil {
		return err
	}
	return renameio.WriteFile(h.statePath, append(data, '\n'), 0o600)
}
