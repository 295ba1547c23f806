package web_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
)

type request struct {
	Method, Path, Summary, User, Client string
	Status, Count                       int
}

// timeline waits until the list is ready, since a request is noted after its answer.
func (b *bmc) timeline(name string, ready func([]request) bool) (list []request) {
	b.t.Helper()
	b.eventually("the timeline of "+name, func() bool {
		list = decode[[]request](b.as("ReadOnly").Get(machines + "/" + name + "/requests"))
		return ready(list)
	})
	return list
}

func total(want int) func([]request) bool {
	return func(list []request) bool {
		n := 0
		for _, r := range list {
			n += r.Count
		}
		return n >= want
	}
}

func TestATimelineTellsWhoAskedWhat(t *testing.T) {
	b := startBMC(t, options{})
	const ironic = "python-requests/2.31"
	operator := b.as("Operator")
	operator.Do(http.MethodGet, system0, "", "User-Agent", ironic)
	operator.Do(http.MethodGet, system0, "", "X-Requested-With", "dashboard")
	b.as("ReadOnly").Do(http.MethodPost, reset0, `{"ResetType":"On"}`)
	b.as("stranger").Do(http.MethodPost, reset0, `{"ResetType":"On"}`)
	operator.Do(http.MethodPost, reset0, `{"ResetType":"Nmi"}`, "User-Agent", ironic)
	operator.Do(http.MethodPost, reset0, `{"ResetType":"On"}`, "X-Requested-With", "dashboard")
	operator.Do(http.MethodGet, system0, "", "User-Agent", ironic)

	want := []request{
		{"POST", reset0, "Nmi", "Operator", ironic, http.StatusConflict, 1},
		{"POST", reset0, "On", "Operator", "dashboard", http.StatusNoContent, 1},
		{"GET", system0, "", "Operator", ironic, http.StatusOK, 2},
	}
	if diff := cmp.Diff(want, b.timeline("sim-0", total(4))); diff != "" {
		t.Error(diff)
	}
	if other := b.timeline("sim-1", total(0)); len(other) > 0 {
		t.Errorf("sim-1 has %v", other)
	}
}

func TestATimelineIsBoundedAndReadsNeverPushOutAWrite(t *testing.T) {
	b := startBMC(t, options{})
	for range 60 {
		b.reset("ForceOff")
	}
	const readers = 40
	for i := range readers {
		b.admin().Do(http.MethodGet, system0, "", "User-Agent", fmt.Sprint(i, " ", strings.Repeat("é", 5000)))
	}
	methods := map[string]int{}
	for _, r := range b.timeline("sim-0", func(list []request) bool { return strings.HasPrefix(list[len(list)-1].Client, fmt.Sprint(readers-1)) }) {
		methods[r.Method]++
		if len(r.Client) > 400 || strings.ContainsRune(r.Client, utf8.RuneError) {
			t.Errorf("a client is called %q", r.Client)
		}
	}
	if methods["POST"] != 50 || methods["GET"] != 16 {
		t.Errorf("it keeps %v", methods)
	}
}

func TestOnlyItsSenderAndAdministratorsSeeWhatARefusalQuotes(t *testing.T) {
	b := startBMC(t, options{})
	b.as("Operator").Do(http.MethodPatch, system0, `{"Boot":{"BootSourceOverrideTarget":"http://images.example/a?signature=s3cret"}}`)
	b.timeline("sim-0", total(1))
	for user, want := range map[string]bool{"Administrator": true, "Operator": true, "ReadOnly": false} {
		list := decode[[]struct{ Message string }](b.as(user).Get(machines + "/sim-0/requests"))
		if strings.Contains(list[0].Message, "s3cret") != want {
			t.Errorf("%s sees %q", user, list[0].Message)
		}
	}
}
