package ipmi

import (
	"fmt"
	"slices"

	"github.com/vino-bmc/vino-bmc/vm"
)

func init() {
	register(
		command{opcode: 0x0008, name: "Set System Boot Options", level: operator, size: 2, writes: true, live: true, run: setBootOption},
		command{opcode: 0x0009, name: "Get System Boot Options", level: user, size: 1, live: true, run: getBootOption},
	)
}

const (
	bootFlagsParameter = 5
	bootFlagsSize      = 5

	flagValid      = 0x80
	flagPersistent = 0x40
	flagEFI        = 0x20
	deviceMask     = 0x3C
)

// fixedBootOptions are set along with the flags, and change nothing here: the
// lock, what clears the valid flag (0x08: no timer does), and acknowledgements.
var fixedBootOptions = map[byte][]byte{0: {0}, 3: {0x08}, 4: {0, 0}}

type bootDevice struct {
	number byte
	target vm.BootTarget
}

// bootDevices is searched from its start, in both directions.
var bootDevices = []bootDevice{
	{0x00, vm.TargetNone},
	{0x04, vm.TargetPXE}, {0x04, vm.TargetUEFIHTTP},
	{0x08, vm.TargetDisk}, {0x0C, vm.TargetDisk}, {0x24, vm.TargetDisk},
	{0x14, vm.TargetCD},
	{0x18, vm.TargetSetup},
	{0x3C, vm.TargetFloppy}, {0x3C, vm.TargetUSB},
}

// devices lists the boot devices for flags with or without [flagEFI].
func (v Vendor) devices(flags byte) []bootDevice {
	if v.UEFIDisk == 0 || flags&flagEFI == 0 {
		return bootDevices
	}
	others := slices.DeleteFunc(slices.Clone(bootDevices), func(d bootDevice) bool { return d.target == vm.TargetDisk })
	return slices.Insert(others, 0, bootDevice{v.UEFIDisk, vm.TargetDisk})
}

// bootFlags is what a client wrote, and what that means. Several spellings mean
// the same, and clients that set one field at a time need theirs back.
type bootFlags struct {
	flags, device byte
	target        vm.BootTarget
	override      vm.Override
}

func setBootOption(r *request) ([]byte, error) {
	parameter, value := r.data[0]&0x7F, r.data[1:]
	switch {
	case fixedBootOptions[parameter] != nil:
		r.record.UUID, r.record.Reads = "", true // Up to four come with each change, and would crowd the timeline and the audit log.
		return nil, nil
	case parameter != bootFlagsParameter:
		return nil, codeUnknownParameter
	case len(value) < bootFlagsSize:
		return nil, codeWrongLength
	}
	// The EFI flag never changes the firmware: ipmitool leaves it clear for UEFI machines too.
	f := &bootFlags{value[0] & (flagValid | flagPersistent | flagEFI), value[1] & deviceMask, vm.TargetNone, vm.OverrideDisabled}
	if f.flags&flagValid != 0 && f.device != 0 {
		devices := r.opts.Vendor.devices(f.flags)
		i := slices.IndexFunc(devices, func(d bootDevice) bool { return d.number == f.device })
		if i < 0 || !slices.Contains(r.machine.Boot.Targets, devices[i].target) {
			return nil, codeInvalidField.because("there is no boot device %02X", f.device)
		}
		if f.target, f.override = devices[i].target, vm.OverrideOnce; f.flags&flagPersistent != 0 {
			f.override = vm.OverrideContinuous
		}
	}
	j := r.update(vm.Change{Target: f.target, Override: f.override})
	j.flags = f
	return r.enqueue(fmt.Sprintf("boot %s %s", f.target, f.override), j)
}

func getBootOption(r *request) ([]byte, error) {
	const version = 1
	parameter := r.data[0] & 0x7F
	value := fixedBootOptions[parameter]
	if parameter == bootFlagsParameter {
		f := r.currentFlags()
		value = []byte{f.flags, f.device, 0, 0, 0}
	}
	if value == nil {
		return nil, codeUnknownParameter
	}
	return append([]byte{version, parameter}, value...), nil
}

func (e *Endpoint) currentFlags() *bootFlags {
	for _, j := range slices.Backward(e.jobs) {
		if j.flags != nil {
			return j.flags
		}
	}
	boot := e.machine.Boot
	if f := e.lastFlags; f != nil && f.target == boot.Target && f.override == boot.Override {
		return f
	}
	f := &bootFlags{}
	if e.machine.Firmware.Mode == vm.ModeUEFI {
		f.flags |= flagEFI
	}
	if boot.Override == vm.OverrideDisabled {
		return f
	}
	if f.flags |= flagValid; boot.Override == vm.OverrideContinuous {
		f.flags |= flagPersistent
	}
	if i := slices.IndexFunc(boot.Devices, func(d vm.BootDevice) bool { return d.ID == boot.Next }); i >= 0 && boot.Target == vm.TargetNext {
		boot.Target = boot.Devices[i].Kind // IPMI names only kinds of device.
	}
	devices := e.opts.Vendor.devices(f.flags)
	if i := slices.IndexFunc(devices, func(d bootDevice) bool { return d.target == boot.Target }); i >= 0 {
		f.device = devices[i].number
	}
	return f
}
