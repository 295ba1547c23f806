package redfish_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/vino-bmc/vino-bmc/internal/redfishtest"
	"github.com/vino-bmc/vino-bmc/redfish"
)

func TestInventoryOfSampleDomains(t *testing.T) {
	b := startBMC(t, redfish.Options{}, "0[4-7]-*")
	const systems = "/redfish/v1/Systems/"
	b.Get(systems+"legacy.ide/Processors?only").Has("TotalCores", "1", "TotalThreads", "1", "InstructionSet", "x86-64")
	b.Get(systems+"legacy.ide/Storage/1/Drives/hda").Has("Protocol", "SATA", "MediaType", "HDD")
	b.Get(systems+"arm-0/Processors/CPU0").Has("ProcessorArchitecture", "ARM", "InstructionSet", "ARM-A64")

	b.Get(systems+"storage-0/Storage/1").Has("Drives@odata.count", "4")
	b.Get(systems+"storage-0/Storage/1/Drives/sdb").Has("Protocol", "SAS", "MediaType", "SSD")
	b.Get(systems+"storage-0/SimpleStorage/virtio").Has("Devices/0/Name", "vda", "Devices/1/Name", "vdb")

	b.Get(systems+"two-nics").Has("ProcessorSummary/LogicalProcessorCount", "2")
	b.Get(systems+"two-nics/EthernetInterfaces").Has("Members@odata.count", "2")
	b.Get(systems+"two-nics/EthernetInterfaces/52:54:00:7C:07:02").Has("Id", "52:54:00:7c:07:02", "Status/State", "Enabled")
	b.Get("/redfish/v1/Chassis/two-nics/NetworkAdapters/5254007c0702/Ports/1").Has("Ethernet/AssociatedMACAddresses/0", "52:54:00:7c:07:02")
}

func TestProcessorsFollowTheTopology(t *testing.T) {
	b := startBMC(t, redfish.Options{})
	err := b.fleet.Edit(t.Context(), "sim-0", func(xml string) (string, error) {
		return strings.NewReplacer(`<vcpu>2<`, `<vcpu current="6">12<`,
			`<cpu mode="host-model"/>`, `<cpu><topology sockets="3" cores="2" threads="2"/></cpu>`).Replace(xml), nil
	})
	if err != nil {
		t.Fatal(err)
	}
	b.Get(sys0+"/Processors?$expand=.").Has("Members@odata.count", "2",
		"Members/0/TotalCores", "2", "Members/0/TotalThreads", "4", "Members/1/TotalCores", "1", "Members/1/TotalThreads", "2")
	b.Get(sys0).Has("ProcessorSummary/Count", "2", "ProcessorSummary/CoreCount", "3", "MemorySummary/TotalSystemMemoryGiB", "4")
}

func TestSensorsFollowThePower(t *testing.T) {
	b := startBMC(t, redfish.Options{})
	b.Get(chassis0+"/Thermal").Has("Fans/0/Reading", "0")
	b.reset(sys0, "On")
	b.Get(chassis0+"?$expand=.").Has("PowerState", "On", "Thermal/Fans/0/Reading", "4200", "Power/PowerSupplies/0/LastPowerOutputWatts", "180")
}

func TestManagerClock(t *testing.T) {
	t.Parallel()
	b := startBMC(t, redfish.Options{})
	expect := func(want, offset string) {
		t.Helper()
		text := b.Get(manager0).Has("DateTimeLocalOffset", offset).Text("DateTime")
		got, err := time.Parse(time.RFC3339, text)
		set, _ := time.Parse(time.RFC3339, want)
		if err != nil || got.Before(set) || got.Sub(set) > time.Minute || text[19:] != want[19:] {
			t.Errorf("the clock shows %s, want %s", text, want)
		}
	}
	b.Patch(manager0, `{"DateTime":"2031-03-04T05:06:07Z","DateTimeLocalOffset":"+00:00"}`)
	expect("2031-03-04T05:06:07Z", "+00:00")
	b.Patch(manager0, `{"DateTimeLocalOffset":"-03:30"}`)
	expect("2031-03-04T01:36:07-03:30", "-03:30")
	b.Patch(manager0, `{"DateTime":"1999-01-01T00:00:00+02:00"}`)
	expect("1999-01-01T00:00:00+02:00", "+02:00")

	// The clock runs, but the ETag that Ironic sends back must still hold.
	first := b.Get(manager0)
	b.poll("the clock to tick", func() bool { return b.Get(manager0).Text("DateTime") != first.Text("DateTime") })
	b.Do(http.MethodGet, manager0, "", "If-None-Match", first.Header.Get("ETag")).Want(http.StatusOK)
	b.Do(http.MethodPatch, manager0, `{"DateTimeLocalOffset":"+01:00"}`, "If-Match", first.Header.Get("ETag")).Want(http.StatusNoContent)
	b.Get("/redfish/v1/Managers/sim-1").Has("DateTimeLocalOffset", "+00:00")
}

