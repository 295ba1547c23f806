package plan_test

import (
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/vino-bmc/vino-bmc/internal/vino/plan"
	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
)

func TestBadMachineBMCs(t *testing.T) {
	for bmc, want := range map[string]string{
		`{driver: ipmi}`:       "needs machinePorts or machineAddresses",
		`{ipmi: true}`:         "needs machinePorts or machineAddresses",
		`{machinePorts: "62"}`: "must be FIRST-LAST",
		`{machinePorts: 6230-6239, machineAddresses: 127.0.10.0/24}`: "has both",
		`{machinePorts: 6230-6231}`:                                  "has room for 2 machines, and a host has 3",
		`{machinePorts: 7990-8010}`:                                  "includes the shared BMC's port, 8000",
		`{machineAddresses: 127.0.10.1}`:                             "must be a CIDR",
		`{machineAddresses: 10.0.0.16/28}`:                           "overlaps a range of spec.networks[0]",
		`{machinePorts: 6230-6239, driver: ipmi}`:                    "is refused by Metal3 with the ipmi driver",
	} {
		var vino v1.Vino
		if err := yaml.UnmarshalStrict([]byte(`
metadata: {name: lab}
spec:
  bmcCredentials: {username: admin, password: secret}
  networks: [{name: pxe, subnet: 10.0.0.0/24, staticAllocationStart: 10.0.0.10, staticAllocationStop: 10.0.0.19}]
  nodes: [{name: worker, count: 3, bootMode: UEFISecureBoot}]
  bmc: `+bmc), &vino); err != nil {
			t.Fatal(err)
		}
		_, err := plan.Compile(&vino, plan.Options{Read: func(string, v1.NamespacedName) (map[string]string, error) { return nil, plan.ErrNotFound }})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: the error is %v, want %q", bmc, err, want)
		}
	}
}

// Agents and the controller are upgraded at different times, and Metal3 keeps what it was given.
func TestPasswordsNeverChange(t *testing.T) {
	key, own := plan.Key("key"), v1.MachineBMC{BMH: "default-lab-a-worker-0"}
	if got := key.Redfish(own).Password + " " + key.IPMI(own).Password; got != "D6H2GOWOYZDV3SQ3 ZWISWZDQ6EZC7RL4" {
		t.Errorf("the passwords are %s", got)
	}
}
