package web_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/vino-bmc/vino-bmc/auth"
)

var (
	machinePaths = []string{machines + "/sim-0/requests", machines + "/sim-0/screen", machines + "/sim-0/console"}
	apiPaths     = append([]string{"/ui/api/user", "/ui/api/answers/a", machines}, machinePaths...)
)

func TestOnlyThePageIsPublic(t *testing.T) {
	b := startBMC(t, options{})
	must(b.accounts.Create(auth.Account{Name: "new", Role: auth.Administrator, PasswordChangeRequired: true}, password))
	b.as("").Get("/ui/")
	for _, path := range apiPaths {
		refusal := b.as("").Do(http.MethodGet, path, "", "X-Requested-With", "dashboard").Want(http.StatusUnauthorized)
		if challenge := refusal.Header.Get("WWW-Authenticate"); strings.Contains(challenge, "Basic") {
			t.Errorf("%s would open the browser's password dialog: %s", path, challenge)
		}
		b.as("new").Do(http.MethodGet, path, "").Want(http.StatusForbidden)
	}
}

func TestThePageLearnsWhatARoleMayDo(t *testing.T) {
	b := startBMC(t, options{})
	b.as("ReadOnly").Get("/ui/api/user").Has("operates", "false", "mountsMedia", "false", "anonymous", "false")
	b.as("Operator").Get("/ui/api/user").Has("operates", "true", "mountsMedia", "false")
	b.as("tenant").Get("/ui/api/user").Has("operates", "true", "mountsMedia", "true", "name", "tenant", "role", "Administrator")
	startBMC(t, options{open: true}).as("").Get("/ui/api/user").Has("mountsMedia", "true", "anonymous", "true")
}

func TestALimitedAccountLearnsNothingOfOtherMachines(t *testing.T) {
	b := startBMC(t, options{})
	b.reset("On")
	tenant := b.as("tenant")
	first := b.update("tenant", "")
	b.reset("ForceOff")
	if next := b.update("tenant", first.Cursor); first.names() != "sim-1" || next.names() != "" || next.Count != 1 {
		t.Errorf("it got %+v, and then %+v", first, next)
	}
	for _, path := range machinePaths {
		hidden := tenant.Do(http.MethodGet, path, "").Want(http.StatusNotFound)
		absent := tenant.Do(http.MethodGet, strings.Replace(path, "sim-0", "sim-9", 1), "").Want(http.StatusNotFound)
		if strings.Replace(string(absent.Body), "sim-9", "sim-0", 1) != string(hidden.Body) {
			t.Errorf("%q tells a hidden machine from an absent one, %q", hidden.Body, absent.Body)
		}
	}
}

func TestAPageOfAnotherOriginGetsNothing(t *testing.T) {
	for _, open := range []bool{false, true} {
		b := startBMC(t, options{open: open})
		for _, header := range [][]string{
			{"Origin", "http://other.example"},
			{"Origin", "http://127.0.0.1:1"},
			{"Origin", "null"},
			{"Sec-Fetch-Site", "cross-site"},
			{"Sec-Fetch-Site", "same-site"},
		} {
			for _, path := range apiPaths {
				b.admin().Do(http.MethodGet, path, "", header...).Want(http.StatusForbidden)
			}
			for _, path := range []string{reset0, relay + reset0} {
				b.admin().Do(http.MethodPost, path, `{"ResetType":"On"}`, header...).Want(http.StatusForbidden)
			}
			if _, status := b.dial("Administrator", http.Header{header[0]: {header[1]}}); status != http.StatusForbidden {
				t.Errorf("a console with %v got %d", header, status)
			}
		}
		b.admin().Get(system0).Has("PowerState", "Off")
		if _, status := b.dial("Administrator", http.Header{"Origin": {b.url}}); status != http.StatusSwitchingProtocols {
			t.Errorf("the page's own console got %d", status)
		}
	}
}

func TestOnlyThoseWhoMayInsertReadASignature(t *testing.T) {
	b := startBMC(t, options{})
	images := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(make([]byte, 4096)) }))
	defer images.Close()
	b.admin().Post(system0+"/VirtualMedia/Cd/Actions/VirtualMedia.InsertMedia", `{"Image":"`+images.URL+`/a.iso?sig=s3cret"}`)
	for user, want := range map[string]bool{"ReadOnly": false, "Operator": false, "Administrator": true} {
		seen := string(b.as(user).Get(machines).Body) + string(b.as(user).Get(machines+"/sim-0/requests").Body)
		if !strings.Contains(seen, "/a.iso") || strings.Contains(seen, "s3cret") != want {
			t.Errorf("%s reads %s", user, seen)
		}
	}
}
