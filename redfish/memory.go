package redfish

import "net/http"

const (
	memoryListPath = systemPath + "/Memory"
	memoryID       = "DIMM0"

	memoryListType odataType = "#MemoryCollection.MemoryCollection"
	memoryType     odataType = "#Memory.v1_23_0.Memory"
)

// memoryFamily shows all of a machine's memory as one module.
func (s *Service) memoryFamily() family {
	return family{
		types: []odataType{memoryListType, memoryType},
		routes: []route{
			{http.MethodGet, memoryListPath, login, s.listMemory},
			{http.MethodGet, memoryListPath + "/" + memoryID, login, s.getMemory},
		},
	}
}

type memory struct {
	resource
	MemoryType  string
	CapacityMiB int64
	Status      status
}

func (s *Service) listMemory(r *request) (any, error) {
	return newCollection(memoryListType, r.uri(), "Memory", []link{{r.uri(memoryID)}}), nil
}

func (s *Service) getMemory(r *request) (any, error) {
	return memory{newResource(memoryType, r.uri(), "Memory"), "DRAM", r.machine.MemoryBytes >> 20, statusOK}, nil
}
