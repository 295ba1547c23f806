package lab_test

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/vino-bmc/vino-bmc/internal/vino/lab"
	"github.com/vino-bmc/vino-bmc/vm"
	"github.com/vino-bmc/vino-bmc/vm/sim"
)

const noLeases = "{\n  \"version\": 1\n}\n"

func (s *site) names() []string { return slices.Sorted(maps.Keys(s.domains())) }

func TestALabGrowsShrinksAndGoes(t *testing.T) {
	s := newSiteWith(t, sim.Options{Machines: 1})
	s.addFile("vino-default", home+"worker-10", "qcow2")
	equal(t, "creating", changes(s.apply(basic)), []string{"create network pxe", "create machine worker-0", "create machine worker-1"})
	s.power("worker-0", vm.ActionOn)
	before := s.domains()

	grown := s.apply(edit(basic, "count: 2", "count: 3"))
	equal(t, "growing", changes(grown), []string{"create machine worker-2"})
	equal(t, "the new machine", addresses(grown)[2], "worker-2 192.168.2.13 02:00:00:00:00:03")

	shrunk := s.apply(edit(basic, "count: 2", "count: 1"))
	equal(t, "shrinking", changes(shrunk), []string{"remove machine worker-1", "remove machine worker-2"})
	equal(t, "what shrinking destroys", shrunk.Changes[0].Destroys, []string{home + "worker-1"})
	equal(t, "the disks", s.disks(), []string{home + "worker-0 qcow2 10 GB", home + "worker-10 qcow2 3 GB"})
	equal(t, "the machine that stays", s.domains()["worker-0"], before["worker-0"])
	equal(t, "its boots", must(s.LastBoot("worker-0")).Count, 1)
	equal(t, "its power", s.machine("worker-0").Power, vm.PowerOn)
	equal(t, "a freed address, with a new MAC", addresses(s.apply(basic))[1], "worker-1 192.168.2.12 02:00:00:00:00:04")

	equal(t, "deleting", changes(s.delete(basic)), []string{"remove machine worker-0", "remove machine worker-1", "remove network pxe"})
	equal(t, "the domains left", s.domains(), map[string]string{"sim-0": before["sim-0"]})
	equal(t, "the disks left", s.disks(), []string{home + "worker-10 qcow2 3 GB"})
	equal(t, "the networks left", len(s.networks()), 0)
	equal(t, "the leases left", readFile(s.leaseFile()), noLeases)
	s.untouched("a second delete", func() { s.delete(basic) })
}

func TestAChangeKeepsWhatTheBMCSet(t *testing.T) {
	images := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("installer")) }))
	defer images.Close()
	s := newSite(t)
	first := s.apply(basic)
	s.bmc(func(ctx context.Context, f *vm.Fleet) error {
		_, err := f.CreateVolume(ctx, "worker-0", vm.VolumeSpec{Name: "raid", Bytes: 1e9})
		return errors.Join(err, f.Insert(ctx, "worker-0", vm.SlotCD, vm.Image{URL: images.URL + "/a.iso"}),
			f.Update(ctx, "worker-0", vm.Change{Target: vm.TargetCD, Override: vm.OverrideContinuous, Mode: vm.ModeUEFI}))
	})
	before := s.machine("worker-0")
	equal(t, "applying again", changes(s.apply(basic)), nil)

	result := s.apply(withRole(basic, "  - {name: eth1, network: pxe}", "resources: {vcpus: 4, memory: 8}", "diskDrives: [{}, {name: data}]"))
	contains(t, result.Changes[0].Details, "memory: 2 GiB -> 8 GiB", "vCPUs: 1 -> 4", "create "+home+"worker-0.data, 10 GB")
	equal(t, "the BareMetalHosts", bmhs(result), bmhs(first))
	after := s.machine("worker-0")
	equal(t, "the hardware", []int{int(after.MemoryBytes >> 30), len(after.NICs), len(after.Disks)}, []int{8, 2, 3})
	equal(t, "the override", []any{after.Boot.Target, after.Boot.Override}, []any{vm.TargetCD, vm.OverrideContinuous})
	equal(t, "the firmware", after.Firmware, before.Firmware)
	equal(t, "the media", after.Media, before.Media)
	s.power("worker-0", vm.ActionOn)
	equal(t, "what boots", must(s.LastBoot("worker-0")).Content, "installer")
}

