package web_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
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

func TestARefusalShowsWithItsReasonAndOutlastsAFlood(t *testing.T) {
	b := startBMC(t, options{})
	b.reset("On")
	wrongPassword := b.admin()
	wrongPassword.Password = "mistyped-s3cret"
	wrongPassword.Do(http.MethodGet, system0, "").Want(http.StatusUnauthorized)
	b.as("ReadOnly").Do(http.MethodPost, reset0, `{"ResetType":"On"}`).Want(http.StatusForbidden)
	b.as("Operator").Do(http.MethodPost, system0+"/Actions/Rest", `{}`).Want(http.StatusNotFound)
	b.as("Operator").Do(http.MethodPut, "/redfish/v1/Managers/sim-0", `{}`).Want(http.StatusMethodNotAllowed)
	b.as("tenant").Do(http.MethodGet, system0, "").Want(http.StatusNotFound)
	b.timeline("sim-0", total(6))

	shows := func(user string, reasons ...string) {
		t.Helper()
		body := string(b.as(user).Get(machines + "/sim-0/requests").Body)
		for _, reason := range reasons {
			if !strings.Contains(body, reason) || strings.Contains(body, "s3cret") {
				t.Errorf("%s wants %q, and reads %s", user, reason, body)
			}
		}
	}
	shows("ReadOnly", "the password is wrong", "Its role is ReadOnly", "does not take that method")

	const flood = 100
	for i := range flood {
		b.as("ReadOnly").Do(http.MethodPost, fmt.Sprint(system0, "/", i), "").Want(http.StatusNotFound)
	}
	list := b.timeline("sim-0", func(list []request) bool { return list[len(list)-1].Path == fmt.Sprint(system0, "/", flood-1) })
	if len(list) != 21 || list[0].Summary != "On" {
		t.Errorf("it keeps %v", list)
	}
	shows("Administrator", "the password is wrong", "Its role is ReadOnly", "does not take that method", "/Actions/Rest", "hidden from the account")
}

func TestTheLogTellsOfTasksAndBootsInPlainWords(t *testing.T) {
	b := startBMC(t, options{})
	images := httptest.NewServer(http.NotFoundHandler())
	defer images.Close()
	b.admin().Do(http.MethodPost, "/redfish/v1/UpdateService/Actions/UpdateService.SimpleUpdate",
		fmt.Sprintf(`{"ImageURI":"%s/bios.bin","Targets":["sim-0","sim-1"]}`, images.URL)).Want(http.StatusAccepted)
	log := func(user, name string) string {
		return string(b.as(user).Get("/redfish/v1/Systems/" + name + "/LogServices/EventLog/Entries").Body)
	}
	for _, name := range []string{"sim-0", "sim-1"} {
		b.eventually("the failure in the log of "+name, func() bool {
			return strings.Contains(log("ReadOnly", name), "a firmware update failed. "+images.URL+"/bios.bin could not be fetched")
		})
	}
	if seen := log("tenant", "sim-1"); strings.Contains(seen, "sim-0") {
		t.Errorf("a tenant learns of another's machine: %s", seen)
	}

	b.admin().Patch(system0, `{"Boot":{"BootSourceOverrideTarget":"Pxe","BootSourceOverrideEnabled":"Once"}}`)
	b.reset("On")
	b.eventually("the spent boot", func() bool { return strings.Contains(log("ReadOnly", "sim-0"), "the next boot follows the boot order") })
	if seen := log("ReadOnly", "sim-0"); !strings.Contains(seen, "the next boot is from the network") || strings.Contains(seen, "Disabled") {
		t.Errorf("the log is %s", seen)
	}
}
