package client_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/vino-bmc/vino-bmc/internal/client"
)

// mock is a BMC made of fixed documents. In them and in paths, ~ stands for /redfish/v1.
type mock struct {
	t   *testing.T
	url string

	mu        sync.Mutex
	documents map[string]string
	// quirk sees each request first, and returns a status to answer it itself.
	quirk    func(w http.Header, r *http.Request, body string) (status int, answer string)
	requests []string
}

func full(text string) string  { return strings.ReplaceAll(text, "~", "/redfish/v1") }
func short(text string) string { return strings.ReplaceAll(text, "/redfish/v1", "~") }

// collection lists links.
func collection(paths ...string) string {
	return `{"Members": [{"@odata.id": "` + strings.Join(paths, `"}, {"@odata.id": "`) + `"}]}`
}

// refusal is an error with one message.
func refusal(id, text string) string {
	return fmt.Sprintf(`{"error": {"code": "Base.1.0.GeneralError", "message": "See ExtendedInfo.",
		"@Message.ExtendedInfo": [{"MessageId": %q, "Message": %q}]}}`, id, text)
}

func newMock(t *testing.T, documents map[string]string) *mock {
	m := &mock{t: t, documents: documents}
	if documents["~"] == "" {
		documents["~"] = `{"Id": "Root", "Links": {"Sessions": {"@odata.id": "~/Sessions"}}}`
	}
	server := httptest.NewServer(m)
	t.Cleanup(server.Close)
	m.url = server.URL
	return m
}

func (m *mock) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	m.mu.Lock()
	defer m.mu.Unlock()
	r.URL.Path = short(strings.TrimRight(r.URL.Path, "/"))
	m.requests = append(m.requests, strings.TrimSpace(fmt.Sprint(r.Method, " ", r.URL.Path, " ", r.URL.RawQuery, string(body))))
	var status int
	var answer string
	if m.quirk != nil {
		status, answer = m.quirk(w.Header(), r, string(body))
	}
	if status == 0 {
		if status, answer = http.StatusOK, m.documents[r.URL.Path]; r.Method != http.MethodGet {
			status, answer = http.StatusNoContent, ""
		} else if answer == "" {
			status = http.StatusNotFound
		}
	}
	w.WriteHeader(status)
	fmt.Fprint(w, full(answer))
}

// edit changes a document, from within a quirk.
func (m *mock) edit(path, from, to string) {
	m.documents[path] = strings.Replace(m.documents[path], from, to, 1)
}

// wantWrites compares the requests other than GET since the last call.
func (m *mock) wantWrites(want ...string) {
	m.t.Helper()
	m.mu.Lock()
	defer m.mu.Unlock()
	got := slices.DeleteFunc(m.requests, func(r string) bool { return strings.HasPrefix(r, "GET ") })
	if m.requests = nil; !slices.Equal(got, want) {
		m.t.Errorf("the writes were\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func (m *mock) connect() *client.Client {
	m.t.Helper()
	e := must(client.ParseAddress(m.url))
	e.User, e.Password = "root", "secret"
	c := must(client.Connect(m.t.Context(), e))
	m.t.Cleanup(c.Close)
	return c
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func known[T any](v T, ok bool) T {
	if !ok {
		panic("unknown word")
	}
	return v
}

func power(word string) client.PowerAction { return known(client.ParsePowerAction(word)) }
func once(word string) client.Boot         { return known(client.ParseBootTarget(word, false)) }

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got the error %v, want one with %q", err, text)
	}
}