func TestAChangeKeepsWhatTheUserAdded(t *testing.T) {
	const added = `<interface type="user"><mac address="52:54:00:ff:ff:ff"/></interface><watchdog model="i6300esb"/>` +
		`<disk type="file" device="disk"><source file="/srv/mine.img"/><target dev="vdb" bus="virtio"/></disk>`
	s := newSite(t)
	s.apply(basic)
	s.bmc(func(ctx context.Context, f *vm.Fleet) error {
		return f.Edit(ctx, "worker-0", func(xml string) (string, error) {
			return edit(xml, "</devices>", added+"</devices>", "</metadata>", `<o:note xmlns:o="urn:other">mine</o:note></metadata>`), nil
		})
	})
	equal(t, "applying again", changes(s.apply(basic)), nil)
	s.apply(withRole(basic, "resources: {memory: 3}", "diskDrives: [{}, {name: data}]"))
	contains(t, s.domains()["worker-0"], added, ">mine</o:note>")
	s.has("worker-0", "devices/disk[@device='disk']/target @dev", "vda vdb vdc")
}

func TestARunningGuestIsLeftRunning(t *testing.T) {
	s := newSite(t)
	s.apply(withRole(basic, "diskDrives: [{name: root}, {name: data}]"))
	s.power("worker-0", vm.ActionOn)

	changed := withRole(withNetwork(basic, "dhcpAllocationStart: 192.168.2.64", "dhcpAllocationStop: 192.168.2.127"),
		"resources: {memory: 4}", "diskDrives: [{name: root, options: {sizeGb: 20}}]")
	result := s.apply(changed)
	contains(t, result.Warnings, "worker-0 is running, so changes to its hardware are pending",
		"changes to the network pxe are pending", home+"worker-0 grows at the first apply")
	equal(t, "what is announced as lost", result.Changes[1].Destroys, []string{home + "worker-0.data"})
	equal(t, "the boots", must(s.LastBoot("worker-0")).Count, 1)
	equal(t, "the disks meanwhile", s.disks(),
		[]string{home + "worker-0 qcow2 10 GB", home + "worker-0.data qcow2 10 GB", home + "worker-1 qcow2 20 GB"})
	if strings.Contains(s.networks()["pxe"].LiveXML, "dhcp") {
		t.Error("the network was restarted under a running guest")
	}

	s.power("worker-0", vm.ActionForceOff)
	equal(t, "the warnings once it is off", s.apply(changed).Warnings, nil)
	equal(t, "the disks", s.disks(), []string{home + "worker-0 qcow2 20 GB", home + "worker-1 qcow2 20 GB"})
	contains(t, s.networks()["pxe"].LiveXML, `start="192.168.2.64"`)
}

func TestWhatWasRemovedByHandComesBack(t *testing.T) {
	s := newSite(t)
	s.apply(basic)
	before := s.state()
	check(t, s.UndefineDomain(t.Context(), s.machine("worker-0").UUID))
	check(t, s.DeleteVolume(t.Context(), "vino-default", "worker-0"))
	check(t, s.DeleteVolume(t.Context(), "vino-default", "worker-1"))
	check(t, s.StopNetwork(t.Context(), "pxe"))
	equal(t, "the changes", changes(s.apply(basic)), []string{"update network pxe", "create machine worker-0", "update machine worker-1"})
	equal(t, "the host", s.state(), before)
}

