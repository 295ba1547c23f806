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
	// Autoselected tells that libvirt chooses the files.
	Autoselected bool
	// Loader is the firmware's code, and Vars the template of its variable store.
	Loader, Vars string
	// Store is the file that holds the variables, if the definition names one.
	Store string
}

var firmwareTags = []string{"firmware", "loader", "nvram"}

// Firmware reads the domain's firmware. Where it names files, only their names
// tell what they hold.
func (d *Domain) Firmware() Firmware {
	loader, auto := d.at("os", "loader"), xmldoc.Attr(d.at("os"), "firmware")
	fw := Firmware{Autoselected: auto != "", Loader: xmldoc.Text(loader), Vars: xmldoc.Attr(d.at("os", "nvram"), "template")}
	fw.UEFI = auto == "efi" || xmldoc.Attr(loader, "type") == "pflash" ||
		nameHas(xmldoc.Text(loader), "ovmf", "aavmf", "edk2", "efi")
	if !fw.UEFI {
		return fw
	}
	fw.Store = cmp.Or(xmldoc.Text(d.at("os", "nvram")), xmldoc.Attr(d.at("os", "nvram", "source"), "file"))
	feature := func(name string) string {
		return xmldoc.Attr(withAttr(xmldoc.Children(d.at("os", "firmware"), "feature"), "name", name), "enabled")
	}
	switch keys := feature("enrolled-keys"); {
	case keys == "no" || feature("secure-boot") == "no":
	case keys == "yes":
		fw.Secure = true
	case fw.Vars != "":
		fw.Secure = nameHas(fw.Vars, "secboot", "ms", "snakeoil", "suse", "opensuse")
	case xmldoc.Text(loader) != "":
		// A "secboot" loader is merely able to check; these come paired with keys.
		fw.Secure = nameHas(xmldoc.Text(loader), "ms", "snakeoil", "suse", "opensuse")
	default:
		fw.Undecided = true
		fw.Secure = feature("secure-boot") == "yes" || xmldoc.Attr(loader, "secure") == "yes"
	}
	return fw
}

func nameHas(file string, words ...string) bool {
	parts := strings.FieldsFunc(strings.ToLower(path.Base(file)), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	return slices.ContainsFunc(parts, func(part string) bool { return slices.Contains(words, part) })
}

// RemoveUEFI leaves the domain with its default BIOS, and returns what it
// removed for RestoreUEFI.
func (d *Domain) RemoveUEFI() string {
	os, removed := xmldoc.Ensure(d.root, "os"), etree.NewElement("os")
	if attr := os.RemoveAttr("firmware"); attr != nil {
		removed.CreateAttr("firmware", attr.Value)
	}
	moveFirmware(os, removed)
	return xmldoc.String(removed)
}

// RestoreUEFI undoes RemoveUEFI.
func (d *Domain) RestoreUEFI(removed string) error {
	from, err := xmldoc.Parse(removed, "os")
	if err != nil {
		return err
	}
	d.RemoveUEFI()
	if auto := xmldoc.Attr(from, "firmware"); auto != "" {
		d.at("os").CreateAttr("firmware", auto)
	}
	moveFirmware(from, d.at("os"))
	return nil
}

func moveFirmware(from, to *etree.Element) {
	for _, tag := range firmwareTags {
		for _, e := range xmldoc.Children(from, tag) {
			to.AddChild(e)
		}
	}
}

// UEFI is firmware to install. Without a Loader, libvirt selects the files.
type UEFI struct {
	Secure       bool
	Loader, Vars string
}

// SetUEFI installs UEFI firmware. The variable store stays where it is.
func (d *Domain) SetUEFI(fw UEFI) {
	nvram := d.at("os", "nvram")
	d.RemoveUEFI()
	os, secure := d.at("os"), "no"
	if fw.Secure {
		secure = "yes"
	}
	if fw.Loader == "" {
		os.CreateAttr("firmware", "efi")
		features := xmldoc.Add(os, "firmware")
		xmldoc.Add(features, "feature", "enabled", secure, "name", "enrolled-keys")
		xmldoc.Add(features, "feature", "enabled", secure, "name", "secure-boot")
	} else {
		xmldoc.Add(os, "loader", "readonly", "yes", "secure", secure, "type", "pflash").SetText(fw.Loader)
	}

	nvram = cmp.Or(nvram, etree.NewElement("nvram"))
	nvram.RemoveAttr("template")
	nvram.RemoveAttr("templateFormat")
	if fw.Loader != "" && fw.Vars != "" {
		nvram.CreateAttr("template", fw.Vars)
	}
	if len(nvram.Child) > 0 || xmldoc.Attr(nvram, "template") != "" {
		os.AddChild(nvram)
	}

	if d.Kind().X86() {
		xmldoc.Ensure(d.root, "features", "acpi") // libvirt refuses UEFI without it.
		if fw.Secure {
			xmldoc.Ensure(d.root, "features", "smm").CreateAttr("state", "on")
		}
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
