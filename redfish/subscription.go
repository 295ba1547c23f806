package redfish

import (
	"crypto/rand"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/vino-bmc/vino-bmc/internal/egress"
)

const (
	subscriptionsPath = eventServicePath + "/Subscriptions"
	subscriptionPath  = subscriptionsPath + "/{subscription}"

	subscriptionsType odataType = "#EventDestinationCollection.EventDestinationCollection"
	subscriptionType  odataType = "#EventDestination.v1_16_0.EventDestination"

	// maxSubscriptionBytes bounds the filters and headers that are kept.
	maxSubscriptionBytes = 32 << 10
)

func (s *Service) subscriptionFamily() family {
	return family{
		types: []odataType{subscriptionsType, subscriptionType},
		routes: []route{
			{http.MethodGet, subscriptionsPath, login, s.listSubscriptions},
			{http.MethodPost, subscriptionsPath, configureComponents, s.createSubscription},
			{http.MethodGet, subscriptionPath, login, s.getSubscription},
			{http.MethodPatch, subscriptionPath, configureSelf, s.patchSubscription},
			{http.MethodDelete, subscriptionPath, configureSelf, s.deleteSubscription},
		},
	}
}

// randomID names a resource without telling how many others there are.
func randomID() string { return strings.ToLower(rand.Text()[:12]) }

func (r *request) subscriptionLimit() int {
	if r.manages(configureManager) {
		return maxSubscriptions
	}
	return maxOwnSubscriptions
}

// visibleSubscriptions hides those of others from a limited account, since they
// may name other systems.
func (s *Service) visibleSubscriptions(r *request) []*subscription {
	subs, _ := s.events.snapshot()
	return slices.DeleteFunc(slices.Clone(subs), func(sub *subscription) bool {
		return r.caller.Limited() && sub.Owner != r.caller.ID
	})
}

func (s *Service) findSubscription(r *request) (*subscription, error) {
	for _, sub := range s.visibleSubscriptions(r) {
		if sub.ID != r.param("subscription") {
			continue
		}
		if r.reads() {
			return sub, nil
		}
		return sub, r.ownOr(configureManager, sub.Owner)
	}
	return nil, r.notFound()
}

func (s *Service) listSubscriptions(r *request) (any, error) {
	members := linkEach(s.visibleSubscriptions(r), func(sub *subscription) string { return fill(subscriptionPath, sub.ID) })
	return newCollection(subscriptionsType, subscriptionsPath, "Event subscriptions", members), nil
}

type subscriptionResource struct {
	resource
	Status               status
	Context              string
	Destination          string
	Protocol             string
	SubscriptionType     string
	EventFormatType      string
	DeliveryRetryPolicy  string `json:",omitempty"`
	VerifyCertificate    bool
	HTTPHeaders          [0]string `json:"HttpHeaders"` // write-only
	EventTypes           []string
	RegistryPrefixes     []string
	MessageIDs           []string `json:"MessageIds"`
	ResourceTypes        []string
	OriginResources      []link
	SubordinateResources bool
}

func newSubscriptionResource(r *request, sub *subscription) subscriptionResource {
	list := func(items []string) []string { return append([]string{}, items...) }
	d := sub.delivery.Load()
	body := subscriptionResource{
		resource:             newResource(subscriptionType, fill(subscriptionPath, sub.ID), "Event subscription"),
		Status:               statusOK,
		Context:              d.Context,
		Destination:          "redfish-sse://" + sub.ID,
		Protocol:             "Redfish",
		SubscriptionType:     "SSE",
		EventFormatType:      "Event",
		DeliveryRetryPolicy:  d.RetryPolicy,
		VerifyCertificate:    d.VerifyCertificate,
		EventTypes:           list(sub.EventTypes),
		RegistryPrefixes:     list(sub.RegistryPrefixes),
		MessageIDs:           list(sub.MessageIDs),
		ResourceTypes:        list(sub.ResourceTypes),
		OriginResources:      linkEach(sub.Origins, func(uri string) string { return uri }),
		SubordinateResources: sub.Subordinates,
	}
	if !sub.isStream() {
		body.SubscriptionType, body.Destination = "RedfishEvent", egress.Origin(sub.Destination)
		// The rest may be a secret, but its owner expects it back.
		if u, err := url.Parse(sub.Destination); err == nil && sub.Owner == r.caller.ID {
			body.Destination = u.Redacted()
		}
	}
	return body
}

func (s *Service) getSubscription(r *request) (any, error) {
	sub, err := s.findSubscription(r)
	if err != nil {
		return nil, err
	}
	return newSubscriptionResource(r, sub), nil
}

// deliveryFields is the body of a PATCH, and part of that of a POST.
type deliveryFields struct {
	Context             *string
	DeliveryRetryPolicy *string
	VerifyCertificate   *bool
	HTTPHeaders         *[]map[string]string `json:"HttpHeaders"`
}

