//go:build e2e

package machines_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/vino-bmc/vino-bmc/e2e/harness"
	"github.com/vino-bmc/vino-bmc/internal/redfishtest"
)

// The rig has neither KVM nor a TPM.
var unrunnable = regexp.MustCompile(`(?s)<tpm .*</tpm>`)

// The simulator judges the same edits in package vm. Here libvirt does.
func TestLibvirtAcceptsEachEditOfUsersDomains(t *testing.T) {
	libvirtd := harness.StartLibvirtd(t)
	connection := harness.Connect(t, libvirtd.QEMUURI)
	server := harness.Serve(t, append(libvirtd.Flags(), "--no-auth")...)
	image := fmt.Sprintf(`{"Image":%q}`, harness.Image{Marker: "BOOT-UNUSED"}.Serve(t, "image.img"))

	files, _ := filepath.Glob(harness.Path("testdata", "domains", "*.xml"))
	for _, file := range files {
		name := filepath.Base(file)
		if strings.Contains(name, "aarch64") {
			continue
		}
		t.Run(name, func(t *testing.T) {
			xml, err := os.ReadFile(file)
			if err == nil {
				emulated := strings.NewReplacer(`type='kvm'`, `type='qemu'`, `type="kvm"`, `type="qemu"`).Replace(string(xml))
				err = connection.DefineDomain(t.Context(), unrunnable.ReplaceAllString(emulated, ""))
			}
			if err != nil {
				t.Fatal(err)
			}
			uuid := "7c1d2e90-55aa-4b10-9c3e-0000000000" + name[:2]
			dump := func() string { return libvirtd.Virsh(t, "dumpxml", "--security-info", uuid) }
			before := dump()
			editAndUndo(t, redfishtest.Client{T: t, URL: server.URL}, "/redfish/v1/Systems/"+uuid, image)
			after := dump()
			for line := range strings.Lines(before) {
				sushysDisc := strings.Contains(line, "/boot-deploy-iso-")
				if line = strings.TrimSpace(line); !strings.Contains(after, line) && !sushysDisc {
					t.Errorf("lost %s", line)
				}
			}
		})
	}
}

func editAndUndo(t *testing.T, client redfishtest.Client, system, image string) {
	harness.Eventually(t, "the system to appear", func() bool { return client.Do(http.MethodGet, system, "").Status == http.StatusOK })
	mode := client.Get(system).Text("Boot/BootSourceOverrideMode")
	setBoot := func(property, value string) {
		t.Helper()
		client.Patch(system, fmt.Sprintf(`{"Boot":{%q:%q}}`, property, value))
		client.Get(system).Has("Boot/"+property, value)
	}
	devices := []string{"Cd", "Floppy", "Usb"}
	for _, device := range devices {
		client.Post(system+"/VirtualMedia/"+device+"/Actions/VirtualMedia.InsertMedia", image)
	}
	client.Patch(system, `{"Boot":{"BootSourceOverrideTarget":"Cd","BootSourceOverrideEnabled":"Continuous"}}`)
	for _, target := range append(devices, "Pxe", "Hdd") {
		setBoot("BootSourceOverrideTarget", target)
	}
	for _, mode := range []string{"UEFI", "Legacy", mode} {
		setBoot("BootSourceOverrideMode", mode)
	}
	setBoot("BootSourceOverrideEnabled", "Disabled")
	for _, device := range devices {
		client.Post(system+"/VirtualMedia/"+device+"/Actions/VirtualMedia.EjectMedia", "{}")
	}
}
