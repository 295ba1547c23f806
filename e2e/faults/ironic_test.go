//go:build e2e

// Package faults_test sets the real Ironic on a QEMU guest whose BMC misbehaves.
package faults_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/vino-bmc/vino-bmc/e2e/harness"
	"github.com/vino-bmc/vino-bmc/internal/redfishtest"
)

type lab struct {
	harness.Guest
	libvirtd *harness.Libvirtd
	server   *harness.Server
}

func newLab(t *testing.T, faults string) *lab {
	l := &lab{libvirtd: harness.StartLibvirtd(t)}
	l.Guest = l.libvirtd.DefineGuest(t, "node", false)
	l.server = harness.Serve(t, append(l.libvirtd.Flags(), "--no-auth", "--faults="+faults)...)
	return l
}

func (l *lab) enroll(t *testing.T, ironic *harness.Ironic) *harness.Node {
	t.Helper()
	// With no fallback to Basic, an expired session must be replaced.
	return ironic.Enroll(t, harness.NodeSpec{
		URL: l.server.URL, System: "/redfish/v1/Systems/" + l.UUID, DriverInfo: harness.JSON{"redfish_auth_type": "session"},
	})
}

func TestIronicRidesOutPassingFaults(t *testing.T) {
	t.Parallel()
	rules := filepath.Join(t.TempDir(), "rules.yaml")
	if err := os.WriteFile(rules, []byte("- scenario: picky-media\n- scenario: flaky\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	l := newLab(t, rules)
	node := l.enroll(t, harness.StartIronic(t))
	node.Deploy(harness.Image{Marker: "BOOT-CD"}.Serve(t, "boot.iso"), "bios")
	l.AwaitBoots(t, "BOOT-CD")
	node.Undeploy()
	l.server.WantFaultsFired(t)
	if logins := strings.Count(l.server.Output.String(), `action="log in"`); logins < 2 {
		t.Errorf("Ironic logged in %d times, though its session expired", logins)
	}
}

func TestIronicReportsAStuckPowerOn(t *testing.T) {
	t.Parallel()
	l := newLab(t, "stuck-power-on")
	node := l.enroll(t, harness.StartIronic(t, "[conductor]", "power_state_change_timeout = 5"))
	if state := node.Request("power", "power on"); !strings.Contains(state.LastError, "Failed to set node power state to power on") {
		t.Errorf("Ironic did not record the failure: %+v", state)
	}
	l.server.WantFaultsFired(t)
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
