package odata

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"mime"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

const maxBodyBytes = 1 << 20

// Nullable is a property that a client may set to null.
type Nullable[T any] struct {
	Present bool
	Value   T // zero for null
}

// UnmarshalJSON notes that the property was given.
func (n *Nullable[T]) UnmarshalJSON(data []byte) error {
	n.Present = true
	return json.Unmarshal(data, &n.Value)
}

func (*Nullable[T]) takesNull() {}

func takesNull(t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[interface{ takesNull() }]())
}

// DecodeBody fills the struct that into points at from the request's body, or
// reports everything that is wrong with it. current returns the resource as a
// GET would, by which a PATCH tells read-only properties from unknown ones.
//
// Use pointers for what may be absent, and the tag `redfish:"required"` for
// what may not. Names are case-sensitive. Annotations that the struct does not
// ask for are ignored. In a POST, no body counts as {}, and null as absent
// unless the property is [Nullable].
func (r *Request) DecodeBody(into any, current func() (*Document, error)) error {
	if r.Lenient && reflect.TypeOf(into).Elem().NumField() == 0 {
		return nil // An action without parameters means the same whatever is sent.
	}
	body, err := r.readObject()
	if err != nil {
		return err
	}
	var readable map[string]any
	if r.Method == http.MethodPatch {
		if !slices.ContainsFunc(body, func(m Member) bool { return !isAnnotation(m.Name) }) {
			return NoOperation.With()
		}
		if doc, err := current(); err == nil {
			readable = doc.object()
		}
	}
	d := decoder{Request: r}
	d.object("", body, reflect.ValueOf(into).Elem(), readable)
	return d.problems.Err()
}

// ReadBody returns the body. It may be called more than once.
func (r *Request) ReadBody() (_ []byte, err error) {
	if r.body != nil {
		return r.body, nil
	}
	r.body, err = io.ReadAll(http.MaxBytesReader(r.Writer, r.Body, maxBodyBytes))
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return nil, PayloadTooLarge.With().Because("the limit is " + strconv.FormatInt(tooLarge.Limit, 10) + " bytes")
	} else if err != nil {
		return nil, MalformedJSON.With().Because("it was cut short: " + err.Error())
	}
	return r.body, nil
}

// BodyAtMost returns nil unless the body that was read, which describes what, is longer than limit.
func (r *Request) BodyAtMost(what string, limit int) *Problem {
	if len(r.body) <= limit {
		return nil
	}
	return PayloadTooLarge.With().Because(what + " holds at most " + strconv.Itoa(limit) + " bytes")
}

func (r *Request) readObject() ([]Member, error) {
	data, err := r.ReadBody()
	data = bytes.TrimPrefix(data, []byte("\ufeff")) // Editors on Windows start a file with it.
	if err != nil || len(bytes.TrimSpace(data)) == 0 {
		return nil, err
	}
	if header := r.Header.Get("Content-Type"); header != "" && !r.Lenient {
		if kind, _, _ := mime.ParseMediaType(header); kind != MediaJSON {
			return nil, HeaderInvalid.With("Content-Type: " + Shorten(header)).
				Because("send " + MediaJSON).WithStatus(http.StatusUnsupportedMediaType)
		}
	}
	if err := json.Unmarshal(data, new(json.RawMessage)); err != nil {
		return nil, MalformedJSON.With().Because(err.Error())
	}
	body, ok := Members(data)
	if !ok {
		return nil, UnrecognizedRequestBody.With()
	}
	return body, nil
}

// A Member is a property of a JSON object.
type Member struct {
	Name  string
	Value json.RawMessage
}

// Members splits valid JSON, and reports whether it was an object. A map would
// hide a property that is given twice.
func Members(data []byte) (members []Member, ok bool) {
	dec := json.NewDecoder(bytes.NewReader(data))
	start, _ := dec.Token()
	for ok = start == json.Delim('{'); ok && dec.More(); {
		var m Member
		name, _ := dec.Token()
		m.Name, _ = name.(string)
		ok = dec.Decode(&m.Value) == nil
		members = append(members, m)
	}
	return members, ok
}

func isAnnotation(name string) bool {
	return strings.Contains(name, "@odata.") || strings.Contains(name, "@Redfish.") || strings.Contains(name, "@Message.")
}

