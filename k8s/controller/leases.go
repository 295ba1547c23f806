package controller

import (
	"cmp"

	"github.com/vino-bmc/vino-bmc/internal/vino/plan"
)

const (
	// maxPoolBytes stays clear of the 1.5 MiB that etcd accepts.
	maxPoolBytes = 1_400_000
	// leaseBytes is a lease's JSON, with the longest address but without its owner.
	leaseBytes = 93
	// ownerSuffixBytes is room for what follows a family in a lease's owner: an
	// index, a network's name and the separators.
	ownerSuffixBytes = 8
	maxPoolLeases    = 10_000
)

// settleLeases frees what the hosts have reported they can spare, and then
// leases what they lack. A host that does not fit gets nothing new.
func (p *vinoPass) settleLeases(draft *plan.Leases, now *leases) {
	p.releaseMachines(draft, now)
	p.releaseInterfaces(draft, now)
	draft.Limit = p.poolLimit(now)
	for _, m := range p.members {
		if m.task.goal != goalRun || !m.obstacle.none() {
			continue
		}
		if err := p.lab.Lease(draft, plan.Host{Name: m.name}); err != nil {
			m.obstacle = cause{reason: "LeaseFailed", message: err.Error()}
		}
	}
}

func (p *vinoPass) releaseMachines(draft *plan.Leases, now *leases) {
	var spare []string
	reports := map[string]*report{}
	for _, m := range p.members {
		if m.report == nil || m.report.needed == nil {
			continue
		}
		for _, family := range families(m.host) {
			reports[family] = m.report
		}
	}
	for holder := range now.holders {
		if r := reports[familyOf(holder)]; r != nil && !r.needed.Has(holder) {
			spare = append(spare, holder)
		}
	}
	if len(spare) > 0 {
		draft.Release(spare...)
	}
}

// releaseInterfaces frees the leases of NICs and bridges that are gone.
func (p *vinoPass) releaseInterfaces(draft *plan.Leases, now *leases) {
	var exact []string
	for _, m := range p.members {
		r := cmp.Or(m.report, &report{})
		if r.exact {
			exact = append(exact, m.name)
		}
		if (r.exact || r.cleared) && now.holdsBeyond(m.name, r.bridges) {
			draft.ReleaseBridges(m.name, r.bridges)
		}
	}
	if len(exact) > 0 {
		p.lab.Prune(draft, exact...)
	}
}

// poolLimit returns how many leases fit in one object, given the length of names.
func (p *vinoPass) poolLimit(now *leases) int {
	var family, network int
	for _, m := range p.members {
		if m.host != nil {
			for _, name := range families(m.host) {
				family = max(family, len(name))
			}
		}
	}
	for _, n := range p.vino.Spec.Networks {
		network = max(network, len(n.Name))
	}
	owner := max(now.longestOwner, family+network+ownerSuffixBytes)
	return min(maxPoolLeases, maxPoolBytes/(leaseBytes+owner))
}
