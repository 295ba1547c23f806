package redfish_test

import (
	"encoding/xml"
	"errors"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/vino-bmc/vino-bmc/internal/redfishtest"
	"github.com/vino-bmc/vino-bmc/redfish"
	"github.com/vino-bmc/vino-bmc/vm/sim"
)

func TestEntryPoints(t *testing.T) {
	b := startBMC(t, redfish.Options{})
	b.Get("/redfish").Has("v1", "/redfish/v1/")
	b.Get("/redfish/v1/").Has("@odata.id", "/redfish/v1/",
		"ProtocolFeaturesSupported/ExpandQuery/MaxLevels", "3", "ProtocolFeaturesSupported/SelectQuery", "true",
		"ProtocolFeaturesSupported/OnlyMemberQuery", "true", "ProtocolFeaturesSupported/TopSkipQuery", "true",
		"ProtocolFeaturesSupported/FilterQuery", "false", "ProtocolFeaturesSupported/ExcerptQuery", "false")

	odata := b.Get("/redfish/v1/odata").Has("@odata.context", "/redfish/v1/$metadata", "value/0/url", "/redfish/v1/")
	if !strings.Contains(odata.Text("value"), `"url":"/redfish/v1/Systems"`) {
		t.Errorf("the service document lacks Systems: %s", odata.Body)
	}

	metadata := b.Get("/redfish/v1/$metadata")
	var doc struct {
		XMLName   xml.Name `xml:"http://docs.oasis-open.org/odata/ns/edmx Edmx"`
		Container struct {
			Extends string `xml:",attr"`
		} `xml:"DataServices>Schema>EntityContainer"`
	}
	if err := xml.Unmarshal(metadata.Body, &doc); err != nil || !strings.HasSuffix(doc.Container.Extends, ".ServiceContainer") {
		t.Errorf("no EntityContainer (%v): %s", err, metadata.Body)
	}
	if got := metadata.Header.Get("Content-Type"); got != "application/xml" {
		t.Errorf("$metadata is %s", got)
	}
}

func TestSpellingsOfAPathGiveTheSameAnswer(t *testing.T) {
	b := startBMC(t, redfish.Options{})
	id := b.uuid("sim-0")
	system := "/redfish/v1/Systems/" + id
	for proper, others := range map[string][]string{
		"/redfish/v1/":                {"/redfish/v1", "/redfish/v1?unknown=1&excerpt"},
		"/redfish/v1/$metadata":       {"/redfish/v1/%24metadata"},
		"/redfish/v1/Systems":         {"/redfish/v1/Systems/", "/redfish/v1/systems"},
		system:                        {system + "/", sys0, sys0 + "/", "/redfish/v1/Systems/" + strings.ToUpper(id)},
		system + "/Bios":              {sys0 + "/BIOS", "/redfish/v1/systems/sim-0/bios/"},
		system + "/VirtualMedia/Cd":   {cd0, sys0 + "/VirtualMedia/CD"},
		"/redfish/v1/Managers/" + id:  {manager0},
		"/redfish/v1/Chassis/" + id:   {chassis0},
		system + "/Storage/1/Volumes": {sys0 + "/storage/1/volumes"},
	} {
		want := b.Get(proper).Header.Get("ETag")
		for _, other := range others {
			if got := b.Get(other).Header.Get("ETag"); got != want {
				t.Errorf("%s differs from %s", other, proper)
			}
		}
	}
}

func TestAMachineMayBeNamedLikeAResource(t *testing.T) {
	b := startBMC(t, redfish.Options{})
	xml := strings.NewReplacer("<name>sim-0", "<name>storage", b.uuid("sim-0"), "7c1d2e90-55aa-4b10-9c3e-0000000000aa").Replace(b.definition("sim-0"))
	if err := b.fleet.Define(t.Context(), xml); err != nil {
		t.Fatal(err)
	}
	b.Get("/redfish/v1/systems/storage/BIOS").Has("@odata.id", "/redfish/v1/Systems/7c1d2e90-55aa-4b10-9c3e-0000000000aa/Bios")
}

