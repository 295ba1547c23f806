package redfish

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/vino-bmc/vino-bmc/internal/hardware"
	"github.com/vino-bmc/vino-bmc/redfish/internal/odata"
)

// The types of BIOS attribute.
const (
	attributeEnumeration = "Enumeration"
	attributeString      = "String"
	attributeInteger     = "Integer"
	attributePassword    = "Password"
	// attributeFlag is a boolean, or the word "true" or "false", and reads back as
	// it was written. Metal3 can send only the word, and applies it again until it
	// reads the same. The registry gives no type: Ironic would turn the word into
	// a Boolean, which it then shows Metal3 as "1" or "0".
	attributeFlag = ""
)

// The attributes that show the machine's real firmware. They have no default.
const (
	bootModeAttribute   = "BootMode"
	secureBootAttribute = "SecureBootStatus"
)

// attribute is a BIOS setting. vm stores its value as text.
type attribute struct {
	name, title string
	kind        string
	initial     string
	readOnly    bool
	choices     []string
	// least and most bound an integer. For text, most bounds the length.
	least, most int
}

// standardAttributes start as sushy-emulator's do, because Metal3's tests assert them.
// Only BootMode acts on the guest.
var standardAttributes = []attribute{
	{name: bootModeAttribute, title: "Boot mode", kind: attributeEnumeration, choices: []string{uefiModeName, "Bios", "Legacy"}},
	{name: "EmbeddedSata", title: "SATA mode", kind: attributeEnumeration, initial: "Raid", choices: []string{"Raid", "Ahci", "Ata", "Off"}},
	{name: "L2Cache", title: "Level 2 cache", kind: attributeString, initial: "10x256 KB", most: 16, readOnly: true},
	{name: "NicBoot1", title: "Boot from the first NIC", kind: attributeEnumeration, initial: "NetworkBoot", choices: []string{"NetworkBoot", "Disabled"}},
	{name: "NumCores", title: "Cores per processor", kind: attributeInteger, initial: "10", least: 1, most: 256},
	{name: "ProcTurboMode", title: "Turbo mode", kind: attributeEnumeration, initial: "Enabled", choices: []string{"Enabled", "Disabled"}},
	{name: "QuietBoot", title: "Quiet boot", kind: attributeFlag, initial: "true"},
	{name: secureBootAttribute, title: "Secure boot status", kind: attributeEnumeration, choices: []string{"Enabled", "Disabled"}, readOnly: true},
	{name: "SerialNumber", title: "Serial number", kind: attributeString, initial: "QPX12345", most: 64},
	{name: "SysPassword", title: "System password", kind: attributePassword, most: 64},
}

func (p *Profile) attributes() []attribute {
	all := slices.Clone(standardAttributes)
	for _, name := range slices.Sorted(maps.Keys(p.BIOSChoices)) {
		choices := p.BIOSChoices[name]
		if i := slices.IndexFunc(all, func(a attribute) bool { return a.name == name }); i >= 0 {
			all[i].choices = choices
		} else {
			all = append(all, attribute{name: name, title: name, kind: attributeEnumeration, initial: choices[0], choices: choices})
		}
	}
	return all
}

func (l *layout) findAttribute(name string) (attribute, bool) {
	i := slices.IndexFunc(l.attributes, func(a attribute) bool { return a.name == name })
	if i < 0 {
		return attribute{}, false
	}
	return l.attributes[i], true
}

// attributeValue is a string, an integer, a boolean or nil.
type attributeValue = any

// value gives stored text the attribute's JSON type. Text that another
// emulator stored may not have it, and then reads as the default.
func (a attribute) value(text string) attributeValue {
	var v attributeValue = text
	var err error
	switch a.kind {
	case attributePassword:
		return nil
	case attributeInteger:
		v, err = strconv.Atoi(text)
	case attributeFlag:
		if word, quoted := strings.CutPrefix(text, `"`); quoted {
			return strings.TrimSuffix(word, `"`)
		}
		v, err = strconv.ParseBool(text)
	}
	if err != nil {
		return a.value(a.initial)
	}
	return v
}

// attributeTypes leaves out the flag, which reads back as it was written.
var attributeTypes = map[string]reflect.Type{
	attributeInteger: reflect.TypeFor[int](), attributeString: reflect.TypeFor[string](), attributePassword: reflect.TypeFor[string](),
}

// parse checks a value from a client, and returns the text to store.
func (a attribute) parse(r *Request, data json.RawMessage) (string, *odata.Problem) {
	if r.Lenient {
		data = odata.Retype(data, attributeTypes[a.kind])
	}
	name, text := "Attributes/"+a.name, odata.PlainText(data)
	is := func(v any) bool { return !odata.IsNull(data) && json.Unmarshal(data, v) == nil }
	var n int
	switch {
	case a.readOnly:
		return "", odata.PropertyNotWritable.With(name).At(name)
	case a.kind == attributeFlag && is(new(bool)):
		return text, nil
	case a.kind == attributeFlag && is(new(string)):
		word := strings.ToLower(text)
		return `"` + text + `"`, r.OneOf(name, &word, "true", "false")
	case a.kind == attributeFlag:
		return "", r.WrongType(name, data).Because("it is true or false")
	case a.kind == attributeInteger && is(&n):
		if n < a.least || n > a.most {
			return "", r.OutOfRange(name, text).Because(fmt.Sprintf("it takes %d to %d", a.least, a.most))
		}
		return text, nil
	case a.kind == attributeEnumeration && is(new(string)):
		p := r.OneOf(name, &text, a.choices...)
		return text, p
	case (a.kind == attributeString || a.kind == attributePassword) && is(new(string)):
		return text, r.CheckText(name, text, a.most)
	}
	return "", r.WrongType(name, data).Because("its type is " + a.kind)
}

type attributeRegistry struct {
	registryHeader
	RegistryEntries struct{ Attributes []attributeEntry }
}

type attributeEntry struct {
	AttributeName, DisplayName         string
	Type                               string `json:",omitempty"`
	DefaultValue                       attributeValue
	ReadOnly, WriteOnly, ResetRequired bool
	Value                              []attributeChoice `json:",omitempty"`
	LowerBound, UpperBound             *int              `json:",omitempty"`
	MinLength, MaxLength               *int              `json:",omitempty"`
}

type attributeChoice struct{ ValueName, ValueDisplayName string }

func (l *layout) biosRegistry() attributeRegistry {
	reg := attributeRegistry{
		registryHeader: newRegistryHeader(attributeRegistrySchema, biosRegistryID, "BIOS attributes", hardware.FirstVersion),
	}
	for _, a := range l.attributes {
		entry := attributeEntry{
			AttributeName: a.name, DisplayName: a.title, Type: a.kind,
			ReadOnly: a.readOnly, WriteOnly: a.kind == attributePassword, ResetRequired: !a.readOnly,
		}
		if a.initial != "" {
			entry.DefaultValue = a.value(a.initial)
		}
		for _, choice := range a.choices {
			entry.Value = append(entry.Value, attributeChoice{choice, choice})
		}
		switch a.kind {
		case attributeInteger:
			entry.LowerBound, entry.UpperBound = &a.least, &a.most
		case attributeString, attributePassword:
			entry.MinLength, entry.MaxLength = &a.least, &a.most
		}
		reg.RegistryEntries.Attributes = append(reg.RegistryEntries.Attributes, entry)
	}
	return reg
}
