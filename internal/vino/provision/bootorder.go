package provision

import (
	"slices"

	"github.com/vino-bmc/vino-bmc/internal/domxml"
)

// rootTarget returns the target name of the machine's root disk, if it has one.
func (s *storage) rootTarget(def *domxml.Domain, disks []disk) (target string) {
	for _, drive := range def.FixedDisks() {
		if slices.ContainsFunc(disks, func(d disk) bool { return d.Root && d.mark.Path == s.fileOf(drive) }) {
			target = drive.Target
		}
	}
	return target
}

// rank puts a device that is not yet in the boot order at the first of the given
// positions that is free.
func rank(def *domxml.Domain, id string, places ...int) {
	order := def.BootOrder()
	for _, place := range places {
		if id != "" && !slices.ContainsFunc(order.Ranks, func(r domxml.Rank) bool { return r.ID == id || r.Order == place }) {
			order.Ranks = append(order.Ranks, domxml.Rank{ID: id, Order: place})
			def.SetBootOrder(order)
			return
		}
	}
}

// writeDevices writes the disks and NICs. Firmware boots only what is in the
// boot order, so the root disk and the boot NIC take the places of those that go.
func (p *Plan) writeDevices(def *domxml.Domain, m *machine, disks []disk) {
	var diskPlaces, nicPlaces []int
	ranks, nics := def.BootOrder().Ranks, def.NICs()
	for _, r := range ranks {
		if _, isDrive := def.Drive(r.ID); isDrive {
			diskPlaces = append(diskPlaces, r.Order)
		} else if slices.ContainsFunc(nics, func(nic domxml.NIC) bool { return nic.ID == r.ID }) {
			nicPlaces = append(nicPlaces, r.Order)
		}
	}
	if len(ranks) > 0 && m.old.BootMAC == "" && m.domain != nil && m.domain.mark != nil {
		nicPlaces = []int{ranks[len(ranks)-1].Order + 1} // A machine's first NIC goes last.
	}
	p.host.storage.writeDisks(def, m.old, disks)
	p.writeNICs(def, m)
	rank(def, p.host.storage.rootTarget(def, disks), diskPlaces...)
	rank(def, m.BootMAC, nicPlaces...)
}
