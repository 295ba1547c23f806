// Package httprecord turns HTTP requests into records of activity.
package httprecord

import (
	"net/http"

	"github.com/vino-bmc/vino-bmc/internal/activity"
	"github.com/vino-bmc/vino-bmc/internal/caller"
	"github.com/vino-bmc/vino-bmc/redfish"
)

// Of returns the record of an exchange.
func Of(e redfish.Exchange) activity.Record {
	r := activity.Record{
		Start: e.Start, Duration: e.Duration,
		Verb: e.Method, Target: e.Path, Route: e.Route, Summary: e.Summary,
		Refresh: caller.DashboardRead(e.Method, e.Client),
		Remote:  e.Remote, Client: e.Client, User: e.User, UUID: e.System, Machine: e.SystemName,
		Outcome: Outcome(e.Status), Status: e.Status, MessageID: e.MessageID, Message: e.Message,
	}
	switch e.Method {
	case http.MethodGet, http.MethodHead:
		r.KnownVerb, r.Reads = e.Method, true
	case http.MethodPost, http.MethodPatch, http.MethodPut, http.MethodDelete:
		r.KnownVerb = e.Method
	}
	return r
}

// statusClientGone is the Redfish service's status for a client that left first.
const statusClientGone = 499

// Outcome classifies an HTTP status. Zero means that none was sent.
func Outcome(status int) activity.Outcome {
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
