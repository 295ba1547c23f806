//go:build e2e && host

package host_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/vino-bmc/vino-bmc/e2e/harness"
)

// patience allows for UEFI firmware that is emulated twice over.
const patience = 25 * time.Minute

// guest is root's shell on the host that with-host has started.
type guest struct{ *testing.T }

func (g guest) ssh(script string) *exec.Cmd {
	config := os.Getenv("HOST_SSH_CONFIG")
	if config == "" {
		g.Fatal("there is no guest; run `make e2e-host`")
	}
	// A login takes the guest many seconds, so all commands share one.
	return exec.Command("ssh", "-F", config, "-o", "ControlMaster=auto", "-o", "ControlPersist=300", "-o", "ServerAliveInterval=60",
		"-o", "ControlPath="+filepath.Join(filepath.Dir(config), "control"), "host", "set -e\n"+script)
}

// try returns all that a script prints.
func (g guest) try(script string) (string, error) {
	out, err := g.ssh(script).CombinedOutput()
	return strings.TrimSpace(string(out)), err
}

// run returns the standard output of a script that must succeed.
func (g guest) run(script string) string {
	g.Helper()
	return g.feed(script, nil)
}

func (g guest) feed(script string, input []byte) string {
	g.Helper()
	var stderr bytes.Buffer
	cmd := g.ssh(script)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), &stderr
	out, err := cmd.Output()
	if err != nil {
		g.Fatalf("%s\n%v\n%s%s", script, err, out, &stderr)
	}
	return strings.TrimSpace(string(out))
}

// put copies a file of this machine to a path in the guest.
func (g guest) put(from, to string) {
	g.Helper()
	g.feed(fmt.Sprintf("mkdir -p %s; cat >%s", filepath.Dir(to), to), g.local(from))
}

func (g guest) local(path string) []byte {
	g.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		g.Fatal(err)
	}
	return data
}

// want compares the output of a script.
func (g guest) want(script, want string) {
	g.Helper()
	if got := g.run(script); got != want {
		g.Errorf("%s printed:\n%s\nwant:\n%s", script, got, want)
	}
}

func (g guest) contains(text string, parts ...string) {
	g.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			g.Errorf("no %q in:\n%s", part, text)
		}
	}
}

// await repeats a script until it succeeds.
func (g guest) await(script string) {
	g.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(5 * time.Second) {
		out, err := g.try(script)
		if err == nil {
			return
		} else if time.Now().After(deadline) {
			g.Fatalf("timed out waiting for %s: %v\n%s", script, err, out)
		}
	}
}

// step runs a part of a test on which the later parts depend.
func (g guest) step(name string, run func(guest)) {
	if !g.Run(name, func(t *testing.T) { run(guest{t}) }) {
		journal, _ := g.try("journalctl -n 60 -o short-monotonic -t vino-bmc -t libvirtd | grep -v 'End of file'; dmesg | grep DENIED | tail")
		g.Fatalf("the guest's log:\n%s", journal)
	}
}

var shellBlock = regexp.MustCompile("(?s)```sh\n(.*?)```")

// manual returns the one block of commands in docs/install.md that has these words.
func (g guest) manual(words string) string {
	g.Helper()
	var found []string
	for _, block := range shellBlock.FindAllSubmatch(g.local(harness.Path("docs", "install.md")), -1) {
		if text := string(block[1]); strings.Contains(text, words) {
			found = append(found, text)
		}
	}
	if len(found) != 1 {
		g.Fatalf("the manual has %d blocks with %q", len(found), words)
	}
	return found[0]
}
