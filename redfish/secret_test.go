package redfish_test

import (
	"bytes"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/vino-bmc/vino-bmc/redfish"
)

// transcript holds all that a service logs or tells its observers.
type transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (l *transcript) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *transcript) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

func httpBoot(uri string) string {
	return `{"Boot":{"BootSourceOverrideTarget":"UefiHttp","BootSourceOverrideEnabled":"Continuous",` +
		`"BootSourceOverrideMode":"UEFI","HttpBootUri":` + uri + `}}`
}

func TestSecretsInURLsReachNobodyElse(t *testing.T) {
	t.Parallel()
	var log transcript
	g := startGuarded(t, redfish.Options{
		Logger:  slog.New(slog.NewTextHandler(&log, nil)),
		Observe: func(e redfish.Exchange) { fmt.Fprintln(&log, e.Target, e.Summary, e.Message) },
	})
	g.addAccount("reader", "ReadOnly", "")
	g.addAccount("operator", "Operator", "")
	g.addAccount("other", "Administrator", "")
	stream, _ := openStream(g.as("reader"))

	images := serveDiscs(t)
	signed := strings.Replace(images, "//", "//s3cret@", 1) + "/a.iso?sig=s3cret#s3cret"
	g.insert(cd0, signed)
	g.Patch(sys0, httpBoot(`"`+signed+`"`))
	redirector := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Location", "/100%.iso?sig=s3cret")
		w.WriteHeader(http.StatusFound)
	}))
	defer redirector.Close()
	for _, failing := range []string{images + "/missing", images + "/busy", images + "/cut", redirector.URL} {
		g.Do(http.MethodPost, cd0+insertAction, `{"Image":"`+failing+`?sig=s3cret"}`)
		g.Do(http.MethodPost, simpleUpdateURI, `{"ImageURI":"`+failing+`?sig=s3cret","Targets":["sim-0"]}`).Want(http.StatusAccepted)
	}
	destination, _ := startDestination(t, func() int { return http.StatusBadRequest })
	hook := destination + "/hooks/s3cret?key=s3cret"
	g.Patch(eventServiceURI, `{"DeliveryRetryAttempts":0}`)
	subscription := createAt(g.Client, subscriptionsURI, `{"Destination":"`+hook+`"}`)
	g.testEvent("the end")
	g.poll("the failed delivery to be logged", func() bool { return strings.Contains(log.String(), "dropping an event") })

	// An administrator reads first, so that any cache holds its view.
	whole := g.as("other").Get(sys0).Has("Boot/HttpBootUri", signed)
	g.as("other").Get(cd0).Has("Image", signed)
	g.as("other").Get(subscription).Has("Destination", destination)
	g.Get(subscription).Has("Destination", hook)

	for _, user := range []string{"reader", "operator"} {
		c := g.as(user)
		c.Get(cd0).Has("Image", images+"/a.iso", "ImageName", "a.iso")
		// A tag of the whole body would let a guess be checked.
		c.Do(http.MethodGet, sys0, "", "If-None-Match", whole.Header.Get("ETag")).Want(http.StatusOK).Has("Boot/HttpBootUri", images+"/a.iso")
		for _, uri := range []string{"/redfish/v1/Systems", sys0, sys0 + "/LogServices", manager0, subscriptionsURI, tasksURI} {
			if body := c.Get(uri + "?$expand=*($levels=3)&$select=*").Body; bytes.Contains(body, []byte("s3cret")) {
				t.Errorf("%s shows %s a secret", uri, user)
			}
		}
	}
	g.Get(sys0).Has("Boot/HttpBootUri", signed)
	own := g.as("operator").Get(sys0).Header.Get("ETag")
	g.as("operator").Do(http.MethodPatch, sys0, `{"AssetTag":"x"}`, "If-Match", own).Want(http.StatusNoContent)

	for e, ok := stream.next(); ok && e.Events[0].Message != "the end"; e, ok = stream.next() {
		fmt.Fprintln(&log, e.Events)
	}
	if strings.Contains(log.String(), "s3cret") {
		t.Errorf("a secret is in the log or an event:\n%s", &log)
	}
}

func TestHTTPBootTakesThePrivilegeOfAnInsert(t *testing.T) {
	g := startGuarded(t, redfish.Options{})
	g.addAccount("operator", "Operator", "")
	g.addAccount("tenant", "Administrator", onlySim0)
	image, before := serveDiscs(t)+"/a.iso", g.definition("sim-0")
	for _, body := range []string{httpBoot(`"` + image + `"`), `{"Boot":{"HttpBootUri":"` + image + `"}}`} {
		g.as("operator").Do(http.MethodPatch, sys0, body).Refused(http.StatusForbidden, "InsufficientPrivilege")
	}
	if g.definition("sim-0") != before {
		t.Error("a refused request changed the domain")
	}
	// Without a URI it is a boot from the network.
	g.as("operator").Patch(sys0, httpBoot("null"))
	g.as("tenant").Patch(sys0, httpBoot(`"`+image+`"`))
	g.Get(sys0).Has("Boot/HttpBootUri", image)
}
