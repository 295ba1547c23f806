//go:build e2e

package ipmi_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/vino-bmc/vino-bmc/e2e/harness"
	"github.com/vino-bmc/vino-bmc/internal/porttest"
	"github.com/vino-bmc/vino-bmc/internal/redfishtest"
)

func TestClientsOnTheSimulator(t *testing.T) {
	t.Parallel()
	b, _ := serve(t, "--simulate=1")
	b.drive(t)
}

func TestRedfishShowsTheSameMachine(t *testing.T) {
	t.Parallel()
	b, server := serve(t, "--simulate=1")
	redfish, system := redfishtest.Client{T: t, URL: server.URL}, "/redfish/v1/Systems/sim-0"
	for _, command := range []string{"chassis bootdev pxe options=persistent", "chassis identify force", "power on"} {
		b.ipmitool(t, command)
	}
	b.awaitPower(t, "on")
	shown := redfish.Get(system).Has("PowerState", "On", "IndicatorLED", "Lit",
		"Boot/BootSourceOverrideTarget", "Pxe", "Boot/BootSourceOverrideEnabled", "Continuous")
	contains(t, b.ipmitool(t, "mc guid"), shown.Text("UUID"))

	redfish.Patch(system, `{"AssetTag": "rack 7", "Boot": {"BootSourceOverrideTarget": "Cd", "BootSourceOverrideEnabled": "Once"}}`)
	contains(t, b.ipmitool(t, "chassis bootparam get 5"), "CD/DVD", "only next boot")
	contains(t, b.ipmitool(t, "fru print 0"), "rack 7", shown.Text("SerialNumber"), shown.Text("Manufacturer"), shown.Text("Model"))

	b.ipmitool(t, "chassis policy always-on")
	harness.Eventually(t, "the restore policy", func() bool { return redfish.Get(system).Text("PowerRestorePolicy") == "AlwaysOn" })
	contains(t, b.ipmitool(t, "lan print"), redfish.Get("/redfish/v1/Managers/sim-0/EthernetInterfaces/1").Text("MACAddress"))

	thermal := redfish.Get("/redfish/v1/Chassis/sim-0/Thermal")
	contains(t, b.ipmitool(t, "sdr"), thermal.Text("Temperatures/0/ReadingCelsius")+" degrees C", thermal.Text("Fans/0/Reading")+" RPM")
	watts := redfish.Get("/redfish/v1/Chassis/sim-0/Power").Text("PowerControl/0/PowerConsumedWatts")
	contains(t, b.ipmitool(t, "dcmi power reading"), watts+" Watts")

	contains(t, b.ipmitool(t, "sel list"), "S0/G0: working")
	b.ipmitool(t, "sel clear")
	redfish.Get(system+"/LogServices/EventLog/Entries").Has("Members@odata.count", "0")

	contains(t, harness.Run(t, "curl", "-s", server.URL+"/metrics"), `vino_bmc_ipmi_requests_total{code="00",command="Chassis Control",outcome="ok"} 1`)
	contains(t, server.Output.String(), "msg=audit user=admin action=On machine=sim-0")
	if n := strings.Count(server.Output.String(), `path="Set System Boot Options"`); n != 1 {
		t.Errorf("one choice of a boot device has %d audit lines", n)
	}
}

func TestAVinosMachinesHavePasswordsOfTheirOwn(t *testing.T) {
	t.Parallel()
	first, dir := porttest.MustRun(t), t.TempDir()
	lab := filepath.Join(dir, "lab.yaml")
	check(t, os.WriteFile(lab, fmt.Appendf(nil, `
apiVersion: airship.airshipit.org/v1
kind: Vino
metadata: {name: lab}
spec:
  bmcCredentials: {username: admin, password: shared}
  bmc: {driver: ipmi, machinePorts: %d-%d}
  nodes: [{name: worker, count: 2}]`, first, first+1), 0o600))
	harness.Serve(t, "--simulate", "--state-dir", dir, "-f", lab)
	manifests, err := os.ReadFile(filepath.Join(dir, "manifests.yaml"))
	check(t, err)
	hosts := regexp.MustCompile(`(?s)password: (\S+).*?address: ipmi://127.0.0.1:(\d+)`).FindAllStringSubmatch(string(manifests), -1)
	if len(hosts) != 2 {
		t.Fatalf("the manifests are:\n%s", manifests)
	}
	secret, err := base64.StdEncoding.DecodeString(hosts[0][1])
	check(t, err)
	for i, host := range hosts {
		err := exec.Command("ipmitool", "-I", "lanplus", "-H", "127.0.0.1", "-p", host[2], "-U", "admin", "-P", string(secret), "power", "on").Run()
		if (err == nil) != (i == 0) {
			t.Errorf("at machine %d, the first one's password gives %v", i, err)
		}
	}
}

