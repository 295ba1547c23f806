package client_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
)

// These mocks have habits for which their models are known. They are not recordings.

var image = must(url.Parse("https://images.example/live.iso"))

// It redirects a name to its UUID, has no sessions, and reports every override as lasting.
func TestLikeSushyTools(t *testing.T) {
	const s = "~/Systems/0000-aaaa"
	m := newMock(t, map[string]string{
		"~": `{"Id": "RedvirtService"}`,
		s: `{"@odata.id": "` + s + `", "Id": "0000-aaaa", "Name": "node-0", "PowerState": "Off",
			"Boot": {"BootSourceOverrideEnabled": "Continuous", "BootSourceOverrideTarget": "Pxe",
				"BootSourceOverrideTarget@Redfish.AllowableValues": ["Pxe", "Cd", "Hdd"]},
			"VirtualMedia": {"@odata.id": "` + s + `/VirtualMedia"},
			"Actions": {"#ComputerSystem.Reset": {"target": "~/Systems/node-0/Reset"}}}`,
		s + "/VirtualMedia":    collection(s + "/VirtualMedia/Cd"),
		s + "/VirtualMedia/Cd": `{"Id": "Cd", "Image": "", "Actions": {"#VirtualMedia.InsertMedia": {"target": "~/Insert"}}}`,
	})
	m.quirk = func(h http.Header, r *http.Request, _ string) (int, string) {
		switch rest, byName := strings.CutPrefix(r.URL.Path, "~/Systems/node-0"); {
		case byName:
			h.Set("Location", full(s+rest))
			return http.StatusTemporaryRedirect, ""
		case r.URL.Path == s+"/Reset":
			m.edit(s, `"Off"`, `"On"`)
		}
		return 0, ""
	}
	c := m.connect()
	systems := must(c.Systems([]string{"node-0"}))

	if after := must(c.Power(systems, power("reboot"), true)); after[0].PowerState != "On" {
		t.Errorf("after the power-on: %+v", after)
	}
	m.wantWrites(`POST ~/Systems/node-0/Reset {"ResetType":"On"}`, `POST `+s+`/Reset {"ResetType":"On"}`)

	if after := must(c.SetBoot(systems, once("pxe"))); after[0].Boot.Shows(once("pxe")) {
		t.Error("a lasting override passes for a single one")
	}
	_, err := c.SetBoot(systems, once("usb"))
	wantError(t, err, "node-0: it does not offer Usb, only [Pxe Cd Hdd]")
	must(c.Insert(systems, "", must(url.Parse("http://user:word@images.example/live.iso?v=1"))))
	must(c.Eject(systems, ""))
	m.wantWrites(`PATCH `+s+` {"Boot":{"BootSourceOverrideTarget":"Pxe","BootSourceOverrideEnabled":"Once"}}`,
		`POST ~/Insert {"Image":"http://images.example/live.iso?v=1","Password":"word","UserName":"user"}`)
}

