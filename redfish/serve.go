package redfish

import (
	"cmp"
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/vino-bmc/vino-bmc/internal/caller"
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

	// Context is the request's, by which a middleware knows its own.
	Context context.Context
	// Fault is for a middleware that makes the service misbehave, to tell later
	// observers how. It sets Status to zero if the client got no answer.
	Fault string
}

// Describe tells what a request addresses, without serving it or looking at
// its credentials. The fields that describe an answer are zero.
func (s *Service) Describe(hr *http.Request) Exchange {
	r := &request{Request: hr}
	s.findRoute(r)
	s.noteMachine(r)
	return r.exchange(time.Now(), 0, nil)
}

// noteMachine finds the machine of the path whether or not the caller may see
// it. It is for observers, so no answer may be made after it.
func (s *Service) noteMachine(r *request) {
	if id := r.param("system"); id != "" && r.machine == nil {
		r.machine, _ = s.machines.Machine(id) // an unknown one leaves System empty
	}
}

const odataVersion = "4.0"

// ServeHTTP answers a request for /redfish or a path below it.
func (s *Service) ServeHTTP(w http.ResponseWriter, hr *http.Request) {
	var start time.Time
	if s.opts.Observe != nil {
		start = time.Now()
	}
	w.Header().Set("OData-Version", odataVersion)
	w.Header().Set("Cache-Control", "no-store")

	r := &request{Request: hr, writer: w}
	var status int
	answer, err := s.dispatch(r)
	if err == nil {
		status, err = respond(r, answer)
	}
	var refusal *problem
	if err != nil {
		refusal = s.refuse(r, err)
		status = refusal.status
	}
	if s.opts.Observe == nil {
		return
	}
	if status == http.StatusUnauthorized || status == http.StatusForbidden {
		s.noteMachine(r)
	}
	s.opts.Observe(r.exchange(start, status, refusal))
}

// dispatch takes a request through its checks to its handler. Credentials come
// first, so a stranger learns nothing, not even which paths exist.
func (s *Service) dispatch(r *request) (any, error) {
	rt := s.findRoute(r)
	if err := s.checkOrigin(r); err != nil {
		return nil, err
	}
	// An open resource links to closed ones, which $expand would show.
	q, queryErr := parseQuery(r.URL.RawQuery)
	if rt == nil || rt.privilege != public || q != nil && q.expand.levels > 0 {
		if err := s.authenticate(r); err != nil {
			return nil, err
		}
	}
	if r.endpoint == nil {
		return nil, r.notFound()
	}
	if rt == nil || r.reads() {
		r.writer.Header().Set("Allow", r.endpoint.allow)
	}
	if rt == nil {
		return nil, msgNotAllowed.with().because("it takes " + r.endpoint.allow)
	}
	if err := s.admit(r, rt); err != nil {
		return nil, err
	}
	if v := headerValue(r, "Odata-Version"); v != "" && v != odataVersion {
		return nil, msgHeaderInvalid.with("OData-Version: " + shorten(v)).
			because("this service speaks 4.0").withStatus(http.StatusPreconditionFailed)
	}
	if queryErr != nil {
		return nil, queryErr
	}
	return s.run(r, rt, q)
}

func (s *Service) run(r *request, rt *route, q *query) (any, error) {
	switch {
	case q != nil && !r.reads():
		return nil, msgQueryMethod.with()
	case r.Method == http.MethodPatch, r.Method == http.MethodDelete:
		return s.modify(r, rt)
	}
	answer, err := rt.handle(r)
	if err != nil || q == nil {
		return answer, err
	}
	return s.shape(r, q, answer)
}

// findRoute returns nil for an unknown path or method.
func (s *Service) findRoute(r *request) *route {
	path := strings.TrimRight(r.URL.Path, "/")
	if alias, ok := s.opts.Aliases[path]; ok {
		path = alias
	}
	if r.Method == http.MethodPost {
		// A POST to a collection's Members is a POST to the collection.
		path = strings.TrimSuffix(path, "/Members")
	}
	if s.router.match(r, path); r.endpoint == nil {
		s.router.match(r, s.router.respell(path))
	}
	if r.endpoint == nil {
		return nil
	}
	return r.endpoint.routes[r.Method]
}

// admit checks the caller's privilege, and finds the machine of the path.
func (s *Service) admit(r *request, rt *route) error {
	if err := s.authorize(r, rt); err != nil {
		return err
	}
	return s.resolveMachine(r)
}

func (s *Service) resolveMachine(r *request) error {
	for _, p := range r.params {
		if p.name == "system" {
			m, err := s.findMachine(r, p.value)
			if err != nil {
				return err
			}
			r.machine = m
		}
	}
	return nil
}

// refuse answers with an error.
func (s *Service) refuse(r *request, err error) *problem {
	p := asProblem(r, err)
	switch p.status {
	case http.StatusInternalServerError:
		s.opts.Logger.Error("request failed", "method", r.Method, "path", r.URL.Path, "error", err)
	case http.StatusUnauthorized:
		caller.Challenge(r.writer, r.Request)
	case http.StatusServiceUnavailable:
		r.writer.Header().Set("Retry-After", retryAfterSeconds)
	}
	doc, _ := encode(p.body()) // strings always encode
	doc.send(r, p.status)
	return p
}

func (r *request) exchange(start time.Time, status int, refusal *problem) Exchange {
	e := Exchange{
		Start: start, Duration: time.Since(start),
		Method: r.Method, Path: r.URL.Path, Remote: r.RemoteAddr,
		Client: cmp.Or(headerValue(r, "X-Requested-With"), headerValue(r, "User-Agent")),
		User:   r.userName(), Summary: r.summary, Status: status, Context: r.Context(),
	}
	if r.endpoint != nil {
		e.Route = r.endpoint.path
	}
	if r.machine != nil {
		e.System, e.SystemName = r.machine.UUID, r.machine.Name
	}
	if refusal != nil {
		e.MessageID, e.Message = refusal.messages[0].ID, refusal.Error()
	}
	return e
}
