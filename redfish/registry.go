package redfish

import (
	"net/http"
	"slices"
	"strings"
)

const (
	registriesPath   = rootPath + "/Registries"
	registryFilePath = registriesPath + "/{registry}"

	registriesType        odataType = "#MessageRegistryFileCollection.MessageRegistryFileCollection"
	registryFileType      odataType = "#MessageRegistryFile.v1_1_5.MessageRegistryFile"
	messageRegistryType   odataType = "#MessageRegistry.v1_7_0.MessageRegistry"
	attributeRegistryType odataType = "#AttributeRegistry.v1_4_0.AttributeRegistry"

	biosRegistryID = "BiosAttributeRegistry.v1_0_0"
	language       = "en"
)

func (s *Service) registryFamily() family {
	return family{
		types: []odataType{registriesType, registryFileType, messageRegistryType, attributeRegistryType},
		routes: []route{
			{http.MethodGet, registriesPath, login, s.listRegistries},
			{http.MethodGet, registryFilePath, login, s.getRegistryFile},
			{http.MethodGet, registryFilePath + "/Registry", login, s.getRegistry},
		},
	}
}

// registry is a document that the service hosts. Ironic fetches each one, so
// none may live on the internet.
type registry struct {
	id string
	// name is what messages and resources call it by.
	name     string
	document func() any
}

var registries = []registry{
	{"Base", strings.TrimSuffix(baseRegistryPrefix, "."), func() any { return baseRegistry() }},
	{biosRegistryID, biosRegistryID, func() any { return biosRegistry() }},
}

func findRegistry(r *request) (registry, error) {
	return pick(r, "registry", registries, func(reg registry) string { return reg.id })
}

type registryFile struct {
	resource
	Registry  string
	Languages []string
	Location  []registryLocation
}

type registryLocation struct {
	Language string
	URI      string `json:"Uri"`
}

func (s *Service) listRegistries(r *request) (any, error) {
	members := linkEach(registries, func(reg registry) string { return r.uri(reg.id) })
	return newCollection(registriesType, r.uri(), "Registries", members), nil
}

func (s *Service) getRegistryFile(r *request) (any, error) {
	reg, err := findRegistry(r)
	if err != nil {
		return nil, err
	}
	return registryFile{
		resource:  newResource(registryFileType, r.uri(), reg.id+" registry file"),
		Registry:  reg.name,
		Languages: []string{language},
		Location:  []registryLocation{{language, r.uri("Registry")}},
	}, nil
}

func (s *Service) getRegistry(r *request) (any, error) {
	reg, err := findRegistry(r)
	if err != nil {
		return nil, err
	}
	return reg.document(), nil
}

// registryHeader starts a registry, which is a file and so has no @odata.id.
type registryHeader struct {
	Type                                    odataType `json:"@odata.type"`
	ID                                      string    `json:"Id"`
	Name                                    string
	Language, OwningEntity, RegistryVersion string
}

func newRegistryHeader(t odataType, id, name, version string) registryHeader {
	return registryHeader{t, id, name, language, product, version}
}

func (h registryHeader) odataType() odataType { return h.Type }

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
		registryHeader: newRegistryHeader(messageRegistryType, "Base."+baseRegistryVersion, "Base messages", baseRegistryVersion),
		Description:    "The messages of DMTF's Base registry that this service sends, in its own words.",
		RegistryPrefix: "Base",
		Messages:       map[string]messageEntry{},
	}
	for _, k := range baseMessages {
		args := strings.Count(k.text, "%")
		reg.Messages[k.id] = messageEntry{
			Description: k.text, Message: k.text, Resolution: "None.",
			Severity: k.severity, MessageSeverity: k.severity,
			NumberOfArgs: args, ParamTypes: slices.Repeat([]string{"string"}, args),
		}
	}
	return reg
}
