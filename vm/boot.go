package vm

import (
	"cmp"
	"slices"

	"github.com/vino-bmc/vino-bmc/internal/domxml"
)

// targetFirmware stands for any target under [Options.FirmwareBootOrder].
const targetFirmware BootTarget = "Firmware"

var (
	bootTargets         = []BootTarget{TargetNone, TargetPXE, TargetDisk, TargetCD, TargetFloppy, TargetUSB, TargetUEFIHTTP, TargetNext, TargetSetup}
	bootTargetsButSetup = bootTargets[:len(bootTargets)-1]
	overrides           = []Override{OverrideDisabled, OverrideOnce, OverrideContinuous}

	classTargets = map[string]BootTarget{
		domxml.ClassDisk:    TargetDisk,
		domxml.ClassCD:      TargetCD,
		domxml.ClassFloppy:  TargetFloppy,
		domxml.ClassNetwork: TargetPXE,
	}
	slotTargets = map[Slot]BootTarget{
		SlotCD:       TargetCD,
		SlotFloppy:   TargetFloppy,
		SlotUSB:      TargetUSB,
		slotHTTPBoot: TargetUEFIHTTP,
	}
)

// The state leaves out the defaults, so that an untouched domain needs none.
func (v *view) target() BootTarget { return cmp.Or(BootTarget(v.state.Target), TargetNone) }
func (v *view) override() Override { return cmp.Or(Override(v.state.Override), OverrideDisabled) }

func (v *view) armedOnce() bool { return v.override() == OverrideOnce }

func (v *view) boot() Boot {
	boot := Boot{Target: v.target(), Override: v.override(), Devices: v.bootDevices(), Order: v.saved.Resolve(v.userOrder())}
	boot.Next, boot.Targets = v.state.Next, bootTargets
	if !v.hasSetup() {
		boot.Targets = bootTargetsButSetup
	}
	if boot.Target == targetFirmware {
		boot.Target = TargetNone
	}
	return boot
}

func (v *view) bootDevices() []BootDevice {
	var devices []BootDevice
	for _, device := range v.saved.BootDevices() {
		kind := cmp.Or(classTargets[device.Class], TargetNone)
		if i := slices.IndexFunc(v.state.Media, func(m domxml.Medium) bool { return m.Drive == device.ID }); i >= 0 {
			kind = slotTargets[Slot(v.state.Media[i].Slot)]
		}
		devices = append(devices, BootDevice{ID: device.ID, Kind: kind})
	}
	return devices
}

// userOrder is the order that applies when nothing overrides it.
func (v *view) userOrder() domxml.Order {
	if v.state.UserOrder != nil {
		return *v.state.UserOrder
	}
	return v.saved.BootOrder()
}

