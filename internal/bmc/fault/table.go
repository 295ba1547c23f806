package fault

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/vino-bmc/vino-bmc/internal/activity"
)

var errTooMany = fmt.Errorf("more than the limit of %d rules", maxRules)

// activeRule is a rule in force, with its counts.
type activeRule struct {
	ID int `json:"id"`
	Rule
	Matched int `json:"matched"`
	Fired   int `json:"fired"`

	system, path *regexp.Regexp
	// awaited is the path that After names, until a write to it has come.
	awaited *regexp.Regexp
	random  *rand.Rand
}

func activate(id int, r Rule) *activeRule {
	a := &activeRule{ID: id, Rule: r, system: glob(r.System), path: glob(strings.TrimRight(r.Path, "/"))}
	if r.After != "" {
		a.awaited = glob(strings.TrimRight(r.After, "/"))
	}
	if r.Probability != nil {
		if a.Seed == nil { // It is listed, so that the run can be repeated.
			a.Seed = new(int64(rand.Int32()))
		}
		a.random = rand.New(rand.NewPCG(uint64(*a.Seed), 0))
	}
	return a
}

var placeholder = regexp.MustCompile(`\\\{\w+\\\}`)

// glob compiles a pattern in which * is any text and a {placeholder} is one
// segment of a path. Letter case does not count, as it does not for the service.
func glob(pattern string) *regexp.Regexp {
	expr := strings.ReplaceAll(regexp.QuoteMeta(strings.ToValidUTF8(pattern, "?")), `\*`, ".*")
	return regexp.MustCompile("(?is)^" + placeholder.ReplaceAllString(expr, "[^/]+") + "$")
}

func (a *activeRule) spent() bool { return a.Count != nil && a.Fired >= *a.Count }

func (a *activeRule) matches(r *activity.Record, resetType string) bool {
	return a.awaited == nil && a.Method.allow(r.Verb) && a.ResetType.allow(resetType) && a.covers(r) &&
		(a.Path == "" || slices.ContainsFunc(spellings(r), a.path.MatchString))
}

// covers reports whether a request is by the rule's user, and for its system.
func (a *activeRule) covers(r *activity.Record) bool {
	return (a.User == "" || a.User == r.User) &&
		(a.System == "" || r.UUID != "" && (a.system.MatchString(r.UUID) || a.system.MatchString(r.Machine)))
}

// spellings returns a request's path as it was sent, and with the machine's
// UUID and its name in place of the id that the client used.
func spellings(r *activity.Record) []string {
	paths := []string{strings.TrimRight(r.Target, "/")}
	segments := strings.Split(paths[0], "/")
	if i := slices.Index(strings.Split(r.Route, "/"), "{system}"); r.UUID != "" && i >= 0 && i < len(segments) {
		for _, id := range []string{r.UUID, r.Machine} {
			segments[i] = id
			paths = append(paths, strings.Join(segments, "/"))
		}
	}
	return paths
}

// fires counts a matching request, and reports whether the rule acts on it.
func (a *activeRule) fires() bool {
	a.Matched++
	if a.Every != nil && a.Matched%*a.Every != 0 || a.random != nil && a.random.Float64() >= float64(*a.Probability) {
		return false
	}
	a.Fired++
	return true
}

// table holds the rules in order. Its methods return copies of them.
type table struct {
	mu     sync.Mutex
	rules  []*activeRule
	lastID int
}

// add appends all of the rules or none. With replace, they are then the only ones.
func (t *table) add(rules []Rule, replace bool) ([]activeRule, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	kept := t.rules
	if replace {
		kept = nil
	}
	if len(kept)+len(rules) > maxRules {
		// Spent rules stay for their counts, until their room is needed.
		if kept = slices.DeleteFunc(slices.Clone(kept), (*activeRule).spent); len(kept)+len(rules) > maxRules {
			return nil, errTooMany
		}
	}
	t.rules = kept
	for _, r := range rules {
		t.lastID++
		t.rules = append(t.rules, activate(t.lastID, r))
	}
	return copies(t.rules[len(kept):]), nil
}

func (t *table) list() []activeRule {
	t.mu.Lock()
	defer t.mu.Unlock()
	return copies(t.rules)
}

func copies(rules []*activeRule) []activeRule {
	all := make([]activeRule, len(rules))
	for i, a := range rules {
		all[i] = *a
	}
	return all
}

func (t *table) remove(id int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.rules = slices.DeleteFunc(t.rules, func(a *activeRule) bool { return a.ID == id })
}

// idle reports whether no rule can fire.
func (t *table) idle() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return !slices.ContainsFunc(t.rules, func(a *activeRule) bool { return !a.spent() })
}

// fire returns the rules of one kind that act on a request. Only the last can be final.
func (t *table) fire(request *activity.Record, resetType string, ofKind func(*Rule) bool) (fired []activeRule) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, a := range t.rules {
		if !a.spent() && ofKind(&a.Rule) && a.matches(request, resetType) && a.fires() {
			if fired = append(fired, *a); a.final() {
				break
			}
		}
	}
	return fired
}

// wake starts the rules that wait for a request, if that is a write.
func (t *table) wake(request *activity.Record) {
	if request.Verb == http.MethodGet || request.Verb == http.MethodHead {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, a := range t.rules {
		if a.awaited != nil && a.covers(request) && slices.ContainsFunc(spellings(request), a.awaited.MatchString) {
			a.awaited = nil
		}
	}
}
