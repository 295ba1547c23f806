//go:build e2e

package harness

import (
	"net"
	"os/exec"
	"strconv"
	"testing"
)

// FreePort returns a loopback port that nothing listens on.
func FreePort(t testing.TB) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}

// DriveIronic runs the rig's ironic-drive, of which every step must pass.
func DriveIronic(t testing.TB, args ...string) {
	t.Helper()
	args = append([]string{"--port=0", "--timeout", strconv.Itoa(int(Patience.Seconds()))}, args...)
	out, err := exec.Command(Rig("ironic-drive"), args...).CombinedOutput()
	t.Logf("ironic-drive:\n%s", out)
	if err != nil {
		t.Fatalf("ironic-drive: %v", err)
	}
}
