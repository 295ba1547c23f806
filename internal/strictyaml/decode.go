// Package strictyaml decodes YAML into structs with JSON tags. Unlike the usual
// decoders it goes on after a mistake, and reports each with its path and line.
// A scalar that goes into a string keeps its spelling: the password 0123 does
// not turn into 83.
package strictyaml

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Decode fills the value that target points to from a node that [Parse] has
// returned, or one below it. Paths start with root.
func Decode(node *yaml.Node, root string, target any) (Lines, Problems) {
	d := decoder{lines: Lines{root: node.Line}}
	d.value(node, root, reflect.ValueOf(target).Elem())
	return d.lines, d.problems
}

// Unmarshal is [Decode] for the first document of a text.
func Unmarshal(text []byte, root string, target any) Problems {
	documents, err := Parse(string(text))
	if err != nil {
		return Problems{{Field: root, Text: err.Error()}}
	}
	if len(documents) == 0 {
		return nil
	}
	_, problems := Decode(documents[0], root, target)
	return problems
}

func resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.DocumentNode && len(n.Content) == 1 {
		n = n.Content[0]
	}
	return cmp.Or(n.Alias, n)
}

type decoder struct {
	lines    Lines
	problems Problems
}

func (d *decoder) fail(n *yaml.Node, path, value, format string, args ...any) {
	d.problems = append(d.problems, Problem{Line: n.Line, Field: path, Value: value, Text: fmt.Sprintf(format, args...)})
}

func (d *decoder) value(n *yaml.Node, path string, v reflect.Value) {
	if n = resolve(n); n.IsZero() || n.ShortTag() == "!!null" {
		return
	}
	switch target := v.Addr().Interface().(type) {
	case *yaml.Node:
		*target = *n
		return
	case json.Unmarshaler:
		d.custom(n, path, target)
		return
	case *[]byte:
		var err error
		if *target, err = base64.StdEncoding.DecodeString(n.Value); err != nil || n.Kind != yaml.ScalarNode {
			d.fail(n, path, "", "must be base64")
		}
		return
	}
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		d.value(n, path, v.Elem())
	case reflect.Struct:
		d.structure(n, path, v)
	case reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
		for _, e := range d.entries(n, path) {
			item := reflect.New(v.Type().Elem()).Elem()
			d.value(e.value, e.path, item)
			v.SetMapIndex(reflect.ValueOf(e.key.Value).Convert(v.Type().Key()), item)
		}
	case reflect.Slice:
		d.list(n, path, v)
	default:
		d.scalar(n, path, v)
	}
}

func (d *decoder) custom(n *yaml.Node, path string, target json.Unmarshaler) {
	var plain any
	var text []byte
	err := n.Decode(&plain)
	if err == nil {
		text, err = json.Marshal(plain)
	}
	if err == nil {
		err = target.UnmarshalJSON(text)
	}
	// A field that takes a number or a string may take a fraction as a string.
	if err != nil && (n.Kind != yaml.ScalarNode || target.UnmarshalJSON([]byte(strconv.Quote(n.Value))) != nil) {
		d.fail(n, path, n.Value, "%v", err)
	}
}

func (d *decoder) list(n *yaml.Node, path string, v reflect.Value) {
	if n.Kind != yaml.SequenceNode {
		d.fail(n, path, n.Value, "must be a list")
		return
	}
	v.Set(reflect.MakeSlice(v.Type(), len(n.Content), len(n.Content)))
	for i, item := range n.Content {
		itemPath := path + "[" + strconv.Itoa(i) + "]"
		d.lines[itemPath] = item.Line
		d.value(item, itemPath, v.Index(i))
	}
}

func (d *decoder) scalar(n *yaml.Node, path string, v reflect.Value) {
	if n.Kind != yaml.ScalarNode {
		d.fail(n, path, "", "must be a single value; quote it if it starts with a bracket")
		return
	}
	switch {
	case v.CanInt():
		number, err := strconv.ParseInt(n.Value, 10, v.Type().Bits())
		if err != nil {
			d.fail(n, path, n.Value, "must be a whole number")
			return
		}
		v.SetInt(number)
	case v.Kind() == reflect.Bool:
		switch strings.ToLower(n.Value) {
		case "true", "yes", "on":
			v.SetBool(true)
		case "false", "no", "off":
		default:
			d.fail(n, path, n.Value, "must be true or false")
		}
	default:
		v.SetString(n.Value)
	}
}

type entry struct {
	key, value *yaml.Node
	path       string
}

// entries lists a mapping's pairs, with those that it merges in by "<<".
func (d *decoder) entries(n *yaml.Node, path string) []entry {
	if n.Kind != yaml.MappingNode {
		// The value is left out: it may be a password in the wrong place.
		d.fail(n, path, "", "must be a mapping of keys to values")
		return nil
	}
	var own, merged []entry
	seen := map[string]bool{}
	for i := 0; i+1 < len(n.Content); i += 2 {
		e := entry{key: resolve(n.Content[i]), value: resolve(n.Content[i+1])}
		e.path = strings.TrimPrefix(path+"."+e.key.Value, ".")
		switch {
		case e.key.ShortTag() == "!!merge":
			merged = append(merged, d.merge(e.value, path)...)
		case seen[e.key.Value]:
			d.fail(e.key, e.path, "", "is given twice")
		default:
			seen[e.key.Value] = true
			own = append(own, e)
		}
	}
	for _, e := range merged {
		if !seen[e.key.Value] {
			seen[e.key.Value] = true
			own = append(own, e)
		}
	}
	for _, e := range own {
		d.lines[e.path] = e.key.Line
	}
	return own
}

func (d *decoder) merge(n *yaml.Node, path string) (all []entry) {
	if n.Kind != yaml.SequenceNode {
		return d.entries(n, path)
	}
	for _, item := range n.Content {
		all = append(all, d.entries(resolve(item), path)...)
	}
	return all
}

func (d *decoder) structure(n *yaml.Node, path string, v reflect.Value) {
	var names []string
	fields := map[string][]int{}
	for _, f := range reflect.VisibleFields(v.Type()) {
		name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		if name != "" && name != "-" && promoted(v.Type(), f) {
			names, fields[name] = append(names, name), f.Index
		}
	}
	for _, e := range d.entries(n, path) {
		if index, ok := fields[e.key.Value]; ok {
			d.value(e.value, e.path, v.FieldByIndex(index))
		} else {
			d.fail(e.key, e.path, "", "unknown field; %s", suggest(e.key.Value, names))
		}
	}
}

// promoted tells whether f is a field of t in JSON as well as in Go.
func promoted(t reflect.Type, f reflect.StructField) bool {
	name, _, _ := strings.Cut(t.Field(f.Index[0]).Tag.Get("json"), ",")
	return len(f.Index) == 1 || name == ""
}

func suggest(key string, names []string) string {
	loose := strings.NewReplacer("_", "", "-", "")
	for _, name := range names {
		if strings.EqualFold(loose.Replace(key), loose.Replace(name)) {
			return "did you mean " + name + "?"
		}
	}
	return "the fields here are " + strings.Join(names, ", ")
}
