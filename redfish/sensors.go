package redfish

import (
	"strconv"

	"github.com/vino-bmc/vino-bmc/internal/hardware"
)

func init() {
	register(FeaturesFull, []Resource{
		{Path: ChassisPath.Sub("Thermal"), Schema: "Thermal.v1_7_3", Linked: true, Get: Allow(login, with(findEnclosure, getThermal))},
	})
}

// element starts an object that a resource holds in a list.
type element struct {
	URI      string `json:"@odata.id"`
	MemberID string `json:"MemberId"`
	Name     string
	Status   status
}

func newElement(resourceURI, list string, index int, name string) element {
	id := strconv.Itoa(index)
	return element{resourceURI + "#/" + list + "/" + id, id, name, statusOK}
}

type thermal struct {
	Common
	Temperatures []temperature
	Fans         []fan
}

type temperature struct {
	element
	SensorNumber                             int
	PhysicalContext                          string
	ReadingCelsius                           int
	UpperThresholdCritical                   int
	MinReadingRangeTemp, MaxReadingRangeTemp int
}

type fan struct {
	element
	SerialNumber                     string
	PhysicalContext                  string
	Reading                          int
	ReadingUnits                     string
	MinReadingRange, MaxReadingRange int
}

func getThermal(r *Request, e enclosure) (any, error) {
	uri, powered, rpm := r.URI(), e.powered(), hardware.FanRPM
	temperatureOf := func(index int, s hardware.Sensor, context string) temperature {
		return temperature{
			element: newElement(uri, "Temperatures", index, s.Name), SensorNumber: s.Number, PhysicalContext: context,
			ReadingCelsius: s.Reading(powered), UpperThresholdCritical: s.Critical, MaxReadingRangeTemp: s.Max,
		}
	}
	return thermal{
		Common:       r.Common("Thermal"),
		Temperatures: []temperature{temperatureOf(0, hardware.CPUCelsius, "CPU"), temperatureOf(1, hardware.InletCelsius, "Intake")},
		Fans: []fan{{
			element: newElement(uri, "Fans", 0, rpm.Name), SerialNumber: "FAN-" + e.ID, PhysicalContext: "SystemBoard",
			Reading: rpm.Reading(powered), ReadingUnits: "RPM", MaxReadingRange: rpm.Max,
		}},
	}, nil
}
