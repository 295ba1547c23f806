package redfish

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/vino-bmc/vino-bmc/internal/activity/httprecord"
	"github.com/vino-bmc/vino-bmc/internal/caller"
	"github.com/vino-bmc/vino-bmc/redfish/internal/odata"
)

// ServeHTTP answers a request for /redfish or a path below it.
func (s *Service) ServeHTTP(w http.ResponseWriter, hr *http.Request) {
	start, r := time.Now(), s.service.newRequest(odata.NewRequest(w, hr))
	if r.offline() {
		panic(http.ErrAbortHandler) // net/http closes the connection, and logs nothing.
	}
	var status int
	answer, err := dispatch(r)
	if err == nil {
		status, err = r.Respond(answer)
	}
	var refusal *odata.Problem
	if err != nil {
		refusal = refuse(r, err)
		status = refusal.Status
		r.noteMachine()
	}
	if r.opts.Observe != nil {
		r.opts.Observe(httprecord.End(r.exchange(start, refusal), status))
	}
}

func (s *service) offline() bool {
	if s.profile.Offline == nil {
		return false
	}
	all, _ := s.machines.Machines() // The request will report an outage of the hypervisor.
	return len(all) == 1 && s.profile.Offline(all[0])
}

// newRequest finds the route of a request.
func (s *service) newRequest(r *odata.Request) *Request {
	path := s.profile.unalias(odata.CleanPath(r.URL.Path))
	if r.Method == http.MethodPost {
		// A POST to a collection's Members is a POST to the collection.
		path = strings.TrimSuffix(path, "/Members")
	}
	r.Route, r.Params = s.router.Match(path)
	rt := s.byPattern[r.Route]
	r.Lenient, r.Synonyms = rt != nil && rt.lenient, s.profile.Synonyms
	return &Request{Request: r, service: s, route: rt}
}

// operation is zero for an unknown path or method.
func (r *Request) operation() Operation {
	if r.route == nil {
		return Operation{}
	}
	return r.route.methods[r.Method]
}

// dispatch takes a request through its checks to its handler. Credentials come
// first, so a stranger learns nothing, not even which paths exist.
func dispatch(r *Request) (_ any, err error) {
	if err := caller.CheckOrigin(r.opts.Auth, r.Request.Request); err != nil {
		return nil, odata.AccessForbidden.With().Because(err.Error())
	}
	op := r.operation()
	query, queryErr := odata.ParseQuery(r.URL.RawQuery)
	if r.Lenient && (queryErr != nil || !r.Reads()) {
		query, queryErr = nil, nil
	}
	// A public resource links to others, which $expand would show.
	if op.handle == nil || op.privilege != public || query.Expands() {
		if r.caller, err = caller.Identify(r.opts.Auth, r.Request.Request); err != nil {
			return nil, loginProblem(err)
		}
	}
	if r.route == nil {
		return nil, r.NotFound()
	}
	if op.handle == nil || r.Reads() {
		r.Writer.Header().Set("Allow", r.route.allow)
	}
	if op.handle == nil {
		return nil, odata.OperationNotAllowed.With().Because("it takes " + r.route.allow)
	}
	switch err := cmp.Or(r.admit(), r.CheckVersion(), queryErr); {
	case err != nil:
		return nil, err
	case query != nil && !r.Reads():
		return nil, odata.QueryNotSupportedOnOperation.With()
	case r.Method == http.MethodPatch, r.Method == http.MethodDelete:
		return modify(r, op)
	}
	answer, err := op.handle(r)
	if err != nil || query == nil {
		return answer, err
	}
	return query.Apply(answer, r.fetch, r.fetchToExpand)
}

// admit checks the caller's privilege, and finds the machine of the path.
func (r *Request) admit() error {
	if err := authorize(r, r.operation()); err != nil {
		return err
	}
	return r.resolveMachine()
}

// modify runs a PATCH or a DELETE. Those of one resource run one at a time, so
// that of two writers with the same ETag only one wins.
func modify(r *Request, op Operation) (any, error) {
	// A client that sends its body slowly must not hold up the others.
	if _, err := r.ReadBody(); err != nil {
		return nil, err
	}
	// The URI would not do as a key, since it differs between a machine's endpoints.
	unlock, err := r.writers.Lock(r.Context(), strings.ToLower(fmt.Sprint(r.route.Path, r.ids())))
	if err != nil {
		return nil, err
	}
	r.unlock = sync.OnceFunc(unlock)
	defer r.unlock()
	if err := r.resolveMachine(); err != nil {
		return nil, err
	}
	if err := r.CheckPreconditions(r.current); err != nil {
		return nil, err
	}
	return op.handle(r)
}

// refuse answers with an error.
func refuse(r *Request, err error) *odata.Problem {
	p := asProblem(r, err)
	switch p.Status {
	case http.StatusInternalServerError:
		r.opts.Logger.Error("request failed", "method", r.Method, "path", r.URL.Path, "error", err)
	case http.StatusUnauthorized:
		caller.Challenge(r.Writer, r.Request.Request)
	case http.StatusServiceUnavailable:
		r.Writer.Header().Set("Retry-After", odata.RetryAfterSeconds)
	}
	r.Refuse(p)
	return p
}
