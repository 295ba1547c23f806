package redfish_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/vino-bmc/vino-bmc/auth"
	"github.com/vino-bmc/vino-bmc/internal/redfishtest"
	"github.com/vino-bmc/vino-bmc/redfish"
	"github.com/vino-bmc/vino-bmc/vm"
	"github.com/vino-bmc/vino-bmc/vm/sim"
)

func TestFeatureSets(t *testing.T) {
	for features, status := range map[redfish.FeatureSet][3]int{
		redfish.FeaturesMinimum:      {200, 404, 404},
		redfish.FeaturesVirtualMedia: {200, 200, 404},
	} {
		b := startBMC(t, redfish.Options{Profile: redfish.Profile{Features: features}})
		b.Crawl()
		b.override(sys0, "Pxe", "Once")
		for i, paths := range [][]string{{sys0}, {manager0, cd0, sys0 + "/EthernetInterfaces"}, {chassis0, bios0, sys0 + "/Storage"}} {
			for _, path := range paths {
				b.Do(http.MethodGet, path, "").Want(status[i])
			}
		}
	}
}

func TestIdentityAndMedia(t *testing.T) {
	b := startBMC(t, redfish.Options{Profile: redfish.Profile{
		Manufacturer: "Acme",
		Media:        []redfish.MediaDevice{{ID: "Dvd1", Name: "Optical", Types: []string{"DVD"}, Slot: vm.SlotCD}},
		Aliases:      map[string]string{"/redfish/v1/Systems/Bios/Registry": "/redfish/v1/Registries/Base"},
	}})
	b.Get("/redfish/v1").Has("Vendor", "Acme")
	b.Get(sys0).Has("Manufacturer", "Acme")
	b.Get(sys0+"/VirtualMedia?only").Has("Id", "Dvd1", "Name", "Optical", "MediaTypes", `["DVD"]`)
	b.Get("/redfish/v1/Systems/Bios/Registry/").Has("Id", "Base")
}

func TestSharedChassis(t *testing.T) {
	t.Parallel()
	const rackUUID, rack = "15693887-7984-9484-3272-842188918912", "/redfish/v1/Chassis/Rack"
	b := startBMC(t, redfish.Options{Profile: redfish.Profile{
		Chassis:          []redfish.Chassis{{ID: "Rack", Name: "Rack 1", UUID: rackUUID}, {ID: "Spare", Name: "Spare"}},
		Indicators:       map[string]string{rackUUID: "Blinking"},
		DefaultIndicator: "Lit",
	}})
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
	b = serveHost(t, b.host, redfish.Options{Profile: redfish.Profile{Storage: map[string][]redfish.Storage{b.uuid("sim-0"): {
		{ID: "A", Volumes: []redfish.Volume{{ID: "1", Name: "Fixed", CapacityBytes: 1 << 30, Type: "Mirrored"}}},
		{
			ID:          "B",
			Controllers: []redfish.StorageController{{ID: "0", Name: "HBA", SpeedGbps: 12}},
			Drives:      []redfish.Drive{{ID: "D1", CapacityBytes: 1 << 30, Protocol: "SAS"}},
		},
	}}}})
	const storage = sys0 + "/Storage/"
	b.Get(storage+"B").Has("StorageControllers/0/SpeedGbps", "12")
	b.Get(storage+"A/Volumes/1").Has("VolumeType", "Mirrored", "RAIDType", redfishtest.Absent)
	b.Do(http.MethodDelete, storage+"A/Volumes/1", "").Refused(http.StatusMethodNotAllowed, "ResourceCannotBeDeleted")

	made := b.Do(http.MethodPost, storage+"B/Volumes", `{"VolumeType":"NonRedundant","Drives":[{"@odata.id":"`+storage+`B/Drives/D1"}]}`).Want(http.StatusCreated)
	b.Get(made.Header.Get("Location")).Has("CapacityBytes", "1073741824", "VolumeType", "NonRedundant")
	b.Get(storage+"A/Volumes").Has("Members@odata.count", "1")
	b.Crawl()
}

