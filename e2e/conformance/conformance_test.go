//go:build e2e

// Package conformance_test drives vino-bmc on a real libvirtd with independent
// Redfish clients.
package conformance_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/crypto/bcrypt"

	"github.com/vino-bmc/vino-bmc/e2e/harness"
	"github.com/vino-bmc/vino-bmc/internal/redfishtest"
)

const (
	user, password = "admin", "password"
	guestPath      = "/redfish/v1/Systems/guest"
)

func serve(t *testing.T, args ...string) redfishtest.Client {
	t.Helper()
	hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost)
	if err != nil {
		t.Fatal(err)
	}
	file := filepath.Join(t.TempDir(), "htpasswd")
	if err := os.WriteFile(file, fmt.Appendf(nil, "%s:%s\n", user, hash), 0o600); err != nil {
		t.Fatal(err)
	}
	server := harness.Serve(t, append(args, "--auth-file", file)...)
	return redfishtest.Client{T: t, URL: server.URL, User: user, Password: password}
}

// serveQEMU serves one guest, which has two blank disks beside its boot disk.
func serveQEMU(t *testing.T) (redfishtest.Client, *harness.Libvirtd) {
	t.Helper()
	daemon := harness.StartLibvirtd(t)
	daemon.DefineGuest(t, "guest", false)
	daemon.Virsh(t, "pool-create-as", "disks", "dir", "--target", filepath.Join(daemon.Dir, "disks"), "--build")
	for _, target := range []string{"vdb", "vdc"} {
		daemon.Virsh(t, "vol-create-as", "disks", target, "2G", "--allocation", "0")
		daemon.Virsh(t, "attach-disk", "guest", filepath.Join(daemon.Dir, "disks", target), target, "--config")
	}
	return serve(t, daemon.Flags()...), daemon
}

func TestGofishOnTheTestDriver(t *testing.T) {
	t.Parallel()
	client := serve(t, "--libvirt-uri", harness.StartLibvirtd(t).TestURI)
	client.Post("/redfish/v1/Systems/test/Actions/ComputerSystem.Reset", `{"ResetType":"ForceOff"}`)
	redfishtest.Suite{Client: client, System: "test", NoMedia: true, NoFirmware: true}.Run(t)
	client.Crawl()
}

func TestGofishOnQEMU(t *testing.T) {
	t.Parallel()
	client, _ := serveQEMU(t)
	redfishtest.Suite{Client: client, System: "guest"}.Run(t)
}

func TestCrawlOnQEMU(t *testing.T) {
	t.Parallel()
	client, daemon := serveQEMU(t)
	client.Post(guestPath+"/Actions/ComputerSystem.Reset", `{"ResetType":"On"}`)
	volume := client.Do(http.MethodPost, guestPath+"/Storage/1/Volumes", `{"RAIDType":"RAID0","CapacityBytes":67108864}`).
		Want(http.StatusCreated)
	client.Get(guestPath+"/Storage/1/Drives/vdb").Has("CapacityBytes", "2147483648")

	site := client.Crawl()
	t.Logf("%d resources", len(site))
	site.CheckIronicProfile(t)

	client.Post(guestPath+"/Actions/ComputerSystem.Reset", `{"ResetType":"ForceRestart"}`)
	if info := daemon.Virsh(t, "domblkinfo", "guest", volume.Text("Id")); !strings.Contains(info, "67108864") {
		t.Errorf("the running guest's new disk:\n%s", info)
	}
}

func TestSushyLibrary(t *testing.T) {
	t.Parallel()
	client, _ := serveQEMU(t)
	image := harness.Image{Marker: "BOOT-UNUSED"}.Serve(t, "image.img")
	t.Log("\n" + harness.Run(t, harness.Rig("sushy-drive"), client.URL, guestPath, user, password, image))
}

func TestRedfishtool(t *testing.T) {
	t.Parallel()
	client, daemon := serveQEMU(t)
	id := client.Get(guestPath).Text("Id")
	for _, auth := range []string{"Basic", "Session"} {
		systems := func(args ...string) string {
			t.Helper()
			return harness.Run(t, "redfishtool", append([]string{
				"-r", strings.TrimPrefix(client.URL, "http://"), "-S", "Never", "-A", auth, "-u", user, "-p", password, "Systems",
			}, args...)...)
		}
		if list := systems("list"); !strings.Contains(list, id) {
			t.Errorf("%s is not in the list:\n%s", id, list)
		}
		systems("-I", id, "setBootOverride", "Once", "Pxe")
		client.Get(guestPath).Has("Boot/BootSourceOverrideTarget", "Pxe", "Boot/BootSourceOverrideEnabled", "Once")
		for _, step := range [][2]string{{"On", "running"}, {"ForceOff", "shut off"}} {
			systems("-I", id, "reset", step[0])
			if state := daemon.Virsh(t, "domstate", "guest"); state != step[1] {
				t.Errorf("after %s the guest is %s", step[0], state)
			}
		}
	}
}

func TestEventsFromVirshAndFromTheGuest(t *testing.T) {
	t.Parallel()
	client, daemon := serveQEMU(t)
	harness.Image{Marker: "BOOT-DISK", Then: "poweroff", Delay: 1}.Write(t, filepath.Join(daemon.Dir, "guest.raw"))
	var posted harness.Output
	destination := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(&posted, r.Body) // a cut event is a missing one
	}))
	defer destination.Close()
	client.Do(http.MethodPost, "/redfish/v1/EventService/Subscriptions", `{"Destination":"`+destination.URL+`"}`).Want(http.StatusCreated)

	daemon.Virsh(t, "start", "guest")
	onThenOff := regexp.MustCompile(`ResourcePoweredOn.*ResourcePoweredOff`)
	harness.Eventually(t, "both events", func() bool { return onThenOff.MatchString(posted.String()) })
}
