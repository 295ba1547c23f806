package redfish_test

import (
	"encoding/json"
	"net/http"
	"os"
	"strings"
	"testing"

	"golang.org/x/crypto/bcrypt"

	"github.com/vino-bmc/vino-bmc/auth"
	"github.com/vino-bmc/vino-bmc/internal/redfishtest"
	"github.com/vino-bmc/vino-bmc/redfish"
)

func TestGofish(t *testing.T) {
	t.Parallel()
	accounts, err := auth.New(auth.Options{
		Credentials: []auth.Credential{{Name: "admin", Password: "password"}},
		Cost:        bcrypt.MinCost,
	})
	if err != nil {
		t.Fatal(err)
	}
	b := startBMC(t, redfish.Options{Auth: accounts})
	b.User, b.Password = "admin", "password"
	redfishtest.Suite{Client: b.Client, System: "sim-0"}.Run(t)
}

func TestCrawl(t *testing.T) {
	t.Parallel()
	b := startBMC(t, redfish.Options{}, "*.xml")
	b.insert(cd0, serveDiscs(t)+"/a.iso")
	b.Do(http.MethodPost, sys0+"/Storage/1/Volumes", `{"RAIDType":"RAID0","CapacityBytes":1073741824}`).Want(http.StatusCreated)
	b.reset(sys0, "On")

	site := b.Crawl()
	for _, system := range site["/redfish/v1/Systems"].Members() {
		if site[system+"/Bios/Settings"].Status == 0 || site[system+"/Processors/CPU0"].Status == 0 {
			t.Errorf("the crawl did not reach the leaves of %s", system)
		}
	}
	t.Logf("%d resources", len(site))
	t.Run("Ironic's profile", func(t *testing.T) { site.CheckIronicProfile(t) })
}

// The words are ours, but a client may look an id up in DMTF's registry.
func TestMessagesAgreeWithTheBaseRegistry(t *testing.T) {
	var theirs, ours struct {
		RegistryVersion string
		Messages        map[string]struct {
			Message, MessageSeverity string
			NumberOfArgs             int
		}
	}
	published, err := os.ReadFile(redfishtest.DataFile(t, "registries/Base.1.22.1.json"))
	if err != nil {
		t.Fatal(err)
	}
	served := startBMC(t, redfish.Options{}).Get("/redfish/v1/Registries/Base/Registry").Body
	if json.Unmarshal(published, &theirs) != nil || json.Unmarshal(served, &ours) != nil || len(ours.Messages) == 0 {
		t.Fatal("cannot read the registries")
	}
	if ours.RegistryVersion != theirs.RegistryVersion {
		t.Errorf("version %s, want %s", ours.RegistryVersion, theirs.RegistryVersion)
	}
	for id, m := range ours.Messages {
		want, ok := theirs.Messages[id]
		if !ok || m.MessageSeverity != want.MessageSeverity || m.NumberOfArgs != want.NumberOfArgs {
			t.Errorf("%s is %+v, but DMTF's is %+v", id, m, want)
		}
	}
}

// These words switch on vendor quirks in Ironic.
func TestVendorIsNobodyElse(t *testing.T) {
	b := startBMC(t, redfish.Options{})
	for _, vendor := range []string{b.Get("/redfish/v1").Text("Vendor"), b.Get(sys0).Text("Manufacturer")} {
		for _, word := range []string{"dell", "supermicro", "ami", "asrockrack", "redfish_compatible", redfishtest.Absent} {
			if strings.Contains(strings.ToLower(vendor), word) {
				t.Errorf("the vendor %q contains %q", vendor, word)
			}
		}
	}
}