func TestUnknownPaths(t *testing.T) {
	b := startBMC(t, redfish.Options{})
	for _, path := range []string{
		"/", "/redfish/v2", "/redfish/v1/Nothing", "/redfish/v1/Systems/nobody", "/redfish/v1/Systems/nobody/VirtualMedia/Cd",
		"/redfish/v1/Managers/nobody/VirtualMedia", "/redfish/v1/Chassis/nobody/Thermal", "/redfish/v1/Systems//Bios",
		sys0 + "/VirtualMedia/Tape", sys0 + "/Processors/CPU9", sys0 + "/Storage/2", sys0 + "/Storage/1/Drives/vdz",
		sys0 + "/EthernetInterfaces/00:00:00:00:00:00", sys0 + "/BootOptions/x", chassis0 + "/NetworkAdapters/x/Ports",
		"/redfish/v1/Registries/x", "/redfish/v1/Systems/%7Bsystem%7D", "/redfish/v1/Systems/%00%ff",
	} {
		b.Do(http.MethodGet, path, "").Refused(http.StatusNotFound, "ResourceMissingAtURI")
	}
}

func TestMethods(t *testing.T) {
	b := startBMC(t, redfish.Options{})
	for _, c := range []struct{ method, path, allow string }{
		{"FAKE", "/redfish/v1/", "GET, HEAD"},
		{http.MethodPost, "/redfish/v1/", "GET, HEAD"},
		{http.MethodPatch, "/redfish/v1/Systems", "GET, HEAD"},
		{http.MethodPut, sys0, "GET, HEAD, PATCH"},
		{http.MethodDelete, sys0, "GET, HEAD, PATCH"},
		{http.MethodPatch, sys0 + "/Bios", "GET, HEAD"},
		{http.MethodGet, sys0 + "/Actions/ComputerSystem.Reset", "POST"},
	} {
		resp := b.Do(c.method, c.path, "{}").Refused(http.StatusMethodNotAllowed, "OperationNotAllowed")
		if got := resp.Header.Get("Allow"); got != c.allow {
			t.Errorf("%s %s: Allow is %q, want %q", c.method, c.path, got, c.allow)
		}
	}

	get := b.Do(http.MethodGet, sys0, "a body that is ignored").Want(http.StatusOK)
	head := b.Do(http.MethodHead, sys0, "").Want(http.StatusOK)
	for _, name := range []string{"ETag", "Link", "Allow", "Content-Type", "Content-Length", "OData-Version", "Cache-Control"} {
		if got, want := head.Header.Get(name), get.Header.Get(name); got != want || got == "" {
			t.Errorf("%s is %q for HEAD and %q for GET", name, got, want)
		}
	}
	if len(head.Body) > 0 {
		t.Errorf("HEAD has a body: %s", head.Body)
	}
}

func TestAccept(t *testing.T) {
	b := startBMC(t, redfish.Options{})
	for path, mediaType := range map[string]string{sys0: "application/json", "/redfish/v1/$metadata": "application/xml"} {
		for _, accept := range []string{"", mediaType, "application/*", "*/*", "text/html, */*;q=0.8"} {
			for _, charset := range []string{"", ";charset=utf-8"} {
				if accept == "" && charset != "" {
					continue
				}
				resp := b.Do(http.MethodGet, path, "", "Accept", accept+charset).Want(http.StatusOK)
				if got := resp.Header.Get("Content-Type"); got != mediaType+charset {
					t.Errorf("Accept %q gave %q", accept+charset, got)
				}
			}
		}
		for _, accept := range []string{"text/html", mediaType + ";q=0"} {
			b.Do(http.MethodGet, path, "", "Accept", accept).Refused(http.StatusNotAcceptable, "HeaderInvalid")
		}
	}
}

