package redfish

import (
	"net/http"
	"time"

	"github.com/vino-bmc/vino-bmc/internal/activity"
	"github.com/vino-bmc/vino-bmc/internal/activity/httprecord"
	"github.com/vino-bmc/vino-bmc/redfish/internal/odata"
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
// it. That is for observers only, so no handler may run afterwards.
func (r *Request) noteMachine() {
	if r.route != nil && r.route.ofMachine && r.Machine == nil {
		r.Machine, _ = r.machine(r.Params[0].Value, r.route.fixedID) // an unknown one leaves UUID empty
	}
}

func (r *Request) exchange(start time.Time, refusal *odata.Problem) Exchange {
	e := httprecord.Begin(r.Request.Request, start)
	e.Route, e.Summary = r.Route, r.Summary
	if r.caller.Account != nil {
		e.User = r.caller.Name
	}
	if r.Machine != nil {
		e.UUID, e.Machine = r.Machine.UUID, r.Machine.Name
	}
	if refusal != nil {
		e.MessageID, e.Message = refusal.Messages[0].ID, refusal.Error()
	}
	return e
}
