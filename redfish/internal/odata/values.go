package odata

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// The methods below describe a bad value in the body. Redfish has one set of
// messages for properties and another for the parameters of actions.

// Missing is for a required value that is absent.
func (r *Request) Missing(name string) *Problem {
	if a := r.action(); a != "" {
		return ActionParameterMissing.With(a, name).At(name)
	}
	return PropertyMissing.With(name).At(name)
}

// WrongType does not repeat an object or an array, which may hold a secret.
func (r *Request) WrongType(name string, data json.RawMessage) *Problem {
	value := PlainText(data)
	if len(data) > 2 && (data[0] == '{' || data[0] == '[') {
		value = string(data[:1]) + "..." + string(data[len(data)-1:])
	}
	return r.BadValue(PropertyValueTypeError, ActionParameterValueTypeError, name, value)
}

// BadFormat is for a value of the right type and the wrong form.
func (r *Request) BadFormat(name, value string) *Problem {
	return r.BadValue(PropertyValueFormatError, ActionParameterValueFormatError, name, value)
}

// OutOfRange is for a well-formed value that cannot be taken.
func (r *Request) OutOfRange(name, value string) *Problem {
	return r.BadValue(PropertyValueOutOfRange, ActionParameterValueOutOfRange, name, value)
}

// OneOf returns nil if the value is absent or among the choices. It replaces
// a synonym, or a lenient request's spelling, by the choice.
func (r *Request) OneOf(name string, value *string, choices ...string) *Problem {
	if value == nil {
		return nil
	}
	if choice := r.choose(name, *value, choices); slices.Contains(choices, choice) {
		*value = choice
		return nil
	}
	return r.BadValue(PropertyValueNotInList, ActionParameterValueNotInList, name, *value).
		Because("use one of " + strings.Join(choices, ", "))
}

// BadValue chooses between the two kinds of message, and hides secrets.
func (r *Request) BadValue(property, parameter *MessageKind, name, value string) *Problem {
	const hidden = "(hidden)"
	if lower := strings.ToLower(name); strings.Contains(lower, "password") || strings.Contains(lower, "httpheaders") || lower == "certificatestring" {
		value = hidden
	}
	p := property.With(Shorten(value), name)
	if a := r.action(); a != "" {
		p = parameter.With(Shorten(value), name, a)
	}
	p.Messages[0].Message = strings.Replace(p.Messages[0].Message, "'"+hidden+"'", "The value", 1)
	return p.At(name)
}

// Between returns nil if the value is absent or within the bounds.
func (r *Request) Between(name string, value *int, least, most int) *Problem {
	if value == nil || least <= *value && *value <= most {
		return nil
	}
	return r.OutOfRange(name, strconv.Itoa(*value)).Because("it takes " + strconv.Itoa(least) + " to " + strconv.Itoa(most))
}

// AtMost returns nil unless the value is longer than limit.
func AtMost(name, value string, limit int) *Problem {
	if len(value) <= limit {
		return nil
	}
	return StringValueTooLong.With(Shorten(value), strconv.Itoa(limit)).At(name)
}

// CheckText accepts one short line of text, which a domain's metadata can hold.
func (r *Request) CheckText(name, value string, maxLength int) *Problem {
	if len([]rune(value)) > maxLength {
		return r.OutOfRange(name, value).Because(fmt.Sprintf("it holds at most %d characters", maxLength))
	}
	if strings.ContainsFunc(value, func(c rune) bool { return !unicode.IsGraphic(c) }) {
		return r.BadFormat(name, value).Because("it must be printable text on one line")
	}
	return nil
}

// PatchList applies a PATCH to a list of strings by Redfish's rules: null
// removes an element, {} keeps it, and a shorter list drops the rest.
func (r *Request) PatchList(name string, current []string, patch []json.RawMessage, limit int) ([]string, *Problem) {
	list := []string{}
	for i, item := range patch {
		var value string
		switch o, isObject := Members(item); {
		case IsNull(item):
		case isObject && len(o) == 0:
			if i < len(current) {
				list = append(list, current[i])
			}
		case json.Unmarshal(item, &value) == nil:
			list = append(list, value)
		default:
			return nil, r.WrongType(name, item)
		}
		if len(list) > limit {
			return nil, ArraySizeTooLong.With(name, strconv.Itoa(limit)).At(name)
		}
	}
	return list, nil
}

// PlainText shows a JSON value in a message: a string loses its quotes.
func PlainText(value json.RawMessage) string {
	var s string
	if IsNull(value) || json.Unmarshal(value, &s) != nil {
		return string(value)
	}
	return s
}

// IsNull reports whether a JSON value is null.
func IsNull(value json.RawMessage) bool { return string(value) == "null" }
