package contract

import (
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/google/uuid"

	"github.com/vino-bmc/vino-bmc/vm"
)

const emptyCD = `<disk type="file" device="cdrom"><driver name="qemu" type="raw"/><target dev="sda" bus="sata"/><readonly/></disk>`

func wantText(t *testing.T, text, part string, want bool) {
	t.Helper()
	if strings.Contains(text, part) != want {
		t.Errorf("contains %q is %t in:\n%s", part, !want, text)
	}
}

func (s Subject) definitions(t *testing.T) {
	ctx, events := t.Context(), s.watch(t)
	d := s.define(t, `<graphics type="vnc" listen="127.0.0.1" passwd="hunter2"/>`)
	await(t, events, vm.DomainEvent{UUID: d.uuid})
	if got, want := s.lookup(t, d), (vm.Domain{UUID: d.uuid, Name: d.name, Power: vm.PowerOff}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	wantText(t, s.xml(t, d, vm.XMLSaved), "hunter2", false)
	wantText(t, s.xml(t, d, vm.XMLSaved|vm.XMLSecure), "hunter2", true)
	wantText(t, s.xml(t, d, vm.XMLSaved), "<boot dev=", true)

	for _, autostart := range []bool{true, false} {
		must(t, s.SetAutostart(ctx, d.uuid, autostart))
		want := vm.Domain{UUID: d.uuid, Name: d.name, Power: vm.PowerOff, Autostart: autostart}
		listed, err := s.ListDomains(ctx)
		if got := s.lookup(t, d); got != want || !slices.Contains(listed, want) {
			t.Errorf("got %+v and the list %+v (%v), want %+v", got, listed, err, want)
		}
	}

	must(t, s.UndefineDomain(ctx, d.uuid))
	await(t, events, vm.DomainEvent{UUID: d.uuid})
	_, err := s.LookupDomain(ctx, d.uuid)
	wantError(t, "lookup", err, vm.ErrNotFound)
	_, err = s.DomainXML(ctx, d.uuid, 0)
	wantError(t, "dump", err, vm.ErrNotFound)
	wantError(t, "start", s.StartDomain(ctx, d.uuid, vm.StartOptions{}), vm.ErrNotFound)
}

func (s Subject) refusals(t *testing.T) {
	d := s.define(t, "")
	renamed, twin, mixed, doubled := d, d, d, d
	renamed.name, twin.uuid = "other", uuid.NewString()
	wantError(t, "a UUID under another name", s.DefineDomain(t.Context(), renamed.String()), vm.ErrConflict)
	wantError(t, "a name under another UUID", s.DefineDomain(t.Context(), twin.String()), vm.ErrConflict)

	mixed.boot, mixed.devices = `<boot dev="hd"/>`, `<interface type="user"><boot order="1"/></interface>`
	doubled.devices = emptyCD + emptyCD
	for what, xml := range map[string]string{"both boot styles": mixed.String(), "one target twice": doubled.String(), "no XML": "<domain"} {
		if s.DefineDomain(t.Context(), xml) == nil {
			t.Errorf("%s was accepted", what)
		}
	}
}

func (s Subject) power(t *testing.T) {
	ctx, events, d := t.Context(), s.watch(t), s.define(t, "")
	signal := func(signal vm.Signal, want vm.PowerState) {
		t.Helper()
		must(t, s.SignalDomain(ctx, d.uuid, signal))
		if got := s.lookup(t, d).Power; got != want {
			t.Errorf("after %s: %s, want %s", signal, got, want)
		}
	}
	wantError(t, "destroying a stopped guest", s.SignalDomain(ctx, d.uuid, vm.SignalDestroy), vm.ErrConflict)
	must(t, s.StartDomain(ctx, d.uuid, vm.StartOptions{}))
	first := s.lookup(t, d).Run
	await(t, events, vm.DomainEvent{UUID: d.uuid, Kind: vm.DomainStarted, Run: first})
	wantError(t, "starting a running guest", s.StartDomain(ctx, d.uuid, vm.StartOptions{}), vm.ErrConflict)
	signal(vm.SignalSuspend, vm.PowerPaused)
	signal(vm.SignalResume, vm.PowerOn)
	signal(vm.SignalNMI, vm.PowerOn)
	signal(vm.SignalDestroy, vm.PowerOff)

	must(t, s.StartDomain(ctx, d.uuid, vm.StartOptions{}))
	must(t, s.UndefineDomain(ctx, d.uuid))
	if got := s.lookup(t, d); !got.Transient || got.Run == first {
		t.Errorf("started again and undefined: %+v", got)
	}
	must(t, s.SignalDomain(ctx, d.uuid, vm.SignalDestroy))
	_, err := s.LookupDomain(ctx, d.uuid)
	wantError(t, "a stopped transient domain", err, vm.ErrNotFound)
}

func (s Subject) liveAndSaved(t *testing.T) {
	ctx, d := t.Context(), s.define(t, "")
	first, next := d, d
	first.boot, next.boot = `<boot dev="network"/>`, `<boot dev="cdrom"/>`

	must(t, s.DefineDomain(ctx, first.String()))
	must(t, s.StartDomain(ctx, d.uuid, vm.StartOptions{}))
	must(t, s.DefineDomain(ctx, next.String()))
	wantText(t, s.xml(t, d, 0), "network", true)
	wantText(t, s.xml(t, d, vm.XMLSaved), "cdrom", true)

	for _, note := range []string{"old-note", "new-note"} {
		must(t, s.SetLiveMetadata(ctx, d.uuid, "urn:contract", `<note xmlns="urn:contract">`+note+`</note>`))
	}
	wantText(t, s.xml(t, d, 0), "new-note", true)
	wantText(t, s.xml(t, d, 0), "old-note", false)
	wantText(t, s.xml(t, d, vm.XMLSaved), "new-note", false)

	must(t, s.SignalDomain(ctx, d.uuid, vm.SignalDestroy))
	wantText(t, s.xml(t, d, 0), "cdrom", true)
}

func (s Subject) savedMemory(t *testing.T) {
	ctx, d := t.Context(), s.define(t, "")
	save := func() {
		t.Helper()
		must(t, s.StartDomain(ctx, d.uuid, vm.StartOptions{}))
		wantText(t, s.xml(t, d, vm.XMLMemory), "<domain", false)
		s.SaveGuest(t, d.uuid)
		wantText(t, s.xml(t, d, vm.XMLMemory), d.uuid, true)
	}
	save()
	if stopped, err := s.StoppedItself(ctx, d.uuid); stopped || err != nil || s.lookup(t, d).Power != vm.PowerOff {
		t.Errorf("a saved guest: stopped itself is %t, %v", stopped, err)
	}
	save() // A start uses the memory up.
	for range 2 {
		must(t, s.DiscardMemory(ctx, d.uuid))
		wantText(t, s.xml(t, d, vm.XMLMemory), "<domain", false)
	}
}

func (s Subject) heldStart(t *testing.T) {
	const mac = "52:54:00:00:00:01"
	nic := `<interface type="user"><mac address="` + mac + `"/><model type="virtio"/></interface>`
	ctx, d := t.Context(), s.define(t, emptyCD+nic+nic)
	must(t, s.StartDomain(ctx, d.uuid, vm.StartOptions{Paused: true}))
	must(t, s.SetBootOrder(ctx, d.uuid, []string{mac + "-2", "sda"}))
	must(t, s.SignalDomain(ctx, d.uuid, vm.SignalRewind))
	must(t, s.SetBootOrder(ctx, d.uuid, []string{"sda", mac}))
	if power := s.lookup(t, d).Power; power != vm.PowerPaused {
		t.Errorf("after the rewind: %s", power)
	}
	wantText(t, s.xml(t, d, 0), "<boot order=", false)
	must(t, s.SignalDomain(ctx, d.uuid, vm.SignalDestroy))
	if stopped, err := s.StoppedItself(ctx, d.uuid); stopped || err != nil {
		t.Errorf("a destroyed guest: stopped itself is %t, %v", stopped, err)
	}
	wantError(t, "the order of a stopped guest", s.SetBootOrder(ctx, d.uuid, []string{"sda"}), vm.ErrConflict)
}

func (s Subject) guest(t *testing.T) {
	ctx, events, pool := t.Context(), s.watch(t), s.pool(t)
	disc := s.volume(t, pool, vm.NewVolume{Name: "disc.img", Format: "raw"})
	must(t, s.UploadVolume(ctx, pool, disc.Name, strings.NewReader(strings.Repeat("x", 1<<20))))
	d := s.define(t, emptyCD+`<serial type="pty"/><video><model type="vga"/></video>`)
	if support, err := s.Firmware(ctx, vm.DomainKind{Type: d.kind, Arch: d.arch(), Machine: "q35"}); !support.UEFI || !support.SecureBoot ||
		!support.KeysByDefault || support.PlainStore == "" || support.SecureStore == "" || len(support.Loaders) == 0 {
		t.Errorf("firmware for q35: %+v, %v", support, err)
	}
	must(t, s.StartDomain(ctx, d.uuid, vm.StartOptions{}))

	must(t, s.ChangeDisk(ctx, d.uuid, vm.DiskUpdate, strings.Replace(emptyCD, "<target", `<source file="`+disc.Path+`"/><target`, 1)))
	wantText(t, s.xml(t, d, 0), disc.Path, true)
	wantText(t, s.xml(t, d, vm.XMLSaved), disc.Path, false)
	if size, err := s.DiskSize(ctx, d.uuid, "sda"); size != 1<<20 {
		t.Errorf("size %d, %v", size, err)
	}

	run := s.lookup(t, d).Run
	must(t, s.SignalDomain(ctx, d.uuid, vm.SignalReset))
	await(t, events, vm.DomainEvent{UUID: d.uuid, Kind: vm.DomainRebooted, Run: run})
	wantText(t, s.xml(t, d, 0), disc.Path, true)

	if screen, err := s.Screenshot(ctx, d.uuid); err != nil || screen.Bounds().Empty() {
		t.Errorf("screenshot: %v", err)
	}
	first, err := s.OpenConsole(ctx, d.uuid, false)
	must(t, err)
	defer first.Close()
	_, err = s.OpenConsole(ctx, d.uuid, false)
	wantError(t, "a console that is in use", err, vm.ErrConflict)
	console, err := s.OpenConsole(ctx, d.uuid, true)
	must(t, err)
	defer console.Close()
	_, err = io.Copy(io.Discard, first) // It ends when it is taken.
	must(t, err)
	must(t, s.SignalDomain(ctx, d.uuid, vm.SignalDestroy))
	_, err = io.Copy(io.Discard, console) // It ends with the guest.
	must(t, err)
	_, err = s.OpenConsole(ctx, d.uuid, false)
	wantError(t, "the console of a stopped guest", err, vm.ErrConflict)
}

func (s Subject) missingFeatures(t *testing.T) {
	ctx, pool, d := t.Context(), s.pool(t), s.define(t, emptyCD)
	disc := s.volume(t, pool, vm.NewVolume{Name: "disc.img", Format: "raw", Bytes: 512})
	wantError(t, "upload", s.UploadVolume(ctx, pool, disc.Name, strings.NewReader("x")), vm.ErrUnsupported)
	must(t, s.StartDomain(ctx, d.uuid, vm.StartOptions{}))
	_, err := s.OpenConsole(ctx, d.uuid, false)
	wantError(t, "console", err, vm.ErrUnsupported)
}
