//go:build e2e

// Package sushy_test runs the binary as sushy-emulator, against a real libvirtd.
package sushy_test

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/crypto/bcrypt"

	"github.com/vino-bmc/vino-bmc/e2e/harness"
	"github.com/vino-bmc/vino-bmc/internal/redfishtest"
)

const (
	root = "/redfish/v1"
	node = root + "/Systems/node"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, path, text string) string {
	t.Helper()
	check(t, os.WriteFile(path, []byte(text), 0o644))
	return path
}

// startLibvirtd gives the daemon the pool that such labs have.
func startLibvirtd(t *testing.T) *harness.Libvirtd {
	d := harness.StartLibvirtd(t)
	d.Virsh(t, "pool-create-as", "default", "dir", "--target", d.Dir)
	return d
}

// emulator calls the binary through a link of that name, on a free port.
func emulator(t *testing.T, args ...string) *exec.Cmd {
	dir := t.TempDir()
	link := filepath.Join(dir, "sushy-emulator")
	check(t, os.Symlink(harness.Binary(t), link))
	cmd := exec.Command(link, append([]string{"--port", "0"}, args...)...)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "TMPDIR=" + dir}
	return cmd
}

func serve(t *testing.T, args ...string) redfishtest.Client {
	t.Helper()
	return redfishtest.Client{T: t, URL: harness.Start(t, emulator(t, args...)).URL}
}

func reset(c redfishtest.Client, resetType string) {
	c.T.Helper()
	c.Post(node+"/Actions/ComputerSystem.Reset", fmt.Sprintf(`{"ResetType":%q}`, resetType))
}

func insert(c redfishtest.Client, url string) {
	c.T.Helper()
	c.Post(node+"/VirtualMedia/Cd/Actions/VirtualMedia.InsertMedia", fmt.Sprintf(`{"Image":%q,"Inserted":true}`, url))
}

func TestIronicDeploysByName(t *testing.T) {
	t.Parallel()
	d, dir := startLibvirtd(t), t.TempDir()
	guest, pki := d.DefineGuest(t, "node", false), newPKI(t)
	hash, err := bcrypt.GenerateFromPassword([]byte("secret"), bcrypt.MinCost)
	check(t, err)
	config := fmt.Sprintf(`SUSHY_EMULATOR_LIBVIRT_URI = u%q
SUSHY_EMULATOR_AUTH_FILE = %q
SUSHY_EMULATOR_SSL_CERT = %q
SUSHY_EMULATOR_SSL_KEY = %q
SUSHY_EMULATOR_VMEDIA_VERIFY_SSL = False
SUSHY_EMULATOR_LIBVIRT_MAC_AS_ID = True
`, d.QEMUURI, write(t, dir+"/htpasswd", "admin:"+string(hash)), pki+"/servercert.pem", pki+"/serverkey.pem")
	server := harness.Start(t, emulator(t, "--config", write(t, dir+"/conf.py", config)))

	ironic := harness.StartIronic(t)
	enrolled := ironic.Enroll(t, harness.NodeSpec{
		URL: server.URL, System: node, User: "admin", Password: "secret",
		DriverInfo: harness.JSON{"redfish_verify_ca": ironic.Share(t, pki+"/cacert.pem")},
	})
	enrolled.Exercise()
	enrolled.Deploy(harness.Image{Marker: "BOOT-CD"}.Serve(t, "deploy.iso"), "bios")
	harness.Eventually(t, "the CD to boot", func() bool { return slices.Contains(guest.Boots(), "BOOT-CD") })
	enrolled.Undeploy()
}

