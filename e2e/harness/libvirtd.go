//go:build e2e

package harness

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/vino-bmc/vino-bmc/vm/libvirt"
)

// Libvirtd is a private, unprivileged daemon.
type Libvirtd struct {
	Socket, TestURI, QEMUURI string
	// Dir is a folder that the daemon and its guests can write to.
	Dir string
	rig *os.Process
}

// StartLibvirtd runs a daemon until the test ends. It keeps a connection to the
// test driver open, since that forgets everything with its last one.
// A wrapper, such as the rig's with-network, must exec its arguments.
func StartLibvirtd(t testing.TB, wrapper ...string) *Libvirtd {
	t.Helper()
	// The script goes as text, since a wrapper may change to a user who cannot read it.
	script, err := os.ReadFile(Rig("with-libvirtd"))
	if err != nil {
		t.Fatal(err)
	}
	args := slices.Concat(wrapper, []string{"bash", "-c", string(script), "with-libvirtd", "sh", "-c",
		`echo "$LIBVIRT_SOCKET $LIBVIRT_TEST_URI $LIBVIRT_QEMU_URI $LIBVIRT_WORKDIR"; exec cat`})
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir, cmd.Stderr = "/", os.Stderr
	stdin, _ := cmd.StdinPipe() // Only fails on a command that has started.
	stdout, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		stdin.Close()
		if err := cmd.Wait(); err != nil {
			t.Errorf("with-libvirtd: %v", err)
		}
	})
	d := &Libvirtd{rig: cmd.Process}
	if _, err := fmt.Fscan(bufio.NewReader(stdout), &d.Socket, &d.TestURI, &d.QEMUURI, &d.Dir); err != nil {
		t.Fatalf("libvirtd did not start: %v", err)
	}
	Connect(t, d.TestURI)
	return d
}

// Connect opens a client that lasts until the test ends.
func Connect(t testing.TB, uri string) *libvirt.Client {
	t.Helper()
	var client *libvirt.Client
	Eventually(t, "libvirtd to answer", func() bool {
		var err error
		if client, err = libvirt.Connect(t.Context(), uri); err != nil {
			t.Log(err)
		}
		return err == nil
	})
	t.Cleanup(func() { client.Close() })
	return client
}

// Flags point vino-bmc at the daemon's QEMU driver.
func (d *Libvirtd) Flags() []string {
	return []string{"--libvirt-uri", d.QEMUURI, "--pool-path", d.Dir}
}

// Virsh runs virsh on the QEMU driver, and returns its trimmed output.
func (d *Libvirtd) Virsh(t testing.TB, args ...string) string {
	t.Helper()
	return strings.TrimSpace(Run(t, "virsh", append([]string{"-q", "-c", d.QEMUURI}, args...)...))
}

// Signal sends a signal to the daemon. Its guests go on.
func (d *Libvirtd) Signal(t testing.TB, signal syscall.Signal) {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(filepath.Dir(d.Socket), "libvirtd.pid"))
	if err != nil {
		t.Fatal(err)
	}
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err == nil {
		err = syscall.Kill(pid, signal)
	}
	if err != nil {
		t.Fatal(err)
	}
}

// Revive starts the daemon again after it was killed.
func (d *Libvirtd) Revive(t testing.TB) {
	t.Helper()
	if err := d.rig.Signal(syscall.SIGUSR1); err != nil {
		t.Fatal(err)
	}
	Connect(t, d.QEMUURI)
}
