package odata

import (
	"encoding/json"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// evident rewrites an object as its sender meant it. Of a property given twice
// the last counts, one that a template left blank is absent, and a value gets
// the type of its field.
func evident(body []Member, fields map[string]reflect.StructField) (meant []Member) {
	seen := map[string]bool{}
	for _, m := range slices.Backward(body) {
		field, known := fields[m.Name]
		blank := IsNull(m.Value) || string(m.Value) == `""`
		if !seen[m.Name] && (!known || !blank || takesNull(field.Type)) {
			meant = append(meant, Member{m.Name, Retype(m.Value, field.Type)})
		}
		seen[m.Name] = true
	}
	slices.Reverse(meant)
	return meant
}

// truth has the words that YAML, Python and shell scripts use for booleans.
var truth = map[string]string{
	"true": "true", "yes": "true", "on": "true", "1": "true",
	"false": "false", "no": "false", "off": "false", "0": "false",
}

// Retype gives a boolean, a number or text the JSON type of a Go type, if it reads as one.
func Retype(value json.RawMessage, to reflect.Type) json.RawMessage {
	if to == nil || IsNull(value) || value[0] == '{' || value[0] == '[' {
		return value
	}
	text := strings.TrimSpace(PlainText(value))
	switch kind := to.Kind(); {
	case kind == reflect.Pointer:
		return Retype(value, to.Elem())
	case takesNull(to):
		inner, _ := to.FieldByName("Value")
		return Retype(value, inner.Type)
	case kind == reflect.Bool && truth[strings.ToLower(text)] != "":
		return json.RawMessage(truth[strings.ToLower(text)])
	case kind == reflect.Int, kind == reflect.Int64:
		if n, err := strconv.ParseInt(strings.TrimSuffix(text, ".0"), 10, 64); err == nil {
			return strconv.AppendInt(nil, n, 10)
		}
	case kind == reflect.String && value[0] != '"':
		return json.RawMessage(strconv.Quote(text))
	}
	return value
}

// choose returns the choice that a word stands for, or else the word.
func (r *Request) choose(name, word string, choices []string) string {
	means := func(other string) bool {
		return word == other || r.Lenient && strings.EqualFold(strings.TrimSpace(word), other)
	}
	if i := slices.IndexFunc(choices, means); i >= 0 {
		return choices[i]
	}
	for synonym, choice := range r.Synonyms[name] {
		if means(synonym) {
			return choice
		}
	}
	return word
}