func TestBadProfiles(t *testing.T) {
	fleet := startBMC(t, redfish.Options{}).fleet
	for want, profile := range map[string]redfish.Profile{
		`unknown slot`:     {Media: []redfish.MediaDevice{{ID: "Cd"}}},
		`type "Tape"`:      {Media: []redfish.MediaDevice{{ID: "Cd", Slot: vm.SlotCD, Types: []string{"Tape"}}}},
		`chassis "a/b"`:    {Chassis: []redfish.Chassis{{ID: "a/b"}}},
		`"On" is not one`:  {Indicators: map[string]string{"x": "On"}},
		`"Dim" is not one`: {DefaultIndicator: "Dim"},
		`fixed id "a b"`:   {ManagerID: "a b"},
		`is not served`:    {Rules: []redfish.Rule{{Method: http.MethodPost, Path: redfish.SystemPath}}},
		`listed twice`:     {Storage: map[string][]redfish.Storage{"x": {{ID: "1", Drives: []redfish.Drive{{ID: "d"}, {ID: "d"}}}}}},
	} {
		if _, err := redfish.New(fleet, redfish.Options{Profile: profile}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestFixedIDs(t *testing.T) {
	t.Parallel()
	const system, manager = "/redfish/v1/Systems/System.1", "/redfish/v1/Managers/BMC.1"
	opts := redfish.Options{Profile: redfish.Profile{SystemID: "System.1", ManagerID: "BMC.1", ChassisID: "1"}}
	b := serveHost(t, sim.New(sim.Options{Machines: 1}), opts)
	b.override(system, "Pxe", "Once")
	uuid := b.Get(system).Has("Id", "System.1", "Links/ManagedBy/0/@odata.id", manager, "Links/Chassis/0/@odata.id", "/redfish/v1/Chassis/1").Text("UUID")
	for uri := range b.Crawl() {
		if strings.Contains(uri, "/"+uuid) {
			t.Errorf("a link names the machine by its UUID: %s", uri)
		}
	}
	// With two machines, the id must not reach one of them by chance.
	startBMC(t, opts).Do(http.MethodGet, system, "").Want(http.StatusNotFound)
}

func TestMovedPaths(t *testing.T) {
	b := startBMC(t, redfish.Options{Profile: redfish.Profile{Moved: map[redfish.Path]redfish.Path{
		redfish.SystemPath.Sub("Bios/Settings"): redfish.SystemPath.Sub("Bios/SD"),
		redfish.SystemPath.Sub("VirtualMedia"):  redfish.ManagerPath.Sub("VirtualMedia"),
	}}})
	b.Get(bios0).Has("@Redfish.Settings/SettingsObject/@odata.id", "/redfish/v1/Systems/"+b.uuid("sim-0")+"/Bios/SD")
	b.Patch(bios0+"/SD", `{"Attributes":{"NumCores":2}}`)
	b.Get(b.Get(sys0).Has("VirtualMedia/@odata.id", "/redfish/v1/Managers/"+b.uuid("sim-0")+"/VirtualMedia").Text("VirtualMedia/@odata.id") + "/Cd")
	b.Do(http.MethodGet, bios0+"/Settings", "").Want(http.StatusNotFound)
	b.Do(http.MethodGet, cd0, "").Want(http.StatusNotFound)
}

func TestAddedResourcesAndRules(t *testing.T) {
	describe := func(r *redfish.Request) (any, error) { return r.Common("Added to " + r.Machine.Name), nil }
	powerOn := func(r *redfish.Request) (any, error) {
		return nil, r.Machines().Power(r.Context(), r.Machine.UUID, vm.ActionOn)
	}
	onlyWhileOff := func(next redfish.Handler) redfish.Handler {
		return func(r *redfish.Request) (any, error) {
			if r.Machine.Power != vm.PowerOff {
				return nil, redfish.Refusal{Status: http.StatusConflict, MessageID: "Acme.1.0.Running", Message: "It is running."}
			}
			return next(r)
		}
	}
	g := startGuarded(t, redfish.Options{Profile: redfish.Profile{
		Resources: []redfish.Resource{{
			Path: redfish.ManagerPath.Sub("RemoteAccountService"), Schema: "AccountService.v1_18_1", Linked: true,
			Get: redfish.Allow(auth.Login, describe), Post: redfish.Allow(auth.ConfigureManager, powerOn),
		}},
		Rules: []redfish.Rule{{Method: http.MethodPatch, Path: redfish.SystemPath, Wrap: onlyWhileOff}},
	}})
	g.addAccount("operator", "Operator", "")
	g.addAccount("limited", "Administrator", onlySim0)
	added := g.Get(manager0).Text("RemoteAccountService/@odata.id")
	g.Get(added).Has("Name", "Added to sim-0", "@odata.type", "#AccountService.v1_18_1.AccountService")
	g.Patch(sys0, `{"AssetTag":"a"}`)
	g.as("operator").Do(http.MethodPost, added, "").Want(http.StatusForbidden)
	g.as("limited").Do(http.MethodPost, "/redfish/v1/Managers/sim-1/RemoteAccountService", "").Want(http.StatusNotFound)
	g.as("limited").Post(added, "")
	g.Do(http.MethodPatch, sys0, `{"AssetTag":"b"}`).Want(http.StatusConflict).Has("error/code", "Acme.1.0.Running")
}
