package redfish

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// Keys of vm.Machine.Settings. They are stored, so they never change. Those of
// a chassis or a drive have a prefix.
const (
	settingIndicator = "indicator"
	settingAssetTag  = "asset-tag"
)

// indicator is an identification light, under its old name and its new one.
type indicator struct {
	IndicatorLED            string
	LocationIndicatorActive bool
}

// indicator returns the light of a system or chassis, given what a client set.
func (s *Service) indicator(uuid, stored string) indicator {
	return newIndicator(cmp.Or(stored, s.opts.Indicators[uuid], s.opts.DefaultIndicator))
}

func newIndicator(state string) indicator { return indicator{state, state != "Off"} }

// labelPatch changes what people find a piece of hardware by.
type labelPatch struct {
	IndicatorLED            *string
	LocationIndicatorActive *bool
	AssetTag                nullable[string]
}

// settings checks the patch, and returns it as settings whose keys have a prefix.
func (p labelPatch) settings(r *request, prefix string, bad *problems) map[string]string {
	settings := map[string]string{}
	bad.add(r.oneOf("IndicatorLED", p.IndicatorLED, indicatorStates...))
	switch led, active := p.IndicatorLED, p.LocationIndicatorActive; {
	case led != nil && active != nil && *active != (*led != "Off"):
		bad.add(msgPropertyConflict.with("IndicatorLED", "LocationIndicatorActive").at("IndicatorLED"))
	case led != nil:
		settings[prefix+settingIndicator] = *led
	case active != nil && *active:
		settings[prefix+settingIndicator] = "Blinking"
	case active != nil:
		settings[prefix+settingIndicator] = "Off"
	}
	if p.AssetTag.present {
		bad.add(r.checkText("AssetTag", p.AssetTag.value, maxTextLength))
		settings[prefix+settingAssetTag] = p.AssetTag.value
	}
	return settings
}

// decodeLabels reads a PATCH that can change nothing but labels.
func (s *Service) decodeLabels(r *request, prefix string) (map[string]string, error) {
	var body labelPatch
	if err := s.decode(r, &body); err != nil {
		return nil, err
	}
	var bad problems
	settings := body.settings(r, prefix, &bad)
	r.summary = strings.Join(slices.Sorted(maps.Keys(settings)), ", ")
	return settings, bad.err()
}
