// Package events delivers Redfish events to destinations and streams. It knows no resource.
package events

import (
	"cmp"
	"encoding/json"
	"strconv"
	"time"

	"github.com/vino-bmc/vino-bmc/redfish/internal/odata"
)

// Schema is the schema of what a subscriber receives.
const Schema = "Event.v1_13_0"

// Event types are deprecated, but each record must have one, and Ironic
// subscribes by them.
const (
	StatusChange = "StatusChange"
	Updated      = "ResourceUpdated"
	Added        = "ResourceAdded"
	Removed      = "ResourceRemoved"
	Alert        = "Alert"
	Other        = "Other"
)

// Types lists the event types.
var Types = []string{StatusChange, Updated, Added, Removed, Alert, Other}

// An Event is something that happened. Once published, it is shared and never changes.
type Event struct {
	Type    string
	Message odata.Message
	// Origin is the URI of what it happened to, and OriginType its schema.
	Origin, OriginType string
	// Systems holds the UUIDs that an account must see to learn of the event.
	Systems []string
	// These are what the sender of a test event chose, or what the event log has.
	GivenID, GivenTime string
	GroupID            *int

	// id is the time in microseconds, made unique. A counter would tell a
	// limited account how much happens to the systems that it cannot see.
	id int64
}

// ID identifies a published event.
func (e *Event) ID() string { return strconv.FormatInt(e.id, 10) }

// Time is when the event was published.
func (e *Event) Time() string { return odata.Timestamp(time.UnixMicro(e.id)) }

type eventPayload struct {
	Type    string `json:"@odata.type"`
	ID      string `json:"Id"`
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
	OriginOfCondition struct {
		URI string `json:"@odata.id"`
	} `json:",omitzero"`
}

// payload is the event as a subscriber with this context gets it.
func (e *Event) payload(context string) []byte {
	m := e.Message
	record := eventRecord{
		MemberID: "0", EventType: e.Type, EventGroupID: e.GroupID,
		EventID: cmp.Or(e.GivenID, e.ID()), EventTimestamp: cmp.Or(e.GivenTime, e.Time()),
		MessageID: m.ID, Message: m.Message, MessageArgs: m.MessageArgs, Severity: m.Severity, MessageSeverity: m.Severity,
	}
	record.OriginOfCondition.URI = e.Origin
	data, _ := json.Marshal(eventPayload{odata.TypeOf(Schema), e.ID(), "Event", context, []eventRecord{record}}) // strings always encode
	return data
}
