package sushy

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/vino-bmc/vino-bmc/internal/textfile"
)

const (
	prefix             = "SUSHY_EMULATOR_"
	notificationPrefix = "EXTERNAL_NOTIFICATION_"
	maxFileBytes       = 8 << 20
)

// settings holds the last value given for each key. Reading a value of the
// wrong type gives a zero and records the first such error.
type settings struct {
	values   map[string]literal
	used     map[string]bool
	err      error
	warnings []string
}

func newSettings() *settings {
	return &settings{values: map[string]literal{}, used: map[string]bool{}}
}

func (s *settings) readFile(path string) error {
	text, err := textfile.ReadFile(path, maxFileBytes)
	if err != nil {
		return fmt.Errorf("configuration file: %w", err)
	}
	assignments, err := pythonFile(path).parse(text)
	for _, a := range assignments {
		s.values[a.name] = a.value
	}
	if len(assignments) == 0 {
		s.warnings = append(s.warnings, path+" sets nothing")
	}
	return err
}

// key returns the setting with sushy-emulator's prefix and this name.
func (s *settings) key(name string) setting { return s.bareKey(prefix + name) }

func (s *settings) bareKey(name string) setting {
	s.used[name] = true
	return setting{s.values[name], name, s}
}

// warnOfUnused points out keys that look like ours, and so may be misspelt.
func (s *settings) warnOfUnused() {
	for _, name := range slices.Sorted(maps.Keys(s.values)) {
		v := setting{s.values[name], name, s}
		switch upper := strings.ToUpper(name); {
		case s.used[name], strings.HasPrefix(name, prefix+"OS_"): // Those are for OpenStack.
		case s.used[upper]:
			v.warn("has no effect, since keys are in upper case")
		case strings.HasPrefix(upper, prefix):
			v.warn("has no effect")
		}
	}
}

// A setting is a key's value, or a part of it. An absent one reads as None.
type setting struct {
	literal
	name string
	all  *settings
}

func (v setting) describe(format string, args ...any) string {
	return fmt.Sprintf("%s: %s %s", v.origin, v.name, fmt.Sprintf(format, args...))
}

func (v setting) fail(format string, args ...any) {
	if v.all.err == nil {
		v.all.err = errors.New(v.describe(format, args...))
	}
}

func (v setting) warn(format string, args ...any) {
	v.all.warnings = append(v.all.warnings, v.describe(format, args...))
}

func (v setting) none() bool { return v.data == nil }

// as returns the value if it is a T, and a zero if it is None.
func as[T any](v setting, want string) T {
	data, ok := v.data.(T)
	if !ok && !v.none() {
		v.fail("must be %s", want)
	}
	return data
}

// text takes False for unset too, as "if value:" does.
func (v setting) text() string {
	if v.data == false {
		return ""
	}
	return as[string](v, "a string")
}

// label is text that may be written as a number, such as an id.
func (v setting) label() string {
	if n, ok := v.data.(int64); ok {
		return strconv.FormatInt(n, 10)
	}
	return v.text()
}

// oneOf returns the choice that the value spells, or "" for none.
func (v setting) oneOf(choices ...string) string {
	text := v.label()
	for _, choice := range choices {
		if strings.EqualFold(text, choice) {
			return choice
		}
	}
	if text != "" {
		v.fail("is %q, which is not one of %s", text, strings.Join(choices, ", "))
	}
	return ""
}

// truth follows Python, for which only the empty string is false.
func (v setting) truth() bool {
	switch data := v.data.(type) {
	case int64:
		return data != 0
	case string:
		if slices.Contains([]string{"false", "no", "off", "0", "none"}, strings.ToLower(data)) {
			v.warn("is the string %q, which counts as True; write False without quotes to turn it off", data)
		}
		return data != ""
	default:
		return as[bool](v, "True or False")
	}
}

// count takes a whole number up to most, quoted or not.
func (v setting) count(most int64) int64 {
	n, ok := v.data.(int64)
	switch data := v.data.(type) {
	case nil:
		return 0
	case string:
		parsed, err := strconv.ParseInt(strings.TrimSpace(data), 10, 64)
		n, ok = parsed, err == nil
	case float64:
		n, ok = int64(data), data == math.Trunc(data) && math.Abs(data) < math.MaxInt64
	}
	if !ok || n < 0 || n > most {
		v.fail("must be a whole number from 0 to %d", most)
		return 0
	}
	return n
}

func (v setting) number() float64 {
	if n, ok := v.data.(int64); ok {
		return float64(n)
	}
	return as[float64](v, "a number")
}

// uuid returns a UUID as libvirt writes it.
func (v setting) uuid() string {
	id, err := uuid.Parse(v.text())
	if err != nil {
		v.fail("is %q, which is not a UUID", v.text())
	}
	return id.String()
}

func (v setting) items() []setting {
	var items []setting
	for i, item := range as[list](v, "a list") {
		items = append(items, setting{item, fmt.Sprintf("%s[%d]", v.name, i), v.all})
	}
	return items
}

func (v setting) entries() iter.Seq2[setting, setting] {
	return func(yield func(key, value setting) bool) {
		for _, e := range as[dict](v, "a dict") {
			key := setting{e.key, "a key of " + v.name, v.all}
			if !yield(key, setting{e.value, fmt.Sprintf("%s[%v]", v.name, e.key.plain()), v.all}) {
				return
			}
		}
	}
}

// field returns a member of a dict.
func (v setting) field(name string) setting {
	field := setting{literal{origin: v.origin}, v.name + "[" + name + "]", v.all}
	for _, e := range as[dict](v, "a dict") {
		if e.key.data == name {
			field.literal = e.value
		}
	}
	return field
}

func (v setting) required(name string) setting {
	field := v.field(name)
	if field.none() || field.data == "" {
		v.fail("lacks %q", name)
	}
	return field
}

// textOr is text with a default.
func (v setting) textOr(otherwise string) string { return cmp.Or(v.text(), otherwise) }
