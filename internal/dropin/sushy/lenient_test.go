package sushy_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/vino-bmc/vino-bmc/internal/redfishtest"
	"github.com/vino-bmc/vino-bmc/redfish"
	"github.com/vino-bmc/vino-bmc/vm"
)

func TestOnlyTheDropInIsLenient(t *testing.T) {
	const (
		get, post, patch = http.MethodGet, http.MethodPost, http.MethodPatch

		reset   = node + "/Actions/ComputerSystem.Reset"
		insert  = cd + "/Actions/VirtualMedia.InsertMedia"
		eject   = cd + "/Actions/VirtualMedia.EjectMedia"
		enabled = "Boot/BootSourceOverrideEnabled"
		pxe     = `{"Boot": {"BootSourceOverrideTarget": "Pxe"`
	)
	l, image := serve(t, load(t, nil)), imageURL(t)
	fleet := must(vm.Open(t.Context(), newHost(t), vm.Options{}))
	defer fleet.Close()
	service := must(redfish.New(fleet, redfish.Options{}))
	defer service.Close()
	server := httptest.NewServer(service)
	defer server.Close()
	strict := redfishtest.Client{T: t, URL: server.URL}

	for _, c := range []struct {
		method, path, body string
		headers            []string
		// The resource at shows then has the property with this value.
		shows, property, value string
	}{
		{patch, node, pxe + `, "BootSourceOverrideEnabled": "once"}}`, nil, node, enabled, "Once"},
		{patch, node, pxe + `, "BootSourceOverrideEnabled": "Enabled"}}`, nil, node, enabled, "Continuous"},
		{patch, node, pxe + `, "BootSourceOverrideEnabled": false}}`, nil, node, enabled, "Disabled"},
		{patch, node, pxe + `, "BootSourceOverrideEnabled": "True"}}`, nil, node, enabled, "Continuous"},
		{patch, node, `{"Boot": {"BootSourceOverrideTarget": "CD", "BootSourceOverrideMode": ""}, "IndicatorLED": null}`, nil, node, "Boot/BootSourceOverrideTarget", "Cd"},
		{patch, node, `{"IndicatorLED": "Lit", "IndicatorLED": "off"}`, nil, node, "IndicatorLED", "Off"},
		{patch, node, `{"AssetTag": 12}`, nil, node, "AssetTag", "12"},
		{patch, node, `{"AssetTag": "a"}`, []string{"If-Match", `"stale"`}, node, "AssetTag", "a"},
		{patch, node, `{"AssetTag": "b"}`, []string{"Content-Type", "application/x-www-form-urlencoded"}, node, "AssetTag", "b"},
		{patch, node + "?$select=Name", `{"AssetTag": "c"}`, nil, node, "AssetTag", "c"},
		{patch, node + "/SecureBoot", `{"SecureBootEnable": "True"}`, nil, node + "/SecureBoot", "SecureBootEnable", "true"},
		{patch, node + "/BIOS/Settings", `{"Attributes": {"NumCores": "4"}}`, nil, node + "/BIOS/Settings", "Attributes/NumCores", "4"},
		{patch, node + "/BIOS/Settings", `{"Attributes": {"EmbeddedSata": "ATA"}}`, nil, node + "/BIOS/Settings", "Attributes/EmbeddedSata", "Ata"},
		{post, insert, `{"Image": "` + image + `", "Inserted": "true", "TransferProtocolType": "http"}`, nil, cd, "Inserted", "true"},
		{post, eject, `""`, nil, cd, "Inserted", "false"},
		{post, insert, `{"Image": "` + image + `", "WriteProtected": 1, "TransferMethod": ""}`, nil, cd, "Inserted", "true"},
		{post, eject, `null`, nil, cd, "Inserted", "false"},
		{post, eject, `[]`, nil, cd, "Inserted", "false"},
		{post, eject, `a=b`, []string{"Content-Type", "text/plain"}, cd, "Inserted", "false"},
		{post, reset, `{"ResetType": "on"}`, nil, node, "PowerState", "On"},
		{get, node, "", []string{"Accept", "text/html"}, node, "Name", "sim-0"},
		{get, node, "", []string{"OData-Version", "4.01"}, node, "Name", "sim-0"},
		{get, node + "?$filter=x", "", nil, node, "Name", "sim-0"},
	} {
		if got := strict.Do(c.method, c.path, c.body, c.headers...); got.Status < 400 {
			t.Errorf("%v: the standard service answers %d", c, got.Status)
		}
		if got := l.Do(c.method, c.path, c.body, c.headers...); got.Status >= 300 {
			t.Errorf("%v: got %d %s", c, got.Status, got.Body)
		}
		l.Get(c.shows).Has(c.property, c.value)
	}

	for _, c := range [][3]string{
		{post, reset, `{"ResetType": "Sideways"}`},
		{post, reset, `{"ResetType": ""}`},
		{post, reset, `ResetType=On`},
		{patch, node, pxe + `, "BootSourceOverrideEnabled": "Sometimes"}}`},
		{patch, node, `{"IndicatorLED": null}`},
		{patch, node + "/SecureBoot", `{"SecureBootEnable": "maybe"}`},
		{patch, root + "/SessionService", `{"SessionTimeout": "600"}`},
	} {
		l.Do(c[0], c[1], c[2]).Want(http.StatusBadRequest)
	}
	l.Do(post, eject, "", "Content-Type", "text/plain", "Origin", "http://other.example").Want(http.StatusForbidden)
}
