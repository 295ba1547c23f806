package agent_test

import (
	"slices"
	"testing"

	"github.com/vino-bmc/vino-bmc/k8s/agent"
	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
)

// refuseBMCs is a ServeBMCs that can serve none.
func refuseBMCs(bmcs []v1.MachineBMC) (problems []string) {
	for _, b := range bmcs {
		problems = append(problems, "busy: "+b.UUID)
	}
	return problems
}

func TestMachineBMCsAreReportedAndStored(t *testing.T) {
	n := startNode(t)
	spec := workers(1, 64)
	spec.BMCs = []v1.MachineBMC{{Machine: "worker-0", UUID: "not the domain's", Port: 6230}}
	n.specify(spec)
	want := v1.MachineBMC{Machine: "worker-0", UUID: spec.Machines[0].UUID, Port: 6230}
	if warnings := n.awaitReport(v1.ReasonSucceeded).Warnings; !slices.Contains(warnings, "busy: "+want.UUID) {
		t.Errorf("the warnings are %q", warnings)
	}
	if stored, err := agent.StoredBMCs(n.stateDir); err != nil || !slices.Equal(stored, []v1.MachineBMC{want}) {
		t.Errorf("stored are %v, with the error %v", stored, err)
	}

	n.specify(v1.VinoHostSpec{Action: v1.ActionRemove, HostSpec: v1.HostSpec{Vino: spec.Vino}})
	n.expectMachines("")
	if stored, err := agent.StoredBMCs(n.stateDir); err != nil || stored != nil {
		t.Errorf("left are %v, with the error %v", stored, err)
	}
}
