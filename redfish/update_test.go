package redfish_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"testing"

	"github.com/vino-bmc/vino-bmc/internal/redfishtest"
	"github.com/vino-bmc/vino-bmc/redfish"
	"github.com/vino-bmc/vino-bmc/vm"
)

// serveFirmware serves discs, but not before release closes, unless it is nil.
func serveFirmware(t *testing.T, release chan struct{}) (url string) {
	srv := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if release != nil {
			select {
			case <-release:
			case <-r.Context().Done():
			}
		}
		if r.URL.Path == "/huge" {
			w.Header().Set("Content-Length", "3000000000")
			return
		}
		discs(w, r)
	}))
	t.Cleanup(srv.Close)
	return srv.URL
}

// updateFirmware starts an update as Ironic does, and returns the URI that Ironic would poll.
func (g *guarded) updateFirmware(image, target string) string {
	g.T.Helper()
	resp := g.Do(http.MethodPost, simpleUpdateURI, fmt.Sprintf(`{"ImageURI":%q,"TransferProtocol":"HTTP","Targets":[%q]}`, image, target))
	return resp.Want(http.StatusAccepted).Has("@odata.id", resp.Header.Get("Location")).Header.Get("Location")
}

func (g *guarded) finished(monitor string) (resp redfishtest.Response) {
	g.T.Helper()
	g.poll("the task to end", func() bool {
		resp = g.Do(http.MethodGet, monitor, "")
		return resp.Status != http.StatusAccepted
	})
	return resp.Want(http.StatusOK)
}

func TestBIOSChangesAtTheNextBoot(t *testing.T) {
	g, release := startGuarded(t, redfish.Options{}), make(chan struct{})
	image := serveFirmware(t, release) + "/image.bin"
	monitor := g.updateFirmware(image, "/redfish/v1/Systems/sim-0")
	if again := g.updateFirmware(image, g.system[0]); again != monitor {
		t.Errorf("a repeated request started a second task")
	}
	if resp := g.Do(http.MethodGet, monitor, "").Want(http.StatusAccepted); resp.Header.Get("Retry-After") != "" {
		t.Error("the monitor sends Retry-After, on which sushy crashes")
	}
	g.Get(tasksURI+"/"+path.Base(monitor)).Has("TaskState", "Running", "TaskMonitor", monitor)
	close(release)
	g.finished(monitor).Has("TaskState", "Completed", "TaskStatus", "OK", "Messages/1/MessageId", "Update.1.3.AwaitToActivate")
	g.Get(g.system[0]).Has("BiosVersion", "1.0.0")
	g.power(0, vm.ActionOn)
	g.Get(g.system[0]).Has("BiosVersion", "1.1.0")
	g.Get("/redfish/v1/UpdateService/FirmwareInventory/BIOS-"+g.uuid[0]).Has("Version", "1.1.0")
	g.Get(g.system[1]).Has("BiosVersion", "1.0.0")
}

func TestBootDuringTheDownloadCounts(t *testing.T) {
	g, release := startGuarded(t, redfish.Options{}), make(chan struct{})
	monitor := g.updateFirmware(serveFirmware(t, release)+"/bios.bin", g.system[0])
	g.power(0, vm.ActionOn)
	close(release)
	g.finished(monitor).Has("TaskState", "Completed")
	g.Get(g.system[0]).Has("BiosVersion", "1.1.0")
}

