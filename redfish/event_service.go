package redfish

import (
	"net/http"
	"regexp"
	"strconv"
	"time"
)

const (
	eventServicePath = rootPath + "/EventService"
	eventStreamPath  = eventServicePath + "/SSE"
	testEventPath    = eventServicePath + "/Actions/EventService.SubmitTestEvent"

	eventServiceType odataType = "#EventService.v1_12_0.EventService"

	// maxTestEventBytes bounds what a test event can pin in every queue.
	maxTestEventBytes = 16 << 10
)

var (
	eventRegistries    = []string{"Base", "ResourceEvent", "TaskEvent"}
	eventResourceTypes = []string{"ComputerSystem", "Task"}
	severities         = []string{severityOK, severityWarning, severityCritical}
)

func (s *Service) eventFamily() family {
	return family{
		types: []odataType{eventServiceType, eventPayloadType},
		routes: []route{
			{http.MethodGet, eventServicePath, login, s.getEventService},
			{http.MethodPatch, eventServicePath, configureManager, s.patchEventService},
			{http.MethodGet, eventStreamPath, login, s.streamEvents},
			{http.MethodPost, testEventPath, configureManager, s.submitTestEvent},
		},
	}
}

type eventService struct {
	resource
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
	Subscriptions                   link
	Actions                         struct {
		SubmitTestEvent struct {
			action
			EventTypes []string `json:"EventType@Redfish.AllowableValues"`
		} `json:"#EventService.SubmitTestEvent"`
	}
}

func (s *Service) getEventService(*request) (any, error) {
	_, retry := s.events.snapshot()
	body := eventService{
		resource:                      newResource(eventServiceType, eventServicePath, "Event service"),
		Status:                        statusOK,
		ServiceEnabled:                true,
		DeliveryRetryAttempts:         retry.Attempts,
		DeliveryRetryIntervalSeconds:  retry.IntervalSeconds,
		EventFormatTypes:              []string{"Event"},
		EventTypesForSubscription:     eventTypes,
		RegistryPrefixes:              eventRegistries,
		ResourceTypes:                 eventResourceTypes,
		OriginResourcesSupported:      true,
		SubordinateResourcesSupported: true,
		ServerSentEventURI:            eventStreamPath,
		Subscriptions:                 link{subscriptionsPath},
	}
	body.Actions.SubmitTestEvent.Target = testEventPath
	body.Actions.SubmitTestEvent.EventTypes = eventTypes
	return body, nil
}

func (s *Service) patchEventService(r *request) (any, error) {
	var in struct{ DeliveryRetryAttempts, DeliveryRetryIntervalSeconds *int }
	if err := s.decode(r, &in); err != nil {
		return nil, err
	}
	var bad problems
	bad.add(r.between("DeliveryRetryAttempts", in.DeliveryRetryAttempts, 0, 100))
	bad.add(r.between("DeliveryRetryIntervalSeconds", in.DeliveryRetryIntervalSeconds, 1, 3600))
	if err := bad.err(); err != nil {
		return nil, err
	}
	_, retry := s.events.snapshot()
	r.summary = "set event retries"
	return nil, s.events.setRetry(retrySettings{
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

func (t *testEvent) check(r *request) error {
	var bad problems
	if len(r.body) > maxTestEventBytes {
		bad.add(msgTooLarge.with().because("a test event holds at most " + strconv.Itoa(maxTestEventBytes) + " bytes"))
	}
	if !messageIDSyntax.MatchString(t.MessageID) {
		bad.add(r.badFormat("MessageId", t.MessageID).because("give one like " + resourceEventPrefix + "TestMessage"))
	}
	if _, err := time.Parse(time.RFC3339, t.EventTimestamp); err != nil && t.EventTimestamp != "" {
		bad.add(r.badFormat("EventTimestamp", t.EventTimestamp).because("give one like 2026-01-31T12:00:00Z"))
	}
	bad.add(r.oneOf("EventType", t.EventType, eventTypes...))
	bad.add(r.oneOf("MessageSeverity", t.MessageSeverity, severities...))
	bad.add(r.oneOf("Severity", t.Severity, severities...))
	return bad.err()
}

func (s *Service) submitTestEvent(r *request) (any, error) {
	var in testEvent
	if err := s.decode(r, &in); err != nil {
		return nil, err
	}
	if err := in.check(r); err != nil {
		return nil, err
	}
	e := &event{
		kind: valueOr(in.EventType, eventOther), messageID: in.MessageID, text: in.Message, args: in.MessageArgs,
		severity: valueOr(in.MessageSeverity, valueOr(in.Severity, severityOK)), origin: in.OriginOfCondition, given: &in,
	}
	if e.origin != "" {
		// An origin that is not known to be its own is hidden from a limited account.
		e.systems = []string{"none"}
		if target, err := s.lookUp(r, e.origin); err == nil && target.machine != nil {
			e.systems = []string{target.machine.UUID}
			if target.endpoint.path == systemPath {
				e.origin, e.originType = fill(systemPath, target.machine.UUID), "ComputerSystem"
			}
		}
	}
	r.summary = "test event " + shorten(in.MessageID)
	s.events.publish(e)
	return nil, nil
}
