package redfish

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/vino-bmc/vino-bmc/redfish/internal/odata"
)

// Exchange describes a request that the service has answered. It holds no
// credentials and no body.
type Exchange struct {
	Start    time.Time
	Duration time.Duration
	Method   string
	// Path is the request's path, without the query.
	Path string
	// Route is the pattern that matched, such as /redfish/v1/Systems/{system},
	// or "" if none did. There is a fixed number of them.
	Route string
	// Remote is the client's address.
	Remote string
	// Client is what it calls itself: X-Requested-With, by which a script in a
	// page can, or else User-Agent.
	Client string
	// User is the account's name, or "" for an anonymous caller.
	User string
	// System and SystemName are the UUID and name of the machine addressed, if
	// any, also when the request was denied.
	System, SystemName string
	// Summary says in a few words what a write asked for, such as "ForceOff".
	Summary string
	Status  int
	// MessageID and Message describe a refusal. Message may quote a value of the body.
	MessageID, Message string

	// Context is the request's, so that a middleware can find what it stored there.
	Context context.Context
	// Fault is for a middleware that makes the service misbehave, to tell later
	// observers how. It sets Status to zero if the client got no answer.
	Fault string
}

// Describe tells what a request addresses, without serving it or looking at
// its credentials. The fields that describe an answer are zero.
func (s *Service) Describe(hr *http.Request) Exchange {
	r := s.service.newRequest(&odata.Request{Request: hr})
	r.noteMachine()
	return r.exchange(time.Now(), 0, nil)
}

// noteMachine finds the machine of the path whether or not the caller may see
// it. That is for observers only, so no handler may run afterwards.
func (r *Request) noteMachine() {
	if r.route != nil && r.route.ofMachine && r.Machine == nil {
		r.Machine, _ = r.machine(r.Params[0].Value, r.route.fixedID) // an unknown one leaves System empty
	}
}

func (r *Request) exchange(start time.Time, status int, refusal *odata.Problem) Exchange {
	e := Exchange{
		Start: start, Duration: time.Since(start),
		Method: r.Method, Path: r.URL.Path, Route: r.Route, Remote: r.RemoteAddr,
		Client:  cmp.Or(r.Header.Get("X-Requested-With"), r.UserAgent()),
		Summary: r.Summary, Status: status, Context: r.Context(),
	}
	if r.caller.Account != nil {
		e.User = r.caller.Name
	}
	if r.Machine != nil {
		e.System, e.SystemName = r.Machine.UUID, r.Machine.Name
	}
	if refusal != nil {
		e.MessageID, e.Message = refusal.Messages[0].ID, refusal.Error()
	}
	return e
}
