package redfish_test

import (
	"encoding/xml"
	"net/http"
	"strings"
	"testing"

	"github.com/vino-bmc/vino-bmc/internal/redfishtest"
	"github.com/vino-bmc/vino-bmc/redfish"
)

func TestRolesAreFixed(t *testing.T) {
	g := startGuarded(t, redfish.Options{})
	for role, privileges := range map[string]string{
		"Administrator": `["Login","ConfigureManager","ConfigureUsers","ConfigureComponents","ConfigureSelf"]`,
		"Operator":      `["Login","ConfigureComponents","ConfigureSelf"]`,
		"ReadOnly":      `["Login","ConfigureSelf"]`,
	} {
		uri := "/redfish/v1/AccountService/Roles/" + role
		g.Do(http.MethodPatch, uri, `{"AssignedPrivileges":["Login"]}`).Want(http.StatusMethodNotAllowed)
		g.Get(uri).Has("AssignedPrivileges", privileges, "IsPredefined", "true")
	}
	g.Do(http.MethodGet, "/redfish/v1/AccountService/Roles/Root", "").Want(http.StatusNotFound)
}

func TestAccountLifecycle(t *testing.T) {
	g := startGuarded(t, redfish.Options{})
	uri := g.addAccount("eve", "Operator", "")
	g.Get(accountsURI).Has("Members@odata.count", "2")
	g.as("eve").Get(uri).Has("UserName", "eve", "RoleId", "Operator", "Password", "null", "Enabled", "true", "Oem", redfishtest.Absent)
	_, token := g.login("eve")

	g.Patch(uri, `{"UserName":"eva","RoleId":"ReadOnly"}`)
	g.Get(uri).Has("UserName", "eva")
	g.Do(http.MethodPatch, g.system[0], `{"AssetTag":"x"}`, token...).Refused(http.StatusForbidden, "InsufficientPrivilege")
	g.Patch(uri, `{"Enabled":false}`)
	g.Do(http.MethodGet, uri, "", token...).Want(http.StatusUnauthorized)
	g.Do(http.MethodDelete, uri, "").Want(http.StatusNoContent)
	g.Do(http.MethodGet, uri, "").Want(http.StatusNotFound)

	configured := accountsURI + "/admin"
	g.Get(configured).Has("RoleId", "Administrator")
	g.Do(http.MethodPatch, configured, `{"Password":"another one"}`).Refused(http.StatusConflict, "ResourceInUse")
	g.Do(http.MethodDelete, configured, "").Refused(http.StatusConflict, "ResourceInUse")
}

func TestRefusedAccountChangesChangeNothing(t *testing.T) {
	g := startGuarded(t, redfish.Options{})
	uri := g.addAccount("eve", "Operator", "")
	before := string(g.Get(uri).Body)
	for _, c := range []struct {
		body   string
		status int
		id     string
	}{
		{`{"UserName":"admin","Password":"s3cret s3cret","RoleId":"ReadOnly"}`, 409, "ResourceAlreadyExists"},
		{`{"UserName":"a:b","Password":"s3cret s3cret","RoleId":"ReadOnly"}`, 400, "PropertyValueFormatError"},
		{`{"UserName":"new","Password":"s3cret","RoleId":"ReadOnly"}`, 400, "PropertyValueFormatError"},
		{`{"UserName":"new","Password":"s3cret s3cret","RoleId":"Root"}`, 400, "PropertyValueNotInList"},
		{`{"UserName":"new","Password":"s3cret s3cret","RoleId":"ReadOnly","Bogus":1}`, 400, "PropertyUnknown"},
		{`{"UserName":"new","Password":"s3cret s3cret","RoleId":"ReadOnly","Oem":{"VinoBMC":{"Systems":["sim-9"]}}}`, 400, "PropertyValueNotInList"},
		// A mistyped limit must not make an unlimited account.
		{`{"UserName":"new","Password":"s3cret s3cret","RoleId":"ReadOnly","Oem":{"VinoBMC":{}}}`, 400, "PropertyMissing"},
	} {
		for method, target := range map[string]string{http.MethodPost: accountsURI, http.MethodPatch: uri} {
			if resp := g.Do(method, target, c.body).Refused(c.status, c.id); strings.Contains(string(resp.Body), "s3cret") {
				t.Errorf("the password came back: %s", resp.Body)
			}
		}
	}
	g.Do(http.MethodPost, accountsURI, `{"UserName":"new","Password":"s3cret s3cret"}`).Refused(http.StatusBadRequest, "PropertyMissing")
	g.Get(accountsURI).Has("Members@odata.count", "2")
	if after := string(g.as("eve").Get(uri).Body); after != before {
		t.Errorf("the account changed to %s", after)
	}
}

func TestAccountETagFollowsThePassword(t *testing.T) {
	g := startGuarded(t, redfish.Options{})
	uri := g.addAccount("eve", "Operator", "")
	etag := g.Get(uri).Header.Get("ETag")
	g.Do(http.MethodPatch, uri, `{"Password":"first change"}`, "If-Match", etag).Want(http.StatusNoContent)
	g.Do(http.MethodPatch, uri, `{"Password":"second change"}`, "If-Match", etag).Want(http.StatusPreconditionFailed)
	g.tryLogin("eve", "first change").Want(http.StatusCreated)
}

