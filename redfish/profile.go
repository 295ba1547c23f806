package redfish

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"github.com/vino-bmc/vino-bmc/vm"
)

// A Profile says how a BMC differs from the standard one, which is its zero value.
type Profile struct {
	// Manufacturer is reported for the service and all that it manages. By
	// default a system reports its SMBIOS manufacturer, or else "vino-bmc".
	Manufacturer string
	// SystemID, ManagerID and ChassisID stand in URIs in place of the machine's
	// UUID. They are for a service of one machine.
	SystemID, ManagerID, ChassisID string
	// NICID names a system's nth network interface, counted from 1, in place of its MAC address.
	NICID func(n int) string
	// ManagerFirmware is the manager's version until it is updated.
	ManagerFirmware string

	// Features limits what the service offers. The default is everything.
	Features FeatureSet
	// Moved serves each key, and all below it, at its value, and links follow. The
	// two must have the same placeholders.
	Moved map[Path]Path
	// Aliases also serves each URI that is a value, and its members, at the URI that
	// is its key. Neither ends in a slash.
	// Letter case needs no alias: /BIOS finds /Bios.
	Aliases map[string]string

	// Media lists each system's virtual media devices. The default is Cd,
	// Floppy and Usb.
	Media []MediaDevice
	// AnyMedia lets each of Media take a disc or a disk, as the image's name says.
	// Their slots must differ, and are only where they start.
	AnyMedia bool
	// ManagerMedia, if set, is listed below the manager in place of Media.
	ManagerMedia []MediaDevice
	// BootTargets replaces the standard ones. Several may boot the same.
	BootTargets []BootTarget
	// BIOSChoices has further BIOS attributes, each with its values, of which the
	// first is the default. For BootMode they are "Uefi" and the legacy mode's name.
	BIOSChoices map[string][]string
	// Chassis, if set, is listed in place of one chassis for each system. The
	// first holds every system.
	Chassis []Chassis
	// Storage, by system UUID, is listed in place of the storage that holds the
	// system's disks. SimpleStorage still shows those.
	Storage map[string][]Storage
	// Indicators holds the IndicatorLED that a system or a chassis starts with,
	// by UUID: "Lit", "Off" or "Blinking". The rest start as DefaultIndicator,
	// whose default is "Off".
	Indicators       map[string]string
	DefaultIndicator string

	// Lenient takes whatever has an evident meaning: values in another case or as
	// text, blank and extra properties, and any body for an action that has no
	// parameters. It ignores Content-Type, Accept, If-Match and queries that it
	// cannot answer. Accounts, sessions and subscriptions stay strict.
	Lenient bool
	// Synonyms has further words for the choices of a property or a parameter,
	// by its name as an error gives it, such as "Boot/BootSourceOverrideMode".
	Synonyms map[string]map[string]string
	// SkipFirmwareDownload lets an update succeed without fetching its image.
	SkipFirmwareDownload bool

	// Resources are served beside the standard ones, or in place of one with the same path.
	Resources []Resource
	// Rules change single operations.
	Rules []Rule
	// Machines, if set, changes how the machines behave, whichever resource asks.
	Machines func(Machines) Machines
	// Offline reports that a service of one machine is out of reach, as while a
	// real BMC restarts. It then closes each connection without an answer.
	Offline func(*vm.Machine) bool
}

// BootTarget is a value of BootSourceOverrideTarget, and what it boots.
type BootTarget struct {
	Name  string
	Boots vm.BootTarget
}

// BootTargetsOf returns targets under their standard names.
func BootTargetsOf(targets ...vm.BootTarget) (named []BootTarget) {
	for _, t := range targets {
		named = append(named, BootTarget{string(t), t})
	}
	return named
}

// manufacturer names the maker of what has no SMBIOS strings.
func (p *Profile) manufacturer() string { return cmp.Or(p.Manufacturer, product) }

// FeatureSet is how much of Redfish a service offers. A smaller one imitates a
// simpler BMC: what it lacks is not linked, and answers 404.
type FeatureSet int

// The feature sets, each a part of the one before.
const (
	FeaturesFull FeatureSet = iota
	// FeaturesVirtualMedia adds managers, virtual media and network interfaces
	// to the minimum.
	FeaturesVirtualMedia
	// FeaturesMinimum is systems, with their power and boot.
	FeaturesMinimum
)

// MediaDevice is a virtual media device.
type MediaDevice struct {
	ID, Name string
	// Types are Redfish media types: "CD", "DVD", "Floppy" or "USBStick".
	Types []string
	// Slot is where its image goes. Devices with the same slot share one image.
	Slot vm.Slot
}

