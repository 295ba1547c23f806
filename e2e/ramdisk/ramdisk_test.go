//go:build e2e

// Package ramdisk_test has a real Ironic inspect, clean and deploy simulated machines.
package ramdisk_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/vino-bmc/vino-bmc/e2e/harness"
	"github.com/vino-bmc/vino-bmc/internal/porttest"
	"github.com/vino-bmc/vino-bmc/internal/redfishtest"
)

const systems, ipmiPassword = "/redfish/v1/Systems/", "a-test-password"

type object = harness.JSON

func TestIronicDeploysSimulatedMachines(t *testing.T) {
	ironic := harness.StartIronic(t, harness.WithAgents, harness.WithIPMI)
	firstPort, passwordFile := porttest.MustRun(t), filepath.Join(t.TempDir(), "password")
	if err := os.WriteFile(passwordFile, []byte(ipmiPassword), 0o600); err != nil {
		t.Fatal(err)
	}
	flags := []string{
		fmt.Sprintf("--machine-ports=%d-%d", firstPort, firstPort+porttest.Length-1), "--ipmi", "--ipmi-password-file", passwordFile,
		"--simulate=10", "--no-auth", "--faults", "--log-level=debug", "--keep-simulated", "--state-dir", t.TempDir(),
		"--listen=127.0.0.1:" + harness.FreePort(t), "--ramdisk-listen=127.0.0.1:" + harness.FreePort(t),
		"--ramdisk-ironic", ironic.URL, "--ramdisk-ipxe", ironic.FilesURL + "/boot.ipxe",
	}
	first := harness.Serve(t, flags...)
	bmc := redfishtest.Client{T: t, URL: first.URL, User: "admin", Password: "any"}
	nodes := []*harness.Deployment{
		{InstanceInfo: object{"root_device": object{"name": "s== /dev/vda", "size": ">= 40"}}},
		{BootMode: "bios", DriverInfo: object{"redfish_address": "http://" + porttest.Address(firstPort+1)}}, // Its own endpoint.
		{BootInterface: "redfish-https"},
		{BootInterface: "ipxe"},
		{DriverInfo: object{"deploy_iso": ironic.FilesURL + "/ipa.initramfs"}}, // Any file will do as a pre-built image.
		{InstanceInfo: object{"image_os_hash_value": strings.Repeat("0", 64)}, Fails: "the image's sha256 checksum is"},
		{InstanceInfo: object{"root_device": object{"name": "s== /dev/sda"}}, Fails: "no disk matches the root device hints"},
		{Fails: "Input/output error"},
		// Ironic locks this agent down. With fast track, it would later take the deployed system for an agent.
		{BootInterface: "ipxe", Node: object{"disable_power_off": true}, DriverInfo: object{"fast_track": false}},
		{BootInterface: "ipxe", Node: object{"driver": "ipmi"}, DriverInfo: object{
			"ipmi_address": "127.0.0.1", "ipmi_port": firstPort + 9, "ipmi_username": "admin", "ipmi_password": ipmiPassword,
		}},
	}
	for i, system := range bmc.Get(systems).Members() {
		nodes[i].System = system
	}
	rollout := ironic.Rollout(t, bmc, nodes...)
	rollout.Inspect()
	rollout.Provide()

	// Ironic deploys through the agents that cleaned, so they must outlive this.
	if status := first.Stop(syscall.SIGTERM); status != 0 {
		t.Fatalf("vino-bmc exited with %d", status)
	}
	second := harness.Serve(t, flags...)
	bmc.Do("POST", "/faults", `{"scenario": "bad-disk", "system": "`+nodes[7].System+`"}`).Want(201)
	rollout.Deploy()
	console := exec.Command(harness.Binary(t), "console", "--url", bmc.URL, bmc.Get(nodes[0].System).Text("Name"))
	wantOutput(t, console, "Running disk.raw")
	timeline := string(bmc.Get("/ui/api/machines/" + bmc.Get(nodes[0].System).Text("UUID") + "/requests").Body)
	if !strings.Contains(timeline, "execute deploy step write_image") || !strings.Contains(timeline, "/v1/heartbeat/") {
		t.Errorf("the timeline lacks the ramdisk's calls: %s", timeline)
	}
	rollout.Undeploy()
	rollout.Delete()
	if shown := first.Output.String() + second.Output.String() + timeline; strings.Contains(shown, "token") || strings.Contains(shown, harness.ConfigDriveSecret) {
		t.Error("a token or the config drive is in the log or the timeline")
	}
}

// wantOutput runs a command until it has printed a text.
func wantOutput(t *testing.T, cmd *exec.Cmd, text string) {
	t.Helper()
	var output harness.Output
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &output, &output, time.Second
	if _, err := cmd.StdinPipe(); err != nil { // It stays open, as a terminal would.
		t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() {
		_ = cmd.Process.Kill() // It may have failed by itself.
		if _ = cmd.Wait(); t.Failed() {
			t.Logf("%s printed:\n%s", cmd, &output)
		}
	}()
	harness.Eventually(t, text, func() bool { return strings.Contains(output.String(), text) })
}
