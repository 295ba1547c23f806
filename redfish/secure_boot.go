package redfish

import (
	"maps"
	"slices"

	"github.com/vino-bmc/vino-bmc/redfish/internal/odata"
	"github.com/vino-bmc/vino-bmc/vm"
)

func init() {
	register(FeaturesFull, []Resource{
		{
			Path: SystemPath.Sub("SecureBoot"), Schema: "SecureBoot.v1_1_2", Linked: true,
			Get:   Allow(login, getSecureBoot),
			Patch: Allow(configureComponents, with(decoded[secureBootPatch], patchSecureBoot)),
		},
		{Path: SystemPath.Sub("SecureBoot/Actions/SecureBoot.ResetKeys"), Post: Allow(configureComponents, resetKeys)},
	})
}

type secureBoot struct {
	Common
	odata.Writable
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

func getSecureBoot(r *Request) (any, error) {
	m := r.Machine
	b := secureBoot{
		Common:                r.Common("UEFI secure boot"),
		Writable:              secureBootWritable,
		SecureBootEnable:      m.Firmware.SecureBoot,
		SecureBootCurrentBoot: enabledOrDisabled(m.RunningFirmware.SecureBoot),
	}
	b.Actions.ResetKeys.Target = r.URI("Actions/SecureBoot.ResetKeys")
	b.Actions.ResetKeys.Types = keyResetTypes
	return b, nil
}

type secureBootPatch struct {
	SecureBootEnable bool // Decode refuses a PATCH without any property
}

var secureBootWritable = odata.WritableBy[secureBootPatch]()

func patchSecureBoot(r *Request, body secureBootPatch) (any, error) {
	r.Summary = "secure boot " + enabledOrDisabled(body.SecureBootEnable)
	return nil, r.machines.Update(r.Context(), r.Machine.UUID, vm.Change{SecureBoot: &body.SecureBootEnable})
}

func resetKeys(r *Request) (any, error) {
	var body struct {
		ResetKeysType string `redfish:"required"`
	}
	if err := r.Decode(&body); err != nil {
		return nil, err
	}
	if p := r.OneOf("ResetKeysType", &body.ResetKeysType, keyResetTypes...); p != nil {
		return nil, p
	}
	r.Summary = body.ResetKeysType
	return nil, r.machines.Update(r.Context(), r.Machine.UUID, vm.Change{Keys: keyResets[body.ResetKeysType]})
}