func TestRequestHeaders(t *testing.T) {
	b := startBMC(t, redfish.Options{})
	const body = `{"AssetTag":"x"}`
	for _, contentType := range []string{"application/json", "application/json;charset=utf-8", "Application/JSON; charset=UTF-8", ""} {
		b.Do(http.MethodPatch, sys0, body, "Content-Type", contentType).Want(http.StatusNoContent)
	}
	b.Do(http.MethodPatch, sys0, body, "Content-Type", "text/plain").Refused(http.StatusUnsupportedMediaType, "HeaderInvalid")
	b.Do(http.MethodGet, sys0, "", "OData-Version", "4.0", "User-Agent", "test").Want(http.StatusOK)
	resp := b.Do(http.MethodGet, sys0, "", "OData-Version", "4.1").Refused(http.StatusPreconditionFailed, "HeaderInvalid")
	if resp.Header.Get("OData-Version") != "4.0" || resp.Header.Get("Cache-Control") == "" {
		t.Errorf("an error lacks the usual headers: %v", resp.Header)
	}
}

func TestConditionalRequests(t *testing.T) {
	b := startBMC(t, redfish.Options{})
	etag := func() string { return b.Get(sys0).Header.Get("ETag") }
	stale := etag()
	b.Do(http.MethodGet, sys0, "", "If-None-Match", stale).Want(http.StatusNotModified)

	for i, form := range []func(string) string{
		func(tag string) string { return tag },
		func(tag string) string { return "W/" + tag },
		func(tag string) string { return strings.Trim(tag, `"`) },
		func(tag string) string { return `"other", ` + tag },
		func(string) string { return "*" },
	} {
		b.Do(http.MethodPatch, sys0, `{"AssetTag":"`+strings.Repeat("x", i+1)+`"}`, "If-Match", form(etag())).Want(http.StatusNoContent)
	}

	b.Do(http.MethodGet, sys0, "", "If-None-Match", stale).Want(http.StatusOK)
	b.Do(http.MethodPatch, sys0, `{"AssetTag":"lost"}`, "If-Match", stale).Refused(http.StatusPreconditionFailed, "PreconditionFailed")
	b.Do(http.MethodPatch, sys0, `{"AssetTag":"lost"}`, "If-None-Match", "*").Refused(http.StatusPreconditionFailed, "PreconditionFailed")
	b.Get(sys0).Has("AssetTag", "xxxxx")

	// Clients reuse the header of their last PATCH on actions.
	b.Do(http.MethodPost, sys0+"/Actions/ComputerSystem.Reset", `{"ResetType":"On"}`, "If-Match", stale).Want(http.StatusNoContent)
}

func TestOneOfManyWritersWithAnETagWins(t *testing.T) {
	b := startBMC(t, redfish.Options{})
	etag := b.Get(sys0).Header.Get("ETag")
	paths := []string{sys0, "/redfish/v1/Systems/" + b.uuid("sim-0")}
	var won, lost atomic.Int32
	var writers sync.WaitGroup
	for i := range 20 {
		writers.Go(func() {
			switch b.Do(http.MethodPatch, paths[i%2], `{"AssetTag":"mine"}`, "If-Match", etag).Status {
			case http.StatusNoContent:
				won.Add(1)
			case http.StatusPreconditionFailed:
				lost.Add(1)
			}
		})
	}
	if writers.Wait(); won.Load() != 1 || lost.Load() != 19 {
		t.Errorf("%d won and %d lost", won.Load(), lost.Load())
	}
}

