// Package activity describes what clients ask of a BMC, in terms of no protocol.
// Each face of the BMC reports a [Record] for each request, and the timelines,
// the metrics and the audit log are all made from those.
package activity

import (
	"context"
	"time"
)

// VerbIPMI is the verb of every IPMI request, whose target and route are the name of its command.
const VerbIPMI = "IPMI"

// Record describes one request. It holds no credentials and no body.
type Record struct {
	Start    time.Time
	Duration time.Duration

	// Verb and Target are what the client sent, such as a method and a path.
	Verb, Target string
	// KnownVerb and Route classify them. Each has a fixed number of values, so
	// they can label metrics, and is empty for what the face does not know.
	KnownVerb, Route string
	// Reads is true for a request that asks for no change.
	Reads bool
	// Refresh is true for a read by which the dashboard keeps itself current.
	Refresh bool
	// Summary says in a few words what a write asked for, such as "ForceOff".
	Summary string

	// Remote is the client's address, and Client what it calls itself.
	Remote, Client string
	// User is the account's name, or "" for an anonymous caller.
	User string
	// UUID and Machine name the machine that was addressed, if any.
	UUID, Machine string

	Outcome Outcome
	// Status is the protocol's own code for the outcome.
	Status int
	// MessageID and Message say what went wrong. Unless the outcome is [Failed],
	// Message may quote the request, and so a secret that was sent by mistake.
	MessageID, Message string
	// Fault says what fault rules did to the request.
	Fault string
}

// Outcome is how a request ended.
type Outcome string

// The outcomes.
const (
	OK Outcome = "ok"
	// Denied means that the caller lacked credentials or privileges.
	Denied Outcome = "denied"
	// Refused means that the request was wrong, or did not fit the machine's state.
	Refused Outcome = "refused"
	// Failed means that the BMC or the hypervisor could not do it.
	Failed Outcome = "failed"
	// Unanswered means that the connection ended first.
	Unanswered Outcome = "unanswered"
)

type recordKey struct{}

// NewContext attaches the record of a request that is being served, so that the
// fault rules below a face can see who asks, and can add what they did. Only
// the request's own goroutine may use the record.
func NewContext(ctx context.Context, r *Record) context.Context {
	return context.WithValue(ctx, recordKey{}, r)
}

// FromContext returns the record that [NewContext] attached, or nil.
func FromContext(ctx context.Context) *Record {
	r, _ := ctx.Value(recordKey{}).(*Record)
	return r
}
