package vm_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/vino-bmc/vino-bmc/vm"
	"github.com/vino-bmc/vino-bmc/vm/sim"
)

func TestAWebPageIsNoImage(t *testing.T) {
	l := newLab(t, metal3)
	insert := func(statedType, content string) error {
		return l.Insert(t.Context(), l.id, vm.SlotCD, vm.Image{URL: serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", statedType)
			_, _ = io.WriteString(w, content)
		})})
	}
	for _, page := range [][2]string{
		{"text/html", "<!DOCTYPE html><title>Sign in</title>"},
		{"application/octet-stream", "\xef\xbb\xbf\r\n <HTML>" + strings.Repeat("<p>long</p>", 10_000)},
		{"Text/HTML; charset=utf-8", "<pre>\n<a href=\"a.iso\">a.iso</a>"},
		{"application/xml", `<?xml version="1.0"?><ListBucketResult/>`},
		{"application/json", `{"error":"expired"}`},
	} {
		l.refused(insert(page[0], page[1]), vm.ErrInvalid, "web page")
	}
	l.wantVolumes(0)
	l.must(insert("text/html", strings.Repeat("\x00", 32<<10)+"\x01CD001"))
}

func TestHTTPBootRefusesAnEFIProgram(t *testing.T) {
	l := newLab(t, metal3)
	program := "MZ" + strings.Repeat("\x00", 0x3a) + "\x40\x00\x00\x00PE\x00\x00"
	for _, url := range []string{serveImage(t, program), serveImage(t, "any") + "/BOOTX64.EFI?a=b"} {
		l.refused(l.Update(t.Context(), l.id, vm.Change{Target: vm.TargetUEFIHTTP, HTTPBoot: &vm.Image{URL: url}}), vm.ErrInvalid, "EFI program")
	}
	wantEqual(t, l.machine().Boot.HTTPURI, "")
	l.wantVolumes(0)
}

func TestImagesLeaveRoomForGuests(t *testing.T) {
	l := newLab(t, metal3, func(_ *vm.Options, host *sim.Options) { host.PoolBytes = 20 << 30 })
	url := serve(t, func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "21000000000") })
	l.refused(l.Insert(t.Context(), l.id, vm.SlotCD, vm.Image{URL: url}), vm.ErrNoSpace, "room for 20401094656")
}

func TestAMachineWithoutABusForMedia(t *testing.T) {
	l := newLab(t, metal3)
	l.id = "7c1d2e90-55aa-4b10-9c3e-0000000000fe"
	l.must(l.Define(t.Context(), `<domain type="qemu"><name>small</name><uuid>`+l.id+`</uuid><os><type arch="x86_64" machine="microvm">hvm</type></os></domain>`))
	for _, slot := range []vm.Slot{vm.SlotCD, vm.SlotFloppy, vm.SlotUSB} {
		l.refused(l.Insert(t.Context(), l.id, slot, vm.Image{URL: serveImage(t, "disc")}), vm.ErrUnsupported, "microvm machine")
	}
	l.wantVolumes(0)
}

func TestTheDefaultPoolIsUsedButNeverCreated(t *testing.T) {
	l := newLab(t, metal3)
	l.insert(vm.SlotCD, "first")
	_, err := l.host.LookupPool(t.Context(), "default")
	l.refused(err, vm.ErrNotFound, "")

	l.must(l.host.DefinePool(t.Context(), "default", "/images"))
	l.insert(vm.SlotCD, "second")
	l.wantVolumes(0)
	names, err := l.host.ListVolumes(t.Context(), "default")
	l.must(err)
	wantEqual(t, len(names), 1)
}

func TestFilesOfTheFirstRelease(t *testing.T) {
	l, ctx := newLab(t, twoNICs), t.Context()
	const image, volume = "vino-bmc-media-abcdefghijklmnop.img", "vino-bmc-volume-abcdefghijklmnop.img"
	l.Close()
	l.must(l.host.DefinePool(ctx, "default", "/images/default"))
	l.must(l.host.StartPool(ctx, "default"))
	for _, name := range []string{image, volume} {
		_, err := l.host.CreateVolume(ctx, "default", vm.NewVolume{Name: name, Format: "raw", Bytes: 512})
		l.must(err)
	}
	l.virshEdit(`<target dev="sdc" bus="sata"/>`, `<source file="/images/default/`+image+`"/><target dev="sdc" bus="sata"/>`)
	l.virshEdit("</devices>", `<disk type="file" device="disk"><driver name="qemu" type="raw"/>
		<source file="/images/default/`+volume+`"/><target dev="vda" bus="virtio"/></disk></devices>`)
	l.virshEdit("<os>", `<metadata><bmc xmlns="urn:vino-bmc:bmc" version="1">
		<media slot="cd" drive="sdc" path="/images/default/`+image+`" url="http://images.example/a.iso"/>
		<volume owner="`+l.id+`" drive="vda" pool="default" path="/images/default/`+volume+`" bytes="512"/></bmc></metadata><os>`)
	l.open()
	l.power(vm.ActionOn, vm.ActionForceOff)
	wantEqual(t, l.machine().Media[vm.SlotCD].URL, "http://images.example/a.iso")
	l.wantSaved("devices/disk/target[@dev='vda']/../driver[@type='raw']")

	l.eject(vm.SlotCD)
	l.must(l.DeleteVolume(ctx, l.id, "vda"))
	eventually(t, "an empty pool", func() bool {
		names, err := l.host.ListVolumes(ctx, "default")
		return err == nil && len(names) == 0
	})
}
