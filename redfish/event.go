package redfish

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/vino-bmc/vino-bmc/internal/egress"
	"github.com/vino-bmc/vino-bmc/vm"
)

const (
	eventPayloadType odataType = "#Event.v1_13_0.Event"

	resourceEventPrefix = "ResourceEvent.1.4."
	taskEventPrefix     = "TaskEvent.1.0."
)

// Event types are deprecated, but each record must have one, and Ironic
// subscribes by them.
const (
	eventStatusChange = "StatusChange"
	eventUpdated      = "ResourceUpdated"
	eventAdded        = "ResourceAdded"
	eventRemoved      = "ResourceRemoved"
	eventAlert        = "Alert"
	eventOther        = "Other"
)

var eventTypes = []string{eventStatusChange, eventUpdated, eventAdded, eventRemoved, eventAlert, eventOther}

// An event is something that happened. Once published, it is shared by the
// queues and the log, and never changes.
type event struct {
	// id is the time in microseconds, made unique. A counter would tell a
	// limited account how much happens to the systems that it cannot see.
	id        int64
	kind      string
	messageID string
	text      string
	args      []string
	severity  string
	// origin is the URI of what it happened to, and originType its schema.
	origin, originType string
	// systems holds the UUIDs that an account must see to learn of the event.
	systems []string
	// given holds what the sender of a test event chose.
	given *testEvent
}

func (e *event) idText() string { return strconv.FormatInt(e.id, 10) }
func (e *event) when() string   { return timestamp(time.UnixMicro(e.id)) }

type eventPayload struct {
	Type    odataType `json:"@odata.type"`
	ID      string    `json:"Id"`
	Name    string
	Context string `json:",omitempty"`
	Events  []eventRecord
}

type eventRecord struct {
	MemberID          string `json:"MemberId"`
	EventType         string
	EventID           string `json:"EventId"`
	EventGroupID      *int   `json:"EventGroupId,omitempty"`
	EventTimestamp    string
	MessageID         string   `json:"MessageId"`
	Message           string   `json:",omitempty"`
	MessageArgs       []string `json:",omitempty"`
	Severity          string
	MessageSeverity   string
	OriginOfCondition link `json:",omitzero"`
}

// payload is the event as a subscriber with this context gets it.
func (e *event) payload(context string) []byte {
	record := eventRecord{
		MemberID: "0", EventType: e.kind, EventID: e.idText(), EventTimestamp: e.when(),
		MessageID: e.messageID, Message: e.text, MessageArgs: e.args,
		Severity: e.severity, MessageSeverity: e.severity, OriginOfCondition: link{e.origin},
	}
	if t := e.given; t != nil {
		record.EventID = cmp.Or(t.EventID, record.EventID)
		record.EventTimestamp = cmp.Or(t.EventTimestamp, record.EventTimestamp)
		record.EventGroupID = t.EventGroupID
	}
	data, _ := json.Marshal(eventPayload{eventPayloadType, e.idText(), "Event", context, []eventRecord{record}}) // strings always encode
	return data
}

// machineEvents describes what a machine went through, whoever caused it.
func machineEvents(change vm.Event) []*event {
	before, after := change.Before, change.After
	m := cmp.Or(after, before)
	uri := fill(systemPath, m.UUID)
	var events []*event
	add := func(kind, key, text string, args ...string) {
		events = append(events, &event{
			kind: kind, messageID: resourceEventPrefix + key, text: m.Name + text, args: args,
			severity: severityOK, origin: uri, originType: "ComputerSystem", systems: []string{m.UUID},
		})
	}
	switch {
	case before == nil:
		add(eventAdded, "ResourceCreated", " was added.")
		return events
	case after == nil:
		add(eventRemoved, "ResourceRemoved", " was removed.")
		return events
	case before.Power == after.Power:
		if change.Booted {
			add(eventStatusChange, "ResourceStateChanged", " began to boot.", uri, "Booting")
		}
	case after.Power == vm.PowerOn:
		add(eventStatusChange, "ResourcePoweredOn", " is on.", uri)
	case after.Power == vm.PowerOff:
		add(eventStatusChange, "ResourcePoweredOff", " is off.", uri)
	case after.Power == vm.PowerPaused:
		add(eventStatusChange, "ResourcePaused", " is paused.", uri)
	}
	changes := describeChanges(before, after)
	if len(changes) > 0 {
		add(eventUpdated, "ResourceChanged", ": "+strings.Join(changes, "; ")+".")
	} else if len(events) == 0 && before != after {
		add(eventUpdated, "ResourceChanged", ": its configuration changed.")
	}
	return events
}

// describeChanges names the differences that someone who watches a deployment
// cares about. It shows no value that could be a secret.
func describeChanges(before, after *vm.Machine) []string {
	var changes []string
	note := func(changed bool, format string, args ...any) {
		if changed {
			changes = append(changes, fmt.Sprintf(format, args...))
		}
	}
	note(before.Name != after.Name, "renamed from %s", before.Name)
	if after.Boot.Override == vm.OverrideDisabled && before.Boot.Override != vm.OverrideDisabled {
		note(true, "boot override is off")
	} else {
		note(before.Boot.Target != after.Boot.Target || before.Boot.Override != after.Boot.Override,
			"boot override is %s (%s)", after.Boot.Target, after.Boot.Override)
	}
	note(before.Firmware.Mode != after.Firmware.Mode, "boot mode is %s", after.Firmware.Mode)
	note(!before.Firmware.SecureBoot && after.Firmware.SecureBoot, "secure boot is on")
	note(before.Firmware.SecureBoot && !after.Firmware.SecureBoot, "secure boot is off")
	for _, slot := range []vm.Slot{vm.SlotCD, vm.SlotFloppy, vm.SlotUSB} {
		old, had := before.Media[slot]
		media, has := after.Media[slot]
		note(has && (!had || media != old), "%s holds %s", slot, cmp.Or(shorten(egress.Redact(media.URL)), "an image"))
		note(had && !has, "%s is empty", slot)
	}
	note(!maps.Equal(before.BIOS.Current, after.BIOS.Current), "BIOS settings were applied")
	for _, c := range firmwareComponents {
		version := firmwareVersion(after, c)
		note(firmwareVersion(before, c) != version, "%s firmware is %s", c.id, version)
	}
	note(len(before.Disks) != len(after.Disks), "the number of disks is %d", len(after.Disks))
	return changes
}
