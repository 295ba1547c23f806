package redfish

import (
	"net/http"
	"strings"

	"github.com/vino-bmc/vino-bmc/vm"
)

const (
	adaptersType  odataType = "#NetworkAdapterCollection.NetworkAdapterCollection"
	adapterType   odataType = "#NetworkAdapter.v1_14_0.NetworkAdapter"
	portsType     odataType = "#PortCollection.PortCollection"
	portType      odataType = "#Port.v1_18_0.Port"
	functionsType odataType = "#NetworkDeviceFunctionCollection.NetworkDeviceFunctionCollection"
	functionType  odataType = "#NetworkDeviceFunction.v1_11_1.NetworkDeviceFunction"
)

// adapterFamily shows each NIC as an adapter with one port and one function.
func (s *Service) adapterFamily() family {
	adapters := s.chassisPath() + "/NetworkAdapters"
	one := adapters + "/{adapter}"
	return family{
		types: []odataType{adaptersType, adapterType, portsType, portType, functionsType, functionType},
		routes: []route{
			{http.MethodGet, adapters, login, s.listAdapters},
			{http.MethodGet, one, login, s.withAdapter(s.getAdapter)},
			{http.MethodGet, one + "/Ports", login, s.withAdapter(listPorts)},
			{http.MethodGet, one + "/Ports/1", login, s.withAdapter(getPort)},
			{http.MethodGet, one + "/NetworkDeviceFunctions", login, s.withAdapter(listFunctions)},
			{http.MethodGet, one + "/NetworkDeviceFunctions/1", login, s.withAdapter(getFunction)},
		},
	}
}

// adapter is a NIC in a chassis.
type adapter struct {
	vm.NIC
	id         string
	machine    *vm.Machine
	chassisURI string
}

func (a adapter) uri() string { return a.chassisURI + "/NetworkAdapters/" + a.id }

func (s *Service) adapters(r *request) ([]adapter, error) {
	e, err := s.enclosure(r)
	var adapters []adapter
	taken := map[string]bool{}
	for _, m := range e.machines {
		for _, nic := range m.NICs {
			id := strings.ReplaceAll(nic.ID, ":", "")
			if taken[id] { // A shared chassis can hold a machine and its copy.
				id += "-" + m.UUID
			}
			taken[id] = true
			adapters = append(adapters, adapter{nic, id, m, e.uri()})
		}
	}
	return adapters, err
}

func (s *Service) withAdapter(get func(*request, adapter) any) handler {
	return func(r *request) (any, error) {
		adapters, err := s.adapters(r)
		if err != nil {
			return nil, err
		}
		a, err := pick(r, "adapter", adapters, func(a adapter) string { return a.id })
		if err != nil {
			return nil, err
		}
		return get(r, a), nil
	}
}

func (s *Service) listAdapters(r *request) (any, error) {
	adapters, err := s.adapters(r)
	if err != nil {
		return nil, err
	}
	return newCollection(adaptersType, r.uri(), "Network adapters", linkEach(adapters, adapter.uri)), nil
}

type networkAdapter struct {
	resource
	Manufacturer           string
	Model                  string `json:",omitempty"`
	SerialNumber           string
	Status                 status
	Controllers            []adapterController
	Ports                  link
	NetworkDeviceFunctions link
}

type adapterController struct {
	FirmwarePackageVersion string
}

func (s *Service) getAdapter(r *request, a adapter) any {
	return networkAdapter{
		resource:               newResource(adapterType, r.uri(), "Adapter "+a.ID),
		Manufacturer:           s.manufacturer(),
		Model:                  a.Model,
		SerialNumber:           a.id,
		Status:                 statusOK,
		Controllers:            []adapterController{{firmwareVersion(a.machine, nicFirmware)}},
		Ports:                  link{r.uri("Ports")},
		NetworkDeviceFunctions: link{r.uri("NetworkDeviceFunctions")},
	}
}

func listPorts(r *request, _ adapter) any {
	return newCollection(portsType, r.uri(), "Ports", []link{{r.uri("1")}})
}

type port struct {
	resource
	PortID                string `json:"PortId"`
	PortProtocol          string
	LinkNetworkTechnology string
	LinkStatus            string
	CurrentSpeedGbps      int
	Status                status
	Ethernet              struct{ AssociatedMACAddresses []string }
}

func getPort(r *request, a adapter) any {
	p := port{
		resource:              newResource(portType, r.uri(), "Port 1"),
		PortID:                "1",
		PortProtocol:          "Ethernet",
		LinkNetworkTechnology: "Ethernet",
		LinkStatus:            linkStatus(a.NIC),
		CurrentSpeedGbps:      linkSpeedMbps / 1000,
		Status:                statusOK,
	}
	p.Ethernet.AssociatedMACAddresses = []string{a.MAC}
	return p
}

func listFunctions(r *request, _ adapter) any {
	return newCollection(functionsType, r.uri(), "Network device functions", []link{{r.uri("1")}})
}

type deviceFunction struct {
	resource
	NetDevFuncType string
	DeviceEnabled  bool
	Status         status
	Ethernet       struct{ MACAddress, PermanentMACAddress string }
	Links          struct {
		EthernetInterfaces            []link
		PhysicalNetworkPortAssignment link
	}
}

func getFunction(r *request, a adapter) any {
	f := deviceFunction{
		resource:       newResource(functionType, r.uri(), "Function 1"),
		NetDevFuncType: "Ethernet",
		DeviceEnabled:  true,
		Status:         statusOK,
	}
	f.Ethernet.MACAddress, f.Ethernet.PermanentMACAddress = a.MAC, a.MAC
	f.Links.EthernetInterfaces = []link{{fill(interfacePath, a.machine.UUID, a.ID)}}
	f.Links.PhysicalNetworkPortAssignment = link{a.uri() + "/Ports/1"}
	return f
}
