// Package httprecord turns HTTP requests into records of activity.
package httprecord

import (
	"cmp"
	"net/http"
	"time"

	"github.com/vino-bmc/vino-bmc/internal/activity"
)

// Begin returns the record of a request that arrived at start. If a middleware
// has attached a record to the request, what faults did carries over from it.
func Begin(r *http.Request, start time.Time) activity.Record {
	record := activity.Record{
		Start: start, Verb: r.Method, Target: r.URL.Path, Remote: r.RemoteAddr,
		// A script in a page cannot set User-Agent.
		Client: cmp.Or(r.Header.Get("X-Requested-With"), r.UserAgent()),
	}
	switch r.Method {
	case http.MethodGet, http.MethodHead:
		record.KnownVerb, record.Reads, record.Refresh = r.Method, true, record.Client == "dashboard"
	case http.MethodPost, http.MethodPatch, http.MethodPut, http.MethodDelete:
		record.KnownVerb = r.Method
	}
	if outer := activity.FromContext(r.Context()); outer != nil {
		record.Start, record.Fault, record.Outcome = outer.Start, outer.Fault, outer.Outcome
	}
	return record
}

// End completes a record with the status of the answer, which is zero if none
// was sent. A record whose answer a fault has discarded stays unanswered.
func End(record activity.Record, status int) activity.Record {
	if record.Outcome != activity.Unanswered {
		record.Status, record.Outcome = status, outcome(status)
	}
	record.Duration = time.Since(record.Start)
	return record
}

// statusClientGone is the Redfish service's status for a client that left first.
const statusClientGone = 499

func outcome(status int) activity.Outcome {
	switch {
	case status == 0, status == statusClientGone:
		return activity.Unanswered
	case status < http.StatusBadRequest:
		return activity.OK
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return activity.Denied
	case status < http.StatusInternalServerError:
		return activity.Refused
	}
	return activity.Failed
}
