package v1

// HostSpec is everything that one host must provision for one Vino, with all
// defaults and leases filled in. It holds no secret.
type HostSpec struct {
	// Vino is the owner. Its name marks what is created on the host.
	Vino NamespacedName `json:"vino"`
	// CPUExclude lists host CPUs that no machine may use. Without it, nothing
	// is pinned.
	CPUExclude string `json:"cpuExclude,omitempty"`
	// CPUPolicy applies with cpuExclude.
	CPUPolicy CPUPolicy `json:"cpuPolicy,omitempty"`
	// VMBridge is an existing bridge whose address the host reports.
	VMBridge string `json:"vmBridge,omitempty"`
	// Networks are the libvirt networks to create.
	Networks []HostNetwork `json:"networks,omitempty"`
	// BaseDomains holds, by role, the domain XML that machines start from.
	BaseDomains map[string]string `json:"baseDomains,omitempty"`
	// Machines are the machines to provision. Any other machine of this Vino
	// is removed, unless keep names it.
	Machines []Machine `json:"machines,omitempty"`
	// Keep names machines that are no longer wanted but must stay as they are
	// for now.
	Keep []string `json:"keep,omitempty"`
}

// HostNetwork is a libvirt network with its own bridge.
type HostNetwork struct {
	// Name is the libvirt network's name.
	Name string `json:"name"`
	// Bridge is the bridge's name. When empty, the host chooses.
	Bridge string `json:"bridge,omitempty"`
	// Address is the bridge's address with the subnet's prefix length.
	Address string `json:"address"`
	// Forward is how the network reaches beyond the host. When empty, it is routed.
	Forward Forward `json:"forward,omitempty"`
	// MAC is the bridge's MAC.
	MAC string `json:"mac,omitempty"`
	// MTU is the largest that an interface on the network asks for.
	MTU int `json:"mtu,omitempty"`
	// DHCP is this host's block of dynamic addresses.
	DHCP *Range `json:"dhcp,omitempty"`
	// BootURL is the script that DHCP offers to iPXE. Other clients are sent
	// to its host for iPXE itself.
	BootURL string `json:"bootURL,omitempty"`
	// BootPathSet tells that the Vino names the script's path. Otherwise a
	// network that offers /dualboot.ipxe keeps it.
	BootPathSet bool `json:"bootPathSet,omitempty"`
	// EFIFile replaces the iPXE program for UEFI firmware.
	EFIFile string `json:"efiFile,omitempty"`
	// BridgeIsDNS tells that the bridge's address is among the machines' DNS servers.
	BridgeIsDNS bool `json:"bridgeIsDNS,omitempty"`
	// FirewalldZone is the bridge's zone. When empty, libvirt chooses.
	FirewalldZone string `json:"firewalldZone,omitempty"`
	// PhysicalInterface is a host NIC to add to the bridge.
	PhysicalInterface string `json:"physicalInterface,omitempty"`
}

// Machine is one virtual machine.
type Machine struct {
	// Name is the domain's name.
	Name string `json:"name"`
	// Role is the name of its node set.
	Role string `json:"role"`
	// BMH is the name of its BareMetalHost.
	BMH string `json:"bmh"`
	// UUID is given to a new domain. An adopted one keeps its own.
	UUID string `json:"uuid"`
	// NoAdoption refuses an unmarked domain of this name, whatever its MACs.
	NoAdoption bool `json:"noAdoption,omitempty"`
	// VCPUs is the number of virtual CPUs.
	VCPUs int `json:"vcpus"`
	// MemoryMiB is the size of the memory.
	MemoryMiB int64 `json:"memoryMiB"`
	// Hugepages backs the memory with 1 GiB pages.
	Hugepages bool `json:"hugepages,omitempty"`
	// BootMode is the firmware of a new domain. When empty, the host chooses.
	BootMode BootMode `json:"bootMode,omitempty"`
	// Profile names the vendor in the SMBIOS strings of a new domain.
	Profile string `json:"profile,omitempty"`
	// BootMAC is the MAC of the NIC that boots from the network.
	BootMAC string `json:"bootMAC,omitempty"`
	// VNC adds a display.
	VNC bool `json:"vnc,omitempty"`
	// Disks are the disks, in the guest's order.
	Disks []Disk `json:"disks,omitempty"`
	// NICs are the network devices, in the guest's order.
	NICs []NIC `json:"nics,omitempty"`
}

