//go:build e2e

package survival_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/vino-bmc/vino-bmc/e2e/harness"
)

// focusOn adds a stopped domain, and makes it the one that requests go to.
func (l *lab) focusOn(name, machine, devices string) {
	l.t.Helper()
	file := filepath.Join(l.t.TempDir(), "domain.xml")
	xml := `<domain type="qemu"><name>` + name + `</name><memory unit="MiB">64</memory>
		<os><type arch="x86_64" machine="` + machine + `">hvm</type></os><devices>` + devices + `</devices></domain>`
	if err := os.WriteFile(file, []byte(xml), 0o600); err != nil {
		l.t.Fatal(err)
	}
	l.virsh("define", file)
	l.Name, l.UUID = name, l.virsh("domuuid", name)
	l.awaitPage(l.system(), http.StatusOK)
}

func TestTwoServersShareAPool(t *testing.T) {
	l := newLab(t)
	image := newImageServer(t, 8<<20, 1<<20)
	inserted := l.start(t.Context(), insert(image.url))
	harness.Eventually(t, "the upload", func() bool { return len(l.stored()) > 0 })
	harness.Serve(t, append(l.libvirtd.Flags(), "--no-auth")...)

	// The other server tells a download from a leftover by this growth.
	client := harness.Connect(t, l.libvirtd.QEMUURI)
	var first int64
	harness.Eventually(t, "the slow download to grow", func() bool {
		volume, err := client.LookupVolume(t.Context(), "vino-media", l.stored()[0])
		if err != nil {
			t.Log(err)
		} else if first < 1<<20 {
			first = volume.FileBytes
		}
		return volume.FileBytes > first
	})
	image.release()
	if status := <-inserted; status != http.StatusNoContent {
		t.Fatalf("status %d", status)
	}
	l.wantDisc(image.content)
	if pools := l.virsh("pool-list", "--all", "--name"); pools != "vino-media" {
		t.Errorf("the pools are %q", pools)
	}
	l.do(eject)
	l.awaitTidy()
}

func TestASnapshotKeepsItsImageAndItsVolume(t *testing.T) {
	l := newLab(t)
	l.focusOn("snap", "q35", "")
	image := newImageServer(t, 1<<20, 0)
	l.do(insert(image.url))
	volumes := strings.TrimPrefix(l.get(request{http.MethodGet, "/Storage", ""}).Text("Members/0/@odata.id"), l.system()) + "/Volumes"
	volume := strings.TrimPrefix(l.send(request{http.MethodPost, volumes, `{"CapacityBytes":1048576}`}).Want(http.StatusCreated).Text("@odata.id"), l.system())
	l.do(reset("On"))
	l.virsh("snapshot-create-as", l.Name, "s")
	l.do(eject, reset("ForceOff"), request{http.MethodDelete, volume, ""})

	l.virsh("snapshot-revert", l.Name, "s", "--force")
	l.await(getSystem, "PowerState", "On")
	l.await(getCD, "Image", image.url)
	l.wantDisc(image.content)
	l.virsh("snapshot-delete", l.Name, "s")
	l.do(reset("ForceOff"), eject, request{http.MethodDelete, volume, ""})
	l.awaitTidy()
}

func TestAnImageIsDeletedByHand(t *testing.T) {
	l := newLab(t)
	url := newImageServer(t, 1<<20, 0).url
	l.do(insert(url))
	l.virsh("vol-delete", l.stored()[0], "--pool", "vino-media")
	l.await(getCD, "Inserted", "false")

	l.do(insert(url))
	if err := os.Remove(filepath.Join(l.pool, l.stored()[0])); err != nil {
		t.Fatal(err)
	}
	l.do(reset("On"))
	l.get(getCD).Has("Inserted", "false")
}

func TestMachinesThatCannotTakeMedia(t *testing.T) {
	l := newLab(t)
	url := newImageServer(t, 1<<20, 0).url
	refused := func(r request, cause string) {
		t.Helper()
		if resp := l.send(r); resp.Status/100 != 4 || !strings.Contains(string(resp.Body), cause) {
			t.Errorf("%s: status %d: %s", l.Name, resp.Status, resp.Body)
		}
		l.awaitTidy()
	}
	l.focusOn("small", "microvm", `<controller type="usb" model="none"/><memballoon model="none"/>`)
	refused(insert(url), "no bus for a drive")

	l.focusOn("full", "pc", `<controller type="usb" model="piix3-uhci"/>
		<input type="tablet" bus="usb"><address type="usb" bus="0" port="1"/></input>
		<input type="keyboard" bus="usb"><address type="usb" bus="0" port="2"/></input>`)
	stick := insert(url)
	stick.path = strings.Replace(stick.path, "/Cd/", "/Usb/", 1)
	refused(stick, "USB ports")
}
