package redfish_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/vino-bmc/vino-bmc/internal/redfishtest"
	"github.com/vino-bmc/vino-bmc/redfish"
	"github.com/vino-bmc/vino-bmc/vm"
)

func TestFeatureSets(t *testing.T) {
	for features, status := range map[redfish.FeatureSet][3]int{
		redfish.FeaturesMinimum:      {200, 404, 404},
		redfish.FeaturesVirtualMedia: {200, 200, 404},
	} {
		b := startBMC(t, redfish.Options{Features: features})
		b.Crawl()
		b.override(sys0, "Pxe", "Once")
		for i, paths := range [][]string{{sys0}, {manager0, cd0, sys0 + "/EthernetInterfaces"}, {chassis0, bios0, sys0 + "/Storage"}} {
			for _, path := range paths {
				b.Do(http.MethodGet, path, "").Want(status[i])
			}
		}
	}
}

func TestIdentityAndMediaOptions(t *testing.T) {
	b := startBMC(t, redfish.Options{
		Manufacturer: "Acme",
		Media:        []redfish.MediaDevice{{ID: "Dvd1", Name: "Optical", Types: []string{"DVD"}, Slot: vm.SlotCD}},
		Aliases:      map[string]string{"/redfish/v1/Systems/Bios/Registry": "/redfish/v1/Registries/Base"},
	})
	b.Get("/redfish/v1").Has("Vendor", "Acme")
	b.Get(sys0).Has("Manufacturer", "Acme")
	b.Get(sys0+"/VirtualMedia?only").Has("Id", "Dvd1", "Name", "Optical", "MediaTypes", `["DVD"]`)
	b.Get("/redfish/v1/Systems/Bios/Registry/").Has("Id", "Base")
}

func TestSharedChassis(t *testing.T) {
	t.Parallel()
	const rackUUID, rack = "15693887-7984-9484-3272-842188918912", "/redfish/v1/Chassis/Rack"
	b := startBMC(t, redfish.Options{
		Chassis:          []redfish.Chassis{{ID: "Rack", Name: "Rack 1", UUID: rackUUID}, {ID: "Spare", Name: "Spare"}},
		Indicators:       map[string]string{rackUUID: "Blinking"},
		DefaultIndicator: "Lit",
	})
	b.Crawl()
	b.Get(sys0).Has("Links/Chassis/0/@odata.id", rack, "IndicatorLED", "Lit")
	b.Get(rack+"/NetworkAdapters").Has("Members@odata.count", "2")
	b.Get(rack).Has("IndicatorLED", "Blinking", "Links/ComputerSystems/1/@odata.id", "/redfish/v1/Systems/"+b.uuid("sim-1"))
	b.Patch(rack, `{"IndicatorLED":"Off"}`)
	b.Get(rack).Has("IndicatorLED", "Off")
	b.Get("/redfish/v1/Chassis/Spare").Has("IndicatorLED", "Lit", "Links/ComputerSystems", "[]")
}

func TestStaticStorage(t *testing.T) {
	t.Parallel()
	b := startBMC(t, redfish.Options{})
	b = serveHost(t, b.host, redfish.Options{Storage: map[string][]redfish.Storage{b.uuid("sim-0"): {
		{ID: "A", Volumes: []redfish.Volume{{ID: "1", Name: "Fixed", CapacityBytes: 1 << 30, Type: "Mirrored"}}},
		{
			ID:          "B",
			Controllers: []redfish.StorageController{{ID: "0", Name: "HBA", SpeedGbps: 12}},
			Drives:      []redfish.Drive{{ID: "D1", CapacityBytes: 1 << 30, Protocol: "SAS"}},
		},
	}}})
	const storage = sys0 + "/Storage/"
	b.Get(storage+"B").Has("StorageControllers/0/SpeedGbps", "12")
	b.Get(storage+"A/Volumes/1").Has("VolumeType", "Mirrored", "RAIDType", redfishtest.Absent)
	b.Do(http.MethodDelete, storage+"A/Volumes/1", "").Refused(http.StatusMethodNotAllowed, "ResourceCannotBeDeleted")

	made := b.Do(http.MethodPost, storage+"B/Volumes", `{"VolumeType":"NonRedundant","Drives":[{"@odata.id":"`+storage+`B/Drives/D1"}]}`).Want(http.StatusCreated)
	b.Get(made.Header.Get("Location")).Has("CapacityBytes", "1073741824", "VolumeType", "NonRedundant")
	b.Get(storage+"A/Volumes").Has("Members@odata.count", "1")
	b.Crawl()
}

func TestBadOptions(t *testing.T) {
	fleet := startBMC(t, redfish.Options{}).fleet
	for want, opts := range map[string]redfish.Options{
		`unknown slot`:     {Media: []redfish.MediaDevice{{ID: "Cd"}}},
		`type "Tape"`:      {Media: []redfish.MediaDevice{{ID: "Cd", Slot: vm.SlotCD, Types: []string{"Tape"}}}},
		`chassis "a/b"`:    {Chassis: []redfish.Chassis{{ID: "a/b"}}},
		`"On" is not one`:  {Indicators: map[string]string{"x": "On"}},
		`"Dim" is not one`: {DefaultIndicator: "Dim"},
		`listed twice`:     {Storage: map[string][]redfish.Storage{"x": {{ID: "1", Drives: []redfish.Drive{{ID: "d"}, {ID: "d"}}}}}},
	} {
		if _, err := redfish.New(fleet, opts); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
