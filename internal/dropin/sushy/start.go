package sushy

import (
	"context"

	"github.com/vino-bmc/vino-bmc/vm"
)

// Start creates the configured volumes and sets the fake systems going. It
// completes [Config.Redfish], so it comes before that is served. Call stop
// before closing the fleet. ownDir is the directory that this server alone writes, if any.
func (c *Config) Start(ctx context.Context, hypervisor vm.Hypervisor, fleet *vm.Fleet, ownDir string) (stop func(), err error) {
	if c.Fake {
		if err := c.defineFakes(ctx, hypervisor, fleet, ownDir); err != nil {
			return nil, err
		}
	}
	machines, err := fleet.Machines()
	if err != nil {
		return nil, err
	}
	c.warnOfUnmatched(machines)
	stopNotifying, err := c.fakes.notify(fleet)
	if err != nil {
		return nil, err
	}
	stopCreating := c.createVolumes(ctx, hypervisor, fleet)
	return func() { stopCreating(); stopNotifying() }, nil
}
