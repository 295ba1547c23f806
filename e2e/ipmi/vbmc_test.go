//go:build e2e

package ipmi_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"github.com/vino-bmc/vino-bmc/e2e/harness"
)

// The daemon detaches, as it does when someone starts it by hand.
func TestClientsOnQEMUThroughVBMC(t *testing.T) {
	t.Parallel()
	libvirtd := harness.StartLibvirtd(t)
	libvirtd.DefineGuest(t, "node", false)
	home, b := t.TempDir(), freePort(t)
	run := func(name string, args ...string) string {
		t.Helper()
		return harness.Run(t, "env", append([]string{"HOME=" + home, "XDG_STATE_HOME=", "VIRTUALBMC_CONFIG=" + os.DevNull, filepath.Join(home, name)}, args...)...)
	}
	for _, name := range []string{"vbmc", "vbmcd"} {
		check(t, os.Symlink(harness.Binary(t), filepath.Join(home, name)))
	}

	run("vbmcd")
	pidFile := filepath.Join(home, ".vbmc", "master.pid")
	text, err := os.ReadFile(pidFile)
	check(t, err)
	pid, err := strconv.Atoi(string(text))
	check(t, err)
	t.Cleanup(func() {
		check(t, syscall.Kill(pid, syscall.SIGTERM))
		harness.Eventually(t, "vbmcd to exit", func() bool { return exec.Command("test", "-e", pidFile).Run() != nil })
	})

	run("vbmc", "--no-daemon", "add", "node", "--address", "127.0.0.1", "--port", string(b), "--password", password, "--libvirt-uri", libvirtd.QEMUURI)
	run("vbmc", "start", "node")
	contains(t, run("vbmc", "list"), "| node        | running | 127.0.0.1 | "+string(b)+" |")
	b.drive(t)
}
