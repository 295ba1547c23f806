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
// before closing the fleet.
func (c *Config) Start(ctx context.Context, hypervisor vm.Storage, fleet *vm.Fleet) (stop func(), err error) {
	c.createVolumes(ctx, hypervisor, fleet)
	if !c.Fake {
		return func() {}, nil
	}
	// What is left in a temporary directory must not overrule the next lab's file.
	memory := &fakeMemory{}
	if !c.state.off && c.state.dir != "" {
		if memory, err = loadFakeMemory(c.state.dir); err != nil {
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
