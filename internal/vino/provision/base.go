package provision

import (
	"slices"

	"github.com/beevik/etree"

	"github.com/vino-bmc/vino-bmc/internal/xmldoc"
)

// parseBase reads a base domain, and drops what two machines cannot share.
func parseBase(xml string) (*etree.Element, error) {
	root, err := xmldoc.Parse(xml, "domain")
	if err != nil {
		return nil, err
	}
	root.RemoveAttr("id")
	removeMark(root)
	xmldoc.Remove(root, "genid")
	xmldoc.Remove(xmldoc.Child(root, "devices"), "interface")
	for _, e := range fixedDisks(root) {
		if xmldoc.Child(e, "readonly") == nil && xmldoc.Child(e, "shareable") == nil {
			e.Parent().RemoveChild(e)
		}
	}
	if nvram := xmldoc.Child(root, "os", "nvram"); nvram != nil {
		nvram.Child = nil
	}
	if varstore := xmldoc.Child(root, "os", "varstore"); varstore != nil {
		varstore.RemoveAttr("path")
	}
	for _, e := range root.FindElements("sysinfo/system/entry[@name='uuid']") {
		e.Parent().RemoveChild(e)
	}
	return root, nil
}

// A base gives these to a new domain only. Later they hold the BMC's work, or
// what the other devices are attached to.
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
func rebase(root *etree.Element, old baseMark, base *etree.Element) {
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
				root.CreateAttr("xmlns:"+e.Space, e.NamespaceURI())
			}
			parent.AddChild(e.Copy())
		}
	}
	smm := xmldoc.Child(root, "features", "smm")
	replace(root, old.Elements, changeable(base, fixedElements))
	replace(xmldoc.Ensure(root, "devices"), old.Devices, changeable(xmldoc.Child(base, "devices"), fixedDevices))
	// The firmware, which is the BMC's, may depend on this feature.
	if smm != nil && xmldoc.Child(root, "features", "smm") == nil {
		xmldoc.Ensure(root, "features").AddChild(smm)
	}
}
