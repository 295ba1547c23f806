package redfish

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/vino-bmc/vino-bmc/redfish/internal/odata"
	"github.com/vino-bmc/vino-bmc/vm"
)

const (
	biosSchema     = "Bios.v1_2_3"
	settingsSchema = "Settings.v1_4_0"

	applyOnReset = "OnReset"
)

var (
	biosPath         = SystemPath.Sub("Bios")
	biosSettingsPath = biosPath.Sub("Settings")
)

func init() {
	register(FeaturesFull, []Resource{
		{Path: biosPath, Schema: biosSchema, Embeds: []string{settingsSchema}, Linked: true, Get: Allow(login, getBios)},
		{
			Path: biosSettingsPath, Schema: biosSchema,
			Get:   Allow(login, getBiosSettings),
			Patch: Allow(configureComponents, patchBiosSettings),
		},
		{Path: biosPath.Sub("Actions/Bios.ResetBios"), Post: Allow(configureComponents, with(decoded[struct{}], resetBios))},
	})
}

// biosSettings is the resource of pending values, and the start of the current one.
type biosSettings struct {
	Common
	AttributeRegistry string
	Attributes        map[string]attributeValue
}

type bios struct {
	biosSettings
	Settings settingsAnnotation `json:"@Redfish.Settings"`
	Actions  struct {
		ResetBios action `json:"#Bios.ResetBios"`
	}
}

type settingsAnnotation struct {
	Type                string `json:"@odata.type"`
	SettingsObject      link
	SupportedApplyTimes []string
	// ETag is what Ironic sends in If-Match when it patches the settings object.
	ETag     string
	Messages []odata.Message
}

func currentAttributes(m *vm.Machine) map[string]attributeValue {
	values := map[string]attributeValue{}
	for _, a := range attributes {
		text, set := m.BIOS.Current[a.name]
		if !set {
			text = a.initial
		}
		values[a.name] = a.value(text)
	}
	values[bootModeAttribute] = bootModeName(m, m.RunningFirmware.Mode)
	values[secureBootAttribute] = enabledOrDisabled(m.RunningFirmware.SecureBoot)
	return values
}

// bootModeName gives the legacy mode the one of its two names that a client last
// wrote, since Ironic compares them. The stored value decides nothing else.
func bootModeName(m *vm.Machine, mode vm.BootMode) string {
	switch {
	case mode == vm.ModeUEFI:
		return "Uefi"
	case cmp.Or(m.BIOS.Pending[bootModeAttribute], m.BIOS.Current[bootModeAttribute]) == "Bios":
		return "Bios"
	}
	return "Legacy"
}

// pendingSettings holds only what the next boot will change: Ironic takes an
// applied value that is still listed as a failure.
func pendingSettings(r *Request) biosSettings {
	m := r.Machine
	current, pending := currentAttributes(m), map[string]attributeValue{}
	for _, a := range attributes {
		text, set := m.BIOS.Pending[a.name]
		if a.name == bootModeAttribute {
			text, set = bootModeName(m, m.Firmware.Mode), true
		}
		if set && !a.readOnly && a.value(text) != current[a.name] {
			pending[a.name] = a.value(text)
		}
	}
	return biosSettings{odata.NewCommon(biosSchema, r.uriOf(biosSettingsPath, m.UUID), "Pending BIOS settings"), biosRegistryID, pending}
}

func getBios(r *Request) (any, error) {
	pending := pendingSettings(r)
	doc, err := odata.Encode(pending)
	if err != nil {
		return nil, err
	}
	b := bios{
		biosSettings: biosSettings{r.Common("BIOS"), biosRegistryID, currentAttributes(r.Machine)},
		Settings:     settingsAnnotation{odata.TypeOf(settingsSchema), link{pending.URI}, []string{applyOnReset}, doc.ETag, []odata.Message{}},
	}
	b.Actions.ResetBios.Target = r.URI("Actions/Bios.ResetBios")
	return b, nil
}

func getBiosSettings(r *Request) (any, error) { return pendingSettings(r), nil }

func patchBiosSettings(r *Request) (any, error) {
	var body struct {
		Attributes json.RawMessage
		When       struct {
			Type      string `json:"@odata.type"`
			ApplyTime *string
		} `json:"@Redfish.SettingsApplyTime"`
	}
	if err := r.Decode(&body); err != nil {
		return nil, err
	}
	given, ok := odata.Members(body.Attributes)
	if !ok {
		return nil, r.WrongType("Attributes", body.Attributes)
	}
	var bad odata.Problems
	bad.Add(r.OneOf("@Redfish.SettingsApplyTime/ApplyTime", body.When.ApplyTime, applyOnReset))
	values := map[string]string{}
	for _, m := range given {
		name := "Attributes/" + odata.Shorten(m.Name)
		a, known := findAttribute(m.Name)
		if _, twice := values[m.Name]; twice {
			bad.Add(odata.PropertyDuplicate.With(name).At(name))
		} else if !known {
			bad.Add(odata.PropertyUnknown.With(name).At(name))
		} else {
			text, p := a.parse(r, m.Value)
			values[a.name] = text
			bad.Add(p)
		}
	}
	if err := bad.Err(); err != nil {
		return nil, err
	}
	r.Summary = "BIOS " + strings.Join(slices.Sorted(maps.Keys(values)), ", ")
	return nil, stageBios(r, values)
}

func resetBios(r *Request, _ struct{}) (any, error) {
	values := map[string]string{}
	for _, a := range attributes {
		// The boot mode stays, or the installed system would no longer boot.
		if a.name != bootModeAttribute && !a.readOnly {
			values[a.name] = a.initial
		}
	}
	r.Summary = "BIOS defaults"
	return nil, stageBios(r, values)
}

// stageBios leaves passwords out: every libvirt client can read what is stored.
func stageBios(r *Request, values map[string]string) error {
	for _, a := range attributes {
		if a.kind == attributePassword {
			delete(values, a.name)
		}
	}
	change := vm.Change{BIOS: values}
	switch values[bootModeAttribute] {
	case "Uefi":
		change.Mode = vm.ModeUEFI
		delete(values, bootModeAttribute) // The legacy mode keeps its name.
	case "Bios", "Legacy":
		change.Mode = vm.ModeLegacy
	}
	return r.machines.Update(r.Context(), r.Machine.UUID, change)
}
