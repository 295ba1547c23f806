package provision

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"time"

	"github.com/vino-bmc/vino-bmc/internal/domxml"
	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
	"github.com/vino-bmc/vino-bmc/vm"
)

// machine is a machine of the spec, and what the host has of it.
type machine struct {
	v1.Machine
	status *v1.MachineStatus
	// domain is nil for a new machine.
	domain *domain
	// old is the domain's mark. A domain without one gets a partial one.
	old *machineMark
	// inherited lists the disks of a domain that is about to be adopted.
	inherited []string
	// held lists the retired disks that a snapshot or saved memory needs.
	held    []string
	pin     pinning
	refused bool
}

func (m *machine) running() bool { return m.domain != nil && m.domain.running() }

func (m *machine) refuse(reason string) { m.refused, m.status.Message = true, reason }

func (p *Plan) refuse(m *machine, err error) {
	p.problem("machine %s: %v", m.Name, err)
	m.refuse(err.Error())
}

// matchMachines finds each machine's domain. It leaves out those that it refuses.
func (p *Plan) matchMachines() (machines []*machine) {
	renamed := map[string]*domain{} // by the name that the machine had
	for _, d := range p.host.domains {
		if mark := d.oldMark; mark != nil && mark.Lab == p.lab && mark.UUID == d.UUID { // A clone has another UUID.
			renamed[mark.Name] = d
		}
	}
	for _, spec := range p.spec.Machines {
		m := &machine{Machine: spec, status: &v1.MachineStatus{Name: spec.Name, Message: "not provisioned yet"}}
		p.machines = append(p.machines, m.status)
		if d := renamed[m.Name]; d != nil {
			delete(renamed, m.Name)
			p.refuse(m, fmt.Errorf("its domain was renamed to %s; with it powered off, run virsh domrename %[1]s %s", d.Name, m.Name))
			continue
		}
		if err := errors.Join(p.match(m), p.readBase(m.Role)); err != nil {
			p.refuse(m, err)
			continue
		}
		if m.domain != nil {
			p.redefined[m.domain] = true
			m.status.UUID, m.status.Adopted = m.domain.UUID, m.old.Adopted
		}
		machines = append(machines, m)
	}
	for _, name := range slices.Sorted(maps.Keys(renamed)) {
		p.warn("the machine %s was renamed to %s, so it and its disks are left alone", name, renamed[name].Name)
	}
	return machines
}

func (p *Plan) match(m *machine) error {
	d := p.host.byName[m.Name]
	m.domain, m.old = d, &machineMark{Lab: p.lab, Name: m.Name, UUID: m.UUID}
	switch {
	case d == nil:
		m.old.VerifiesTLS = true
	case d.of(p.lab):
		m.old = d.mark
	case d.mark != nil:
		return fmt.Errorf("the lab %s already has a machine of that name on this host", d.mark.Lab)
	case d.markErr != nil:
		return fmt.Errorf("a domain of that name exists, and %w", d.markErr)
	case d.unread != nil:
		return fmt.Errorf("a domain of that name exists, and cannot be read: %w", d.unread)
	case m.NoAdoption:
		return errors.New("a domain of that name exists, and vino-bmc did not create it; " +
			"in a cluster, a domain is adopted only if ViNO left a BareMetalHost for it")
	case d.Transient || !slices.ContainsFunc(m.NICs, func(nic v1.NIC) bool { return slices.Contains(d.macs, nic.MAC) }):
		return errors.New("a domain of that name exists, and vino-bmc did not create it; " +
			"one that ViNO made is adopted only if it has the machine's MAC, so supply ViNO's IPPools too")
	default:
		m.old.UUID, m.old.Adopted = d.UUID, true
	}
	for _, nic := range m.NICs {
		// Upstream gave out MACs twice, and its machines must keep working.
		if user := p.host.macs[nic.MAC]; user != nil && (d == nil || !slices.Contains(d.macs, nic.MAC)) {
			return fmt.Errorf("its MAC %s is in use by the domain %s; choose another macPrefix", nic.MAC, user.Name)
		}
	}
	return nil
}

func (p *Plan) readBase(role string) (err error) {
	if xml := p.spec.BaseDomains[role]; xml != "" && p.bases[role] == nil {
		p.bases[role], err = parseBase(xml)
	}
	return err
}

