package redfishtest

import (
	"cmp"
	"encoding/json"
	"os"
	"path"
	"slices"
	"strings"
)

// deprecatedButUsed lists the properties, and the types with an old URI, that
// clients or Redfish's own schemas still ask for.
var deprecatedButUsed = []string{
	"EventTypes", "EventTypesForSubscription", "IndicatorLED", "SerialConsole", "Severity", "StorageControllers", "VirtualMedia", "VolumeType",
	"Drive", "Power", "Thermal",
}

// schema is a node of a JSON schema, with the keywords that Redfish adds and
// that validation ignores.
type schema struct {
	Ref         string `json:"$ref"`
	AnyOf       []*schema
	Items       *schema
	Properties  map[string]*schema
	Definitions map[string]*schema

	ReadOnly, WriteOnly, ExcerptCopyOnly bool
	Deprecated                           string
	EnumDeprecated                       map[string]string
	URIs, URIsDeprecated                 []string
	Insertable, Updatable, Deletable     bool
}

func (s *schema) property(name string) *schema {
	if s == nil {
		return nil
	}
	return s.Properties[name]
}

// faultOf says what is wrong with a value of this property, or "".
func (s *schema) faultOf(name string, value any) string {
	switch {
	case s == nil:
		return ""
	case s.WriteOnly && value != nil:
		return "is write-only, and must read as null"
	case s.ReadOnly && value == "":
		return "is read-only and empty"
	case s.ExcerptCopyOnly:
		return "belongs only in an excerpt"
	case s.Deprecated != "" && !slices.Contains(deprecatedButUsed, name):
		return "is deprecated"
	}
	return ""
}

// anchor makes the references within a file name that file.
func (s *schema) anchor(file string) {
	if s == nil {
		return
	}
	if strings.HasPrefix(s.Ref, "#") {
		s.Ref = file + s.Ref
	}
	s.Items.anchor(file)
	for _, child := range s.AnyOf {
		child.anchor(file)
	}
	for _, children := range []map[string]*schema{s.Properties, s.Definitions} {
		for _, child := range children {
			child.anchor(file)
		}
	}
}

// schemaSet holds the files of the test data that have been read, by name.
type schemaSet map[string]*schema

// definition returns nil for one that the test data lacks.
func (set schemaSet) definition(file, name string) *schema {
	if set[file] == nil {
		set[file] = &schema{}
		if data, err := os.ReadFile(schemaPath(file)); err == nil {
			if err := json.Unmarshal(data, set[file]); err != nil {
				panic(file + ": " + err.Error())
			}
		}
		set[file].anchor(file)
	}
	return set[file].Definitions[name]
}

// ofType returns the object that an @odata.type names.
func (set schemaSet) ofType(odataType string) *schema {
	name := path.Ext(odataType)
	object, _ := set.resolve(&schema{Ref: strings.Trim(strings.TrimSuffix(odataType, name), "#") + ".json#/definitions/" + strings.TrimPrefix(name, ".")})
	return object
}

// resolve follows lists, references and versions to a definition. If the way
// leads through a type of resource, such as "Chassis", it names that too.
func (set schemaSet) resolve(s *schema) (_ *schema, resourceType string) {
	for s != nil {
		switch {
		case s.Items != nil:
			s = s.Items
		case s.Ref != "":
			url, name, _ := strings.Cut(s.Ref, "#/definitions/")
			if path.Base(url) == name+".json" && name != "Resource" {
				resourceType = cmp.Or(resourceType, name)
			}
			s = set.definition(path.Base(url), name)
		case s.AnyOf != nil:
			s = newest(s.AnyOf)
		default:
			return s, resourceType
		}
	}
	return nil, resourceType
}

// newest picks among versions, which come in order and may be followed by null.
func newest(choices []*schema) *schema {
	for _, s := range slices.Backward(choices) {
		if s.Ref != "" || s.Properties != nil {
			return s
		}
	}
	return nil
}
