// Package fault makes a BMC misbehave on cue.
//
// Faults of a machine wrap [vm.Machines], so they reach every face of the BMC.
// Faults of HTTP wrap the Redfish service. Neither knows that it is wrapped.
package fault

import (
	"fmt"
	"log/slog"
	"strings"

	"github.com/vino-bmc/vino-bmc/auth"
	"github.com/vino-bmc/vino-bmc/internal/activity"
	"github.com/vino-bmc/vino-bmc/vm"
)

// Options configure an [Injector]. All but Rules and Steps are required.
type Options struct {
	// Rules are in force from the start.
	Rules    []Rule
	Machines vm.Machines
	Auth     *auth.Store
	// Steps are those that the machines' ramdisks offer. Without any, there are no ramdisks.
	Steps []string
	// Report is told of each HTTP request that does not reach the service.
	Report func(activity.Record)
	// Injected is told the kind of each fault, one of a few fixed words.
	Injected func(kind string)
	Logger   *slog.Logger
}

// An Injector applies rules to one BMC. Give each face its [Injector.Machines].
// Serve the Redfish service through [Injector.Wrap].
type Injector struct {
	opts  Options
	table table
	late  latePower
}

// New returns an injector. Close it before its machines.
func New(opts Options) (*Injector, error) {
	in := &Injector{opts: opts, late: latePower{pending: map[powerKey]*lateChange{}}}
	if err := in.checkRamdisk(opts.Rules); err != nil {
		return nil, fmt.Errorf("fault rules: %w", err)
	}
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
		return nil // The machines are unknown while the hypervisor is unreachable.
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

// record notes that a rule fired on a request.
func (in *Injector) record(r *activity.Record, rule activeRule) {
	var texts []string
	for _, e := range rule.effects() {
		in.opts.Injected(e.kind)
		texts = append(texts, e.text)
	}
	what := strings.Join(texts, ", ")
	r.Fault = strings.TrimPrefix(fmt.Sprintf("%s; rule %d: %s", r.Fault, rule.ID, what), "; ")
	in.opts.Logger.Warn("injecting a fault", "rule", rule.ID, "name", rule.Name, "effect", what,
		"method", r.Verb, "route", r.Route, "machine", r.Machine, "user", r.User)
}
