//go:build e2e

package harness

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"testing"
)

// Image is a tiny boot image that prints its marker on the first serial port.
type Image struct {
	// Marker should begin with "BOOT-", for [Guest.Boots].
	Marker string
	UEFI   bool
	// Then is what it does next: "halt" (the default), "reboot" or "poweroff".
	Then string
	// Delay is the number of seconds before that. The default is 2.
	Delay int
}

// Write makes the image: a CD if path ends in .iso, and otherwise a raw disk.
func (i Image) Write(t testing.TB, path string) string {
	t.Helper()
	args := []string{path, i.Marker, "--then", cmp.Or(i.Then, "halt"), "--delay", fmt.Sprint(cmp.Or(i.Delay, 2))}
	if i.UEFI {
		args = append(args, "--uefi")
	}
	Run(t, Rig("make-iso"), args...)
	if err := os.Chmod(path, 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

// Serve makes the image under a file name, and returns its URL on loopback.
func (i Image) Serve(t testing.TB, name string) string {
	t.Helper()
	dir := t.TempDir()
	i.Write(t, filepath.Join(dir, name))
	server := httptest.NewServer(http.FileServer(http.Dir(dir)))
	t.Cleanup(server.Close)
	return server.URL + "/" + name
}

// Guest is a QEMU domain whose serial port is logged.
type Guest struct {
	Name, UUID, SerialLog string
}

// DefineGuest defines a 1 GiB q35 domain with a NIC, a display and no CD drive.
// Its disk prints BOOT-DISK.
func (d *Libvirtd) DefineGuest(t testing.TB, name string, uefi bool) Guest {
	t.Helper()
	g := Guest{Name: name, SerialLog: filepath.Join(d.Dir, name+".log")}
	disk := Image{Marker: "BOOT-DISK", UEFI: uefi}.Write(t, filepath.Join(d.Dir, name+".raw"))
	osElement := `<os>`
	if uefi {
		osElement = `<os firmware="efi"><firmware><feature enabled="no" name="secure-boot"/></firmware>`
	}
	file := filepath.Join(t.TempDir(), "domain.xml")
	if err := os.WriteFile(file, fmt.Appendf(nil, guestXML, name, osElement, disk, g.SerialLog), 0o600); err != nil {
		t.Fatal(err)
	}
	d.Virsh(t, "define", file)
	g.UUID = d.Virsh(t, "domuuid", name)
	return g
}

const guestXML = `<domain type="qemu"><name>%s</name><memory unit="GiB">1</memory>
  %s<type arch="x86_64" machine="q35">hvm</type><boot dev="hd"/></os>
  <features><acpi/></features>
  <devices>
    <disk type="file"><driver name="qemu" type="raw"/><source file="%s"/><target dev="vda" bus="virtio"/></disk>
    <interface type="user"><model type="virtio"/></interface>
    <serial type="pty"><log file="%s" append="on"/></serial>
    <video><model type="vga"/></video>
  </devices>
</domain>`

var markerLine = regexp.MustCompile(`(BOOT-[\w-]+)\r`)

// Boots returns the markers that the guest has printed so far.
func (g Guest) Boots() []string {
	log, _ := os.ReadFile(g.SerialLog) // There is none before the first start.
	var markers []string
	for _, match := range markerLine.FindAllSubmatch(log, -1) {
		markers = append(markers, string(match[1]))
	}
	return markers
}

// AwaitBoots waits for as many markers as are given, and compares them.
func (g Guest) AwaitBoots(t testing.TB, want ...string) {
	t.Helper()
	Eventually(t, fmt.Sprint("the boots ", want), func() bool { return len(g.Boots()) >= len(want) })
	if got := g.Boots(); fmt.Sprint(got) != fmt.Sprint(want) {
		t.Fatalf("%s booted %v, want %v", g.Name, got, want)
	}
}
