package redfish

import (
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/vino-bmc/vino-bmc/vm"
)

// A machine has one slot of each kind. So devices that take any image trade slots
// while they are empty, which no client can see.
const settingMediaSlots = "media-slots"

// media returns the system's devices, each with the slot that it has now.
func (p *Profile) media(m *vm.Machine) []MediaDevice {
	slots := strings.Fields(m.Settings[settingMediaSlots])
	// They may have been traded under another profile.
	fit := len(slots) == len(p.Media) && !slices.ContainsFunc(p.Media, func(d MediaDevice) bool { return !slices.Contains(slots, string(d.Slot)) })
	if !p.AnyMedia || !fit {
		return p.Media
	}
	devices := slices.Clone(p.Media)
	for i := range devices {
		devices[i].Slot = vm.Slot(slots[i])
	}
	return devices
}

// slotsFor tells by an image's name which slots suit it, the best first.
func slotsFor(address string) []vm.Slot {
	if u, err := url.Parse(address); err == nil && slices.Contains([]string{".img", ".ima", ".raw", ".vfd"}, strings.ToLower(path.Ext(u.Path))) {
		return []vm.Slot{vm.SlotUSB, vm.SlotFloppy}
	}
	return []vm.Slot{vm.SlotCD}
}

// insertInto puts an image into a device, in the slot that suits it if the device takes any.
func insertInto(r *Request, d MediaDevice, image vm.Image) error {
	if _, at := r.devices(); r.profile.AnyMedia && at == mediaPath {
		// A slot is still empty during its download, and must not be traded then.
		unlock, err := r.writers.Lock(r.Context(), settingMediaSlots+r.Machine.UUID)
		if err != nil {
			return err
		}
		defer unlock()
		if d.Slot, err = claimSlot(r, d.ID, slotsFor(image.URL)); err != nil {
			return err
		}
	}
	return r.machines.Insert(r.Context(), r.Machine.UUID, d.Slot, image)
}

// claimSlot gives a device the first free one of some slots. Without any, it keeps its own.
func claimSlot(r *Request, id string, wanted []vm.Slot) (vm.Slot, error) {
	if err := r.resolveMachine(); err != nil {
		return "", err
	}
	var slots []string
	var own vm.Slot
	for _, d := range r.profile.media(r.Machine) {
		if slots = append(slots, string(d.Slot)); d.ID == id {
			own = d.Slot
		}
	}
	full := func(slot vm.Slot) bool { _, ok := r.Machine.Media[slot]; return ok }
	free := slices.IndexFunc(wanted, func(slot vm.Slot) bool { return slices.Contains(slots, string(slot)) && !full(slot) })
	switch {
	case free < 0 || slices.Contains(wanted, own):
		return own, nil
	case full(own):
		return "", fmt.Errorf("%w: %s holds another kind of image; eject that first", vm.ErrConflict, id)
	}
	i, j := slices.Index(slots, string(own)), slices.Index(slots, string(wanted[free]))
	slots[i], slots[j] = slots[j], slots[i]
	return wanted[free], r.store(map[string]string{settingMediaSlots: strings.Join(slots, " ")})
}
