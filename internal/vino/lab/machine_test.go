package lab_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/vino-bmc/vino-bmc/internal/vino/lab"
	"github.com/vino-bmc/vino-bmc/internal/vino/provision"
	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
	"github.com/vino-bmc/vino-bmc/vm"
	"github.com/vino-bmc/vino-bmc/vm/sim"
)

func TestSizesComeFromResourcesThenFlavorsThenDefaults(t *testing.T) {
	flavors := object("ConfigMap", "vino-flavors", "flavors.yaml", "flavors:\n  worker: {vcpus: 3, memory: 6, rootSize: 60}\n")
	for _, test := range []struct{ vino, want string }{
		{basic, "1 2048 10 GB"},
		{edit(basic, "worker", "master"), "1 4096 30 GB"},
		{edit(basic, "worker", "other") + flavors, "1 2048 10 GB"},
		{basic + flavors, "3 6144 60 GB"},
		{withRole(basic, "resources: {memory: 1536Mi}") + flavors, "3 1536 60 GB"},
		{withRole(basic, "resources: {memory: 0.5, rootSize: 5}"), "1 512 5 GB"},
	} {
		s := newSite(t)
		m := s.machine(s.apply(test.vino).Machines[0].Name)
		_, size, _ := strings.Cut(s.disks()[0], "qcow2 ")
		equal(t, test.vino, fmt.Sprint(m.CPU.Online, m.MemoryBytes>>20, " ", size), test.want)
	}
}

func TestDisks(t *testing.T) {
	for _, test := range []struct {
		fields, disks []string
		targets, hint string
	}{
		{[]string{"diskDrives: {type: raw, options: {sizeGb: 7}}"}, []string{home + "worker-0 raw 7 GB", home + "worker-1 raw 7 GB"}, "vda", "/dev/vda"},
		{[]string{"diskDrives: {path: /srv/vm.img}"}, []string{"/srv/vm-worker-1.img qcow2 10 GB", "/srv/vm.img qcow2 10 GB"}, "vda", "/dev/vda"},
		{
			[]string{"rootDeviceName: /dev/sdb", "diskDrives: [{path: /a}, {name: os, path: /b/}]"},
			[]string{"/a/worker-0 qcow2 10 GB", "/a/worker-1 qcow2 10 GB", "/b/worker-0.os qcow2 10 GB", "/b/worker-1.os qcow2 10 GB"},
			"sda sdb", "/dev/sdb",
		},
	} {
		s := newSite(t)
		result := s.apply(withRole(basic, test.fields...))
		equal(t, "the disks", s.disks(), test.disks)
		equal(t, "the hint", bmhs(result)[0].Spec.RootDeviceHints.DeviceName, test.hint)
		s.has("worker-0", "devices/disk[@device='disk']/target @dev", test.targets,
			"devices/disk/boot/../target @dev", strings.TrimPrefix(test.hint, "/dev/"))
		s.delete(basic)
		equal(t, "the disks left", s.disks(), nil)
		equal(t, "the pools left", len(must(s.ListPools(t.Context()))), 1)
	}
}

func TestOnlyADiskThatIsNotSparseTakesSpace(t *testing.T) {
	s := newSiteWith(t, sim.Options{PoolBytes: 100e9})
	s.apply(withRole(basic, "diskDrives: [{options: {sizeGb: 500}}, {options: {sizeGb: 20, sparse: false}}]"))
	equal(t, "the free space", must(s.LookupPool(t.Context(), "vino-default")).FreeBytes, 60e9)
}