func TestBadBodiesChangeNothing(t *testing.T) {
	b := startBMC(t, redfish.Options{})
	before := b.definition("sim-0")
	const reset, settings = sys0 + "/Actions/ComputerSystem.Reset", sys0 + "/Bios/Settings"
	for _, c := range []struct{ path, body, id, property string }{
		{sys0, `{"AssetTag":`, "MalformedJSON", ""},
		{sys0, `{"AssetTag":"a"} {}`, "MalformedJSON", ""},
		{sys0, strings.Repeat("[", 100_000), "MalformedJSON", ""},
		{sys0, `[]`, "UnrecognizedRequestBody", ""},
		{sys0, `null`, "UnrecognizedRequestBody", ""},
		{sys0, ``, "NoOperation", ""},
		{sys0, `{}`, "NoOperation", ""},
		{sys0, `{"@odata.id":"/x","@odata.etag":"y"}`, "NoOperation", ""},
		{sys0, `{"Bogus":1}`, "PropertyUnknown", "Bogus"},
		{sys0, `{"assettag":"a"}`, "PropertyUnknown", "assettag"},
		{sys0, `{"AssetTag":"good","PowerState":"On"}`, "PropertyNotWritable", "PowerState"},
		{sys0, `{"Boot":{"BootOptions":{}}}`, "PropertyNotWritable", "Boot/BootOptions"},
		{sys0, `{"AssetTag":"a","AssetTag":"b"}`, "PropertyDuplicate", "AssetTag"},
		{sys0, `{"AssetTag":7}`, "PropertyValueTypeError", "AssetTag"},
		{sys0, `{"AssetTag":"a\u0000"}`, "PropertyValueFormatError", "AssetTag"},
		{sys0, `{"AssetTag":"` + strings.Repeat("x", 256) + `"}`, "PropertyValueOutOfRange", "AssetTag"},
		{sys0, `{"IndicatorLED":"Lit","LocationIndicatorActive":false}`, "PropertyValueConflict", "IndicatorLED"},
		{sys0, `{"Boot":null}`, "PropertyValueTypeError", "Boot"},
		{sys0, `{"Boot":{"BootSourceOverrideTarget":null}}`, "PropertyValueTypeError", "Boot/BootSourceOverrideTarget"},
		{sys0, `{"Boot":{"BootSourceOverrideTarget":""}}`, "PropertyValueNotInList", "Boot/BootSourceOverrideTarget"},
		{sys0, `{"Boot":{"BootSourceOverrideTarget":"Cd","BootSourceOverrideMode":"Bad"}}`, "PropertyValueNotInList", "Boot/BootSourceOverrideMode"},
		{sys0, `{"Boot":{"BootOrder":["vda","vda"]}}`, "PropertyValueFormatError", "Boot/BootOrder"},
		{sys0, `{"Boot":{"BootOrder":["nothing"]}}`, "PropertyValueNotInList", "Boot/BootOrder"},
		{sys0, `{"Boot":{"BootOrder":[]}}`, "PropertyValueOutOfRange", "Boot/BootOrder"},
		{sys0, `{"AssetTag":"good","Boot":{"HttpBootUri":"file:///a.iso"}}`, "GeneralError", ""},
		{sys0 + "/SecureBoot", `{"SecureBootEnable":"true"}`, "PropertyValueTypeError", "SecureBootEnable"},
		{manager0, `{"DateTime":"yesterday"}`, "PropertyValueFormatError", "DateTime"},
		{manager0, `{"DateTime":"0001-01-01T00:00:00Z"}`, "PropertyValueOutOfRange", "DateTime"},
		{manager0, `{"DateTimeLocalOffset":"+2"}`, "PropertyValueFormatError", "DateTimeLocalOffset"},
		{manager0 + "/NetworkProtocol", `{"NTP":{"NTPServers":["a b"]}}`, "PropertyValueFormatError", "NTP/NTPServers"},
		{manager0 + "/NetworkProtocol", `{"NTP":{"NTPServers":[1]}}`, "PropertyValueTypeError", "NTP/NTPServers"},
		{settings, `{"Attributes":[]}`, "PropertyValueTypeError", "Attributes"},
		{settings, `{"Attributes":{"QuietBoot":false,"Bogus":1}}`, "PropertyUnknown", "Attributes/Bogus"},
		{settings, `{"Attributes":{"NumCores":"4"}}`, "PropertyValueTypeError", "Attributes/NumCores"},
		{settings, `{"Attributes":{"NumCores":4.5}}`, "PropertyValueTypeError", "Attributes/NumCores"},
		{settings, `{"Attributes":{"NumCores":0}}`, "PropertyValueOutOfRange", "Attributes/NumCores"},
		{settings, `{"Attributes":{"QuietBoot":null}}`, "PropertyValueTypeError", "Attributes/QuietBoot"},
		{settings, `{"Attributes":{"EmbeddedSata":"Fast"}}`, "PropertyValueNotInList", "Attributes/EmbeddedSata"},
		{settings, `{"Attributes":{"L2Cache":"big"}}`, "PropertyNotWritable", "Attributes/L2Cache"},
		{settings, `{"Attributes":{"NumCores":2},"@Redfish.SettingsApplyTime":{"ApplyTime":"Immediate"}}`, "PropertyValueNotInList", "@Redfish.SettingsApplyTime/ApplyTime"},
		{cd0, `{"Inserted":true}`, "PropertyMissing", "Image"},
		{cd0, `{"Image":null,"Inserted":true,"VerifyCertificate":true}`, "PropertyValueConflict", "Inserted"},
		{reset, ``, "ActionParameterMissing", "ResetType"},
		{reset, `{"ResetType":null}`, "ActionParameterMissing", "ResetType"},
		{reset, `{"ResetType":"Bogus"}`, "ActionParameterValueNotInList", "ResetType"},
		{reset, `{"ResetType":["On"]}`, "ActionParameterValueTypeError", "ResetType"},
		{reset, `{"ResetType":"On","Delay":1}`, "ActionParameterUnknown", "Delay"},
		{reset, `{"ResetType":"On","ResetType":"ForceOff"}`, "ActionParameterDuplicate", "ResetType"},
		{cd0 + insertAction, `{}`, "ActionParameterMissing", "Image"},
		{cd0 + insertAction, `{"Image":""}`, "ActionParameterValueFormatError", "Image"},
		{cd0 + insertAction, `{"Image":"file:///a.iso"}`, "GeneralError", ""},
		{cd0 + insertAction, `{"Image":"http://127.0.0.1:1/a","Inserted":false}`, "ActionParameterValueOutOfRange", "Inserted"},
		{cd0 + insertAction, `{"Image":"127.0.0.1:1/a","TransferProtocolType":"NFS"}`, "ActionParameterValueNotInList", "TransferProtocolType"},
		{sys0 + "/SecureBoot/Actions/SecureBoot.ResetKeys", `{"ResetKeysType":"DeletePK"}`, "ActionParameterValueNotInList", "ResetKeysType"},
		{manager0 + "/Actions/Manager.Reset", `{"ResetType":"ForceOff"}`, "ActionParameterValueNotInList", "ResetType"},
	} {
		method, related := http.MethodPatch, redfishtest.Absent
		if strings.Contains(c.path, "/Actions/") {
			method = http.MethodPost
		}
		if c.property != "" {
			related = "#/" + c.property
		}
		resp := b.Do(method, c.path, c.body).Refused(http.StatusBadRequest, c.id)
		if resp.Has("error/@Message.ExtendedInfo/0/RelatedProperties/0", related); !strings.Contains(resp.Text("error/message"), c.property) {
			t.Errorf("%s: the message does not name %s: %s", c.body, c.property, resp.Body)
		}
	}
	if after := b.definition("sim-0"); after != before {
		t.Errorf("the domain changed:\n%s", after)
	}
	b.Get(sys0).Has("PowerState", "Off")
}

