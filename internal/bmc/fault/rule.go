package fault

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/vino-bmc/vino-bmc/internal/strictyaml"
	"github.com/vino-bmc/vino-bmc/vm"
)

const (
	maxRules = 256
	maxDelay = time.Hour
	maxText  = 512
)

// Rule makes some requests misbehave. [Parse] and [Scenario] return valid ones.
type Rule struct {
	Name string `json:"name,omitempty"`

	// Which requests it matches. An empty field matches all.
	System    string `json:"system,omitempty"`
	User      string `json:"user,omitempty"`
	Method    words  `json:"method,omitempty"`
	Path      string `json:"path,omitempty"`
	ResetType words  `json:"resetType,omitempty"`

	// Or which stage of a simulated machine's ramdisk, and which of its steps.
	Ramdisk string `json:"ramdisk,omitempty"`
	Step    string `json:"step,omitempty"`

	// On which of those it fires. After is the path of a write that must come first.
	After       string  `json:"after,omitempty"`
	Count       *int    `json:"count,omitempty"`
	Every       *int    `json:"every,omitempty"`
	Probability *chance `json:"probability,omitempty"`
	Seed        *int64  `json:"seed,omitempty"`

	// What it does to the request.
	Delay          duration   `json:"delay,omitempty"`
	ExpireSessions bool       `json:"expireSessions,omitempty"`
	Drop           string     `json:"drop,omitempty"`
	Status         int        `json:"status,omitempty"`
	MessageID      string     `json:"messageId,omitempty"`
	Message        string     `json:"message,omitempty"`
	Property       string     `json:"property,omitempty"`
	Show           properties `json:"show,omitempty"`

	// Or what it does to the power change that the request asks for.
	PowerDelay  duration `json:"powerDelay,omitempty"`
	IgnorePower bool     `json:"ignorePower,omitempty"`

	// Or what it does to the ramdisk, besides a delay.
	Fail string `json:"fail,omitempty"`
	Hang bool   `json:"hang,omitempty"`
}

// The moments at which a connection can be dropped.
const (
	dropBefore = "before"
	dropAfter  = "after"
)

var (
	methods    = []string{http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPatch, http.MethodPut, http.MethodDelete}
	resetTypes = []vm.PowerAction{
		vm.ActionOn, vm.ActionForceOn, vm.ActionForceOff, vm.ActionGracefulShutdown, vm.ActionGracefulRestart,
		vm.ActionForceRestart, vm.ActionPowerCycle, vm.ActionPushPowerButton, vm.ActionNMI, vm.ActionPause, vm.ActionResume,
	}
	messageID = regexp.MustCompile(`^\w+(\.\w+)*$`)
)

func (r *Rule) actsOnPower() bool { return r.PowerDelay > 0 || r.IgnorePower }

func (r *Rule) actsOnRequest() bool {
	return r.Delay > 0 && r.Ramdisk == "" || r.ExpireSessions || r.Drop != "" || r.Status != 0 || len(r.Show) > 0
}

// final reports whether the rule decides the outcome, leaving nothing for later rules.
func (r *Rule) final() bool {
	return r.Drop != "" || r.Status != 0 || len(r.Show) > 0 || r.actsOnPower() || r.Fail != "" || r.Hang
}

// effect is one thing that a rule does.
type effect struct {
	// kind is one of a few fixed words, for metrics.
	kind, text string
}

func (r *Rule) effects() (all []effect) {
	add := func(applies bool, kind, text string) {
		if applies {
			all = append(all, effect{kind, text})
		}
	}
	add(r.Delay > 0, "delay", "delay by "+r.Delay.String())
	add(r.ExpireSessions, "expire_sessions", "expire all sessions")
	add(r.Drop == dropBefore, "drop_before", "drop the connection before acting")
	add(r.Drop == dropAfter, "drop_after", "drop the connection after acting")
	add(r.Status != 0, "status", fmt.Sprint("answer ", r.Status))
	add(len(r.Show) > 0, "show", "show false values")
	add(r.PowerDelay > 0, "power_delay", "change the power "+r.PowerDelay.String()+" late")
	add(r.IgnorePower, "ignore_power", "ignore the power change")
	add(r.Fail != "", "ramdisk_fail", "fail")
	add(r.Hang, "ramdisk_hang", "hang")
	return all
}

// checker collects the problems of the rule at a path in its document.
type checker struct {
	path     string
	problems *strictyaml.Problems
}

