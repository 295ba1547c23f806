package sushy_test

import (
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/vino-bmc/vino-bmc/internal/redfishtest"
	"github.com/vino-bmc/vino-bmc/vm"
	"github.com/vino-bmc/vino-bmc/vm/sim"
)

const cd = node + "/VirtualMedia/Cd"

func TestHardCodedURLs(t *testing.T) {
	l := serve(t, load(t, nil))
	const chassis = root + "/Chassis/15693887-7984-9484-3272-842188918912"
	id := l.Get(node).Has("Manufacturer", "Sushy Emulator", "Name", "sim-0", "IndicatorLED", "Lit", "Links/Chassis/0/@odata.id", chassis).Text("UUID")
	l.Get(root+"/Managers/"+id).Has("Name", "sim-0-Manager")
	l.Get(root+"/Managers/"+id+"/VirtualMedia/Floppy/").Has("MediaTypes", `["Floppy","USBStick"]`)
	equal(t, "the number of media devices", len(l.Get(node+"/VirtualMedia").Members()), 2)
	for _, alias := range []string{chassis, root + "/Chassis/SheetMetalChassis", root + "/Chassis/Chassis"} {
		l.Get(alias).Has("@odata.id", chassis, "IndicatorLED", "Lit")
		l.Get(alias + "/Thermal")
	}
	l.Get(node+"/BIOS").Has("Attributes/ProcTurboMode", "Enabled", "Attributes/EmbeddedSata", "Raid", "Attributes/SerialNumber", "QPX12345")
	l.Get(systems+"Bios/BiosRegistry").Has("Id", "BiosAttributeRegistry.v1_0_0")
	l.Get(root+"/Registries/Messages/Registry").Has("RegistryPrefix", "Base")
	for _, path := range []string{
		root + "/Registries/Messages", root + "/Registries/BiosAttributeRegistry.v1_0_0", root + "/CertificateService/CertificateLocations",
		node + "/BIOS/Settings", node + "/SecureBoot", node + "/Processors/CPU0", node + "/SimpleStorage/virtio",
		node + "/EthernetInterfaces/52:54:00:00:00:00", cd + "/Certificates",
	} {
		l.Get(path)
	}
}

func TestTakeOver(t *testing.T) {
	l := serve(t, load(t, nil), "06")
	l.Get(takenOver).Has("BiosVersion", "1.2.0")
	l.Get(takenOver+"/BIOS").Has("Attributes/EmbeddedSata", "Ata", "Attributes/QuietBoot", "false")
	l.Get(takenOver+"/BIOS/Settings").Has("Attributes", `{"ProcTurboMode":"Enabled"}`)
	l.Get(takenOver+"/VirtualMedia/Cd").Has("Inserted", "true")

	l.Post(takenOver+"/VirtualMedia/Cd/Actions/VirtualMedia.EjectMedia", "")
	l.reset(takenOver, "On")
	equal(t, "the device booted", must(l.host.LastBoot("storage-0")).Device, "sda")
	l.Get(takenOver).Has("BiosVersion", "1.3.0")
}

func TestHabits(t *testing.T) {
	l := serve(t, load(t, nil))
	l.reset(node, "ForceRestart")
	l.reset(node, "GracefulRestart")
	l.Get(node).Has("PowerState", "Off")

	l.tryInsert(cd, imageURL(t)).Want(http.StatusNoContent)
	l.Patch(node, `{"Boot": {"BootSourceOverrideTarget": "Cd"}}`)
	for _, resetType := range []string{"On", "ForceRestart"} {
		l.reset(node, resetType)
		equal(t, "the boot after "+resetType, must(l.host.LastBoot("sim-0")).Kind, vm.TargetCD)
	}
	l.Post(cd+"/Actions/VirtualMedia.EjectMedia", "")
	l.Get(node).Has("Boot/BootSourceOverrideTarget", "Hdd")

	l.Patch(node, `{"Boot": {"BootSourceOverrideEnabled": "Once"}}`)
	l.Patch(node, `{"Boot": {"BootSourceOverrideTarget": "Pxe"}}`)
	l.Get(node).Has("Boot/BootSourceOverrideEnabled", "Once")
}

func TestExtraProperties(t *testing.T) {
	l := serve(t, load(t, nil))
	l.Post(cd+"/Actions/VirtualMedia.EjectMedia", `{"Image": "boot.iso"}`)
	l.Patch(node, `{"Oem": {}, "Boot": {"BootSourceOverrideTarget": "Pxe", "UefiTargetBootSourceOverride": "None"}}`)
	l.Get(node).Has("Boot/BootSourceOverrideTarget", "Pxe")

	l.Do(http.MethodPatch, node, `{"Boot": {"Target": "Cd"}}`).Refused(http.StatusBadRequest, "PropertyUnknown")
	l.Do(http.MethodPatch, root+"/SessionService", `{"SessionTimeout": 600, "Extra": 1}`).Refused(http.StatusBadRequest, "PropertyUnknown")
}

