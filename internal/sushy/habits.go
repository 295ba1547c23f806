package sushy

import (
	"context"
	"fmt"
	"os"

	"github.com/vino-bmc/vino-bmc/redfish"
	"github.com/vino-bmc/vino-bmc/vm"
)

// inner renames the interface, which cannot be embedded under the name of one of its methods.
type inner = redfish.Machines

// habits are the ways of sushy-emulator that clients count on, and that no option expresses.
type habits struct {
	inner
	keepOn, fake bool
	// caBundle replaces the system's certificate authorities for images.
	caBundle string
}

// Wrap makes machines behave as sushy-emulator's do.
func (c *Config) Wrap(machines redfish.Machines) redfish.Machines {
	h := c.habits
	h.inner = machines
	return h
}

func (h habits) Power(ctx context.Context, id string, action vm.PowerAction) error {
	m, err := h.Machine(id)
	if err != nil {
		return err
	}
	off := m.Power == vm.PowerOff
	stops := action == vm.ActionForceOff || action == vm.ActionGracefulShutdown || action == vm.ActionPushPowerButton && !off
	restarts := action == vm.ActionForceRestart || action == vm.ActionGracefulRestart
	switch {
	case stops && h.keepOn:
		return fmt.Errorf("%w: powering off is disabled by %sDISABLE_POWER_OFF", vm.ErrUnsupported, prefix)
	case restarts && off && !h.fake:
		return nil
	default:
		return h.inner.Power(ctx, id, action)
	}
}

// Update makes a boot target count without BootSourceOverrideEnabled, which
// scripts leave out because it never mattered.
func (h habits) Update(ctx context.Context, id string, change vm.Change) error {
	m, err := h.Machine(id)
	if err != nil {
		return err
	}
	if change.Target != "" && change.Target != vm.TargetNone && change.Override == "" && m.Boot.Override == vm.OverrideDisabled {
		change.Override = vm.OverrideContinuous
	}
	if change.HTTPBoot != nil {
		image, err := h.withBundle(*change.HTTPBoot)
		if err != nil {
			return err
		}
		change.HTTPBoot = &image
	}
	return h.inner.Update(ctx, id, change)
}

func (h habits) Insert(ctx context.Context, id string, slot vm.Slot, image vm.Image) error {
	image, err := h.withBundle(image)
	if err != nil {
		return err
	}
	return h.inner.Insert(ctx, id, slot, image)
}

// withBundle reads the file each time, since users add to it while the server runs.
func (h habits) withBundle(image vm.Image) (vm.Image, error) {
	if h.caBundle == "" || !image.VerifyTLS || len(image.CAs) > 0 {
		return image, nil
	}
	bundle, err := os.ReadFile(h.caBundle)
	if err != nil {
		return image, fmt.Errorf("the CA bundle: %w", err)
	}
	image.CAs = []string{string(bundle)}
	return image, nil
}

// Eject also makes the disk the boot target.
func (h habits) Eject(ctx context.Context, id string, slot vm.Slot) error {
	if err := h.inner.Eject(ctx, id, slot); err != nil {
		return err
	}
	return h.inner.Update(ctx, id, vm.Change{Target: vm.TargetDisk, Override: vm.OverrideContinuous})
}
