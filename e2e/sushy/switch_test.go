//go:build e2e

package sushy_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/vino-bmc/vino-bmc/e2e/harness"
	"github.com/vino-bmc/vino-bmc/internal/redfishtest"
)

// TestDocumentedSwitch runs the manual's command over pip's script, and then
// starts that file in each way that units do.
func TestDocumentedSwitch(t *testing.T) {
	t.Parallel()
	manual, err := os.ReadFile(harness.Path("docs", "sushy.md"))
	check(t, err)
	command := regexp.MustCompile("(?s)```sh\n(install .*?)```").FindStringSubmatch(string(manual))[1]
	bin := t.TempDir()
	script := filepath.Join(bin, "sushy-emulator")
	check(t, os.WriteFile(script, []byte("#!/usr/bin/python3\nraise SystemExit('the old one')\n"), 0o755))
	harness.Run(t, "env", "PATH="+bin+":"+os.Getenv("PATH"), "sh", "-ec", strings.ReplaceAll(command, "/usr/bin/vino-bmc", harness.Binary(t)))

	config := write(t, filepath.Join(bin, "my lab.conf"), "SUSHY_EMULATOR_FAKE_DRIVER = True\nSUSHY_EMULATOR_LISTEN_PORT = 0\n")
	for _, unit := range [][]string{{script}, {"python3", script}, {"python3", "-u", script}} {
		cmd := exec.Command(unit[0], append(unit[1:], "--config", config)...)
		cmd.Env = []string{"HOME=" + bin, "TMPDIR=" + bin}
		redfishtest.Client{T: t, URL: harness.Start(t, cmd).URL}.Get(root+"/Systems/fake").Has("Name", "fake")
	}
	if old, _ := os.ReadFile(script + "~"); !strings.Contains(string(old), "the old one") {
		t.Error("pip's script was not kept")
	}
}
