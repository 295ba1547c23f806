package domxml

import (
	"slices"
	"strconv"
	"strings"

	"github.com/beevik/etree"

	"github.com/vino-bmc/vino-bmc/internal/xmldoc"
)

// AddCD adds an empty optical drive on a bus that the firmware can boot from,
// and returns its target name.
func (d *Domain) AddCD() string {
	bus, prefix, port := d.placeCD()
	e := d.addDrive(DeviceCD, bus, d.nextTarget(prefix))
	xmldoc.Add(e, "readonly")
	xmldoc.Add(e, "address", "type", "drive", "controller", strconv.Itoa(port.controller),
		"bus", strconv.Itoa(port.bus), "target", "0", "unit", strconv.Itoa(port.unit))
	return targetOf(e)
}

// AddFirstCD is AddCD for a new domain. The drive takes the first free name,
// from which libvirt derives its address.
func (d *Domain) AddFirstCD() {
	bus, prefix, _ := d.placeCD()
	xmldoc.Add(d.addDrive(DeviceCD, bus, d.FreeTarget(prefix+"a")), "readonly")
}

// placeCD chooses where a new optical drive goes, and adds a controller if it needs one.
func (d *Domain) placeCD() (bus, prefix string, _ port) {
	bus, prefix = "scsi", "sd"
	switch kind := d.Kind(); {
	case kind.I440FX() && d.freePort("ide").controller == 0: // There is only the built-in controller.
		bus, prefix = "ide", "hd"
	case kind.X86():
		bus = "sata"
	}
	port := d.freePort(bus)
	if bus == "scsi" && d.controller(bus, port.controller) == nil {
		d.AddDevice("controller", "type", bus, "index", strconv.Itoa(port.controller), "model", "virtio-scsi")
	}
	return bus, prefix, port
}

// AddFloppy adds an empty floppy drive. It returns "" if the machine has no
// floppy controller, or no room on it.
func (d *Domain) AddFloppy() string {
	if !d.Kind().I440FX() && d.controller("fdc", 0) == nil || d.disk("fdb") != nil {
		return ""
	}
	return targetOf(d.addDrive(DeviceFloppy, "fdc", d.nextTarget("fd")))
}

// AddUSBStick adds a USB disk, which needs a source before it can be defined.
// It returns "" if the machine's USB is switched off.
func (d *Domain) AddUSBStick() string {
	switch usb := d.controller("usb", 0); {
	case usb == nil:
		d.AddDevice("controller", "type", "usb", "index", "0", "model", "qemu-xhci")
	case xmldoc.Attr(usb, "model") == "none":
		return ""
	}
	e := d.addDrive(DeviceDisk, "usb", d.nextTarget("sd"))
	xmldoc.Child(e, "target").CreateAttr("removable", "on")
	return targetOf(e)
}

// AddDisk adds a virtio disk, which needs a source before it can be defined.
func (d *Domain) AddDisk() string {
	return targetOf(d.addDrive(DeviceDisk, "virtio", d.nextTarget("vd")))
}

// FreeTarget returns a name such as "sdb" or, if a drive has it, the next that is free.
func (d *Domain) FreeTarget(target string) string {
	for d.disk(target) != nil {
		target = target[:2] + driveLetters(driveIndex(target)+1)
	}
	return target
}

// nextTarget returns the name after the last one in use. A name in a gap could sort
// first, and so become the drive that <boot dev='hd'/> means.
func (d *Domain) nextTarget(prefix string) string {
	next := 0
	for _, drive := range d.Drives() {
		if strings.HasPrefix(drive.Target, prefix) {
			next = max(next, driveIndex(drive.Target)+1)
		}
	}
	return prefix + driveLetters(next)
}

func (d *Domain) addDrive(device, bus, target string) *etree.Element {
	e := d.AddDevice("disk", "type", "file", "device", device)
	xmldoc.Add(e, "driver", "name", "qemu", "type", "raw")
	xmldoc.Add(e, "target", "dev", target, "bus", bus)
	return e
}

// driveIndex counts as libvirt does: sda is 0, sdz 25 and sdaa 26.
func driveIndex(target string) int {
	n := 0
	for i := 2; i < len(target) && 'a' <= target[i] && target[i] <= 'z'; i++ {
		n = n*26 + int(target[i]-'a') + 1
	}
	return n - 1
}

func driveLetters(index int) string {
	if index < 0 {
		return ""
	}
	return driveLetters(index/26-1) + string(rune('a'+index%26))
}

func (d *Domain) controller(bus string, index int) *etree.Element {
	for _, e := range d.Devices("controller") {
		if xmldoc.Attr(e, "type") == bus && xmldoc.Int(e, "index") == index {
			return e
		}
	}
	return nil
}

// port is a drive's address on its bus.
type port struct{ controller, bus, unit int }

// nthPort numbers a bus's ports as libvirt does for drives without an address.
func nthPort(bus string, n int) port {
	switch bus {
	case "ide":
		return port{n / 4, n % 4 / 2, n % 2}
	case "sata":
		return port{n / 6, 0, n % 6}
	default:
		return port{n / 7, 0, n % 7}
	}
}

func (d *Domain) freePort(bus string) port {
	var taken []port
	for _, e := range slices.Concat(d.Devices("disk"), d.Devices("hostdev")) {
		if xmldoc.Attr(xmldoc.Child(e, "target"), "bus") != bus && xmldoc.Attr(e, "type") != bus {
			continue
		}
		if a := xmldoc.Child(e, "address"); a != nil {
			taken = append(taken, port{xmldoc.Int(a, "controller"), xmldoc.Int(a, "bus"), xmldoc.Int(a, "unit")})
		} else {
			taken = append(taken, nthPort(bus, driveIndex(targetOf(e))))
		}
	}
	for n := 0; ; n++ {
		if p := nthPort(bus, n); !slices.Contains(taken, p) && d.bootsFrom(bus, p.controller) {
			return p
		}
	}
}

// bootsFrom rules out the SCSI controllers that UEFI has no driver for.
func (d *Domain) bootsFrom(bus string, index int) bool {
	c := d.controller(bus, index)
	return bus != "scsi" || c == nil || strings.HasPrefix(xmldoc.Attr(c, "model"), "virtio")
}
