package agent_test

import (
	"errors"
	"strings"
	"sync"
	"testing"

	"github.com/vino-bmc/vino-bmc/vm"
)

func TestTheBMCServesOnlyTheMachinesOfItsVino(t *testing.T) {
	n := startNode(t)
	var mu sync.Mutex
	var events []string
	n.served.Subscribe(func(e vm.Event) {
		mu.Lock()
		defer mu.Unlock()
		if e.Before == nil {
			events = append(events, "+"+e.After.Name)
		} else if e.After == nil {
			events = append(events, "-"+e.Before.Name)
		}
	})
	expect := func(want string) {
		t.Helper()
		n.await("the events "+want, func() bool {
			mu.Lock()
			defer mu.Unlock()
			return strings.Join(events, " ") == want
		})
	}
	define := func(xml string, replacements ...string) {
		t.Helper()
		if err := n.hypervisor.DefineDomain(t.Context(), strings.NewReplacer(replacements...).Replace(xml)); err != nil {
			t.Fatal(err)
		}
	}

	spec := workers(1, 512)
	n.specify(spec)
	n.expectMachines("worker-0")
	expect("+worker-0")
	id := spec.Machines[0].UUID
	own, err := n.hypervisor.DomainXML(t.Context(), id, vm.XMLSaved)
	if err != nil {
		t.Fatal(err)
	}

	const other = "00000000-0000-4000-8000-00000000010"
	define(own, "<name>worker-0", "<name>clone", "<uuid>"+id, "<uuid>"+other+"1")
	define(own, "worker-0", "neighbour", id, other+"2", "default/lab", "default/other")
	define(own, "worker-0", "guest", id, other+"3", "urn:vino-bmc:provision", "urn:other")
	define(own, "urn:vino-bmc:provision", "urn:other")
	expect("+worker-0 -worker-0")
	define(own)
	expect("+worker-0 -worker-0 +worker-0")

	// A new fleet has read them all, whichever events are still under way.
	restarted, err := vm.Open(t.Context(), n.hypervisor, vm.Options{Owns: ownsWorkers})
	if err != nil {
		t.Fatal(err)
	}
	defer restarted.Close()
	for _, fleet := range []*vm.Fleet{n.served, restarted} {
		if machines, _ := fleet.Machines(); len(machines) != 1 || machines[0].UUID != id {
			t.Errorf("%d machines are served, want only worker-0", len(machines))
		}
		for _, name := range []string{"clone", "neighbour", "guest", other + "3"} {
			if err := fleet.Power(t.Context(), name, vm.ActionOn); !errors.Is(err, vm.ErrNotFound) {
				t.Errorf("powering %s: %v, want ErrNotFound", name, err)
			}
		}
	}
}
