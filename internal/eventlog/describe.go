package eventlog

import (
	"cmp"
	"fmt"
	"maps"
	"strings"

	"github.com/vino-bmc/vino-bmc/internal/egress"
	"github.com/vino-bmc/vino-bmc/internal/hardware"
	"github.com/vino-bmc/vino-bmc/vm"
)

// describe tells what a machine went through, whoever caused it.
func describe(change vm.Event) []Entry {
	before, after := change.Before, change.After
	m := cmp.Or(after, before)
	var list []Entry
	add := func(kind Kind, text string) {
		list = append(list, Entry{UUID: m.UUID, Kind: kind, Text: m.Name + text})
	}
	switch {
	case before == nil:
		add(Added, " was added.")
		return list
	case after == nil:
		add(Removed, " was removed.")
		return list
	case before.Power == after.Power:
		if change.Booted {
			add(Booted, " began to boot.")
		}
	case after.Power == vm.PowerOn:
		add(PoweredOn, " is on.")
	case after.Power == vm.PowerOff:
		add(PoweredOff, " is off.")
	case after.Power == vm.PowerPaused:
		add(Paused, " is paused.")
	}
	changes := describeChanges(before, after)
	if len(changes) > 0 {
		add(Changed, ": "+strings.Join(changes, "; ")+".")
	} else if len(list) == 0 && before != after {
		add(Changed, ": its configuration changed.")
	}
	return list
}

// describeChanges names the differences that someone who watches a deployment
// cares about. It shows no value that could be a secret.
func describeChanges(before, after *vm.Machine) []string {
	var changes []string
	note := func(changed bool, format string, args ...any) {
		if changed {
			changes = append(changes, fmt.Sprintf(format, args...))
		}
	}
	note(before.Name != after.Name, "renamed from %s", before.Name)
	note(describeBoot(before.Boot) != describeBoot(after.Boot), "%s", describeBoot(after.Boot))
	note(before.Firmware.Mode != after.Firmware.Mode, "boot mode is %s", after.Firmware.Mode)
	note(!before.Firmware.SecureBoot && after.Firmware.SecureBoot, "secure boot is on")
	note(before.Firmware.SecureBoot && !after.Firmware.SecureBoot, "secure boot is off")
	for _, slot := range []vm.Slot{vm.SlotCD, vm.SlotFloppy, vm.SlotUSB} {
		old, had := before.Media[slot]
		media, has := after.Media[slot]
		note(has && (!had || media != old), "%s holds %s", slot, cmp.Or(shortURL(media.URL), "an image"))
		note(had && !has, "%s is empty", slot)
	}
	note(!maps.Equal(before.BIOS.Current, after.BIOS.Current), "BIOS settings were applied")
	for _, c := range []string{hardware.BIOS, hardware.BMC, hardware.NIC} {
		version := hardware.FirmwareVersion(after, c)
		note(hardware.FirmwareVersion(before, c) != version, "%s firmware is %s", c, version)
	}
	note(len(before.Disks) != len(after.Disks), "the number of disks is %d", len(after.Disks))
	return changes
}

var bootSources = map[vm.BootTarget]string{
	vm.TargetPXE: "the network", vm.TargetDisk: "the disk", vm.TargetCD: "the CD",
	vm.TargetFloppy: "the floppy", vm.TargetUSB: "the USB stick", vm.TargetUEFIHTTP: "its HTTP boot image",
	vm.TargetNext: "a chosen device", vm.TargetSetup: "the firmware's setup",
}

func describeBoot(b vm.Boot) string {
	source := cmp.Or(bootSources[b.Target], string(b.Target))
	switch {
	case b.Override == vm.OverrideDisabled, b.Target == vm.TargetNone:
		return "the next boot follows the boot order"
	case b.Override == vm.OverrideOnce:
		return "the next boot is from " + source
	}
	return "every boot is from " + source
}

func shortURL(url string) string {
	const limit = 120
	if url = egress.Redact(url); len(url) > limit {
		return strings.ToValidUTF8(url[:limit], "") + "..."
	}
	return url
}
