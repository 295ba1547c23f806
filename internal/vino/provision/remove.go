package provision

import (
	"context"
	"fmt"

	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
	"github.com/vino-bmc/vino-bmc/vm"
)

// planRemovals returns the lab's domains that the spec no longer has.
func (p *Plan) planRemovals() map[*domain]bool {
	wanted, kept := map[string]bool{}, map[string]bool{}
	for _, m := range p.spec.Machines {
		wanted[m.Name] = true
	}
	for _, name := range p.spec.Keep {
		kept[name] = true
	}
	leaving := map[*domain]bool{}
	for _, d := range p.host.domains {
		if !wanted[d.Name] && d.laterLab == p.lab {
			// Passing over it would free the leases of a machine that still exists.
			p.problem("machine %s: it %v", d.Name, d.markErr)
			p.machines = append(p.machines, &v1.MachineStatus{Name: d.Name, UUID: d.UUID, Message: "it " + d.markErr.Error()})
		}
		if !d.of(p.lab) || wanted[d.Name] {
			continue
		}
		status := &v1.MachineStatus{Name: d.Name, UUID: d.UUID, Ready: kept[d.Name], Adopted: d.mark.Adopted, BootMode: d.mark.BootMode}
		p.machines = append(p.machines, status)
		if !kept[d.Name] {
			leaving[d], status.Message = true, "not removed yet"
			p.planRemoval(d, status)
		}
	}
	return leaving
}

func (p *Plan) planRemoval(d *domain, status *v1.MachineStatus) {
	change := Change{Action: Remove, Kind: "machine", Name: d.Name, Destroys: append(d.mark.ownedFiles(), p.volumesOf(d)...)}
	remove := func(ctx context.Context) error { return p.destroy(ctx, d) }
	if d.mark.Adopted {
		change = Change{Action: Release, Kind: "machine", Name: d.Name, Details: []string{"it was adopted, so the domain and its disks stay"}}
		remove = func(ctx context.Context) error { return p.edit(ctx, d, removeMark) }
	} else if d.running() {
		change.Details = []string{"it is running, and will be powered off"}
	}
	p.add(change, status, func(ctx context.Context) error {
		err := remove(ctx)
		if err == nil {
			*status = v1.MachineStatus{}
		}
		return err
	})
}

// volumesOf lists the disks that Redfish clients added to a machine, which go with it.
func (p *Plan) volumesOf(d *domain) (files []string) {
	m, err := p.host.fleet.Machine(d.UUID)
	if err != nil {
		return nil // It is too new to have any.
	}
	for _, disk := range m.Disks {
		if file := d.targets[disk.ID]; disk.Volume != nil && file != "" {
			files = append(files, file)
		}
	}
	return files
}

// keptLogs is how many old logs virtlogd keeps by default.
const keptLogs = 3

// destroy undefines the domain last, as its mark is the record of its files.
func (p *Plan) destroy(ctx context.Context, d *domain) error {
	if err := p.await(ctx, d); err != nil {
		return err
	}
	if err := p.host.fleet.Power(ctx, d.UUID, vm.ActionForceOff); err != nil {
		return err
	}
	files := append(d.mark.ownedFiles(), d.mark.Log)
	for i := range keptLogs {
		files = append(files, fmt.Sprintf("%s.%d", d.mark.Log, i))
	}
	for _, file := range files {
		if err := p.deleteDisk(ctx, d, file); err != nil {
			return err
		}
	}
	return p.host.fleet.Remove(ctx, d.UUID)
}

// unlessFailed skips a removal if an earlier step failed, as a machine may then
// still use what it removes.
func (p *Plan) unlessFailed(run func(context.Context) error) func(context.Context) error {
	return func(ctx context.Context) error {
		if p.failed {
			return nil
		}
		return run(ctx)
	}
}
