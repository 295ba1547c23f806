package odata

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"path"
	"slices"
	"strings"
	"time"
)

// MediaJSON is the media type of resources and events.
const MediaJSON = "application/json"

// SchemaBase is where DMTF publishes its schemas.
const SchemaBase = "http://redfish.dmtf.org/schemas/v1/"

// TypeOf returns the @odata.type of a schema: "Bios.v1_2_3" gives "#Bios.v1_2_3.Bios".
func TypeOf(schema string) string {
	name, _, _ := strings.Cut(schema, ".")
	return "#" + schema + "." + name
}

// Common holds the properties that every resource starts with.
type Common struct {
	URI  string `json:"@odata.id,omitempty"`
	Type string `json:"@odata.type"`
	ID   string `json:"Id,omitempty"`
	Name string
	// Children are further properties, each a link to the URI that is its value.
	Children map[string]string `json:"-"`
}

// NewCommon takes the Id from the URI's last segment, as Redfish requires.
func NewCommon(schema, uri, name string) Common {
	return Common{URI: uri, Type: TypeOf(schema), ID: path.Base(uri), Name: name}
}

func (c Common) common() Common { return c }

// Timestamp formats a time as Redfish's DateTime.
func Timestamp(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05-07:00") }

// A Document is an encoded body with its headers. It never changes.
type Document struct {
	ETag                     string
	body                     []byte
	contentType, describedBy string
}

// XMLDocument is the document of a body in XML.
func XMLDocument(body []byte) *Document {
	return &Document{ETag: ETagOf(body), body: body, contentType: "application/xml"}
}

// ETagOf returns a strong entity tag.
func ETagOf(body []byte) string {
	sum := sha256.Sum256(body)
	return `"` + hex.EncodeToString(sum[:8]) + `"`
}

// Encode turns what a handler returned into a document. Its ETag is the hash of
// the body, unless the value has a method ETag that derives another from the body.
func Encode(v any) (*Document, error) {
	if doc, ok := v.(*Document); ok {
		return doc, nil
	}
	body, err := json.Marshal(v)
	if err != nil {
		return nil, err
	}
	doc := &Document{ETag: ETagOf(body), body: body, contentType: MediaJSON}
	if tagged, ok := v.(interface{ ETag(body []byte) string }); ok {
		doc.ETag = tagged.ETag(body)
	}
	resource, ok := v.(interface{ common() Common })
	if !ok {
		return doc, nil
	}
	c := resource.common()
	doc.describedBy = "<" + SchemaBase + strings.TrimSuffix(c.Type[1:], path.Ext(c.Type)) + ".json>; rel=describedby"
	// An expanded resource has no headers, so the body repeats the tag.
	more := map[string]any{"@odata.etag": doc.ETag}
	for name, uri := range c.Children {
		more[name] = map[string]string{"@odata.id": uri}
	}
	tail, err := json.Marshal(more)
	doc.body = slices.Concat(body[:len(body)-1], []byte(","), tail[1:])
	return doc, err
}

// URI returns the document's @odata.id, or "".
func (doc *Document) URI() string { return uriOf(doc.object()) }

// object returns a copy of the body to work on, or nil if it is no JSON object.
func (doc *Document) object() (body map[string]any) {
	dec := json.NewDecoder(bytes.NewReader(doc.body))
	dec.UseNumber()
	_ = dec.Decode(&body) // XML leaves it nil.
	return body
}

// matches reports whether a list of entity tags holds the document's. Clients
// add and strip W/ and the quotes at will, so neither counts.
func (doc *Document) matches(tags string) bool {
	bare := func(tag string) string {
		return strings.Trim(strings.TrimPrefix(strings.TrimSpace(tag), "W/"), `"`)
	}
	for tag := range strings.SplitSeq(tags, ",") {
		if tag = bare(tag); tag == "*" || tag == bare(doc.ETag) {
			return true
		}
	}
	return false
}
