package provision

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/utils/cpuset"

	"github.com/vino-bmc/vino-bmc/internal/domxml"
	"github.com/vino-bmc/vino-bmc/internal/xmldoc"
	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
)

// pinning is where a machine runs. With no CPUs, it runs anywhere.
type pinning struct {
	cpus cpuset.CPUSet
	// dedicated gives each vCPU one of the CPUs, which are all in cell.
	dedicated bool
	cell      int
}

func pinsOf(def *domxml.Domain) (pins []int) {
	for _, pin := range xmldoc.Children(def.At("cputune"), "vcpupin") {
		if cpu, err := strconv.Atoi(xmldoc.Attr(pin, "cpuset")); err == nil {
			pins = append(pins, cpu)
		}
	}
	return pins
}

// pinCPUs places the machines. The domains are the only record of who has
// which CPU, so the placement survives anything that they do.
func (p *Plan) pinCPUs(machines []*machine, leaving map[*domain]bool) {
	if p.spec.CPUExclude == "" || len(machines) == 0 {
		return
	}
	refuse := func(machines []*machine, format string, args ...any) {
		p.problem(format, args...)
		for _, m := range machines {
			m.refuse(fmt.Sprintf(format, args...))
		}
	}
	excluded, err := cpuset.Parse(p.spec.CPUExclude)
	if err != nil {
		refuse(machines, "cpuExclude: %v", err)
		return
	}
	free, all := p.freeCells(excluded, machines, leaving)
	if p.spec.CPUPolicy == v1.CPUShared {
		if all.IsEmpty() {
			refuse(machines, "cpuExclude %s leaves none of the host's CPUs free", excluded)
		}
		for _, m := range machines {
			m.pin = pinning{cpus: all}
		}
		return
	}
	var perCell []string
	for _, c := range free {
		perCell = append(perCell, fmt.Sprintf("%d in NUMA node %d", c.cpus.Size(), c.id))
	}
	if unplaced := dedicate(machines, free); len(unplaced) > 0 {
		needed := 0
		for _, m := range machines {
			needed += m.VCPUs
		}
		refuse(unplaced, "%s does not fit: it needs %d dedicated CPUs in one NUMA node. The lab needs %d in all, and cpuExclude %s "+
			"and other domains leave %d (%s). Exclude fewer, or set configuration.cpuPolicy: shared",
			unplaced[0].Name, unplaced[0].VCPUs, needed, excluded, all.Size(), strings.Join(perCell, ", "))
	}
}

// freeCells returns the CPUs that the lab may use, by cell and together.
func (p *Plan) freeCells(excluded cpuset.CPUSet, machines []*machine, leaving map[*domain]bool) (free []cell, all cpuset.CPUSet) {
	own := map[*domain]bool{}
	for _, m := range machines {
		own[m.domain] = true
	}
	var taken []int
	for _, d := range p.host.domains {
		if !own[d] && (!leaving[d] || d.mark.Adopted) {
			taken = append(taken, d.pins...)
		}
	}
	for _, c := range p.host.caps.cells {
		c.cpus = c.cpus.Difference(excluded.Union(cpuset.New(taken...)))
		free, all = append(free, c), all.Union(c.cpus)
	}
	return free, all
}

// dedicate lets machines keep the CPUs that still suit them, and then gives the
// others the lowest CPUs of the first cell with room. It returns those left over.
func dedicate(machines []*machine, free []cell) (unplaced []*machine) {
	take := func(m *machine, pick func(cpuset.CPUSet) cpuset.CPUSet) bool {
		for i, c := range free {
			if cpus := pick(c.cpus); cpus.Size() == m.VCPUs {
				m.pin, free[i].cpus = pinning{cpus, true, c.id}, c.cpus.Difference(cpus)
				return true
			}
		}
		return false
	}
	var moving []*machine
	for _, m := range machines {
		if m.domain == nil || !take(m, cpuset.New(m.domain.pins...).Intersection) {
			moving = append(moving, m)
		}
	}
	pack := func() {
		unplaced = nil
		for _, m := range moving {
			m.pin = pinning{}
			if !take(m, func(cpus cpuset.CPUSet) cpuset.CPUSet { return cpuset.New(cpus.List()[:min(m.VCPUs, cpus.Size())]...) }) {
				unplaced = append(unplaced, m)
			}
		}
	}
	before := slices.Clone(free)
	if pack(); len(unplaced) > 0 {
		// Small machines may have split the room that a large one needs.
		copy(free, before)
		slices.SortStableFunc(moving, func(a, b *machine) int { return cmp.Compare(b.VCPUs, a.VCPUs) })
		pack()
	}
	return unplaced
}

// upstreamShares is the CPU weight that ViNO gave its domains.
const upstreamShares = "8192"

func (h *Host) writePinning(def *domxml.Domain, pin pinning) {
	vcpu, tune := xmldoc.Ensure(def.Root, "vcpu"), xmldoc.Ensure(def.Root, "cputune")
	vcpu.RemoveAttr("cpuset")
	xmldoc.Remove(tune, "vcpupin", "emulatorpin")
	xmldoc.Remove(def.Root, "numatune")
	if pin.cpus.IsEmpty() {
		if shares := xmldoc.Child(tune, "shares"); xmldoc.Text(shares) == upstreamShares {
			tune.RemoveChild(shares)
		}
	} else {
		vcpu.CreateAttr("placement", "static")
		vcpu.CreateAttr("cpuset", pin.cpus.String())
	}
	if pin.dedicated {
		if !h.info.Session { // A session daemon has no cgroups.
			xmldoc.Ensure(tune, "shares").SetText(upstreamShares)
		}
		for i, cpu := range pin.cpus.List() {
			xmldoc.Add(tune, "vcpupin", "vcpu", strconv.Itoa(i), "cpuset", strconv.Itoa(cpu))
		}
		xmldoc.Add(tune, "emulatorpin", "cpuset", pin.cpus.String())
		if len(h.caps.cells) > 1 {
			xmldoc.Add(xmldoc.Add(def.Root, "numatune"), "memory", "mode", "preferred", "nodeset", strconv.Itoa(pin.cell))
		}
	}
	removeIfEmpty(tune)
}
