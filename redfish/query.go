package redfish

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// maxExpandedPage is how many members of a collection one answer expands.
// The rest follow through Members@odata.nextLink.
const maxExpandedPage = 1000

// query holds the parameters that shape the answer to a read.
type query struct {
	values   url.Values
	only     bool
	paged    bool
	skip     int
	top      int // -1 for all
	expand   expansion
	selected selection
}

var expandSyntax = regexp.MustCompile(`^([.*~])(?:\(\$levels=(\d+)\))?$`)

// parseQuery returns nil when no parameter concerns the service.
func parseQuery(raw string) (*query, error) {
	if raw == "" {
		return nil, nil
	}
	// ParseQuery would drop a parameter with a semicolon instead of refusing it.
	values, _ := url.ParseQuery(strings.ReplaceAll(raw, ";", "%3B"))
	maps.DeleteFunc(values, func(name string, _ []string) bool {
		return name != "only" && !strings.HasPrefix(name, "$")
	})
	if len(values) == 0 {
		return nil, nil
	}
	q := &query{values: values, top: -1}
	var bad problems
	for _, name := range slices.Sorted(maps.Keys(values)) {
		bad.add(q.set(name, values.Get(name)))
		if len(values[name]) > 1 {
			bad.add(msgQueryCombination.with().because(shorten(name) + " is given more than once"))
		}
	}
	if q.only && len(values) > 1 {
		bad.add(msgQueryCombination.with().because("use 'only' alone"))
	}
	return q, bad.err()
}

func (q *query) set(name, value string) *problem {
	malformed := msgQueryFormat.with(shorten(value), name)
	switch name {
	case "only":
		if q.only = true; value != "" {
			return malformed.because("it takes no value")
		}
	case "$top", "$skip":
		n, err := strconv.Atoi(value)
		if err != nil {
			return malformed.because("give a whole number")
		} else if n < 0 {
			return msgQueryRange.with(value, name, "0 or more")
		}
		if q.paged = true; name == "$top" {
			q.top = n
		} else {
			q.skip = n
		}
	case "$expand":
		match := expandSyntax.FindStringSubmatch(value)
		if match == nil {
			return malformed.because("give '.', '~' or '*', and optionally ($levels=N)")
		}
		q.expand = expansion{levels: 1, links: match[1] != ".", others: match[1] != "~"}
		if match[2] != "" {
			q.expand.levels, _ = strconv.Atoi(match[2]) // too large a number is out of range below
		}
		if q.expand.levels < 1 || q.expand.levels > maxExpandLevels {
			return msgQueryRange.with(shorten(match[2]), "$levels", fmt.Sprintf("1 to %d", maxExpandLevels))
		}
	case "$select":
		var ok bool
		if q.selected, ok = parseSelection(value); !ok {
			return malformed.because("give property paths, separated by commas")
		}
	default:
		return msgQueryUnsupported.with(shorten(name))
	}
	return nil
}

// shape applies a query to a handler's answer, in the standard's order:
// only, $skip, $top, $expand, $select.
func (s *Service) shape(r *request, q *query, answer any) (any, error) {
	switch answer.(type) {
	case *reply, streamed:
		return answer, nil
	}
	doc, err := encode(answer)
	if err != nil {
		return nil, err
	}
	body, isJSON := parseObject(doc.body)
	members, isCollection := parseArray(body.get("Members"))
	switch {
	case !isJSON, !isCollection && (q.only || q.paged):
		return nil, msgQueryResource.with()
	case q.only && len(members) == 1:
		only, _ := parseObject(members[0])
		return s.fetch(r, plainText(only.get("@odata.id")))
	case isCollection:
		body = q.page(body, members)
	}
	data := body.encode()
	etag := doc.etag // that of a part will do for If-Match
	if q.expand.levels > 0 {
		x := expander{service: s, request: r, expansion: q.expand, budget: maxExpandedResources}
		if data, err = x.expand(data, q.expand.levels, false); err != nil {
			return nil, err
		}
		etag = etagOf(data)
	}
	if q.selected != nil {
		data = q.selected.apply(data)
	}
	shaped := newDocument(mediaJSON, data, etag)
	shaped.describedBy = doc.describedBy
	return shaped, nil
}

// page cuts a collection's members, and links to the next page if any remain.
func (q *query) page(body object, members []json.RawMessage) object {
	skip := min(q.skip, len(members))
	size := len(members) - skip
	if q.top >= 0 {
		size = min(size, q.top)
	}
	if q.expand.levels > 0 {
		size = min(size, maxExpandedPage)
	}
	body[body.index("Members")].value = encodeArray(members[skip : skip+size])
	if size == 0 || skip+size == len(members) {
		return body
	}
	next := maps.Clone(q.values)
	next.Set("$skip", strconv.Itoa(skip+size))
	uri := plainText(body.get("@odata.id")) + "?" + queryUnescaper.Replace(next.Encode())
	return append(body, member{"Members@odata.nextLink", encodeString(uri)})
}

// queryUnescaper restores the characters that Redfish queries are written in.
var queryUnescaper = strings.NewReplacer("%24", "$", "%28", "(", "%29", ")", "%2A", "*", "%2C", ",", "%2F", "/", "%3D", "=")

// selection is the tree of a $select. A nil subtree keeps the whole property.
type selection map[string]selection

var selectSyntax = regexp.MustCompile(`^[\w@#.]+(/[\w@#.]+){0,15}$`)

func parseSelection(list string) (selection, bool) {
	root := selection{}
	for path := range strings.SplitSeq(list, ",") {
		if path = strings.TrimSpace(path); path == "*" {
			return nil, true
		} else if !selectSyntax.MatchString(path) {
			return nil, false
		}
		root.add(path)
	}
	return root, true
}

func (sel selection) add(path string) {
	name, rest, nested := strings.Cut(path, "/")
	sub, seen := sel[name]
	switch {
	case !nested:
		sel[name] = nil
	case !seen:
		sel[name] = selection{}
		sel[name].add(rest)
	case sub != nil:
		sub.add(rest)
	}
}

// apply keeps the selected properties, their annotations, and what identifies
// the resource. On a collection it selects from the members.
func (sel selection) apply(data json.RawMessage) json.RawMessage {
	if items, ok := parseArray(data); ok {
		for i, item := range items {
			items[i] = sel.apply(item)
		}
		return encodeArray(items)
	}
	body, ok := parseObject(data)
	if !ok {
		return data
	}
	var kept object
	for _, m := range body {
		property, _, annotates := strings.Cut(m.name, "@")
		sub, selected := sel[m.name]
		if !selected {
			sub, selected = sel[property]
		}
		if !selected && property == "Members" {
			sub, selected = sel, true
		}
		if selected && sub != nil && !annotates {
			m.value = sub.apply(m.value)
		}
		if selected || strings.HasPrefix(m.name, "@odata.") {
			kept = append(kept, m)
		}
	}
	return kept.encode()
}
