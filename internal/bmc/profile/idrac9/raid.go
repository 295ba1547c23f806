package idrac9

import (
	"github.com/vino-bmc/vino-bmc/auth"
	"github.com/vino-bmc/vino-bmc/redfish"
)

var (
	raidServicePath  = redfish.SystemPath.Sub("Oem/Dell/DellRaidService")
	clearForeignPath = raidServicePath.Sub("Actions/DellRaidService.ClearForeignConfig")

	// Ironic's Dell driver clears foreign configurations before it makes standard volumes.
	raidResources = []redfish.Resource{
		{Path: raidServicePath, Schema: "DellRaidService.v1_5_1", Get: redfish.Allow(auth.Login, getRAIDService)},
		{Path: clearForeignPath, Post: redfish.Allow(auth.ConfigureComponents, clearForeignConfig)},
	}
)

func getRAIDService(r *redfish.Request) (any, error) {
	var service struct {
		redfish.Common
		Actions struct {
			Clear redfish.Action `json:"#DellRaidService.ClearForeignConfig"`
		}
	}
	service.Common, service.Actions.Clear = r.Common("DellRaidService"), r.ActionAt(clearForeignPath)
	return service, nil
}

// clearForeignConfig finds nothing to clear, since no drive comes from another
// controller. An iDRAC says so with an error, which clients take for success.
func clearForeignConfig(r *redfish.Request) (any, error) {
	var body struct {
		TargetFQDD string `redfish:"required"`
	}
	if err := r.Decode(&body); err != nil {
		return nil, err
	}
	if err := r.Choose("TargetFQDD", &body.TargetFQDD, storageID); err != nil {
		return nil, err
	}
	return nil, refuse("STOR018", "No drive has a foreign configuration.")
}
