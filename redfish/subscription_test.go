package redfish_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/vino-bmc/vino-bmc/redfish"
	"github.com/vino-bmc/vino-bmc/vm"
)

// startDestination receives events. answer, unless nil, chooses each status.
func startDestination(t *testing.T, answer func() int) (url string, _ inbox) {
	in := newInbox(t)
	srv := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, err := io.ReadAll(r.Body); err == nil {
			in.put(body, r.Header)
		}
		if answer != nil {
			w.WriteHeader(answer())
		}
	}))
	t.Cleanup(srv.Close)
	return srv.URL, in
}

func TestSubscriptionAsIronicMakesIt(t *testing.T) {
	opts := redfish.Options{StateDir: t.TempDir()}
	g := startGuarded(t, opts)
	destination, posted := startDestination(t, nil)
	uri := createAt(g.Client, subscriptionsURI, `{"Destination":"`+destination+`/in?key=s3cret","Protocol":"Redfish",
		"Context":"lab","EventTypes":["Alert"],"HttpHeaders":[{"X-Key":"s3cret"}]}`)

	g.stop()
	g = startGuarded(t, opts)
	g.Get(subscriptionsURI+"/"+path.Base(uri)).Has("Destination", destination+"/in?key=s3cret", "Protocol", "Redfish",
		"Context", "lab", "EventTypes", `["Alert"]`, "HttpHeaders", "[]")
	g.addAccount("reader", "ReadOnly", "")
	g.as("reader").Get(uri).Has("Destination", destination)

	g.Patch(uri, `{"Context":"renamed"}`)
	g.power(0, vm.ActionOn)
	if e := posted.want("ResourcePoweredOn", g.system[0]); e.Context != "renamed" || e.header.Get("X-Key") != "s3cret" {
		t.Errorf("got context %q and headers %v", e.Context, e.header)
	}
	g.Do(http.MethodDelete, uri, "").Want(http.StatusNoContent)
	g.stop()
	startGuarded(t, opts).Get(subscriptionsURI).Has("Members@odata.count", "0")
}

// No event is raised here, so nothing is contacted even if a refusal fails.
func TestBadSubscriptions(t *testing.T) {
	g := startGuarded(t, redfish.Options{})
	const good = `"Destination":"http://127.0.0.1/",`
	for members, id := range map[string]string{
		`"Protocol":"Redfish"`:                                                    "PropertyMissing",
		`"Destination":"file:///etc/hostname"`:                                    "PropertyValueFormatError",
		`"Destination":"http://[fe80::1%25lo]/"`:                                  "PropertyValueFormatError",
		good + `"Protocol":"FTP"`:                                                 "PropertyValueNotInList",
		good + `"RegistryPrefixes":["Other"]`:                                     "PropertyValueNotInList",
		good + `"HttpHeaders":[{"A":"s3cret\r\nB: c"}]`:                           "PropertyValueFormatError",
		good + `"HttpHeaders":["A: s3cret"]`:                                      "PropertyValueTypeError",
		good + `"OriginResources":[{"@odata.id":"/redfish/v1/eventservice/sse"}]`: "PropertyValueNotInList",
		good + `"Context":"` + strings.Repeat("x", 2000) + `"`:                    "StringValueTooLong",
	} {
		if resp := g.Do(http.MethodPost, subscriptionsURI, "{"+members+"}").Refused(http.StatusBadRequest, id); strings.Contains(string(resp.Body), "s3cret") {
			t.Errorf("a header came back: %s", resp.Body)
		}
	}
	g.Get(subscriptionsURI).Has("Members@odata.count", "0")
}

func TestSubscriptionFilters(t *testing.T) {
	g := startGuarded(t, redfish.Options{Profile: redfish.Profile{SkipFirmwareDownload: true}})
	subscribe := func(filter string) inbox {
		destination, posted := startDestination(t, nil)
		createAt(g.Client, subscriptionsURI, `{"Destination":"`+destination+`",`+filter+`}`)
		return posted
	}
	byOrigin := subscribe(`"OriginResources":[{"@odata.id":"/redfish/v1/Systems/sim-1"}]`)
	byMessage := subscribe(`"MessageIds":["ResourceEvent.1.0.ResourcePoweredOff"]`)
	byType := subscribe(`"EventTypes":["ResourceUpdated"]`)
	ofTasks := []inbox{
		subscribe(`"RegistryPrefixes":["TaskEvent"]`),
		subscribe(`"ResourceTypes":["Task"]`),
		subscribe(`"OriginResources":[{"@odata.id":"/redfish/v1/TaskService"}],"SubordinateResources":true`),
	}
	g.power(0, vm.ActionOn)
	g.power(1, vm.ActionOn)
	g.power(0, vm.ActionForceOff)
	task := tasksURI + "/" + path.Base(g.updateFirmware("bmc.bin", g.system[0]))
	byOrigin.want("ResourcePoweredOn", g.system[1])
	byMessage.want("ResourcePoweredOff", g.system[0])
	byType.want("ResourceChanged", g.system[0])
	for _, posted := range ofTasks {
		posted.want("TaskStarted", task)
		posted.want("TaskCompletedOK", task)
	}
}

