package vm_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/beevik/etree"
	"github.com/google/go-cmp/cmp"

	"github.com/vino-bmc/vino-bmc/vm"
)

// virshEdit changes the saved definition behind the fleet's back.
func (l *lab) virshEdit(old, replacement string) {
	l.t.Helper()
	xml := l.xml(vm.XMLSaved)
	if !strings.Contains(xml, old) {
		l.t.Fatalf("no %s in %s", old, xml)
	}
	l.must(l.host.DefineDomain(l.t.Context(), strings.Replace(xml, old, replacement, 1)))
}

// facts lists every attribute and text of a definition, with the path to it.
func facts(e *etree.Element, path string) []string {
	path += "/" + e.FullTag()
	if target := e.SelectElement("target"); target != nil {
		path += "[" + target.SelectAttrValue("dev", "") + "]"
	}
	list := []string{path}
	for _, attr := range e.Attr {
		list = append(list, fmt.Sprintf("%s @%s=%q", path, attr.FullKey(), attr.Value))
	}
	for _, token := range e.Child {
		switch token := token.(type) {
		case *etree.Element:
			list = append(list, facts(token, path)...)
		case *etree.CharData:
			if !token.IsWhitespace() {
				list = append(list, fmt.Sprintf("%s %q", path, token.Data))
			}
		}
	}
	return list
}

func TestEditsLeaveNothingButTheirOwnTrace(t *testing.T) {
	for _, sample := range samples {
		t.Run(sample, func(t *testing.T) {
			l := newLab(t, sample)
			before, start := facts(l.saved(), ""), l.machine()
			for _, slot := range []vm.Slot{vm.SlotCD, vm.SlotFloppy, vm.SlotUSB} {
				l.insert(slot, "image")
			}
			disk, err := l.CreateVolume(t.Context(), l.id, vm.VolumeSpec{Bytes: 1 << 20})
			l.must(err)
			l.boot(vm.TargetCD, vm.OverrideContinuous)
			if sample != arm {
				l.update(vm.Change{Mode: vm.ModeLegacy})
			}
			l.power(vm.ActionOn, vm.ActionForceRestart)
			l.wantBoot(vm.TargetCD, "image")

			for _, slot := range []vm.Slot{vm.SlotCD, vm.SlotFloppy, vm.SlotUSB} {
				l.eject(slot)
			}
			l.must(l.DeleteVolume(t.Context(), l.id, disk.ID))
			l.update(vm.Change{Override: vm.OverrideDisabled, Mode: start.Firmware.Mode})
			l.power(vm.ActionForceOff)

			after := facts(l.saved(), "")
			for _, fact := range before {
				if sushyDisc := strings.Contains(fact, "disk[sdx]/source"); !slices.Contains(after, fact) && !sushyDisc {
					t.Errorf("lost %s", fact)
				}
			}
			if diff := cmp.Diff(start.Boot.Order, l.machine().Boot.Order); diff != "" && sample != metal3 {
				t.Errorf("the boot order changed:\n%s", diff)
			}
			l.wantVolumes(0)
		})
	}
}

func TestReadsNeverCallTheHypervisor(t *testing.T) {
	l := newLab(t, keepAll)
	before := l.xml(vm.XMLSaved)
	l.restartBMC()
	l.onCall(func(method string) error { t.Errorf("a read called %s", method); return nil })
	first := l.machine()
	byName, _ := l.Machine("keep-all")
	byUpper, _ := l.Machine(strings.ToUpper(l.id))
	all, _ := l.Machines()
	l.onCall(nil)
	if byName != first || byUpper != first || len(all) != 3 || all[0] != first || all[2].Name != "sim-1" {
		t.Errorf("got %v, %v and %v", byName, byUpper, all)
	}
	if l.xml(vm.XMLSaved) != before || strings.Contains(fmt.Sprintf("%+v", first), "my123") {
		t.Error("the domain was rewritten, or its password cached")
	}
}

