package vm

// Machine is a snapshot of one domain. It is shared, so treat it as read-only.
// A [Fleet] hands out the same pointer for as long as nothing in it changes.
type Machine struct {
	UUID, Name string
	Power      PowerState

	// Arch is libvirt's name for the architecture, such as "x86_64" or "aarch64".
	Arch        string
	CPU         CPU
	MemoryBytes int64
	SMBIOS      SMBIOS
	NICs        []NIC
	// Disks leaves out optical drives, floppies and virtual media.
	Disks []Disk
	// HasConsole tells that it has a serial port for [Fleet.Console].
	HasConsole bool
	// Autostart tells that it starts when its host does.
	Autostart bool

	Boot Boot
	// Firmware is what the next boot will use, and RunningFirmware what the
	// guest has now. They are equal while it is off.
	Firmware, RunningFirmware Firmware
	// BootModes are the modes that the machine can have.
	BootModes []BootMode
	// Media has an entry for each slot that holds an image.
	Media map[Slot]Media

	// BIOS holds the attributes that a client has set, and Versions the
	// firmware versions, by component. Neither acts on the guest.
	BIOS, Versions Staged
	// Settings holds small values that the BMC keeps for its clients.
	Settings map[string]string
}

// PowerState tells whether a guest runs.
type PowerState string

// The power states. A guest that is shutting down is still on, and so is a
// machine whose guest was paused by anything but [ActionPause].
const (
	PowerOff    PowerState = "Off"
	PowerOn     PowerState = "On"
	PowerPaused PowerState = "Paused"
)

// CPU describes the virtual processors. Every count is at least one.
type CPU struct {
	// Model is libvirt's name for it, which is the host's if the guest has the host's CPU.
	Model, Vendor string
	// Cores are per socket, and Threads per core.
	Sockets, Cores, Threads int
	// Online is the number of threads that the guest starts with.
	Online int
}

// SMBIOS holds the strings that the domain shows its guest. Most domains set none.
type SMBIOS struct {
	Manufacturer, Product, Serial, SKU, BIOSVersion string
}

// NIC is a network interface.
type NIC struct {
	// ID is the MAC address, with a suffix such as "-2" if an earlier NIC has the same.
	ID  string
	MAC string
	// Address is the IP address that a Vino leased to it, if any, and
	// PrefixLength that of its subnet.
	Address      string
	PrefixLength int
	// Type is libvirt's interface type, and Source its network, bridge or device.
	Type, Source, Model string
	// MTU and VLAN are zero when the domain does not set them.
	MTU, VLAN int
	LinkUp    bool
}

// Disk is a fixed disk. [Fleet.DiskSizes] has its capacity.
type Disk struct {
	// ID is the target name, such as "vda".
	ID string
	// Bus is "virtio", "sata", "scsi", "ide", "usb" or "nvme".
	Bus         string
	Serial, WWN string
	// Model is the product name that the domain gives the disk, if any.
	Model string
	SSD   bool
	// Volume is set on the disks that [Fleet.CreateVolume] made.
	Volume *VolumeSpec
}

// Boot tells what a machine boots from.
type Boot struct {
	// Target is tried first while Override is not [OverrideDisabled].
	Target   BootTarget
	Override Override
	// HTTPURI is the ISO that [TargetUEFIHTTP] boots.
	HTTPURI string
	// Next is the ID of the device that [TargetNext] boots, until it has.
	Next string
	// Targets are those that the machine can have.
	Targets []BootTarget
	// Devices lists all that could boot, and Order the IDs of those that do
	// when nothing overrides it.
	Devices []BootDevice
	Order   []string
}

// BootDevice is a device that can have a place in the boot order.
type BootDevice struct {
	// ID is a drive's target name, or a [NIC.ID].
	ID   string
	Kind BootTarget
}

// BootTarget is a kind of device to boot from.
type BootTarget string

// The boot targets.
const (
	TargetNone     BootTarget = "None"
	TargetPXE      BootTarget = "Pxe"
	TargetDisk     BootTarget = "Hdd"
	TargetCD       BootTarget = "Cd"
	TargetFloppy   BootTarget = "Floppy"
	TargetUSB      BootTarget = "Usb"
	TargetUEFIHTTP BootTarget = "UefiHttp"
	// TargetSetup is the firmware's setup, which only a PC with UEFI has.
	TargetSetup BootTarget = "BiosSetup"
	// TargetNext is the device [Boot.Next], for one boot.
	TargetNext BootTarget = "UefiBootNext"
)

// Override tells for how long a boot target applies.
type Override string

// The overrides. OverrideOnce turns into OverrideDisabled when its boot begins.
const (
	OverrideDisabled   Override = "Disabled"
	OverrideOnce       Override = "Once"
	OverrideContinuous Override = "Continuous"
)

// Firmware is a machine's kind of firmware.
type Firmware struct {
	Mode       BootMode
	SecureBoot bool
}

// BootMode is UEFI or a legacy BIOS.
type BootMode string

// The boot modes.
const (
	ModeUEFI   BootMode = "UEFI"
	ModeLegacy BootMode = "Legacy"
)

// Slot is a place for virtual media.
type Slot string

// The slots that every machine has.
const (
	SlotCD     Slot = "cd"
	SlotFloppy Slot = "floppy"
	SlotUSB    Slot = "usb"
)

// Media is the image in a slot.
type Media struct {
	// URL is the one that was inserted, less any password. It is empty for an
	// image that sushy-tools attached.
	URL      string
	Writable bool
}

// Staged holds values whose changes wait for the next boot.
type Staged struct {
	Current, Pending map[string]string
}

// Event reports a new snapshot of a machine.
type Event struct {
	// Before is nil for a new machine, and After for one that is gone.
	Before, After *Machine
	// Booted tells that the guest began a boot. Before may then equal After.
	Booted bool
}
