package vm_test

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/vino-bmc/vino-bmc/internal/domxml"
	"github.com/vino-bmc/vino-bmc/vm"
)

func TestEachMachineGetsADriveThatItCanBoot(t *testing.T) {
	const cd = "devices/disk[@device='cdrom']/source/.."
	for sample, want := range map[string][]string{
		virtInstall: {cd + "/target[@dev='sda'][@bus='sata']"},
		metal3:      {cd + "/target[@dev='sdb']"},
		kcli:        {cd + "/target[@dev='hdc']", "devices/disk/source[@file='/var/lib/libvirt/images/lab-ctlplane-0.ISO']"},
		legacyIDE:   {cd + "/target[@dev='hdd'][@bus='ide']", "devices/disk/source[@file='/var/lib/libvirt/images/rescue disc.iso']"},
		arm:         {cd + "/target[@bus='scsi']", "devices/controller[@model='virtio-scsi']"},
		afterSushy:  {cd + "/target[@dev='sdx']", "!devices/disk/target[@dev='sdy']"},
	} {
		l := newLab(t, sample)
		order := l.machine().Boot.Order
		url := l.insert(vm.SlotCD, "disc")
		l.wantSaved(want...)
		m := l.machine()
		wantEqual(t, m.Media, map[vm.Slot]vm.Media{vm.SlotCD: {URL: url}})
		wantEqual(t, m.Boot.Order, order)
		wantEqual(t, m.Power, vm.PowerOff)
	}
}

func TestANewDriveTakesAFreeTargetAndAddress(t *testing.T) {
	l := newLab(t, twoNICs)
	l.virshEdit(`device="cdrom">`, `device="disk"><source file="/disk.raw"/>`)
	l.insert(vm.SlotCD, "disc")
	l.wantSaved("devices/disk/target[@dev='sdd']/../address[@controller='0'][@unit='3']")
}

func TestFloppyAndUSB(t *testing.T) {
	l := newLab(t, legacyIDE)
	l.insert(vm.SlotFloppy, "floppy")
	l.wantSaved("devices/disk/target[@dev='fda'][@bus='fdc']/../source")
	l.boot(vm.TargetFloppy, vm.OverrideOnce)
	l.power(vm.ActionOn)
	l.wantBoot(vm.TargetFloppy, "floppy")

	l = newLab(t, virtInstall) // It has no floppy controller.
	l.power(vm.ActionOn)
	l.insert(vm.SlotFloppy, "floppy")
	l.insert(vm.SlotUSB, "old")
	l.insert(vm.SlotUSB, "stick")
	wantEqual(t, strings.Count(l.xml(0), `bus="usb" removable="on"`), 2)
	wantEqual(t, len(l.machine().Disks), 1)
	l.wantVolumes(2)
	l.boot(vm.TargetUSB, vm.OverrideOnce)
	l.guestReboots()
	l.wantBoot(vm.TargetUSB, "stick")
	l.eject(vm.SlotUSB)
	l.wantVolumes(1)
}

func TestADiscInTheRunningGuestAloneIsTheUsers(t *testing.T) {
	l := newLab(t, metal3)
	l.power(vm.ActionOn)
	l.must(l.host.ChangeDisk(t.Context(), l.id, vm.DiskUpdate,
		`<disk type="file" device="cdrom"><source file="/mine.iso"/><target dev="sdb" bus="sata"/><readonly/></disk>`))
	l.insert(vm.SlotCD, "disc")
	l.eject(vm.SlotCD)
	if !strings.Contains(l.xml(0), "/mine.iso") {
		t.Error("the user's disc was taken out")
	}
}

func TestThePoolHoldsOnlyWhatIsInUse(t *testing.T) {
	l := newLab(t, metal3)
	for _, content := range []string{"a", "b", "c"} {
		url := l.insert(vm.SlotCD, content)
		l.must(l.Insert(t.Context(), l.id, vm.SlotCD, vm.Image{URL: url}))
		l.wantVolumes(1)
		l.eject(vm.SlotCD)
		l.eject(vm.SlotCD)
		l.wantVolumes(0)
	}

	_, err := l.host.CreateVolume(t.Context(), "vino-media", vm.NewVolume{Name: "users.iso"})
	l.must(err)
	l.insert(vm.SlotCD, "d")
	l.must(l.host.UndefineDomain(t.Context(), l.id))
	l.wantVolumes(1)
	l.restartBMC()
	wantEqual(t, l.volumes(), []string{"users.iso"})
}

func TestASnapshotKeepsItsImageAndItsOverlay(t *testing.T) {
	l := newLab(t, metal3)
	l.insert(vm.SlotUSB, "stick")
	base, err := l.host.LookupVolume(t.Context(), "vino-media", l.volumes()[0])
	l.must(err)
	overlay, err := l.host.CreateVolume(t.Context(), "vino-media", vm.NewVolume{Name: strings.TrimSuffix(base.Name, "img") + "snap1"})
	l.must(err)
	source := `<source file="` + base.Path + `"/>`
	l.virshEdit(source, `<source file="`+overlay.Path+`"/><backingStore type="file">`+source+`</backingStore>`)
	l.restartBMC()
	wantEqual(t, len(l.volumes()), 2)

	l.must(l.Remove(t.Context(), l.id))
	l.restartBMC()
	wantEqual(t, l.volumes(), []string{overlay.Name})
}

func TestEjectingAnImageWhoseFileIsGone(t *testing.T) {
	l := newLab(t, metal3)
	l.power(vm.ActionOn)
	l.insert(vm.SlotCD, "disc")
	l.must(l.host.DeleteVolume(t.Context(), "vino-media", l.volumes()[0]))
	l.eject(vm.SlotCD)
	wantEqual(t, len(l.machine().Media), 0)
}