// It has Basic authentication off, keeps media under the manager, runs tasks,
// and refuses to do what is done.
func TestLikeIDRAC(t *testing.T) {
	const s, cd = "~/Systems/System.Embedded.1", "~/Managers/1/VirtualMedia/CD"
	m := newMock(t, map[string]string{
		"~/Systems": collection(s),
		s: `{"Id": "System.Embedded.1", "Name": "System", "SerialNumber": "CN123", "PowerState": "On", "Redundancy@odata.count": 0,
			"Links": {"ManagedBy": [{"@odata.id": "~/Managers/1"}]}, "Actions": {"#ComputerSystem.Reset": {"target": "~/Reset"}}}`,
		"~/Managers/1":              `{"VirtualMedia": {"@odata.id": "~/Managers/1/VirtualMedia"}}`,
		"~/Managers/1/VirtualMedia": collection("~/Disk", cd),
		"~/Disk":                    `{"Id": "RemovableDisk", "MediaTypes": ["USBStick"], "Image": null}`,
		cd: `{"Id": "CD", "MediaTypes": ["CD", "DVD"], "Inserted": false,
			"Actions": {"#VirtualMedia.InsertMedia": {"target": "~/Insert"}, "#VirtualMedia.EjectMedia": {"target": "~/Eject"}}}`,
	})
	polls := 0
	m.quirk = func(h http.Header, r *http.Request, _ string) (int, string) {
		switch path := r.URL.Path; {
		case r.Header.Get("Authorization") != "":
			return http.StatusUnauthorized, ""
		case path == "~/Sessions":
			h.Set("X-Auth-Token", "token")
			h.Set("Location", "https://inside.example/redfish/v1/Sessions/7")
			return http.StatusCreated, ""
		case path != "~" && r.Header.Get("X-Auth-Token") != "token":
			return http.StatusUnauthorized, ""
		case path == "~/Reset":
			return http.StatusConflict, refusal("IDRAC.2.8.PSU501", "The server is already on.")
		case path == "~/Insert" && polls > 0:
			return http.StatusInternalServerError, refusal("IDRAC.2.8.VRM0012", "The device is in use.")
		case path == "~/Insert":
			h.Set("Location", full("~/Monitor"))
			return http.StatusAccepted, ""
		case path == "~/Monitor":
			if polls++; polls == 1 {
				return http.StatusAccepted, ""
			}
			m.edit(cd, "false", "true")
			return http.StatusNoContent, ""
		}
		return 0, ""
	}
	c := m.connect()
	systems := must(c.Systems([]string{"cn123"}))
	must(c.Power(systems, power("on"), true))
	_, err := c.Power(systems, power("off"), true)
	wantError(t, err, "409 Conflict: The server is already on.")

	if after := must(c.Insert(systems, "", image)); after[0].ID != "CD" || !after[0].Inserted {
		t.Errorf("after the insert: %+v", after)
	}
	_, err = c.Insert(systems, "dvd", image)
	wantError(t, err, "want ejected first")
	must(c.Eject(systems, ""))
	c.Close()
	insert := `POST ~/Insert {"Image":"https://images.example/live.iso"}`
	m.wantWrites(`POST ~/Sessions {"UserName":"root","Password":"secret"}`,
		`POST ~/Reset {"ResetType":"On"}`, `POST ~/Reset {"ResetType":"ForceOff"}`, insert, insert, "POST ~/Eject {}", "DELETE ~/Sessions/7")
}

// It has a power button for a graceful shutdown, media without actions, and
// messages without text. It refuses its own ETags.
func TestLikeILO(t *testing.T) {
	const s = "~/Systems/1"
	m := newMock(t, map[string]string{
		"~/Systems": collection(s + "/"),
		s: `{"Id": "1", "PowerState": "On", "MemorySummary": {"TotalSystemMemoryGiB": "32"}, "ProcessorSummary": {"Count": 2},
			"VirtualMedia": {"@odata.id": "~/Media/"}, "Actions": {"#ComputerSystem.Reset": {"target": "~/Reset/",
				"ResetType@Redfish.AllowableValues": ["On", "ForceOff", "ForceRestart", "Nmi", "PushPowerButton"]}}}`,
		"~/Media":   collection("~/Media/1/", "~/Media/2/"),
		"~/Media/1": `{"Id": "1", "MediaTypes": ["Floppy", "USBStick"]}`,
		"~/Media/2": `{"Id": "2", "MediaTypes": ["CD", "DVD"], "Inserted": true}`,
	})
	busy := 0
	m.quirk = func(h http.Header, r *http.Request, body string) (int, string) {
		h.Set("ETag", `W/"1"`)
		switch {
		case r.Header.Get("If-Match") != "":
			return http.StatusPreconditionFailed, ""
		case strings.Contains(body, "Boot"):
			return http.StatusBadRequest, refusal("iLO.2.15.UnableToModifyDuringSystemPOST", "")
		case strings.Contains(body, "PushPowerButton"):
			busy = 1
			m.edit(s, `"On"`, `"Off"`)
		case busy > 0:
			busy--
			return http.StatusServiceUnavailable, ""
		}
		return 0, ""
	}
	c := m.connect()
	systems := must(c.Systems(nil))
	if systems[0].ProcessorSummary.Count != 2 {
		t.Errorf("a property of the wrong type hides others: %+v", systems)
	}
	systems = must(c.Power(systems, power("shutdown"), true))
	must(c.Power(systems, power("shutdown"), true))
	m.wantWrites(`POST ~/Reset {"ResetType":"PushPowerButton"}`)

	must(c.Insert(systems, "usb", image))
	must(c.Eject(systems, "cd"))
	insert, eject := `PATCH ~/Media/1 {"Image":"https://images.example/live.iso","Inserted":true}`, `PATCH ~/Media/2 {"Image":null,"Inserted":false}`
	m.wantWrites(insert, insert, eject, eject)

	_, err := c.SetBoot(systems, once("pxe"))
	wantError(t, err, "1: 400 Bad Request: iLO.2.15.UnableToModifyDuringSystemPOST")
}