func TestAWriteThatChangesNothingDefinesNothing(t *testing.T) {
	l := newLab(t, afterSushy)
	l.onCall(failing("DefineDomain", errors.New("defined")))
	l.boot(vm.TargetNone, vm.OverrideDisabled)
	l.eject(vm.SlotFloppy)
	l.onCall(nil)
	l.boot(vm.TargetPXE, vm.OverrideOnce)
	l.onCall(failing("DefineDomain", errors.New("defined")))
	l.boot(vm.TargetPXE, vm.OverrideOnce)
}

func TestPrecondition(t *testing.T) {
	l, stale := newLab(t, kcli), errors.New("stale")
	l.refused(l.Update(t.Context(), l.id, vm.Change{Target: vm.TargetPXE, If: func(*vm.Machine) error { return stale }}), stale, "")
	if target := l.machine().Boot.Target; target != vm.TargetNone {
		t.Error(target)
	}
}

func TestUsersTextStaysText(t *testing.T) {
	l, text := newLab(t, kcli), "</bmc>\"&amp;\n\ttwo\r\nlines é"
	l.update(vm.Change{Settings: map[string]string{text: text}})
	l.restartBMC()
	if got := l.machine().Settings[text]; got != text {
		t.Errorf("got %q", got)
	}
	huge := map[string]string{"a": strings.Repeat("x", 1<<20)}
	l.refused(l.Update(t.Context(), l.id, vm.Change{Settings: huge}), vm.ErrInvalid, "limited")
}

func TestMetadataOfANewerReleaseIsKept(t *testing.T) {
	l := newLab(t, kcli)
	l.virshEdit("</metadata>", `<bmc xmlns="urn:vino-bmc:bmc" version="99" future="yes"/></metadata>`)
	l.refused(l.Update(t.Context(), l.id, vm.Change{Target: vm.TargetPXE}), vm.ErrConflict, "newer")
	l.power(vm.ActionOn, vm.ActionForceRestart, vm.ActionForceOff)
	l.wantSaved("metadata/bmc[@future='yes']")
}

// The first stored format, which every later release must read.
func TestMetadataFormat1(t *testing.T) {
	l := newLab(t, twoNICs)
	l.virshEdit(`<target dev="sdc" bus="sata"/>`, `<source file="/p/vino-bmc-media-a.img"/><target dev="sdc" bus="sata"/>`)
	l.virshEdit("<os>", `<metadata><bmc xmlns="urn:vino-bmc:bmc" version="1" generation="4" target="Pxe" override="Continuous">
		<userOrder><class>hd</class></userOrder>
		<appliedOrder><device id="52:54:00:7c:07:02" order="1"/><device id="sdb" order="2"/><device id="sdc" order="3"/></appliedOrder>
		<media slot="cd" drive="sdc" path="/p/vino-bmc-media-a.img" url="http://images.example/a.iso"/>
		<volume drive="sda" pool="p" path="/var/lib/libvirt/images/two-nics-data.qcow2" name="data" bytes="512" raid="RAID1"><member>0</member></volume>
		<bios><item name="A" value="1"/></bios><pendingBios><item name="A" value="2"/></pendingBios>
		<versions><item name="BIOS" value="1.0"/></versions><pendingVersions><item name="BIOS" value="1.1"/></pendingVersions>
		<settings><item name="tag" value="x"/></settings></bmc></metadata><os>`)
	l.restartBMC()
	m := l.machine()
	got := fmt.Sprint(m.Boot.Target, " ", m.Boot.Override, m.Boot.Order, m.Media, *m.Disks[0].Volume, m.BIOS, m.Versions, m.Settings)
	const want = "Pxe Continuous[sda] map[cd:{http://images.example/a.iso false}] {data 512 RAID1 [0] } " +
		"{map[A:1] map[A:2]} {map[BIOS:1.0] map[BIOS:1.1]} map[tag:x]"
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
