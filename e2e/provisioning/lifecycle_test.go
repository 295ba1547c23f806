//go:build e2e

package provisioning_test

import (
	"bufio"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/vino-bmc/vino-bmc/e2e/harness"
)

const routed = `apiVersion: airship.airshipit.org/v1
kind: Vino
metadata: {name: lab}
spec:
  bmcCredentials: {username: admin, password: hunter2}
  pxeBootImageHost: 192.0.2.80
  networks:
    - name: pxe
      subnet: 10.7.0.0/24
      staticAllocationStart: 10.7.0.10
      staticAllocationStop: 10.7.0.49
      dhcpAllocationStart: 10.7.0.128
      dhcpAllocationStop: 10.7.0.191
  nodes:
    - name: worker
      count: 2
      resources: {memory: 1}
      networkInterfaces: [{name: eth0, network: pxe, mtu: 1400}]
`

const noLeases = "{\n  \"version\": 1\n}\n"

func TestLifecycle(t *testing.T) {
	t.Parallel()
	h := testDriver(t)
	plan, _ := h.run(routed, "plan")
	contains(t, plan, "+ create network pxe", "+ create machine worker-1", "Plan: 3 to add, 0 to change, 0 to remove.")
	if entries, _ := os.ReadDir(h.states); len(entries) > 0 || h.domains() != "test" {
		t.Errorf("the plan left %v and the domains %s", entries, h.domains())
	}

	h.apply(routed)
	contains(t, h.virsh("net-dumpxml", "pxe"), "address='10.7.0.10'", "start='10.7.0.128' end='10.7.0.143'", "http://192.0.2.80:80/boot.ipxe")
	equal(t, "the networks that start with the host", h.list("net-list", "--autostart", "--name"), "pxe")
	h.virsh("start", "worker-0")
	id, definition := h.virsh("domid", "worker-0"), h.virsh("dumpxml", "--inactive", "worker-0")

	contains(t, h.apply(edit(routed, "count: 2", "count: 3")), "Done: 1 added, 0 changed, 0 removed.")
	small := edit(routed, "count: 2", "count: 1")
	h.refused(small, "destroys the disk "+h.pools+"/vino-default/worker-2", "need --yes")
	equal(t, "the volumes", h.volumes(), "worker-0 worker-1 worker-2")
	h.apply(small, "--yes")
	equal(t, "the volumes", h.volumes(), "worker-0")
	equal(t, "the machine that stays", h.virsh("dumpxml", "--inactive", "worker-0"), definition)

	changed := edit(small, "memory: 1", "memory: 2", "192.0.2.80", "192.0.2.81")
	plan, _ = h.run(changed, "plan")
	contains(t, plan, "~ update machine worker-0\n    memory: 1 GiB -> 2 GiB", "-> http://192.0.2.81:80/boot.ipxe")
	_, report := h.run(changed, "apply")
	contains(t, report, "worker-0 is running", "changes to the network pxe are pending")
	equal(t, "the guest's run", h.virsh("domid", "worker-0"), id)
	h.virsh("destroy", "worker-0")
	h.apply(changed)
	h.has("worker-0", "memory", "2097152")
	contains(t, h.virsh("net-dumpxml", "pxe"), "192.0.2.81")

	other := edit(changed, "name: lab", "name: other")
	h.refused(other, "the lab default/lab already has a machine of that name")
	other = edit(other, "worker", "edge")
	h.apply(other)
	h.run(routed, "delete", "--yes")
	equal(t, "the domains beside the second lab", h.domains(), "edge-0 test")
	h.apply(other)
	h.run(other, "delete", "--yes")
	equal(t, "what is left", []string{h.domains(), h.list("net-list", "--all", "--name"), h.volumes(), h.leases()}, []string{"test", "default", "", noLeases})
}

// The test driver has two NUMA nodes of eight CPUs. These features need
// hardware, so only libvirt's reading of their definitions is checked.
func TestNUMAHugePagesAndSRIOVByDefinition(t *testing.T) {
	t.Parallel()
	h := testDriver(t)
	vino := edit(readFile(t, harness.Path("examples", "existing-bridge.yaml")), "      count: 2\n", "      count: 2\n      resources: {vcpus: 3, hugepages: true}\n")
	contains(t, h.apply(vino), "the machines need 4 huge pages of 1 GiB")
	h.has("worker-0", "cputune/vcpupin @cpuset", "4 5 6", "numatune/memory @nodeset", "0", "memoryBacking/hugepages/page @size", "1048576",
		"devices/interface/source @network", " vino-vf-ens1f0 vino-vf-ens2f0", "devices/interface/vlan/tag @id", "70 70")
	h.has("worker-1", "cputune/vcpupin @cpuset", "8 9 10", "cputune/emulatorpin @cpuset", "8-10", "numatune/memory @nodeset", "1")
	contains(t, h.virsh("net-dumpxml", "vino-vf-ens2f0"), "<forward mode='hostdev' managed='yes'>", "<pf dev='ens2f0'/>")

	vino = edit(vino, "count: 2", "count: 4")
	h.refused(vino, "worker-3 does not fit", "needs 12 in all", "4 in NUMA node 0, 8 in NUMA node 1")
	h.apply(edit(vino, "cpuExclude: 0-3", "cpuExclude: 0-3\n    cpuPolicy: shared"))
	h.has("worker-0", "vcpu @cpuset", "4-15", "cputune/vcpupin @cpuset", "")
}

