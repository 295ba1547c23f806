package vm

import (
	"cmp"
	"log/slog"
	"time"
)

// Options configure a [Fleet]. The zero value works.
type Options struct {
	// StateDir keeps what must stay out of a domain's metadata, and the locks
	// that keep two processes from editing one machine. Without it, the query
	// of an image's URL is forgotten at exit.
	StateDir string
	// Passive fleets write only when asked to. They neither act on reboots nor
	// remove unused images, so they can run beside the host's BMC.
	Passive bool
	// OpenWait is how long [Open] keeps trying a hypervisor that is unavailable.
	OpenWait time.Duration
	// Owns, if set, limits the fleet to the domains whose saved definition it
	// accepts. It is asked again whenever a domain changes, and gets no XML
	// for one that has never been read.
	Owns func(uuid, xml string) bool

	// MediaPool holds images and created volumes. The default is "default".
	MediaPool string
	// PoolPath is the directory in which a missing pool gets its folder. The
	// default is [HostInfo.ImagesDir].
	PoolPath string

	// MaxImageBytes limits one image. The default is 64 GiB.
	MaxImageBytes int64
	// ImageStall is how long an image server may send nothing. The default is 30 s.
	ImageStall time.Duration
	// AllowLinkLocal permits images on link-local addresses, where clouds keep
	// their metadata services.
	AllowLinkLocal bool

	Quirks

	// Logger receives what the fleet does unasked. The default discards it.
	Logger *slog.Logger
}

// Quirks make a fleet treat its host as another BMC does. They hold for the
// domains themselves, so for every protocol and profile that shows them.
type Quirks struct {
	// Only limits the fleet to the domains that it accepts.
	Only func(uuid, name string) bool
	// IPFamily, when 4 or 6, refuses image URLs with an address of the other family.
	IPFamily int

	// FirmwareBootOrder leaves the choice of device to the guest's firmware:
	// every boot target is accepted, none is applied, and the disk is reported.
	FirmwareBootOrder bool
	// Loaders names the UEFI code for each architecture, and SecureVars and
	// PlainVars the x86 variable templates with and without secure boot keys.
	// What they leave out, libvirt selects.
	Loaders               map[string]string
	SecureVars, PlainVars string
}

func (o Options) withDefaults() Options {
	o.MediaPool = cmp.Or(o.MediaPool, "default")
	o.MaxImageBytes = cmp.Or(o.MaxImageBytes, 64<<30)
	o.ImageStall = cmp.Or(o.ImageStall, 30*time.Second)
	o.Logger = cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	return o
}
