//go:build e2e

package vendors_test

import (
	"fmt"
	"regexp"
	"strconv"
	"testing"

	"github.com/vino-bmc/vino-bmc/e2e/harness"
	"github.com/vino-bmc/vino-bmc/internal/porttest"
	"github.com/vino-bmc/vino-bmc/internal/vendors"
)

// Inspection also shows that the ramdisk names the vendor that Redfish does.
func TestIronicDeploysEachProfile(t *testing.T) {
	t.Parallel()
	ironic := harness.StartIronic(t, harness.WithAgents)
	servers := []vendors.Server{vendors.Dell, vendors.Supermicro, vendors.HPE}
	scenarios := map[vendors.Server][]string{
		vendors.Dell: {"idrac-slow-eject"}, vendors.Supermicro: {"supermicro-unlicensed"}, vendors.HPE: {"ilo-unknown-power", "ilo-settling"},
	}
	var nodes []*harness.Deployment
	for i, server := range servers {
		// Each takes another of its server's machines, so that names and MACs differ.
		e := endpointAt(t, i+serve(t, server.Profile, faults{fmt.Sprint("sim-", i), scenarios[server]}, fmt.Sprint("--simulate=", len(servers)),
			"--ramdisk-listen", porttest.Address(porttest.MustRun(t)), "--ramdisk-ironic", ironic.URL,
			"--ipmi", "--ipmi-password-file", write(t, password)))
		system := "/redfish/v1/Systems/" + server.SystemID
		e.Get(system).Has("Manufacturer", server.Manufacturer, "Model", server.Product)
		fru := harness.Run(t, "ipmitool", "-I", "lanplus", "-H", "127.0.0.1", "-p", strconv.Itoa(e.port), "-U", user, "-P", password, "fru", "print", "0")
		if !regexp.MustCompile(`Product Manufacturer +: ` + server.Manufacturer + `\s+Product Name +: ` + server.Product).MatchString(fru) {
			t.Errorf("the FRU of %s is\n%s", server.Profile, fru)
		}
		nodes = append(nodes, &harness.Deployment{System: system, BMC: &e.Client})
	}
	rollout := ironic.Rollout(t, *nodes[0].BMC, nodes...)
	rollout.Inspect()
	rollout.Provide()
	rollout.Deploy()
}