// Chassis is an enclosure that systems share.
type Chassis struct {
	ID, Name, UUID string
}

// Storage is a storage subsystem that exists only in Redfish. Volumes that
// clients add to it are real.
type Storage struct {
	ID, Name    string
	Controllers []StorageController
	Drives      []Drive
	Volumes     []Volume
}

// StorageController is a controller of a [Storage].
type StorageController struct {
	ID, Name  string
	SpeedGbps float64
}

// Drive is a drive of a [Storage].
type Drive struct {
	ID, Name      string
	CapacityBytes int64
	// Protocol is a Redfish protocol, such as "SAS" or "SATA".
	Protocol string
}

// Volume is a volume of a [Storage].
type Volume struct {
	ID, Name      string
	CapacityBytes int64
	// Type is a Redfish VolumeType, such as "Mirrored".
	Type string
}

var (
	mediaTypes      = []string{"CD", "DVD", "Floppy", "USBStick"}
	indicatorStates = []string{"Lit", "Off", "Blinking"}

	defaultMedia = []MediaDevice{
		{ID: "Cd", Name: "Virtual CD", Types: []string{"CD", "DVD"}, Slot: vm.SlotCD},
		{ID: "Floppy", Name: "Virtual floppy", Types: []string{"Floppy"}, Slot: vm.SlotFloppy},
		{ID: "Usb", Name: "Virtual USB stick", Types: []string{"USBStick"}, Slot: vm.SlotUSB},
	}
)

func (p *Profile) check() error {
	malformed := slices.DeleteFunc([]string{p.SystemID, p.ManagerID, p.ChassisID}, func(id string) bool { return id == "" || plainID.MatchString(id) })
	for name, choices := range p.BIOSChoices {
		if len(choices) < 2 {
			return fmt.Errorf("BIOS attribute %q: it needs two values or more", name)
		}
	}
	return cmp.Or(checkIDs("fixed id", malformed, func(id string) string { return id }), p.checkMedia(), p.checkChassis(), p.checkStorage())
}

func (p *Profile) checkMedia() error {
	for _, d := range slices.Concat(p.Media, p.ManagerMedia) {
		if !slices.Contains([]vm.Slot{vm.SlotCD, vm.SlotFloppy, vm.SlotUSB}, d.Slot) {
			return fmt.Errorf("media device %q: unknown slot %q", d.ID, d.Slot)
		}
		for _, t := range d.Types {
			if !slices.Contains(mediaTypes, t) {
				return fmt.Errorf("media device %q: type %q is not one of %v", d.ID, t, mediaTypes)
			}
		}
	}
	idOf := func(d MediaDevice) string { return d.ID }
	return cmp.Or(checkIDs("media device", p.Media, idOf), checkIDs("media device", p.ManagerMedia, idOf))
}

func (p *Profile) checkChassis() error {
	if !slices.Contains(indicatorStates, p.DefaultIndicator) {
		return fmt.Errorf("default indicator: %q is not one of %v", p.DefaultIndicator, indicatorStates)
	}
	for id, state := range p.Indicators {
		if !slices.Contains(indicatorStates, state) {
			return fmt.Errorf("indicator of %s: %q is not one of %v", id, state, indicatorStates)
		}
	}
	return checkIDs("chassis", p.Chassis, func(c Chassis) string { return c.ID })
}

func (p *Profile) checkStorage() error {
	for system, list := range p.Storage {
		err := checkIDs("storage", list, func(s Storage) string { return s.ID })
		for _, s := range list {
			err = cmp.Or(err,
				checkIDs("controller", s.Controllers, func(c StorageController) string { return c.ID }),
				checkIDs("drive", s.Drives, func(d Drive) string { return d.ID }),
				checkIDs("volume", s.Volumes, func(v Volume) string { return v.ID }))
		}
		if err != nil {
			return fmt.Errorf("storage of %s: %w", system, err)
		}
	}
	return nil
}

// plainID matches what can be a segment of a URI without being escaped.
var plainID = regexp.MustCompile(`^\w[\w.:-]*$`)

func checkIDs[T any](kind string, items []T, idOf func(T) string) error {
	seen := map[string]bool{}
	for _, item := range items {
		id := idOf(item)
		if !plainID.MatchString(id) {
			return fmt.Errorf("%s %q: an id is letters, digits and any of _.:-", kind, id)
		}
		if seen[id] {
			return fmt.Errorf("%s %q is listed twice", kind, id)
		}
		seen[id] = true
	}
	return nil
}
