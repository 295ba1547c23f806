package sushy

import (
	"log/slog"
	"maps"
	"slices"
	"strings"

	"github.com/vino-bmc/vino-bmc/vm"
)

// warnOfUnmatched points out settings for machines that do not exist. They are
// no error, since a lab may define its domains after the emulator has started.
func (c *Config) warnOfUnmatched(machines []*vm.Machine) {
	names, uuids := map[string]bool{}, map[string]bool{}
	for _, m := range machines {
		names[m.Name], uuids[m.UUID] = true, true
	}
	missing := slices.DeleteFunc(slices.Clone(c.instances), func(id string) bool { return names[id] || uuids[strings.ToLower(id)] })
	if len(missing) > 0 {
		slog.Warn(prefix+"ALLOWED_INSTANCES lists names or UUIDs that no domain has", "instances", missing)
	}
	missing = slices.DeleteFunc(slices.Sorted(maps.Keys(c.Redfish.Profile.Storage)), func(uuid string) bool { return uuids[uuid] })
	if len(missing) > 0 {
		slog.Warn(prefix+"STORAGE, DRIVES or VOLUMES has entries for UUIDs that no system has; nothing is created for them", "uuids", missing)
	}
}
