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
	// DomainMetadata returns the element of a namespace in the saved definition's
	// metadata, without its prefix, or "" if there is none. Unlike DomainXML, it
	// does not wait for a guest that is stuck.
	DomainMetadata(ctx context.Context, uuid, namespace string) (string, error)
	// DefineDomain creates or replaces a saved definition. A running guest
	// keeps its live one.
	DefineDomain(ctx context.Context, xml string) error
	// UndefineDomain removes the saved definition and the UEFI variables.
	UndefineDomain(ctx context.Context, uuid string) error
	StartDomain(ctx context.Context, uuid string, opts StartOptions) error
	SignalDomain(ctx context.Context, uuid string, signal Signal) error
	// SetAutostart raises no event.
	SetAutostart(ctx context.Context, uuid string, autostart bool) error
	// StoppedItself tells that a guest is off because it shut down, and not
	// because it was destroyed, saved or lost.
	StoppedItself(ctx context.Context, uuid string) (bool, error)
	// DiscardMemory removes what "virsh managedsave" has saved, if anything.
	DiscardMemory(ctx context.Context, uuid string) error
	// SetBootOrder gives a running guest the order, by [BootDevice.ID], of its
	// boots from the next reset on. Neither of its definitions shows it.
	SetBootOrder(ctx context.Context, uuid string, ids []string) error
	// SetLiveMetadata replaces the element of a namespace in the metadata of a
	// running guest's live definition.
	SetLiveMetadata(ctx context.Context, uuid, namespace, xml string) error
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
	// Launching tells that the hypervisor is still starting the guest, which
	// reads as on. Only LookupDomain sets it.
	Launching bool
	// Autostart domains start when their host does.
	Autostart bool
}

// XMLFlags select a domain's definition. With none, a running guest gives its live one.
type XMLFlags uint8

const (
	// XMLSaved asks for the definition that the next start will use.
	XMLSaved XMLFlags = 1 << iota
	// XMLSecure includes passwords. Keep the result out of caches and logs.
	XMLSecure
	// XMLMemory asks for the definition in the memory that "virsh managedsave"
	// has saved, which the next start resumes. It is empty if there is none.
	XMLMemory
)

// StartOptions vary one start of a domain.
type StartOptions struct {
	// Paused holds the guest before its first instruction.
	Paused bool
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
	// SignalRewind resets a guest that has not run yet, so it counts as no reboot.
	SignalRewind Signal = "rewind"
	// SignalSetupKey presses F2 on the guest's keyboard.
	SignalSetupKey Signal = "setup key"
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
	// KeysByDefault tells that a domain which asks for any UEFI gets secure boot.
	KeysByDefault bool
	// Loaders are the firmware files for which libvirt knows a template of variables.
	Loaders []string
	// PlainStore and SecureStore are samples of the paths at which libvirt keeps
	// UEFI variables, without and with keys. They are empty if it does not tell.
	PlainStore, SecureStore string
	// ResetNVRAM tells that [StartOptions.ResetNVRAM] works: libvirt 8.1 or later.
	ResetNVRAM bool
}
