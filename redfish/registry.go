package redfish

import (
	"slices"
	"strings"

	"github.com/vino-bmc/vino-bmc/redfish/internal/odata"
)

const (
	messageRegistrySchema   = "MessageRegistry.v1_7_0"
	attributeRegistrySchema = "AttributeRegistry.v1_4_0"

	biosRegistryID = "BiosAttributeRegistry.v1_0_0"
	language       = "en"
)

func init() {
	list := RootPath.Sub("Registries")
	register(FeaturesFull, []Resource{
		{Path: list, Schema: "MessageRegistryFileCollection", Linked: true, Get: Allow(login, listRegistries)},
		{Path: list.Sub("{registry}"), Schema: "MessageRegistryFile.v1_1_5", Get: Allow(login, with(findRegistry, getRegistryFile))},
		{
			Path: list.Sub("{registry}/Registry"), Embeds: []string{messageRegistrySchema, attributeRegistrySchema},
			Get: Allow(login, with(findRegistry, getRegistry)),
		},
	})
}

// registry is a document that the service hosts. Ironic fetches each one, so
// none may live on the internet.
type registry struct {
	id string
	// name is what messages and resources call it by.
	name    string
	content func(*layout) any
}

var registries = []registry{
	{"Base", strings.TrimSuffix(odata.BaseRegistryPrefix, "."), func(*layout) any { return baseRegistry() }},
	{biosRegistryID, biosRegistryID, func(l *layout) any { return l.biosRegistry() }},
}

func findRegistry(r *Request) (registry, error) {
	return pick(r, "registry", registries, func(reg registry) string { return reg.id })
}

type registryFile struct {
	Common
	Registry  string
	Languages []string
	Location  []registryLocation
}

type registryLocation struct {
	Language string
	URI      string `json:"Uri"`
}

func listRegistries(r *Request) (any, error) {
	return listOf(r, "Registries", registries, func(reg registry) string { return reg.id }), nil
}

func getRegistryFile(r *Request, reg registry) (any, error) {
	return registryFile{
		Common:    r.Common(reg.id + " registry file"),
		Registry:  reg.name,
		Languages: []string{language},
		Location:  []registryLocation{{language, r.URI("Registry")}},
	}, nil
}

func getRegistry(r *Request, reg registry) (any, error) {
	return reg.content(r.layout), nil
}

// registryHeader starts a registry, which is a file and so has no @odata.id.
type registryHeader struct {
	Common
	Language, OwningEntity, RegistryVersion string
}

func newRegistryHeader(schema, id, name, version string) registryHeader {
	return registryHeader{Common{Type: odata.TypeOf(schema), ID: id, Name: name}, language, product, version}
}

type messageRegistry struct {
	registryHeader
	Description    string
	RegistryPrefix string
	Messages       map[string]messageEntry
}

type messageEntry struct {
	Description, Message, Resolution string
	Severity, MessageSeverity        string
	NumberOfArgs                     int
	ParamTypes                       []string `json:",omitempty"`
}

func baseRegistry() messageRegistry {
	reg := messageRegistry{
		registryHeader: newRegistryHeader(messageRegistrySchema, "Base."+odata.BaseRegistryVersion, "Base messages", odata.BaseRegistryVersion),
		Description:    "The messages of DMTF's Base registry that this service sends, in its own words.",
		RegistryPrefix: "Base",
		Messages:       map[string]messageEntry{},
	}
	for _, k := range odata.BaseMessages {
		args := strings.Count(k.Text, "%")
		reg.Messages[k.ID] = messageEntry{
			Description: k.Text, Message: k.Text, Resolution: "None.",
			Severity: k.Severity, MessageSeverity: k.Severity,
			NumberOfArgs: args, ParamTypes: slices.Repeat([]string{"string"}, args),
		}
	}
	return reg
}