func TestFeatureSet(t *testing.T) {
	for set, want := range map[string][2]int{"full": {200, 200}, "vmedia": {200, 404}, "minimum": {404, 404}} {
		l := serve(t, loadText(t, fmt.Sprintf("S_FEATURE_SET = %q", set)))
		l.reset(node, "On")
		l.Do(http.MethodGet, cd, "").Want(want[0])
		l.Do(http.MethodGet, node+"/BIOS", "").Want(want[1])
	}
}

func TestAllowedInstances(t *testing.T) {
	for list, want := range map[string]int{"None": 3, "[]": 0, "['sim-1']": 1, "{'" + strings.ToUpper(takenOverUUID) + "', 'sim-1'}": 2} {
		l := serve(t, loadText(t, "S_ALLOWED_INSTANCES = "+list), "06")
		equal(t, "the systems under "+list, len(l.Get(systems).Members()), want)
		if list != "None" {
			for _, path := range []string{node, cd, root + "/Managers/sim-0"} {
				l.Do(http.MethodGet, path, "").Want(http.StatusNotFound)
			}
		}
	}
}

func TestCISample(t *testing.T) {
	l := serve(t, load(t, nil, "--config", sample("sushy-configs", "ci-systemd.conf")), "01", "02", "06")
	allowed := l.Get(systems).Members()
	equal(t, "the number of systems", len(allowed), 2)
	system := allowed[0]

	l.reset(system, "On")
	for _, resetType := range []string{"ForceOff", "GracefulShutdown", "PushPowerButton"} {
		l.tryReset(system, resetType).Want(http.StatusBadRequest)
	}
	l.reset(system, "ForceRestart")
	l.Get(system).Has("PowerState", "On", "Bios", redfishtest.Absent)

	ipv4 := imageURL(t)
	l.tryInsert(system+"/VirtualMedia/Cd", ipv4).Want(http.StatusBadRequest)
	l.tryInsert(system+"/VirtualMedia/Cd", strings.Replace(ipv4, "127.0.0.1", "localhost", 1)).Want(http.StatusNoContent)
	equal(t, "the images in ci-media", len(must(l.host.ListVolumes(t.Context(), "ci-media"))), 1)
}

func TestZTPSample(t *testing.T) {
	config := load(t, nil, "--config", sample("sushy-configs", "ztp-lab.conf"))
	l := serve(t, config, "06")
	equal(t, "the volume's size before any read", must(l.host.LookupVolume(t.Context(), "lab", "scratch.raw")).Bytes, 1<<20)
	const storage = takenOver + "/Storage/raid0"
	l.Get(storage).Has("Name", "Front bay", "StorageControllers/0/Name", "Lab HBA", "StorageControllers/0/SpeedGbps", "22.5", "Drives@odata.count", "1")
	l.Get(storage+"/Drives/bay0").Has("Name", "Bay 0", "CapacityBytes", "480103981056", "Protocol", "SATA")
	l.Get(storage+"/Volumes/v1").Has("Name", "scratch", "VolumeType", "NonRedundant", "CapacityBytes", "1048576")

	l.Get(root+"/Chassis/Rack7").Has("Name", "Rack #7", "UUID", "7c1d2e90-55aa-4b10-9c3e-0000000000c1")
	equal(t, "the number of media devices", len(l.Get(node+"/VirtualMedia").Members()), 1)
	l.Get(cd).Has("Name", "Install drive", "MediaTypes", `["CD","DVD"]`)

	l.Patch(node, `{"Boot": {"BootSourceOverrideTarget": "Pxe"}}`)
	l.Get(node).Has("Boot/BootSourceOverrideTarget", "Hdd")
	l.wantXML(node, `<boot dev="fd"/>`)
}

func TestVolumesAtStartUp(t *testing.T) {
	host := sim.New(sim.Options{Machines: 1})
	id := must(host.ListDomains(t.Context()))[0].UUID
	check(t, host.DefinePool(t.Context(), "default", "/pool"))
	check(t, host.StartPool(t.Context(), "default"))
	must(host.CreateVolume(t.Context(), "default", vm.NewVolume{Name: "kept", Format: "raw", Bytes: 512}))
	// The simulator would put a new pool where this one is.
	check(t, host.DefinePool(t.Context(), "squatter", must(host.HostInfo(t.Context())).ImagesDir+"/impossible"))

	l := serveOn(t, host, loadText(t, fmt.Sprintf(`S_VOLUMES = {(%q, 1): [
		{'Id': 1, 'CapacityBytes': 1024, 'libvirtVolName': 'kept'},
		{'Id': 2, 'CapacityBytes': 1024, 'libvirtVolName': 'lost', 'libvirtPoolName': 'impossible'},
		{'Id': 3, 'CapacityBytes': 1024, 'libvirtVolName': 'new'}]}`, id)))
	volumes := systems + id + "/Storage/1/Volumes"
	equal(t, "the list", strings.Join(l.Get(volumes).Members(), " "), volumes+"/1 "+volumes+"/3")
	equal(t, "the old volume's size", must(host.LookupVolume(t.Context(), "default", "kept")).Bytes, 512)
	equal(t, "the new volume's size", must(host.LookupVolume(t.Context(), "default", "new")).Bytes, 1024)
}

