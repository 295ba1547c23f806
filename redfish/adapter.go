package redfish

import (
	"strings"

	"github.com/vino-bmc/vino-bmc/vm"
)

// Each NIC is shown as an adapter with one port and one function.
func init() {
	one := ChassisPath.Sub("NetworkAdapters/{adapter}")
	register(FeaturesFull, []Resource{
		{Path: ChassisPath.Sub("NetworkAdapters"), Schema: "NetworkAdapterCollection", Linked: true, Get: Allow(login, with(adaptersOf, listAdapters))},
		{Path: one, Schema: "NetworkAdapter.v1_14_0", Get: Allow(login, with(findAdapter, getAdapter))},
		{Path: one.Sub("Ports"), Schema: "PortCollection", Linked: true, Get: Allow(login, with(findAdapter, listPorts))},
		{Path: one.Sub("Ports/1"), Schema: "Port.v1_18_0", Get: Allow(login, with(findAdapter, getPort))},
		{
			Path: one.Sub("NetworkDeviceFunctions"), Schema: "NetworkDeviceFunctionCollection", Linked: true,
			Get: Allow(login, with(findAdapter, listFunctions)),
		},
		{Path: one.Sub("NetworkDeviceFunctions/1"), Schema: "NetworkDeviceFunction.v1_11_1", Get: Allow(login, with(findAdapter, getFunction))},
	})
}

// adapter is a NIC in a chassis.
type adapter struct {
	vm.NIC
	id         string
	machine    *vm.Machine
	chassisURI string
}

func (a adapter) uri() string { return a.chassisURI + "/NetworkAdapters/" + a.id }

func adaptersOf(r *Request) ([]adapter, error) {
	e, err := findEnclosure(r)
	var adapters []adapter
	taken := map[string]bool{}
	for _, m := range e.machines {
		for _, nic := range m.NICs {
			id := strings.ReplaceAll(nic.ID, ":", "")
			if taken[id] { // A shared chassis can hold a machine and its copy.
				id += "-" + m.UUID
			}
			taken[id] = true
			adapters = append(adapters, adapter{nic, id, m, e.uri})
		}
	}
	return adapters, err
}

func findAdapter(r *Request) (adapter, error) {
	adapters, err := adaptersOf(r)
	if err != nil {
		return adapter{}, err
	}
	return pick(r, "adapter", adapters, func(a adapter) string { return a.id })
}

func listAdapters(r *Request, adapters []adapter) (any, error) {
	return newCollection(r, "Network adapters", linkEach(adapters, adapter.uri)), nil
}

type networkAdapter struct {
	Common
	Manufacturer string
	Model        string `json:",omitempty"`
	SerialNumber string
	Status       status
	Controllers  []adapterController
}

type adapterController struct {
	FirmwarePackageVersion string
}

func getAdapter(r *Request, a adapter) (any, error) {
	return networkAdapter{
		Common:       r.Common("Adapter " + a.ID),
		Manufacturer: r.profile.manufacturer(),
		Model:        a.Model,
		SerialNumber: a.id,
		Status:       statusOK,
		Controllers:  []adapterController{{r.firmwareVersion(a.machine, nicFirmware)}},
	}, nil
}

func listPorts(r *Request, _ adapter) (any, error) {
	return newCollection(r, "Ports", []link{{r.URI("1")}}), nil
}

type port struct {
	Common
	PortID                string `json:"PortId"`
	PortProtocol          string
	LinkNetworkTechnology string
	LinkStatus            string
	CurrentSpeedGbps      int
	Status                status
	Ethernet              struct{ AssociatedMACAddresses []string }
}

func getPort(r *Request, a adapter) (any, error) {
	p := port{
		Common:                r.Common("Port 1"),
		PortID:                "1",
		PortProtocol:          "Ethernet",
		LinkNetworkTechnology: "Ethernet",
		LinkStatus:            linkStatus(a.NIC),
		CurrentSpeedGbps:      linkSpeedMbps / 1000,
		Status:                statusOK,
	}
	p.Ethernet.AssociatedMACAddresses = []string{a.MAC}
	return p, nil
}

func listFunctions(r *Request, _ adapter) (any, error) {
	return newCollection(r, "Network device functions", []link{{r.URI("1")}}), nil
}

type deviceFunction struct {
	Common
	NetDevFuncType string
	DeviceEnabled  bool
	Status         status
	Ethernet       struct{ MACAddress, PermanentMACAddress string }
	Links          struct {
		EthernetInterfaces            []link
		PhysicalNetworkPortAssignment link
	}
}

func getFunction(r *Request, a adapter) (any, error) {
	f := deviceFunction{
		Common:         r.Common("Function 1"),
		NetDevFuncType: "Ethernet",
		DeviceEnabled:  true,
		Status:         statusOK,
	}
	f.Ethernet.MACAddress, f.Ethernet.PermanentMACAddress = a.MAC, a.MAC
	f.Links.EthernetInterfaces = []link{{r.uriOf(interfacePath, a.machine.UUID, r.profile.nicIDs(a.machine)(a.NIC))}}
	f.Links.PhysicalNetworkPortAssignment = link{a.uri() + "/Ports/1"}
	return f, nil
}
