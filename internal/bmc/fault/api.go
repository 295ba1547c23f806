package fault

import (
	"cmp"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/vino-bmc/vino-bmc/auth"
	"github.com/vino-bmc/vino-bmc/internal/activity/httprecord"
	"github.com/vino-bmc/vino-bmc/internal/caller"
)

// Path is where the rules are managed.
const Path = "/faults"

// listing is a list of rules, in a form that [Parse] reads back.
type listing struct {
	Version int          `json:"version"`
	Rules   []activeRule `json:"rules"`
}

// reply remembers the status and the summary of an answer, for the audit log.
type reply struct {
	http.ResponseWriter
	status  int
	summary string
}

func (w *reply) WriteHeader(status int) {
	w.status = status
	w.ResponseWriter.WriteHeader(status)
}

// API serves [Path] and all below it, to administrators. No rule applies to it.
func (in *Injector) API() http.Handler {
	mux := http.NewServeMux()
	for pattern, handle := range map[string]func(*reply, *http.Request){
		"GET " + Path:                in.listRules,
		"POST " + Path:               in.addRules,
		"PUT " + Path:                in.addRules,
		"DELETE " + Path:             in.deleteRules,
		"GET " + Path + "/{id}":      in.getRule,
		"DELETE " + Path + "/{id}":   in.deleteRule,
		"GET " + Path + "/scenarios": listScenarios,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) { handle(w.(*reply), r) })
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answer := &reply{ResponseWriter: w}
		w.Header().Set("Cache-Control", "no-store")
		r = r.Clone(r.Context())
		r.URL.Path = strings.TrimRight(r.URL.Path, "/")
		record := httprecord.Begin(r, time.Now())
		c, ok := caller.AdmitUnlimited(in.opts.Auth, answer, r, auth.ConfigureManager)
		if ok {
			mux.ServeHTTP(answer, r)
		}
		if c.Account != nil {
			record.User = c.Name
		}
		record.Route, record.Summary = Path, answer.summary
		in.opts.Report(httprecord.End(record, answer.status))
	})
}

func listScenarios(w *reply, _ *http.Request) {
	writeJSON(w, http.StatusOK, struct {
		Scenarios []scenario `json:"scenarios"`
	}{scenarios()})
}

func (in *Injector) listRules(w *reply, _ *http.Request) {
	writeJSON(w, http.StatusOK, listing{formatVersion, in.table.list()})
}

// addRules appends for POST, and replaces for PUT.
func (in *Injector) addRules(w *reply, r *http.Request) {
	replace := r.Method == http.MethodPut
	if r.ContentLength > maxDocumentBytes {
		http.Error(w, fmt.Sprintf("body: larger than the limit of %d bytes", maxDocumentBytes), http.StatusRequestEntityTooLarge)
		return
	}
	rules, err := Parse(r.Body, "body")
	if err = cmp.Or(err, in.checkSystems(rules), in.checkRamdisk(rules)); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	in.warnOfUnknownUsers(rules)
	// curl -d joins a file's lines, which turns all after a comment into one.
	if rules == nil || len(rules) == 0 && !replace {
		http.Error(w, "body: it holds no rule; with curl, send a file by --data-binary", http.StatusBadRequest)
		return
	}
	added, err := in.table.add(rules, replace)
	if err != nil {
		http.Error(w, "that would make "+err.Error()+"; delete some first", http.StatusConflict)
		return
	}
	status := http.StatusOK
	if w.summary = "replace the fault rules with " + describe(added); !replace {
		status, w.summary = http.StatusCreated, "add "+describe(added)
		w.Header().Set("Location", fmt.Sprint(Path, "/", added[0].ID))
	}
	writeJSON(w, status, listing{formatVersion, added})
}

func describe(rules []activeRule) string {
	switch len(rules) {
	case 0:
		return "none"
	case 1:
		return fmt.Sprint("fault rule ", rules[0].ID)
	}
	return fmt.Sprintf("fault rules %d to %d", rules[0].ID, rules[len(rules)-1].ID)
}

func (in *Injector) deleteRules(w *reply, _ *http.Request) {
	_, _ = in.table.add(nil, true) // No rules are never too many.
	w.summary = "delete all fault rules"
	w.WriteHeader(http.StatusNoContent)
}

// findRule answers 404 if the path names no rule.
func (in *Injector) findRule(w *reply, r *http.Request) (activeRule, bool) {
	for _, rule := range in.table.list() {
		if strconv.Itoa(rule.ID) == r.PathValue("id") {
			return rule, true
		}
	}
	http.Error(w, "there is no such rule", http.StatusNotFound)
	return activeRule{}, false
}

func (in *Injector) getRule(w *reply, r *http.Request) {
	if rule, ok := in.findRule(w, r); ok {
		writeJSON(w, http.StatusOK, rule)
	}
}

func (in *Injector) deleteRule(w *reply, r *http.Request) {
	if rule, ok := in.findRule(w, r); ok {
		in.table.remove(rule.ID)
		w.summary = "delete " + describe([]activeRule{rule})
		w.WriteHeader(http.StatusNoContent)
	}
}
