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
	uefiModeName = "Uefi"
)

var (
	biosPath         = SystemPath.Sub("Bios")
	biosSettingsPath = biosPath.Sub("Settings")
	biosResetPath    = biosPath.Sub("Actions/Bios.ResetBios")
)

func init() {
	register(FeaturesFull, []Resource{
		{Path: biosPath, Schema: biosSchema, Embeds: []string{settingsSchema}, Linked: true, Get: Allow(login, getBios)},
		{
			Path: biosSettingsPath, Schema: biosSchema,
			Get:   Allow(login, getBiosSettings),
			Patch: Allow(configureComponents, with(decoded[BIOSPatch], patchBiosSettings)),
		},
		{Path: biosResetPath, Post: Allow(configureComponents, with(decoded[struct{}], resetBios))},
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

// BIOSAttributes returns the values that the machine's BIOS has now.
func (r *Request) BIOSAttributes() map[string]any {
	m, values := r.Machine, map[string]attributeValue{}
	for _, a := range r.attributes {
		text, set := m.BIOS.Current[a.name]
		if !set {
			text = a.initial
		}
		values[a.name] = a.value(text)
	}
	values[bootModeAttribute] = r.bootModeName(m, m.RunningFirmware.Mode)
	values[secureBootAttribute] = enabledOrDisabled(m.RunningFirmware.SecureBoot)
	return values
}

// bootModeName gives the legacy mode the one of its names that a client last
// wrote, since Ironic compares them. The stored value decides nothing else.
func (l *layout) bootModeName(m *vm.Machine, mode vm.BootMode) string {
	a, _ := l.findAttribute(bootModeAttribute)
	switch written := cmp.Or(m.BIOS.Pending[a.name], m.BIOS.Current[a.name]); {
	case mode == vm.ModeUEFI:
		return uefiModeName
	case slices.Contains(a.choices[1:], written):
		return written
	}
	return a.choices[len(a.choices)-1]
}

// pendingBIOSAttributes returns only what the next boot will change: Ironic takes
// an applied value that is still listed as a failure.
func (r *Request) pendingBIOSAttributes() map[string]any {
	m, current, pending := r.Machine, r.BIOSAttributes(), map[string]attributeValue{}
	for _, a := range r.attributes {
		text, set := m.BIOS.Pending[a.name]
		if a.name == bootModeAttribute {
			text, set = r.bootModeName(m, m.Firmware.Mode), true
		}
		if set && !a.readOnly && a.value(text) != current[a.name] {
			pending[a.name] = a.value(text)
		}
	}
	return pending
}

// NextBIOSAttributes returns the values that the BIOS will have after the next boot.
func (r *Request) NextBIOSAttributes() map[string]any {
	values := r.BIOSAttributes()
	maps.Copy(values, r.pendingBIOSAttributes())
	return values
}

func getBios(r *Request) (any, error) {
	// A profile may amend the settings, and their ETag with them.
	pendingURI := r.URIOf(biosSettingsPath)
	doc, err := r.fetch(pendingURI)
	if err != nil {
		return nil, err
	}
	b := bios{
		biosSettings: biosSettings{r.Common("BIOS"), biosRegistryID, r.BIOSAttributes()},
		Settings:     settingsAnnotation{odata.TypeOf(settingsSchema), link{pendingURI}, []string{applyOnReset}, doc.ETag, []odata.Message{}},
	}
	b.Actions.ResetBios.Target = r.URIOf(biosResetPath)
	return b, nil
}

func getBiosSettings(r *Request) (any, error) {
	return biosSettings{r.Common("Pending BIOS settings"), biosRegistryID, r.pendingBIOSAttributes()}, nil
}

// BIOSPatch is the body of a PATCH of the pending BIOS settings.
type BIOSPatch struct {
	Attributes json.RawMessage
	When       struct {
		Type      string `json:"@odata.type"`
		ApplyTime *string
	} `json:"@Redfish.SettingsApplyTime"`
}

func patchBiosSettings(r *Request, body BIOSPatch) (any, error) {
	change, err := r.BIOSChange(body)
	if err != nil {
		return nil, err
	}
	return nil, r.machines.Update(r.Context(), r.Machine.UUID, change)
}

// BIOSChange checks a patch, and returns the change that stages it for the next boot.
func (r *Request) BIOSChange(body BIOSPatch) (vm.Change, error) {
	given, ok := odata.Members(body.Attributes)
	if !ok {
		return vm.Change{}, r.WrongType("Attributes", body.Attributes)
	}
	var bad odata.Problems
	bad.Add(r.OneOf("@Redfish.SettingsApplyTime/ApplyTime", body.When.ApplyTime, applyOnReset))
	values := map[string]string{}
	for _, m := range given {
		name := "Attributes/" + odata.Shorten(m.Name)
		a, known := r.findAttribute(m.Name)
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
		return vm.Change{}, err
	}
	r.Summary = "BIOS " + strings.Join(slices.Sorted(maps.Keys(values)), ", ")
	return stageBios(r, values), nil
}

func resetBios(r *Request, _ struct{}) (any, error) {
	values := map[string]string{}
	for _, a := range r.attributes {
		// The boot mode stays, or the installed system would no longer boot.
		if a.name != bootModeAttribute && !a.readOnly {
			values[a.name] = a.initial
		}
	}
	r.Summary = "BIOS defaults"
	return nil, r.machines.Update(r.Context(), r.Machine.UUID, stageBios(r, values))
}

// stageBios leaves passwords out: every libvirt client can read what is stored.
func stageBios(r *Request, values map[string]string) vm.Change {
	for _, a := range r.attributes {
		if a.kind == attributePassword {
			delete(values, a.name)
		}
	}
	change := vm.Change{BIOS: values}
	switch values[bootModeAttribute] {
	case "":
	case uefiModeName:
		change.Mode = vm.ModeUEFI
		delete(values, bootModeAttribute) // The legacy mode keeps its name.
	default:
		change.Mode = vm.ModeLegacy
	}
	return change
}