// It demands ETags and a transfer protocol, takes boot changes as pending
// settings, and reports a failed insert in a task.
func TestLikeMegaRAC(t *testing.T) {
	const s = "~/Systems/Self"
	m := newMock(t, map[string]string{
		s: `{"Id": "Self", "@Redfish.Settings": {"SettingsObject": {"@odata.id": "~/Pending"}}, "VirtualMedia": {"@odata.id": "~/Media"},
			"Boot": {"BootSourceOverrideTarget@Redfish.AllowableValues": ["Pxe"]}}`,
		"~/Pending": `{}`,
		"~/Media":   collection("~/Browser", "~/CD1"),
		"~/Browser": `{"Id": "Browser", "MediaTypes": ["CD"]}`,
		"~/CD1":     `{"Id": "CD1", "MediaTypes": ["CD"], "Actions": {"#VirtualMedia.InsertMedia": {"target": "~/Insert"}}}`,
		"~/Task":    `{"TaskState": "Exception", "Messages": [{"Message": "The image cannot be mounted."}]}`,
	})
	m.quirk = func(h http.Header, r *http.Request, body string) (int, string) {
		h.Set("ETag", r.URL.Path)
		switch {
		case r.Method == http.MethodPatch && r.Header.Get("If-Match") != r.URL.Path:
			return http.StatusPreconditionRequired, ""
		case r.Method == http.MethodPatch && r.URL.Path == s:
			return http.StatusBadRequest, ""
		case r.URL.Path == "~/Insert" && !strings.Contains(body, "TransferProtocolType"):
			return http.StatusBadRequest, `{"error": {"@Message.ExtendedInfo": [{"RelatedProperties": ["#/TransferProtocolType"]}]}}`
		case r.URL.Path == "~/Insert":
			h.Set("Location", full("~/Task"))
			return http.StatusAccepted, ""
		}
		return 0, ""
	}
	c := m.connect()
	systems := must(c.Systems([]string{"Self"}))
	must(c.SetBoot(systems, once("none")))
	_, err := c.Insert(systems, "", image)
	wantError(t, err, "the task failed: The image cannot be mounted.")
	_, err = c.Power(systems, power("on"), true)
	wantError(t, err, "it offers no power control")
	const disable = ` {"Boot":{"BootSourceOverrideEnabled":"Disabled"}}`
	m.wantWrites("PATCH "+s+disable, "PATCH ~/Pending"+disable, `POST ~/Insert {"Image":"https://images.example/live.iso"}`,
		`POST ~/Insert {"Image":"https://images.example/live.iso","TransferProtocolType":"HTTPS"}`)
}
