package redfishtest_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/vino-bmc/vino-bmc/internal/redfishtest"
)

func TestValidateAcceptsThePublishedMockup(t *testing.T) {
	body, err := os.ReadFile(redfishtest.DataFile(t, "mockups/ComputerSystem.json"))
	if err != nil {
		t.Fatal(err)
	}
	if err := redfishtest.Validate(body); err != nil {
		t.Error(err)
	}
}

func session(version, more string) string {
	return `{"@odata.id":"/s","@odata.type":"#Session.` + version + `.Session","Id":"1","Name":"s"` + more + `}`
}

func TestValidate(t *testing.T) {
	redfishtest.DataFile(t, "")
	for body, want := range map[string]string{
		session("v1_8_0", ""):                              "",
		`{"error":{"code":"c","message":"m"}}`:             "",
		`{"error":{"code":"c"}}`:                           "message",
		`{"Id":"1"}`:                                       "@odata.type",
		session("v1_0_0", ""):                              "no schema",
		session("v1_8_0", `,"Colour":1`):                   "Colour",
		session("v1_8_0", `,"CreatedTime":"noon"`):         "date-time",
		session("v1_8_0", `,"@Message.ExtendedInfo":[{}]`): "MessageId",
	} {
		err := redfishtest.Validate([]byte(body))
		if (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("Validate(%s) = %v, want %q", body, err, want)
		}
	}
}

type failureCounter struct {
	testing.TB
	failures int
}

func (c *failureCounter) Errorf(string, ...any) { c.failures++ }

func TestTransportReportsAndPassesTheBodyOn(t *testing.T) {
	redfishtest.DataFile(t, "")
	bad := session("v1_8_0", `,"Colour":1`)
	srv := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json; charset=utf-8")
		fmt.Fprint(w, bad)
	}))
	defer srv.Close()
	counter := &failureCounter{TB: t}
	resp, err := (&http.Client{Transport: redfishtest.Transport(counter, nil)}).Get(srv.URL + "/redfish/v1/s")
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	if body, _ := io.ReadAll(resp.Body); string(body) != bad || counter.failures != 1 {
		t.Errorf("got body %s and %d failures, want the body and 1", body, counter.failures)
	}
}
