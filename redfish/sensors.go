package redfish

import "strconv"

// The sensors are simulated: the readings follow the power state and nothing else.
func init() {
	register(FeaturesFull, []Resource{
		{Path: ChassisPath.Sub("Thermal"), Schema: "Thermal.v1_7_3", Linked: true, Get: Allow(login, with(findEnclosure, getThermal))},
		{Path: ChassisPath.Sub("Power"), Schema: "Power.v1_7_3", Linked: true, Get: Allow(login, with(findEnclosure, getPower))},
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
	const roomCelsius = 22
	cpuCelsius, rpm := roomCelsius, 0
	if e.powered() {
		cpuCelsius, rpm = 48, 4200
	}
	uri := r.URI()
	return thermal{
		Common: r.Common("Thermal"),
		Temperatures: []temperature{{
			element: newElement(uri, "Temperatures", 0, "CPU"), SensorNumber: 1, PhysicalContext: "CPU",
			ReadingCelsius: cpuCelsius, UpperThresholdCritical: 95, MaxReadingRangeTemp: 120,
		}, {
			element: newElement(uri, "Temperatures", 1, "Inlet"), SensorNumber: 2, PhysicalContext: "Intake",
			ReadingCelsius: roomCelsius, UpperThresholdCritical: 45, MaxReadingRangeTemp: 120,
		}},
		Fans: []fan{{
			element: newElement(uri, "Fans", 0, "System fan"), SerialNumber: "FAN-" + e.ID, PhysicalContext: "SystemBoard",
			Reading: rpm, ReadingUnits: "RPM", MaxReadingRange: 12000,
		}},
	}, nil
}

type power struct {
	Common
	PowerControl  []powerControl
	PowerSupplies []powerSupply
}

type powerControl struct {
	element
	PowerConsumedWatts, PowerCapacityWatts int
}

type powerSupply struct {
	element
	SerialNumber                             string
	PowerSupplyType                          string
	LineInputVoltage                         int
	PowerCapacityWatts, LastPowerOutputWatts int
}

func getPower(r *Request, e enclosure) (any, error) {
	const capacityWatts = 800
	watts := 8
	if e.powered() {
		watts = 180
	}
	uri := r.URI()
	return power{
		Common:       r.Common("Power"),
		PowerControl: []powerControl{{newElement(uri, "PowerControl", 0, "System power"), watts, capacityWatts}},
		PowerSupplies: []powerSupply{{
			element: newElement(uri, "PowerSupplies", 0, "Power supply"), SerialNumber: "PSU-" + e.ID,
			PowerSupplyType: "AC", LineInputVoltage: 230, PowerCapacityWatts: capacityWatts, LastPowerOutputWatts: watts,
		}},
	}, nil
}
