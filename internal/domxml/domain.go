// Package domxml reads and edits a libvirt domain's XML. It does no I/O, and an
// edit leaves all elements that it is not about as they were.
package domxml

import (
	"cmp"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/beevik/etree"

	"github.com/vino-bmc/vino-bmc/internal/xmldoc"
)

// Domain is a parsed definition.
type Domain struct {
	// Root is the domain element, for edits that have no method here.
	Root *etree.Element
}

// Parse reads a definition.
func Parse(xml string) (*Domain, error) {
	root, err := xmldoc.Parse(xml, "domain")
	if err != nil {
		return nil, err
	}
	return &Domain{root}, nil
}

func (d *Domain) String() string { return xmldoc.String(d.Root) }

// Clone returns a copy that can be edited on its own.
func (d *Domain) Clone() *Domain { return &Domain{d.Root.Copy()} }

// Name returns the domain's name.
func (d *Domain) Name() string { return xmldoc.Text(d.At("name")) }

// UUID returns the domain's UUID in lower case.
func (d *Domain) UUID() string { return strings.ToLower(xmldoc.Text(d.At("uuid"))) }

// At returns the element at a path of tags, or nil.
func (d *Domain) At(path ...string) *etree.Element { return xmldoc.Child(d.Root, path...) }

// Devices returns the devices with a tag.
func (d *Domain) Devices(tag string) []*etree.Element {
	return xmldoc.Children(d.At("devices"), tag)
}

// Device returns the first device with a tag and a type, or nil.
func (d *Domain) Device(tag, kind string) *etree.Element {
	return withAttr(d.Devices(tag), "type", kind)
}

// AddDevice appends a device, with attributes as for [xmldoc.Add].
func (d *Domain) AddDevice(tag string, attrs ...string) *etree.Element {
	return xmldoc.Add(xmldoc.Ensure(d.Root, "devices"), tag, attrs...)
}

// Kind is the type of machine that a domain emulates.
type Kind struct {
	Type, Arch, Machine, Emulator string
}

// Kind returns the domain's type of machine.
func (d *Domain) Kind() Kind {
	osType := d.At("os", "type")
	return Kind{
		Type:     xmldoc.Attr(d.Root, "type"),
		Arch:     cmp.Or(xmldoc.Attr(osType, "arch"), "x86_64"),
		Machine:  xmldoc.Attr(osType, "machine"),
		Emulator: xmldoc.Text(d.At("devices", "emulator")),
	}
}

// QEMU tells that libvirt's QEMU driver runs the machine.
func (k Kind) QEMU() bool { return k.Type == "kvm" || k.Type == "qemu" || k.Type == "hvf" }

// X86 tells that the machine is a PC.
func (k Kind) X86() bool { return k.Arch == "x86_64" || k.Arch == "i686" }

// Q35 tells that the machine is a PC with built-in SATA and no IDE.
func (k Kind) Q35() bool { return strings.Contains(k.Machine, "q35") }

// HasPCIe tells that the machine needs a root port for each PCI device.
func (k Kind) HasPCIe() bool { return k.Q35() || strings.HasPrefix(k.Machine, "virt") }

// I440FX tells that the machine is a PC with built-in IDE and floppy controllers.
func (k Kind) I440FX() bool { return k.X86() && !k.Q35() && k.HasPCI() }

// HasPCI tells that the machine can be given controllers for drives and USB.
func (k Kind) HasPCI() bool {
	return !slices.Contains([]string{"microvm", "isapc", "xenpv", "xenpvh"}, k.Machine)
}

// MemoryBytes returns the memory that the guest boots with.
func (d *Domain) MemoryBytes() int64 {
	memory := d.At("memory")
	size, _ := strconv.ParseInt(xmldoc.Text(memory), 10, 64)
	unit := strings.ToLower(cmp.Or(xmldoc.Attr(memory, "unit"), "k"))
	base := int64(1024)
	if len(unit) == 2 { // KB and MB are decimal; K and KiB are not.
		base = 1000
	}
	for range strings.IndexByte("bkmgtpe", unit[0]) {
		size *= base
	}
	return size
}

// SMBIOS holds the strings that a domain shows its guest.
type SMBIOS struct {
	Manufacturer, Product, Serial, SKU, BIOSVersion string
}