func TestALostLeaseFileChangesNoAddress(t *testing.T) {
	s := newSite(t)
	s.apply(basic)
	text := edit(basic, "  nodes:\n", "  nodes:\n    - {name: master, count: 1, networkInterfaces: [{network: pxe}]}\n")
	first := s.apply(text)
	equal(t, "the machine that came last", addresses(first)[0], "master-0 192.168.2.13 02:00:00:00:00:03")

	check(t, os.WriteFile(s.leaseFile(), []byte("{"), 0o600))
	s.refused(text, "leases.json is damaged")
	check(t, os.Remove(s.leaseFile()))
	second := s.apply(text)
	equal(t, "the changes", changes(second), nil)
	equal(t, "the manifests", string(second.Manifests), string(first.Manifests))
}

func TestChangingANetworksAddresses(t *testing.T) {
	start := withNetwork(basic, "dhcpAllocationStart: 192.168.2.64", "dhcpAllocationStop: 192.168.2.79")
	for _, test := range []struct {
		name                     string
		edits                    []string
		machine, bridge, warning string
	}{
		{"a wider subnet", []string{"/24", "/22"}, "192.168.2.11", `"192.168.2.10" prefix="22"`, ""},
		{"another spelling", []string{"2.0/24", "2.1/24"}, "192.168.2.11", `"192.168.2.10" prefix="24"`, ""},
		{"another subnet", []string{"192.168.2.", "10.1.1."}, "10.1.1.11", `"10.1.1.10" prefix="24"`, ""},
		{"another range", []string{"2.10", "2.30", "2.19", "2.39"}, "192.168.2.11", `"192.168.2.10" prefix="24"`, "applies to new leases only"},
	} {
		t.Run(test.name, func(t *testing.T) {
			s := newSite(t)
			s.apply(start)
			result := s.apply(edit(start, test.edits...))
			equal(t, "the first machine", addresses(result)[0], "worker-0 "+test.machine+" 02:00:00:00:00:01")
			contains(t, s.networks()["pxe"].LiveXML, test.bridge, `.79"/>`)
			contains(t, result.Warnings, test.warning)
			equal(t, "the pools", strings.Count(readFile(s.leaseFile()), `"IPPool"`), 1)
		})
	}
}

func TestARenamedNetworkReplacesTheOldOne(t *testing.T) {
	s := newSite(t)
	s.apply(basic)
	result := s.apply(edit(basic, "pxe", "oam"))
	contains(t, result.Warnings, "the boot MAC of worker-0 changes")
	equal(t, "the networks", slices.Collect(maps.Keys(s.networks())), []string{"oam"})
	s.has("worker-0", "devices/interface/source @network", "oam", "devices/interface/boot @order", "2")
	equal(t, "the leases", strings.Count(readFile(s.leaseFile()), "allocatedTo"), 3)
}

func TestTwoLabsShareAHostAndASubnet(t *testing.T) {
	other := edit(basic, "name: lab", "name: other", "worker", "edge", "2.0/24", "2.1/24")
	s := newSite(t)
	s.apply(basic)
	equal(t, "the second lab", addresses(s.apply(other)),
		[]string{"edge-0 192.168.2.13 02:00:00:00:00:03", "edge-1 192.168.2.14 02:00:00:00:00:04"})
	equal(t, "the first lab again", changes(s.apply(basic)), nil)

	third := edit(basic, "name: lab", "name: third")
	s.refused(third, "machine worker-0: the lab default/lab already has a machine of that name")
	third = edit(third, "worker", "db")
	s.refused(edit(third, "192.168.2.", "10.0.0."), "the network pxe belongs to")
	s.refused(edit(third, "pxe", "wide", "/24", "/16"), "a host cannot route 192.168.0.0/16 as well")
	s.refused(edit(third, "count: 2", "count: 6"), `allocationStop: "192.168.2.19": no room left`)
	s.refused(withNetwork(third, `macPrefix: "52:54:00:00:00:00"`), "macPrefix", "cannot change while")

	s.delete(basic)
	equal(t, "the domains left", s.names(), []string{"edge-0", "edge-1"})
	equal(t, "the second lab again", changes(s.apply(other)), nil)
	contains(t, s.networks()["pxe"].LiveXML, "192.168.2.10")
	s.delete(other)
	equal(t, "the networks left", len(s.networks()), 0)
	equal(t, "the leases left", readFile(s.leaseFile()), noLeases)
}