func TestAnImageServerDoesNotNameTheFile(t *testing.T) {
	l := newLab(t, metal3)
	url := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Disposition", `attachment; filename="../../chosen.iso"`)
		_, _ = w.Write([]byte("disc"))
	})
	l.must(l.Insert(t.Context(), l.id, vm.SlotCD, vm.Image{URL: url + "/..%2Fchosen.iso"}))
	if names := l.volumes(); len(names) != 1 || strings.Contains(names[0], "chosen") {
		t.Errorf("the pool holds %q", names)
	}
}

func TestAPoolThatCannotStartIsNotKept(t *testing.T) {
	l, denied := newLab(t, metal3), errors.New("permission denied")
	l.onCall(failing("StartPool", denied))
	_, err := l.Pool(t.Context(), "new")
	l.refused(err, denied, "another pool path")
	_, err = l.host.LookupPool(t.Context(), "new")
	l.refused(err, vm.ErrNotFound, "")
}

func TestAFailedTrayChangeChangesNothing(t *testing.T) {
	l, locked := newLab(t, metal3), errors.New("the tray is stuck")
	l.power(vm.ActionOn)
	url := l.insert(vm.SlotCD, "a")
	l.onCall(failing("ChangeDisk", locked))
	l.refused(l.Insert(t.Context(), l.id, vm.SlotCD, vm.Image{URL: serveImage(t, "b")}), locked, "")
	l.refused(l.Eject(t.Context(), l.id, vm.SlotCD), locked, "")
	wantEqual(t, l.machine().Media[vm.SlotCD].URL, url)
	l.wantVolumes(1)
}

func TestSecretsStayOutOfTheDomain(t *testing.T) {
	l := newLab(t, metal3)
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "hunter2" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		_, _ = w.Write([]byte("disc"))
	}) + "?sig=hush"
	err := l.Insert(t.Context(), l.id, vm.SlotCD, vm.Image{URL: url})
	if l.refused(err, vm.ErrInvalid, "401"); strings.Contains(err.Error(), "hush") {
		t.Error(err)
	}
	l.must(l.Insert(t.Context(), l.id, vm.SlotCD, vm.Image{URL: url, Username: "u", Password: "hunter2"}))
	l.must(l.Insert(t.Context(), l.id, vm.SlotUSB, vm.Image{URL: strings.Replace(url, "//", "//u:hunter2@", 1)}))
	if xml := l.xml(vm.XMLSaved); strings.Contains(xml, "hush") || strings.Contains(xml, "hunter2") {
		t.Error(xml)
	}
	l.restartBMC()
	wantEqual(t, l.machine().Media, map[vm.Slot]vm.Media{vm.SlotCD: {URL: url}, vm.SlotUSB: {URL: strings.Replace(url, "//", "//u@", 1)}})
}

func TestADiscEjectedFromTheRunningGuestStaysOut(t *testing.T) {
	for _, insertedWhileOn := range []bool{false, true} {
		l := newLab(t, metal3)
		if insertedWhileOn {
			l.power(vm.ActionOn)
		}
		url := l.insert(vm.SlotCD, "installer")
		l.power(vm.ActionOn)
		live, err := domxml.Parse(l.xml(0))
		l.must(err)
		live.SetSource("sdb", domxml.Source{})
		l.must(l.host.ChangeDisk(t.Context(), l.id, vm.DiskUpdate, live.DriveXML("sdb")))
		l.restartBMC()
		l.guestReboots()
		if l.guestHasMedia() {
			t.Errorf("the disc is back (inserted while on: %t)", insertedWhileOn)
		}

		l.must(l.Insert(t.Context(), l.id, vm.SlotCD, vm.Image{URL: url}))
		if !l.guestHasMedia() {
			t.Error("a new insert did not reach the guest")
		}
	}
}

func TestAStickUnpluggedFromTheRunningGuestStaysOut(t *testing.T) {
	l := newLab(t, metal3)
	url := l.insert(vm.SlotUSB, "installer")
	l.power(vm.ActionOn)
	live, err := domxml.Parse(l.xml(0))
	l.must(err)
	for _, drive := range live.Drives() {
		if drive.Bus == "usb" {
			l.must(l.host.ChangeDisk(t.Context(), l.id, vm.DiskDetach, live.DriveXML(drive.Target)))
		}
	}
	l.restartBMC()
	l.guestReboots()
	wantEqual(t, l.guestHasMedia(), false)

	l.must(l.Insert(t.Context(), l.id, vm.SlotUSB, vm.Image{URL: url}))
	wantEqual(t, l.guestHasMedia(), true)
}

func TestAnInsertThatWasCutShortIsFinished(t *testing.T) {
	l := newLab(t, metal3)
	// Another machine keeps the image, so that both inserts name one file.
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("ETag", `"1"`)
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader("disc"))
	})
	l.must(l.Insert(t.Context(), "sim-0", vm.SlotCD, vm.Image{URL: url}))
	l.must(l.Insert(t.Context(), l.id, vm.SlotCD, vm.Image{URL: url}))
	l.power(vm.ActionOn)
	l.eject(vm.SlotCD)

	l.onCall(failing("ChangeDisk", vm.ErrUnavailable))
	l.refused(l.Insert(t.Context(), l.id, vm.SlotCD, vm.Image{URL: url}), vm.ErrUnavailable, "")
	l.Close()
	l.onCall(nil)
	l.open()
	eventually(t, "the disc to reach the guest", l.guestHasMedia)
}

func (l *lab) guestHasMedia() bool {
	return strings.Contains(l.xml(0), `<source file="/pools/vino-media/vino-bmc-media-`)
}
