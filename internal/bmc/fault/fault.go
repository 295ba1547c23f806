// Package fault makes a Redfish service misbehave on cue.
//
// An [Injector] stands on both sides of the service, which knows nothing of it:
// in front as HTTP middleware, and behind as a wrapper around its machines.
package fault

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/vino-bmc/vino-bmc/auth"
	"github.com/vino-bmc/vino-bmc/redfish"
)

// Options configure an [Injector]. All but Rules are required.
type Options struct {
	// Rules are in force from the start.
	Rules    []Rule
	Machines redfish.Machines
	Auth     *auth.Store
	// Observe is told of each request, whether or not it reached the service.
	Observe func(redfish.Exchange)
	// Injected is told the kind of each fault, one of a few fixed words.
	Injected func(kind string)
	Logger   *slog.Logger
}

// An Injector applies rules to one service. Build the service with its
// [Injector.Machines] and [Injector.Observe], and serve it through [Injector.Wrap].
type Injector struct {
	opts  Options
	table table
	late  latePower
}

// New returns an injector. Close it before its machines.
func New(opts Options) (*Injector, error) {
	in := &Injector{opts: opts, late: latePower{pending: map[powerLine]*lateChange{}}}
	if err := in.checkSystems(opts.Rules); err != nil {
		// At the start, the machine may be yet to come.
		opts.Logger.Warn("a fault rule matches nothing yet", "error", err)
	}
	in.warnOfUnknownUsers(opts.Rules)
	_, err := in.table.add(opts.Rules, false)
	return in, err
}

// Close makes the power changes that were acknowledged and are still waiting.
func (in *Injector) Close() { in.late.flush() }

// checkSystems finds a rule for one machine that does not exist.
func (in *Injector) checkSystems(rules []Rule) error {
	machines, err := in.opts.Machines.Machines()
	if err != nil {
		return nil // Nobody can tell while the hypervisor is away.
	}
	known := map[string]bool{"": true}
	for _, m := range machines {
		known[strings.ToLower(m.Name)], known[m.UUID] = true, true
	}
	for _, r := range rules {
		if !known[strings.ToLower(r.System)] && !strings.Contains(r.System, "*") {
			return fmt.Errorf("system: no machine has the name or UUID %q", r.System)
		}
	}
	return nil
}

// warnOfUnknownUsers refuses nothing, since the account may be yet to come.
func (in *Injector) warnOfUnknownUsers(rules []Rule) {
	if in.opts.Auth.Anonymous() != nil {
		return // An open server takes any name.
	}
	seen := map[string]bool{"": true}
	for _, a := range in.opts.Auth.Accounts() {
		seen[a.Name] = true
	}
	for _, r := range rules {
		if !seen[r.User] {
			seen[r.User] = true
			in.opts.Logger.Warn("a fault rule matches nothing yet: no account has its user's name", "user", r.User)
		}
	}
}

// target is a request as rules see it, and what they have done to it. It
// travels in the request's context, and stays on the request's goroutine.
type target struct {
	redfish.Exchange
	// paths are the spellings of its path: as sent, by UUID and by name.
	paths     []string
	resetType string
	dropped   bool
}

type targetKey struct{}

func targetOf(ctx context.Context) *target {
	t, _ := ctx.Value(targetKey{}).(*target)
	return t
}

// record notes that a rule fired.
func (in *Injector) record(t *target, rule armed) {
	var texts []string
	for _, e := range rule.effects() {
		in.opts.Injected(e.kind)
		texts = append(texts, e.text)
	}
	what := strings.Join(texts, ", ")
	t.Fault = strings.TrimPrefix(fmt.Sprintf("%s; rule %d: %s", t.Fault, rule.ID, what), "; ")
	in.opts.Logger.Warn("injecting a fault", "rule", rule.ID, "name", rule.Name, "effect", what,
		"method", t.Method, "route", t.Route, "machine", t.SystemName, "user", t.User)
}

// Observe passes the service's account of a request on, with the faults added.
func (in *Injector) Observe(e redfish.Exchange) {
	if t := targetOf(e.Context); t != nil && t.Fault != "" {
		e.Fault, e.Start, e.Duration = t.Fault, t.Start, time.Since(t.Start)
		if t.dropped {
			e.Status = 0
		}
	}
	in.opts.Observe(e)
}
