//go:build e2e

// Package ipmi_test drives IPMI with the clients that people use.
package ipmi_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/vino-bmc/vino-bmc/e2e/harness"
	"github.com/vino-bmc/vino-bmc/internal/porttest"
)

const user, password = "admin", "a-test-password"

// bmc is the port of one machine's IPMI on loopback.
type bmc string

func freePort(t testing.TB) bmc { return bmc(strconv.Itoa(porttest.MustRun(t))) }

// serve gives IPMI to the one machine that the flags describe.
func serve(t testing.TB, flags ...string) (bmc, *harness.Server) {
	t.Helper()
	b, file := freePort(t), filepath.Join(t.TempDir(), "password")
	check(t, os.WriteFile(file, []byte(password+"\n"), 0o600))
	server := harness.Serve(t, append(flags, "--no-auth", "--machine-ports", string(b+"-"+b), "--ipmi", "--ipmi-user", user, "--ipmi-password-file", file)...)
	b.awaitPower(t, "off")
	return b, server
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}

func (b bmc) args(command string) []string {
	return append([]string{"-I", "lanplus", "-C", "3", "-H", "127.0.0.1", "-p", string(b), "-U", user, "-P", password}, strings.Fields(command)...)
}

func (b bmc) ipmitool(t testing.TB, command string) string {
	t.Helper()
	return harness.Run(t, "ipmitool", b.args(command)...)
}

func (b bmc) awaitPower(t testing.TB, state string) {
	t.Helper()
	harness.Eventually(t, "the power to be "+state, func() bool {
		out, err := exec.Command("ipmitool", b.args("power status")...).Output()
		if _, exited := errors.AsType[*exec.ExitError](err); !exited {
			check(t, err)
		}
		return strings.Contains(string(out), "is "+state)
	})
}

// background runs a program until the test ends.
func background(t testing.TB, cmd *exec.Cmd) *harness.Output {
	t.Helper()
	output := &harness.Output{}
	cmd.Stdout, cmd.Stderr = output, output
	check(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Signal(syscall.SIGKILL) // It may have exited.
		if _ = cmd.Wait(); t.Failed() {
			t.Logf("%s printed:\n%s", filepath.Base(cmd.Path), output)
		}
	})
	return output
}

func awaitOutput(t testing.TB, output *harness.Output, text string, times int) {
	t.Helper()
	harness.Eventually(t, strconv.Quote(text), func() bool { return strings.Count(output.String(), text) >= times })
}

// drive runs the rig's checks with ipmitool, FreeIPMI and pyghmi.
func (b bmc) drive(t *testing.T) {
	t.Helper()
	contains(t, harness.Run(t, harness.Rig("ipmi-drive"), "127.0.0.1", string(b), user, password), "57 passed, 0 failed")
}