// state is all that an apply of routed leaves behind.
func (h host) state() (parts []string) {
	for name := range strings.FieldsSeq(h.domains()) {
		parts = append(parts, h.virsh("dumpxml", "--inactive", name))
	}
	return append(parts, h.volumes(), h.list("net-list", "--autostart", "--name"), h.leases())
}

func TestAKilledApplyIsFinishedByTheNext(t *testing.T) {
	t.Parallel()
	user := edit(routed, "mtu: 1400", "type: user", "count: 2", "count: 3")
	for name, test := range map[string]struct {
		start func(*testing.T) host
		vino  string
	}{"test driver": {testDriver, routed}, "QEMU": {qemu, user}} {
		t.Run(name, func(t *testing.T) {
			h := test.start(t)
			wantManifests, _ := h.run(test.vino, "apply")
			want := h.state()
			for step := 1; step <= 3; step++ {
				h.run(test.vino, "delete", "--yes")
				h.killAt(test.vino, fmt.Sprintf("[%d/3]", step))
				manifests, _ := h.run(test.vino, "apply")
				equal(t, fmt.Sprint("the host after a kill at step ", step), append(h.state(), manifests), append(want[:len(want):len(want)], wantManifests))
			}
		})
	}
}

// killAt ends an apply with SIGKILL as soon as it announces a step.
func (h host) killAt(vino, step string) {
	cmd := h.command(vino, "apply")
	stderr, _ := cmd.StderrPipe() // Only fails on a command that has started.
	if err := cmd.Start(); err != nil {
		h.t.Fatal(err)
	}
	reached := false
	for lines := bufio.NewScanner(stderr); !reached && lines.Scan(); {
		reached = strings.HasPrefix(lines.Text(), step)
	}
	_ = cmd.Process.Kill() // It may just have finished.
	if err := cmd.Wait(); !reached {
		h.t.Fatalf("the apply ended before %s: %v", step, err)
	}
}

func TestAppliesAtOnceTakeTurns(t *testing.T) {
	t.Parallel()
	h := testDriver(t)
	lab := edit(routed, "count: 2", "count: 10")
	other := edit(lab, "name: lab", "name: other", "worker", "edge")
	var manifests, reports [4]string
	var runs sync.WaitGroup
	for i, vino := range []string{lab, other, lab, other} {
		runs.Go(func() {
			var err error
			if manifests[i], reports[i], err = h.try(vino, "apply"); err != nil {
				t.Errorf("%v\n%s", err, reports[i])
			}
		})
	}
	runs.Wait()
	equal(t, "the manifests of each lab's two runs", manifests[:2], manifests[2:])
	equal(t, "the machines created", strings.Count(strings.Join(reports[:], ""), "create machine"), 20)
	for i := range 21 {
		equal(t, fmt.Sprint("the holders of address ", i), strings.Count(h.leases(), fmt.Sprintf(`"ip": "10.7.0.%d"`, 10+i)), 1)
	}
}

func TestViNOsDomainsAreAdoptedAndReleased(t *testing.T) {
	t.Parallel()
	upstream := func(name string) string {
		return readFile(t, harness.Path("internal/vino/lab/testdata/upstream"), name)
	}
	vino := edit(upstream("vino.yaml"), "cpuExclude: 0-1", "{}") + "---\n" + upstream("ippool.yaml")
	for kind, start := range map[string]func(*testing.T) host{"test": testDriver, "qemu": qemu} {
		t.Run(kind, func(t *testing.T) {
			h := start(t)
			h.virsh("pool-define-as", "vino-default", "dir", "--target", h.pools)
			h.virsh("pool-start", "vino-default")
			h.virsh("vol-create-as", "vino-default", "worker-0", "10GB", "--format", "qcow2")
			h.define("net-define", upstream("network.xml"))
			h.define("define", edit(upstream("domain.xml"), `"kvm"`, `"`+kind+`"`, ` arch="x86_64"`, ""))
			uuid, network := h.virsh("domuuid", "worker-0"), h.virsh("net-dumpxml", "management")

			contains(t, h.apply(vino), "adopt machine worker-0")
			h.has("worker-0", "uuid", uuid, "devices/disk/source @volume", "worker-0", "devices/interface/mac @address", "52:54:00:09:00:03")
			h.apply(edit(vino, "count: 1", "count: 2"))
			_, report := h.run(vino, "delete", "--yes")
			contains(t, report, "release machine worker-0", "remove machine worker-1")
			equal(t, "what is left", []string{h.virsh("domuuid", "worker-0"), h.volumes(), h.virsh("net-dumpxml", "management")}, []string{uuid, "worker-0", network})
			h.has("worker-0", "metadata/*", "")
		})
	}
}