// planMachine fails only if the host cannot be read.
func (p *Plan) planMachine(ctx context.Context, m *machine) error {
	if m.refused {
		return nil
	}
	for _, nic := range m.NICs {
		if name := networkOf(nic); name != "" && p.networks[name] == nil {
			m.refuse(fmt.Sprintf("the network %s cannot be created", name))
			return nil
		}
	}
	var def *domxml.Domain
	if m.domain == nil {
		def = p.newDomain(m)
	} else if def, _ = domxml.Parse(m.domain.saved); m.domain.mark == nil { // The survey has parsed it once.
		for _, drive := range def.FixedDisks() {
			m.inherited = append(m.inherited, p.host.storage.fileOf(drive))
		}
	}
	disks, err := p.findDisks(ctx, m)
	if err != nil {
		return err
	}
	if err := p.checkDisks(m, disks); err != nil {
		p.refuse(m, err)
		return nil
	}
	m.status.CPUs = m.pin.cpus.String()
	m.status.Architecture, m.status.VerifiesTLS = def.Kind().Arch, m.old.VerifiesTLS
	if m.domain == nil {
		return p.planCreation(ctx, m, vm.DomainKind(def.Kind()), disks)
	}
	if m.status.BootMode, err = p.existingBootMode(ctx, m); err != nil {
		p.refuse(m, fmt.Errorf("reading its firmware: %w", err))
		return nil
	}
	if err := p.findHeld(ctx, m, disks); err != nil {
		return err
	}
	p.planUpdate(m, def, disks)
	return nil
}

func (p *Plan) planCreation(ctx context.Context, m *machine, kind vm.DomainKind, disks []disk) error {
	if kind.Type == "" {
		p.refuse(m, fmt.Errorf("the host cannot run %s guests; is QEMU installed?", kind.Arch))
		return nil
	}
	if ok, err := p.host.hasFirmware(ctx, kind, m.status.BootMode); err != nil {
		return err
	} else if !ok {
		p.refuse(m, fmt.Errorf("the host has no %s firmware for %s (%s); install OVMF, or choose another bootMode", m.status.BootMode, kind.Arch, kind.Machine))
		return nil
	}
	details := []string{phrase("vCPUs", fmt.Sprint(m.VCPUs), "host CPUs", m.status.CPUs,
		"memory", memoryText(m.MemoryMiB<<10), "boot", string(m.status.BootMode))}
	for _, d := range disks {
		size := sizeText(d.SizeBytes) + " " + d.Format
		if !d.mark.Owned {
			size = "as it is"
		}
		details = append(details, fmt.Sprintf("disk %s: %s, %s", d.Target, d.mark.Path, size))
	}
	for _, nic := range m.NICs {
		plug, source := p.plugOf(nic)
		details = append(details, "NIC "+nic.MAC+": "+phrase("", cmp.Or(phrase(plug, source), plug), "address", nic.Address))
	}
	p.add(Change{Action: Create, Kind: "machine", Name: m.Name, Details: details}, m.status, func(ctx context.Context) error {
		return p.converge(ctx, m)
	})
	return nil
}

func (p *Plan) planUpdate(m *machine, def *domxml.Domain, disks []disk) {
	s := p.host.storage
	before := s.describeDomain(def)
	mark := p.writeHardware(def, m, disks)
	after := s.describeDomain(def)
	change := Change{Action: Update, Kind: "machine", Name: m.Name, Details: before.changesTo(after), Destroys: m.deletable(mark.Retired)}
	if m.running() {
		live, _ := domxml.Parse(m.domain.live)
		m.status.Pending = waitsForPowerOff(s.describeDomain(live), after) || slices.ContainsFunc(disks, disk.tooSmall)
	}
	for _, d := range disks {
		switch {
		case d.missing():
			change.Details = append(change.Details, fmt.Sprintf("create %s, %s", d.mark.Path, sizeText(d.SizeBytes)))
		case d.tooSmall() && m.running():
			p.warn("%s grows at the first apply that finds %s powered off", d.mark.Path, m.Name)
		case d.tooSmall():
			change.Details = append(change.Details, fmt.Sprintf("grow %s: %s -> %s", d.mark.Path, sizeText(d.volume.Bytes), sizeText(d.SizeBytes)))
		}
	}
	for _, file := range mark.Retired {
		if !slices.Contains(m.old.Retired, file) && !slices.Contains(change.Destroys, file) {
			change.Destroys = append(change.Destroys, file) // once the guest is off
		}
	}
	p.warnOfUpdate(m, mark)
	switch {
	case m.domain.mark == nil:
		change.Action = Adopt
	case len(change.Details)+len(change.Destroys) > 0:
	case markText(mark) != markText(m.old):
		change.Details = leasesOf(m.old).changesTo(leasesOf(&mark))
	default:
		m.status.Ready, m.status.Message = true, ""
		return
	}
	p.add(change, m.status, func(ctx context.Context) error { return p.converge(ctx, m) })
}

