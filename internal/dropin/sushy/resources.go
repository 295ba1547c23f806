package sushy

import (
	"cmp"
	"slices"
	"strings"

	profile "github.com/vino-bmc/vino-bmc/internal/bmc/profile/sushy"
	"github.com/vino-bmc/vino-bmc/redfish"
	"github.com/vino-bmc/vino-bmc/vm"
)

func (c *Config) readResources(s *settings, getenv func(string) string) {
	opts := profile.Options{
		KeepOn:   s.key("DISABLE_POWER_OFF").truth(),
		Fake:     c.Fake,
		CABundle: cmp.Or(getenv("REQUESTS_CA_BUNDLE"), getenv("CURL_CA_BUNDLE")),
	}
	for _, item := range s.key("CHASSIS").items() {
		opts.Chassis = append(opts.Chassis, redfish.Chassis{UUID: item.required("UUID").uuid(), ID: item.field("Id").label(), Name: item.field("Name").text()})
	}
	p := profile.Profile(opts)
	p.Features, p.Indicators = features(s), map[string]string{}
	if devices := s.key("VMEDIA_DEVICES"); !devices.none() {
		p.Media = mediaDevices(devices)
	}
	for id, state := range s.key("INDICATOR_LEDS").entries() {
		p.Indicators[strings.ToLower(id.text())] = cmp.Or(state.oneOf("Lit", "Off", "Blinking"), "Lit")
	}
	c.Redfish = redfish.Options{Profile: p, VerifyImageTLS: s.key("VMEDIA_VERIFY_SSL").truth()}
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
