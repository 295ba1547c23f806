//go:build e2e

// Package dashboard_test drives the dashboard in a browser, against the real binary.
package dashboard_test

import (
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
	b.see("#timeline", "boot override is Cd (Once)")
	b.click("Power on")

	guest.AwaitBoots(t, marker)
	b.see(".terminal", marker)
	b.await(`document.querySelector("#screen img:not([hidden])")?.naturalWidth >= 640`)
	b.see("#timeline", "Power: On")
	b.see("#timeline", "node is on")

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
