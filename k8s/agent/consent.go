package agent

import (
	"context"
	"slices"

	"github.com/vino-bmc/vino-bmc/internal/vino/provision"
	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
	"github.com/vino-bmc/vino-bmc/vm"
)

// planWithConsent returns a plan that destroys nothing which needs consent and
// lacks it, and the losses that it leaves out. asked is those of the last report.
func (a *agent) planWithConsent(ctx context.Context, spec v1.VinoHostSpec, asked []v1.DiskLoss) (*provision.Plan, []v1.DiskLoss, error) {
	if spec.DestroyDisks {
		plan, err := a.plan(ctx, spec.HostSpec)
		return plan, nil, err
	}
	// The controller wants to know of kept machines too, before it deletes their BareMetalHosts.
	trial := spec.HostSpec
	trial.Keep = nil
	plan, err := a.plan(ctx, trial)
	if err != nil {
		return nil, nil, err
	}
	losses := a.losses(plan, spec, asked)
	if len(losses) == 0 && len(spec.Keep) == 0 {
		return plan, nil, nil
	}

	safe := *spec.HostSpec.DeepCopy()
	for _, loss := range losses {
		safe.Keep = append(safe.Keep, loss.Machine)
		safe.Machines = slices.DeleteFunc(safe.Machines, func(m v1.Machine) bool { return m.Name == loss.Machine })
	}
	plan, err = a.plan(ctx, safe)
	return plan, losses, err
}

func (a *agent) plan(ctx context.Context, spec v1.HostSpec) (*provision.Plan, error) {
	survey, err := a.Provisioner.Survey(ctx)
	if err != nil {
		return nil, err
	}
	return survey.Plan(ctx, spec)
}

// losses lists all that a plan destroys, but for the removal of machines that are off.
func (a *agent) losses(plan *provision.Plan, spec v1.VinoHostSpec, asked []v1.DiskLoss) (losses []v1.DiskLoss) {
	for _, change := range plan.Changes() {
		loss := v1.DiskLoss{Machine: change.Name, Removal: change.Action == provision.Remove, Disks: change.Destroys}
		// A loss that awaited consent still does after the guest or its host is switched off.
		open := !slices.Contains(spec.WereInUse, loss.Machine) &&
			slices.ContainsFunc(asked, func(old v1.DiskLoss) bool { return old.Machine == loss.Machine && old.Removal })
		if len(loss.Disks) > 0 && (!loss.Removal || open || !a.isOff(loss.Machine)) {
			losses = append(losses, loss)
		}
	}
	return losses
}

func (a *agent) isOff(machine string) bool {
	m, err := a.Fleet.Machine(machine)
	return err == nil && m.Power == vm.PowerOff
}