// applyTo returns d with the fields laid over it.
func (in *deliveryFields) applyTo(r *request, d delivery, bad *problems) delivery {
	if len(r.body) > maxSubscriptionBytes {
		bad.add(msgTooLarge.with().because("a subscription holds at most " + strconv.Itoa(maxSubscriptionBytes) + " bytes"))
	}
	d.Context = valueOr(in.Context, d.Context)
	d.RetryPolicy = valueOr(in.DeliveryRetryPolicy, d.RetryPolicy)
	d.VerifyCertificate = valueOr(in.VerifyCertificate, d.VerifyCertificate)
	bad.add(atMost("Context", d.Context, maxContextBytes))
	bad.add(r.oneOf("DeliveryRetryPolicy", in.DeliveryRetryPolicy, retryForever, terminateAfterRetries))
	if in.HTTPHeaders == nil {
		return d
	}
	d.Headers = map[string]string{}
	for _, headers := range *in.HTTPHeaders {
		for name, value := range headers {
			if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
				bad.add(r.badFormat("HttpHeaders", "").because("a name or a value cannot stand in an HTTP header"))
			}
			d.Headers[name] = value
		}
	}
	return d
}

type subscriptionFields struct {
	deliveryFields
	Destination                       string `redfish:"required"`
	Protocol                          *string
	SubscriptionType, EventFormatType *string
	EventTypes                        []string
	RegistryPrefixes, ResourceTypes   []string
	MessageIDs                        []string `json:"MessageIds"`
	OriginResources                   []link
	SubordinateResources              bool
}

func (in *subscriptionFields) check(r *request, policy egress.Policy, bad *problems) {
	if _, err := policy.Parse(in.Destination); err != nil {
		bad.add(r.badFormat("Destination", egress.Origin(in.Destination)).because(err.Error()))
	}
	bad.add(r.oneOf("Protocol", in.Protocol, "Redfish"))
	bad.add(r.oneOf("SubscriptionType", in.SubscriptionType, "RedfishEvent"))
	bad.add(r.oneOf("EventFormatType", in.EventFormatType, "Event"))
	each := func(name string, values, choices []string) {
		for i := range values {
			bad.add(r.oneOf(name+"/"+strconv.Itoa(i), &values[i], choices...))
		}
	}
	each("EventTypes", in.EventTypes, eventTypes)
	each("RegistryPrefixes", in.RegistryPrefixes, eventRegistries)
	each("ResourceTypes", in.ResourceTypes, eventResourceTypes)
}

func (s *Service) createSubscription(r *request) (any, error) {
	var in subscriptionFields
	if err := s.decode(r, &in); err != nil {
		return nil, err
	}
	var bad problems
	in.check(r, s.events.policy, &bad)
	d := in.applyTo(r, delivery{RetryPolicy: retryForever}, &bad)
	if err := bad.err(); err != nil {
		return nil, err
	}
	spec := subscriptionSpec{
		ID: randomID(), Owner: r.caller.ID, Destination: in.Destination,
		EventTypes: in.EventTypes, RegistryPrefixes: in.RegistryPrefixes, MessageIDs: in.MessageIDs,
		ResourceTypes: in.ResourceTypes, Subordinates: in.SubordinateResources,
	}
	for i, origin := range in.OriginResources {
		uri, err := s.originURI(r, origin.URI)
		if err != nil {
			return nil, r.badReference("OriginResources/"+strconv.Itoa(i), origin.URI, err)
		}
		spec.Origins = append(spec.Origins, uri)
	}
	sub, err := s.events.add(spec, d, r.subscriptionLimit(), 0)
	if err != nil {
		return nil, err
	}
	r.summary = "subscribe " + shorten(egress.Origin(in.Destination))
	body := newSubscriptionResource(r, sub)
	return created(body.URI, body), nil
}

// originURI spells a resource's URI as events do, such as a system's by UUID.
func (s *Service) originURI(r *request, uri string) (string, error) {
	target, err := s.lookUp(r, uri)
	if err != nil {
		return "", err
	}
	// Reading the stream would never end.
	if target.endpoint.path == eventStreamPath {
		return "", r.notFound()
	}
	doc, err := s.fetch(r, target.URL.Path)
	if err != nil {
		return "", err
	}
	body, _ := parseObject(doc.body)
	if id := body.get("@odata.id"); id != nil {
		return plainText(id), nil
	}
	return "", r.notFound()
}

func (s *Service) patchSubscription(r *request) (any, error) {
	sub, err := s.findSubscription(r)
	if err != nil {
		return nil, err
	}
	var in deliveryFields
	if err := s.decode(r, &in); err != nil {
		return nil, err
	}
	var bad problems
	d := in.applyTo(r, *sub.delivery.Load(), &bad)
	if err := bad.err(); err != nil {
		return nil, err
	}
	r.summary = "change a subscription"
	return nil, s.events.setDelivery(sub, d)
}

func (s *Service) deleteSubscription(r *request) (any, error) {
	sub, err := s.findSubscription(r)
	if err != nil {
		return nil, err
	}
	r.summary = "unsubscribe"
	return nil, s.events.remove(func(other *subscription) bool { return other == sub })
}
