package redfish

import (
	"encoding/xml"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"
)

const (
	rootPath               = "/redfish/v1"
	metadataPath           = rootPath + "/$metadata"
	rootType     odataType = "#ServiceRoot.v1_20_0.ServiceRoot"

	// redfishVersion is the version of DSP0266 that the service follows.
	redfishVersion = "1.20.0"
)

func (s *Service) rootFamily() family {
	return family{
		needs: FeaturesMinimum,
		types: []odataType{rootType, messageType},
		routes: []route{
			{http.MethodGet, "/redfish", public, s.getVersions},
			{http.MethodGet, rootPath, public, s.getRoot},
			{http.MethodGet, rootPath + "/odata", public, s.getServiceDocument},
			{http.MethodGet, metadataPath, public, s.getMetadata},
		},
	}
}

func (s *Service) getVersions(*request) (any, error) {
	return map[string]string{"v1": rootPath + "/"}, nil
}

type serviceRoot struct {
	resource
	RedfishVersion            string
	UUID                      string
	Vendor                    string
	Product                   string
	ProtocolFeaturesSupported protocolFeatures

	Systems            link
	Managers           link `json:",omitzero"`
	Chassis            link `json:",omitzero"`
	Registries         link `json:",omitzero"`
	SessionService     link `json:",omitzero"`
	AccountService     link `json:",omitzero"`
	EventService       link `json:",omitzero"`
	Tasks              link `json:",omitzero"`
	UpdateService      link `json:",omitzero"`
	CertificateService link `json:",omitzero"`
	Links              struct {
		Sessions link `json:",omitzero"`
	}
}

type protocolFeatures struct {
	ExpandQuery                                expandFeatures
	SelectQuery, OnlyMemberQuery, TopSkipQuery bool
	FilterQuery, ExcerptQuery                  bool
}

type expandFeatures struct {
	ExpandAll, Levels, Links, NoLinks bool
	MaxLevels                         int
}

func (s *Service) getRoot(*request) (any, error) {
	service := func(name string) link { return s.linkTo(rootPath + "/" + name) }
	root := serviceRoot{
		resource:       resource{URI: rootPath + "/", Type: rootType, ID: "RootService", Name: "Redfish service"},
		RedfishVersion: redfishVersion,
		UUID:           s.opts.UUID,
		Vendor:         s.manufacturer(),
		Product:        product,
		ProtocolFeaturesSupported: protocolFeatures{
			ExpandQuery: expandFeatures{ExpandAll: true, Levels: true, Links: true, NoLinks: true, MaxLevels: maxExpandLevels},
			SelectQuery: true, OnlyMemberQuery: true, TopSkipQuery: true,
		},
		Systems:            service("Systems"),
		Managers:           service("Managers"),
		Chassis:            service("Chassis"),
		Registries:         service("Registries"),
		SessionService:     service("SessionService"),
		AccountService:     service("AccountService"),
		EventService:       service("EventService"),
		Tasks:              service("TaskService"),
		UpdateService:      service("UpdateService"),
		CertificateService: service("CertificateService"),
	}
	root.Links.Sessions = service("SessionService/Sessions")
	return root, nil
}

type serviceDocument struct {
	Context string         `json:"@odata.context"`
	Value   []serviceEntry `json:"value"`
}

type serviceEntry struct {
	Name string `json:"name"`
	Kind string `json:"kind"`
	URL  string `json:"url"`
}

// getServiceDocument lists what lies directly under the root, for OData clients.
func (s *Service) getServiceDocument(*request) (any, error) {
	doc := serviceDocument{metadataPath, []serviceEntry{{"Service", "Singleton", rootPath + "/"}}}
	for _, uri := range slices.Sorted(maps.Keys(s.router.endpoints)) {
		if path.Dir(uri) == rootPath && s.router.endpoints[uri].routes[http.MethodGet].privilege != public {
			doc.Value = append(doc.Value, serviceEntry{path.Base(uri), "Singleton", uri})
		}
	}
	return doc, nil
}

type csdlDocument struct {
	XMLName    xml.Name        `xml:"edmx:Edmx"`
	Namespace  string          `xml:"xmlns:edmx,attr"`
	Version    string          `xml:",attr"`
	References []csdlReference `xml:"edmx:Reference"`
	Schema     csdlSchema      `xml:"edmx:DataServices>Schema"`
}

type csdlReference struct {
	URI      string        `xml:"Uri,attr"`
	Includes []csdlInclude `xml:"edmx:Include"`
}

type csdlInclude struct {
	Namespace string `xml:",attr"`
	Alias     string `xml:",attr,omitempty"`
}

type csdlSchema struct {
	XMLNamespace    string `xml:"xmlns,attr"`
	Namespace       string `xml:",attr"`
	EntityContainer struct {
		Name    string `xml:",attr"`
		Extends string `xml:",attr"`
	}
}

// getMetadata refers to DMTF's schema of each type that the service returns.
func (s *Service) getMetadata(*request) (any, error) {
	doc := csdlDocument{
		Namespace: "http://docs.oasis-open.org/odata/ns/edmx",
		Version:   "4.0",
		Schema:    csdlSchema{XMLNamespace: "http://docs.oasis-open.org/odata/ns/edm", Namespace: "Service"},
		References: []csdlReference{
			{schemaBase + "RedfishExtensions_v1.xml", []csdlInclude{{"RedfishExtensions.v1_0_0", "Redfish"}}},
			{schemaBase + "Resource_v1.xml", []csdlInclude{{Namespace: "Resource"}, {Namespace: "Resource.v1_0_0"}}},
		},
	}
	doc.Schema.EntityContainer.Name = "Service"
	doc.Schema.EntityContainer.Extends = rootType.namespace() + ".ServiceContainer"
	for _, t := range slices.Compact(slices.Sorted(slices.Values(s.types))) {
		name, _, versioned := strings.Cut(t.namespace(), ".")
		ref := csdlReference{schemaBase + name + "_v1.xml", []csdlInclude{{Namespace: name}}}
		if versioned {
			ref.Includes = append(ref.Includes, csdlInclude{Namespace: t.namespace()})
		}
		doc.References = append(doc.References, ref)
	}
	if s.router.serves(oemSchemaPath) {
		doc.References = append(doc.References, oemSchemaReference)
	}
	body, err := xml.MarshalIndent(doc, "", "  ")
	if err != nil {
		return nil, err
	}
	return xmlDocument(append([]byte(xml.Header), body...)), nil
}
