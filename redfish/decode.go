package redfish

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

	"github.com/vino-bmc/vino-bmc/internal/textfile"
)

const maxBodyBytes = 1 << 20

// nullable is a property that a client may set to null.
type nullable[T any] struct {
	present bool
	value   T // zero for null
}

func (n *nullable[T]) UnmarshalJSON(data []byte) error {
	n.present = true
	return json.Unmarshal(data, &n.value)
}

func (*nullable[T]) takesNull() {}

func takesNull(t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[interface{ takesNull() }]())
}

// decode fills the struct that into points at from the request's body, or
// reports everything that is wrong with it.
//
// Use pointers for what may be absent, and the tag `redfish:"required"` for
// what may not. Names are case-sensitive. Annotations that the struct does not
// ask for are ignored. In a POST, no body counts as {}, and null as absent
// unless the property is [nullable].
func (s *Service) decode(r *request, into any) error {
	body, err := readObject(r)
	if err != nil {
		return err
	}
	d := decoder{request: r, lenient: s.opts.IgnoreExtraProperties && r.machine != nil}
	var current object
	if r.Method == http.MethodPatch {
		if !slices.ContainsFunc(body, func(m member) bool { return !isAnnotation(m.name) }) {
			return msgNoOperation.with()
		}
		// The resource as it reads tells read-only properties from unknown ones.
		if doc, err := s.current(r); err == nil {
			current, _ = parseObject(doc.body)
		}
	}
	d.object("", body, reflect.ValueOf(into).Elem(), current)
	return d.problems.err()
}

// readBody reads the body into r.body, once.
func (r *request) readBody() (err error) {
	if r.body != nil {
		return nil
	}
	r.body, err = io.ReadAll(http.MaxBytesReader(r.writer, r.Body, maxBodyBytes))
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return msgTooLarge.with().because("the limit is " + strconv.FormatInt(tooLarge.Limit, 10) + " bytes")
	} else if err != nil {
		return msgMalformedJSON.with().because("it was cut short: " + err.Error())
	}
	return nil
}

func readObject(r *request) (object, error) {
	if err := r.readBody(); err != nil {
		return nil, err
	}
	// Files from Windows come with a byte order mark, or as UTF-16.
	text, err := textfile.Read(bytes.NewReader(r.body), maxBodyBytes)
	if err != nil {
		return nil, msgMalformedJSON.with().because(err.Error())
	}
	data := []byte(text)
	if len(bytes.TrimSpace(data)) == 0 {
		return nil, nil
	}
	if header := r.Header.Get("Content-Type"); header != "" {
		if kind, _, _ := mime.ParseMediaType(header); kind != mediaJSON {
			return nil, msgHeaderInvalid.with("Content-Type: " + shorten(header)).
				because("send " + mediaJSON).withStatus(http.StatusUnsupportedMediaType)
		}
	}
	var valid json.RawMessage
	if err := json.Unmarshal(data, &valid); err != nil {
		return nil, msgMalformedJSON.with().because(err.Error())
	}
	body, ok := parseObject(valid)
	if !ok {
		return nil, msgUnrecognizedBody.with()
	}
	return body, nil
}

func isAnnotation(name string) bool {
	return strings.Contains(name, "@odata.") || strings.Contains(name, "@Redfish.") || strings.Contains(name, "@Message.")
}

// decoder walks a body and a struct together. encoding/json stops at the first
// mistake, does not say where it was, and ignores case and duplicates.
type decoder struct {
	*request
	lenient  bool
	problems problems
}

func (d *decoder) object(prefix string, body object, into reflect.Value, current object) {
	fields := fieldsOf(into.Type())
	// A write that is all extras would do nothing, so it is still refused.
	lenient := d.lenient && (d.action() != "" || slices.ContainsFunc(body, func(m member) bool { return fields[m.name].Type != nil }))
	seen := map[string]bool{}
	for _, m := range body {
		name := prefix + shorten(m.name)
		field, known := fields[m.name]
		switch {
		case !known && (lenient || isAnnotation(m.name)):
		case !known:
			d.problems.add(d.unknown(name, current.get(m.name) != nil))
		case seen[m.name]:
			d.problems.add(d.duplicate(name))
		case isNull(m.value) && d.Method == http.MethodPost && !takesNull(field.Type):
		default:
			seen[m.name] = true
			d.value(name, m.value, into.FieldByIndex(field.Index), current.get(m.name))
		}
	}
	for _, field := range reflect.VisibleFields(into.Type()) {
		if name := jsonName(field); field.Tag.Get("redfish") == "required" && !seen[name] {
			d.problems.add(d.missing(prefix + name))
		}
	}
}

func (d *decoder) value(name string, data json.RawMessage, into reflect.Value, current json.RawMessage) {
	_, custom := reflect.TypeAssert[json.Unmarshaler](into.Addr())
	ok := true
	switch kind := into.Kind(); {
	case custom:
		ok = json.Unmarshal(data, into.Addr().Interface()) == nil
	case isNull(data):
		ok = false
	case kind == reflect.Pointer:
		into.Set(reflect.New(into.Type().Elem()))
		d.value(name, data, into.Elem(), current)
	case kind == reflect.Struct:
		var body object
		if body, ok = parseObject(data); ok {
			now, _ := parseObject(current)
			d.object(name+"/", body, into, now)
		}
	case kind == reflect.Slice:
		var items []json.RawMessage
		items, ok = parseArray(data)
		into.Set(reflect.MakeSlice(into.Type(), len(items), len(items)))
		for i := 0; i < len(items) && len(d.problems) < maxProblems; i++ {
			d.value(name+"/"+strconv.Itoa(i), items[i], into.Index(i), nil)
		}
	default:
		ok = json.Unmarshal(data, into.Addr().Interface()) == nil
	}
	if !ok {
		d.problems.add(d.wrongType(name, data))
	}
}

func (d *decoder) unknown(name string, readable bool) *problem {
	switch {
	case d.action() != "":
		return msgParameterUnknown.with(d.action(), name).at(name)
	case readable:
		return msgPropertyReadOnly.with(name).at(name)
	}
	return msgPropertyUnknown.with(name).at(name)
}

func (d *decoder) duplicate(name string) *problem {
	if a := d.action(); a != "" {
		return msgParameterDuplicate.with(a, name).at(name)
	}
	return msgPropertyDuplicate.with(name).at(name)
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

// writable is the annotation that tells clients what a PATCH can change.
type writable struct {
	Names []string `json:"@Redfish.WriteableProperties"`
}

// writableBy lists the properties of the type that a PATCH is decoded into.
func writableBy[Patch any]() writable {
	return writable{slices.Sorted(maps.Keys(fieldsOf(reflect.TypeFor[Patch]())))}
}

func jsonName(f reflect.StructField) string {
	name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
	return cmp.Or(name, f.Name)
}

// valueOr returns the value of an optional property.
func valueOr[T any](p *T, absent T) T {
	if p == nil {
		return absent
	}
	return *p
}
