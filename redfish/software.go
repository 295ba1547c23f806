package redfish

// The only software that the service can see is its own.
func init() {
	inventory := RootPath.Sub("UpdateService/SoftwareInventory")
	register(FeaturesFull, []Resource{
		{Path: inventory, Schema: "SoftwareInventoryCollection", Linked: true, Get: Allow(login, listSoftware)},
		{Path: inventory.Sub(product), Schema: firmwareSchema, Get: Allow(login, getSoftware)},
	})
}

type software struct {
	Common
	Status     status
	Version    *string
	Updateable bool
}

func listSoftware(r *Request) (any, error) {
	return newCollection(r, "Software inventory", []link{{r.URI(product)}}), nil
}

func getSoftware(r *Request) (any, error) {
	return software{Common: r.Common(product), Status: statusOK, Version: orNull(r.opts.Version)}, nil
}
