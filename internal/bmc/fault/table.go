package fault

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"sync"
)

var errTooMany = fmt.Errorf("more than the limit of %d rules", maxRules)

// armed is a rule in force, with its tallies.
type armed struct {
	ID int `json:"id"`
	Rule
	Matched int `json:"matched"`
	Fired   int `json:"fired"`

	system, path *regexp.Regexp
	random       *rand.Rand
}

func arm(id int, r Rule) *armed {
	a := &armed{ID: id, Rule: r, system: glob(r.System), path: glob(strings.TrimRight(r.Path, "/"))}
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

func (a *armed) spent() bool { return a.Count != nil && a.Fired >= *a.Count }

func (a *armed) matches(t *target) bool {
	return a.Method.allow(t.Method) && a.ResetType.allow(t.resetType) &&
		(a.User == "" || a.User == t.User) &&
		(a.System == "" || t.System != "" && (a.system.MatchString(t.System) || a.system.MatchString(t.SystemName))) &&
		(a.Path == "" || slices.ContainsFunc(t.paths, a.path.MatchString))
}

// fires counts a matching request, and reports whether its turn has come.
func (a *armed) fires() bool {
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
	rules  []*armed
	lastID int
}

// add appends all of the rules or none. With replace, they are then the only ones.
func (t *table) add(rules []Rule, replace bool) ([]armed, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	kept := t.rules
	if replace {
		kept = nil
	}
	if len(kept)+len(rules) > maxRules {
		// Spent rules stay for their tallies, until their room is needed.
		if kept = slices.DeleteFunc(slices.Clone(kept), (*armed).spent); len(kept)+len(rules) > maxRules {
			return nil, errTooMany
		}
	}
	t.rules = kept
	for _, r := range rules {
		t.lastID++
		t.rules = append(t.rules, arm(t.lastID, r))
	}
	return copies(t.rules[len(kept):]), nil
}

func (t *table) list() []armed {
	t.mu.Lock()
	defer t.mu.Unlock()
	return copies(t.rules)
}

func copies(rules []*armed) []armed {
	all := make([]armed, len(rules))
	for i, a := range rules {
		all[i] = *a
	}
	return all
}

func (t *table) remove(id int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.rules = slices.DeleteFunc(t.rules, func(a *armed) bool { return a.ID == id })
}

// idle reports whether no rule can fire.
func (t *table) idle() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return !slices.ContainsFunc(t.rules, func(a *armed) bool { return !a.spent() })
}

// fire returns the rules of one kind that act on a request. Only the last can be final.
func (t *table) fire(request *target, ofKind func(*Rule) bool) (fired []armed) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, a := range t.rules {
		if !a.spent() && ofKind(&a.Rule) && a.matches(request) && a.fires() {
			if fired = append(fired, *a); a.final() {
				break
			}
		}
	}
	return fired
}
