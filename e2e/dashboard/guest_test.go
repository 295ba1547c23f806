//go:build e2e

// Package dashboard_test drives the dashboard in a browser, against the real binary.
package dashboard_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/vino-bmc/vino-bmc/e2e/harness"
)

func TestARealGuest(t *testing.T) {
	const marker = "BOOT-DASHBOARD"
	libvirtd := harness.StartLibvirtd(t)
	libvirtd.DefineGuest(t, "bystander", false)
	// QEMU takes up to a second to notice a console, and SeaBIOS can be quicker.
	guest := libvirtd.DefineGuest(t, "node", true)
	iso := harness.Image{Marker: marker, UEFI: true}.Serve(t, "live.iso")
	s := startBMC(t, libvirtd.Flags()...)

	b := s.visit(t, "admin", "")
	b.see("#fleet", "bystander")
	libvirtd.Virsh(t, "domrename", "bystander", "<img src=x>")
	b.see("#fleet", "<img src=x>")
	b.typeInto("[type=search]", "nod"+kb.Enter)
	b.see("#inventory", guest.UUID)
	b.see("#media", "Empty")
	b.typeInto("[name=image]", iso+kb.Enter)
	b.see("#media", "live.iso")
	b.typeInto("[name=target]", "CD")
	b.click("Apply")
	b.see("#timeline", "the next boot is from the CD")
	b.click("Power on")

	guest.AwaitBoots(t, marker)
	b.see(".terminal", marker)
	b.await(`document.querySelector("#screen img:not([hidden])")?.naturalWidth >= 640`)
	b.see("#timeline", "Power: On")
	b.see("#timeline", "node is on")
	b.see("#timeline", "the next boot follows the boot order")

	// The command line shares the console with the page.
	harness.Run(t, harness.Binary(t), "console", "node", "--url", s.URL, "-u", "admin:"+password, "--until", marker, "--timeout", "1m")

	// Keys reach the guest: with nothing to boot, its firmware starts a shell.
	b.click("Eject CD")
	b.await(`!document.querySelector("#media").innerText.includes("live.iso")`)
	b.click("Force off")
	b.click("Force off")
	b.see("#screen", "The machine is off")
	if state := libvirtd.Virsh(t, "domstate", "node"); state != "shut off" {
		t.Errorf("the guest is %s", state)
	}
	libvirtd.Virsh(t, "detach-disk", "node", "vda", "--config")
	libvirtd.Virsh(t, "detach-interface", "node", "user", "--config")
	libvirtd.Virsh(t, "start", "node")
	b.see(".terminal", "Shell>")
	b.click("Console output")
	b.press("vr" + kb.ArrowLeft + "e" + kb.Enter)
	b.await(`/Shell> ver\s[^]*UEFI v2/.test(document.querySelector(".terminal").innerText)`)
}

func TestMissingDevicesInPlainWords(t *testing.T) {
	libvirtd := harness.StartLibvirtd(t)
	for name, devices := range map[string]string{"bare": "", "mute": `<serial type="null"/>`} {
		file := filepath.Join(t.TempDir(), "domain.xml")
		definition := fmt.Appendf(nil, `<domain type="qemu"><name>%s</name><memory unit="MiB">64</memory>
			<os><type arch="x86_64">hvm</type></os><devices>%s</devices></domain>`, name, devices)
		if err := os.WriteFile(file, definition, 0o600); err != nil {
			t.Fatal(err)
		}
		libvirtd.Virsh(t, "define", file)
		libvirtd.Virsh(t, "start", "--paused", name)
	}
	b := startBMC(t, libvirtd.Flags()...).visit(t, "admin", "#/machines/bare")
	b.see("#console", "The machine has no serial port.")
	b.see("#screen", "The machine has no video device.")
	b.goTo("mute")
	b.see("#console", "The machine's first serial port is not of type pty.")

	b.click("Machines")
	b.see("#fleet", "bare")
	libvirtd.Virsh(t, "destroy", "bare")
	libvirtd.Virsh(t, "undefine", "bare")
	b.await(`!document.querySelector("#fleet").innerText.includes("bare")`)
}
