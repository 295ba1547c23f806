//go:build e2e

package provisioning_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/vino-bmc/vino-bmc/e2e/harness"
)

var codeBlock = regexp.MustCompile("(?s)```(\\w+)\n(.*?)```")

// TestTheTutorial runs each command that the page shows with its output, and compares that.
func TestTheTutorial(t *testing.T) {
	t.Parallel()
	h, dir := qemu(t), t.TempDir()
	env := append(os.Environ(), "PATH="+filepath.Dir(h.binary)+":"+os.Getenv("PATH"), "HOME="+dir, "XDG_STATE_HOME=", "NO_PROXY=*",
		"LIBVIRT_DEFAULT_URI="+h.uri, "VINO_BMC_LIBVIRT_URI="+h.uri, "VINO_BMC_POOL_PATH="+h.pools, "VINO_BMC_NODE_NAME=node1")
	in := func(cmd *exec.Cmd) *exec.Cmd {
		cmd.Dir, cmd.Env = dir, env
		return cmd
	}
	url, commands := "", 0
	for _, block := range codeBlock.FindAllStringSubmatch(readFile(t, harness.Path("docs", "tutorial.md")), -1) {
		switch language, text := block[1], block[2]; {
		case language == "yaml":
			if err := os.WriteFile(filepath.Join(dir, "lab.yaml"), []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		case text == "vino-bmc serve -f lab.yaml\n":
			url = harness.Start(t, in(exec.Command(h.binary, "serve", "-f", "lab.yaml", "--listen", "127.0.0.1:0"))).URL
		case language == "console":
			for _, step := range strings.Split("\n"+text, "\n$ ")[1:] {
				command, want, _ := strings.Cut(step, "\n")
				got, err := in(exec.Command("sh", "-c", strings.ReplaceAll(command, "http://127.0.0.1:8000", url))).CombinedOutput()
				if commands++; err != nil {
					t.Fatalf("%s: %v\n%s", command, err, got)
				}
				equal(t, command, strings.TrimSpace(string(got)), strings.TrimSpace(want))
			}
		}
	}
	equal(t, "the commands run, and the domains left", []any{commands, h.domains()}, []any{8, ""})
}
