package domxml

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/beevik/etree"

	"github.com/vino-bmc/vino-bmc/internal/xmldoc"
)

// The classes of boot device, as <os><boot dev=""/> names them.
const (
	ClassDisk    = "hd"
	ClassCD      = "cdrom"
	ClassFloppy  = "fd"
	ClassNetwork = "network"
)

// BootDevice is a device that can have a place in the boot order.
type BootDevice struct {
	// ID is a drive's target, a NIC's MAC, or a passed-through device's tag and number.
	ID string
	// Class is empty for a passed-through device, which could be anything.
	Class string

	element *etree.Element
}

// Alias is the device's name in QEMU. Only a running guest's definition has it.
func (b BootDevice) Alias() string { return xmldoc.Attr(xmldoc.Child(b.element, "alias"), "name") }

// BootDevices returns the drives, then the NICs, then the passed-through devices.
func (d *Domain) BootDevices() []BootDevice {
	var devices []BootDevice
	for _, e := range d.Devices("disk") {
		class := ClassDisk
		switch xmldoc.Attr(e, "device") {
		case DeviceCD:
			class = ClassCD
		case DeviceFloppy:
			class = ClassFloppy
		}
		devices = append(devices, BootDevice{targetOf(e), class, e})
	}
	for id, e := range d.interfaces() {
		devices = append(devices, BootDevice{id, ClassNetwork, e})
	}
	for _, tag := range []string{"hostdev", "redirdev", "filesystem"} {
		for i, e := range d.Devices(tag) {
			devices = append(devices, BootDevice{tag + strconv.Itoa(i), "", e})
		}
	}
	return devices
}

// Order is a boot order in either of libvirt's styles. A domain cannot mix them.
type Order struct {
	Classes []string `xml:"class"`
	Ranks   []Rank   `xml:"device"`
}

// Rank is a device's place in the order. Lower goes first, and gaps are allowed.
type Rank struct {
	ID       string `xml:"id,attr"`
	Order    int    `xml:"order,attr"`
	LoadParm string `xml:"loadparm,attr,omitempty"`
}

// OrderOf ranks devices as they are listed.
func OrderOf(ids []string) Order {
	var order Order
	for i, id := range ids {
		order.Ranks = append(order.Ranks, Rank{ID: id, Order: i + 1})
	}
	return order
}

// Equal tells that two orders are written alike.
func (o Order) Equal(other Order) bool {
	return slices.Equal(o.Classes, other.Classes) && slices.Equal(o.Ranks, other.Ranks)
}

// BootOrder returns the order as the domain states it.
func (d *Domain) BootOrder() Order {
	var order Order
	for _, e := range xmldoc.Children(d.At("os"), "boot") {
		order.Classes = append(order.Classes, xmldoc.Attr(e, "dev"))
	}
	for _, device := range d.BootDevices() {
		if e := xmldoc.Child(device.element, "boot"); e != nil {
			order.Ranks = append(order.Ranks, Rank{device.ID, xmldoc.Int(e, "order"), xmldoc.Attr(e, "loadparm")})
		}
	}
	slices.SortStableFunc(order.Ranks, func(a, b Rank) int { return cmp.Compare(a.Order, b.Order) })
	return order
}

// SetBootOrder replaces the order, skipping devices that the domain lacks.
func (d *Domain) SetBootOrder(order Order) {
	os := xmldoc.Ensure(d.Root, "os")
	xmldoc.Remove(os, "boot")
	for _, class := range order.Classes {
		xmldoc.Add(os, "boot", "dev", class)
	}
	for _, device := range d.BootDevices() {
		xmldoc.Remove(device.element, "boot")
		if i := slices.IndexFunc(order.Ranks, func(r Rank) bool { return r.ID == device.ID }); i >= 0 {
			rank := order.Ranks[i]
			xmldoc.Add(device.element, "boot", "order", strconv.Itoa(rank.Order), "loadparm", rank.LoadParm)
		}
	}
}

// Resolve returns the IDs of this domain's devices that an order boots from.
// A class stands for its first device only.
func (d *Domain) Resolve(order Order) []string {
	devices := d.BootDevices()
	var ids []string
	add := func(match func(BootDevice) bool) {
		if i := slices.IndexFunc(devices, match); i >= 0 && !slices.Contains(ids, devices[i].ID) {
			ids = append(ids, devices[i].ID)
		}
	}
	for _, class := range order.Classes {
		add(func(device BootDevice) bool { return device.Class == class })
	}
	for _, rank := range order.Ranks {
		add(func(device BootDevice) bool { return device.ID == rank.ID })
	}
	return ids
}

// FollowRenames gives each device that the orders name, and that is gone, the
// ID of the new device that has its rank. A disk's ID changes with its bus, and
// a NIC's with its MAC.
func (d *Domain) FollowRenames(applied, user *Order) {
	now := d.BootOrder().Ranks
	named := func(ranks []Rank, id string) int {
		return slices.IndexFunc(ranks, func(r Rank) bool { return r.ID == id })
	}
	for i, was := range applied.Ranks {
		heir := slices.IndexFunc(now, func(r Rank) bool { return r.Order == was.Order })
		if heir < 0 || named(now, was.ID) >= 0 || named(applied.Ranks, now[heir].ID) >= 0 {
			continue
		}
		applied.Ranks[i].ID = now[heir].ID
		if j := named(user.Ranks, was.ID); j >= 0 {
			user.Ranks[j].ID = now[heir].ID
		}
	}
}

// BootsKernel tells that QEMU loads a kernel from the host, whatever the boot order.
func (d *Domain) BootsKernel() bool { return xmldoc.Text(d.At("os", "kernel")) != "" }

// StopOnReboot is the action that has libvirt turn a guest off instead of resetting it.
const StopOnReboot = "destroy"

// StopsOnReboot tells that the domain has that action.
func (d *Domain) StopsOnReboot() bool { return xmldoc.Text(d.At("on_reboot")) == StopOnReboot }

// SwapOnReboot sets what a reboot does, and returns what it did before.
func (d *Domain) SwapOnReboot(action string) string {
	e := xmldoc.Ensure(d.Root, "on_reboot")
	before := cmp.Or(xmldoc.Text(e), "restart")
	e.SetText(action)
	return before
}

// CanRewind tells that the guest survives a reset. Confidential guests do not.
func (d *Domain) CanRewind() bool {
	return d.Kind().QEMU() && !d.StopsOnReboot() && d.At("launchSecurity") == nil
}

// BootMenu says whether the firmware waits for a key, and for how many
// milliseconds. The zero value stands for a domain that does not say.
type BootMenu struct {
	Enable  string `xml:"enable,attr,omitempty"`
	Timeout string `xml:"timeout,attr,omitempty"`
}

// SwapBootMenu sets the boot menu, and returns the one before.
func (d *Domain) SwapBootMenu(menu BootMenu) BootMenu {
	os := xmldoc.Ensure(d.Root, "os")
	before := xmldoc.Child(os, "bootmenu")
	xmldoc.Remove(os, "bootmenu")
	if menu != (BootMenu{}) {
		xmldoc.Add(os, "bootmenu", "enable", menu.Enable, "timeout", menu.Timeout)
	}
	return BootMenu{xmldoc.Attr(before, "enable"), xmldoc.Attr(before, "timeout")}
}
