package sim

import (
	"cmp"
	"context"
	"fmt"

	"github.com/vino-bmc/vino-bmc/internal/domxml"
	"github.com/vino-bmc/vino-bmc/internal/xmldoc"
	"github.com/vino-bmc/vino-bmc/vm"
)

// eventsPerReset imitates SeaBIOS, whose one reset raises several events.
const eventsPerReset = 3

type guest struct {
	ignoresACPI, stoppedItself bool
	// order replaces the live definition's, unless it is nil.
	order []string
	// A reset hands the order to the firmware, which boots once the guest is not paused.
	firmwareOrder []string
	inFirmware    bool

	boot    Boot
	console *console
	// These belong to the software of the current boot.
	awaitsSoftware bool
	lines          []string
	memory         string
	end            context.CancelFunc
}

// Boot is a guest's latest boot.
type Boot struct {
	// Count is the number of boots so far.
	Count int
	// Device is the ID of the first device in the boot order that had anything
	// to boot, and Kind is [vm.TargetNone] if none had.
	Device string
	Kind   vm.BootTarget
	// Content is the beginning of what was uploaded to that device's volume, and
	// Installed is what a guest wrote to it with [Guest.WriteDisk].
	Content, Installed string
	UEFI               bool
	// OneTime tells that the BMC chose a device other than a disk for this boot alone.
	OneTime bool
	// VariableBoots counts the boots, this one included, that the UEFI variables remember.
	VariableBoots int
}

// LastBoot returns what a guest booted last. id is a UUID or a name.
func (h *Host) LastBoot(id string) (boot Boot, err error) {
	err = h.onGuest(id, func(d *domain) error { boot = d.guest.boot; return nil })
	return boot, err
}

// RebootGuest makes a running guest reboot itself, as an installer does.
func (h *Host) RebootGuest(id string) error {
	return h.onRunningGuest(id, h.reset)
}

// PowerOffGuest makes a running guest turn itself off.
func (h *Host) PowerOffGuest(id string) error {
	return h.onRunningGuest(id, h.shutDown)
}

// SaveGuest stops a guest and keeps its memory for the next start, as virsh managedsave does.
func (h *Host) SaveGuest(id string) error {
	return h.onRunningGuest(id, func(d *domain) {
		d.memory = d.live
		h.stop(d)
	})
}

// IgnoreACPI sets whether a guest ignores requests to shut down or reboot.
func (h *Host) IgnoreACPI(id string, ignore bool) error {
	return h.onGuest(id, func(d *domain) error { d.guest.ignoresACPI = ignore; return nil })
}

// RenameDomain renames a domain that is off, as virsh domrename does.
func (h *Host) RenameDomain(id, name string) error {
	return h.onGuest(id, func(d *domain) error {
		if d.live != "" || h.names[name] != nil {
			return fmt.Errorf("%w: domain %s is running, or the name %s is taken", vm.ErrConflict, d.name, name)
		}
		root, err := xmldoc.Parse(d.saved, "domain")
		if err != nil {
			return err
		}
		xmldoc.Child(root, "name").SetText(name)
		def, err := accept(xmldoc.String(root))
		if err != nil {
			return err
		}
		delete(h.names, d.name)
		d.name, d.saved, h.names[def.name] = def.name, def.xml, d
		h.changed(d)
		return nil
	})
}

// onGuest acts from inside a guest, so it works while the daemon is stopped.
func (h *Host) onGuest(id string, fn func(*domain) error) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	d := cmp.Or(h.domains[id], h.names[id])
	if d == nil {
		return fmt.Errorf("domain %s: %w", id, vm.ErrNotFound)
	}
	h.touch()
	return fn(d)
}

func (h *Host) onRunningGuest(id string, fn func(*domain)) error {
	return h.onGuest(id, func(d *domain) error {
		err := d.mustRun()
		if err == nil {
			fn(d)
		}
		return err
	})
}

func (h *Host) stop(d *domain) {
	d.live, d.run, d.paused, d.guest.inFirmware = "", 0, false, false
	d.guest.hangUp()
	d.guest.endSoftware()
	h.changed(d)
}

func (h *Host) shutDown(d *domain) {
	d.guest.stoppedItself = true
	h.stop(d)
}

// reset keeps the live definition, as QEMU does.
func (h *Host) reset(d *domain) {
	if d.liveDef().StopsOnReboot() {
		h.shutDown(d)
		return
	}
	h.rewind(d)
	for range eventsPerReset {
		h.raise(d, vm.DomainRebooted)
	}
}

func (d *domain) liveDef() *domxml.Domain {
	def, _ := domxml.Parse(d.live) // It was accepted at the start.
	return def
}

// rewind takes the guest to its first instruction.
func (h *Host) rewind(d *domain) {
	d.guest.endSoftware()
	d.guest.firmwareOrder, d.guest.inFirmware = d.guest.order, true
	h.boot(d)
}

func (h *Host) boot(d *domain) {
	if d.paused || !d.guest.inFirmware {
		return
	}
	def, order := d.liveDef(), d.guest.firmwareOrder
	if d.guest.inFirmware = false; order == nil {
		order = def.Resolve(def.BootOrder())
	}
	boot := Boot{Count: d.guest.boot.Count + 1, Kind: vm.TargetNone, UEFI: def.Firmware().UEFI}
	if store := storeOf(def); store != "" {
		h.variables[store]++
		boot.VariableBoots = h.variables[store]
	}
	for _, id := range order {
		drive, isDrive := def.Drive(id)
		if isDrive && drive.Source == "" {
			continue
		}
		boot.Device, boot.Kind = id, kindOf(drive)
		if v, _ := h.volumeOf(drive); v != nil {
			boot.Content = v.head
		}
		break
	}
	if boot.Kind == vm.TargetDisk {
		boot.Device, boot.Installed = h.installedDisk(def, boot.Device)
	} else if state, err := def.State(); err == nil {
		boot.OneTime = state.Override == string(vm.OverrideOnce)
	}
	d.guest.boot = boot
	d.guest.print(d.banner())
	h.runSoftware(d, def)
}

// installedDisk passes over a blank first disk for one that has a system, as firmware does.
func (h *Host) installedDisk(def *domxml.Domain, first string) (id, installed string) {
	id = first
	for _, drive := range def.Drives() {
		if content := h.written[h.fileOf(drive)]; content != "" && (installed == "" || drive.Target == first) {
			id, installed = drive.Target, content
		}
	}
	return id, installed
}

// enterSetup counts the key as in time, since the simulated firmware takes none.
func (d *domain) enterSetup() {
	if boot := &d.guest.boot; !d.paused && boot.UEFI && boot.Kind != vm.TargetSetup {
		d.guest.endSoftware()
		boot.Kind, boot.Device, boot.Content, boot.Installed = vm.TargetSetup, "", "", ""
		d.guest.print("Firmware setup\r\n")
	}
}

func kindOf(drive domxml.Drive) vm.BootTarget {
	switch {
	case drive.Device == "":
		return vm.TargetPXE
	case drive.Device == domxml.DeviceCD:
		return vm.TargetCD
	case drive.Device == domxml.DeviceFloppy:
		return vm.TargetFloppy
	case drive.Bus == "usb":
		return vm.TargetUSB
	default:
		return vm.TargetDisk
	}
}
