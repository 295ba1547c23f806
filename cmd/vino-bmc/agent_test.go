package main

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/vino-bmc/vino-bmc/internal/ramdisk/ironictest"
	"github.com/vino-bmc/vino-bmc/internal/redfishtest"
)

const simulatedAgent = "agent --vino default/lab --kubeconfig kubeconfig --simulate=1 --listen 127.0.0.1:0 --no-auth --state-dir state"

// emptyCluster returns the files of an agent whose cluster has nothing for it.
func emptyCluster(t *testing.T) map[string]string {
	api := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(api.Close)
	return map[string]string{
		"kubeconfig": "{current-context: c, contexts: [{name: c, context: {cluster: c}}], clusters: [{name: c, cluster: {server: '" + api.URL + "'}}]}",
	}
}

func TestAnAgentServesOtherDomainsOnlyWhenAsked(t *testing.T) {
	files := emptyCluster(t)
	for command, want := range map[string]int{simulatedAgent: http.StatusNotFound, simulatedAgent + " --all-domains": http.StatusOK} {
		url := startServer(t, files, strings.Fields(command))
		answer, err := redfishtest.Plain.Get(url + "/redfish/v1/Systems/sim-0")
		check(t, err)
		answer.Body.Close()
		if answer.StatusCode != want {
			t.Errorf("%s: sim-0 answers %d, want %d", command, answer.StatusCode, want)
		}
	}
}

func TestAnAgentsSimulatedMachinesRunTheRamdisk(t *testing.T) {
	t.Parallel()
	ironic := ironictest.New()
	ironic.Start()
	t.Cleanup(ironic.Close)
	node := ironic.Enroll("52:54:00:00:00:00")
	bmc := redfishtest.Client{T: t, URL: startServer(t, emptyCluster(t), strings.Fields(simulatedAgent+" --all-domains"))}
	const system = "/redfish/v1/Systems/sim-0"
	bmc.Do(http.MethodPost, system+"/VirtualMedia/Cd/Actions/VirtualMedia.InsertMedia", `{"Image": "`+node.ISOURL()+`"}`).Want(http.StatusNoContent)
	bmc.Do(http.MethodPatch, system, `{"Boot": {"BootSourceOverrideTarget": "Cd", "BootSourceOverrideEnabled": "Once"}}`).Want(http.StatusNoContent)
	bmc.Do(http.MethodPost, system+"/Actions/ComputerSystem.Reset", `{"ResetType": "On"}`).Want(http.StatusNoContent)

	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	check(t, node.Await(ctx, func(s ironictest.State) bool { return s.Beats > 0 }))
	_, err := node.Command(ctx, "standby.sync", nil, true)
	check(t, err)
}
