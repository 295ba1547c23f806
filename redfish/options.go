package redfish

import (
	"cmp"
	"fmt"
	"log/slog"
	"os"
	"regexp"
	"slices"

	"github.com/google/uuid"

	"github.com/vino-bmc/vino-bmc/auth"
	"github.com/vino-bmc/vino-bmc/vm"
)

const product = "vino-bmc"

// Options configure a [Service]. The zero value works.
type Options struct {
	// Auth holds the accounts. Without it, anyone may do anything.
	Auth *auth.Store
	// Certificate, if set, lets clients read and replace the TLS certificate.
	Certificate Certificate
	// StateDir keeps event subscriptions across restarts.
	StateDir string
	// AllowLinkLocal permits firmware images and event destinations on
	// link-local addresses, where clouds keep their metadata services.
	AllowLinkLocal bool
	// SkipFirmwareDownload lets an update succeed without fetching its image.
	SkipFirmwareDownload bool
	// IgnoreExtraProperties lets a write to a machine's resources carry unknown
	// or read-only properties beside those that it sets.
	IgnoreExtraProperties bool

	// Features limits what the service offers. The default is everything.
	Features FeatureSet
	// UUID identifies the service. The default derives from the host's name.
	UUID string
	// Manufacturer is reported for the service and all that it manages. By
	// default a system reports its SMBIOS manufacturer, or else "vino-bmc".
	Manufacturer string

	// Media lists each system's virtual media devices. The default is Cd,
	// Floppy and Usb.
	Media []MediaDevice
	// VerifyImageTLS is each device's VerifyCertificate until a client sets it.
	VerifyImageTLS bool

	// Chassis, if set, is listed in place of one chassis for each system. The
	// first holds every system.
	Chassis []Chassis
	// Indicators holds the IndicatorLED that a system or a chassis starts with,
	// by UUID: "Lit", "Off" or "Blinking". The rest start as DefaultIndicator,
	// whose default is "Off".
	Indicators       map[string]string
	DefaultIndicator string
	// Storage, by system UUID, is listed in place of the storage that holds the
	// system's disks. SimpleStorage still shows those.
	Storage map[string][]Storage

	// Aliases serves each path that is a key as the path that is its value.
	// Neither ends in a slash. Letter case needs no alias: /BIOS finds /Bios.
	Aliases map[string]string

	// Observe, if set, is called after each request, on that request's goroutine.
	Observe func(Exchange)
	// Logger receives failures that are not the client's. The default discards them.
	Logger *slog.Logger
}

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

func (f FeatureSet) includes(other FeatureSet) bool { return f <= other }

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

// complete fills in the defaults, and checks the result.
func (o Options) complete() (Options, error) {
	if o.UUID == "" {
		host, _ := os.Hostname() // without a name, the UUID is still stable
		o.UUID = uuid.NewSHA1(uuid.NameSpaceDNS, []byte(product+"."+host)).String()
	}
	if o.Auth == nil {
		o.Auth, _ = auth.New(auth.Options{Open: true}) // reads no file, so cannot fail
	}
	if o.Media == nil {
		o.Media = defaultMedia
	}
	o.DefaultIndicator = cmp.Or(o.DefaultIndicator, "Off")
	o.Logger = cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	return o, cmp.Or(o.checkMedia(), o.checkChassis(), o.checkStorage())
}

func (o Options) checkMedia() error {
	for _, d := range o.Media {
		if !slices.Contains([]vm.Slot{vm.SlotCD, vm.SlotFloppy, vm.SlotUSB}, d.Slot) {
			return fmt.Errorf("media device %q: unknown slot %q", d.ID, d.Slot)
		}
		for _, t := range d.Types {
			if !slices.Contains(mediaTypes, t) {
				return fmt.Errorf("media device %q: type %q is not one of %v", d.ID, t, mediaTypes)
			}
		}
	}
	return checkIDs("media device", o.Media, func(d MediaDevice) string { return d.ID })
}

func (o Options) checkChassis() error {
	if !slices.Contains(indicatorStates, o.DefaultIndicator) {
		return fmt.Errorf("default indicator: %q is not one of %v", o.DefaultIndicator, indicatorStates)
	}
	for id, state := range o.Indicators {
		if !slices.Contains(indicatorStates, state) {
			return fmt.Errorf("indicator of %s: %q is not one of %v", id, state, indicatorStates)
		}
	}
	return checkIDs("chassis", o.Chassis, func(c Chassis) string { return c.ID })
}

func (o Options) checkStorage() error {
	for system, list := range o.Storage {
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

// manufacturer names the maker of what has no SMBIOS strings.
func (s *Service) manufacturer() string { return cmp.Or(s.opts.Manufacturer, product) }