func TestUpdateFindsItsComponent(t *testing.T) {
	for _, c := range []struct{ image, target, want string }{
		{"a.bin", "Systems/ID", "BIOS"},
		{"vino-bmc-bios.bin", "Systems/ID", "BIOS"},
		{"vino-bmc/technical.bin?bmc", "Systems/ID", "BIOS"},
		{"iDRAC_7.exe", "Systems/ID", "BMC"},
		{"nic-22.bin", "Systems/ID", "NIC"},
		{"a.bin", "Managers/ID", "BMC"},
		{"a.bin", "UpdateService/FirmwareInventory/NIC-ID", "NIC"},
	} {
		g := startGuarded(t, redfish.Options{Profile: redfish.Profile{SkipFirmwareDownload: true}})
		g.Get(g.updateFirmware("127.0.0.1/"+c.image, "/redfish/v1/"+strings.Replace(c.target, "ID", g.uuid[0], 1))).Has("TaskState", "Completed")
		if c.want == "BMC" {
			g.Get("/redfish/v1/Managers/sim-0").Has("FirmwareVersion", "1.1.0")
		}
		g.power(0, vm.ActionOn)
		for _, component := range []string{"BIOS", "BMC", "NIC"} {
			want := map[bool]string{false: "1.0.0", true: "1.1.0"}[component == c.want]
			if got := g.Get("/redfish/v1/UpdateService/FirmwareInventory/" + component + "-sim-0").Text("Version"); got != want {
				t.Errorf("%+v: %s is at %s, want %s", c, component, got, want)
			}
		}
	}
}

func TestFailedDownloadFailsTheTask(t *testing.T) {
	g, images := startGuarded(t, redfish.Options{}), serveFirmware(t, nil)
	manager := "/redfish/v1/Managers/sim-0"
	for file, cause := range map[string]string{"/private": "401", "/cut": "stopped before the end", "/huge": "larger than"} {
		resp := g.finished(g.updateFirmware(images+file+"?token=s3cret", manager)).Has("TaskState", "Exception", "TaskStatus", "Critical")
		if !strings.Contains(resp.Text("Messages/1/Message"), cause) || strings.Contains(string(resp.Body), "s3cret") {
			t.Errorf("%s: want %q and no secret in %s", file, cause, resp.Body)
		}
	}
	g.Get(manager).Has("FirmwareVersion", "1.0.0")
	resp := g.Do(http.MethodPost, simpleUpdateURI, `{"ImageURI":"`+images+`/private","Username":"ann","Password":"s3cret","Targets":["`+manager+`"]}`)
	g.finished(resp.Header.Get("Location")).Has("TaskState", "Completed")
}

func TestDeletingATaskCancelsIt(t *testing.T) {
	g := startGuarded(t, redfish.Options{})
	monitor := g.updateFirmware(serveFirmware(t, make(chan struct{}))+"/bmc.bin", g.system[0])
	g.Do(http.MethodDelete, monitor, "").Want(http.StatusNoContent)
	g.Do(http.MethodGet, monitor, "").Want(http.StatusNotFound)
	g.Get("/redfish/v1/Managers/sim-0").Has("FirmwareVersion", "1.0.0")
}

func TestUpdateTargets(t *testing.T) {
	g := startGuarded(t, redfish.Options{})
	image := `"ImageURI":"` + serveFirmware(t, nil) + `/a.bin"`
	for members, id := range map[string]string{
		image: "ActionParameterMissing",
		image + `,"Targets":["sim-0","/redfish/v1/Systems/sim-9"]`: "ActionParameterValueNotInList",
		image + `,"Targets":["/redfish/v1/Systems"]`:               "ActionParameterValueNotInList",
		image + `,"Targets":["sim-0"],"TransferProtocol":"TFTP"`:   "ActionParameterValueNotInList",
		`"ImageURI":"file:///etc/hostname","Targets":["sim-0"]`:    "ActionParameterValueFormatError",
	} {
		g.Do(http.MethodPost, simpleUpdateURI, "{"+members+"}").Refused(http.StatusBadRequest, id)
	}
	g.Get(tasksURI).Has("Members@odata.count", "0")

	g.addAccount("limited", "Operator", onlySim0)
	resp := g.as("limited").Do(http.MethodPost, simpleUpdateURI, "{"+image+"}").Want(http.StatusAccepted)
	g.finished(resp.Header.Get("Location")).Has("Messages/1/Message", "The BIOS of sim-0 changes to version 1.1.0 at the next boot.")
}

