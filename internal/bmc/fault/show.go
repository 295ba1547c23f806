package fault

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
)

// properties are values for a JSON object's properties.
type properties map[string]any

func (p *properties) UnmarshalJSON(data []byte) error {
	if len(data) > maxText || json.Unmarshal(data, (*map[string]any)(p)) != nil {
		return fmt.Errorf("must be properties with their values, such as {Inserted: true}, of at most %d bytes", maxText)
	}
	return nil
}

// replaceIn changes only those that the object has, so a rule for many paths adds none.
func (p properties) replaceIn(object map[string]any) {
	for name, value := range p {
		old, has := object[name]
		inner, _ := old.(map[string]any)
		if more, nested := value.(map[string]any); nested && inner != nil {
			properties(more).replaceIn(inner)
		} else if has {
			object[name] = value
		}
	}
}

// showWriter replaces properties in a JSON answer, which the service writes in one piece.
type showWriter struct {
	http.ResponseWriter
	show properties
}

// Unwrap lets an event stream flush.
func (w showWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w showWriter) WriteHeader(status int) {
	w.Header().Del("Content-Length")
	w.Header().Del("ETag") // With it, a cache would keep the false values.
	w.ResponseWriter.WriteHeader(status)
}

func (w showWriter) Write(body []byte) (int, error) {
	var object map[string]any
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.UseNumber()
	if !strings.HasPrefix(w.Header().Get("Content-Type"), "application/json") || decoder.Decode(&object) != nil {
		return w.ResponseWriter.Write(body)
	}
	w.show.replaceIn(object)
	return len(body), json.NewEncoder(w.ResponseWriter).Encode(object)
}
