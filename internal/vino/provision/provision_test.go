package provision_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/uuid"

	"github.com/vino-bmc/vino-bmc/internal/vino/provision"
	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
	"github.com/vino-bmc/vino-bmc/vm"
	"github.com/vino-bmc/vino-bmc/vm/sim"
)

// What a Vino's fields do to a host is tested in package lab. These tests are
// about what a cluster's agent relies on besides.

func start(t *testing.T, opts sim.Options) (*provision.Provisioner, *sim.Host, *vm.Fleet) {
	t.Helper()
	hv := sim.New(opts)
	fleet, err := vm.Open(t.Context(), hv, vm.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { fleet.Close() })
	return provision.New(hv, fleet, provision.Options{}), hv, fleet
}

func specOf(names ...string) v1.HostSpec {
	spec := v1.HostSpec{Vino: v1.NamespacedName{Namespace: "default", Name: "lab"}}
	for _, name := range names {
		spec.Machines = append(spec.Machines, v1.Machine{
			Name: name, UUID: uuid.NewSHA1(uuid.Nil, []byte(name)).String(), VCPUs: 1, MemoryMiB: 1024,
			Disks: []v1.Disk{{Target: "vda", Volume: name, Format: "qcow2", SizeBytes: 1e9, Root: true}},
		})
	}
	return spec
}

// apply checks the state of each machine in the status.
func apply(t *testing.T, p *provision.Provisioner, spec v1.HostSpec, want ...string) {
	t.Helper()
	status, err := p.Apply(t.Context(), spec)
	var got []string
	failed := false
	for _, m := range status.Machines {
		state := "ready"
		if m.Pending {
			state = "pending"
		} else if !m.Ready {
			state, _, _ = strings.Cut(m.Message, ",")
		}
		got, failed = append(got, m.Name+": "+state), failed || !m.Ready
	}
	if diff := cmp.Diff(want, got); diff != "" || failed != (err != nil) {
		t.Errorf("error %v, and the machines (-want +got):\n%s", err, diff)
	}
}

func TestOneBadMachineHoldsNoOtherBack(t *testing.T) {
	p, _, _ := start(t, sim.Options{Machines: 1, PoolBytes: 1e6})
	spec := specOf("full", "sim-0", "good")
	spec.Machines[0].Disks[0].Preallocate = true
	apply(t, p, spec, fmt.Sprint("full: creating /var/lib/libvirt/images/vino-default/full: volume full: ", vm.ErrNoSpace),
		"sim-0: a domain of that name exists", "good: ready")
}

func TestAKeptMachineStaysUntilItIsLetGo(t *testing.T) {
	p, _, _ := start(t, sim.Options{})
	apply(t, p, specOf("a", "b"), "a: ready", "b: ready")
	spec := specOf("a")
	spec.Keep = []string{"b", "never-made"}
	apply(t, p, spec, "a: ready", "b: ready")
	apply(t, p, specOf("a"), "a: ready")
}

func TestAChangeIsPendingUntilTheNextPowerOn(t *testing.T) {
	p, _, fleet := start(t, sim.Options{})
	power := func(action vm.PowerAction) {
		if err := fleet.Power(t.Context(), "a", action); err != nil {
			t.Fatal(err)
		}
	}
	spec := specOf("a")
	apply(t, p, spec, "a: ready")
	power(vm.ActionOn)
	apply(t, p, spec, "a: ready")
	spec.Machines[0].VCPUs = 2
	apply(t, p, spec, "a: pending")
	apply(t, p, spec, "a: pending")
	power(vm.ActionForceRestart)
	apply(t, p, spec, "a: ready")
}

func TestAnEmptySpecRemovesNothing(t *testing.T) {
	p, hv, _ := start(t, sim.Options{})
	apply(t, p, specOf("a"), "a: ready")
	_, err := p.Apply(t.Context(), v1.HostSpec{})
	if domains, _ := hv.ListDomains(t.Context()); err == nil || len(domains) != 1 {
		t.Errorf("got %v, and the domains %v", err, domains)
	}
}

// stuckHost cannot dump one domain.
type stuckHost struct {
	vm.Hypervisor
	uuid string
}

func (h stuckHost) DomainXML(ctx context.Context, id string, flags vm.XMLFlags) (string, error) {
	if id == h.uuid {
		return "", vm.ErrUnavailable
	}
	return h.Hypervisor.DomainXML(ctx, id, flags)
}

func TestADomainThatCannotBeDumpedStopsOnlyItsOwnLab(t *testing.T) {
	p, hv, fleet := start(t, sim.Options{Machines: 1})
	apply(t, p, specOf("a"), "a: ready")
	withStuck := func(name string) *provision.Provisioner {
		m, err := fleet.Machine(name)
		if err != nil {
			t.Fatal(err)
		}
		return provision.New(stuckHost{hv, m.UUID}, fleet, provision.Options{})
	}
	apply(t, withStuck("sim-0"), specOf("a", "b", "sim-0"), "a: ready", "b: ready", "sim-0: a domain of that name exists")

	other := specOf("c")
	other.Vino.Name = "other"
	status, err := withStuck("a").Apply(t.Context(), other)
	if err != nil || !strings.Contains(fmt.Sprint(status.Warnings), "the domain a cannot be read") {
		t.Errorf("another lab gets %v, and the warnings %q", err, status.Warnings)
	}
	// A report without the machine would free its leases.
	if _, err := withStuck("a").Apply(t.Context(), specOf("b")); !errors.Is(err, vm.ErrUnavailable) {
		t.Errorf("its own lab gets %v", err)
	}
}

func TestAMatchingMACIsNotEnoughWhereAdoptionIsForbidden(t *testing.T) {
	p, _, fleet := start(t, sim.Options{Machines: 1})
	guest, err := fleet.Machine("sim-0")
	if err != nil {
		t.Fatal(err)
	}
	spec := specOf("sim-0")
	spec.Machines[0].NICs = []v1.NIC{{Type: v1.NICBridge, Source: "br0", MAC: guest.NICs[0].MAC}}
	spec.Machines[0].NoAdoption = true
	apply(t, p, spec, "sim-0: a domain of that name exists")
	spec.Machines[0].NoAdoption = false
	apply(t, p, spec, "sim-0: ready")
}
