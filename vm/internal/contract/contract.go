// Package contract is the behaviour that package vm relies on, as tests that
// every hypervisor must pass. It is what keeps the simulator honest.
package contract

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/vino-bmc/vino-bmc/vm"
)

const patience = 2 * time.Minute

// Subject is a hypervisor under test.
type Subject struct {
	vm.Hypervisor
	// DomainType is the type attribute of its domains.
	DomainType string
	// Dir is a folder in which it may create pools.
	Dir string
	// Emulates tells that it runs guests, which libvirt's test driver does not:
	// that has no reboot events, device updates, uploads or consoles.
	Emulates bool
	// RunsNetworks tells that it may start a network, which takes privileges.
	RunsNetworks bool
	// SaveGuest does what "virsh managedsave" does.
	SaveGuest func(t *testing.T, uuid string)
}

// Run checks the whole contract.
func Run(t *testing.T, s Subject) {
	t.Run("host", s.host)
	t.Run("definitions", s.definitions)
	t.Run("refusals", s.refusals)
	t.Run("power", s.power)
	t.Run("live and saved", s.liveAndSaved)
	t.Run("metadata", s.metadata)
	t.Run("saved memory", s.savedMemory)
	t.Run("storage", s.storage)
	t.Run("networks", s.networks)
	if s.Emulates {
		t.Run("guest", s.guest)
		t.Run("held start", s.heldStart)
	} else {
		t.Run("missing features", s.missingFeatures)
	}
}

func (s Subject) host(t *testing.T) {
	info, err := s.HostInfo(t.Context())
	must(t, err)
	wantText(t, info.Capabilities, s.DomainType, true)
	if info.Version < 1_000_000 {
		t.Errorf("version %d", info.Version)
	}
}

// domain is a definition that a test varies.
type domain struct {
	kind, name, uuid string
	boot, devices    string
}

func (d domain) String() string {
	return fmt.Sprintf(`<domain type="%s"><name>%s</name><uuid>%s</uuid><memory unit="MiB">64</memory>
		<os><type arch="%s" machine="q35">hvm</type>%s</os><features><acpi/></features>
		<devices>%s</devices></domain>`, d.kind, d.name, d.uuid, d.arch(), d.boot, d.devices)
}

// arch is the only one that the test driver has, or that of real guests.
func (d domain) arch() string {
	if d.kind == "test" {
		return "i686"
	}
	return "x86_64"
}

func (s Subject) define(t *testing.T, devices string) domain {
	t.Helper()
	id := uuid.NewString()
	d := domain{kind: s.DomainType, name: "contract-" + id[:8], uuid: id, devices: devices}
	must(t, s.DefineDomain(t.Context(), d.String()))
	return d
}

func (s Subject) lookup(t *testing.T, d domain) vm.Domain {
	t.Helper()
	found, err := s.LookupDomain(t.Context(), d.uuid)
	must(t, err)
	list, err := s.ListDomains(t.Context())
	must(t, err)
	if !slices.Contains(list, found) {
		t.Fatalf("%+v is not in the list %+v", found, list)
	}
	return found
}

func (s Subject) xml(t *testing.T, d domain, flags vm.XMLFlags) string {
	t.Helper()
	xml, err := s.DomainXML(t.Context(), d.uuid, flags)
	must(t, err)
	return xml
}

func (s Subject) watch(t *testing.T) <-chan vm.DomainEvent {
	t.Helper()
	events, err := s.Watch(t.Context())
	must(t, err)
	return events
}

func await(t *testing.T, events <-chan vm.DomainEvent, want vm.DomainEvent) {
	t.Helper()
	for timeout := time.After(patience); ; {
		select {
		case event, ok := <-events:
			if !ok {
				t.Fatal("the watch ended")
			} else if event == want {
				return
			}
		case <-timeout:
			t.Fatalf("no event %+v", want)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, what string, err, kind error) {
	t.Helper()
	if !errors.Is(err, kind) {
		t.Errorf("%s: got %v, want %q", what, err, kind)
	}
}
