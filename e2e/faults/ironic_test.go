//go:build e2e

// Package faults_test sets the real Ironic on a QEMU guest whose BMC misbehaves.
package faults_test

import (
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/vino-bmc/vino-bmc/e2e/harness"
	"github.com/vino-bmc/vino-bmc/internal/redfishtest"
)

type lab struct {
	harness.Guest
	libvirtd *harness.Libvirtd
	server   *harness.Server
	// ironic holds the arguments of ironic-drive.
	ironic []string
}

func newLab(t *testing.T, faults string) *lab {
	l := &lab{libvirtd: harness.StartLibvirtd(t)}
	l.Guest = l.libvirtd.DefineGuest(t, "node", false)
	l.server = harness.Serve(t, append(l.libvirtd.Flags(), "--no-auth", "--faults="+faults)...)
	iso := harness.Image{Marker: "BOOT-CD"}.Write(t, filepath.Join(t.TempDir(), "boot.iso"))
	// Without a session to fall back from, an expired one must be replaced.
	l.ironic = []string{l.server.URL, "/redfish/v1/Systems/" + l.UUID, "admin", "any", iso, "--auth=session"}
	return l
}

// wantAllFired keeps a test from passing because nothing went wrong.
func (l *lab) wantAllFired(t *testing.T) {
	t.Helper()
	resp, err := redfishtest.Plain.Get(l.server.URL + "/faults")
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	var listing struct{ Rules []struct{ ID, Fired int } }
	if err := json.NewDecoder(resp.Body).Decode(&listing); err != nil || len(listing.Rules) == 0 {
		t.Fatalf("no rules are listed: %v", err)
	}
	t.Logf("rules: %+v", listing.Rules)
	for _, rule := range listing.Rules {
		if rule.Fired == 0 {
			t.Errorf("rule %d never fired", rule.ID)
		}
	}
}

func TestIronicRidesOutPassingFaults(t *testing.T) {
	t.Parallel()
	rules := filepath.Join(t.TempDir(), "rules.yaml")
	if err := os.WriteFile(rules, []byte("- scenario: picky-media\n- scenario: flaky\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	l := newLab(t, rules)
	harness.DriveIronic(t, append(l.ironic, "--serial", l.SerialLog, "BOOT-CD",
		"--step=provide", "--step=deploy ISO", "--step=undeploy")...)
	l.AwaitBoots(t, "BOOT-CD")
	l.wantAllFired(t)
	if logins := strings.Count(l.server.Output.String(), `action="log in"`); logins < 2 {
		t.Errorf("Ironic logged in %d times, though its session expired", logins)
	}
}

func TestIronicReportsAStuckPowerOn(t *testing.T) {
	t.Parallel()
	l := newLab(t, "stuck-power-on")
	out, err := exec.Command(harness.Rig("ironic-drive"), append(l.ironic, "--port", harness.FreePort(t), "--step=power on",
		"--set", "conductor", "power_state_change_timeout", "5")...).CombinedOutput()
	t.Logf("ironic-drive: %v\n%s", err, out)
	if !regexp.MustCompile(`PASS manage.*\nFAIL power on .*Failed to set node power state to power on`).Match(out) {
		t.Error("Ironic did not record the failure in the node's last_error")
	}
	l.wantAllFired(t)
	if state := l.libvirtd.Virsh(t, "domstate", l.Name); state != "shut off" {
		t.Errorf("the guest is %s", state)
	}

	// The machine itself is sound.
	req, _ := http.NewRequest(http.MethodDelete, l.server.URL+"/faults", nil) // The URL is valid.
	resp, err := redfishtest.Plain.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	resp.Body.Close()
	harness.Run(t, harness.Binary(t), "power", "on", "--url", l.server.URL)
	l.AwaitBoots(t, "BOOT-DISK")
}
