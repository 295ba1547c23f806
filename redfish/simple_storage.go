package redfish

import (
	"cmp"
	"slices"

	"github.com/vino-bmc/vino-bmc/vm"
)

// SimpleStorage lists every disk that the guest sees, by bus.
func init() {
	register(FeaturesFull, []Resource{
		{Path: SystemPath.Sub("SimpleStorage"), Schema: "SimpleStorageCollection", Linked: true, Get: Allow(login, listSimpleStorage)},
		{Path: SystemPath.Sub("SimpleStorage/{bus}"), Schema: "SimpleStorage.v1_3_2", Get: Allow(login, getSimpleStorage)},
	})
}

type simpleStorage struct {
	Common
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

func listSimpleStorage(r *Request) (any, error) {
	return listOf(r, "Simple storage", buses(r.Machine), func(bus string) string { return bus }), nil
}

func getSimpleStorage(r *Request) (any, error) {
	bus, err := pick(r, "bus", buses(r.Machine), func(bus string) string { return bus })
	if err != nil {
		return nil, err
	}
	sizes, err := r.machines.DiskSizes(r.Context(), r.Machine.UUID)
	if err != nil {
		return nil, err
	}
	out := simpleStorage{Common: r.Common(bus), Status: statusOK}
	for _, d := range r.Machine.Disks {
		if d.Bus == bus {
			out.Devices = append(out.Devices, simpleDevice{d.ID, cmp.Or(d.Model, "Virtual disk"), sizes[d.ID], statusOK})
		}
	}
	return out, nil
}