func TestLabsWithSeparateStateStillGetSeparateAddresses(t *testing.T) {
	s := newSite(t)
	s.apply(basic)
	s.dir = t.TempDir()
	equal(t, "the second lab", addresses(s.apply(edit(basic, "name: lab", "name: other", "worker", "edge")))[0], "edge-0 192.168.2.13 02:00:00:00:00:03")
}

func TestWhatIsNotOursIsNeverTaken(t *testing.T) {
	const foreign = `<domain type="kvm"><name>NAME</name><devices>DEVICE</devices></domain>`
	for want, xml := range map[string]string{
		"machine worker-1: a domain of that name exists, and vino-bmc did not create it": edit(foreign, "NAME", "worker-1", "DEVICE", ""),
		"its MAC 02:00:00:00:00:02 is in use by the domain db": edit(foreign, "NAME", "db",
			"DEVICE", `<interface type="user"><mac address="02:00:00:00:00:02"/></interface>`),
		"worker-0 is a disk of the domain db": edit(foreign, "NAME", "db",
			"DEVICE", `<disk type="volume"><source pool="vino-default" volume="worker-0"/><target dev="vda"/></disk>`),
		"network pxe: a network of that name exists":            `<network><name>pxe</name></network>`,
		"the network office already has the subnet 192.168.0.0": `<network><name>office</name><ip address="192.168.0.1" prefix="16"/></network>`,
	} {
		s := newSite(t)
		if strings.HasPrefix(xml, "<domain") {
			check(t, s.DefineDomain(t.Context(), xml))
		} else {
			check(t, s.DefineNetwork(t.Context(), xml))
			_ = s.StartNetwork(t.Context(), "office") // Only that case has it.
		}
		s.refused(basic, want)
		equal(t, "deleting", changes(s.delete(basic)), nil)
	}
}

func TestACloneOfOurMachineIsNotOurs(t *testing.T) {
	s := newSite(t)
	s.apply(basic)
	clone := edit(s.domains()["worker-0"], "<name>worker-0", "<name>copy", "<uuid>"+s.machine("worker-0").UUID, "<uuid>")
	check(t, s.DefineDomain(t.Context(), clone))
	contains(t, s.delete(basic).Warnings, "worker-0 is not deleted: the domain copy uses it", "the network pxe stays")
	equal(t, "the domains left", s.names(), []string{"copy"})
	equal(t, "the disks left", s.disks(), []string{home + "worker-0 qcow2 10 GB"})
}

func TestAnotherNodeNameIsRefused(t *testing.T) {
	s := newSite(t)
	s.apply(basic)
	renamed := source(basic)
	renamed.Node = "node2"
	_, err := s.run(must(lab.Load(renamed)).Apply)
	contains(t, err, `as the node "node1", not "node2"`)
}

func TestARefusedPlanChangesNothing(t *testing.T) {
	s, no := newSite(t), errors.New("no")
	s.untouched("the refused apply", func() {
		_, err := s.run(func(ctx context.Context, host lab.Host) (*lab.Result, error) {
			host.Approve = func(*lab.Result) error { return no }
			return load(basic).Apply(ctx, host)
		})
		if !errors.Is(err, no) {
			t.Error(err)
		}
	})
}

func TestDeleteNeedsOnlyTheName(t *testing.T) {
	s := newSite(t)
	s.apply(basic)
	for _, unclear := range []string{"", "kind: Vino", edit(basic, "name: lab", "name: lab\n  namspace: x"), basic + "---\n" + basic} {
		if name, err := lab.Identify(source(unclear)); err == nil {
			t.Errorf("%q is taken for the lab %s", unclear, name)
		}
	}
	s.delete(edit(basic, "count: 2", "cuont: -1"))
	equal(t, "the domains left", s.names(), nil)
}
