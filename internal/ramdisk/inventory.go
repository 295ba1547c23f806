package ramdisk

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"sync"

	"github.com/vino-bmc/vino-bmc/internal/hardware"
	"github.com/vino-bmc/vino-bmc/vm"
	"github.com/vino-bmc/vino-bmc/vm/sim"
)

// What the machine's definition leaves open is reported as its BMC reports it.
const (
	defaultCPU    = "Virtual CPU"
	linkSpeedMbps = 10000

	// A guest knows these, which the BMC does not show.
	cpuMHz       = "2000"
	virtioVendor = "0x1af4"
	virtioNet    = "0x0001"
)

type inspectionReport struct {
	Inventory inventory `json:"inventory"`
	Error     *string   `json:"error"`
	Logs      string    `json:"logs"`
}

type inventory struct {
	Hostname   string         `json:"hostname"`
	Interfaces []netInterface `json:"interfaces"`
	Disks      []blockDevice  `json:"disks"`
	CPU        struct {
		Architecture string   `json:"architecture"`
		Count        int      `json:"count"`
		Model        string   `json:"model_name"`
		Frequency    string   `json:"frequency"`
		Flags        []string `json:"flags"`
	} `json:"cpu"`
	Memory struct {
		Total      int64 `json:"total"`
		PhysicalMB int64 `json:"physical_mb"`
	} `json:"memory"`
	Boot struct {
		Mode         string `json:"current_boot_mode"`
		PXEInterface string `json:"pxe_interface"`
	} `json:"boot"`
	Vendor struct {
		Manufacturer string `json:"manufacturer"`
		Product      string `json:"product_name"`
		Serial       string `json:"serial_number"`
		Firmware     struct {
			Version string `json:"version"`
		} `json:"firmware"`
	} `json:"system_vendor"`
	// BMCAddress is null: all machines share one BMC, and Ironic would match nodes by it.
	BMCAddress *string `json:"bmc_address"`
}

type netInterface struct {
	Name    string   `json:"name"`
	MAC     string   `json:"mac_address"`
	IPv4    *string  `json:"ipv4_address"`
	IPv6    *string  `json:"ipv6_address"`
	Carrier bool     `json:"has_carrier"`
	Speed   int      `json:"speed_mbps"`
	Vendor  string   `json:"vendor,omitempty"`
	Product string   `json:"product,omitempty"`
	LLDP    [0]uint8 `json:"lldp"`
}

type blockDevice struct {
	// id is the simulator's name for it.
	id string

	Name       string `json:"name"`
	Size       int64  `json:"size"`
	Rotational bool   `json:"rotational"`
	ByPath     string `json:"by_path"`
	Model      string `json:"model"`
	Vendor     string `json:"vendor,omitempty"`
	Serial     string `json:"serial,omitempty"`
	WWN        string `json:"wwn,omitempty"`
	HCTL       string `json:"hctl,omitempty"`
	Transport  string `json:"tran,omitempty"`
}

func (a *agent) inventory(bootMAC string) inventory {
	hw := a.guest.Hardware()
	inv := inventory{Hostname: a.guest.Name, Interfaces: netInterfaces(hw.NICs), Disks: blockDevices(hw.Disks)}

	inv.CPU.Architecture, inv.CPU.Count = hw.Arch, hw.CPU.Online
	inv.CPU.Model, inv.CPU.Frequency, inv.CPU.Flags = cmp.Or(hw.CPU.Model, defaultCPU), cpuMHz, []string{}
	inv.Memory.Total, inv.Memory.PhysicalMB = hw.MemoryBytes, hw.MemoryBytes>>20

	if inv.Boot.Mode = "bios"; a.guest.Boot.UEFI {
		inv.Boot.Mode = "uefi"
	}
	if len(hw.NICs) > 0 {
		named := slices.IndexFunc(hw.NICs, func(nic vm.NIC) bool { return nic.MAC == bootMAC })
		inv.Boot.PXEInterface = hw.NICs[max(named, 0)].MAC
	}

	m := &vm.Machine{UUID: a.guest.UUID, SMBIOS: hw.SMBIOS, Versions: vm.Staged{Current: hw.Versions}}
	id := hardware.IdentityOf(m, a.service.opts.Manufacturer)
	inv.Vendor.Manufacturer, inv.Vendor.Product, inv.Vendor.Serial = id.Manufacturer, id.Model, id.Serial
	inv.Vendor.Firmware.Version = hardware.FirmwareVersion(m, hardware.BIOS)
	return inv
}

func netInterfaces(nics []vm.NIC) []netInterface {
	all := make([]netInterface, len(nics))
	for i, nic := range nics {
		n := netInterface{Name: fmt.Sprintf("enp%ds0", i+1), MAC: nic.MAC, Carrier: nic.LinkUp, Speed: linkSpeedMbps}
		if nic.Model == "virtio" {
			n.Vendor, n.Product = virtioVendor, virtioNet
		}
		switch address, err := netip.ParseAddr(nic.Address); {
		case err != nil, address.IsLoopback(): // Ironic would skip the NIC.
		case address.Is4():
			n.IPv4 = &nic.Address
		default:
			n.IPv6 = &nic.Address
		}
		all[i] = n
	}
	return all
}

// transports has lsblk's word for each bus that it has one for.
var transports = map[string]string{"virtio": "virtio", "sata": "sata", "ide": "ata", "nvme": "nvme", "usb": "usb"}

func blockDevices(disks []sim.Disk) []blockDevice {
	all := make([]blockDevice, len(disks))
	for i, disk := range disks {
		d := blockDevice{
			id: disk.ID, Name: "/dev/" + disk.ID, Size: disk.Bytes, Rotational: !disk.SSD, Model: disk.Model, Serial: disk.Serial,
			ByPath: fmt.Sprintf("/dev/disk/by-path/pci-0000:%02x:00.0", 0x10+i), Transport: transports[disk.Bus],
		}
		if disk.WWN != "" {
			d.WWN = "0x" + strings.TrimPrefix(disk.WWN, "0x")
		}
		if disk.Bus == "virtio" {
			d.Vendor = virtioVendor
		} else if disk.Bus != "nvme" {
			d.HCTL = fmt.Sprintf("0:0:0:%d", i)
		}
		all[i] = d
	}
	return all
}

// emptyLogs is a gzipped tar in base64, which Ironic stores unread.
var emptyLogs = sync.OnceValue(func() string {
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	_ = tar.NewWriter(zipped).Close() // A buffer does not fail.
	_ = zipped.Close()
	return base64.StdEncoding.EncodeToString(archive.Bytes())
})
