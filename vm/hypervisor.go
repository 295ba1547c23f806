package vm

import (
	"context"
	"image"
	"io"
)

// Hypervisor is the part of libvirt's API that vino-bmc uses. It lies below all
// logic, so the simulator and a real libvirtd run the same code above it.
//
// Later releases may add methods, also to its three parts. To wrap one, embed it.
type Hypervisor interface {
	Domains
	Storage
	Networks

	// HostInfo describes the machine that runs the guests.
	HostInfo(ctx context.Context) (HostInfo, error)
	// Firmware tells which firmware a kind of domain can have. It returns
	// [ErrUnsupported] when the driver cannot say.
	Firmware(ctx context.Context, kind DomainKind) (FirmwareSupport, error)
	// Close releases all connections. Guests keep running.
	Close() error
}

// Domains defines and runs domains, which it addresses by UUID.
type Domains interface {
	ListDomains(ctx context.Context) ([]Domain, error)
	LookupDomain(ctx context.Context, uuid string) (Domain, error)
	DomainXML(ctx context.Context, uuid string, flags XMLFlags) (string, error)
	// DefineDomain creates or replaces a saved definition. A running guest
	// keeps its live one.
	DefineDomain(ctx context.Context, xml string) error
	// UndefineDomain removes the saved definition and the UEFI variables.
	UndefineDomain(ctx context.Context, uuid string) error
	StartDomain(ctx context.Context, uuid string, opts StartOptions) error
	SignalDomain(ctx context.Context, uuid string, signal Signal) error
	// ChangeDisk applies a disk element to the running guest only.
	ChangeDisk(ctx context.Context, uuid string, op DiskOp, xml string) error
	// DiskSize returns the capacity in bytes of the disk with a target, such as "vda".
	DiskSize(ctx context.Context, uuid, target string) (int64, error)
	Screenshot(ctx context.Context, uuid string) (image.Image, error)
	// OpenConsole connects to the first serial port until the guest stops, the
	// stream is closed or another client takes it by force. Without force, a port
	// that is in use is [ErrConflict]. Concurrent writes each arrive whole.
	OpenConsole(ctx context.Context, uuid string, force bool) (io.ReadWriteCloser, error)
	// Watch reports what happens to domains from now on. The channel closes
	// when ctx ends or the hypervisor is lost; events may then have been missed.
	Watch(ctx context.Context) (<-chan DomainEvent, error)
}

// Domain is a domain's identity and run state.
type Domain struct {
	UUID, Name string
	Power      PowerState
	// Run tells one start of the guest from the next. It is zero while the guest is off.
	Run int
	// Transient domains have no saved definition, and vanish when they stop.
	Transient bool
}

// XMLFlags select a domain's definition. With none, a running guest gives its live one.
type XMLFlags uint8

const (
	// XMLSaved asks for the definition that the next start will use.
	XMLSaved XMLFlags = 1 << iota
	// XMLSecure includes passwords. Keep the result out of caches and logs.
	XMLSecure
)

// StartOptions vary one start of a domain.
type StartOptions struct {
	// XML replaces the saved definition for this run only.
	XML string
	// ResetNVRAM restores the UEFI variables from their template.
	ResetNVRAM bool
}

// Signal is something done to a running guest.
type Signal string

// The signals. Shutdown and Reboot go through ACPI, so a guest may ignore them.
const (
	SignalDestroy  Signal = "destroy"
	SignalShutdown Signal = "shutdown"
	SignalReboot   Signal = "reboot"
	SignalReset    Signal = "reset"
	SignalSuspend  Signal = "suspend"
	SignalResume   Signal = "resume"
	SignalNMI      Signal = "nmi"
)

// DiskOp is a change to a running guest's disks.
type DiskOp string

// The operations. DiskUpdate changes the medium in a drive.
const (
	DiskAttach DiskOp = "attach"
	DiskDetach DiskOp = "detach"
	DiskUpdate DiskOp = "update"
)

