package redfish

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/vino-bmc/vino-bmc/vm"
)

const (
	biosPath         = systemPath + "/Bios"
	biosSettingsPath = biosPath + "/Settings"
	resetBiosPath    = biosPath + "/Actions/Bios.ResetBios"

	biosType     odataType = "#Bios.v1_2_3.Bios"
	settingsType odataType = "#Settings.v1_4_0.Settings"

	applyOnReset = "OnReset"
)

func (s *Service) biosFamily() family {
	return family{
		types: []odataType{biosType, settingsType},
		routes: []route{
			{http.MethodGet, biosPath, login, s.getBios},
			{http.MethodGet, biosSettingsPath, login, s.getBiosSettings},
			{http.MethodPatch, biosSettingsPath, configureComponents, s.patchBiosSettings},
			{http.MethodPost, resetBiosPath, configureComponents, s.resetBios},
		},
	}
}

// biosSettings is the resource of pending values, and the start of the current one.
type biosSettings struct {
	resource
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
	Type                odataType `json:"@odata.type"`
	SettingsObject      link
	SupportedApplyTimes []string
	// ETag is what Ironic sends in If-Match when it patches the settings object.
	ETag     string
	Messages []message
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
func pendingSettings(m *vm.Machine) biosSettings {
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
	return biosSettings{newResource(biosType, fill(biosSettingsPath, m.UUID), "Pending BIOS settings"), biosRegistryID, pending}
}

func (s *Service) getBios(r *request) (any, error) {
	pending := pendingSettings(r.machine)
	doc, err := encode(pending)
	if err != nil {
		return nil, err
	}
	b := bios{
		biosSettings: biosSettings{newResource(biosType, r.uri(), "BIOS"), biosRegistryID, currentAttributes(r.machine)},
		Settings:     settingsAnnotation{settingsType, link{pending.URI}, []string{applyOnReset}, doc.etag, []message{}},
	}
	b.Actions.ResetBios.Target = fill(resetBiosPath, r.machine.UUID)
	return b, nil
}

func (s *Service) getBiosSettings(r *request) (any, error) { return pendingSettings(r.machine), nil }

func (s *Service) patchBiosSettings(r *request) (any, error) {
	var body struct {
		Attributes json.RawMessage
		When       struct {
			Type      string `json:"@odata.type"`
			ApplyTime *string
		} `json:"@Redfish.SettingsApplyTime"`
	}
	if err := s.decode(r, &body); err != nil {
		return nil, err
	}
	given, ok := parseObject(body.Attributes)
	if !ok {
		return nil, r.wrongType("Attributes", body.Attributes)
	}
	var bad problems
	bad.add(r.oneOf("@Redfish.SettingsApplyTime/ApplyTime", body.When.ApplyTime, applyOnReset))
	values := map[string]string{}
	for _, m := range given {
		name := "Attributes/" + shorten(m.name)
		a, known := findAttribute(m.name)
		if _, twice := values[m.name]; twice {
			bad.add(msgPropertyDuplicate.with(name).at(name))
		} else if !known {
			bad.add(msgPropertyUnknown.with(name).at(name))
		} else {
			text, p := a.parse(r, m.value)
			values[a.name] = text
			bad.add(p)
		}
	}
	if err := bad.err(); err != nil {
		return nil, err
	}
	r.summary = "BIOS " + strings.Join(slices.Sorted(maps.Keys(values)), ", ")
	return nil, s.stageBios(r, values)
}

func (s *Service) resetBios(r *request) (any, error) {
	if err := s.decode(r, &struct{}{}); err != nil {
		return nil, err
	}
	values := map[string]string{}
	for _, a := range attributes {
		// The boot mode stays, or the installed system would no longer boot.
		if a.name != bootModeAttribute && !a.readOnly {
			values[a.name] = a.initial
		}
	}
	r.summary = "BIOS defaults"
	return nil, s.stageBios(r, values)
}

// stageBios leaves passwords out: every libvirt client can read what is stored.
func (s *Service) stageBios(r *request, values map[string]string) error {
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
	return s.machines.Update(r.Context(), r.machine.UUID, change)
}
