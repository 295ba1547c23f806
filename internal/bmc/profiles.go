package bmc

import (
	"fmt"

	"github.com/vino-bmc/vino-bmc/internal/bmc/ipmi"
	"github.com/vino-bmc/vino-bmc/redfish"
)

// A profile is how a machine's own endpoint differs from the standard BMC.
type profile struct {
	redfish *redfish.Profile
	ipmi    ipmi.Vendor
}

// profiles has each profile by the name that users give. The standard one has none.
var profiles = map[string]profile{"": {}}

func profileNamed(name string) (profile, error) {
	p, ok := profiles[name]
	if !ok {
		return p, fmt.Errorf("there is no profile %q", name)
	}
	return p, nil
}