func TestAnExistingFileIsNeverOverwritten(t *testing.T) {
	for _, pool := range []string{"images", ""} {
		s, text := newSite(t), withRole(edit(basic, "count: 2", "count: 1"), "diskDrives: {path: /srv/vm.img, options: {sizeGb: 50}}")
		s.addFile(pool, "/srv/vm.img", "raw")
		result, err := s.tryApply(text)
		check(t, err)
		contains(t, result.Warnings, "/srv/vm.img exists, so worker-0 uses it as it is")
		s.has("worker-0", "devices/disk[@device='disk']/driver @type", "raw")
		equal(t, "applying again", changes(s.apply(text)), nil)
		equal(t, "what delete destroys", s.delete(text).Changes[0].Destroys, nil)
		s.addFile("images", "/srv/other.img", "raw")
		contains(t, s.disks(), "/srv/vm.img raw 3 GB")
	}
}

func TestAFileThatAppearsDuringAnApplyIsNotOurs(t *testing.T) {
	s := newSite(t)
	s.apply(edit(basic, "count: 2", "count: 1"))
	result, err := s.run(func(ctx context.Context, host lab.Host) (*lab.Result, error) {
		host.Progress = func(int, int, provision.Change) { s.addFile("vino-default", home+"worker-1", "raw") }
		return load(basic).Apply(ctx, host)
	})
	check(t, err)
	contains(t, result.Warnings, "worker-1 exists, so worker-1 uses it as it is")
	s.has("worker-1", "devices/disk[@device='disk']/driver @type", "raw")
	equal(t, "applying again", changes(s.apply(basic)), nil)
	s.delete(basic)
	equal(t, "the disks left", s.disks(), []string{home + "worker-1 raw 3 GB"})
}

func TestRemovingAMachineAnnouncesItsVolumes(t *testing.T) {
	s := newSite(t)
	s.apply(basic)
	s.bmc(func(ctx context.Context, f *vm.Fleet) error {
		_, err := f.CreateVolume(ctx, "worker-1", vm.VolumeSpec{Bytes: 1 << 20})
		return err
	})
	contains(t, s.apply(edit(basic, "count: 2", "count: 1")).Changes[0].Destroys, home+"worker-1 ", "vino-bmc-volume-")
	equal(t, "the disks left", s.disks(), []string{home + "worker-0 qcow2 10 GB"})
}

func TestADiskKeepsItsContents(t *testing.T) {
	s := newSite(t)
	s.apply(withRole(basic, "diskDrives: [{name: root}, {name: data}]"))
	before := s.disks()
	s.refused(withRole(basic, "diskDrives: [{name: data}]"), "its disk data cannot move to or from the first place")
	s.refused(withRole(basic, "diskDrives: [{name: new}, {name: root}, {name: data}]"), "its disk root cannot move")
	result := s.apply(withRole(basic, "diskDrives: [{name: os, options: {sizeGb: 5}}, {name: data, type: raw}]"))
	contains(t, result.Warnings, "worker-0 stays at 10 GB: disks never shrink", "worker-0.data stays qcow2")
	equal(t, "the disks", s.disks(), before)
}

func TestMachinesGetDedicatedCPUsAndKeepThem(t *testing.T) {
	const pins = "cputune/vcpupin @cpuset"
	s := newSite(t)
	plain := withRole(basic, "resources: {vcpus: 2}")
	s.apply(plain)
	s.has("worker-0", "cputune", "", "vcpu @cpuset", "")

	text := withSpec(plain, "configuration: {cpuExclude: '0, 60-63'}")
	s.apply(text)
	s.has("worker-0", pins, "1 2", "cputune/emulatorpin @cpuset", "1-2", "numatune/memory @nodeset", "0")
	s.has("worker-1", pins, "4 5", "numatune/memory @nodeset", "1")

	text = edit(text, "  nodes:\n", "  nodes:\n    - {name: master, count: 1}\n")
	equal(t, "a new first role", changes(s.apply(text)), []string{"create machine master-0"})
	s.has("master-0", pins, "3")
	s.apply(edit(text, "'0, 60-63'", "0-1"))
	s.has("worker-0", pins, "6 7")
	s.has("worker-1", pins, "4 5")

	other := edit(withSpec(basic, "configuration: {cpuExclude: 0-1}"), "name: lab", "name: other", "worker", "edge")
	s.refused(other, "edge-1 does not fit", "The lab needs 2 in all", "leave 1 (1 in NUMA node 0, 0 in NUMA node 1)", "cpuPolicy: shared")

	s.apply(withSpec(edit(plain, "count: 2", "count: 5"), "configuration: {cpuExclude: 0-4, cpuPolicy: shared}"))
	s.has("worker-0", pins, "", "vcpu @cpuset", "5-7")
	s.refused(withSpec(plain, "configuration: {cpuExclude: 0-7, cpuPolicy: shared}"), "leaves none of the host's CPUs")
	s.apply(plain)
	s.has("worker-0", "cputune", "", "numatune", "", "vcpu @cpuset", "")
}