func TestRetries(t *testing.T) {
	t.Parallel()
	g := startGuarded(t, redfish.Options{})
	g.Do(http.MethodPatch, eventServiceURI, `{"DeliveryRetryIntervalSeconds":0}`).Refused(http.StatusBadRequest, "PropertyValueOutOfRange")
	g.Patch(eventServiceURI, `{"DeliveryRetryAttempts":1,"DeliveryRetryIntervalSeconds":1}`)
	subscribe := func(policy string, status int, failures int32) inbox {
		var attempts atomic.Int32
		destination, posted := startDestination(t, func() int {
			if attempts.Add(1) <= failures {
				return status
			}
			return http.StatusOK
		})
		createAt(g.Client, subscriptionsURI, `{"Destination":"`+destination+`","DeliveryRetryPolicy":"`+policy+`"}`)
		return posted
	}
	attempts := map[inbox]string{
		subscribe("RetryForever", http.StatusServiceUnavailable, 2):          "aaab",
		subscribe("RetryForever", http.StatusBadRequest, 2):                  "aab",
		subscribe("TerminateAfterRetries", http.StatusServiceUnavailable, 1): "aab",
		subscribe("TerminateAfterRetries", http.StatusServiceUnavailable, 2): "aa",
	}
	g.testEvent("a")
	g.testEvent("b")
	for posted, want := range attempts {
		for i, text := range want {
			if got := posted.want("TestMessage", "").Events[0].Message; got != string(text) {
				t.Errorf("attempt %d of %q carried %q", i, want, got)
			}
		}
	}
	g.poll("one subscription to be terminated", func() bool { return len(g.Get(subscriptionsURI).Members()) == 3 })
}

func TestStuckSubscriberDelaysNobodyAndLosesTheOldest(t *testing.T) {
	t.Parallel()
	g := startGuarded(t, redfish.Options{})
	release := make(chan struct{})
	destination, stuck := startDestination(t, func() int {
		select {
		case <-release:
		case <-t.Context().Done():
		}
		return http.StatusOK
	})
	g.Patch(eventServiceURI, `{"DeliveryRetryIntervalSeconds":1}`)
	createAt(g.Client, subscriptionsURI, `{"Destination":"`+destination+`","DeliveryRetryPolicy":"RetryForever"}`)
	stream, _ := openStream(g.Client)
	g.testEvent("first")
	stuck.want("TestMessage", "")
	stream.want("TestMessage", "")
	for i := range 1024 + 5 {
		g.testEvent(fmt.Sprint(i))
		stream.want("TestMessage", "")
	}
	close(release)
	notice, _ := stuck.next()
	for notice.Events[0].Message == "first" { // On a slow machine its delivery times out, and is repeated.
		notice, _ = stuck.next()
	}
	if id := notice.Events[0].MessageID; !strings.HasSuffix(id, ".EventBufferExceeded") {
		t.Fatalf("got %s, want the notice of lost events", id)
	}
	if got := stuck.want("TestMessage", "").Events[0].Message; got != "5" {
		t.Errorf("the oldest event left is %s, want 5", got)
	}
}

func TestSubscriptionsAreBoundedAndGoWithTheirAccount(t *testing.T) {
	g := startGuarded(t, redfish.Options{})
	account := g.addAccount("eve", "Operator", "")
	destination, _ := startDestination(t, nil)
	body := `{"Destination":"` + destination + `"}`
	var last string
	for range 64 {
		last = createAt(g.as("eve"), subscriptionsURI, body)
	}
	g.as("eve").Do(http.MethodPost, subscriptionsURI, body).Refused(http.StatusServiceUnavailable, "EventSubscriptionLimitExceeded")
	g.as("eve").Do(http.MethodDelete, last, "").Want(http.StatusNoContent)
	createAt(g.Client, subscriptionsURI, body)
	g.Do(http.MethodDelete, account, "").Want(http.StatusNoContent)
	g.Get(subscriptionsURI).Has("Members@odata.count", "1")
}

func TestStreamsHaveALimitOfTheirOwn(t *testing.T) {
	t.Parallel()
	g := startGuarded(t, redfish.Options{})
	g.addAccount("eve", "Operator", "")
	destination, _ := startDestination(t, nil)
	body := `{"Destination":"` + destination + `"}`
	for range 64 {
		openStream(g.as("eve"))
		createAt(g.as("eve"), subscriptionsURI, body)
	}
	g.as("eve").Do(http.MethodGet, eventServiceURI+"/SSE", "").Refused(http.StatusServiceUnavailable, "EventSubscriptionLimitExceeded")
	for range 1024 - 64 {
		createAt(g.Client, subscriptionsURI, body)
	}
	g.Do(http.MethodPost, subscriptionsURI, body).Refused(http.StatusServiceUnavailable, "EventSubscriptionLimitExceeded")
	openStream(g.Client)
}

func TestANewPasswordEndsTheAccountsStreams(t *testing.T) {
	g := startGuarded(t, redfish.Options{})
	account := g.addAccount("eve", "Operator", "")
	stream, _ := openStream(g.as("eve"))
	g.Patch(account, `{"RoleId":"ReadOnly"}`)
	g.testEvent("before")
	stream.want("TestMessage", "")
	g.Patch(account, `{"Password":"another one"}`)
	g.testEvent("after")
	stream.wantClosed()
}