func TestEveryBadPropertyIsNamed(t *testing.T) {
	b := startBMC(t, redfish.Options{})
	b.Do(http.MethodPatch, sys0, `{"Id":"x","Bogus":1}`).Want(http.StatusBadRequest).Has(
		"error/code", "Base.1.22.GeneralError",
		"error/@Message.ExtendedInfo/0/MessageId", "Base.1.22.PropertyNotWritable",
		"error/@Message.ExtendedInfo/1/MessageId", "Base.1.22.PropertyUnknown",
		"error/@Message.ExtendedInfo/1/MessageArgs", `["Bogus"]`)
}

func TestBodyLimit(t *testing.T) {
	t.Parallel()
	b := startBMC(t, redfish.Options{})
	const body = `{"AssetTag":"fits"}`
	padded := body + strings.Repeat(" ", 1<<20-len(body))
	b.Patch(sys0, padded)
	b.Do(http.MethodPatch, sys0, padded+" ").Refused(http.StatusRequestEntityTooLarge, "PayloadTooLarge")

	many := `{` + strings.Repeat(`"Bogus":1,`, 10_000) + `"AssetTag":"x"}`
	if resp := b.Do(http.MethodPatch, sys0, many).Want(http.StatusBadRequest); len(resp.Body) > 16<<10 {
		t.Errorf("the refusal has %d bytes", len(resp.Body))
	}
}

