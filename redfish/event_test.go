package redfish_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/vino-bmc/vino-bmc/redfish"
	"github.com/vino-bmc/vino-bmc/vm"
	"github.com/vino-bmc/vino-bmc/vm/sim"
)

func TestEventsFollowWhatHappensBehindTheServicesBack(t *testing.T) {
	g := startGuarded(t, redfish.Options{})
	stream, _ := openStream(g.Client)
	succeed(t, g.host.StartDomain(t.Context(), g.uuid[0], vm.StartOptions{}))
	first := stream.want("ResourcePoweredOn", g.system[0])
	stream.want("ResourceStateChanged", g.system[0])
	succeed(t, g.host.RebootGuest("sim-0"))
	second := stream.want("ResourceStateChanged", g.system[0])
	succeed(t, g.host.PowerOffGuest("sim-0"))
	stream.want("ResourcePoweredOff", g.system[0])
	xml, err := g.host.DomainXML(t.Context(), g.uuid[1], 0)
	succeed(t, err)
	succeed(t, g.host.UndefineDomain(t.Context(), g.uuid[1]))
	stream.want("ResourceRemoved", g.system[1])
	succeed(t, g.host.DefineDomain(t.Context(), xml))
	stream.want("ResourceCreated", g.system[1])
	if first.ID == second.ID {
		t.Errorf("two events have the id %s", first.ID)
	}
}

