package redfish

import (
	"cmp"
	"fmt"
	"maps"
	"strings"

	"github.com/vino-bmc/vino-bmc/internal/egress"
	"github.com/vino-bmc/vino-bmc/redfish/internal/events"
	"github.com/vino-bmc/vino-bmc/redfish/internal/odata"
	"github.com/vino-bmc/vino-bmc/vm"
)

const resourceEventPrefix = "ResourceEvent.1.4."

// machineEvents describes what a machine went through, whoever caused it.
func machineEvents(layout *layout, change vm.Event) []*events.Event {
	before, after := change.Before, change.After
	m := cmp.Or(after, before)
	uri := layout.uriOf(SystemPath, m.UUID)
	var list []*events.Event
	add := func(kind, key, text string, args ...string) {
		list = append(list, &events.Event{
			Type: kind, Message: odata.NewMessage(resourceEventPrefix+key, odata.SeverityOK, m.Name+text, args...),
			Origin: uri, OriginType: "ComputerSystem", Systems: []string{m.UUID},
		})
	}
	switch {
	case before == nil:
		add(events.Added, "ResourceCreated", " was added.")
		return list
	case after == nil:
		add(events.Removed, "ResourceRemoved", " was removed.")
		return list
	case before.Power == after.Power:
		if change.Booted {
			add(events.StatusChange, "ResourceStateChanged", " began to boot.", uri, "Booting")
		}
	case after.Power == vm.PowerOn:
		add(events.StatusChange, "ResourcePoweredOn", " is on.", uri)
	case after.Power == vm.PowerOff:
		add(events.StatusChange, "ResourcePoweredOff", " is off.", uri)
	case after.Power == vm.PowerPaused:
		add(events.StatusChange, "ResourcePaused", " is paused.", uri)
	}
	changes := describeChanges(before, after)
	if len(changes) > 0 {
		add(events.Updated, "ResourceChanged", ": "+strings.Join(changes, "; ")+".")
	} else if len(list) == 0 && before != after {
		add(events.Updated, "ResourceChanged", ": its configuration changed.")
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
	if after.Boot.Override == vm.OverrideDisabled && before.Boot.Override != vm.OverrideDisabled {
		note(true, "boot override is off")
	} else {
		note(before.Boot.Target != after.Boot.Target || before.Boot.Override != after.Boot.Override,
			"boot override is %s (%s)", after.Boot.Target, after.Boot.Override)
	}
	note(before.Firmware.Mode != after.Firmware.Mode, "boot mode is %s", after.Firmware.Mode)
	note(!before.Firmware.SecureBoot && after.Firmware.SecureBoot, "secure boot is on")
	note(before.Firmware.SecureBoot && !after.Firmware.SecureBoot, "secure boot is off")
	for _, slot := range []vm.Slot{vm.SlotCD, vm.SlotFloppy, vm.SlotUSB} {
		old, had := before.Media[slot]
		media, has := after.Media[slot]
		note(has && (!had || media != old), "%s holds %s", slot, cmp.Or(odata.Shorten(egress.Redact(media.URL)), "an image"))
		note(had && !has, "%s is empty", slot)
	}
	note(!maps.Equal(before.BIOS.Current, after.BIOS.Current), "BIOS settings were applied")
	for _, c := range firmwareComponents {
		version := firmwareVersion(after, c)
		note(firmwareVersion(before, c) != version, "%s firmware is %s", c.id, version)
	}
	note(len(before.Disks) != len(after.Disks), "the number of disks is %d", len(after.Disks))
	return changes
}
