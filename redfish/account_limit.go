package redfish

import (
	_ "embed"
	"path"
	"slices"
	"strconv"

	"github.com/vino-bmc/vino-bmc/auth"
)

// Redfish has no way to limit an account to some systems, so that is the one
// OEM extension, with a schema of its own.
const (
	oemSchemaPath            = rootPath + "/Schemas/VinoBMCAccount_v1.xml"
	accountOEMType odataType = "#VinoBMCAccount.v1_0_0.Account"
)

//go:embed VinoBMCAccount_v1.xml
var oemSchema []byte

var oemSchemaReference = csdlReference{oemSchemaPath, []csdlInclude{{Namespace: "VinoBMCAccount"}, {Namespace: accountOEMType.namespace()}}}

func (s *Service) getOEMSchema(*request) (any, error) { return xmlDocument(oemSchema), nil }

type accountOEM struct {
	VinoBMC struct {
		Type    odataType `json:"@odata.type"`
		Systems []string
	}
}

// accountOEMFields is what a client writes. Null lifts the limit, and an empty
// list leaves the account no system.
type accountOEMFields struct {
	VinoBMC struct {
		Type    odataType          `json:"@odata.type"`
		Systems nullable[[]string] `redfish:"required"`
	} `redfish:"required"`
}

// newAccountOEM returns nil for an account without a limit.
func newAccountOEM(a *auth.Account) *accountOEM {
	if !a.Limited() {
		return nil
	}
	var oem accountOEM
	oem.VinoBMC.Type, oem.VinoBMC.Systems = accountOEMType, a.Systems
	return &oem
}

// resolveSystems replaces each system's name or URI with its UUID.
func (s *Service) resolveSystems(r *request, systems, known []string) error {
	for i, id := range systems {
		if slices.Contains(known, id) {
			continue
		}
		if uri := path.Clean(id); path.Dir(uri) == systemsPath {
			id = path.Base(uri)
		}
		m, err := s.findMachine(r, id)
		if err != nil {
			return r.badReference("Oem/VinoBMC/Systems/"+strconv.Itoa(i), systems[i], err)
		}
		systems[i] = m.UUID
	}
	return nil
}