// DomainEvent says that a domain should be read again.
type DomainEvent struct {
	UUID string
	Kind DomainEventKind
	// Run is the [Domain.Run] in which a start or a reboot happened.
	Run int
}

// DomainEventKind singles out the events that begin a boot.
type DomainEventKind uint8

// The kinds of event. One reset of a guest can raise several DomainRebooted.
const (
	DomainChanged DomainEventKind = iota
	DomainStarted
	DomainRebooted
)

// Storage manages directory pools and the volumes of any pool.
type Storage interface {
	ListPools(ctx context.Context) ([]Pool, error)
	LookupPool(ctx context.Context, name string) (Pool, error)
	// DefinePool defines a pool over a directory. It starts with the host.
	DefinePool(ctx context.Context, name, path string) error
	// StartPool creates the pool's directory if need be, and activates it.
	StartPool(ctx context.Context, name string) error
	// RemovePool stops and undefines a pool. Its files stay.
	RemovePool(ctx context.Context, name string) error
	// ListVolumes rescans an active pool and returns the names in it.
	ListVolumes(ctx context.Context, pool string) ([]string, error)
	LookupVolume(ctx context.Context, pool, name string) (Volume, error)
	// CreateVolume never overwrites: a name in use is [ErrConflict].
	CreateVolume(ctx context.Context, pool string, spec NewVolume) (Volume, error)
	// GrowVolume raises the capacity of a volume that no running guest uses.
	GrowVolume(ctx context.Context, pool, name string, bytes int64) error
	// UploadVolume fills a volume from r. A failure leaves part of it written.
	// A disk that fills at the very end is noticed only if the volume began empty.
	UploadVolume(ctx context.Context, pool, name string, r io.Reader) error
	DeleteVolume(ctx context.Context, pool, name string) error
}

// Pool is a storage pool.
type Pool struct {
	Name, Path string
	Active     bool
	FreeBytes  int64
	// Block tells that its volumes are devices, which cannot grow as they are written.
	Block bool
}

// Volume is a file or block device in a pool.
type Volume struct {
	Pool, Name, Path string
	// Format is "raw", "qcow2" or whatever else libvirt found.
	Format string
	Bytes  int64
	// Block tells a block device from a file.
	Block bool
}

// NewVolume describes a volume to create.
type NewVolume struct {
	Name string
	// Format is "raw" or "qcow2".
	Format string
	Bytes  int64
	// Preallocate reserves the space now. Otherwise the volume is sparse.
	Preallocate bool
}

// Networks manages libvirt's virtual networks, which it addresses by name.
type Networks interface {
	ListNetworks(ctx context.Context) ([]Network, error)
	// DefineNetwork creates or replaces a saved definition, which starts with
	// the host. A replacement must carry the network's UUID.
	DefineNetwork(ctx context.Context, xml string) error
	StartNetwork(ctx context.Context, name string) error
	StopNetwork(ctx context.Context, name string) error
	UndefineNetwork(ctx context.Context, name string) error
}

// Network is a virtual network.
type Network struct {
	Name   string
	Active bool
	// XML is the saved definition, and LiveXML the one in force while active.
	XML, LiveXML string
}

// HostInfo describes a hypervisor's machine.
type HostInfo struct {
	// Capabilities is libvirt's capabilities document: architecture, domain
	// types, NUMA cells with their CPUs, and huge pages.
	Capabilities string
	// Version is libvirt's, written as 9000000 for 9.0.0.
	Version int
	// Local tells that the guests run on the machine that this process runs on.
	Local bool
	// Session tells that the daemon is unprivileged.
	Session bool
	// ImagesDir is where this daemon keeps images by convention, if known.
	ImagesDir string
}

// DomainKind is what decides a domain's choice of firmware.
type DomainKind struct {
	Type, Arch, Machine, Emulator string
}

// FirmwareSupport tells what libvirt's firmware autoselection can provide.
type FirmwareSupport struct {
	UEFI, SecureBoot bool
	// ResetNVRAM tells that [StartOptions.ResetNVRAM] works: libvirt 8.1 or later.
	ResetNVRAM bool
}
