package provision

import (
	"slices"
	"strconv"

	"github.com/beevik/etree"

	"github.com/vino-bmc/vino-bmc/internal/xmldoc"
)

// bootDevices returns the machine's root disk and boot NIC. Either may be nil.
func (p *Plan) bootDevices(root *etree.Element, m *machine, disks []disk) (rootDisk, nic *etree.Element) {
	for _, e := range fixedDisks(root) {
		if slices.ContainsFunc(disks, func(d disk) bool { return d.Root && d.mark.Path == p.host.storage.fileOf(e) }) {
			rootDisk = e
		}
	}
	for _, e := range devices(root, "interface") {
		if macOf(e) == m.BootMAC {
			nic = e
		}
	}
	return rootDisk, nic
}

// ranksOf returns the places in the boot order that the devices with a tag hold. "*" is any tag.
func ranksOf(root *etree.Element, tag string) (ranks []int) {
	for _, e := range root.FindElements("devices/" + tag + "/boot") {
		ranks = append(ranks, xmldoc.Int(e, "order"))
	}
	slices.Sort(ranks)
	return ranks
}

// rank gives a device the first of some places in the boot order that is free,
// unless it has one.
func rank(root, device *etree.Element, places ...int) {
	taken := ranksOf(root, "*")
	free := slices.IndexFunc(places, func(place int) bool { return !slices.Contains(taken, place) })
	if device != nil && free >= 0 && xmldoc.Child(device, "boot") == nil {
		xmldoc.Add(device, "boot", "order", strconv.Itoa(places[free]))
	}
}

// writeDevices writes the disks and NICs. Firmware boots only what is in the
// boot order, so the root disk and the boot NIC take the places of those that go.
func (p *Plan) writeDevices(root *etree.Element, m *machine, disks []disk) {
	diskRanks, nicRanks := ranksOf(root, "disk"), ranksOf(root, "interface")
	if all := ranksOf(root, "*"); len(all) > 0 && m.old.BootMAC == "" && m.domain != nil && m.domain.mark != nil {
		nicRanks = []int{slices.Max(all) + 1} // A machine's first NIC goes last.
	}
	p.host.storage.writeDisks(root, m.old, disks)
	p.writeNICs(root, m)
	rootDisk, nic := p.bootDevices(root, m, disks)
	rank(root, rootDisk, diskRanks...)
	rank(root, nic, nicRanks...)
}