// overrideOrder puts the target's devices before the user's order. The disks
// come last, so that the guest still boots if a drive is empty or the network silent.
func (v *view) overrideOrder() domxml.Order {
	target := v.target()
	if target == targetFirmware {
		// With a floppy that is not there, QEMU tells the firmware no order at all.
		return domxml.Order{Classes: []string{domxml.ClassFloppy}}
	}
	if target == TargetUEFIHTTP && v.medium(slotHTTPBoot) == nil {
		target = TargetPXE // The firmware has to ask the network for a URI.
	}
	user, devices := v.saved.Resolve(v.userOrder()), v.bootDevices()
	first := v.slotDrives(target)
	if target == TargetNext {
		first = []string{v.state.Next}
	} else if len(first) == 0 {
		first = devicesOf(target, user, devices)
	}
	if len(first) == 0 {
		return v.userOrder()
	}
	var ids []string
	for _, id := range slices.Concat(first, user, devicesOf(TargetDisk, user, devices)) {
		if !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	return domxml.OrderOf(ids)
}

// slotDrives returns the drive of the media slot that a target means, if it has one.
func (v *view) slotDrives(target BootTarget) []string {
	for _, m := range v.state.Media {
		if slotTargets[Slot(m.Slot)] == target {
			return []string{m.Drive}
		}
	}
	return nil
}

// devicesOf returns the devices of one kind, those in the user's order first.
func devicesOf(kind BootTarget, user []string, devices []BootDevice) []string {
	if kind == TargetNone {
		return nil
	}
	var ids []string
	for _, id := range user {
		if slices.Contains(devices, BootDevice{id, kind}) {
			ids = append(ids, id)
		}
	}
	for _, device := range devices {
		if device.Kind == kind && !slices.Contains(ids, device.ID) {
			ids = append(ids, device.ID)
		}
	}
	return ids
}

// applyBootOrder writes a continuous override into the saved definition, so that
// it holds whoever starts the guest, or else restores the user's order. It
// follows every change to the override or to the drives.
func (e *edit) applyBootOrder() {
	before, user := e.saved.BootOrder(), e.userOrder()
	wanted := user
	if e.override() == OverrideContinuous {
		wanted = e.overrideOrder()
	}
	e.state.UserOrder, e.state.AppliedOrder = nil, nil
	if !wanted.Equal(user) {
		e.state.UserOrder, e.state.AppliedOrder = &user, &wanted
	}
	if !wanted.Equal(before) {
		e.saved.SetBootOrder(wanted)
		e.needFreshStart()
	}
}

// followUsersEdits fits the stored override to what has since been done to the
// domain through libvirt. It lasts while the device that it put first is first.
func (v *view) followUsersEdits() {
	s, now := &v.state, v.saved.BootOrder()
	if !v.hasBootDevice(s.Next) {
		s.Next = ""
	}
	if v.checkOverride() != nil {
		s.Override = ""
	}
	is := v.saved.Resolve(now)
	if s.UserOrder == nil || s.AppliedOrder == nil {
		if v.override() == OverrideContinuous && !sameFirst(is, v.saved.Resolve(v.overrideOrder())) {
			s.Override = ""
		}
		return
	}
	v.saved.FollowRenames(s.AppliedOrder, s.UserOrder)
	switch was := v.saved.Resolve(*s.AppliedOrder); {
	case slices.Equal(was, is):
	case sameFirst(was, is):
		// The rest is the user's new order, in which the first device keeps its old place.
		user := slices.Clone(is[1:])
		if place := slices.Index(v.saved.Resolve(*s.UserOrder), is[0]); place >= 0 {
			user = slices.Insert(user, min(place, len(user)), is[0])
		}
		s.UserOrder, s.AppliedOrder = new(domxml.OrderOf(user)), &now
	default:
		s.Override, s.UserOrder, s.AppliedOrder = "", nil, nil
	}
}

func sameFirst(a, b []string) bool { return slices.Equal(a[:min(len(a), 1)], b[:min(len(b), 1)]) }

// overridesDisk tells that the next boot is meant to be from something else than the disk.
func (v *view) overridesDisk() bool {
	return v.override() != OverrideDisabled && !slices.Contains([]BootTarget{TargetNone, TargetDisk, targetFirmware}, v.target())
}

// checkOverride tells why the override could not take effect, if so.
func (v *view) checkOverride() error {
	switch {
	case !v.overridesDisk():
		return nil
	case v.saved.BootsKernel():
		return v.refuseForKernel()
	case v.target() == TargetSetup && !v.hasSetup():
		return v.refuseSetup()
	case v.target() == TargetNext && !v.armedOnce():
		return refuse(ErrInvalid, "the target %s is for one boot, so it cannot be %s", TargetNext, v.override())
	case v.target() == TargetNext && v.state.Next == "":
		return refuse(ErrInvalid, "the target %s needs a device in BootNext", TargetNext)
	}
	return nil
}

func (v *view) refuseForKernel() error {
	return refuse(ErrUnsupported, "%s boots the <kernel> that its definition names, whatever the boot order", v.domain.Name)
}

func (v *view) hasBootDevice(id string) bool {
	return id != "" && slices.ContainsFunc(v.saved.BootDevices(), func(d domxml.BootDevice) bool { return d.ID == id })
}

// setOverride merges a change of target or duration with what is stored.
func (e *edit) setOverride(target BootTarget, override Override) {
	wasOnce, wasTarget := e.armedOnce(), e.target()
	target, override = cmp.Or(target, e.target()), cmp.Or(override, e.override())
	e.state.Target, e.state.Override = string(target), string(override)
	if target == TargetNone {
		e.state.Target = ""
	}
	if override == OverrideDisabled {
		e.state.Override = ""
	}
	// This tells the new one-time boot from one that may be running.
	if e.armedOnce() && (!wasOnce || target != wasTarget) {
		e.needFreshStart()
	}
}

func (e *edit) setUserOrder(ids []string) error {
	if len(ids) == 0 {
		return refuse(ErrInvalid, "the boot order needs at least one device")
	}
	for i, id := range ids {
		if !e.hasBootDevice(id) {
			return refuse(ErrInvalid, "%s has no boot device %q", e.domain.Name, id)
		}
		if slices.Contains(ids[:i], id) {
			return refuse(ErrInvalid, "the boot order names %q twice", id)
		}
	}
	if !slices.Equal(ids, e.saved.Resolve(e.userOrder())) {
		e.state.DefaultOrder = cmp.Or(e.state.DefaultOrder, new(e.userOrder()))
		e.state.UserOrder = new(domxml.OrderOf(ids))
	}
	return nil
}

// restoreDefaultOrder keeps the order if none of the default's devices is left.
func (e *edit) restoreDefaultOrder() {
	if order := e.state.DefaultOrder; order != nil && len(e.saved.Resolve(*order)) > 0 {
		e.state.UserOrder = order
	}
	e.state.DefaultOrder = nil
}

func (e *edit) setNext(id string) error {
	if id != "" && !e.hasBootDevice(id) {
		return refuse(ErrInvalid, "%s has no boot device %q", e.domain.Name, id)
	}
	if id != e.state.Next && e.target() == TargetNext && e.armedOnce() {
		e.needFreshStart()
	}
	e.state.Next = id
	return nil
}
