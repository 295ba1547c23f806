//go:build e2e

package vendors_test

import (
	"testing"

	"github.com/vino-bmc/vino-bmc/internal/porttest"
)

func hpeProliantutils(t *testing.T, e endpoint, booted func()) {
	run(t, python, "testdata/hpe.py", porttest.Address(e.port), user, password, "boot", e.image)
	booted()
	run(t, python, "testdata/hpe.py", porttest.Address(e.port), user, password, "stop")
	e.Get("/redfish/v1/Managers/1/VirtualMedia/2").Has("Inserted", "false")
}

func hpeAnsible(t *testing.T, e endpoint, booted func()) {
	e.play(t, "testdata/hpe.yaml")
	booted()
}
