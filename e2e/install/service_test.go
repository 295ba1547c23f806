//go:build e2e

package install_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/vino-bmc/vino-bmc/e2e/harness"
	"github.com/vino-bmc/vino-bmc/internal/redfishtest"
)

const serviceLab = `apiVersion: airship.airshipit.org/v1
kind: Vino
metadata: {name: lab}
spec:
  bmcCredentials: {username: admin, password: secret}
  nodes: [{name: worker, count: %d, resources: {vcpus: 1, memory: 1, rootSize: 1}}]
`

func TestTheServiceDestroysADiskOnlyWithConsent(t *testing.T) {
	daemon, config, state := harness.StartLibvirtd(t), t.TempDir(), t.TempDir()
	address, owner := "127.0.0.1:"+harness.FreePort(t), os.Geteuid()
	if owner == 0 { // Everything here runs as root, on the directory of another user.
		owner = 4321
		check(t, os.Chown(state, owner, owner))
	}
	start := func(count int, awaited string) *harness.Server {
		check(t, os.WriteFile(filepath.Join(config, "lab.yaml"), fmt.Appendf(nil, serviceLab, count), 0o600))
		server := harness.Serve(t, "--config-dir", config, "--state-dir", state, "--listen", address,
			"--libvirt-uri", daemon.QEMUURI, "--pool-path", daemon.Dir, "--yes")
		harness.Eventually(t, awaited, func() bool { return strings.Contains(server.Output.String(), awaited) })
		return server
	}
	start(2, "applied the lab").Stop(syscall.SIGTERM)

	server, disk := start(1, "the lab was not applied"), filepath.Join(daemon.Dir, "vino-default", "worker-1")
	redfishtest.Client{T: t, URL: server.URL, User: "admin", Password: "secret"}.Get("/redfish/v1/Systems/worker-1")
	_, err := os.Stat(disk)
	check(t, err)

	consent := regexp.MustCompile(`vino-bmc (apply .* --yes)"`).FindStringSubmatch(server.Output.String())
	if consent == nil {
		t.Fatal("the log has no command that gives consent")
	}
	manifests, err := exec.Command("sh", "-c", harness.Binary(t)+" "+consent[1]).Output()
	check(t, err)
	if _, err := os.Stat(disk); err == nil {
		t.Errorf("%s is still there", disk)
	}
	contains(t, string(manifests), server.URL+"/redfish/v1/Systems/worker-0")
	if stored := read(t, state, "manifests.yaml"); stored != string(manifests) {
		t.Errorf("manifests.yaml is stale:\n%s", stored)
	}
	if strangers := harness.Run(t, "find", state, "!", "-uid", fmt.Sprint(owner)); strangers != "" {
		t.Errorf("not the directory owner's:\n%s", strangers)
	}
}