// decoder walks a body and a struct together. encoding/json stops at the first
// mistake, does not say where it was, and ignores case and duplicates.
type decoder struct {
	*Request
	problems Problems
}

func (d *decoder) object(prefix string, body []Member, into reflect.Value, current map[string]any) {
	fields := fieldsOf(into.Type())
	if d.Lenient {
		body = evident(body, fields)
		if len(body) == 0 && prefix == "" && d.Method == http.MethodPatch {
			d.problems.Add(NoOperation.With())
		}
	}
	// A write that sets no known property would do nothing, so it is still refused.
	lenient := d.Lenient && (d.action() != "" || slices.ContainsFunc(body, func(m Member) bool { return fields[m.Name].Type != nil }))
	seen := map[string]bool{}
	for _, m := range body {
		name := prefix + Shorten(m.Name)
		field, known := fields[m.Name]
		switch {
		case !known && (lenient || isAnnotation(m.Name)):
		case !known:
			_, readable := current[m.Name]
			d.problems.Add(d.unknown(name, readable))
		case seen[m.Name]:
			d.problems.Add(d.duplicate(name))
		case IsNull(m.Value) && d.Method == http.MethodPost && !takesNull(field.Type):
		default:
			seen[m.Name] = true
			d.value(name, m.Value, into.FieldByIndex(field.Index), current[m.Name])
		}
	}
	for _, field := range reflect.VisibleFields(into.Type()) {
		if name := jsonName(field); field.Tag.Get("redfish") == "required" && !seen[name] {
			d.problems.Add(d.Missing(prefix + name))
		}
	}
}

func (d *decoder) value(name string, data json.RawMessage, into reflect.Value, current any) {
	_, custom := reflect.TypeAssert[json.Unmarshaler](into.Addr())
	ok := true
	switch kind := into.Kind(); {
	case custom:
		ok = json.Unmarshal(data, into.Addr().Interface()) == nil
	case IsNull(data):
		ok = false
	case kind == reflect.Pointer:
		into.Set(reflect.New(into.Type().Elem()))
		d.value(name, data, into.Elem(), current)
	case kind == reflect.Struct:
		var body []Member
		if body, ok = Members(data); ok {
			now, _ := current.(map[string]any)
			d.object(name+"/", body, into, now)
		}
	case kind == reflect.Slice:
		var items []json.RawMessage
		ok = json.Unmarshal(data, &items) == nil
		into.Set(reflect.MakeSlice(into.Type(), len(items), len(items)))
		for i := 0; i < len(items) && len(d.problems) < maxProblems; i++ {
			d.value(name+"/"+strconv.Itoa(i), items[i], into.Index(i), nil)
		}
	default:
		ok = json.Unmarshal(data, into.Addr().Interface()) == nil
	}
	if !ok {
		d.problems.Add(d.WrongType(name, data))
	}
}

func (d *decoder) unknown(name string, readable bool) *Problem {
	switch {
	case d.action() != "":
		return ActionParameterUnknown.With(d.action(), name).At(name)
	case readable:
		return PropertyNotWritable.With(name).At(name)
	}
	return PropertyUnknown.With(name).At(name)
}

func (d *decoder) duplicate(name string) *Problem {
	if a := d.action(); a != "" {
		return ActionParameterDuplicate.With(a, name).At(name)
	}
	return PropertyDuplicate.With(name).At(name)
}

func fieldsOf(t reflect.Type) map[string]reflect.StructField {
	fields := map[string]reflect.StructField{}
	for _, f := range reflect.VisibleFields(t) {
		if f.IsExported() && !f.Anonymous {
			fields[jsonName(f)] = f
		}
	}
	return fields
}

// Writable is the annotation that tells clients what a PATCH can change.
type Writable struct {
	Names []string `json:"@Redfish.WriteableProperties"`
}

// WritableBy lists the properties of the type that a PATCH is decoded into.
func WritableBy[Patch any]() Writable {
	return Writable{slices.Sorted(maps.Keys(fieldsOf(reflect.TypeFor[Patch]())))}
}

func jsonName(f reflect.StructField) string {
	name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
	return cmp.Or(name, f.Name)
}
