// Package profiletest serves a simulated machine under a profile, and compares
// it with a recording of the real BMC.
package profiletest

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/vino-bmc/vino-bmc/internal/redfishtest"
	"github.com/vino-bmc/vino-bmc/redfish"
	"github.com/vino-bmc/vino-bmc/vm"
	"github.com/vino-bmc/vino-bmc/vm/sim"
)

// BMC is a client of the endpoint of one UEFI machine, which starts off.
type BMC struct {
	redfishtest.Client
	fleet *vm.Fleet
}

const machine = "sim-0"

// Start serves until the test ends.
func Start(t testing.TB, p redfish.Profile) BMC {
	t.Helper()
	fleet, err := vm.Open(t.Context(), sim.New(sim.Options{Machines: 1}), vm.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { fleet.Close() })
	return BMC{redfishtest.Client{T: t}, fleet}.Restart(p)
}

// Restart serves the same machine anew, with no memory of earlier requests.
func (b BMC) Restart(p redfish.Profile) BMC {
	b.T.Helper()
	service, err := redfish.New(b.fleet, redfish.Options{Profile: p})
	if err != nil {
		b.T.Fatal(err)
	}
	server := httptest.NewServer(service)
	b.T.Cleanup(func() {
		server.Close()
		service.Close()
	})
	b.URL, b.Unchecked = server.URL, true
	return b
}

// Machine returns the machine's true state.
func (b BMC) Machine() *vm.Machine {
	b.T.Helper()
	m, err := b.fleet.Machine(machine)
	if err != nil {
		b.T.Fatal(err)
	}
	return m
}

// WantMedia checks which image each of the machine's slots really holds.
func (b BMC) WantMedia(want map[vm.Slot]string) {
	b.T.Helper()
	got := map[vm.Slot]string{}
	for slot, media := range b.Machine().Media {
		got[slot] = media.URL
	}
	if !maps.Equal(got, want) {
		b.T.Errorf("the machine has the media %v, want %v", got, want)
	}
}

// Power changes the machine's power behind the BMC's back.
func (b BMC) Power(action vm.PowerAction) {
	b.T.Helper()
	if err := b.fleet.Power(b.T.Context(), machine, action); err != nil {
		b.T.Fatal(err)
	}
}

// WantBoot checks what the machine will really boot.
func (b BMC) WantBoot(target vm.BootTarget, override vm.Override) {
	b.T.Helper()
	if got := b.Machine().Boot; got.Target != target || got.Override != override {
		b.T.Errorf("the machine boots %s %s, want %s %s", got.Target, got.Override, target, override)
	}
}

// Image returns the URL of a small image, which is served under any other path too.
func (b BMC) Image() string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write(make([]byte, 4096)) // The insert reports a short image.
	}))
	b.T.Cleanup(server.Close)
	return server.URL + "/image.iso"
}

// Crawl follows every link from the root, and fails on one that is dead.
func (b BMC) Crawl() {
	b.T.Helper()
	seen := map[string]bool{}
	var visit func(value any)
	visit = func(value any) {
		items, _ := value.([]any)
		for _, item := range items {
			visit(item)
		}
		object, _ := value.(map[string]any)
		for name, member := range object {
			if uri, _ := member.(string); name == "@odata.id" && !seen[uri] && !strings.Contains(uri, "#") {
				seen[uri], member = true, b.decode(b.Get(uri))
			}
			visit(member)
		}
	}
	visit(b.decode(b.Get("/redfish/v1")))
}

func (b BMC) decode(resp redfishtest.Response) (value any) {
	b.T.Helper()
	if err := json.Unmarshal(resp.Body, &value); err != nil {
		b.T.Fatal(err)
	}
	return value
}

// CompareWith checks each recorded resource that is served for the URIs and the
// types of the properties that both have. It must find those that are required.
func (b BMC) CompareWith(recording string, required ...string) {
	b.T.Helper()
	data, err := os.ReadFile(redfishtest.DataFile(b.T, "../vendors/"+recording))
	var recorded map[string]any
	if err == nil {
		err = json.Unmarshal(data, &recorded)
	}
	if err != nil {
		b.T.Fatal(err)
	}
	var compared []string
	for uri, theirs := range recorded {
		if resp := b.Do(http.MethodGet, uri, ""); resp.Status != http.StatusNotFound {
			compared = append(compared, uri)
			b.compare(uri, b.decode(resp.Want(http.StatusOK)), theirs)
		}
	}
	for _, uri := range required {
		if !slices.Contains(compared, uri) {
			b.T.Errorf("%s is not both served and recorded", uri)
		}
	}
	b.T.Logf("compared %d of %d recorded resources", len(compared), len(recorded))
}

func (b BMC) compare(at string, ours, theirs any) {
	b.T.Helper()
	if ours == nil || theirs == nil {
		return // Any property may be null.
	}
	if fmt.Sprintf("%T", ours) != fmt.Sprintf("%T", theirs) {
		b.T.Errorf("%s is %#v, and %#v in the recording", at, ours, theirs)
		return
	}
	switch ours := ours.(type) {
	case map[string]any:
		for name, member := range ours {
			b.compare(at+" "+name, member, theirs.(map[string]any)[name])
		}
	case []any:
		b.compareLists(at, ours, theirs.([]any))
	case string:
		isURI := strings.HasSuffix(at, " @odata.id") || strings.HasSuffix(at, " target") || strings.HasSuffix(at, " @Redfish.ActionInfo")
		if isURI && !ofHardware.MatchString(at) && !sameURI(ours, theirs) {
			b.T.Errorf("%s is %s, and %s in the recording", at, ours, theirs)
		}
	}
}

// ofHardware matches the properties whose links differ between two servers of one vendor.
var ofHardware = regexp.MustCompile(`ActiveSoftwareImage|SoftwareImages|/Storage Members`)

// compareLists compares a link with the recorded one to the same URI, and anything else with the first item.
func (b BMC) compareLists(at string, ours, theirs []any) {
	b.T.Helper()
	uriOf := func(item any) any { object, _ := item.(map[string]any); return object["@odata.id"] }
	for _, item := range ours {
		if i := slices.IndexFunc(theirs, func(other any) bool { return sameURI(uriOf(item), uriOf(other)) }); len(theirs) > 0 {
			b.compare(at, item, theirs[max(i, 0)])
		}
	}
}

func sameURI(a, b any) bool {
	return strings.EqualFold(strings.TrimSuffix(fmt.Sprint(a), "/"), strings.TrimSuffix(fmt.Sprint(b), "/"))
}
