package redfish_test

import (
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/vino-bmc/vino-bmc/auth"
	"github.com/vino-bmc/vino-bmc/redfish"
)

func TestSessionLifecycle(t *testing.T) {
	g := startGuarded(t, redfish.Options{})
	g.as("").Get("/redfish/v1/").Has("Links/Sessions/@odata.id", sessionsURI)
	g.Get("/redfish/v1/SessionService").Has("Sessions/@odata.id", sessionsURI)
	g.Get(sessionsURI).Has("Members@odata.count", "0") // Basic needs no session

	resp := g.as("").Do(http.MethodPost, sessionsURI+"/Members", `{"UserName":"admin","Password":"`+accountPassword+`","Context":"ci"}`)
	uri, token := resp.Header.Get("Location"), resp.Header.Get("X-Auth-Token")
	resp.Want(http.StatusCreated).Has("@odata.id", uri, "UserName", "admin", "Password", "null", "Context", "ci", "ClientOriginIPAddress", "127.0.0.1")
	if len(token) < 26 || strings.Contains(string(resp.Body), token) {
		t.Errorf("token %q came with body %s", token, resp.Body)
	}
	second, _ := g.login("admin")
	g.as("").Do(http.MethodGet, g.system[0], "", "X-Auth-Token", token).Want(http.StatusOK)
	g.as("").Do(http.MethodDelete, uri, "", "X-Auth-Token", token).Want(http.StatusNoContent)
	g.as("").Do(http.MethodGet, g.system[0], "", "X-Auth-Token", token).Want(http.StatusUnauthorized)
	g.Get(sessionsURI).Has("Members@odata.count", "1", "Members/0/@odata.id", second)
}

func TestFailedLoginGivesNothingAway(t *testing.T) {
	g := startGuarded(t, redfish.Options{})
	wrong := g.tryLogin("admin", "s3cret").Refused(http.StatusUnauthorized, "NoValidSession")
	unknown := g.tryLogin("nobody", "s3cret")
	mistyped := g.as("").Do(http.MethodPost, sessionsURI, `{"UserName":"admin","Password":["s3cret"]}`).Want(http.StatusBadRequest)
	if string(wrong.Body) != string(unknown.Body) || strings.Contains(string(wrong.Body)+string(mistyped.Body), "s3cret") || wrong.Header.Get("X-Auth-Token") != "" {
		t.Errorf("got %s, %s and %s", wrong.Body, unknown.Body, mistyped.Body)
	}
	if common := "password"; strings.Contains(string(g.tryLogin("admin", common).Body), common) {
		t.Errorf("the refusal of %q holds that word", common)
	}
	g.as("").Do(http.MethodPost, sessionsURI, `{"UserName":"admin"}`).Refused(http.StatusBadRequest, "PropertyMissing")
	g.tryLogin("admin", strings.Repeat("x", 20_000)).Refused(http.StatusRequestEntityTooLarge, "PayloadTooLarge")
}

func TestUsersEndTheirOwnSessions(t *testing.T) {
	g := startGuarded(t, redfish.Options{})
	g.addAccount("reader", "ReadOnly", "")
	g.login("admin")
	own, token := g.login("reader")
	g.Do(http.MethodGet, sessionsURI, "", token...).Has("Members@odata.count", "1", "Members/0/@odata.id", own)
	g.Do(http.MethodDelete, own, "", token...).Want(http.StatusNoContent)
}

func TestAnyLoginSucceedsWithoutAuthentication(t *testing.T) {
	open, err := auth.New(auth.Options{Open: true})
	succeed(t, err)
	g := startGuarded(t, redfish.Options{Auth: open, Profile: redfish.Profile{Features: redfish.FeaturesMinimum}})
	g.as("").Do(http.MethodPost, sessionsURI, `{"UserName":null,"Password":null}`).Want(http.StatusCreated)
	_, token := g.login("whoever")
	g.Do(http.MethodGet, g.system[0], "", token...).Want(http.StatusOK)
	open.ExpireSessions()
	g.Do(http.MethodGet, g.system[0], "", token...).Want(http.StatusUnauthorized)
}

func TestLoginsPastTheLimitLogNobodyOut(t *testing.T) {
	g := startGuarded(t, redfish.Options{})
	_, token := g.login("admin")
	statuses := make([]int, 40)
	var flood sync.WaitGroup
	for i := range statuses {
		flood.Go(func() { statuses[i] = g.tryLogin("admin", accountPassword).Status })
	}
	flood.Wait()
	slices.Sort(statuses)
	if want := slices.Concat(slices.Repeat([]int{201}, 29), slices.Repeat([]int{503}, 11)); !slices.Equal(statuses, want) {
		t.Errorf("got %v, want %v", statuses, want)
	}
	g.tryLogin("admin", accountPassword).Refused(http.StatusServiceUnavailable, "SessionLimitExceeded")
	g.Do(http.MethodGet, g.system[0], "", token...).Want(http.StatusOK)
}

func TestSessionTimeout(t *testing.T) {
	g, uri := startGuarded(t, redfish.Options{}), "/redfish/v1/SessionService"
	g.Do(http.MethodPatch, uri, `{"SessionTimeout":29}`).Refused(http.StatusBadRequest, "PropertyValueOutOfRange")
	g.Do(http.MethodPatch, uri, `{"SessionTimeout":60,"Bogus":1}`).Refused(http.StatusBadRequest, "PropertyUnknown")
	g.Get(uri).Has("SessionTimeout", "1800")
	g.Patch(uri, `{"SessionTimeout":60}`)
	g.Get(uri).Has("SessionTimeout", "60")
}
