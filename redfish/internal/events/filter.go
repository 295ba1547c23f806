package events

import (
	"slices"
	"strings"
)

// wants applies the subscription's filters.
func (f *Spec) wants(e *Event) bool {
	passes := func(filter []string, match func(string) bool) bool {
		return len(filter) == 0 || slices.ContainsFunc(filter, match)
	}
	registry, _, _ := strings.Cut(e.Message.ID, ".")
	byMessage := len(f.RegistryPrefixes)+len(f.MessageIDs) == 0 ||
		slices.Contains(f.RegistryPrefixes, registry) ||
		slices.ContainsFunc(f.MessageIDs, func(id string) bool { return unversioned(id) == unversioned(e.Message.ID) })
	return byMessage &&
		// Clients that ask for Alert alone, as Ironic does, mean "all that matters".
		passes(f.EventTypes, func(t string) bool { return t == Alert || t == e.Type || e.Type == Other }) &&
		passes(f.ResourceTypes, func(t string) bool { return t == e.OriginType }) &&
		passes(f.Origins, func(uri string) bool {
			return uri == e.Origin || f.Subordinates && strings.HasPrefix(e.Origin, strings.TrimSuffix(uri, "/")+"/")
		})
}

// unversioned turns "Base.1.22.Success" into "Base.Success".
func unversioned(messageID string) string {
	registry, _, _ := strings.Cut(messageID, ".")
	return registry + "." + messageID[strings.LastIndexByte(messageID, '.')+1:]
}
