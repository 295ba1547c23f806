//go:build e2e

package install_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/vino-bmc/vino-bmc/e2e/harness"
	"github.com/vino-bmc/vino-bmc/internal/redfishtest"
)

// TestImage needs no container engine: it runs the Dockerfile's build command
// here, and then the programs that the image would hold.
func TestImage(t *testing.T) {
	dockerfile := strings.ReplaceAll(read(t, harness.Path("Dockerfile")), "\\\n", "")
	if found := regexp.MustCompile(`(?m)^(ENTRYPOINT|USER)\b.*`).FindString(dockerfile); found != "" {
		t.Errorf("sushy-tools' image has no %s", found)
	}
	contains(t, dockerfile, "COPY --from=build /out/ /usr/local/bin/\n", `CMD ["/usr/local/bin/redfish-emulator.sh"]`, "openssh-client")

	bin := t.TempDir()
	build := regexp.MustCompile(`(?m)^RUN (.*go build.*)`).FindStringSubmatch(dockerfile)[1]
	harness.Run(t, "env", "-C", harness.Path(), "TARGETARCH="+runtime.GOARCH, "VERSION=v1.2.3", "sh", "-c", strings.ReplaceAll(build, "/out/", bin+"/"))
	mustBeStatic(t, filepath.Join(bin, "vino-bmc"))
	contains(t, harness.Run(t, filepath.Join(bin, "vino-bmc"), "version"), "vino-bmc v1.2.3 (")
	for _, command := range []string{"controller", "agent"} { // deploy/ and the DaemonSet run these.
		contains(t, harness.Run(t, filepath.Join(bin, "vino-bmc"), command, "--help"), "vino-bmc "+command)
	}

	script, config := filepath.Join(bin, "redfish-emulator.sh"), filepath.Join(t.TempDir(), "conf.py")
	t.Setenv("SUSHY_TOOLS_CONFIG", config)
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	t.Setenv("TMPDIR", t.TempDir())
	t.Setenv("HOME", t.TempDir())
	check(t, os.WriteFile(config, []byte("SUSHY_EMULATOR_LISTEN_IP='127.0.0.1'\nSUSHY_EMULATOR_LISTEN_PORT = 0\nSUSHY_EMULATOR_FAKE_DRIVER = True\n"), 0o600))
	server := harness.Start(t, exec.Command(script))
	redfishtest.Client{T: t, URL: server.URL}.Get("/redfish/v1/Systems/fake").Has("Manufacturer", "Sushy Emulator")
	contains(t, server.Output.String(), "listen=127.0.0.1:")

	// A mistyped mount leaves nothing there, or a directory.
	for _, path := range []string{config + ".absent", filepath.Dir(config)} {
		t.Setenv("SUSHY_TOOLS_CONFIG", path)
		out, err := exec.CommandContext(t.Context(), script, "--fake", "-i", "127.0.0.1", "-p0").CombinedOutput()
		if err == nil {
			t.Errorf("it ran without %s", path)
		}
		contains(t, string(out), "configuration file", path)
	}

	// Otherwise it listens on every address, so a stand-in shows what it is told.
	emulator := filepath.Join(bin, "sushy-emulator")
	check(t, os.Remove(emulator))
	check(t, os.WriteFile(emulator, []byte("#!/bin/sh\necho $VINO_BMC_DEFAULT_LISTEN_IP \"$@\"\n"), 0o700))
	t.Setenv("SUSHY_TOOLS_CONFIG", "")
	contains(t, harness.Run(t, script, "--fake"), ":: --debug --fake\n")

	// With VirtualBMC's directory and nothing else, it is that program's image.
	t.Setenv("VIRTUALBMC_CONFIG", os.DevNull)
	check(t, os.Mkdir(filepath.Join(os.Getenv("HOME"), ".vbmc"), 0o700))
	daemon := exec.CommandContext(t.Context(), script)
	check(t, daemon.Start())
	t.Cleanup(func() { _ = daemon.Wait() }) // The test's end kills it.
	contains(t, harness.Run(t, filepath.Join(bin, "vbmc"), "list", "-f", "json"), "[]")
}
