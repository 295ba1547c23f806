package redfish

import (
	"cmp"
	"strconv"

	"github.com/vino-bmc/vino-bmc/internal/hardware"
	"github.com/vino-bmc/vino-bmc/redfish/internal/odata"
)

const (
	settingLimitException  = "power-limit-exception"
	settingLimitCorrection = "power-limit-correction-ms"

	maxLimitWatts, maxCorrectionMs = 100_000, 1_000_000
)

func init() {
	register(FeaturesFull, []Resource{{
		Path: ChassisPath.Sub("Power"), Schema: "Power.v1_7_3", Linked: true,
		Get:   Allow(login, with(findEnclosure, getPower)),
		Patch: Allow(configureManager, with(findEnclosure, patchPower)),
	}})
}

type power struct {
	Common
	PowerControl  []powerControl
	PowerSupplies []powerSupply
}

type powerControl struct {
	element
	PowerConsumedWatts, PowerCapacityWatts int
	PowerLimit                             powerLimit
}

type powerLimit struct {
	LimitInWatts, CorrectionInMs *int
	LimitException               string
}

type powerSupply struct {
	element
	SerialNumber                             string
	PowerSupplyType                          string
	LineInputVoltage                         int
	PowerCapacityWatts, LastPowerOutputWatts int
}

func getPower(r *Request, e enclosure) (any, error) {
	uri, draw := r.URI(), hardware.SystemWatts
	watts, volts := draw.Limited(e.settings).Reading(e.powered()), hardware.LineVolts.Reading(e.powered())
	limit := powerLimit{
		LimitInWatts:   storedNumber(e.settings[hardware.SettingPowerLimit]),
		CorrectionInMs: storedNumber(e.settings[settingLimitCorrection]),
		LimitException: cmp.Or(e.settings[settingLimitException], "NoAction"),
	}
	return power{
		Common:       r.Common("Power"),
		PowerControl: []powerControl{{newElement(uri, "PowerControl", 0, draw.Name), watts, draw.Max, limit}},
		PowerSupplies: []powerSupply{{
			element: newElement(uri, "PowerSupplies", 0, "Power supply"), SerialNumber: "PSU-" + e.ID,
			PowerSupplyType: "AC", LineInputVoltage: volts, PowerCapacityWatts: draw.Max, LastPowerOutputWatts: watts,
		}},
	}, nil
}

// storedNumber returns nil for a setting that is absent.
func storedNumber(text string) *int {
	if n, err := strconv.Atoi(text); err == nil {
		return &n
	}
	return nil
}

// patchPower takes any LimitException: the reading obeys the limit, so none is ever due.
func patchPower(r *Request, e enclosure) (any, error) {
	var body struct {
		PowerControl []struct {
			PowerLimit struct {
				LimitInWatts, CorrectionInMs odata.Nullable[*int]
				LimitException               *string
			}
		}
	}
	if err := r.Decode(&body); err != nil {
		return nil, err
	}
	if len(body.PowerControl) != 1 {
		return nil, r.OutOfRange("PowerControl", "[...]").Because("it has one element")
	}
	const at = "PowerControl/0/PowerLimit/"
	var bad odata.Problems
	limit, settings := body.PowerControl[0].PowerLimit, map[string]string{}
	setNumber := func(name, key string, n odata.Nullable[*int], most int) {
		bad.Add(r.Between(at+name, n.Value, 1, most))
		if n.Value != nil {
			settings[key] = strconv.Itoa(*n.Value)
		} else if n.Present {
			settings[key] = ""
		}
	}
	setNumber("LimitInWatts", hardware.SettingPowerLimit, limit.LimitInWatts, maxLimitWatts)
	setNumber("CorrectionInMs", settingLimitCorrection, limit.CorrectionInMs, maxCorrectionMs)
	if limit.LimitException != nil {
		bad.Add(r.OneOf(at+"LimitException", limit.LimitException, "NoAction", "HardPowerOff", "LogEventOnly"))
		settings[settingLimitException] = *limit.LimitException
	}
	if err := bad.Err(); err != nil {
		return nil, err
	}
	r.Summary = "set the power limit"
	return nil, e.store(r, settings)
}
