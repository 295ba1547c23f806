package redfishtest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"
)

// Plain is the client for requests that need no validation. Tests avoid
// [http.DefaultTransport]: closing any httptest server closes its idle
// connections, and so can fail a parallel test that is just getting its answer.
var Plain = &http.Client{Transport: &http.Transport{}}

// Client talks to a Redfish service, and validates all that it receives.
type Client struct {
	T testing.TB
	// URL is the service's scheme and address, without a path.
	URL string
	// User and Password are sent with Basic authentication, unless User is empty.
	User, Password string
	// Next carries the requests. Nil means the transport of [Plain].
	Next http.RoundTripper
	// Unchecked turns validation off, for a BMC that departs from the schemas.
	Unchecked bool
}

// HTTP returns a validating client that follows no redirect.
func (c Client) HTTP() *http.Client {
	if c.Unchecked {
		return &http.Client{Transport: cmp.Or(c.Next, Plain.Transport)}
	}
	return &http.Client{
		Transport:     Transport(c.T, c.Next),
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// Response is an answer that has been read whole.
type Response struct {
	Status int
	Header http.Header
	Body   []byte

	t       testing.TB
	request string
}

// Do sends a request. Headers are pairs of a name and a value, and an empty
// value removes the header. It may be called from any goroutine.
func (c Client) Do(method, path, body string, headers ...string) Response {
	c.T.Helper()
	out := Response{t: c.T, request: fmt.Sprintf("%s %s %.200s", method, path, body)}
	req, err := http.NewRequestWithContext(c.T.Context(), method, c.URL+path, strings.NewReader(body))
	if err != nil {
		c.T.Error(err)
		return out
	}
	if body != "" {
		req.Header.Set("Content-Type", "application/json")
	}
	if c.User != "" {
		req.SetBasicAuth(c.User, c.Password)
	}
	for i := 0; i < len(headers); i += 2 {
		if req.Header.Set(headers[i], headers[i+1]); headers[i+1] == "" {
			req.Header.Del(headers[i])
		}
	}
	resp, err := c.HTTP().Do(req)
	if err == nil {
		defer resp.Body.Close()
		out.Status, out.Header = resp.StatusCode, resp.Header
		out.Body, err = io.ReadAll(resp.Body)
	}
	if err != nil {
		c.T.Errorf("%s: %v", out.request, err)
	}
	return out
}

// Get reads a resource, which must be there.
func (c Client) Get(path string) Response {
	c.T.Helper()
	return c.Do(http.MethodGet, path, "").Want(http.StatusOK)
}

// Patch changes a resource, which must answer 204.
func (c Client) Patch(path, body string) {
	c.T.Helper()
	c.Do(http.MethodPatch, path, body).Want(http.StatusNoContent)
}

// Post invokes an action, which must answer 204.
func (c Client) Post(path, body string) {
	c.T.Helper()
	c.Do(http.MethodPost, path, body).Want(http.StatusNoContent)
}

// Want ends the test unless the response has this status.
func (r Response) Want(status int) Response {
	r.t.Helper()
	if r.Status != status {
		r.t.Fatalf("%s: status %d, want %d: %s", r.request, r.Status, status, r.Body)
	}
	return r
}

// Refused fails the test unless the response has this status, and its first
// message this id, such as "PropertyUnknown".
func (r Response) Refused(status int, id string) Response {
	r.t.Helper()
	if r.Status != status || !strings.HasSuffix(r.Text("error/@Message.ExtendedInfo/0/MessageId"), "."+id) {
		r.t.Errorf("%s: want %d %s, got %d: %s", r.request, status, id, r.Status, r.Body)
	}
	return r
}

// Has fails the test unless each path has the [Response.Text] that follows it.
func (r Response) Has(pathsAndTexts ...string) Response {
	r.t.Helper()
	for i := 0; i < len(pathsAndTexts); i += 2 {
		if got := r.Text(pathsAndTexts[i]); got != pathsAndTexts[i+1] {
			r.t.Errorf("%s: %s is %s, want %s", r.request, pathsAndTexts[i], got, pathsAndTexts[i+1])
		}
	}
	return r
}

// Absent is the text of a value that is not there.
const Absent = "(absent)"

// Text returns the value at a path such as "Links/ManagedBy/0/@odata.id": a
// string as it is, and anything else as JSON.
func (r Response) Text(path string) string {
	v, ok := lookup(r.value(), path)
	if !ok {
		return Absent
	}
	if s, isString := v.(string); isString {
		return s
	}
	text, _ := json.Marshal(v) // it came from JSON
	return string(text)
}

// Members returns the URIs of a collection's members.
func (r Response) Members() []string {
	var uris []string
	members, _ := lookup(r.value(), "Members")
	list, _ := members.([]any)
	for _, m := range list {
		uris = append(uris, textAt(m, "@odata.id"))
	}
	return uris
}

func (r Response) value() (v any) {
	dec := json.NewDecoder(bytes.NewReader(r.Body))
	dec.UseNumber()
	_ = dec.Decode(&v) // in a body that is not JSON, everything is absent
	return v
}

func lookup(v any, path string) (_ any, ok bool) {
	for step := range strings.SplitSeq(path, "/") {
		if list, isList := v.([]any); isList {
			i, err := strconv.Atoi(step)
			if err != nil || i >= len(list) {
				return nil, false
			}
			v = list[i]
			continue
		}
		object, _ := v.(map[string]any)
		if v, ok = object[step]; !ok {
			return nil, false
		}
	}
	return v, true
}

func textAt(v any, path string) string {
	found, _ := lookup(v, path)
	s, _ := found.(string)
	return s
}
