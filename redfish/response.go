package redfish

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"mime"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"
)

const (
	mediaJSON = "application/json"
	mediaXML  = "application/xml"
)

// reply is a handler's answer when 200 or 204 is not it.
type reply struct {
	status   int
	location string
	header   http.Header
	body     any // a resource, or nil
}

// created answers a POST that made the resource at uri.
func created(uri string, body any) *reply {
	return &reply{status: http.StatusCreated, location: uri, body: body}
}

// streamed is the answer of a handler that wrote to request.writer itself.
type streamed struct{}

// A selfTagged resource has an ETag that is not simply the hash of its body.
type selfTagged interface{ etag(body []byte) string }

// A document is an encoded body with its headers.
type document struct {
	body                           []byte
	contentType, etag, describedBy string
}

func newDocument(mediaType string, body []byte, etag string) *document {
	return &document{body: body, contentType: mediaType, etag: etag}
}

func xmlDocument(body []byte) *document { return newDocument(mediaXML, body, etagOf(body)) }

func etagOf(body []byte) string {
	sum := sha256.Sum256(body)
	return `"` + hex.EncodeToString(sum[:8]) + `"`
}

// encode turns what a handler returned into a document.
func encode(v any) (*document, error) {
	if doc, ok := v.(*document); ok {
		return doc, nil
	}
	body, err := json.Marshal(v)
	if err != nil {
		return nil, err
	}
	etag := etagOf(body)
	if t, ok := v.(selfTagged); ok {
		etag = t.etag(body)
	}
	typed, ok := v.(interface{ odataType() odataType })
	if !ok {
		return newDocument(mediaJSON, body, etag), nil
	}
	// An expanded resource has no headers, so the body repeats the tag.
	body = slices.Concat(body[:len(body)-1], []byte(`,"@odata.etag":`), encodeString(etag), []byte("}"))
	doc := newDocument(mediaJSON, body, etag)
	doc.describedBy = "<" + schemaBase + typed.odataType().namespace() + ".json>; rel=describedby"
	return doc, nil
}

// respond sends a handler's answer, and returns the status that it sent.
func respond(r *request, answer any) (int, error) {
	status, header := http.StatusOK, r.writer.Header()
	switch a := answer.(type) {
	case streamed:
		return status, nil
	case nil:
		status = http.StatusNoContent
	case *reply:
		status, answer = a.status, a.body
		maps.Copy(header, a.header)
		if a.location != "" {
			header.Set("Location", a.location)
		}
	}
	if answer == nil {
		r.writer.WriteHeader(status)
		return status, nil
	}
	doc, err := encode(answer)
	if err != nil {
		return 0, err
	}
	if accept := headerValue(r, "Accept"); r.reads() && !accepts(accept, doc.contentType) {
		return 0, msgHeaderInvalid.with("Accept: " + shorten(accept)).
			because("this resource is " + doc.contentType).withStatus(http.StatusNotAcceptable)
	}
	header.Set("ETag", doc.etag)
	if doc.describedBy != "" {
		header.Set("Link", doc.describedBy)
	}
	if status == http.StatusOK && r.reads() && doc.unchangedFor(r) {
		r.writer.WriteHeader(http.StatusNotModified)
		return http.StatusNotModified, nil
	}
	doc.send(r, status)
	return status, nil
}

func (doc *document) send(r *request, status int) {
	header := r.writer.Header()
	header.Set("Content-Type", doc.contentType)
	header.Set("Content-Length", strconv.Itoa(len(doc.body)))
	if accept := headerValue(r, "Accept"); strings.Contains(strings.ToLower(accept), "charset=utf-8") {
		header.Set("Content-Type", doc.contentType+";charset=utf-8")
	}
	r.writer.WriteHeader(status)
	if r.Method != http.MethodHead {
		_, _ = r.writer.Write(doc.body) // a client that left needs no answer
	}
}

// headerValue joins the lines of a header.
func headerValue(r *request, name string) string { return strings.Join(r.Header.Values(name), ",") }

func (r *request) reads() bool { return r.Method == http.MethodGet || r.Method == http.MethodHead }

// accepts reports whether an Accept header allows a media type.
func accepts(header, mediaType string) bool {
	if header == "" || header == "*/*" || header == mediaType {
		return true
	}
	for item := range strings.SplitSeq(header, ",") {
		kind, params, _ := mime.ParseMediaType(item)
		if q, err := strconv.ParseFloat(params["q"], 64); err == nil && q == 0 {
			continue
		}
		if kind == mediaType || kind == path.Dir(mediaType)+"/*" || kind == "*/*" {
			return true
		}
	}
	return false
}