func TestEventsHoldNoSecret(t *testing.T) {
	g := startGuarded(t, redfish.Options{})
	images := serveDiscs(t)
	stream, _ := openStream(g.Client)
	g.insert(cd0, images+"/a.iso?token=s3cret")
	if got, want := stream.want("ResourceChanged", g.system[0]).Events[0].Message, "sim-0: cd holds "+images+"/a.iso."; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestStreamIsASubscription(t *testing.T) {
	g := startGuarded(t, redfish.Options{})
	g.Do(http.MethodGet, eventServiceURI+"/SSE", "", "Accept", "application/json").Refused(http.StatusNotAcceptable, "HeaderInvalid")
	g.Do(http.MethodHead, eventServiceURI+"/SSE", "").Want(http.StatusOK)
	for _, accept := range []string{"text/event-stream", "text/*", "*/*"} {
		g.Do(http.MethodHead, eventServiceURI+"/SSE", "", "Accept", accept).Want(http.StatusOK)
	}
	_, hangUp := openStream(g.Client)
	g.Get(subscriptionsURI).Has("Members@odata.count", "1")
	hangUp()
	g.poll("the subscription to go", func() bool { return len(g.Get(subscriptionsURI).Members()) == 0 })

	session, token := g.login("admin")
	stream, _ := openStream(g.Client, token...)
	g.Do(http.MethodDelete, session, "").Want(http.StatusNoContent)
	g.testEvent("the stream outlives its session")
	uri := g.Get(subscriptionsURI).Members()[0]
	if g.Get(uri).Has("SubscriptionType", "SSE", "Context", stream.want("TestMessage", "").Context).Text("Context") == "" {
		t.Error("the stream has no context")
	}
	g.Do(http.MethodDelete, uri, "").Want(http.StatusNoContent)
	stream.wantClosed()
}

func TestStreamEndsWithItsAccountOrTheService(t *testing.T) {
	g := startGuarded(t, redfish.Options{})
	account := g.addAccount("eve", "ReadOnly", "")
	eves, _ := openStream(g.as("eve"))
	admins, _ := openStream(g.Client)
	g.Do(http.MethodDelete, account, "").Want(http.StatusNoContent)
	eves.wantClosed()
	g.stop()
	admins.wantClosed()
}

func TestStreamResumes(t *testing.T) {
	g := startGuarded(t, redfish.Options{})
	stream, hangUp := openStream(g.Client)
	g.testEvent("seen")
	last := stream.want("TestMessage", "").ID
	hangUp()
	g.power(0, vm.ActionOn)
	stream, _ = openStream(g.Client, "Last-Event-ID", last)
	stream.want("ResourcePoweredOn", g.system[0])
	stream, _ = openStream(g.Client, "Last-Event-ID", "1")
	stream.want("EventBufferExceeded", "")
}

func TestLimitedAccountHearsOnlyOfItsSystems(t *testing.T) {
	g := startGuarded(t, redfish.Options{Profile: redfish.Profile{SkipFirmwareDownload: true}})
	g.addAccount("limited", "Operator", onlySim0)
	stream, _ := openStream(g.as("limited"))
	destination, posted := startDestination(t, nil)
	createAt(g.as("limited"), subscriptionsURI, `{"Destination":"`+destination+`"}`)

	g.power(1, vm.ActionOn)
	g.updateFirmware("bios.bin", g.system[1])
	for _, origin := range []string{"Systems/sim-1", "Managers/" + g.uuid[1], "Elsewhere/sim-1"} {
		g.Post(eventServiceURI+"/Actions/EventService.SubmitTestEvent", `{"MessageId":"A.1.0.B","OriginOfCondition":"/redfish/v1/`+origin+`"}`)
	}
	g.power(0, vm.ActionOn)
	stream.want("ResourcePoweredOn", g.system[0])
	posted.want("ResourcePoweredOn", g.system[0])
}

func TestBadTestEvents(t *testing.T) {
	g := startGuarded(t, redfish.Options{})
	for body, id := range map[string]string{
		`{}`:                     "ActionParameterMissing",
		`{"MessageId":"a\n\nb"}`: "ActionParameterValueFormatError",
		`{"MessageId":"A.1.0.B","EventTimestamp":"noon"}`:  "ActionParameterValueFormatError",
		`{"MessageId":"A.1.0.B","MessageSeverity":"Dire"}`: "ActionParameterValueNotInList",
	} {
		g.Do(http.MethodPost, eventServiceURI+"/Actions/EventService.SubmitTestEvent", body).Refused(http.StatusBadRequest, id)
	}
}

func TestLogIsBoundedAndPerSystem(t *testing.T) {
	g := startGuarded(t, redfish.Options{})
	log := g.system[0] + "/LogServices/EventLog"
	g.power(0, vm.ActionOn)
	oldest := g.Get(log+"/Entries").Has("Members/0/Message", "sim-0 is on.").Members()[0]
	g.Get(oldest).Has("MessageId", "ResourceEvent.1.4.ResourcePoweredOn", "Links/OriginOfCondition/@odata.id", g.system[0])
	for i := range 100 {
		succeed(t, g.fleet.Update(t.Context(), g.uuid[0], vm.Change{VersionsNow: map[string]string{"BMC": fmt.Sprint(i)}}))
	}
	g.Get(log).Has("MaxNumberOfRecords", "100")
	if newest := g.Get(log+"/Entries").Has("Members@odata.count", "100").Text("Members/99/Message"); !strings.Contains(newest, "BMC firmware is 99") {
		t.Errorf("the newest entry is %q", newest)
	}
	g.Do(http.MethodGet, oldest, "").Want(http.StatusNotFound)
	g.Get(g.system[1]+"/LogServices/EventLog/Entries").Has("Members@odata.count", "0")
	g.Post(log+"/Actions/LogService.ClearLog", "")
	g.Get(log+"/Entries").Has("Members@odata.count", "0")
}

func TestAQuietStreamSpeaksBeforeClientsGiveUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		service, _ := newService(t, sim.New(sim.Options{}), redfish.Options{})
		ctx, cancel := context.WithTimeout(t.Context(), 15*time.Second)
		defer cancel()
		w := httptest.NewRecorder()
		service.ServeHTTP(w, httptest.NewRequestWithContext(ctx, http.MethodGet, eventServiceURI+"/SSE", nil))
		if !strings.HasPrefix(w.Body.String(), ":") {
			t.Errorf("got %q, want a comment", w.Body)
		}
	})
}
