package redfish

import (
	"crypto/rand"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/vino-bmc/vino-bmc/internal/egress"
	"github.com/vino-bmc/vino-bmc/redfish/internal/events"
	"github.com/vino-bmc/vino-bmc/redfish/internal/odata"
)

const (
	subscriptionSchema = "EventDestination.v1_16_0"

	// maxSubscriptionBytes bounds the filters and headers that are kept.
	maxSubscriptionBytes = 32 << 10
)

var subscriptionPath = RootPath.Sub("EventService/Subscriptions/{subscription}")

func init() {
	register(FeaturesFull, []Resource{
		{
			Path: RootPath.Sub("EventService/Subscriptions"), Schema: "EventDestinationCollection", Linked: true,
			Get:  Allow(login, listSubscriptions),
			Post: Allow(configureComponents, with(decoded[subscriptionFields], createSubscription)),
		},
		{
			Path: subscriptionPath, Schema: subscriptionSchema,
			Get:    Allow(login, with(findSubscription, getSubscription)),
			Patch:  Allow(configureSelf, with(findSubscription, patchSubscription)),
			Delete: Allow(configureSelf, with(findSubscription, deleteSubscription)),
		},
	})
}

// randomID names a resource without telling how many others there are.
func randomID() string { return strings.ToLower(rand.Text()[:12]) }

func (r *Request) subscriptionLimit() int {
	if r.manages(configureManager) {
		return events.MaxSubscriptions
	}
	return events.MaxOwnSubscriptions
}

// visibleSubscriptions hides those of others from a limited account, since they
// may name other systems.
func visibleSubscriptions(r *Request) []*events.Subscription {
	subs, _ := r.events.Snapshot()
	return slices.DeleteFunc(slices.Clone(subs), func(sub *events.Subscription) bool {
		return r.caller.Limited() && sub.Owner != r.caller.ID
	})
}

func findSubscription(r *Request) (*events.Subscription, error) {
	for _, sub := range visibleSubscriptions(r) {
		if sub.ID != r.Param("subscription") {
			continue
		}
		if r.Reads() {
			return sub, nil
		}
		return sub, r.ownOr(configureManager, sub.Owner)
	}
	return nil, r.NotFound()
}

func listSubscriptions(r *Request) (any, error) {
	return listOf(r, "Event subscriptions", visibleSubscriptions(r), func(sub *events.Subscription) string { return sub.ID }), nil
}

type subscriptionResource struct {
	Common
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

func newSubscriptionResource(r *Request, sub *events.Subscription) subscriptionResource {
	list := func(items []string) []string { return append([]string{}, items...) }
	d := sub.Delivery()
	body := subscriptionResource{
		Common:               odata.NewCommon(subscriptionSchema, r.uriOf(subscriptionPath, sub.ID), "Event subscription"),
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
	if !sub.IsStream() {
		body.SubscriptionType, body.Destination = "RedfishEvent", egress.Origin(sub.Destination)
		// The rest may be a secret, but its owner expects it back.
		if u, err := url.Parse(sub.Destination); err == nil && sub.Owner == r.caller.ID {
			body.Destination = u.Redacted()
		}
	}
	return body
}

func getSubscription(r *Request, sub *events.Subscription) (any, error) {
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
func (in *deliveryFields) applyTo(r *Request, d events.Delivery, bad *odata.Problems) events.Delivery {
	bad.Add(r.BodyAtMost("a subscription", maxSubscriptionBytes))
	d.Context = valueOr(in.Context, d.Context)
	d.RetryPolicy = valueOr(in.DeliveryRetryPolicy, d.RetryPolicy)
	d.VerifyCertificate = valueOr(in.VerifyCertificate, d.VerifyCertificate)
	bad.Add(odata.AtMost("Context", d.Context, maxContextBytes))
	bad.Add(r.OneOf("DeliveryRetryPolicy", in.DeliveryRetryPolicy, events.RetryForever, events.TerminateAfterRetries))
	if in.HTTPHeaders == nil {
		return d
	}
	d.Headers = map[string]string{}
	for _, headers := range *in.HTTPHeaders {
		for name, value := range headers {
			if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
				bad.Add(r.BadFormat("HttpHeaders", "").Because("a name or a value cannot stand in an HTTP header"))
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

func (in *subscriptionFields) check(r *Request, policy egress.Policy, bad *odata.Problems) {
	if _, err := policy.Parse(in.Destination); err != nil {
		bad.Add(r.BadFormat("Destination", egress.Origin(in.Destination)).Because(err.Error()))
	}
	bad.Add(r.OneOf("Protocol", in.Protocol, "Redfish"))
	bad.Add(r.OneOf("SubscriptionType", in.SubscriptionType, "RedfishEvent"))
	bad.Add(r.OneOf("EventFormatType", in.EventFormatType, "Event"))
	each := func(name string, values, choices []string) {
		for i := range values {
			bad.Add(r.OneOf(name+"/"+strconv.Itoa(i), &values[i], choices...))
		}
	}
	each("EventTypes", in.EventTypes, events.Types)
	each("RegistryPrefixes", in.RegistryPrefixes, eventRegistries)
	each("ResourceTypes", in.ResourceTypes, eventResourceTypes)
}

func createSubscription(r *Request, in subscriptionFields) (any, error) {
	var bad odata.Problems
	in.check(r, r.egress, &bad)
	d := in.applyTo(r, events.Delivery{RetryPolicy: events.RetryForever}, &bad)
	if err := bad.Err(); err != nil {
		return nil, err
	}
	spec := events.Spec{
		ID: randomID(), Owner: r.caller.ID, Destination: in.Destination,
		EventTypes: in.EventTypes, RegistryPrefixes: in.RegistryPrefixes, MessageIDs: in.MessageIDs,
		ResourceTypes: in.ResourceTypes, Subordinates: in.SubordinateResources,
	}
	for i, origin := range in.OriginResources {
		uri, err := originURI(r, origin.URI)
		if err != nil {
			return nil, r.badReference("OriginResources/"+strconv.Itoa(i), origin.URI, err)
		}
		spec.Origins = append(spec.Origins, uri)
	}
	sub, err := r.events.Add(spec, d, r.subscriptionLimit(), 0)
	if err != nil {
		return nil, err
	}
	r.Summary = "subscribe " + odata.Shorten(egress.Origin(in.Destination))
	body := newSubscriptionResource(r, sub)
	return odata.Created(body.URI, body), nil
}

// originURI spells a resource's URI as events do, such as a system's by UUID.
func originURI(r *Request, uri string) (string, error) {
	target, err := r.lookUp(uri)
	if err != nil {
		return "", err
	}
	// Do not fetch the event stream: that read would never end.
	if target.route.Path == eventStreamPath {
		return "", r.NotFound()
	}
	doc, err := r.fetch(target.URL.Path)
	if err != nil {
		return "", err
	}
	if id := doc.URI(); id != "" {
		return id, nil
	}
	return "", r.NotFound()
}

func patchSubscription(r *Request, sub *events.Subscription) (any, error) {
	var in deliveryFields
	if err := r.Decode(&in); err != nil {
		return nil, err
	}
	var bad odata.Problems
	d := in.applyTo(r, sub.Delivery(), &bad)
	if err := bad.Err(); err != nil {
		return nil, err
	}
	r.Summary = "change a subscription"
	return nil, r.events.SetDelivery(sub, d)
}

func deleteSubscription(r *Request, sub *events.Subscription) (any, error) {
	r.Summary = "unsubscribe"
	return nil, r.events.Remove(func(other *events.Subscription) bool { return other == sub })
}