// PowerShell and Notepad write these, and curl sends a file as it is.
func TestBodiesWithAByteOrderMark(t *testing.T) {
	b := startBMC(t, redfish.Options{})
	b.Patch(sys0, "\ufeff{\r\n\"AssetTag\": \"é\"\r\n}\r\n")
	b.Get(sys0).Has("AssetTag", "é")
}

func TestEmptySegments(t *testing.T) {
	b := startBMC(t, redfish.Options{})
	b.Get("//redfish//v1///Systems//sim-0//").Has("Name", "sim-0")
	b.Post("/"+manager0+"//VirtualMedia/Cd/Actions/VirtualMedia.EjectMedia", "")
	b.Do(http.MethodPost, "//redfish/v1/SessionService/Sessions//Members", "{}").Want(http.StatusCreated)
}

func TestOnlyALostHypervisorGives503(t *testing.T) {
	b := startBMC(t, redfish.Options{})
	b.Get(sys0)
	b.host.SetReachable(false)
	b.await(sys0, "error/code", "Base.1.22.ServiceTemporarilyUnavailable")
	for _, path := range []string{sys0, "/redfish/v1/Systems", "/redfish/v1/Managers", chassis0} {
		if resp := b.Do(http.MethodGet, path, "").Want(http.StatusServiceUnavailable); resp.Header.Get("Retry-After") == "" {
			t.Errorf("%s: no Retry-After", path)
		}
	}
	b.Get("/redfish/v1")
	b.host.SetReachable(true)
	b.await(sys0, "PowerState", "Off")
}

func TestAnUnforeseenFailureIsARedfishError(t *testing.T) {
	b := serveHost(t, sim.New(sim.Options{Machines: 1, BeforeCall: func(method string) error {
		if method == "DefineDomain" {
			return errors.New("the disk is on fire")
		}
		return nil
	}}), redfish.Options{})
	resp := b.Do(http.MethodPatch, sys0, `{"AssetTag":"x"}`).Refused(http.StatusInternalServerError, "InternalError")
	if !strings.Contains(resp.Text("error/message"), "disk is on fire") {
		t.Errorf("the cause is missing from %s", resp.Body)
	}
	b.Get(sys0).Has("AssetTag", "")
}

func TestObserve(t *testing.T) {
	seen := make(chan redfish.Exchange, 1)
	b := startBMC(t, redfish.Options{Observe: func(e redfish.Exchange) { seen <- e }})
	b.reset(sys0, "On")
	if e := <-seen; e.Route != "/redfish/v1/Systems/{system}/Actions/ComputerSystem.Reset" ||
		e.Machine != "sim-0" || e.Summary != "On" || e.Status != http.StatusNoContent || e.Client != "Go-http-client/1.1" {
		t.Errorf("got %+v", e)
	}
	address := strings.Replace(serveDiscs(t), "//", "//ann:hunter2@", 1) + "/missing?token=hunter2"
	for _, body := range []string{`{"Image":"` + address + `"}`, `{"Image":"x","Password":["hunter2"]}`, `{"Image":["` + address + `"]}`} {
		b.Do(http.MethodPost, cd0+insertAction, body)
		if e := <-seen; e.Status != http.StatusBadRequest || e.MessageID == "" || strings.Contains(e.Summary+e.Message, "hunter2") {
			t.Errorf("got %+v", e)
		}
	}
}
