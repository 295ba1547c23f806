package redfish

import (
	"maps"
	"net/http"
	"slices"

	"github.com/vino-bmc/vino-bmc/vm"
)

const (
	secureBootPath = systemPath + "/SecureBoot"
	resetKeysPath  = secureBootPath + "/Actions/SecureBoot.ResetKeys"

	secureBootType odataType = "#SecureBoot.v1_1_2.SecureBoot"
)

func (s *Service) secureBootFamily() family {
	return family{
		types: []odataType{secureBootType},
		routes: []route{
			{http.MethodGet, secureBootPath, login, s.getSecureBoot},
			{http.MethodPatch, secureBootPath, configureComponents, s.patchSecureBoot},
			{http.MethodPost, resetKeysPath, configureComponents, s.resetKeys},
		},
	}
}

type secureBoot struct {
	resource
	writable
	SecureBootEnable      bool
	SecureBootCurrentBoot string
	Actions               struct {
		ResetKeys struct {
			action
			Types []string `json:"ResetKeysType@Redfish.AllowableValues"`
		} `json:"#SecureBoot.ResetKeys"`
	}
}

var (
	keyResets     = map[string]vm.KeyReset{"ResetAllKeysToDefault": vm.KeysToDefault, "DeleteAllKeys": vm.KeysDeleted}
	keyResetTypes = slices.Sorted(maps.Keys(keyResets))
)

func enabledOrDisabled(on bool) string {
	if on {
		return "Enabled"
	}
	return "Disabled"
}

func (s *Service) getSecureBoot(r *request) (any, error) {
	m := r.machine
	b := secureBoot{
		resource:              newResource(secureBootType, r.uri(), "UEFI secure boot"),
		writable:              secureBootWritable,
		SecureBootEnable:      m.Firmware.SecureBoot,
		SecureBootCurrentBoot: enabledOrDisabled(m.RunningFirmware.SecureBoot),
	}
	b.Actions.ResetKeys.Target = fill(resetKeysPath, m.UUID)
	b.Actions.ResetKeys.Types = keyResetTypes
	return b, nil
}

type secureBootPatch struct {
	SecureBootEnable bool // decode refuses a PATCH without any property
}

var secureBootWritable = writableBy[secureBootPatch]()

func (s *Service) patchSecureBoot(r *request) (any, error) {
	var body secureBootPatch
	if err := s.decode(r, &body); err != nil {
		return nil, err
	}
	r.summary = "secure boot " + enabledOrDisabled(body.SecureBootEnable)
	return nil, s.machines.Update(r.Context(), r.machine.UUID, vm.Change{SecureBoot: &body.SecureBootEnable})
}

func (s *Service) resetKeys(r *request) (any, error) {
	var body struct {
		ResetKeysType string `redfish:"required"`
	}
	if err := s.decode(r, &body); err != nil {
		return nil, err
	}
	if p := r.oneOf("ResetKeysType", &body.ResetKeysType, keyResetTypes...); p != nil {
		return nil, p
	}
	r.summary = body.ResetKeysType
	return nil, s.machines.Update(r.Context(), r.machine.UUID, vm.Change{Keys: keyResets[body.ResetKeysType]})
}
