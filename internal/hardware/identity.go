// Package hardware describes a machine as a physical server, so that every
// protocol of its BMC shows the same one: its identity, sensors, light and clock.
package hardware

import (
	"cmp"
	"crypto/sha256"
	"net"

	"github.com/vino-bmc/vino-bmc/internal/vendors"
	"github.com/vino-bmc/vino-bmc/vm"
)

// Maker is the manufacturer of whatever names no other.
const Maker = "vino-bmc"

// Keys of [vm.Machine.Settings]. They are stored, so they never change.
const (
	// SettingIndicator is the identification light: "Lit", "Blinking" or "Off".
	SettingIndicator = "indicator"
	SettingAssetTag  = "asset-tag"
	// ChassisPrefix makes either of those the chassis's, where it would be the system's.
	ChassisPrefix = "chassis."
)

// Identity is what is printed on a server's label.
type Identity struct {
	Manufacturer, Model, Serial, SKU, AssetTag string
}

// IdentityOf prefers the strings that the guest sees, except that a vendor which
// the BMC imitates comes first.
func IdentityOf(m *vm.Machine, vendor string) Identity {
	return Identity{
		Manufacturer: cmp.Or(vendor, m.SMBIOS.Manufacturer, Maker),
		Model:        cmp.Or(m.SMBIOS.Product, vendors.ProductOf(vendor), "Virtual machine"),
		Serial:       cmp.Or(m.SMBIOS.Serial, m.UUID),
		SKU:          m.SMBIOS.SKU,
		AssetTag:     m.Settings[SettingAssetTag],
	}
}

// ManagerMAC gives each BMC a MAC address of its own, since inventories key on it.
func ManagerMAC(m *vm.Machine) net.HardwareAddr {
	const locallyAdministered = 0x02
	sum := sha256.Sum256([]byte(m.UUID))
	return append(net.HardwareAddr{locallyAdministered}, sum[:5]...)
}

// The components that have a simulated firmware version, as [vm.Machine.Versions] names them.
const (
	BIOS = "BIOS"
	BMC  = "BMC"
	NIC  = "NIC"
)

// FirstVersion is the version of firmware that was never updated.
const FirstVersion = "1.0.0"

// FirmwareVersion returns the current version of a component.
func FirmwareVersion(m *vm.Machine, component string) string {
	first := FirstVersion
	if component == BIOS {
		first = cmp.Or(m.SMBIOS.BIOSVersion, first)
	}
	return cmp.Or(m.Versions.Current[component], first)
}