func TestManagerResetLeavesTheGuestRunning(t *testing.T) {
	b := startBMC(t, redfish.Options{})
	b.reset(sys0, "On")
	b.Post(manager0+"/Actions/Manager.Reset", "")
	if _, err := time.Parse(time.RFC3339, b.Get(manager0).Text("LastResetTime")); err != nil {
		t.Error(err)
	}
	if boot, _ := b.host.LastBoot("sim-0"); boot.Count != 1 {
		t.Errorf("the guest booted %d times", boot.Count)
	}
}

func TestPatchOfAnArray(t *testing.T) {
	b := startBMC(t, redfish.Options{})
	const protocols = manager0 + "/NetworkProtocol"
	b.Get(protocols).Has("HTTP/ProtocolEnabled", "true", "HTTP/Port", b.URL[strings.LastIndex(b.URL, ":")+1:], "HTTPS/ProtocolEnabled", "false")
	for _, step := range [][2]string{
		{`["a","b","c"]`, `["a","b","c"]`},
		{`[{},null,{},"d"]`, `["a","c","d"]`},
		{`["x",{}]`, `["x","c"]`},
		{`[]`, `[]`},
	} {
		b.Patch(protocols, `{"NTP":{"ProtocolEnabled":true,"NTPServers":`+step[0]+`}}`)
		b.Get(protocols).Has("NTP/NTPServers", step[1], "NTP/ProtocolEnabled", "true")
	}
	b.Do(http.MethodPatch, protocols, `{"NTP":{"NTPServers":[`+strings.Repeat(`"a",`, 8)+`"b"]}}`).Refused(http.StatusBadRequest, "ArraySizeTooLong")
}

func TestVolumes(t *testing.T) {
	b := startBMC(t, redfish.Options{}, "07-*")
	storage := "/redfish/v1/Systems/" + b.uuid("two-nics") + "/Storage/1"
	volumes := storage + "/Volumes"
	drives := `"Links":{"Drives":[{"@odata.id":"` + storage + `/Drives/sda"},{"@odata.id":"/redfish/v1/Systems/two-nics/Storage/1/Drives/sdb"}]}`
	before := b.Get(storage).Text("Drives")

	made := b.Do(http.MethodPost, volumes, `{"Name":"data","RAIDType":"RAID1","@Redfish.OperationApplyTime":"Immediate",`+drives+`}`).Want(http.StatusCreated)
	mirror := made.Header.Get("Location")
	b.Get(mirror).Has("Name", "data", "RAIDType", "RAID1", "Links/Drives/1/@odata.id", storage+"/Drives/sdb",
		"CapacityBytes", b.Get(storage+"/Drives/sda").Has("Links/Volumes/0/@odata.id", mirror).Text("CapacityBytes"))
	plain := b.Do(http.MethodPost, volumes+"/Members", `{"CapacityBytes":1048576}`).Want(http.StatusCreated).
		Has("RAIDType", redfishtest.Absent).Header.Get("Location")
	if got := b.Get(volumes).Members(); !slices.Equal(got, []string{mirror, plain}) {
		t.Errorf("the volumes are %v", got)
	}
	if !strings.Contains(b.definition("two-nics"), `dev="`+made.Text("Id")+`"`) {
		t.Errorf("the guest has no disk %s", made.Text("Id"))
	}

	b.Do(http.MethodDelete, volumes+"/sda", "").Want(http.StatusNotFound)
	b.Do(http.MethodDelete, mirror, `{"@Redfish.OperationApplyTime":"Immediate"}`).Want(http.StatusNoContent)
	b.Do(http.MethodDelete, mirror, "").Want(http.StatusNotFound)
	b.Get(volumes).Has("Members@odata.count", "1")
	b.Get(storage).Has("Drives", before)
}

func TestBadVolumes(t *testing.T) {
	b := startBMC(t, redfish.Options{})
	const volumes, own = sys0 + "/Storage/1/Volumes", `{"@odata.id":"` + sys0 + `/Storage/1/Drives/vda"}`
	for body, id := range map[string]string{
		`{}`:                     "PropertyMissing",
		`{"CapacityBytes":-1}`:   "PropertyValueOutOfRange",
		`{"CapacityBytes":1e30}`: "PropertyValueTypeError",
		`{"CapacityBytes":1048576,"RAIDType":"RAID9"}`:                                          "PropertyValueNotInList",
		`{"CapacityBytes":1048576,"@Redfish.OperationApplyTime":"OnReset"}`:                     "PropertyValueNotInList",
		`{"RAIDType":"RAID1","Links":{"Drives":[` + own + `]}}`:                                 "PropertyValueConflict",
		`{"RAIDType":"RAID1","Links":{"Drives":[` + own + `,` + own + `]}}`:                     "PropertyValueFormatError",
		`{"Links":{"Drives":[{"@odata.id":"/redfish/v1/Systems/sim-1/Storage/1/Drives/vda"}]}}`: "PropertyValueOutOfRange",
	} {
		b.Do(http.MethodPost, volumes, body).Refused(http.StatusBadRequest, id)
	}
	b.Get(volumes).Has("Members", "[]")
}
