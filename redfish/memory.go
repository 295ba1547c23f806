package redfish

const memoryID = "DIMM0"

// All of a machine's memory is shown as one module.
func init() {
	register(FeaturesFull, []Resource{
		{Path: SystemPath.Sub("Memory"), Schema: "MemoryCollection", Linked: true, Get: Allow(login, listMemory)},
		{Path: SystemPath.Sub("Memory/" + memoryID), Schema: "Memory.v1_23_0", Get: Allow(login, getMemory)},
	})
}

type memory struct {
	Common
	MemoryType  string
	CapacityMiB int64
	Status      status
}

func listMemory(r *Request) (any, error) {
	return newCollection(r, "Memory", []link{{r.URI(memoryID)}}), nil
}

func getMemory(r *Request) (any, error) {
	return memory{r.Common("Memory"), "DRAM", r.Machine.MemoryBytes >> 20, statusOK}, nil
}