func leasesOf(mark *machineMark) description {
	d := description{"boot MAC": mark.BootMAC}
	for _, nic := range mark.NICs {
		d["address of "+nic.MAC] = nic.Address
	}
	return d
}

func (p *Plan) warnOfUpdate(m *machine, mark machineMark) {
	if m.status.Pending {
		p.warn("%s is running, so changes to its hardware are pending until it is powered off", m.Name)
	}
	if m.old.BootMAC != "" && m.old.BootMAC != m.BootMAC {
		p.warn("the boot MAC of %s changes, which Metal3 refuses: delete and recreate its BareMetalHost", m.Name)
	}
	if m.BootMode != "" && m.BootMode != mark.BootMode {
		p.warn("machines of role %s were created with %s firmware; bootMode %s reaches them when Ironic sets it through the BMC",
			m.Role, mark.BootMode, m.BootMode)
	}
}

// deletable returns those of the retired files that the machine no longer uses.
func (m *machine) deletable(retired []string) []string {
	return slices.DeleteFunc(slices.Clone(retired), func(file string) bool {
		return slices.Contains(m.domain.liveFiles, file) || slices.Contains(m.held, file)
	})
}

// errNoNetwork fails a machine whose network failed. The cause is reported for the network.
var errNoNetwork = errors.New("its network could not be set up")

// converge defines the domain first, as its mark is the record of its disks.
func (p *Plan) converge(ctx context.Context, m *machine) error {
	for _, nic := range m.NICs {
		if n := p.networks[networkOf(nic)]; n != nil && n.failed {
			return errNoNetwork
		}
	}
	disks, err := p.openDisks(ctx, m)
	if err == nil {
		err = p.checkDisks(m, disks)
	}
	if err != nil {
		return err
	}
	var mark machineMark
	if m.domain == nil {
		def := p.newDomain(m)
		mark = p.writeHardware(def, m, disks)
		p.addInitialDevices(def, m, disks)
		err = p.host.fleet.Define(ctx, def.String())
	} else {
		err = p.edit(ctx, m.domain, func(def *domxml.Domain) { mark = p.writeHardware(def, m, disks) })
	}
	if err != nil {
		return err
	}
	m.status.UUID = mark.UUID
	if err := p.fillDisks(ctx, m, disks, &mark); err != nil {
		return err
	}
	if err := p.deleteRetired(ctx, m, mark); err != nil {
		return err
	}
	m.status.Ready, m.status.Message = true, ""
	return nil
}

// openDisks looks at the disks again with their pools active, as only then is
// it certain which files exist.
func (p *Plan) openDisks(ctx context.Context, m *machine) ([]disk, error) {
	s := p.host.storage
	if err := s.openHome(ctx); err != nil {
		return nil, err
	}
	disks, err := p.findDisks(ctx, m)
	for _, d := range disks {
		if err == nil && !d.mark.Inherited {
			_, err = s.open(ctx, path.Dir(d.mark.Path))
		}
	}
	if err != nil {
		return nil, err
	}
	return p.findDisks(ctx, m)
}

func (p *Plan) deleteRetired(ctx context.Context, m *machine, mark machineMark) error {
	if len(mark.Retired) == 0 {
		return nil
	}
	files := m.deletable(mark.Retired)
	for _, file := range files {
		if err := p.deleteDisk(ctx, m.domain, file); err != nil {
			return err
		}
	}
	mark.Retired = slices.DeleteFunc(mark.Retired, func(file string) bool { return slices.Contains(files, file) })
	return p.edit(ctx, m.domain, func(def *domxml.Domain) { writeMark(def.Root, mark) })
}

func (p *Plan) edit(ctx context.Context, d *domain, change func(def *domxml.Domain)) error {
	if err := p.await(ctx, d); err != nil {
		return err
	}
	return p.host.fleet.Edit(ctx, d.UUID, func(xml string) (string, error) {
		def, err := domxml.Parse(xml)
		if err != nil {
			return "", err
		}
		change(def)
		return def.String(), nil
	})
}

// await waits until the fleet knows a domain, which another process may have just
// defined.
func (p *Plan) await(ctx context.Context, d *domain) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	for {
		_, err := p.host.fleet.Machine(d.UUID)
		if !errors.Is(err, vm.ErrNotFound) {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(20 * time.Millisecond):
		}
	}
}