func TestFenceAgent(t *testing.T) {
	t.Parallel()
	b, _ := serve(t, "--simulate=1")
	fence := func(args ...string) string {
		t.Helper()
		return harness.Run(t, "/usr/sbin/fence_ipmilan", append(args, "--ip=127.0.0.1", "--ipport", string(b), "-l", user, "-p", password, "--power-wait=0")...)
	}
	contains(t, fence("-o", "on"), "Powered ON")
	contains(t, fence("-o", "reboot"), "Rebooted")
	contains(t, fence("-o", "reboot", "--method=cycle", "--lanplus"), "Rebooted")
	contains(t, fence("-o", "off"), "Powered OFF")
	contains(t, b.ipmitool(t, "power status"), "is off")
}

func TestIronic(t *testing.T) {
	t.Parallel()
	ironic := harness.StartIronic(t, harness.WithIPMI)
	b, server := serve(t, "--simulate=1")
	redfish, system := redfishtest.Client{T: t, URL: server.URL}, "/redfish/v1/Systems/sim-0"
	node := ironic.EnrollAs(t, harness.JSON{"driver": "ipmi", "driver_info": harness.JSON{
		"ipmi_address": "127.0.0.1", "ipmi_port": b, "ipmi_username": user, "ipmi_password": password,
	}})

	node.Call(http.MethodPut, "/management/boot_device", harness.JSON{"boot_device": "pxe", "persistent": false}, nil)
	var boot struct {
		Device     string `json:"boot_device"`
		Persistent bool
	}
	if node.Call(http.MethodGet, "/management/boot_device", nil, &boot); boot.Device != "pxe" || boot.Persistent {
		t.Errorf("Ironic reads %+v, want PXE once", boot)
	}
	redfish.Get(system).Has("Boot/BootSourceOverrideTarget", "Pxe", "Boot/BootSourceOverrideEnabled", "Once")
	node.Power("power on", "power on")
	redfish.Get(system).Has("PowerState", "On", "Boot/BootSourceOverrideEnabled", "Disabled")
	node.Power("rebooting", "power on")
	node.Call(http.MethodPut, "/management/inject_nmi", harness.JSON{}, nil)
	node.Power("soft power off", "power off")
	redfish.Get(system).Has("PowerState", "Off")
}

// A CD boots once and resets the guest, which then boots its disk. The console
// was opened before the machine was on, and outlasts a power cycle.
func TestBootOnceAndConsoleOnQEMU(t *testing.T) {
	t.Parallel()
	libvirtd := harness.StartLibvirtd(t)
	guest := libvirtd.DefineGuest(t, "node", false)
	b, server := serve(t, libvirtd.Flags()...)
	image := harness.Image{Marker: "BOOT-CD", Then: "reboot", Delay: 5}.Serve(t, "installer.iso")
	redfishtest.Client{T: t, URL: server.URL}.Post("/redfish/v1/Systems/node/VirtualMedia/Cd/Actions/VirtualMedia.InsertMedia", `{"Image": "`+image+`"}`)

	sol := exec.Command("ipmitool", b.args("sol activate")...)
	_, err := sol.StdinPipe() // It leaves when its input ends.
	check(t, err)
	console := background(t, sol)
	harness.Eventually(t, "the console", func() bool { return strings.Contains(b.ipmitool(t, "raw 6 0x4a 1"), "01 01 00") })

	// On a busy host the CD's marker can come before the new process's port is open. The disk's follows a reboot.
	var boots []string
	for i, power := range []string{"power on", "power cycle"} {
		b.ipmitool(t, "chassis bootdev cdrom")
		b.ipmitool(t, power)
		boots = append(boots, "BOOT-CD", "BOOT-DISK")
		guest.AwaitBoots(t, boots...)
		awaitOutput(t, console, "BOOT-DISK", i+1)
	}

	// What was acknowledged is done before the server exits.
	b.ipmitool(t, "power cycle")
	b.ipmitool(t, "power off")
	if status, state := server.Stop(syscall.SIGTERM), libvirtd.Virsh(t, "domstate", "node"); status != 0 || state != "shut off" {
		t.Errorf("the server exited with %d, and left the guest %s", status, state)
	}
}

func TestAFaultRuleSeesIPMI(t *testing.T) {
	t.Parallel()
	b, server := serve(t, "--simulate=1", "--faults=stuck-power-on")
	b.ipmitool(t, "power on")
	uuid := redfishtest.Client{T: t, URL: server.URL}.Get("/redfish/v1/Systems/sim-0").Text("UUID")
	harness.Eventually(t, "the timeline to show the fault", func() bool {
		timeline := harness.Run(t, "curl", "-sf", server.URL+"/ui/api/machines/"+uuid+"/requests")
		return strings.Contains(timeline, `"method":"IPMI","path":"Chassis Control","summary":"On"`) && strings.Contains(timeline, "ignore the power change")
	})
	contains(t, b.ipmitool(t, "power status"), "is off")
}
