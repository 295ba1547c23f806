package redfish

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/vino-bmc/vino-bmc/internal/hardware"
	"github.com/vino-bmc/vino-bmc/redfish/internal/odata"
)

// maxTextLength bounds a name or a tag that a client sets.
const maxTextLength = 255

// indicator is an identification light, under its old name and its new one.
type indicator struct {
	IndicatorLED            string
	LocationIndicatorActive bool
}

// indicatorOf returns the light of a system or chassis, given what a client set.
func indicatorOf(r *Request, uuid, stored string) indicator {
	return newIndicator(cmp.Or(stored, r.profile.Indicators[uuid], r.profile.DefaultIndicator))
}

func newIndicator(state string) indicator { return indicator{state, state != "Off"} }

// labelPatch changes what people find a piece of hardware by.
type labelPatch struct {
	IndicatorLED            *string
	LocationIndicatorActive *bool
	AssetTag                odata.Nullable[string]
}

// settings checks the patch, and returns it as settings whose keys have a prefix.
func (p labelPatch) settings(r *Request, prefix string, bad *odata.Problems) map[string]string {
	settings := map[string]string{}
	bad.Add(r.OneOf("IndicatorLED", p.IndicatorLED, indicatorStates...))
	switch led, active := p.IndicatorLED, p.LocationIndicatorActive; {
	case led != nil && active != nil && *active != (*led != "Off"):
		bad.Add(odata.PropertyValueConflict.With("IndicatorLED", "LocationIndicatorActive").At("IndicatorLED"))
	case led != nil:
		settings[prefix+hardware.SettingIndicator] = *led
	case active != nil && *active:
		settings[prefix+hardware.SettingIndicator] = "Blinking"
	case active != nil:
		settings[prefix+hardware.SettingIndicator] = "Off"
	}
	if p.AssetTag.Present {
		bad.Add(r.CheckText("AssetTag", p.AssetTag.Value, maxTextLength))
		settings[prefix+hardware.SettingAssetTag] = p.AssetTag.Value
	}
	return settings
}

// decodeLabels reads a PATCH that can change nothing but labels.
func decodeLabels(r *Request, prefix string) (map[string]string, error) {
	var body labelPatch
	if err := r.Decode(&body); err != nil {
		return nil, err
	}
	var bad odata.Problems
	settings := body.settings(r, prefix, &bad)
	r.Summary = strings.Join(slices.Sorted(maps.Keys(settings)), ", ")
	return settings, bad.Err()
}
