package redfish

import (
	"net/http"
	"regexp"
	"strconv"
	"time"

	"github.com/vino-bmc/vino-bmc/redfish/internal/events"
	"github.com/vino-bmc/vino-bmc/redfish/internal/odata"
)

// maxTestEventBytes bounds what a test event can pin in every queue.
const maxTestEventBytes = 16 << 10

var (
	eventRegistries    = []string{"Base", "ResourceEvent", "TaskEvent"}
	eventResourceTypes = []string{"ComputerSystem", "Task"}
	severities         = []string{odata.SeverityOK, odata.SeverityWarning, odata.SeverityCritical}
)

var eventStreamPath = RootPath.Sub("EventService/SSE")

func init() {
	register(FeaturesFull, []Resource{
		{
			Path: RootPath.Sub("EventService"), Schema: "EventService.v1_12_0", Embeds: []string{events.Schema}, Linked: true,
			Get:   Allow(login, getEventService),
			Patch: Allow(configureManager, patchEventService),
		},
		{Path: eventStreamPath, Get: Allow(login, streamEvents)},
		{
			Path: RootPath.Sub("EventService/Actions/EventService.SubmitTestEvent"),
			Post: Allow(configureManager, with(decoded[testEvent], submitTestEvent)),
		},
	})
}

type eventService struct {
	Common
	Status                          status
	ServiceEnabled                  bool
	DeliveryRetryAttempts           int
	DeliveryRetryIntervalSeconds    int
	EventFormatTypes                []string
	EventTypesForSubscription       []string
	RegistryPrefixes, ResourceTypes []string
	OriginResourcesSupported        bool
	SubordinateResourcesSupported   bool
	ServerSentEventURI              string `json:"ServerSentEventUri"`
	Actions                         struct {
		SubmitTestEvent struct {
			action
			EventTypes []string `json:"EventType@Redfish.AllowableValues"`
		} `json:"#EventService.SubmitTestEvent"`
	}
}

func getEventService(r *Request) (any, error) {
	_, retry := r.events.Snapshot()
	body := eventService{
		Common:                        r.Common("Event service"),
		Status:                        statusOK,
		ServiceEnabled:                true,
		DeliveryRetryAttempts:         retry.Attempts,
		DeliveryRetryIntervalSeconds:  retry.IntervalSeconds,
		EventFormatTypes:              []string{"Event"},
		EventTypesForSubscription:     events.Types,
		RegistryPrefixes:              eventRegistries,
		ResourceTypes:                 eventResourceTypes,
		OriginResourcesSupported:      true,
		SubordinateResourcesSupported: true,
		ServerSentEventURI:            r.uriOf(eventStreamPath),
	}
	body.Actions.SubmitTestEvent.Target = r.URI("Actions/EventService.SubmitTestEvent")
	body.Actions.SubmitTestEvent.EventTypes = events.Types
	return body, nil
}

func patchEventService(r *Request) (any, error) {
	var in struct{ DeliveryRetryAttempts, DeliveryRetryIntervalSeconds *int }
	if err := r.Decode(&in); err != nil {
		return nil, err
	}
	var bad odata.Problems
	bad.Add(r.Between("DeliveryRetryAttempts", in.DeliveryRetryAttempts, 0, 100))
	bad.Add(r.Between("DeliveryRetryIntervalSeconds", in.DeliveryRetryIntervalSeconds, 1, 3600))
	if err := bad.Err(); err != nil {
		return nil, err
	}
	_, retry := r.events.Snapshot()
	r.Summary = "set event retries"
	return nil, r.events.SetRetry(events.Retry{
		Attempts:        valueOr(in.DeliveryRetryAttempts, retry.Attempts),
		IntervalSeconds: valueOr(in.DeliveryRetryIntervalSeconds, retry.IntervalSeconds),
	})
}

// testEvent holds the parameters of SubmitTestEvent.
type testEvent struct {
	MessageID                 string `json:"MessageId" redfish:"required"`
	EventID                   string `json:"EventId"`
	EventGroupID              *int   `json:"EventGroupId"`
	EventTimestamp            string
	EventType                 *string
	Message                   string
	MessageArgs               []string
	MessageSeverity, Severity *string
	OriginOfCondition         string
}

var messageIDSyntax = regexp.MustCompile(`^[A-Za-z0-9]+\.\d+\.\d+\.[A-Za-z0-9.]+$`)

func (t *testEvent) check(r *Request) error {
	var bad odata.Problems
	bad.Add(r.BodyAtMost("a test event", maxTestEventBytes))
	if !messageIDSyntax.MatchString(t.MessageID) {
		bad.Add(r.BadFormat("MessageId", t.MessageID).Because("give one like " + resourceEventPrefix + "TestMessage"))
	}
	if _, err := time.Parse(time.RFC3339, t.EventTimestamp); err != nil && t.EventTimestamp != "" {
		bad.Add(r.BadFormat("EventTimestamp", t.EventTimestamp).Because("give one like 2026-01-31T12:00:00Z"))
	}
	bad.Add(r.OneOf("EventType", t.EventType, events.Types...))
	bad.Add(r.OneOf("MessageSeverity", t.MessageSeverity, severities...))
	bad.Add(r.OneOf("Severity", t.Severity, severities...))
	return bad.Err()
}

func submitTestEvent(r *Request, in testEvent) (any, error) {
	if err := in.check(r); err != nil {
		return nil, err
	}
	severity := valueOr(in.MessageSeverity, valueOr(in.Severity, odata.SeverityOK))
	e := &events.Event{
		Type: valueOr(in.EventType, events.Other), Message: odata.NewMessage(in.MessageID, severity, in.Message, in.MessageArgs...),
		Origin: in.OriginOfCondition, GivenID: in.EventID, GivenTime: in.EventTimestamp, GroupID: in.EventGroupID,
	}
	if e.Origin != "" {
		// An origin that is not known to be its own is hidden from a limited account.
		e.Systems = []string{"none"}
		if target, err := r.lookUp(e.Origin); err == nil && target.Machine != nil {
			e.Systems = []string{target.Machine.UUID}
			if target.route.Path == SystemPath {
				e.Origin, e.OriginType = r.uriOf(SystemPath, target.Machine.UUID), "ComputerSystem"
			}
		}
	}
	r.Summary = "test event " + odata.Shorten(in.MessageID)
	r.events.Publish(e)
	return nil, nil
}

// streamEvents serves server-sent events. The stream belongs to the account,
// so it outlives the session that opened it, as Redfish requires. A new password
// ends it, since the old one may have been stolen.
func streamEvents(r *Request) (any, error) {
	const mediaEventStream = "text/event-stream"
	if err := r.CheckAccept(mediaEventStream); err != nil {
		return nil, err
	}
	header := r.Writer.Header()
	if r.Method == http.MethodHead {
		header.Set("Content-Type", mediaEventStream)
		return odata.Streamed{}, nil
	}
	resume, _ := strconv.ParseInt(r.Header.Get("Last-Event-ID"), 10, 64) // any other id is not ours
	spec := events.Spec{ID: randomID(), Owner: r.caller.ID}
	sub, err := r.events.Add(spec, events.Delivery{Context: randomID()}, r.subscriptionLimit(), resume)
	if err != nil {
		return nil, err
	}
	header.Set("Content-Type", mediaEventStream+";charset=utf-8")
	header.Set("X-Accel-Buffering", "no")
	r.events.Stream(r.Writer, r.Request.Request, sub)
	return odata.Streamed{}, nil
}
