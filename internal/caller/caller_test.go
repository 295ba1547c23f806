package caller_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"golang.org/x/crypto/bcrypt"

	"github.com/vino-bmc/vino-bmc/auth"
	"github.com/vino-bmc/vino-bmc/internal/caller"
)

func TestRequire(t *testing.T) {
	const password = "correct horse"
	store, err := auth.New(auth.Options{Cost: bcrypt.MinCost})
	if err != nil {
		t.Fatal(err)
	}
	for _, a := range []auth.Account{
		{Name: "admin", Role: auth.Administrator},
		{Name: "operator", Role: auth.Operator},
		{Name: "limited", Role: auth.Administrator, Systems: []string{"one"}},
		{Name: "new", Role: auth.Administrator, PasswordChangeRequired: true},
	} {
		if _, err := store.Create(a, password); err != nil {
			t.Fatal(err)
		}
	}
	for name, want := range map[string]int{"admin": 200, "operator": 403, "limited": 403, "new": 403, "nobody": 401} {
		w := httptest.NewRecorder()
		r := httptest.NewRequest(http.MethodGet, "/", nil)
		r.SetBasicAuth(name, password)
		c, ok := caller.AdmitUnlimited(store, w, r, auth.ConfigureManager)
		denied := want == http.StatusUnauthorized
		if w.Code != want || ok != (want == http.StatusOK) || (c.Account == nil) != denied || (w.Header().Get("WWW-Authenticate") != "") != denied {
			t.Errorf("%s: got %d %v as %v, want %d", name, w.Code, w.Header(), c.Account, want)
		}
	}
}

func TestBasicCredentialsInEitherEncoding(t *testing.T) {
	store, err := auth.New(auth.Options{Credentials: []auth.Credential{{Name: "zoë", Password: "pässword"}}})
	if err != nil {
		t.Fatal(err)
	}
	for name, password := range map[string]string{"zoë": "pässword", "zo\xeb": "p\xe4ssword"} {
		r := httptest.NewRequest(http.MethodGet, "/", nil)
		r.SetBasicAuth(name, password)
		if _, err := caller.Identify(store, r); err != nil {
			t.Errorf("%q: %v", name, err)
		}
	}
}

func TestCrossOrigin(t *testing.T) {
	store, err := auth.New(auth.Options{})
	if err != nil {
		t.Fatal(err)
	}
	for request, want := range map[string]bool{
		"POST":                                false,
		"POST Origin=http://bmc.example:8000": false,
		"POST Origin=http://bmc.example:9000": true,
		"POST Origin=null":                    true,
		"GET Origin=http://other.example":     true,
		"POST Sec-Fetch-Site=same-site":       true,
		"GET Sec-Fetch-Site=cross-site":       true,
		"POST Sec-Fetch-Site=same-origin Origin=https://proxy.example": false,
		"GET Sec-Fetch-Site=cross-site Sec-Fetch-Dest=document":        false,
		"POST Sec-Fetch-Site=cross-site Sec-Fetch-Dest=document":       true,
	} {
		fields := strings.Fields(request)
		r := httptest.NewRequest(fields[0], "http://bmc.example:8000/", nil)
		for _, header := range fields[1:] {
			name, value, _ := strings.Cut(header, "=")
			r.Header.Set(name, value)
		}
		if got := caller.CheckOrigin(store, r) != nil; got != want {
			t.Errorf("%s: got %v", request, got)
		}
	}
}

func TestAnOpenServerAdmitsBrowsersOnlyUnderItsOwnNames(t *testing.T) {
	store, err := auth.New(auth.Options{Open: true, Hosts: []string{"Lab.example", "bmc.example:8000"}})
	if err != nil {
		t.Fatal(err)
	}
	for host, own := range map[string]bool{
		"127.0.0.1:8000": true, "[::1]:8000": true, "[::1]": true, "192.0.2.5": true, "LOCALHOST:8000": true,
		"lab.localhost": true, "lab.example.:8000": true, "bmc.example": true,
		"other.example:8000": false, "localhost.example": false, "127.0.0.1.example": false, "a.lab.example": false, "notlocalhost": false,
	} {
		for _, client := range []struct {
			browser bool
			header  http.Header
		}{
			{true, http.Header{"Origin": {"http://" + host}}},
			{true, http.Header{"Sec-Fetch-Site": {"same-origin"}, "Sec-Fetch-Mode": {"cors"}}},
			{true, http.Header{"User-Agent": {"Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0"}}},
			{true, http.Header{"User-Agent": {"curl/8.5.0"}, "Accept-Language": {""}}},
			{false, http.Header{}},
			{false, http.Header{"User-Agent": {"python-requests/2.32.3"}, "Accept-Encoding": {"gzip, deflate"}}},
			{false, http.Header{"User-Agent": {"Mozilla/5.0 (Windows NT; Windows NT 10.0; en-US) WindowsPowerShell/5.1.19041.1"}}},
			{false, http.Header{"User-Agent": {"node"}, "Accept-Language": {"*"}, "Sec-Fetch-Mode": {"cors"}}},
		} {
			err := caller.CheckOrigin(store, &http.Request{Method: http.MethodGet, Host: host, Header: client.header})
			if (err != nil) != (client.browser && !own) {
				t.Errorf("%s with %v: %v", host, client.header, err)
			}
		}
	}
}