func TestSmallMachinesLeaveRoomForALargeOne(t *testing.T) {
	s := newSite(t)
	s.apply(withSpec(basic, "configuration: {cpuExclude: 6-7}") + "    - {name: big, count: 1, resources: {vcpus: 4}}\n")
	s.has("big-0", "vcpu @cpuset", "0-3")
	s.has("worker-1", "vcpu @cpuset", "5")
}

func TestHugePagesAreRequestedAndChecked(t *testing.T) {
	s := newSite(t)
	equal(t, "the warnings", s.apply(withRole(basic, "resources: {hugepages: true}")).Warnings, nil)
	s.has("worker-0", "memoryBacking/hugepages/page @size", "1048576")
	contains(t, s.apply(withRole(basic, "resources: {hugepages: true, memory: 3}")).Warnings, "need 6 huge pages of 1 GiB and the host has 4")
	s.apply(basic)
	s.has("worker-0", "memoryBacking/* @size", "", "//hugepages/page @size", "")
}

func TestTheDomainSuitsTheHost(t *testing.T) {
	s := hostWith(t, "x86_64", "qemu")
	s.apply(basic)
	s.has("worker-0", ". @type", "qemu", "cpu @mode", "maximum", "os/type @machine", "q35", "devices/disk[@device='cdrom']/target @bus", "sata")

	s = hostWith(t, "aarch64", "kvm")
	equal(t, "the boot mode on ARM", bmhs(s.apply(basic))[0].Spec.BootMode, v1.BootUEFI)
	s.has("worker-0", ". @type", "kvm", "os/type @machine", "virt", "os @firmware", "efi", "devices/disk[@device='cdrom']/target @bus", "scsi")
	hostWith(t, "aarch64", "kvm").refused(withRole(basic, "bootMode: legacy"), "no legacy firmware for aarch64")
	hostWith(t, "x86_64", "xen").refused(basic, "is QEMU installed?")
	newSiteWith(t, sim.Options{Firmware: &vm.FirmwareSupport{UEFI: true}}).refused(withRole(basic, "bootMode: UEFISecureBoot"), "install OVMF")
}

func TestTheBootModeOfTheDomainAndTheBMHAgree(t *testing.T) {
	for field, want := range map[string]string{
		"": "legacy Legacy false", "bootMode: BIOS": "legacy Legacy false",
		"bootMode: uefi": "UEFI UEFI false", "bootMode: UEFISecureBoot": "UEFISecureBoot UEFI false",
	} {
		s := newSite(t)
		mode, firmware := bmhs(s.apply(withRole(basic, field)))[0].Spec.BootMode, s.machine("worker-0").Firmware
		equal(t, field, fmt.Sprint(mode, " ", firmware.Mode, " ", firmware.SecureBoot), want)
	}
}