func TestUsersChangeOnlyTheirOwnPassword(t *testing.T) {
	g := startGuarded(t, redfish.Options{})
	other := g.addAccount("other", "ReadOnly", "")
	for name, uri := range map[string]string{"eve": g.addAccount("eve", "Operator", ""), "limited": g.addAccount("limited", "Administrator", onlySim0)} {
		c := g.as(name)
		c.Do(http.MethodPatch, other, `{"Password":"taken over"}`).Want(http.StatusForbidden)
		for _, body := range []string{`{"RoleId":"Administrator"}`, `{"Password":"new password","Oem":{"VinoBMC":{"Systems":[]}}}`} {
			c.Do(http.MethodPatch, uri, body).Want(http.StatusForbidden)
		}
		c.Patch(uri, `{"Password":"new password"}`)
		c.Do(http.MethodGet, uri, "").Want(http.StatusUnauthorized)
	}
}

func TestPasswordChangeRequired(t *testing.T) {
	g := startGuarded(t, redfish.Options{})
	uri := g.addAccount("eve", "Administrator", `,"PasswordChangeRequired":true`)
	g.tryLogin("eve", accountPassword).Want(http.StatusCreated).
		Has("@Message.ExtendedInfo/0/MessageId", "Base.1.22.PasswordChangeRequired", "@Message.ExtendedInfo/0/MessageArgs/0", uri)
	session, token := g.login("eve")
	g.Do(http.MethodDelete, session, "", token...).Want(http.StatusNoContent)
	_, token = g.login("eve")

	g.Do(http.MethodGet, g.system[0], "", token...).Refused(http.StatusForbidden, "PasswordChangeRequired")
	g.Do(http.MethodPatch, uri, `{"PasswordChangeRequired":false}`, token...).Refused(http.StatusForbidden, "PasswordChangeRequired")
	g.Do(http.MethodDelete, uri, "", token...).Refused(http.StatusForbidden, "PasswordChangeRequired")
	g.Do(http.MethodGet, uri, "", token...).Want(http.StatusOK)
	g.Do(http.MethodPatch, uri, `{"Password":"new password"}`, token...).Want(http.StatusNoContent)
	g.Get(uri).Has("PasswordChangeRequired", "false")
	g.Do(http.MethodGet, g.system[0], "", token...).Want(http.StatusOK)
}

func TestChangingAnAccountsSystems(t *testing.T) {
	g := startGuarded(t, redfish.Options{})
	uri := g.addAccount("eve", "Operator", onlySim0)
	g.Get(uri).Has("Oem/VinoBMC/Systems", `["`+g.uuid[0]+`"]`)
	g.Patch(uri, `{"Oem":{"VinoBMC":{"Systems":["`+g.system[1]+`/"]}}}`)
	g.as("eve").Get("/redfish/v1/Systems").Has("Members", `[{"@odata.id":"`+g.system[1]+`"}]`)
	g.Patch(uri, `{"Oem":{"VinoBMC":{"Systems":null}}}`)
	g.as("eve").Get("/redfish/v1/Systems").Has("Members@odata.count", "2")

	const schema = "/redfish/v1/Schemas/VinoBMCAccount_v1.xml"
	var doc struct {
		Types []struct {
			Name string `xml:",attr"`
		} `xml:"DataServices>Schema>ComplexType"`
	}
	succeed(t, xml.Unmarshal(g.Get(schema).Body, &doc))
	if len(doc.Types) != 1 || doc.Types[0].Name != "Account" || !strings.Contains(string(g.Get("/redfish/v1/$metadata").Body), schema) {
		t.Errorf("the OEM schema defines %v, or $metadata does not refer to it", doc.Types)
	}
}

func TestAnEmptyListOfSystemsIsNoSystem(t *testing.T) {
	g := startGuarded(t, redfish.Options{})
	const none = `"Oem":{"VinoBMC":{"Systems":[]}}`
	emptied := g.addAccount("emptied", "Administrator", onlySim0)
	g.Patch(emptied, "{"+none+"}")
	for name, uri := range map[string]string{"emptied": emptied, "born": g.addAccount("born", "Administrator", ","+none)} {
		g.Patch(uri, `{"Enabled":true}`)
		g.Do(http.MethodPatch, uri, `{"Oem":{"VinoBMC":{"Systems":[null]}}}`).Want(http.StatusBadRequest)
		g.Do(http.MethodPatch, uri, `{"Oem":null}`).Want(http.StatusBadRequest)
		g.Get(uri).Has("Oem/VinoBMC/Systems", "[]")
		c := g.as(name)
		c.Get("/redfish/v1/Systems").Has("Members@odata.count", "0")
		c.Do(http.MethodGet, g.system[0], "").Want(http.StatusNotFound)
		c.Do(http.MethodPatch, uri, `{"Oem":{"VinoBMC":{"Systems":null}}}`).Want(http.StatusForbidden)
	}
	g.addAccount("free", "ReadOnly", `,"Oem":{"VinoBMC":{"Systems":null}}`)
	g.as("free").Get("/redfish/v1/Systems").Has("Members@odata.count", "2")
}
