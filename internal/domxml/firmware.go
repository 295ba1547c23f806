package domxml

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/beevik/etree"

	"github.com/vino-bmc/vino-bmc/internal/xmldoc"
)

// Firmware is what a definition says about its firmware.
type Firmware struct {
	UEFI bool
	// Secure tells that keys are enrolled, so that signatures are checked.
	Secure bool
	// Undecided tells that libvirt chooses at start whether it is secure.
	Undecided bool
	// NoSecureBoot tells that the loader is known to check no signatures.
	NoSecureBoot bool
	// Loader is the firmware's code, and Vars the template of its variables. Without
	// a Loader, libvirt selects both at start. From 9.2 on it writes them down when
	// the domain is defined, and then says firmware="efi" of any loader that it knows.
	Loader, Vars string
	// Store is the file that holds the variables, if the definition names one.
	Store string
	// Unresettable tells that the variables are not in a file of libvirt's, or that there are none.
	Unresettable bool
}

// From libvirt 12.1 on, some firmware has a varstore in place of nvram.
var firmwareTags = []string{"firmware", "loader", "nvram", "varstore"}

// Firmware reads the domain's firmware. Where it names files, only their names
// tell what they hold.
func (d *Domain) Firmware() Firmware {
	loader, nvram, varstore := d.At("os", "loader"), d.At("os", "nvram"), d.At("os", "varstore")
	fw := Firmware{Loader: xmldoc.Text(loader), Vars: cmp.Or(xmldoc.Attr(nvram, "template"), xmldoc.Attr(varstore, "template"))}
	fw.UEFI = xmldoc.Attr(d.At("os"), "firmware") == "efi" || xmldoc.Attr(loader, "type") == "pflash" || varstore != nil ||
		nameHas(fw.Loader, "ovmf", "aavmf", "edk2", "efi")
	if !fw.UEFI {
		return fw
	}
	fw.Store = cmp.Or(xmldoc.Text(nvram), xmldoc.Attr(xmldoc.Child(nvram, "source"), "file"), xmldoc.Attr(varstore, "path"))
	fw.Unresettable = xmldoc.Attr(loader, "stateless") == "yes" || cmp.Or(xmldoc.Attr(nvram, "type"), "file") != "file" ||
		xmldoc.Attr(loader, "type") == "rom" && varstore == nil
	feature := func(name string) string {
		return xmldoc.Attr(withAttr(xmldoc.Children(d.At("os", "firmware"), "feature"), "name", name), "enabled")
	}
	fw.NoSecureBoot = feature("secure-boot") == "no"
	switch keys := feature("enrolled-keys"); {
	case keys == "no" || fw.NoSecureBoot:
	case keys == "yes":
		fw.Secure = true
	case fw.Vars != "":
		fw.Secure = nameHas(fw.Vars, "secboot", "ms", "snakeoil", "suse", "opensuse")
	case fw.Loader != "":
		// A "secboot" loader is merely able to check; these come paired with keys.
		fw.Secure = nameHas(fw.Loader, "ms", "snakeoil", "suse", "opensuse")
	default:
		fw.Undecided = d.smm() != "off"
	}
	return fw
}

func nameHas(file string, words ...string) bool {
	parts := strings.FieldsFunc(strings.ToLower(path.Base(file)), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	return slices.ContainsFunc(parts, func(part string) bool { return slices.Contains(words, part) })
}

const smmAbsent = "absent"

// smm returns the state of the processor mode that protects the keys on a PC.
func (d *Domain) smm() string {
	if e := d.At("features", "smm"); e != nil {
		return cmp.Or(xmldoc.Attr(e, "state"), "on")
	}
	return smmAbsent
}

// SetAside is a firmware that a domain does not use for now.
type SetAside struct {
	// OS is an os element with just the firmware's parts.
	OS  string `xml:",chardata"`
	SMM string `xml:"smm,attr,omitempty"`
	// Owner is the UUID of the domain. A copy of that domain has the same metadata.
	Owner      string `xml:"owner,attr,omitempty"`
	ResetNVRAM bool   `xml:"resetNVRAM,attr,omitempty"`
}

// TakeFirmware leaves the domain with the hypervisor's default, and returns what it had.
func (d *Domain) TakeFirmware() *SetAside {
	taken := etree.NewElement("os")
	moveFirmware(xmldoc.Ensure(d.Root, "os"), taken)
	return &SetAside{OS: xmldoc.String(taken), SMM: d.smm()}
}

// PutFirmware undoes TakeFirmware.
func (d *Domain) PutFirmware(aside *SetAside) error {
	from, err := xmldoc.Parse(aside.OS, "os")
	if err != nil {
		return err
	}
	d.TakeFirmware()
	moveFirmware(from, d.At("os"))
	if aside.SMM == smmAbsent {
		xmldoc.Remove(d.At("features"), "smm")
	} else if aside.SMM != "" && aside.SMM != d.smm() {
		xmldoc.Ensure(d.Root, "features", "smm").CreateAttr("state", aside.SMM)
	}
	return nil
}

func moveFirmware(from, to *etree.Element) {
	if attr := from.RemoveAttr("firmware"); attr != nil {
		to.CreateAttr("firmware", attr.Value)
	}
	for _, tag := range firmwareTags {
		for _, e := range xmldoc.Children(from, tag) {
			to.AddChild(e)
		}
	}
}

// UEFI is firmware to install. libvirt chooses what is left empty.
type UEFI struct {
	Secure              bool
	Loader, Vars, Store string
}

// SetUEFI replaces the firmware.
func (d *Domain) SetUEFI(fw UEFI) {
	d.TakeFirmware()
	os := d.At("os")
	if fw.Loader == "" {
		RequestKeys(os, fw.Secure)
	} else {
		xmldoc.Add(os, "loader", "readonly", "yes", "secure", yesNo(fw.Secure), "type", "pflash").SetText(fw.Loader)
		if fw.Vars != "" {
			xmldoc.Add(os, "nvram", "template", fw.Vars)
		}
	}
	d.SetStore(fw.Store)
	if d.Kind().X86() {
		xmldoc.Ensure(d.Root, "features", "acpi") // libvirt refuses UEFI without it.
		if fw.Secure {
			xmldoc.Ensure(d.Root, "features", "smm").CreateAttr("state", "on")
		}
	}
}

// SetStore names the file of the UEFI variables, whose extension tells its format.
func (d *Domain) SetStore(file string) {
	switch ext := path.Ext(file); {
	case file == "":
	case ext == ".json":
		xmldoc.Ensure(d.Root, "os", "varstore").CreateAttr("path", file)
	case ext == ".qcow2":
		xmldoc.Ensure(d.Root, "os", "nvram").CreateAttr("format", "qcow2")
		fallthrough
	default:
		xmldoc.Ensure(d.Root, "os", "nvram").SetText(file)
	}
}

// RequestKeys has libvirt select UEFI firmware with or without secure boot keys.
func RequestKeys(os *etree.Element, keys bool) {
	os.CreateAttr("firmware", "efi")
	features := xmldoc.Add(os, "firmware")
	xmldoc.Add(features, "feature", "enabled", yesNo(keys), "name", "enrolled-keys")
	xmldoc.Add(features, "feature", "enabled", yesNo(keys), "name", "secure-boot")
}

func yesNo(b bool) string {
	if b {
		return "yes"
	}
	return "no"
}