func TestVNCHasItsOwnPasswordAndIsLocal(t *testing.T) {
	const password = "devices/graphics @passwd"
	s, text := newSite(t), withRole(basic, "enableVNC: true")
	result := s.apply(text)
	first := s.find("worker-0", password)
	if len(first) != 8 || first == s.find("worker-1", password) || strings.Contains(fmt.Sprint(result, string(result.Manifests)), first) {
		t.Errorf("the password %q is short, shared or published", first)
	}
	s.has("worker-0", "devices/graphics @listen", "127.0.0.1")
	s.options.VNCListen = "192.0.2.1"
	s.apply(text)
	s.has("worker-0", "devices/graphics @listen", "192.0.2.1", password, first)
	s.apply(basic)
	s.has("worker-0", "devices/graphics @type", "")
}

func TestABaseDomain(t *testing.T) {
	const base = `<domain type="kvm"><name>golden</name><os><type machine="pc">hvm</type></os><clock offset="localtime"/><devices>` +
		`<disk device="disk"><source file="/srv/golden.img"/><target dev="vda"/></disk><tpm model="tpm-crb"/></devices></domain>`
	with := func(xml string) string {
		return withRole(basic, "libvirtTemplate: {name: base}") + object("ConfigMap", "base", "template", xml)
	}
	s := newSite(t)
	s.apply(with(base))
	s.has("worker-1", "name", "worker-1", "os/type @machine", "pc", "clock @offset", "localtime", "devices/tpm @model", "tpm-crb",
		"devices/disk/source @file", home+"worker-1", "devices/disk[@device='cdrom']/target @bus", "ide")
	s.apply(with(edit(base, `<tpm model="tpm-crb"/>`, "", "localtime", "utc")))
	s.has("worker-1", "clock @offset", "utc", "devices/tpm @model", "", "devices/disk/source @file", home+"worker-1")
}

func TestLabelsReachTheBMH(t *testing.T) {
	text := withRole(withSpec(basic, "nodeLabelKeysToCopy: [topology.kubernetes.io/zone, rack, a]"),
		"labels: {vmFlavor: {a: old, b: old}}", "bmhLabels: {b: new, c: 1.10}")
	equal(t, "the labels", bmhs(newSite(t).apply(text))[1].Labels,
		map[string]string{"topology.kubernetes.io/zone": "west", "rack": "", "a": "old", "b": "new", "c": "1.10"})
}

func TestTheBMCAddress(t *testing.T) {
	l := must(lab.Load(source(withSpec(basic, "bmc: {driver: redfish-virtualmedia, port: 8443, tls: true}"))))
	result := must(newSite(t).run(func(ctx context.Context, host lab.Host) (*lab.Result, error) {
		host.BMCHost = "2001:db8::1"
		return l.Plan(ctx, host)
	}))
	equal(t, "the address", bmhs(result)[0].Spec.BMC.Address, "redfish-virtualmedia+https://[2001:db8::1]:8443/redfish/v1/Systems/worker-0")
}

func TestThePasswordGoesIntoTheSecretsOnly(t *testing.T) {
	referring := edit(basic, "password: hunter2", "secretRef: {name: bmc}") +
		"---\nkind: Secret\nmetadata: {name: bmc}\ndata: {password: aHVudGVyMgo=}\n"
	for _, text := range []string{basic, referring} {
		s := newSite(t)
		result := s.apply(text)
		equal(t, "the passwords", secretData(result, "password"), []string{"hunter2", "hunter2"})
		if strings.Contains(s.state()+fmt.Sprint(result.Changes, result.Warnings), "hunter2") {
			t.Error("the password is on the host or in the report")
		}
	}
}

func TestAPathStaysText(t *testing.T) {
	const dir = `/srv/a&b <"c'>`
	s := newSite(t)
	s.apply(withRole(basic, fmt.Sprintf("diskDrives: {path: %q}", dir)))
	s.has("worker-0", "devices/disk/source @file", dir+"/worker-0")
}

func TestAPoolOfDevicesIsRefused(t *testing.T) {
	s := newSite(t)
	s.options.Pool = "lvm"
	check(t, s.DefinePool(t.Context(), "lvm", "/dev/vg0"))
	s.refused(basic, "/dev/vg0/worker-0 would be a device")
}
