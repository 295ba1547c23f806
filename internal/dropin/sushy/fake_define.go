package sushy

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/vino-bmc/vino-bmc/internal/statefile"
	"github.com/vino-bmc/vino-bmc/vm"
)

// defineFakes makes the simulator's machines those of the configuration. A machine
// that it has kept from an earlier run keeps its state.
func (c *Config) defineFakes(ctx context.Context, hypervisor vm.Domains, fleet *vm.Fleet, ownDir string) error {
	kept, states, err := c.fakes.removeOutdated(ctx, hypervisor, fleet)
	if err != nil {
		return err
	}
	if c.StoresFakes() && ownDir != "" {
		older, err := readFakeStates(ownDir, kept)
		if err != nil {
			return err
		}
		maps.Copy(older, states)
		states = older
	}
	for _, system := range c.fakes.systems {
		if kept[system.uuid] {
			continue
		}
		state, known := states[system.uuid]
		if !known {
			state = system.initial
		}
		if err := system.define(ctx, hypervisor, fleet, state); err != nil {
			return system.failed(err)
		}
	}
	return nil
}

// removeOutdated removes the machines that the configuration no longer has as they
// are. It returns, by UUID, those that stay and the states of the others.
func (c fakeConfig) removeOutdated(ctx context.Context, hypervisor vm.Domains, fleet *vm.Fleet) (map[string]bool, map[string]fakeState, error) {
	domains, err := hypervisor.ListDomains(ctx)
	if err != nil {
		return nil, nil, err
	}
	wanted, kept, states := map[string]fakeSystem{}, map[string]bool{}, map[string]fakeState{}
	for _, system := range c.systems {
		wanted[system.uuid] = system
	}
	for _, d := range domains {
		system := wanted[d.UUID]
		m, hidden := fleet.Machine(d.UUID) // ALLOWED_INSTANCES may hide it.
		sameMAC := func(nic vm.NIC, mac string) bool { return nic.MAC == mac }
		switch {
		case system.name == d.Name && (hidden != nil || slices.EqualFunc(m.NICs, system.macs, sameMAC)):
			kept[d.UUID] = true
		case hidden != nil:
			_ = hypervisor.SignalDomain(ctx, d.UUID, vm.SignalDestroy) // It may be off.
			err = hypervisor.UndefineDomain(ctx, d.UUID)
		default:
			states[d.UUID], err = stateOf(m), fleet.Remove(ctx, d.UUID)
		}
		if err != nil {
			return nil, nil, fmt.Errorf("fake system %q: %w", d.Name, err)
		}
	}
	return kept, states, nil
}

func (s fakeSystem) define(ctx context.Context, hypervisor vm.Domains, fleet *vm.Fleet, state fakeState) error {
	err := fleet.Define(ctx, s.domainXML())
	if err == nil {
		err = state.apply(ctx, fleet, s.uuid)
	}
	if errors.Is(err, vm.ErrNotFound) { // It is hidden, and must not be kept without its state.
		return hypervisor.UndefineDomain(ctx, s.uuid)
	}
	return err
}

// readFakeStates reads the file that held the systems' state before the simulator
// was kept whole. It deletes the file once all its systems are kept.
func readFakeStates(dir string, kept map[string]bool) (map[string]fakeState, error) {
	const version = 1
	path := filepath.Join(dir, "fake-systems.json")
	var file struct {
		Systems map[string]fakeState `json:"systems"`
	}
	if err := statefile.Load(path, version, &file); err != nil {
		return nil, fmt.Errorf("%w; remove it to start from the configuration", err)
	}
	maps.DeleteFunc(file.Systems, func(uuid string, _ fakeState) bool { return kept[uuid] })
	if len(file.Systems) > 0 {
		return file.Systems, nil
	}
	return map[string]fakeState{}, os.RemoveAll(path)
}
