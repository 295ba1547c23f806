package redfish

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/vino-bmc/vino-bmc/vm"
)

const (
	simpleStorageListPath = systemPath + "/SimpleStorage"

	simpleStorageListType odataType = "#SimpleStorageCollection.SimpleStorageCollection"
	simpleStorageType     odataType = "#SimpleStorage.v1_3_2.SimpleStorage"
)

// simpleStorageFamily lists every disk that the guest sees, by bus.
func (s *Service) simpleStorageFamily() family {
	return family{
		types: []odataType{simpleStorageListType, simpleStorageType},
		routes: []route{
			{http.MethodGet, simpleStorageListPath, login, s.listSimpleStorage},
			{http.MethodGet, simpleStorageListPath + "/{bus}", login, s.getSimpleStorage},
		},
	}
}

type simpleStorage struct {
	resource
	Status  status
	Devices []simpleDevice
}

type simpleDevice struct {
	Name, Model   string
	CapacityBytes int64
	Status        status
}

func buses(m *vm.Machine) []string {
	var names []string
	for _, d := range m.Disks {
		if !slices.Contains(names, d.Bus) {
			names = append(names, d.Bus)
		}
	}
	return names
}

func (s *Service) listSimpleStorage(r *request) (any, error) {
	members := linkEach(buses(r.machine), func(bus string) string { return r.uri(bus) })
	return newCollection(simpleStorageListType, r.uri(), "Simple storage", members), nil
}

func (s *Service) getSimpleStorage(r *request) (any, error) {
	bus, err := pick(r, "bus", buses(r.machine), func(bus string) string { return bus })
	if err != nil {
		return nil, err
	}
	sizes, err := s.machines.DiskSizes(r.Context(), r.machine.UUID)
	if err != nil {
		return nil, err
	}
	out := simpleStorage{resource: newResource(simpleStorageType, r.uri(), bus), Status: statusOK}
	for _, d := range r.machine.Disks {
		if d.Bus == bus {
			out.Devices = append(out.Devices, simpleDevice{d.ID, cmp.Or(d.Model, "Virtual disk"), sizes[d.ID], statusOK})
		}
	}
	return out, nil
}
