package sushy

import (
	"cmp"
	"slices"
	"strings"

	"github.com/vino-bmc/vino-bmc/redfish"
	"github.com/vino-bmc/vino-bmc/vm"
)

const (
	rootPath    = "/redfish/v1"
	chassisPath = rootPath + "/Chassis/"
)

func (c *Config) readResources(s *settings) {
	c.Redfish = redfish.Options{
		Manufacturer:          "Sushy Emulator",
		SkipFirmwareDownload:  true,
		IgnoreExtraProperties: true,
		Features:              features(s),
		Media:                 mediaDevices(s.key("VMEDIA_DEVICES")),
		VerifyImageTLS:        s.key("VMEDIA_VERIFY_SSL").truth(),
		DefaultIndicator:      "Lit",
		Indicators:            map[string]string{},
		Aliases: map[string]string{
			rootPath + "/Registries/Messages":          rootPath + "/Registries/Base",
			rootPath + "/Registries/Messages/Registry": rootPath + "/Registries/Base/Registry",
			rootPath + "/Systems/Bios/BiosRegistry":    rootPath + "/Registries/BiosAttributeRegistry.v1_0_0/Registry",
		},
	}
	for id, state := range s.key("INDICATOR_LEDS").entries() {
		c.Redfish.Indicators[strings.ToLower(id.text())] = cmp.Or(state.oneOf("Lit", "Off", "Blinking"), "Lit")
	}
	c.readChassis(s.key("CHASSIS"))
}

func features(s *settings) redfish.FeatureSet {
	switch s.key("FEATURE_SET").oneOf("full", "vmedia", "minimum") {
	case "vmedia":
		return redfish.FeaturesVirtualMedia
	case "minimum":
		return redfish.FeaturesMinimum
	default:
		return redfish.FeaturesFull
	}
}

func mediaDevices(v setting) []redfish.MediaDevice {
	if v.none() {
		return []redfish.MediaDevice{
			{ID: "Cd", Name: "Virtual CD", Types: []string{"CD", "DVD"}, Slot: vm.SlotCD},
			{ID: "Floppy", Name: "Virtual Removable Media", Types: []string{"Floppy", "USBStick"}, Slot: vm.SlotFloppy},
		}
	}
	devices := []redfish.MediaDevice{}
	hasCD := !v.field("Cd").none()
	for id, spec := range v.entries() {
		d := redfish.MediaDevice{ID: id.label(), Name: spec.field("Name").textOr(id.label())}
		for _, mediaType := range spec.field("MediaTypes").items() {
			d.Types = append(d.Types, mediaType.oneOf("CD", "DVD", "Floppy", "USBStick"))
		}
		// Other ids never reached a guest, so they must not displace these two.
		switch optical := slices.Contains(d.Types, "CD") || slices.Contains(d.Types, "DVD"); {
		case d.ID == "Floppy":
			d.Slot = vm.SlotFloppy
		case d.ID == "Cd", optical && !hasCD:
			d.Slot, hasCD = vm.SlotCD, true
		default:
			d.Slot = vm.SlotUSB
		}
		devices = append(devices, d)
	}
	return devices
}

// readChassis serves each chassis under its UUID, with its id and name as aliases.
func (c *Config) readChassis(v setting) {
	add := func(uuid, id, name string) {
		c.Redfish.Chassis = append(c.Redfish.Chassis, redfish.Chassis{ID: uuid, UUID: uuid, Name: cmp.Or(name, id, uuid)})
		for _, alias := range []string{cmp.Or(name, uuid), cmp.Or(id, uuid), strings.ToUpper(uuid)} {
			for _, below := range []string{"", "/Thermal"} {
				c.Redfish.Aliases[chassisPath+alias+below] = chassisPath + uuid + below
			}
		}
	}
	for _, item := range v.items() {
		add(item.required("UUID").uuid(), item.field("Id").label(), item.field("Name").text())
	}
	if len(c.Redfish.Chassis) == 0 {
		add("15693887-7984-9484-3272-842188918912", "SheetMetalChassis", "Chassis")
	}
	slices.SortFunc(c.Redfish.Chassis, func(a, b redfish.Chassis) int { return cmp.Compare(a.UUID, b.UUID) })
}
