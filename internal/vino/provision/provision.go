// Package provision makes a libvirt host match a [v1.HostSpec].
//
// It keeps no state of its own. Each domain and network carries a mark that
// names its lab, and a domain's mark lists its disks before they are created
// and until they are deleted. So a run that is cut short anywhere is finished
// by the next, and nothing without a mark is ever destroyed.
package provision

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/beevik/etree"

	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
	"github.com/vino-bmc/vino-bmc/vm"
)

// DefaultPool holds the disks that state no path, and the serial logs.
const DefaultPool = "vino-default"

// Options are the operator's choices. The zero value works.
type Options struct {
	// Pool replaces [DefaultPool].
	Pool string
	// AllowPhysical lets a network's physicalInterface join its bridge.
	AllowPhysical bool
	// VNCListen is the address of VNC displays. The default is 127.0.0.1.
	VNCListen string
	// Simulated makes this machine's bridges stand in for those of a host that
	// is not real. They are only read.
	Simulated bool
}

// Provisioner provisions one host. Run one plan at a time.
type Provisioner struct {
	hv    vm.Hypervisor
	fleet *vm.Fleet
	opts  Options
}

// New returns a Provisioner. The fleet must be over the same hypervisor.
func New(hv vm.Hypervisor, fleet *vm.Fleet, opts Options) *Provisioner {
	opts.Pool = cmp.Or(opts.Pool, DefaultPool)
	opts.VNCListen = cmp.Or(opts.VNCListen, "127.0.0.1")
	return &Provisioner{hv, fleet, opts}
}

// Apply surveys the host, plans and applies. It does what it can despite a bad
// machine, and the status tells of each. A spec with only a Vino removes that lab.
func (p *Provisioner) Apply(ctx context.Context, spec v1.HostSpec) (v1.HostStatus, error) {
	host, err := p.Survey(ctx)
	if err != nil {
		return v1.HostStatus{}, err
	}
	plan, err := host.Plan(ctx, spec)
	if err != nil {
		return v1.HostStatus{}, err
	}
	return plan.Apply(ctx, nil)
}

// Action is what a [Change] does.
type Action string

// The actions.
const (
	Create  Action = "create"
	Update  Action = "update"
	Adopt   Action = "adopt"
	Release Action = "release"
	Remove  Action = "remove"
)

// Change is one step of a [Plan].
type Change struct {
	Action Action
	// Kind is "machine", "network", "interface" or "pool".
	Kind, Name string
	Details    []string
	// Destroys lists the disks whose contents will be lost.
	Destroys []string
}

func (c Change) String() string { return string(c.Action) + " " + c.Kind + " " + c.Name }

type step struct {
	Change
	run func(context.Context) error
	// machine is nil for a step that is not a machine's.
	machine *v1.MachineStatus
}

// Plan is what it takes to make a host match a spec.
type Plan struct {
	// Problems are the parts of the spec that this host cannot have. The
	// changes leave those out.
	Problems []string

	host     *Host
	spec     v1.HostSpec
	lab      string
	steps    []step
	machines []*v1.MachineStatus
	warnings []string
	// networks holds what NICs attach to, by the name that the spec gives it.
	networks map[string]*attachment
	// subnets holds those of the lab's networks, by the network's name.
	subnets map[string]string
	// bridges holds the existing bridges that the spec names.
	bridges map[string]link
	// bases holds the base domains, by role.
	bases map[string]*etree.Element
	// redefined holds the domains that are machines of the spec.
	redefined map[*domain]bool
	// claimed holds the machine that each disk file was planned for.
	claimed map[string]string
	// failed is set once a step has failed.
	failed bool
}

// Plan works out the changes, and makes none. A Host serves one plan.
func (h *Host) Plan(ctx context.Context, spec v1.HostSpec) (*Plan, error) {
	if spec.Vino.Name == "" {
		return nil, errors.New("the host's spec names no Vino")
	}
	p := &Plan{
		host: h, spec: spec, lab: spec.Vino.String(),
		networks: map[string]*attachment{}, subnets: map[string]string{}, bridges: map[string]link{},
		bases: map[string]*etree.Element{}, redefined: map[*domain]bool{}, claimed: map[string]string{},
	}
	for _, d := range h.domains {
		if d.unread != nil && d.of(p.lab) {
			return nil, fmt.Errorf("reading the machine %s: %w", d.Name, d.unread)
		} else if d.unread != nil {
			p.warn("the domain %s cannot be read, so its MACs, CPUs and disks are not checked against the lab's: %v", d.Name, d.unread)
		}
	}
	machines := p.matchMachines()
	leaving := p.planRemovals()
	p.planNetworks(leaving)
	p.checkBridges()
	p.checkMemory()
	p.pinCPUs(machines, leaving)
	for _, m := range machines {
		if err := p.planMachine(ctx, m); err != nil {
			return nil, err
		}
	}
	p.planPools(leaving)
	return p, nil
}

// Changes lists the steps, in order.
func (p *Plan) Changes() []Change {
	changes := make([]Change, len(p.steps))
	for i, s := range p.steps {
		changes[i] = s.Change
	}
	return changes
}

// Status returns the state of the lab: as it is now, or as Apply left it.
func (p *Plan) Status() v1.HostStatus {
	status := v1.HostStatus{Bridges: p.bridgeStatus(), Warnings: p.warnings}
	for _, m := range p.machines {
		if m.Name != "" { // A removed machine's status is blank.
			status.Machines = append(status.Machines, *m)
		}
	}
	for _, subnet := range p.subnets {
		status.Subnets = append(status.Subnets, subnet)
	}
	slices.Sort(status.Subnets)
	return status
}

// maxReported bounds the failures in an error. The status has them all.
const maxReported = 10

// Apply makes the changes. It calls progress, if not nil, before each. It goes
// on after a failure, unless the hypervisor is lost.
func (p *Plan) Apply(ctx context.Context, progress func(done, total int, next Change)) (v1.HostStatus, error) {
	var failures []error
	for _, problem := range p.Problems {
		failures = append(failures, errors.New(problem))
	}
	for i, s := range p.steps {
		if progress != nil {
			progress(i, len(p.steps), s.Change)
		}
		err := s.run(ctx)
		p.failed = p.failed || err != nil
		if err != nil && s.machine != nil {
			s.machine.Message = err.Error()
		}
		if err != nil && !errors.Is(err, errNoNetwork) {
			failures = append(failures, fmt.Errorf("cannot %s: %w", s.Change, err))
		}
		if errors.Is(err, vm.ErrUnavailable) || err != nil && ctx.Err() != nil {
			break
		}
	}
	if more := len(failures) - maxReported; more > 0 {
		failures = append(failures[:maxReported], fmt.Errorf("and %d more", more))
	}
	return p.Status(), errors.Join(failures...)
}

func (p *Plan) add(change Change, machine *v1.MachineStatus, run func(context.Context) error) {
	p.steps = append(p.steps, step{change, run, machine})
}

func (p *Plan) problem(format string, args ...any) {
	p.Problems = append(p.Problems, fmt.Sprintf(format, args...))
}

// maxWarnings keeps the status small when every machine has the same one.
const maxWarnings = 32

func (p *Plan) warn(format string, args ...any) {
	switch text := fmt.Sprintf(format, args...); {
	case slices.Contains(p.warnings, text) || len(p.warnings) > maxWarnings:
	case len(p.warnings) == maxWarnings:
		p.warnings = append(p.warnings, "further warnings are not shown")
	default:
		p.warnings = append(p.warnings, text)
	}
}
