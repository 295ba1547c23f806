package main

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/vino-bmc/vino-bmc/internal/redfishtest"
)

func TestAnAgentServesOtherDomainsOnlyWhenAsked(t *testing.T) {
	api := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(api.Close)
	files := map[string]string{
		"kubeconfig": "{current-context: c, contexts: [{name: c, context: {cluster: c}}], clusters: [{name: c, cluster: {server: '" + api.URL + "'}}]}",
	}
	const agent = "agent --vino default/lab --kubeconfig kubeconfig --simulate=1 --listen 127.0.0.1:0 --no-auth --state-dir state"
	for command, want := range map[string]int{agent: http.StatusNotFound, agent + " --all-domains": http.StatusOK} {
		url := startServer(t, files, strings.Fields(command))
		answer, err := redfishtest.Plain.Get(url + "/redfish/v1/Systems/sim-0")
		check(t, err)
		answer.Body.Close()
		if answer.StatusCode != want {
			t.Errorf("%s: sim-0 answers %d, want %d", command, answer.StatusCode, want)
		}
	}
}
