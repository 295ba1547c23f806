package domxml

import (
	"slices"
	"strings"

	"github.com/beevik/etree"

	"github.com/vino-bmc/vino-bmc/internal/xmldoc"
)

const sushyNamespace = "http://openstack.org/xmlns/libvirt/sushy"

// sushyState takes over the BIOS values and media of sushy-tools. Its own
// metadata stays untouched, so that a lab can switch back.
func (d *Domain) sushyState() State {
	var state State
	if bios := xmldoc.Metadata(d.Root, sushyNamespace); bios != nil {
		state.BIOS = sushyValues(bios, "attributes")
		state.PendingBIOS = sushyValues(bios, "pending_attributes")
		state.Versions = sushyVersions(bios, "versions")
		state.PendingVersions = sushyVersions(bios, "pending_versions")
	}
	suffix := "-" + d.UUID() + ".img"
	for _, drive := range d.Drives() {
		slot := "cd"
		if drive.Device == DeviceFloppy {
			slot = "floppy"
		}
		taken := slices.ContainsFunc(state.Media, func(m Medium) bool { return m.Slot == slot })
		if drive.Removable() && !taken && strings.HasSuffix(drive.Source, suffix) {
			state.Media = append(state.Media, Medium{Slot: slot, Drive: drive.Target, Path: drive.Source, Writable: !drive.ReadOnly})
		}
	}
	return state
}

func sushyValues(bios *etree.Element, tag string) Values {
	var values Values
	if list := bios.SelectElement(tag); list != nil {
		for _, item := range list.ChildElements() {
			values.Set(xmldoc.Attr(item, "name"), xmldoc.Attr(item, "value"))
		}
	}
	return values
}

// sushyVersions renames the one component that sushy-tools has.
func sushyVersions(bios *etree.Element, tag string) Values {
	if version, ok := sushyValues(bios, tag)["BiosVersion"]; ok {
		return Values{"BIOS": version}
	}
	return nil
}
