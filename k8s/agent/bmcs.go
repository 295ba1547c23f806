package agent

import (
	"path/filepath"
	"slices"

	"github.com/vino-bmc/vino-bmc/internal/statefile"
	"github.com/vino-bmc/vino-bmc/internal/vino/plan"
	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
)

const (
	bmcsFile    = "bmcs.json"
	bmcsVersion = 1
)

type storedBMCs struct {
	Version int             `json:"version"`
	BMCs    []v1.MachineBMC `json:"bmcs"`
}

// StoredBMCs returns what [Options.ServeBMCs] was last given. With it, an agent
// that starts while the API server is away still serves its machines' endpoints.
func StoredBMCs(stateDir string) ([]v1.MachineBMC, error) {
	var stored storedBMCs
	err := statefile.Load(bmcsPath(stateDir), bmcsVersion, &stored)
	return stored.BMCs, err
}

func bmcsPath(stateDir string) string {
	if stateDir == "" {
		return ""
	}
	return filepath.Join(stateDir, bmcsFile)
}

// serveBMCs comes before the report, on which Metal3 is told of them. It adds
// what cannot be served to the warnings.
func (a *agent) serveBMCs(wanted []v1.MachineBMC, status *v1.VinoHostStatus) error {
	if a.ServeBMCs == nil {
		return nil
	}
	bmcs := plan.WithDomains(wanted, status.HostStatus)
	problems := a.ServeBMCs(bmcs)
	a.unserved = len(problems) > 0
	for _, problem := range problems {
		if !slices.Contains(status.Warnings, problem) {
			status.Warnings = append(status.Warnings, problem)
		}
	}
	if stored, err := StoredBMCs(a.StateDir); err == nil && slices.Equal(stored, bmcs) {
		return nil
	}
	return statefile.Save(bmcsPath(a.StateDir), storedBMCs{bmcsVersion, bmcs})
}