// TestMetal3Requests starts the emulator as baremetal-operator's end-to-end
// suite does, with flags alone, and sends what that suite counts on.
func TestMetal3Requests(t *testing.T) {
	t.Parallel()
	d := startLibvirtd(t)
	guest := d.DefineGuest(t, "node", false)
	c := serve(t, "--interface", "127.0.0.1", "--libvirt-uri", d.QEMUURI, "--storage-pool", "default")
	untouched := d.Virsh(t, "dumpxml", "node")

	c.Do(http.MethodPost, root+"/SessionService/Sessions", `{"UserName": "admin", "Password": "any"}`).Want(http.StatusCreated)
	c.User, c.Password = "admin", "any"
	c.Get(node).Has("Id", guest.UUID, "Name", "node", "Manufacturer", "Sushy Emulator", "BiosVersion", "1.0.0")
	defaults := []string{"Attributes/ProcTurboMode", "Enabled", "Attributes/EmbeddedSata", "Raid", "Attributes/SerialNumber", "QPX12345"}
	c.Get(node + "/BIOS").Has(defaults...)
	if now := d.Virsh(t, "dumpxml", "node"); now != untouched {
		t.Errorf("reading changed the domain:\n%s", now)
	}

	c.Patch(node+"/BIOS/Settings", `{"Attributes": {"ProcTurboMode": "Disabled", "EmbeddedSata": "Ata", "SerialNumber": "ABCDEF"}}`)
	c.Get(node + "/BIOS").Has(defaults...)
	reset(c, "On")
	c.Get(node+"/BIOS").Has("Attributes/ProcTurboMode", "Disabled", "Attributes/EmbeddedSata", "Ata", "Attributes/SerialNumber", "ABCDEF")

	c.Post(node+"/BIOS/Actions/Bios.ResetBios", "")
	// Nothing serves this image.
	update := fmt.Sprintf(`{"ImageURI": "http://127.0.0.1:%s/bios.bin", "TransferProtocol": "HTTP", "Targets": [%q]}`, harness.FreePort(t), node)
	task := c.Do(http.MethodPost, root+"/UpdateService/Actions/UpdateService.SimpleUpdate", update).Want(http.StatusAccepted).Header.Get("Location")
	c.Get(task).Has("TaskState", "Completed")
	reset(c, "ForceRestart")
	c.Get(node + "/BIOS").Has(defaults...)
	c.Get(node).Has("BiosVersion", "1.1.0", "PowerState", "On")
}

func TestTakeOverADrive(t *testing.T) {
	t.Parallel()
	d := startLibvirtd(t)
	guest := d.DefineGuest(t, "node", false)
	iso := harness.Image{Marker: "BOOT-OLD"}.Write(t, filepath.Join(d.Dir, "old.iso"))
	volume := filepath.Join(d.Dir, "old-iso-"+guest.UUID+".img")
	check(t, os.Rename(iso, volume))
	left := strings.NewReplacer("<boot dev='hd'/>", "", "</devices>", `<disk type="file" device="cdrom"><source file="`+volume+
		`"/><target dev="sdx" bus="sata"/><address type="drive" controller="0" unit="1"/><boot order="1"/></disk></devices>`,
		"bus='virtio'/>", "bus='virtio'/><boot order='2'/>").Replace(d.Virsh(t, "dumpxml", "node"))
	d.Virsh(t, "define", write(t, t.TempDir()+"/node.xml", left))

	c := serve(t, "--libvirt-uri", d.QEMUURI)
	cd := root + "/Managers/" + guest.UUID + "/VirtualMedia/Cd"
	c.Get(cd).Has("Inserted", "true")
	reset(c, "On")
	guest.AwaitBoots(t, "BOOT-OLD")
	insert(c, harness.Image{Marker: "BOOT-NEW"}.Serve(t, "new.iso"))
	reset(c, "ForceRestart")
	guest.AwaitBoots(t, "BOOT-OLD", "BOOT-NEW")
	c.Post(cd+"/Actions/VirtualMedia.EjectMedia", "")
	reset(c, "ForceRestart")
	guest.AwaitBoots(t, "BOOT-OLD", "BOOT-NEW", "BOOT-DISK")
	if drives := d.Virsh(t, "domblklist", "node", "--details"); strings.Count(drives, "cdrom") != 1 {
		t.Errorf("the drive was not reused:\n%s", drives)
	}
}
