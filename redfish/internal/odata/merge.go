package odata

import (
	"encoding/json"
	"strings"
)

// Merge returns an answer with the properties of patch laid over it. Objects are
// merged, and null removes a property, as in RFC 7386.
func Merge(answer, patch any) (*Document, error) {
	doc, err := Encode(answer)
	if err != nil {
		return nil, err
	}
	over, err := json.Marshal(patch)
	if err != nil {
		return nil, err
	}
	merged, body := *doc, merge(doc.object(), (&Document{body: over}).object())
	// Not the hash of the result, since the answer's own tag may leave a clock out.
	if merged.ETag = ETagOf(append(over, doc.ETag...)); strings.HasPrefix(doc.ETag, "W/") {
		merged.ETag = "W/" + merged.ETag
	}
	if _, tagged := body["@odata.etag"]; tagged {
		body["@odata.etag"] = merged.ETag
	}
	merged.body, err = json.Marshal(body)
	return &merged, err
}

func merge(body, patch map[string]any) map[string]any {
	if body == nil {
		body = map[string]any{}
	}
	for name, value := range patch {
		switch value := value.(type) {
		case nil:
			delete(body, name)
		case map[string]any:
			below, _ := body[name].(map[string]any)
			body[name] = merge(below, value)
		default:
			body[name] = value
		}
	}
	return body
}

// Unmarshal reads an answer into a struct, as a client would.
func Unmarshal(answer, into any) error {
	doc, err := Encode(answer)
	if err != nil {
		return err
	}
	return json.Unmarshal(doc.body, into)
}

// SetBody makes v the request's body.
func (r *Request) SetBody(v any) (err error) {
	r.body, err = json.Marshal(v)
	return err
}

// Has reports whether the request's body is an object with a property.
func (r *Request) Has(property string) bool {
	body, _ := r.readObject() // Decoding reports a body that is malformed.
	for _, m := range body {
		if m.Name == property {
			return true
		}
	}
	return false
}
