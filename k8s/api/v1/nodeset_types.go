package v1

import (
	"bytes"
	"encoding/json"

	"k8s.io/apimachinery/pkg/util/intstr"
)

// NodeSet is a role: a number of like machines on each host.
type NodeSet struct {
	// Name is the role. Its machines are named <name>-0, <name>-1 and so on,
	// and take their size from the flavor of this name.
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$`
	Name string `json:"name,omitempty"`
	// Count is the number of machines on each host.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=10000
	Count int `json:"count,omitempty"`
	// Resources overrides the flavor, field by field.
	// +optional
	Resources Resources `json:"resources,omitzero"`
	// BootMode is the firmware that a machine is created with. The default is
	// legacy on x86 and UEFI elsewhere. Afterwards the BMC owns the firmware.
	// A UEFISecureBoot machine starts with secure boot off, for Ironic to turn on.
	BootMode BootMode `json:"bootMode,omitempty"`
	// Profile lets each machine's own BMC imitate a vendor's, and names that
	// vendor in a new machine's SMBIOS strings. It needs bmc.machinePorts or
	// bmc.machineAddresses.
	// +kubebuilder:validation:Enum=idrac9;supermicro;ilo5
	Profile string `json:"profile,omitempty"`
	// BMHLabels are put on the BareMetalHosts, over all other labels.
	BMHLabels map[string]string `json:"bmhLabels,omitempty"`
	// Labels is the older form of bmhLabels.
	// +optional
	Labels NodeLabels `json:"labels,omitzero"`
	// LibvirtTemplate names a ConfigMap whose key "template" holds
	// the domain XML that machines start from. Its namespace defaults to the
	// Vino's.
	// +optional
	LibvirtTemplate NamespacedName `json:"libvirtTemplate,omitzero"`
	// NetworkDataTemplate names a Secret whose key "template" holds a Go
	// template of the network data. Its namespace defaults to the Vino's.
	// Without it, machines get OpenStack's network_data.json.
	// +optional
	NetworkDataTemplate NamespacedName `json:"networkDataTemplate,omitzero"`
	// NetworkInterfaces are the machine's NICs, in order.
	// +kubebuilder:validation:MaxItems=16
	NetworkInterfaces []NetworkInterface `json:"networkInterfaces,omitempty"`
	// BootInterfaceName is the interface whose MAC is the boot MAC. The
	// default is the first.
	BootInterfaceName string `json:"bootInterfaceName,omitempty"`
	// DiskDrives is one disk or a list of disks, each with name, type (qcow2
	// or raw), path and options (sizeGb, sparse). The default is one disk of
	// the flavor's size.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	DiskDrives *DiskDrives `json:"diskDrives,omitempty"`
	// RootDeviceName is the root device hint. The default is /dev/vda. A name
	// such as /dev/sda puts the disks on a SCSI bus.
	RootDeviceName string `json:"rootDeviceName,omitempty"`
	// EnableVNC adds a VNC display with a random password.
	EnableVNC bool `json:"enableVNC,omitempty"`
}

// NodeLabels is the older form of bmhLabels.
type NodeLabels struct {
	// VMFlavor holds labels for the BareMetalHosts.
	VMFlavor map[string]string `json:"vmFlavor,omitempty"`
}

// Resources is the size of a machine, as in a flavor.
type Resources struct {
	// VCPUs is the number of virtual CPUs.
	// +kubebuilder:validation:Minimum=1
	VCPUs int `json:"vcpus,omitempty"`
	// Memory is a number of GiB, or a quantity such as "1536Mi".
	Memory *intstr.IntOrString `json:"memory,omitempty"`
	// RootSize is the size in decimal GB of a disk that states none.
	// +kubebuilder:validation:Minimum=1
	RootSize int `json:"rootSize,omitempty"`
	// Hugepages backs the memory with the host's 1 GiB pages.
	Hugepages *bool `json:"hugepages,omitempty"`
}

// BootMode is a firmware, by Metal3's name for it.
//
// +kubebuilder:validation:Enum=legacy;UEFI;UEFISecureBoot
type BootMode string

// The boot modes.
const (
	BootLegacy     BootMode = "legacy"
	BootUEFI       BootMode = "UEFI"
	BootUEFISecure BootMode = "UEFISecureBoot"
)

// NetworkInterface is a NIC of a machine.
type NetworkInterface struct {
	// Name is the interface's name in the network data.
	Name string `json:"name,omitempty"`
	// Network names the entry of spec.networks that gives the address. Only
	// an interface of type user may omit it.
	Network string `json:"network,omitempty"`
	// Type is network (the default), bridge, user or sriov-bond.
	Type string `json:"type,omitempty"`
	// MTU is the interface's MTU.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=65535
	MTU int `json:"mtu,omitempty"`
	// Options are passed to network-data templates. Three also act on the
	// machine: bridgeName (an existing bridge), vlan (a tag) and pf (the
	// physical functions of an sriov-bond, separated by commas).
	Options map[string]string `json:"options,omitempty"`
}

// DiskDrives is the JSON of one DiskDrive or a list of them. The API server
// cannot check such a field, so it stays undecoded: one bad value must not make
// a whole list of Vinoes unreadable.
type DiskDrives struct {
	Raw []byte `json:"-"`
}

// MarshalJSON implements json.Marshaler.
func (d DiskDrives) MarshalJSON() ([]byte, error) { return json.RawMessage(d.Raw).MarshalJSON() }

// UnmarshalJSON implements json.Unmarshaler.
func (d *DiskDrives) UnmarshalJSON(data []byte) error {
	d.Raw = bytes.Clone(data)
	return nil
}

// DiskDrive is a disk of a machine.
type DiskDrive struct {
	// Name tells the disk from the machine's others.
	Name string `json:"name,omitempty"`
	// Type is qcow2 (the default) or raw.
	Type string `json:"type,omitempty"`
	// Path is a file or directory on the host. The default is the storage pool.
	Path string `json:"path,omitempty"`
	// Options holds the disk's size.
	Options DiskOptions `json:"options,omitzero"`
}

// DiskOptions is the size of a disk.
type DiskOptions struct {
	// SizeGB is the size in decimal GB.
	SizeGB int `json:"sizeGb,omitempty"`
	// Sparse, when false, allocates the whole disk at once.
	Sparse *bool `json:"sparse,omitempty"`
}
