package vm_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/vino-bmc/vino-bmc/vm"
	"github.com/vino-bmc/vino-bmc/vm/sim"
)

func wantEqual[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestInventory(t *testing.T) {
	m := newLab(t, legacyIDE).machine()
	wantEqual(t, m.CPU, vm.CPU{Sockets: 1, Cores: 1, Threads: 1, Online: 1})
	wantEqual(t, m.MemoryBytes, 768<<20)
	wantEqual(t, m.Disks, []vm.Disk{{ID: "hda", Bus: "ide"}})

	m = newLab(t, twoNICs).machine()
	wantEqual(t, m.CPU, vm.CPU{Sockets: 4, Cores: 1, Threads: 1, Online: 2})
	wantEqual(t, m.NICs, []vm.NIC{
		{ID: "52:54:00:7c:07:01", MAC: "52:54:00:7c:07:01", Type: "direct", Source: "eno1", Model: "virtio"},
		{ID: "52:54:00:7c:07:02", MAC: "52:54:00:7c:07:02", Type: "bridge", Source: "br-pxe", Model: "e1000e", MTU: 1500, LinkUp: true},
	})
	wantEqual(t, m.Boot.Order, []string{"52:54:00:7c:07:02", "sdb", "sdc"})

	m = newLab(t, afterSushy).machine()
	wantEqual(t, m.CPU, vm.CPU{Model: "EPYC-Milan", Vendor: "AMD", Sockets: 1, Cores: 2, Threads: 2, Online: 4})
	wantEqual(t, m.Disks, []vm.Disk{
		{ID: "sda", Bus: "scsi", Serial: "ROOT0006", WWN: "5000c5007c1d0006"}, {ID: "sdb", Bus: "scsi", SSD: true},
		{ID: "vda", Bus: "virtio"}, {ID: "vdb", Bus: "virtio"},
	})

	wantEqual(t, newLab(t, keepAll).machine().SMBIOS, vm.SMBIOS{Manufacturer: "Example Works", Product: "EW-200", Serial: "EW200-0008"})
	wantEqual(t, newLab(t, arm).machine().Arch, "aarch64")
}

func TestSushysStateIsTakenOver(t *testing.T) {
	l := newLab(t, afterSushy)
	m := l.machine()
	wantEqual(t, m.Media, map[vm.Slot]vm.Media{vm.SlotCD: {}})
	wantEqual(t, m.Versions, vm.Staged{Current: map[string]string{"BIOS": "1.2.0"}, Pending: map[string]string{"BIOS": "1.3.0"}})
	l.power(vm.ActionOn)
	l.eject(vm.SlotCD)
	l.wantSaved("!devices/disk[@device='cdrom']/source", "metadata/sushy:bios")
	wantEqual(t, l.machine().BIOS.Current["ProcTurboMode"], "Enabled")
	wantEqual(t, l.machine().BIOS.Current["EmbeddedSata"], "Ata")
}

func TestVolumes(t *testing.T) {
	l, ctx := newLab(t, virtInstall), t.Context()
	l.power(vm.ActionOn)
	spec := vm.VolumeSpec{Name: "data", Bytes: 1000, RAID: "RAID1", Drives: []string{"a", "b"}}
	disk, err := l.CreateVolume(ctx, l.id, spec)
	l.must(err)
	wantEqual(t, l.machine().Disks[1], disk)
	if size, err := l.host.DiskSize(ctx, l.id, "vdb"); size != 1024 {
		t.Errorf("the guest's disk has %d bytes, %v", size, err)
	}
	sizes, err := l.DiskSizes(ctx, l.id)
	l.must(err)
	wantEqual(t, sizes, map[string]int64{"vda": 40 << 30, "vdb": 1000})

	l.refused(l.DeleteVolume(ctx, l.id, "vda"), vm.ErrInvalid, "never deleted")
	l.refused(l.DeleteVolume(ctx, l.id, "vdz"), vm.ErrNotFound, "vdz")
	l.must(l.DeleteVolume(ctx, l.id, disk.ID))
	l.wantVolumes(0)

	_, err = l.CreateVolume(ctx, l.id, spec)
	l.must(err)
	l.must(l.Remove(ctx, l.id))
	l.wantVolumes(0)
}

func TestOnly(t *testing.T) {
	l := newLab(t, kcli, func(o *vm.Options, _ *sim.Options) {
		o.Only = func(_, name string) bool { return name != "sim-0" }
	})
	machines, _ := l.Machines()
	if len(machines) != 2 || slices.ContainsFunc(machines, func(m *vm.Machine) bool { return m.Name == "sim-0" }) {
		t.Error(machines)
	}
	l.refused(l.Power(t.Context(), "sim-0", vm.ActionOn), vm.ErrNotFound, "sim-0")
}

func TestACopyOfADomainCannotDeleteTheOriginalsVolume(t *testing.T) {
	l, ctx := newLab(t, keepAll), t.Context()
	disk, err := l.CreateVolume(ctx, l.id, vm.VolumeSpec{Bytes: 1 << 20})
	l.must(err)
	const copyID = "7c1d2e90-55aa-4b10-9c3e-0000000000ff"
	l.must(l.Define(ctx, strings.NewReplacer("<uuid>"+l.id, "<uuid>"+copyID, "<name>keep-all", "<name>copy").Replace(l.xml(vm.XMLSaved))))

	l.refused(l.DeleteVolume(ctx, copyID, disk.ID), vm.ErrInvalid, "never deleted")
	l.must(l.Remove(ctx, copyID))
	l.wantVolumes(1)
}

func TestAVolumeThatAnotherDomainUsesKeepsItsFile(t *testing.T) {
	for name, remove := range map[string]func(l *lab, disk string) error{
		"the volume":  func(l *lab, disk string) error { return l.DeleteVolume(t.Context(), l.id, disk) },
		"its machine": func(l *lab, _ string) error { return l.Remove(t.Context(), l.id) },
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t, keepAll)
			disk, err := l.CreateVolume(t.Context(), l.id, vm.VolumeSpec{Bytes: 1 << 20})
			l.must(err)
			copied := strings.NewReplacer("<uuid>"+l.id, "<uuid>7c1d2e90-55aa-4b10-9c3e-0000000000ff", "<name>keep-all", "<name>copy")
			l.must(l.Define(t.Context(), copied.Replace(l.xml(vm.XMLSaved))))
			l.must(remove(l, disk.ID))
			l.wantVolumes(1)
		})
	}
}
