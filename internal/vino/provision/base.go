package provision

import (
	"slices"

	"github.com/beevik/etree"

	"github.com/vino-bmc/vino-bmc/internal/domxml"
	"github.com/vino-bmc/vino-bmc/internal/xmldoc"
)

// parseBase reads a base domain, and drops what two machines cannot share.
func parseBase(xml string) (*etree.Element, error) {
	def, err := domxml.Parse(xml)
	if err != nil {
		return nil, err
	}
	def.Root.RemoveAttr("id")
	removeMark(def)
	xmldoc.Remove(def.Root, "genid")
	xmldoc.Remove(def.At("devices"), "interface")
	for _, drive := range def.FixedDisks() {
		if !drive.ReadOnly && xmldoc.Child(drive.Element, "shareable") == nil {
			def.At("devices").RemoveChild(drive.Element)
		}
	}
	if nvram := def.At("os", "nvram"); nvram != nil {
		nvram.Child = nil
	}
	if varstore := def.At("os", "varstore"); varstore != nil {
		varstore.RemoveAttr("path")
	}
	for _, e := range def.Root.FindElements("sysinfo/system/entry[@name='uuid']") {
		e.Parent().RemoveChild(e)
	}
	return def.Root, nil
}

// These elements are copied from a base domain only at creation. Later the BMC edits
// them, or other devices depend on them.
var (
	fixedElements = []string{"name", "uuid", "metadata", "os", "devices", "memory", "currentMemory", "vcpu"}
	fixedDevices  = []string{"disk", "controller", "emulator"}
)

func changeable(parent *etree.Element, fixed []string) []*etree.Element {
	if parent == nil {
		return nil
	}
	return slices.DeleteFunc(parent.ChildElements(), func(e *etree.Element) bool { return slices.Contains(fixed, e.FullTag()) })
}

func tagsOf(elements []*etree.Element) (tags []string) {
	for _, e := range elements {
		tags = append(tags, e.FullTag())
	}
	slices.Sort(tags)
	return slices.Compact(tags)
}

func baseMarkOf(base *etree.Element) baseMark {
	if base == nil {
		return baseMark{}
	}
	return baseMark{
		Digest:   shortDigest(xmldoc.String(base)),
		Elements: tagsOf(changeable(base, fixedElements)),
		Devices:  tagsOf(changeable(xmldoc.Child(base, "devices"), fixedDevices)),
	}
}

// rebase replaces each kind of element that the old base or the new one has.
func rebase(def *domxml.Domain, old baseMark, base *etree.Element) {
	replace := func(parent *etree.Element, oldTags []string, fresh []*etree.Element) {
		tags := slices.Concat(oldTags, tagsOf(fresh))
		if slices.Contains(tags, "serial") {
			tags = append(tags, "console") // libvirt mirrors the first serial port there.
		}
		for _, e := range parent.ChildElements() {
			if slices.Contains(tags, e.FullTag()) {
				parent.RemoveChild(e)
			}
		}
		for _, e := range fresh {
			if e.Space != "" {
				def.Root.CreateAttr("xmlns:"+e.Space, e.NamespaceURI())
			}
			parent.AddChild(e.Copy())
		}
	}
	smm := def.At("features", "smm")
	replace(def.Root, old.Elements, changeable(base, fixedElements))
	replace(xmldoc.Ensure(def.Root, "devices"), old.Devices, changeable(xmldoc.Child(base, "devices"), fixedDevices))
	// The firmware, which is the BMC's, may depend on this feature.
	if smm != nil && def.At("features", "smm") == nil {
		xmldoc.Ensure(def.Root, "features").AddChild(smm)
	}
}
