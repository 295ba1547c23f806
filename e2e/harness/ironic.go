//go:build e2e

package harness

import (
	"os/exec"
	"strconv"
	"testing"
)

// DriveIronic runs the rig's ironic-drive, of which every step must pass.
func DriveIronic(t testing.TB, args ...string) {
	t.Helper()
	args = append([]string{"--port", FreePort(t), "--timeout", strconv.Itoa(int(Patience.Seconds()))}, args...)
	out, err := exec.Command(Rig("ironic-drive"), args...).CombinedOutput()
	t.Logf("ironic-drive:\n%s", out)
	if err != nil {
		t.Fatalf("ironic-drive: %v", err)
	}
}