func TestVolumesWaitForTheirSystem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		host := newHost(t)
		defer host.Close()
		config := loadText(t, fmt.Sprintf(`S_VOLUMES = {(%q, '1'): [
			{'Id': '1', 'CapacityBytes': 1024, 'libvirtVolName': 'sample', 'libvirtPoolName': 'samplePool'}]}`, takenOverUUID))
		fleet := must(vm.Open(t.Context(), host, config.Fleet))
		defer fleet.Close()
		defer must(config.Start(t.Context(), host, fleet, ""))()
		synctest.Wait()
		if _, err := host.LookupPool(t.Context(), "samplePool"); !errors.Is(err, vm.ErrNotFound) {
			t.Errorf("looking for the pool of a system that does not exist: %v", err)
		}

		check(t, host.DefineDomain(t.Context(), string(must(os.ReadFile(must(filepath.Glob(sample("domains", "06-*.xml")))[0])))))
		time.Sleep(time.Minute)
		equal(t, "the volume's size", must(host.LookupVolume(t.Context(), "samplePool", "sample")).Bytes, 1024)
	})
}

func TestFirmwareFiles(t *testing.T) {
	l := serve(t, loadText(t, `S_BOOT_LOADER_MAP = {'UEFI': {'x86_64': '/fw/code.fd'}, 'Legacy': {'x86_64': None}}
S_SECURE_BOOT_ENABLED_NVRAM = '/fw/keys.fd'
S_SECURE_BOOT_DISABLED_NVRAM = '/fw/empty.fd'`), "06", "08")
	l.Patch(takenOver+"/SecureBoot", `{"SecureBootEnable": true}`)
	l.wantXML(takenOver, ">/fw/code.fd</loader>", `template="/fw/keys.fd"`)
	l.Get(takenOver+"/SecureBoot").Has("SecureBootEnable", "true")

	const secure = root + "/Systems/7c1d2e90-55aa-4b10-9c3e-000000000008"
	l.Patch(secure+"/SecureBoot", `{"SecureBootEnable": false}`)
	l.wantXML(secure, `template="/fw/empty.fd"`)
}

func TestChassisAndIndicators(t *testing.T) {
	const first, second = "aaaaaaaa-0000-0000-0000-000000000000", "bbbbbbbb-0000-0000-0000-000000000000"
	l := serve(t, loadText(t, fmt.Sprintf(`S_CHASSIS = [{'Id': 'B', 'Name': 'Rack B', 'UUID': %[2]q}, {'Id': 'A', 'UUID': %[1]q}]
S_INDICATOR_LEDS = {%[2]q: 'Off', %[3]q: 'Blinking'}`, first, strings.ToUpper(second), takenOverUUID)), "06")
	l.Get(takenOver).Has("IndicatorLED", "Blinking", "Links/Chassis/0/@odata.id", root+"/Chassis/"+first)
	l.Get(root+"/Chassis/Rack%20B").Has("UUID", second, "IndicatorLED", "Off", "Links/ComputerSystems", "[]")
}

func TestOtherMediaDevicesLeaveTheCDAlone(t *testing.T) {
	l := serve(t, loadText(t, "S_VMEDIA_DEVICES = {'Extra': {'MediaTypes': ['CD']}, 'Cd': {'MediaTypes': ['CD']}}"))
	l.tryInsert(node+"/VirtualMedia/Extra", imageURL(t)).Want(http.StatusNoContent)
	l.Get(node+"/VirtualMedia/Extra").Has("Inserted", "true")
	l.Get(cd).Has("Inserted", "false")
}

func certificateFile(t *testing.T, server *httptest.Server) string {
	return file(t, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
}

func TestVerifySSL(t *testing.T) {
	server := httptest.NewUnstartedServer(image)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	verify := []string{"--config", file(t, "S_VMEDIA_VERIFY_SSL = True")}

	serve(t, load(t, nil)).tryInsert(cd, server.URL).Want(http.StatusNoContent)
	if r := serve(t, load(t, nil, verify...)).tryInsert(cd, server.URL); !strings.Contains(r.Text("error/message"), "certificate") {
		t.Errorf("an unknown authority got %d %s", r.Status, r.Body)
	}
	trusting := serve(t, load(t, environment{"REQUESTS_CA_BUNDLE": certificateFile(t, server)}, verify...))
	trusting.tryInsert(cd, server.URL).Want(http.StatusNoContent)
	trusting.Patch(node, fmt.Sprintf(`{"Boot": {"BootSourceOverrideTarget": "UefiHttp", "HttpBootUri": "%s/http.iso"}}`, server.URL))
}
