package redfish_test

import (
	"net/http"
	"slices"
	"testing"

	"github.com/vino-bmc/vino-bmc/internal/redfishtest"
	"github.com/vino-bmc/vino-bmc/redfish"
	"github.com/vino-bmc/vino-bmc/vm/sim"
)

func TestPaging(t *testing.T) {
	b := serveHost(t, sim.New(sim.Options{Machines: 5}), redfish.Options{})
	const systems = "/redfish/v1/Systems"
	var paged []string
	for next := systems + "?$top=2"; next != redfishtest.Absent; {
		page := b.Get(next).Has("Members@odata.count", "5")
		paged, next = append(paged, page.Members()...), page.Text("Members@odata.nextLink")
	}
	if all := b.Get(systems).Members(); !slices.Equal(paged, all) {
		t.Errorf("the pages hold %v, want %v", paged, all)
	}
	b.Get(systems+"?%24skip=3&%24top=1").Has("Members/0/@odata.id", paged[3], "Members/1", redfishtest.Absent)
	for _, query := range []string{"?$skip=9", "?$top=0", "?$skip=9223372036854775807&$top=9223372036854775807"} {
		b.Get(systems+query).Has("Members", "[]", "Members@odata.count", "5", "Members@odata.nextLink", redfishtest.Absent)
	}
}

func TestOnly(t *testing.T) {
	b := startBMC(t, redfish.Options{})
	b.Get(sys0+"/Memory?only").Has("Id", "DIMM0", "CapacityMiB", "4096")
	b.Get("/redfish/v1/Systems?only").Has("Members@odata.count", "2")
}

func TestExpand(t *testing.T) {
	b := startBMC(t, redfish.Options{})
	const absent = redfishtest.Absent
	b.Get(chassis0+"?$expand=.($levels=1)").Has("Thermal/Fans/0/ReadingUnits", "RPM", "Links/ManagedBy/0/Id", absent)
	b.Get(sys0+"?$expand=~").Has("Links/ManagedBy/0/Name", "sim-0-Manager", "Bios/Id", absent)
	b.Get(sys0+"?$expand=*").Has("Links/ManagedBy/0/Name", "sim-0-Manager", "Bios/Id", "Bios", "Memory/Members/0/Id", absent)
	b.Get(sys0+"/Storage?$expand=.($levels=2)").Has("Members/0/Drives/0/Id", "vda")
	b.Get("/redfish/v1?$expand=.($levels=2)").Has("Systems/Members/1/Name", "sim-1")
}

func TestExpandIsBounded(t *testing.T) {
	t.Parallel()
	b := serveHost(t, sim.New(sim.Options{Machines: 1001}), redfish.Options{})
	first := b.Get("/redfish/v1/Systems?$expand=.&$select=Name").Has("Members@odata.count", "1001", "Members/1000", redfishtest.Absent)
	if rest := b.Get(first.Text("Members@odata.nextLink")); len(rest.Members()) != 1 || rest.Text("Members/0/Name") == redfishtest.Absent {
		t.Errorf("the second page is %s", rest.Body)
	}
	b.Do(http.MethodGet, "/redfish/v1/Systems?$expand=*($levels=3)", "").Refused(http.StatusInsufficientStorage, "InsufficientStorage")
}

func TestSelect(t *testing.T) {
	b := startBMC(t, redfish.Options{})
	const absent = redfishtest.Absent
	b.Get(sys0+"?$select=PowerState,Boot/BootSourceOverrideMode,Bogus").Has(
		"@odata.id", "/redfish/v1/Systems/"+b.uuid("sim-0"), "PowerState", "Off", "Name", absent,
		"Boot/BootSourceOverrideMode", "UEFI", "Boot/BootSourceOverrideMode@Redfish.AllowableValues", `["UEFI","Legacy"]`,
		"Boot/BootOrder", absent)
	b.Do(http.MethodPatch, sys0, `{"AssetTag":"x"}`, "If-Match", b.Get(sys0+"?$select=AssetTag").Header.Get("ETag")).Want(http.StatusNoContent)
	b.Get(sys0+"?$select=Status/State,Status").Has("Status/Health", "OK")
	b.Get(sys0+"?$select=*").Has("Name", "sim-0")
	b.Get("/redfish/v1/Systems?$expand=.&$select=Name").Has("Members@odata.count", "2", "Members/0/Name", "sim-0", "Members/0/Boot", absent)
	b.Get("/redfish/v1/Systems?$expand=.&$select=Members/Name").Has("Name", absent, "Members/0/Name", "sim-0", "Members/0/Boot", absent)
}

func TestBadQueries(t *testing.T) {
	b := startBMC(t, redfish.Options{})
	for query, id := range map[string]string{
		"only=foo":               "QueryParameterValueFormatError",
		"only&$top=1":            "QueryCombinationInvalid",
		"$top=1&$top=2":          "QueryCombinationInvalid",
		"$top=many":              "QueryParameterValueFormatError",
		"$skip=-1":               "QueryParameterOutOfRange",
		"$expand=Members":        "QueryParameterValueFormatError",
		"$expand=.($levels=1;x)": "QueryParameterValueFormatError",
		"$expand=.($levels=4)":   "QueryParameterOutOfRange",
		"$expand=.($levels=0)":   "QueryParameterOutOfRange",
		"$select=":               "QueryParameterValueFormatError",
	} {
		b.Do(http.MethodGet, "/redfish/v1/Systems?"+query, "").Refused(http.StatusBadRequest, id)
	}
	for _, path := range []string{sys0 + "?$top=1", sys0 + "?only", "/redfish/v1/$metadata?$select=a"} {
		b.Do(http.MethodGet, path, "").Refused(http.StatusBadRequest, "QueryNotSupportedOnResource")
	}
	b.Do(http.MethodPatch, sys0+"?$select=Name", `{"AssetTag":"x"}`).Refused(http.StatusBadRequest, "QueryNotSupportedOnOperation")
	b.Do(http.MethodGet, "/redfish/v1/?$filter=x&$other", "").Refused(http.StatusNotImplemented, "QueryParameterUnsupported").Has(
		"error/@Message.ExtendedInfo/0/MessageArgs/0", "$filter", "error/@Message.ExtendedInfo/1/MessageArgs/0", "$other")
}