// serveImage serves one firmware image under every name.
func serveImage(t *testing.T, content string) (url string) {
	srv := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, content) }))
	t.Cleanup(srv.Close)
	return srv.URL
}

// versions returns those of the first machine's BIOS, BMC and NIC.
func (g *guarded) versions() string {
	var versions []string
	for _, component := range []string{"BIOS", "BMC", "NIC"} {
		versions = append(versions, g.Get("/redfish/v1/UpdateService/FirmwareInventory/"+component+"-sim-0").Text("Version"))
	}
	return strings.Join(versions, ",")
}

func TestAnImageSaysWhatItIs(t *testing.T) {
	const unchanged = "1.0.0,1.0.0,1.0.0"
	for _, c := range []struct{ content, name, target, now, afterBoot, refusal string }{
		{"vino-bmc-firmware bmc 7.10\n" + strings.Repeat("\x00", 4096), "a.bin", sys0, "1.0.0,7.10,1.0.0", "1.0.0,7.10,1.0.0", ""},
		{"vino-bmc-firmware BMC 0.9", "a.bin", manager0, "1.0.0,0.9,1.0.0", "1.0.0,0.9,1.0.0", ""},
		{"\uFEFFvino-bmc-firmware\tBIOS  U46 v2 <b>\r\n", "idrac.bin", sys0, unchanged, "U46 v2 <b>,1.0.0,1.0.0", ""},
		{"vino-bmc-firmware nic 22.5\n", "bios.bin", sys0, unchanged, "1.0.0,1.0.0,22.5", ""},
		{"# notes\nvino-bmc-firmware bmc 7\n", "a.bin", sys0, unchanged, "1.1.0,1.0.0,1.0.0", ""},
		{"", "bmc.bin", sys0, "1.0.0,1.1.0,1.0.0", "1.0.0,1.1.0,1.0.0", ""},
		{"vino-bmc-firmware bios 2\n", "a.bin", manager0, unchanged, unchanged, "it is BIOS firmware"},
		{"vino-bmc-firmware psu 2\n", "a.bin", sys0, unchanged, unchanged, "not BIOS, BMC or NIC"},
		{"vino-bmc-firmware bmc\n2\n", "a.bin", sys0, unchanged, unchanged, "COMPONENT VERSION"},
		{"vino-bmc-firmware bmc 2" + strings.Repeat(" ", 600) + "3", "a.bin", sys0, unchanged, unchanged, "COMPONENT VERSION"},
		{"vino-bmc-firmware bmc 2\x00\n", "a.bin", sys0, unchanged, unchanged, "printable"},
		{"vino-bmc-firmware bmc " + strings.Repeat("9", 65), "a.bin", sys0, unchanged, unchanged, "at most 64"},
	} {
		g := startGuarded(t, redfish.Options{})
		task := g.finished(g.updateFirmware(serveImage(t, c.content)+"/"+c.name, c.target))
		if failed := task.Text("TaskState") == "Exception"; failed != (c.refusal != "") || !strings.Contains(task.Text("Messages/1/Message"), c.refusal) {
			t.Errorf("%.40q: the task is %s", c.content, task.Body)
		}
		now := g.versions()
		g.power(0, vm.ActionOn)
		if afterBoot := g.versions(); now != c.now || afterBoot != c.afterBoot {
			t.Errorf("%.40q: the versions are %s and then %s, want %s and %s", c.content, now, afterBoot, c.now, c.afterBoot)
		}
	}
}

func TestAComponentNamedTwiceIsUpdatedOnce(t *testing.T) {
	g := startGuarded(t, redfish.Options{})
	resp := g.Do(http.MethodPost, simpleUpdateURI, fmt.Sprintf(`{"ImageURI":%q,"Targets":[%q,%q]}`, serveImage(t, "")+"/bmc.bin", sys0, manager0))
	g.finished(resp.Header.Get("Location"))
	g.Get(manager0).Has("FirmwareVersion", "1.1.0")
}
