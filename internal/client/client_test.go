package client_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/vino-bmc/vino-bmc/internal/client"
)

func labels(systems []client.System) (all string) {
	for _, s := range systems {
		all += s.Label() + " "
	}
	return strings.TrimSpace(all)
}

const expandingRoot = `{"ProtocolFeaturesSupported": {"ExpandQuery": {"NoLinks": true}}}`

func TestListFollowsPagesAndOutlivesABadMember(t *testing.T) {
	m := newMock(t, map[string]string{
		"~": expandingRoot,
		"~/Systems": `{"Members": [{"@odata.id": "~/Systems/a", "Id": "a", "PowerState": "On"}, {"@odata.id": "~/Systems/gone"}],
			"Members@odata.nextLink": "~/More"}`,
		"~/More":           `{"Members": [{"@odata.id": "~/Systems/broken"}, {"@odata.id": "~/Systems/b"}], "Members@odata.nextLink": "~/More"}`,
		"~/Systems/broken": `<html>`,
		"~/Systems/b":      `{"Id": "b"}`,
	})
	systems, err := m.connect().Systems(nil)
	if wantError(t, err, "/Systems/broken is not a Redfish resource"); labels(systems) != "a b" {
		t.Errorf("got %s", labels(systems))
	}
}

func TestExpandThatIsOfferedButRefused(t *testing.T) {
	m := newMock(t, map[string]string{"~": expandingRoot, "~/Systems": collection("~/Systems/a"), "~/Systems/a": `{"Id": "a"}`})
	m.quirk = func(_ http.Header, r *http.Request, _ string) (int, string) {
		if r.URL.RawQuery != "" {
			return http.StatusNotImplemented, ""
		}
		return 0, ""
	}
	if got := labels(must(m.connect().Systems(nil))); got != "a" {
		t.Errorf("got %s", got)
	}
}

func TestNames(t *testing.T) {
	documents := map[string]string{"~/Systems": collection("~/Systems/0", "~/Systems/1", "~/Systems/2", "~/Systems/3")}
	for i, name := range []string{"node", "Node", "a/b c?", "Twin"} {
		documents[fmt.Sprint("~/Systems/", i)] = fmt.Sprintf(`{"Id": "%d", "Name": %q}`, i, name)
	}
	c := newMock(t, documents).connect()
	for name, want := range map[string]string{"Node": "Node", "a/b c?": "a/b c?", "twin": "Twin", "0": "node"} {
		if got := labels(must(c.Systems([]string{name}))); got != want {
			t.Errorf("%q found %q", name, got)
		}
	}
	for name, want := range map[string]error{"NODE": client.ErrAmbiguous, "": client.ErrNotFound, "..": client.ErrNotFound, "9": client.ErrNotFound} {
		if found, err := c.Systems([]string{"0", name}); !errors.Is(err, want) || found != nil {
			t.Errorf("%q: got %v, %v", name, found, err)
		}
	}
}

func TestWrongPasswordIsTriedOnce(t *testing.T) {
	m := newMock(t, map[string]string{})
	m.quirk = func(h http.Header, r *http.Request, _ string) (int, string) {
		if r.URL.Path == "~" {
			return 0, ""
		}
		h.Set("WWW-Authenticate", `Basic realm="bmc"`)
		return http.StatusUnauthorized, "\x1b[2Jdenied"
	}
	_, err := m.connect().Systems([]string{"1"})
	if wantError(t, err, `401 Unauthorized: \x1b[2Jdenied`); !errors.Is(err, client.ErrDenied) || len(m.requests) != 2 {
		t.Errorf("got %v after %q", err, m.requests)
	}
}

func TestCredentialsStayWithTheEndpoint(t *testing.T) {
	other := newMock(t, map[string]string{})
	m := newMock(t, map[string]string{"~/Systems": collection(other.url + "~/Systems/a"), "~/Systems/a": `{"Id": "a",
		"Actions": {"#ComputerSystem.Reset": {"target": "~/Reset"}}}`})
	m.quirk = func(h http.Header, r *http.Request, _ string) (int, string) {
		switch r.URL.Path {
		case "~/Systems/moved":
			h.Set("Location", other.url)
			return http.StatusTemporaryRedirect, ""
		case "~/Reset":
			h.Set("Location", "/redfish/v1/")
			return http.StatusFound, ""
		}
		return 0, ""
	}
	c := m.connect()
	_, err := c.Power(must(c.Systems(nil)), power("on"), false)
	wantError(t, err, "302 Found") // Following it would turn the POST into a GET.
	_, err = c.Systems([]string{"moved"})
	if wantError(t, err, "pointed to another address"); len(other.requests) > 0 {
		t.Errorf("the other server got %q", other.requests)
	}
}

func TestBehindAProxyWithAPrefix(t *testing.T) {
	m := newMock(t, map[string]string{"~/Systems": collection("~/Systems/a", "/rack~/Systems/b"), "~/Systems/a": `{"Id": "a"}`, "~/Systems/b": `{"Id": "b"}`})
	proxy := httptest.NewServer(http.StripPrefix("/rack", m))
	defer proxy.Close()
	m.url = proxy.URL + "/rack/redfish/v1/"
	if got := labels(must(m.connect().Systems(nil))); got != "a b" {
		t.Errorf("got %s", got)
	}
}

func TestWaitEndsWithTheContext(t *testing.T) {
	m := newMock(t, map[string]string{"~/Systems/a": `{"Id": "a", "PowerState": "PoweringOn", "Actions": {"#ComputerSystem.Reset": {"target": "~/Reset"}}}`})
	ctx, cancel := context.WithCancelCause(t.Context())
	late := errors.New("too late")
	m.quirk = func(http.Header, *http.Request, string) (int, string) {
		if len(m.requests) == 5 {
			cancel(late)
		}
		return 0, ""
	}
	c := must(client.Connect(ctx, must(client.ParseAddress(m.url))))
	_, err := c.Power(must(c.Systems([]string{"a"})), power("on"), true)
	if wantError(t, err, "the power is still PoweringOn, not On"); !errors.Is(err, late) {
		t.Errorf("%v lacks its cause", err)
	}
}

var addresses = map[string]string{
	"bmc.example":                                               "https://bmc.example ",
	"http://[::1]:8000/redfish/v1/":                             "http://[::1]:8000 ",
	"redfish://bmc.example/redfish/v1/Systems/1":                "https://bmc.example /redfish/v1/Systems/1",
	"idrac-virtualmedia+http://bmc.example/redfish/v1/Systems/": "http://bmc.example ",
	"https://u:p@bmc.example/rack/redfish/v1/Systems/a%20b/":    "https://bmc.example/rack /redfish/v1/Systems/a%20b",
	"ipmi://bmc.example":                                        "",
	"https://u:hush@bmc.example:port":                           "",
	"":                                                          "",
}

func TestParseAddress(t *testing.T) {
	for address, want := range addresses {
		switch e, err := client.ParseAddress(address); {
		case err != nil && (want != "" || strings.Contains(err.Error(), "hush")):
			t.Errorf("%q: %v", address, err)
		case err == nil && e.URL.String()+" "+e.System != want:
			t.Errorf("%q: got %s %s", address, e.URL, e.System)
		}
	}
}

func FuzzParseAddress(f *testing.F) {
	for address := range addresses {
		f.Add(address)
	}
	f.Fuzz(func(t *testing.T, address string) {
		if e, err := client.ParseAddress(address); err == nil && (e.URL.User != nil || e.URL.Host == "" || !strings.HasPrefix(e.URL.Scheme, "http")) {
			t.Errorf("%q gives %s", address, e.URL)
		}
	})
}
