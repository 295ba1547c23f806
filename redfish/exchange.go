package redfish

import (
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/vino-bmc/vino-bmc/internal/activity"
	"github.com/vino-bmc/vino-bmc/internal/activity/httprecord"
	"github.com/vino-bmc/vino-bmc/internal/caller"
	"github.com/vino-bmc/vino-bmc/redfish/internal/odata"
	"github.com/vino-bmc/vino-bmc/vm"
)

// Exchange describes a request that the service has answered. It holds no
// credentials and no body. Its Route is the pattern that matched, such as
// /redfish/v1/Systems/{system}.
type Exchange = activity.Record

// Describe tells what a request addresses, without serving it or looking at
// its credentials. The fields that describe an answer are zero.
func (s *Service) Describe(hr *http.Request) Exchange {
	r := s.service.newRequest(&odata.Request{Request: hr})
	r.noteMachine()
	return r.exchange(time.Now(), nil)
}

// noteMachine finds the machine of the path whether or not the caller may see
// it, and whether or not the rest of the path exists. That is for observers
// only, so no handler may run afterwards.
func (r *Request) noteMachine() {
	if r.Machine != nil {
		return
	}
	rt, params := r.route, r.Params
	if rt == nil {
		const depth = 5 // of /redfish/v1/Systems/{system}, with the empty segment before it
		segments := strings.SplitN(odata.CleanPath(r.URL.Path), "/", depth+1)
		var pattern string
		pattern, params = r.router.Match(strings.Join(segments[:min(depth, len(segments))], "/"))
		rt = r.byPattern[pattern]
	}
	if rt == nil || !rt.ofMachine {
		return
	}
	m, err := r.machine(params[0].Value, rt.fixedID) // an unknown one leaves UUID empty
	if stale, ok := errors.AsType[*vm.StaleError](err); ok {
		m = stale.Last
	}
	r.Machine = m
}

// reason tells observers why a request was refused, where the answer must not.
func (r *Request) reason(refusal *odata.Problem) string {
	_, _, basic := r.BasicAuth()
	switch unknown := refusal.Status == http.StatusUnauthorized; {
	case unknown && basic:
		return "The user name or the password is wrong, or the account is disabled."
	case unknown && r.Header.Get(caller.TokenHeader) != "":
		return "The session has ended, or never existed."
	case refusal.Status == http.StatusNotFound && r.Machine != nil && r.caller.Account != nil && !r.caller.Sees(r.Machine.UUID):
		return "This machine is hidden from the account."
	}
	return refusal.Error()
}

func (r *Request) exchange(start time.Time, refusal *odata.Problem) Exchange {
	e := httprecord.Begin(r.Request.Request, start)
	e.Route, e.Summary = r.Route, r.Summary
	if r.caller.Account != nil {
		e.User = r.caller.Name
	}
	m := r.Machine
	if m == nil && r.only != "" { // All that a machine's own BMC is asked concerns it.
		m, _ = r.machines.Machine(r.only)
	}
	if m != nil {
		e.UUID, e.Machine = m.UUID, m.Name
	}
	if refusal != nil {
		e.MessageID, e.Message = refusal.Messages[0].ID, r.reason(refusal)
	}
	return e
}
