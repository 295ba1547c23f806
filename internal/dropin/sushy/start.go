package sushy

import (
	"context"

	"github.com/vino-bmc/vino-bmc/vm"
)

// Define gives an empty simulator the fake systems. Without [Config.Fake] there are none.
func (c *Config) Define(ctx context.Context, hypervisor vm.Domains) error {
	for _, system := range c.fakes.systems {
		if err := hypervisor.DefineDomain(ctx, system.domainXML()); err != nil {
			return system.failed(err)
		}
	}
	return nil
}

// Start creates the configured volumes and sets the fake systems going. It
// completes [Config.Redfish], so it comes before that is served. Call stop
// before closing the fleet. ownDir is the directory that this server alone writes, if any.
func (c *Config) Start(ctx context.Context, hypervisor vm.Storage, fleet *vm.Fleet, ownDir string) (stop func(), err error) {
	machines, err := fleet.Machines()
	if err != nil {
		return nil, err
	}
	c.warnOfUnmatched(machines)
	stopFakes, err := c.startFakes(ctx, fleet, ownDir)
	if err != nil {
		return nil, err
	}
	stopCreating := c.createVolumes(ctx, hypervisor, fleet)
	return func() { stopCreating(); stopFakes() }, nil
}

func (c *Config) startFakes(ctx context.Context, fleet *vm.Fleet, ownDir string) (stop func(), err error) {
	if !c.Fake {
		return func() {}, nil
	}
	memory := &fakeMemory{}
	if c.StoresFakes() && ownDir != "" {
		if memory, err = loadFakeMemory(ownDir); err != nil {
			return nil, err
		}
	}
	for _, system := range c.fakes.systems {
		if err := memory.recall(system).apply(ctx, fleet, system.uuid); err != nil {
			return nil, system.failed(err)
		}
	}
	stopNotifying, err := c.fakes.notify(fleet)
	if err != nil {
		return nil, err
	}
	stopSaving := memory.follow(fleet)
	return func() { stopNotifying(); stopSaving() }, nil
}
