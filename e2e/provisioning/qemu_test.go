//go:build e2e

package provisioning_test

import (
	"encoding/json"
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

const rootless = `apiVersion: airship.airshipit.org/v1
kind: Vino
metadata: {name: lab}
spec:
  bmcCredentials: {username: admin, password: hunter2}
  networks: [{name: oam, subnet: 10.7.0.0/24, allocationStart: 10.7.0.10, allocationStop: 10.7.0.49}]
  nodes:
    - name: worker
      count: 1
      resources: {memory: 256Mi}
      networkInterfaces: [{type: user, network: oam}]
`

// image describes a disk as qemu-img sees it.
func image(t *testing.T, file string) string {
	t.Helper()
	var info struct {
		Format  string
		Virtual float64 `json:"virtual-size"`
		Actual  float64 `json:"actual-size"`
	}
	if err := json.Unmarshal([]byte(harness.Run(t, "qemu-img", "info", "-U", "--output=json", file)), &info); err != nil {
		t.Fatal(err)
	}
	return fmt.Sprintf("%s of %.0f GB, using %.0f", info.Format, info.Virtual/1e9, info.Actual/1e9)
}

func TestDisksAreRealFiles(t *testing.T) {
	t.Parallel()
	h := qemu(t)
	root, data := filepath.Join(h.pools, "vino-default", "worker-0"), filepath.Join(h.pools, "my disks", "worker-0.data")
	vino := rootless + fmt.Sprintf(`      diskDrives:
        - {name: root, options: {sizeGb: 20}}
        - {name: data, type: raw, path: %s/, options: {sizeGb: 5}}
        - {name: full, type: raw, options: {sizeGb: 1, sparse: false}}
`, filepath.Dir(data))
	h.apply(vino)
	equal(t, "the disks", []string{image(t, root), image(t, data), image(t, root+".full")},
		[]string{"qcow2 of 20 GB, using 0", "raw of 5 GB, using 0", "raw of 1 GB, using 1"})

	harness.Run(t, "qemu-io", "-c", "write -P 7 0 4k", root)
	h.apply(edit(vino, "sizeGb: 20", "sizeGb: 30", "- {name: full", "# {name: full"), "--yes")
	equal(t, "the grown disk", image(t, root), "qcow2 of 30 GB, using 0")
	harness.Run(t, "qemu-io", "-c", "read -P 7 0 4k", root)
	equal(t, "the volumes", h.volumes(), "worker-0")

	h.run(vino, "delete", "--yes")
	left, _ := filepath.Glob(filepath.Join(h.pools, "*", "*"))
	equal(t, "the files left", left, nil)
	equal(t, "the pools left", h.list("pool-list", "--all", "--name"), "vino-default")
}

// Linux calls the disk in the lowest slot vda, which is what the root device hint names.
func TestANewDiskComesAfterTheRootDisk(t *testing.T) {
	t.Parallel()
	h := qemu(t)
	h.apply(edit(rootless, "network: oam}]", "network: oam}, {type: user}]"))
	h.apply(rootless + "      diskDrives: [{}, {name: data}]\n")
	slots := regexp.MustCompile(`(?s)<target dev='vd.'.*?bus='(0x..)'`).FindAllStringSubmatch(h.virsh("dumpxml", "worker-0"), -1)
	if len(slots) != 2 || slots[0][1] >= slots[1][1] {
		t.Errorf("the disks are at %q", slots)
	}
}

// Each machine's root disk is a file that exists already, and prints a marker.
func TestMachinesBootFromTheHintedDisk(t *testing.T) {
	t.Parallel()
	h := qemu(t)
	for name, fields := range map[string]string{
		"BIOS, virtio": "rootDeviceName: /dev/vdb\n      enableVNC: true",
		"UEFI, SCSI":   "rootDeviceName: /dev/sdb\n      bootMode: UEFI",
	} {
		t.Run(name, func(t *testing.T) {
			h.t = t
			disk := harness.Image{Marker: "BOOT-MINE", UEFI: strings.HasPrefix(name, "UEFI")}.Write(t, filepath.Join(h.pools, "mine.raw"))
			size := len(readFile(t, disk))
			vino := rootless + fmt.Sprintf("      %s\n      diskDrives: [{name: scratch}, {name: os, path: %s}]\n", fields, disk)
			contains(t, h.apply(vino), disk+" exists, so worker-0 uses it as it is")
			h.virsh("start", "worker-0")
			harness.Guest{Name: "worker-0", SerialLog: filepath.Join(h.pools, "vino-default", "worker-0-console.log")}.AwaitBoots(t, "BOOT-MINE")
			if strings.Contains(fields, "VNC") {
				contains(t, h.virsh("domdisplay", "--include-password", "worker-0"), "vnc://:", "@127.0.0.1:")
			}

			id := h.virsh("domid", "worker-0")
			equal(t, "the report beside a running guest", h.apply(vino), "No changes.\n")
			contains(t, h.apply(edit(vino, "256Mi", "512Mi")), "pending until it is powered off")
			equal(t, "the guest's run", h.virsh("domid", "worker-0"), id)
			h.run(vino, "delete", "--yes")
			equal(t, "what is left", []any{h.domains(), h.volumes(), len(readFile(t, disk))}, []any{"", "", size})
		})
	}
}

func TestQEMUAcceptsEveryKindOfMachine(t *testing.T) {
	t.Parallel()
	h := qemu(t)
	vino := edit(rootless, "  networks:", "  configuration: {cpuExclude: '4000', cpuPolicy: shared}\n  networks:") + `    - {name: secure, count: 1, bootMode: UEFISecureBoot, resources: {memory: 256Mi}}
    - {name: based, count: 1, libvirtTemplate: {name: base}, resources: {memory: 256Mi}}
    - name: wired
      count: 1
      resources: {hugepages: true}
      networkInterfaces:
        - {type: bridge, network: oam, mtu: 9000, options: {bridgeName: br-absent, vlan: "7"}}
        - {type: sriov-bond, network: oam, options: {pf: "pf-absent0,pf-absent1", vlan: "8"}}
---
kind: ConfigMap
metadata: {name: base}
data:
  template: |
    <domain type="kvm">
      <os><type machine="pc">hvm</type></os>
      <cpu mode="host-passthrough"/>
      <devices><watchdog model="i6300esb"/></devices>
    </domain>
`
	contains(t, h.apply(vino), "the bridge br-absent does not exist", "the physical function pf-absent1 does not exist")
	h.has("wired-0", "devices/interface/vlan/tag @id", "7 8 8", "memoryBacking/hugepages/page @size", "1048576")
	h.virsh("start --paused secure-0; start --paused based-0")
	equal(t, "the guests", h.list("list", "--name"), "based-0 secure-0")
	h.has("secure-0", "os/firmware/feature[@name='enrolled-keys'] @enabled", "no")
	if report := h.apply(vino); strings.Contains(report, "pending") {
		t.Error(report)
	}
	h.apply(edit(vino, `<watchdog model="i6300esb"/>`, `<sound model="ich6"/>`))
	h.has("based-0", "devices/sound @model", "ich6", "devices/watchdog @model", "")
	h.run(vino, "delete", "--yes")
	equal(t, "what is left", []string{h.domains(), h.list("net-list", "--all", "--name")}, []string{"", ""})
}

func TestApplyBesideARunningBMC(t *testing.T) {
	t.Parallel()
	h := qemu(t)
	file := filepath.Join(t.TempDir(), "lab.yaml")
	if err := os.WriteFile(file, []byte(rootless), 0o600); err != nil {
		t.Fatal(err)
	}
	server := harness.Serve(t, append(h.flags(), "-f", file)...)
	contains(t, readFile(t, h.states, "manifests.yaml"), "address: redfish+"+server.URL+"/redfish/v1/Systems/worker-0")
	request := func(method, system, body string) int {
		req, _ := http.NewRequestWithContext(t.Context(), method, server.URL+"/redfish/v1/Systems/"+system, strings.NewReader(body))
		req.SetBasicAuth("admin", "hunter2")
		req.Header.Set("Content-Type", "application/json")
		resp, err := redfishtest.Plain.Do(req)
		if err != nil {
			t.Fatal(err)
		}
		resp.Body.Close()
		return resp.StatusCode
	}
	const boot = `{"Boot": {"BootSourceOverrideTarget": "Pxe", "BootSourceOverrideEnabled": "Continuous", "BootSourceOverrideMode": "UEFI"}}`
	equal(t, "the class of the PATCH's status", request(http.MethodPatch, "worker-0", boot)/100, 2)

	h.apply(edit(rootless, "count: 1", "count: 2", "256Mi", "512Mi"))
	h.has("worker-0", "memory", "524288", "os @firmware", "efi", "devices/interface/boot @order", "1")
	harness.Eventually(t, "the BMC to serve the new machine", func() bool { return request(http.MethodGet, "worker-1", "") == http.StatusOK })
	h.run(rootless, "delete", "--yes")
	harness.Eventually(t, "the BMC to drop the machines", func() bool { return request(http.MethodGet, "worker-0", "") == http.StatusNotFound })
}