// Disk is a disk of a Machine.
type Disk struct {
	// Name tells the disk from the machine's others.
	Name string `json:"name,omitempty"`
	// Target is the device's name: vda and so on for virtio, sda for SCSI.
	Target string `json:"target"`
	// Volume is the file's name.
	Volume string `json:"volume"`
	// Directory holds the file. When empty, the host's storage pool does.
	Directory string `json:"directory,omitempty"`
	// Format is qcow2 or raw.
	Format string `json:"format"`
	// SizeBytes is the capacity.
	SizeBytes int64 `json:"sizeBytes"`
	// Preallocate takes all the space at once.
	Preallocate bool `json:"preallocate,omitempty"`
	// Root marks the disk that the machine boots from.
	Root bool `json:"root,omitempty"`
}

// NICType is what a NIC is plugged into.
//
// +kubebuilder:validation:Enum=network;bridge;user;sriov
type NICType string

// The types of NIC.
const (
	NICNetwork NICType = "network" // a libvirt network
	NICBridge  NICType = "bridge"  // a bridge, be it a network's or an existing one
	NICUser    NICType = "user"    // QEMU's own user-mode network
	NICSRIOV   NICType = "sriov"   // a virtual function
)

// NIC is a network device of a Machine.
type NIC struct {
	// Type is what the NIC is plugged into.
	Type NICType `json:"type"`
	// Network names the entry of the spec's networks that the NIC joins.
	Network string `json:"network,omitempty"`
	// Source names an existing bridge or a physical function.
	Source string `json:"source,omitempty"`
	// MAC is the NIC's MAC.
	MAC string `json:"mac"`
	// Address is the leased address with the subnet's prefix length.
	Address string `json:"address,omitempty"`
	// Lease is the owner of that address in the IPPool.
	Lease string `json:"lease,omitempty"`
	// MTU is the NIC's MTU.
	MTU int `json:"mtu,omitempty"`
	// VLAN is a tag that the host adds to the NIC's traffic.
	VLAN int `json:"vlan,omitempty"`
}

// HostStatus is what a host reports after provisioning a HostSpec.
type HostStatus struct {
	// Bridges holds the addresses of the existing bridges that the spec names.
	Bridges []BridgeStatus `json:"bridges,omitempty"`
	// Machines lists every machine that the spec wants, and every other that
	// the Vino still has on the host.
	Machines []MachineStatus `json:"machines,omitempty"`
	// Subnets are those in which the Vino has a bridge on the host. A network
	// outlives its spec while a domain uses it, and so must the bridge's lease.
	Subnets []string `json:"subnets,omitempty"`
	// Warnings are what the host could not do or check.
	Warnings []string `json:"warnings,omitempty"`
}

// BridgeStatus is a bridge that vino-bmc did not create.
type BridgeStatus struct {
	// Name is the bridge's name.
	Name string `json:"name"`
	// Addresses are its IP addresses, IPv4 first.
	Addresses []string `json:"addresses,omitempty"`
}

// MachineStatus is the state of one machine.
type MachineStatus struct {
	// Name is the domain's name.
	Name string `json:"name"`
	// UUID is the domain's UUID.
	UUID string `json:"uuid,omitempty"`
	// Ready is true when the domain and its disks exist as specified.
	Ready bool `json:"ready"`
	// Message says why the machine is not ready.
	Message string `json:"message,omitempty"`
	// Pending is true when a change waits for the guest to be powered off.
	Pending bool `json:"pending,omitempty"`
	// Adopted is true for a domain that vino-bmc took over, and will release
	// rather than destroy.
	Adopted bool `json:"adopted,omitempty"`
	// BootMode is the firmware that the domain was created or adopted with.
	BootMode BootMode `json:"bootMode,omitempty"`
	// CPUs are the host CPUs that the machine is confined to.
	CPUs string `json:"cpus,omitempty"`
	// Architecture is libvirt's name for that of the guest's CPUs.
	Architecture string `json:"architecture,omitempty"`
	// VerifiesTLS is false for a machine that was adopted, or created when every
	// BareMetalHost skipped the check of the BMC's certificate. Metal3 may not
	// trust that certificate, so such a machine goes on without the check.
	VerifiesTLS bool `json:"verifiesTLS,omitempty"`
}
