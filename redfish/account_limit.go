package redfish

import (
	_ "embed"
	"path"
	"slices"
	"strconv"

	"github.com/vino-bmc/vino-bmc/auth"
	"github.com/vino-bmc/vino-bmc/redfish/internal/odata"
)

// Redfish has no way to limit an account to some systems, so that is the one
// OEM extension, with a schema of its own.
var oemSchemaPath = RootPath.Sub("Schemas/VinoBMCAccount_v1.xml")

const accountOEMSchema = "VinoBMCAccount.v1_0_0"

//go:embed VinoBMCAccount_v1.xml
var oemSchema []byte

func getOEMSchema(*Request) (any, error) { return odata.XMLDocument(oemSchema), nil }

type accountOEM struct {
	VinoBMC struct {
		Type    string `json:"@odata.type"`
		Systems []string
	}
}

// accountOEMFields is what a client writes. Null lifts the limit, and an empty
// list leaves the account no system.
type accountOEMFields struct {
	VinoBMC struct {
		Type    string                   `json:"@odata.type"`
		Systems odata.Nullable[[]string] `redfish:"required"`
	} `redfish:"required"`
}

// newAccountOEM returns nil for an account without a limit.
func newAccountOEM(a *auth.Account) *accountOEM {
	if !a.Limited() {
		return nil
	}
	var oem accountOEM
	oem.VinoBMC.Type, oem.VinoBMC.Systems = "#"+accountOEMSchema+".Account", a.Systems
	return &oem
}

// resolveSystems replaces each system's name or URI with its UUID.
func resolveSystems(r *Request, systems, known []string) error {
	for i, id := range systems {
		if slices.Contains(known, id) {
			continue
		}
		if uri := path.Clean(id); path.Dir(uri) == r.uriOf(systemsPath) {
			id = path.Base(uri)
		}
		m, err := r.findMachine(id, r.profile.SystemID)
		if err != nil {
			return r.badReference("Oem/VinoBMC/Systems/"+strconv.Itoa(i), systems[i], err)
		}
		systems[i] = m.UUID
	}
	return nil
}
