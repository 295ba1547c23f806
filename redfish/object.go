package redfish

import (
	"bytes"
	"encoding/json"
	"slices"
)

// object is a JSON object that keeps the order and the duplicates of its
// members, and leaves their values unparsed.
type object []member

type member struct {
	name  string
	value json.RawMessage
}

// parseObject splits valid JSON, and reports whether it was an object.
func parseObject(data []byte) (object, bool) {
	dec := json.NewDecoder(bytes.NewReader(data))
	if t, _ := dec.Token(); t != json.Delim('{') {
		return nil, false
	}
	var o object
	for dec.More() {
		t, _ := dec.Token()
		name, ok := t.(string)
		m := member{name: name}
		if !ok || dec.Decode(&m.value) != nil {
			return nil, false
		}
		o = append(o, m)
	}
	return o, true
}

// parseArray splits valid JSON, and reports whether it was an array.
func parseArray(data []byte) ([]json.RawMessage, bool) {
	var items []json.RawMessage
	ok := bytes.HasPrefix(data, []byte("[")) && json.Unmarshal(data, &items) == nil
	return items, ok
}

func (o object) index(name string) int {
	return slices.IndexFunc(o, func(m member) bool { return m.name == name })
}

// get returns a member's value, or nil.
func (o object) get(name string) json.RawMessage {
	if i := o.index(name); i >= 0 {
		return o[i].value
	}
	return nil
}

func (o object) encode() json.RawMessage {
	out := []byte{'{'}
	for i, m := range o {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(append(append(out, encodeString(m.name)...), ':'), m.value...)
	}
	return append(out, '}')
}

func encodeArray(items []json.RawMessage) json.RawMessage {
	out := []byte{'['}
	for i, item := range items {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(out, item...)
	}
	return append(out, ']')
}

func encodeString(s string) json.RawMessage {
	data, _ := json.Marshal(s) // cannot fail for a string
	return data
}

// plainText shows a JSON value in a message: a string loses its quotes.
func plainText(value json.RawMessage) string {
	var s string
	if isNull(value) || json.Unmarshal(value, &s) != nil {
		return string(value)
	}
	return s
}

func isNull(value json.RawMessage) bool { return string(value) == "null" }
