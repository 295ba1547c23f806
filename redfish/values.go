package redfish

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

func (r *request) missing(name string) *problem {
	if a := r.action(); a != "" {
		return msgParameterMissing.with(a, name).at(name)
	}
	return msgPropertyMissing.with(name).at(name)
}

// wrongType does not repeat an object or an array, which may hold a secret.
func (r *request) wrongType(name string, data json.RawMessage) *problem {
	value := plainText(data)
	if len(data) > 2 && (data[0] == '{' || data[0] == '[') {
		value = string(data[:1]) + "..." + string(data[len(data)-1:])
	}
	return r.badValue(msgPropertyType, msgParameterType, name, value)
}

func (r *request) badFormat(name, value string) *problem {
	return r.badValue(msgPropertyFormat, msgParameterFormat, name, value)
}

func (r *request) outOfRange(name, value string) *problem {
	return r.badValue(msgPropertyRange, msgParameterRange, name, value)
}

// oneOf returns nil if the value is absent or among the choices.
func (r *request) oneOf(name string, value *string, choices ...string) *problem {
	if value == nil || slices.Contains(choices, *value) {
		return nil
	}
	return r.badValue(msgPropertyNotInList, msgParameterNotInList, name, *value).
		because("use one of " + strings.Join(choices, ", "))
}

func (r *request) badValue(property, parameter *messageKind, name, value string) *problem {
	if lower := strings.ToLower(name); strings.Contains(lower, "password") || strings.Contains(lower, "httpheaders") || lower == "certificatestring" {
		value = "(hidden)"
	}
	if a := r.action(); a != "" {
		return parameter.with(shorten(value), name, a).at(name)
	}
	return property.with(shorten(value), name).at(name)
}

// between returns nil if the value is absent or within the bounds.
func (r *request) between(name string, value *int, least, most int) *problem {
	if value == nil || least <= *value && *value <= most {
		return nil
	}
	return r.outOfRange(name, strconv.Itoa(*value)).because("it takes " + strconv.Itoa(least) + " to " + strconv.Itoa(most))
}

// atMost returns nil unless the value is longer than limit.
func atMost(name, value string, limit int) *problem {
	if len(value) <= limit {
		return nil
	}
	return msgStringTooLong.with(shorten(value), strconv.Itoa(limit)).at(name)
}

const maxTextLength = 255

// checkText accepts one short line of text, which a domain's metadata can hold.
func (r *request) checkText(name, value string, maxLength int) *problem {
	if len([]rune(value)) > maxLength {
		return r.outOfRange(name, value).because(fmt.Sprintf("it holds at most %d characters", maxLength))
	}
	if strings.ContainsFunc(value, func(c rune) bool { return !unicode.IsGraphic(c) }) {
		return r.badFormat(name, value).because("it must be printable text on one line")
	}
	return nil
}

// patchList applies a PATCH to a list of strings by Redfish's rules: null
// removes an element, {} keeps it, and a shorter list drops the rest.
func (r *request) patchList(name string, current []string, patch []json.RawMessage, limit int) ([]string, *problem) {
	list := []string{}
	for i, item := range patch {
		var value string
		switch o, isObject := parseObject(item); {
		case isNull(item):
		case isObject && len(o) == 0:
			if i < len(current) {
				list = append(list, current[i])
			}
		case json.Unmarshal(item, &value) == nil:
			list = append(list, value)
		default:
			return nil, r.wrongType(name, item)
		}
		if len(list) > limit {
			return nil, msgArrayTooLong.with(name, strconv.Itoa(limit)).at(name)
		}
	}
	return list, nil
}
