package redfish

// The paths that several families build on.
const (
	systemsPath  = rootPath + "/Systems"
	systemPath   = systemsPath + "/{system}"
	managersPath = rootPath + "/Managers"
	managerPath  = managersPath + "/{system}"
	// mediaPath is a device's own URI. It is also served below managerPath.
	mediaPath = systemPath + "/VirtualMedia/{device}"
)
