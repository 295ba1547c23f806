package redfish_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/vino-bmc/vino-bmc/redfish"
	"github.com/vino-bmc/vino-bmc/vm/sim"
)

// wantSaneAnswer serves a request, and fails on a crash or an answer that is not JSON.
func wantSaneAnswer(t *testing.T, service http.Handler, r *http.Request) {
	w := httptest.NewRecorder()
	service.ServeHTTP(w, r)
	isXML := strings.HasPrefix(w.Header().Get("Content-Type"), "application/xml")
	if w.Code == http.StatusInternalServerError || w.Body.Len() > 0 && !isXML && !json.Valid(w.Body.Bytes()) {
		t.Fatalf("%d %s", w.Code, w.Body)
	}
}

// FuzzBody leaves out the resources that take a URL, so that it fetches nothing.
func FuzzBody(f *testing.F) {
	targets := [][3]string{
		{http.MethodPatch, chassis0, `{"AssetTag":"a","IndicatorLED":"Lit"}`},
		{http.MethodPatch, chassis0 + "/Power", powerLimit(`"LimitInWatts":"300","CorrectionInMs":null`)},
		{http.MethodPatch, manager0, `{"DateTime":"2030-01-01T00:00:00+01:00"}`},
		{http.MethodPatch, manager0 + "/NetworkProtocol", `{"NTP":{"NTPServers":["a",{},null]}}`},
		{http.MethodPatch, biosSettings, `{"Attributes":{"NumCores":4,"QuietBoot":true,"SerialNumber":"x"}}`},
		{http.MethodPost, sys0 + "/Actions/ComputerSystem.Reset", `{"ResetType":"On"}`},
		{http.MethodPost, sys0 + "/Storage/1/Volumes", `{"RAIDType":"RAID1","Links":{"Drives":[{"@odata.id":"x"}]}}`},
		{http.MethodPost, cd0 + "/Certificates", certificateBody("-----BEGIN CERTIFICATE-----\nMAA=\n-----END CERTIFICATE-----\n", "")},
		{http.MethodPost, eventServiceURI + "/Actions/EventService.SubmitTestEvent", `{"MessageId":"A.1.0.B","OriginOfCondition":"` + sys0 + `"}`},
	}
	for i, target := range targets {
		f.Add(uint8(i), target[2])
	}
	service, _ := newService(f, sim.New(sim.Options{Machines: 1}), redfish.Options{})
	lenient, _ := newService(f, sim.New(sim.Options{Machines: 1}), redfish.Options{Profile: redfish.Profile{Lenient: true}})
	f.Fuzz(func(t *testing.T, i uint8, body string) {
		target := targets[int(i)%len(targets)]
		wantSaneAnswer(t, service, httptest.NewRequest(target[0], target[1], strings.NewReader(body)))
		wantSaneAnswer(t, lenient, httptest.NewRequest(target[0], target[1], strings.NewReader(body)))
	})
}

func FuzzRead(f *testing.F) {
	f.Add("Systems", "$expand=.($levels=2)&$select=Name,Boot/BootOrder&$top=1&$skip=0", "application/*;q=0.5")
	f.Add("systems/sim-0/memory/", "only", `W/"a", "b"`)
	service, _ := newService(f, sim.New(sim.Options{Machines: 2}), redfish.Options{})
	f.Fuzz(func(t *testing.T, path, query, header string) {
		if strings.Contains(strings.ToLower(path), "sse") {
			t.Skip("an event stream does not end")
		}
		r := httptest.NewRequest(http.MethodGet, "/", nil)
		r.URL.Path, r.URL.RawQuery = "/redfish/v1/"+path, query
		r.Header.Set("If-None-Match", header)
		wantSaneAnswer(t, service, r)
		r.Header.Set("Accept", header)
		wantSaneAnswer(t, service, r)
	})
}
