package sushy

import (
	"context"
	"fmt"
	"os"

	"github.com/vino-bmc/vino-bmc/vm"
)

// inner renames the interface, which cannot be embedded under the name of one of its methods.
type inner = vm.Machines

// machines behave as sushy-emulator's do, where its clients count on that.
type machines struct {
	inner
	Options
}

// Power leaves a machine off that is told to restart.
func (s machines) Power(ctx context.Context, id string, action vm.PowerAction) error {
	m, err := s.Machine(id)
	if err != nil {
		return err
	}
	off := m.Power == vm.PowerOff
	stops := action == vm.ActionForceOff || action == vm.ActionGracefulShutdown || action == vm.ActionPushPowerButton && !off
	restarts := action == vm.ActionForceRestart || action == vm.ActionGracefulRestart
	switch {
	case stops && s.KeepOn:
		return fmt.Errorf("%w: powering off is disabled by SUSHY_EMULATOR_DISABLE_POWER_OFF", vm.ErrUnsupported)
	case restarts && off && !s.Fake:
		return nil
	default:
		return s.inner.Power(ctx, id, action)
	}
}

// Update makes a boot target count without BootSourceOverrideEnabled, which
// scripts leave out because it never mattered.
func (s machines) Update(ctx context.Context, id string, change vm.Change) error {
	m, err := s.Machine(id)
	if err != nil {
		return err
	}
	if change.Target != "" && change.Target != vm.TargetNone && change.Override == "" && m.Boot.Override == vm.OverrideDisabled {
		if change.Override = vm.OverrideContinuous; change.Target == vm.TargetNext {
			change.Override = vm.OverrideOnce
		}
	}
	if change.HTTPBoot != nil {
		image, err := s.withBundle(*change.HTTPBoot)
		if err != nil {
			return err
		}
		change.HTTPBoot = &image
	}
	return s.inner.Update(ctx, id, change)
}

func (s machines) Insert(ctx context.Context, id string, slot vm.Slot, image vm.Image) error {
	image, err := s.withBundle(image)
	if err != nil {
		return err
	}
	return s.inner.Insert(ctx, id, slot, image)
}

// withBundle reads the file each time, since users add to it while the server runs.
func (s machines) withBundle(image vm.Image) (vm.Image, error) {
	if s.CABundle == "" || !image.VerifyTLS || len(image.CAs) > 0 {
		return image, nil
	}
	bundle, err := os.ReadFile(s.CABundle)
	if err != nil {
		return image, fmt.Errorf("the CA bundle: %w", err)
	}
	image.CAs = []string{string(bundle)}
	return image, nil
}

// Eject also makes the disk the boot target.
func (s machines) Eject(ctx context.Context, id string, slot vm.Slot) error {
	if err := s.inner.Eject(ctx, id, slot); err != nil {
		return err
	}
	return s.inner.Update(ctx, id, vm.Change{Target: vm.TargetDisk, Override: vm.OverrideContinuous})
}
