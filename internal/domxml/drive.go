package domxml

import (
	"cmp"
	"slices"

	"github.com/beevik/etree"

	"github.com/vino-bmc/vino-bmc/internal/xmldoc"
)

// The kinds of drive, as libvirt names them.
const (
	DeviceDisk   = "disk"
	DeviceCD     = "cdrom"
	DeviceFloppy = "floppy"
)

// Drive is a disk element: a fixed disk or a drive for removable media.
type Drive struct {
	Target, Bus, Device string
	// Source is a path or, for other types of disk, a name. It is empty for an empty drive.
	Source string
	// Pool is set when Source is the name of a volume.
	Pool        string
	Serial, WWN string
	Model       string
	SSD         bool
	ReadOnly    bool
	// Element is the disk element itself.
	Element *etree.Element
}

// Removable tells that the drive stays when its medium is ejected.
func (d Drive) Removable() bool { return d.Device == DeviceCD || d.Device == DeviceFloppy }

// Drives returns all disk elements.
func (d *Domain) Drives() []Drive {
	var drives []Drive
	for _, e := range d.Devices("disk") {
		drives = append(drives, readDrive(e))
	}
	return drives
}

// FixedDisks returns the drives of the kind [DeviceDisk].
func (d *Domain) FixedDisks() []Drive {
	return slices.DeleteFunc(d.Drives(), func(drive Drive) bool { return drive.Device != DeviceDisk })
}

// Layers returns what the drive holds, and then what backs that under a snapshot
// or a linked clone. Only their Source and Pool have a meaning.
func (d Drive) Layers() (layers []Drive) {
	for e := d.Element; e != nil; e = xmldoc.Child(e, "backingStore") {
		if layer := readDrive(e); layer.Source != "" {
			layers = append(layers, layer)
		}
	}
	return layers
}

// Sources returns the sources of all layers of all drives.
func (d *Domain) Sources() (sources []string) {
	for _, drive := range d.Drives() {
		for _, layer := range drive.Layers() {
			sources = append(sources, layer.Source)
		}
	}
	return sources
}

func sourceOf(layer *etree.Element) (name string) {
	source := xmldoc.Child(layer, "source")
	for _, attr := range []string{"file", "dev", "volume", "dir", "name", "protocol", "path", "type"} {
		name = cmp.Or(name, xmldoc.Attr(source, attr))
	}
	return name
}

// Drive returns the drive with a target name.
func (d *Domain) Drive(target string) (Drive, bool) {
	e := d.disk(target)
	if e == nil {
		return Drive{}, false
	}
	return readDrive(e), true
}

func readDrive(e *etree.Element) Drive {
	target, source := xmldoc.Child(e, "target"), xmldoc.Child(e, "source")
	return Drive{
		Element:  e,
		Source:   sourceOf(e),
		Target:   xmldoc.Attr(target, "dev"),
		Bus:      xmldoc.Attr(target, "bus"),
		Device:   cmp.Or(xmldoc.Attr(e, "device"), DeviceDisk),
		Pool:     xmldoc.Attr(source, "pool"),
		Serial:   xmldoc.Text(xmldoc.Child(e, "serial")),
		WWN:      xmldoc.Text(xmldoc.Child(e, "wwn")),
		Model:    xmldoc.Text(xmldoc.Child(e, "product")),
		SSD:      xmldoc.Attr(target, "rotation_rate") == "1",
		ReadOnly: xmldoc.Child(e, "readonly") != nil,
	}
}

func (d *Domain) disk(target string) *etree.Element {
	for _, e := range d.Devices("disk") {
		if targetOf(e) == target {
			return e
		}
	}
	return nil
}

func targetOf(disk *etree.Element) string { return xmldoc.Attr(xmldoc.Child(disk, "target"), "dev") }

// Source is an image to put in a drive. The zero value is none.
type Source struct {
	Path            string
	Block, Writable bool
	// Format is raw unless it is set.
	Format string
}

// SetSource changes the medium in a drive that exists.
func (d *Domain) SetSource(target string, source Source) {
	e := d.disk(target)
	xmldoc.Remove(e, "source", "backingStore", "auth", "encryption")
	driver := xmldoc.Ensure(e, "driver")
	driver.CreateAttr("name", "qemu")
	// Never let QEMU probe: a downloaded qcow2 header could name any file of the host.
	driver.CreateAttr("type", cmp.Or(source.Format, "raw"))

	diskType, attr := "file", "file"
	if source.Block {
		diskType, attr = "block", "dev"
	}
	e.CreateAttr("type", diskType)
	if source.Path == "" {
		return
	}
	xmldoc.Add(e, "source", attr, source.Path)
	if source.Writable {
		xmldoc.Remove(e, "readonly")
	} else {
		xmldoc.Ensure(e, "readonly")
	}
}

// SetSerial sets the serial number of a drive that exists.
func (d *Domain) SetSerial(target, serial string) {
	xmldoc.Ensure(d.disk(target), "serial").SetText(serial)
}

// RemoveDrive removes a drive, if it exists.
func (d *Domain) RemoveDrive(target string) {
	if e := d.disk(target); e != nil {
		e.Parent().RemoveChild(e)
	}
}

// DriveXML returns the element of a drive that exists.
func (d *Domain) DriveXML(target string) string { return xmldoc.String(d.disk(target)) }

// HotplugXML is DriveXML without the boot rank and address, which in a running
// guest may belong to another device.
func (d *Domain) HotplugXML(target string) string {
	e := d.disk(target).Copy()
	xmldoc.Remove(e, "boot", "address")
	return xmldoc.String(e)
}
