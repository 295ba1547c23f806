package vm

// PowerAction is something to do to a machine's power.
type PowerAction string

// The power actions, named as Redfish names them. The graceful ones and the
// button ask the guest through ACPI, and succeed once the request is delivered.
// Restarting a machine that is off turns it on.
const (
	ActionOn               PowerAction = "On"
	ActionForceOn          PowerAction = "ForceOn"
	ActionForceOff         PowerAction = "ForceOff"
	ActionGracefulShutdown PowerAction = "GracefulShutdown"
	ActionGracefulRestart  PowerAction = "GracefulRestart"
	ActionForceRestart     PowerAction = "ForceRestart"
	ActionPowerCycle       PowerAction = "PowerCycle"
	ActionPushPowerButton  PowerAction = "PushPowerButton"
	ActionNMI              PowerAction = "Nmi"
	ActionPause            PowerAction = "Pause"
	ActionResume           PowerAction = "Resume"
)

// Change is an update that is applied whole or not at all. A zero field leaves
// its subject alone. No change reboots the guest; it waits for the next boot.
type Change struct {
	// If is called under the machine's lock. Its error refuses the change.
	If func(*Machine) error

	Target   BootTarget
	Override Override
	// HTTPBoot downloads the ISO for [TargetUEFIHTTP]. An empty URL removes it,
	// and so does a change to another target.
	HTTPBoot *Image
	// Order replaces the lasting boot order with IDs of [Boot.Devices].
	Order []string
	// DefaultOrder brings back the order from before the first such change.
	DefaultOrder bool
	// Next replaces [Boot.Next].
	Next *string
	// Autostart replaces [Machine.Autostart].
	Autostart *bool

	Mode       BootMode
	SecureBoot *bool
	Keys       KeyReset

	// BIOS and Versions are merged into the values pending for the next boot.
	// A value that is already current stops being pending.
	BIOS, Versions map[string]string
	// VersionsNow is merged into the current versions.
	VersionsNow map[string]string
	// Settings is merged into [Machine.Settings]; an empty value removes its key.
	// Every libvirt client can read them, so they must hold no secret.
	Settings map[string]string
}

// KeyReset is a way to reset the secure boot keys at the next boot. It resets
// all other UEFI variables with them.
type KeyReset string

// The key resets. Deleting the keys of a machine with secure boot turns that off.
const (
	KeysToDefault KeyReset = "default"
	KeysDeleted   KeyReset = "delete"
)

// Image is a disc or disk image on an HTTP or HTTPS server.
type Image struct {
	URL                string
	Username, Password string
	// Writable lets the guest write to a copy of its own. A CD never is.
	Writable bool
	// VerifyTLS checks the server's certificate, against the PEM certificates
	// in CAs or, without any, the system's.
	VerifyTLS bool
	CAs       []string
}

// VolumeSpec describes a disk to create and attach.
type VolumeSpec struct {
	Name  string
	Bytes int64
	// RAID and Drives are kept for the client. The guest sees one plain disk.
	RAID   string
	Drives []string
	// Controller names the storage that the client created it in.
	Controller string
}
