package redfish

import (
	"encoding/xml"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/vino-bmc/vino-bmc/redfish/internal/odata"
)

const (
	rootSchema = "ServiceRoot.v1_20_0"

	// redfishVersion is the version of DSP0266 that the service follows.
	redfishVersion = "1.20.0"
)

func init() {
	register(FeaturesMinimum, []Resource{
		{Path: Path{below: "/redfish"}, Get: Allow(public, getVersions)},
		{Path: RootPath, Schema: rootSchema, Embeds: []string{odata.MessageSchema}, Get: Allow(public, getRoot)},
		{Path: RootPath.Sub("odata"), Get: Allow(public, getServiceDocument)},
		{Path: RootPath.Sub("$metadata"), Get: Allow(public, getMetadata)},
	})
}

func getVersions(r *Request) (any, error) {
	return map[string]string{"v1": r.uriOf(RootPath) + "/"}, nil
}

type serviceRoot struct {
	Common
	RedfishVersion            string
	UUID                      string
	Vendor                    string
	Product                   string
	ProtocolFeaturesSupported protocolFeatures

	Tasks link `json:",omitzero"`
	Links struct {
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

func getRoot(r *Request) (any, error) {
	root := serviceRoot{
		Common:         r.Common("Redfish service"),
		RedfishVersion: redfishVersion,
		UUID:           r.opts.UUID,
		Vendor:         r.profile.manufacturer(),
		Product:        product,
		ProtocolFeaturesSupported: protocolFeatures{
			ExpandQuery: expandFeatures{ExpandAll: true, Levels: true, Links: true, NoLinks: true, MaxLevels: odata.MaxExpandLevels},
			SelectQuery: true, OnlyMemberQuery: true, TopSkipQuery: true,
		},
		Tasks: r.linkTo(taskServicePath),
	}
	root.URI, root.ID = root.URI+"/", "RootService"
	root.Links.Sessions = r.linkTo(sessionsPath)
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
func getServiceDocument(r *Request) (any, error) {
	root := r.uriOf(RootPath)
	doc := serviceDocument{root + "/$metadata", []serviceEntry{{"Service", "Singleton", root + "/"}}}
	for _, uri := range slices.Sorted(maps.Keys(r.byPattern)) {
		if path.Dir(uri) == root && r.byPattern[uri].Get.privilege != public {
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
func getMetadata(r *Request) (any, error) {
	doc := csdlDocument{
		Namespace: "http://docs.oasis-open.org/odata/ns/edmx",
		Version:   "4.0",
		Schema:    csdlSchema{XMLNamespace: "http://docs.oasis-open.org/odata/ns/edm", Namespace: "Service"},
		References: []csdlReference{
			{odata.SchemaBase + "RedfishExtensions_v1.xml", []csdlInclude{{"RedfishExtensions.v1_0_0", "Redfish"}}},
			{odata.SchemaBase + "Resource_v1.xml", []csdlInclude{{Namespace: "Resource"}, {Namespace: "Resource.v1_0_0"}}},
		},
	}
	doc.Schema.EntityContainer.Name = "Service"
	doc.Schema.EntityContainer.Extends = rootSchema + ".ServiceContainer"
	for _, schema := range r.schemas {
		name, _, versioned := strings.Cut(schema, ".")
		ref := csdlReference{odata.SchemaBase + name + "_v1.xml", []csdlInclude{{Namespace: name}}}
		if versioned {
			ref.Includes = append(ref.Includes, csdlInclude{Namespace: schema})
		}
		doc.References = append(doc.References, ref)
	}
	if uri := r.uriOf(oemSchemaPath); uri != "" {
		doc.References = append(doc.References, csdlReference{uri, []csdlInclude{{Namespace: "VinoBMCAccount"}, {Namespace: accountOEMSchema}}})
	}
	body, err := xml.MarshalIndent(doc, "", "  ")
	if err != nil {
		return nil, err
	}
	return odata.XMLDocument(append([]byte(xml.Header), body...)), nil
}