func (c checker) refuse(wrong bool, field, format string, args ...any) {
	if wrong {
		c.problems.Add(strings.Trim(c.path+"."+field, "."), "", format, args...)
	}
}

// spell returns the choice that differs from value in letter case at most.
func spell[S ~string](c checker, field, value string, choices []S) string {
	i := slices.IndexFunc(choices, func(choice S) bool { return strings.EqualFold(string(choice), value) })
	if i < 0 {
		c.refuse(true, field, "%.40q is not one of %v", value, choices)
		return value
	}
	return string(choices[i])
}

// normalize gives each value its proper spelling, and reports what is wrong.
func (r *Rule) normalize(c checker) {
	for _, f := range [][2]string{
		{"name", r.Name}, {"system", r.System}, {"user", r.User}, {"path", r.Path}, {"after", r.After},
		{"messageId", r.MessageID}, {"message", r.Message}, {"property", r.Property}, {"step", r.Step}, {"fail", r.Fail},
	} {
		c.refuse(len(f[1]) > maxText, f[0], "is longer than %d bytes", maxText)
	}
	r.normalizeMatch(c)
	r.checkSchedule(c)
	if r.Ramdisk != "" || r.Step != "" || r.Fail != "" || r.Hang {
		r.normalizeRamdisk(c)
	} else {
		r.normalizeEffects(c)
	}
}

func (r *Rule) normalizeMatch(c checker) {
	if strings.Contains(r.System, "/") { // Its path, as Ironic has it.
		r.System = strings.TrimRight(r.System, "/")
		r.System = cmp.Or(r.System[strings.LastIndex(r.System, "/")+1:], "/")
	}
	for i, m := range r.Method {
		r.Method[i] = spell(c, "method", m, methods)
	}
	for i, t := range r.ResetType {
		r.ResetType[i] = spell(c, "resetType", t, resetTypes)
	}
	checkPath(c, "path", r.Path)
	checkPath(c, "after", r.After)
	c.refuse((r.actsOnPower() || len(r.ResetType) > 0) && !r.Method.allow(http.MethodPost),
		"method", "leaves out POST, which is how power is changed")
}

func checkPath(c checker, field, path string) {
	reachable := path == "" || strings.HasPrefix(strings.ToLower(path), "/redfish") ||
		strings.HasPrefix(strings.TrimPrefix(path, "/"), "*")
	c.refuse(!reachable, field, "must start with /redfish or *, as */VirtualMedia/* does")
	c.refuse(strings.ContainsAny(path, `?^\[(|`), field, "takes * as its only wildcard, and no query")
}

func (r *Rule) checkSchedule(c checker) {
	c.refuse(r.Count != nil && *r.Count < 1, "count", "must be 1 or more; without it, the rule fires until it is deleted")
	c.refuse(r.Every != nil && *r.Every < 1, "every", "must be 1 or more")
	c.refuse(r.Every != nil && r.Probability != nil, "every", "cannot go with probability")
	c.refuse(r.Seed != nil && r.Probability == nil, "seed", "needs a probability")
}

func (r *Rule) normalizeEffects(c checker) {
	if r.Drop != "" {
		r.Drop = spell(c, "drop", r.Drop, []string{dropBefore, dropAfter})
	}
	c.refuse(!r.actsOnRequest() && !r.actsOnPower(), "",
		"the rule does nothing: give it a delay, status, drop, show, expireSessions, powerDelay or ignorePower")
	c.refuse(r.actsOnRequest() && r.actsOnPower(), "", "powerDelay and ignorePower go with no other effect: write two rules")
	c.refuse(r.PowerDelay > 0 && r.IgnorePower, "powerDelay", "cannot go with ignorePower")
	c.refuse(r.Status != 0 && r.Drop != "", "status", "cannot go with drop, which sends no answer")
	c.refuse(len(r.Show) > 0 && (r.Status != 0 || r.Drop != ""), "show", "cannot go with status or drop, which replace the answer")
	c.refuse(len(r.Show) > 0 && !slices.Equal(r.Method, words{http.MethodGet}), "show", "needs the method GET")
	c.refuse(r.Status != 0 && (r.Status < 200 || r.Status > 599), "status", "%d is not from 200 to 599", r.Status)
	c.refuse(r.Status < 400 && r.MessageID+r.Message+r.Property != "", "status",
		"must be 400 or more to carry a messageId, message or property")
	c.refuse(r.MessageID != "" && !messageID.MatchString(r.MessageID), "messageId",
		"must look like InternalError or Base.1.22.InternalError")
}
