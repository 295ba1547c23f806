package bmc

import (
	"github.com/vino-bmc/vino-bmc/internal/bmc/ipmi"
	"github.com/vino-bmc/vino-bmc/internal/bmc/profile/idrac9"
	"github.com/vino-bmc/vino-bmc/internal/bmc/profile/ilo5"
	"github.com/vino-bmc/vino-bmc/internal/bmc/profile/supermicro"
	"github.com/vino-bmc/vino-bmc/internal/vendors"
	"github.com/vino-bmc/vino-bmc/redfish"
)

// A profile is how a machine's own endpoint differs from the standard BMC.
type profile struct {
	redfish *redfish.Profile
	ipmi    ipmi.Vendor
}

// profiles has each profile by the name that users give. The standard one has none.
var profiles = map[string]profile{
	"":                   {},
	vendors.Dell.Profile: {new(idrac9.Profile()), ipmi.Vendor{Name: vendors.Dell.Manufacturer, ID: 674}},
	vendors.HPE.Profile:  {new(ilo5.Profile()), ipmi.Vendor{Name: vendors.HPE.Manufacturer, ID: 47196}},
	vendors.Supermicro.Profile: {
		new(supermicro.Profile()), ipmi.Vendor{Name: vendors.Supermicro.Manufacturer, ID: 10876, UEFIDisk: 0x24},
	},
}

func profileNamed(name string) (profile, error) {
	server, err := vendors.ByProfile(name)
	return profiles[server.Profile], err
}