// SetMaker has the domain tell its guest who made it. A product name and a serial
// number that it has already stay. The default serial number is its UUID.
func (d *Domain) SetMaker(manufacturer, product string) {
	if kind := d.Kind(); !kind.X86() && kind.Arch != "aarch64" {
		return // Other machines have no SMBIOS.
	}
	now := d.SMBIOS()
	info := withAttr(xmldoc.Children(d.Root, "sysinfo"), "type", "smbios")
	if info == nil {
		info = xmldoc.Add(d.Root, "sysinfo", "type", "smbios")
	}
	system := xmldoc.Ensure(info, "system")
	set := func(name, text string) {
		entry := withAttr(xmldoc.Children(system, "entry"), "name", name)
		if entry == nil {
			entry = xmldoc.Add(system, "entry", "name", name)
		}
		entry.SetText(text)
	}
	set("manufacturer", manufacturer)
	set("product", cmp.Or(now.Product, product))
	set("serial", cmp.Or(now.Serial, xmldoc.Text(d.At("uuid"))))
	xmldoc.Ensure(d.Root, "os", "smbios").CreateAttr("mode", "sysinfo")
}

// SMBIOS returns the domain's own SMBIOS strings.
func (d *Domain) SMBIOS() SMBIOS {
	for _, info := range xmldoc.Children(d.Root, "sysinfo") {
		if xmldoc.Attr(info, "type") != "smbios" {
			continue
		}
		entry := func(block, name string) string {
			return xmldoc.Text(withAttr(xmldoc.Children(xmldoc.Child(info, block), "entry"), "name", name))
		}
		return SMBIOS{
			Manufacturer: entry("system", "manufacturer"),
			Product:      entry("system", "product"),
			Serial:       entry("system", "serial"),
			SKU:          entry("system", "sku"),
			BIOSVersion:  entry("bios", "version"),
		}
	}
	return SMBIOS{}
}

// NIC is a network interface.
type NIC struct {
	ID, MAC, Address    string
	PrefixLength        int
	Type, Source, Model string
	MTU, VLAN           int
	LinkUp              bool
}

// NICs returns the interfaces of every type.
func (d *Domain) NICs() []NIC {
	var nics []NIC
	leased := d.leasedAddresses()
	for id, e := range d.interfaces() {
		source := xmldoc.Child(e, "source")
		nic := NIC{
			ID:     id,
			MAC:    MACOf(e),
			Type:   xmldoc.Attr(e, "type"),
			Source: cmp.Or(xmldoc.Attr(source, "network"), xmldoc.Attr(source, "bridge"), xmldoc.Attr(source, "dev")),
			Model:  xmldoc.Attr(xmldoc.Child(e, "model"), "type"),
			MTU:    xmldoc.Int(xmldoc.Child(e, "mtu"), "size"),
			VLAN:   xmldoc.Int(xmldoc.Child(e, "vlan", "tag"), "id"),
			LinkUp: xmldoc.Attr(xmldoc.Child(e, "link"), "state") != "down",
		}
		if prefix, ok := leased[nic.MAC]; ok {
			nic.Address, nic.PrefixLength = prefix.Addr().String(), prefix.Bits()
		}
		nics = append(nics, nic)
	}
	return nics
}

// interfaces yields each interface with its ID. That is its MAC address, followed
// by "-2", "-3" and so on if earlier interfaces have the same one.
func (d *Domain) interfaces() iter.Seq2[string, *etree.Element] {
	return func(yield func(string, *etree.Element) bool) {
		seen := map[string]int{}
		for _, e := range d.Devices("interface") {
			id := MACOf(e)
			if seen[id]++; seen[id] > 1 {
				id += "-" + strconv.Itoa(seen[id])
			}
			if !yield(id, e) {
				return
			}
		}
	}
}

// MACOf returns the MAC address of an interface element, in lower case.
func MACOf(nic *etree.Element) string {
	return strings.ToLower(xmldoc.Attr(xmldoc.Child(nic, "mac"), "address"))
}

func withAttr(elements []*etree.Element, name, value string) *etree.Element {
	for _, e := range elements {
		if xmldoc.Attr(e, name) == value {
			return e
		}
	}
	return nil
}

// HasConsole tells that libvirt can connect a client to the first serial port.
func (d *Domain) HasConsole() bool {
	ports := append(d.Devices("console"), d.Devices("serial")...)
	return len(ports) > 0 && xmldoc.Attr(ports[0], "type") == "pty"
}
