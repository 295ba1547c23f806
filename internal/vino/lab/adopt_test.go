package lab_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/vino-bmc/vino-bmc/internal/xmldoc"
	"github.com/vino-bmc/vino-bmc/vm"
)

const (
	upstreamUUID = "3c1c6f0e-55aa-4a1b-8c5d-0123456789ab"
	upstreamDisk = "/var/lib/libvirt/vino-pool/worker-0"
)

// addUpstreamLab leaves on the host what ViNO's builder would, as the second host of a cluster.
func (s *site) addUpstreamLab() {
	s.addFile("vino-default", upstreamDisk, "qcow2")
	check(s.t, s.DefineNetwork(s.t.Context(), readFile("testdata/upstream/network.xml")))
	check(s.t, s.StartNetwork(s.t.Context(), "management"))
	check(s.t, s.DefineDomain(s.t.Context(), readFile("testdata/upstream/domain.xml")))
}

func upstreamVino() string {
	return readFile("testdata/upstream/vino.yaml") + "---\n" + readFile("testdata/upstream/ippool.yaml")
}

func TestViNOsMachinesAreAdoptedAndReleased(t *testing.T) {
	s := newSite(t)
	s.addUpstreamLab()
	s.power("worker-0", vm.ActionOn)
	network := s.networks()["management"]
	s.refused(readFile("testdata/upstream/vino.yaml"), "machine worker-0", "supply ViNO's IPPools")

	result := s.apply(upstreamVino())
	equal(t, "the changes", changes(result), []string{"adopt machine worker-0"})
	equal(t, "its lease", addresses(result), []string{"worker-0 10.9.0.13 52:54:00:09:00:03"})
	s.has("worker-0", "uuid", upstreamUUID, "os/type @machine", "pc", "devices/disk/target @dev", "vde",
		"cputune/vcpupin @cpuset", "5", "devices/graphics @listen", "127.0.0.1")
	if s.find("worker-0", "devices/graphics @passwd") == "hunter2" {
		t.Error("the BMC's password is still that of VNC")
	}

	grown := s.apply(edit(upstreamVino(), "count: 1", "count: 2"))
	equal(t, "a new machine's lease", addresses(grown)[1], "worker-1 10.9.0.14 52:54:00:09:00:04")
	equal(t, "deleting", changes(s.delete(upstreamVino())), []string{"release machine worker-0", "remove machine worker-1"})
	equal(t, "the disks left", s.disks(), []string{upstreamDisk + " qcow2 3 GB"})
	equal(t, "the network", s.networks()["management"], network)
	equal(t, "the guest", []any{s.machine("worker-0").Power, must(s.LastBoot("worker-0")).Count}, []any{vm.PowerOn, 1})
	if strings.Contains(s.domains()["worker-0"], "vino-bmc:provision") {
		t.Error("the released domain still has the mark")
	}
	equal(t, "adopting again", changes(s.apply(upstreamVino())), []string{"adopt machine worker-0"})
}

func TestShrinkingReleasesAnAdoptedMachine(t *testing.T) {
	s := newSite(t)
	s.addUpstreamLab()
	s.apply(upstreamVino())
	result := s.apply(edit(upstreamVino(), "count: 1", "count: 0"))
	equal(t, "the changes", changes(result), []string{"release machine worker-0"})
	equal(t, "the disks left", s.disks(), []string{upstreamDisk + " qcow2 3 GB"})
}

func TestLeasesOfTheFirstGenerationGetMACs(t *testing.T) {
	const pool = `---
apiVersion: airship.airshipit.org/v1
kind: IPPool
metadata: {name: ippool-192-168-2-0-24}
spec:
  subnet: 192.168.2.0/24
  ranges: [{start: 192.168.2.10, stop: 192.168.2.19}]
  allocatedIPs:
    - {ip: 192.168.2.10, allocatedTo: default-lab-node0-worker-0/pxe}
    - {ip: 192.168.2.17, allocatedTo: default-lab-node1-worker-0/pxe}
`
	equal(t, "the leases", addresses(newSite(t).apply(withSpec(basic, "vmBridge: br0")+pool)),
		[]string{"worker-0 192.168.2.17 02:00:00:00:00:00", "worker-1 192.168.2.11 02:00:00:00:00:01"})
}

// TestAdoptionChangesOnlyWhatTheVinoSays adopts domains as other tools make them.
func TestAdoptionChangesOnlyWhatTheVinoSays(t *testing.T) {
	files := must(filepath.Glob("../../../testdata/domains/*.xml"))
	equal(t, "the number of samples", len(files), 8)
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			root := must(xmldoc.Parse(readFile(file), "domain"))
			xmldoc.Child(root, "name").SetText("worker-0")
			xmldoc.Ensure(root, "devices", "interface", "mac").CreateAttr("address", "02:00:00:00:00:00")
			s := newSite(t)
			check(t, s.DefineDomain(t.Context(), xmldoc.String(root)))
			untouchable := func() string {
				root := must(xmldoc.Parse(s.domains()["worker-0"], "domain"))
				xmldoc.Remove(root, "memory", "currentMemory", "vcpu", "memoryBacking")
				xmldoc.Remove(xmldoc.Child(root, "cpu"), "topology")
				xmldoc.Ensure(root, "metadata")
				xmldoc.Child(root, "devices").RemoveChild(xmldoc.Child(root, "devices", "interface"))
				return pretty(xmldoc.String(root))
			}
			before, text := untouchable(), withSpec(edit(basic, "count: 2", "count: 1"), "vmBridge: br0")
			equal(t, "the changes", changes(s.apply(text)), []string{"adopt machine worker-0"})
			s.delete(text)
			equal(t, "the rest of the domain", untouchable(), before)
		})
	}
}
