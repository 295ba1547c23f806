package odata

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

// Query holds the parameters that shape the answer to a read.
type Query struct {
	values   url.Values
	only     bool
	paged    bool
	skip     int
	top      int // -1 for all
	expand   expansion
	selected selection
}

var expandSyntax = regexp.MustCompile(`^([.*~])(?:\(\$levels=(\d+)\))?$`)

// ParseQuery returns nil when no parameter concerns the service.
func ParseQuery(raw string) (*Query, error) {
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
	q := &Query{values: values, top: -1}
	var bad Problems
	for _, name := range slices.Sorted(maps.Keys(values)) {
		bad.Add(q.set(name, values.Get(name)))
		if len(values[name]) > 1 {
			bad.Add(QueryCombinationInvalid.With().Because(Shorten(name) + " is given more than once"))
		}
	}
	if q.only && len(values) > 1 {
		bad.Add(QueryCombinationInvalid.With().Because("use 'only' alone"))
	}
	return q, bad.Err()
}

func (q *Query) set(name, value string) *Problem {
	malformed := QueryParameterValueFormatError.With(Shorten(value), name)
	switch name {
	case "only":
		if q.only = true; value != "" {
			return malformed.Because("it takes no value")
		}
	case "$top", "$skip":
		n, err := strconv.Atoi(value)
		if err != nil {
			return malformed.Because("give a whole number")
		} else if n < 0 {
			return QueryParameterOutOfRange.With(value, name, "0 or more")
		}
		if q.paged = true; name == "$top" {
			q.top = n
		} else {
			q.skip = n
		}
	case "$expand":
		match := expandSyntax.FindStringSubmatch(value)
		if match == nil {
			return malformed.Because("give '.', '~' or '*', and optionally ($levels=N)")
		}
		q.expand = expansion{levels: 1, links: match[1] != ".", others: match[1] != "~"}
		if match[2] != "" {
			q.expand.levels, _ = strconv.Atoi(match[2]) // too large a number is out of range below
		}
		if q.expand.levels < 1 || q.expand.levels > MaxExpandLevels {
			return QueryParameterOutOfRange.With(Shorten(match[2]), "$levels", fmt.Sprintf("1 to %d", MaxExpandLevels))
		}
	case "$select":
		var ok bool
		if q.selected, ok = parseSelection(value); !ok {
			return malformed.Because("give property paths, separated by commas")
		}
	default:
		return QueryParameterUnsupported.With(Shorten(name))
	}
	return nil
}

// Expands reports whether the query shows other resources. A nil one does not.
func (q *Query) Expands() bool { return q != nil && q.expand.levels > 0 }

// Fetch reads another resource for a query. It returns nil for one that is to stay a link.
type Fetch func(uri string) (*Document, error)

// Apply shapes a handler's answer, in the standard's order: only, $skip, $top,
// $expand, $select. It reads the member of only with get, and links with expand.
func (q *Query) Apply(answer any, get, expand Fetch) (any, error) {
	switch answer.(type) {
	case *Reply, Streamed:
		return answer, nil
	}
	doc, err := Encode(answer)
	if err != nil {
		return nil, err
	}
	body := doc.object()
	members, isCollection := body["Members"].([]any)
	switch {
	case body == nil, !isCollection && (q.only || q.paged):
		return nil, QueryNotSupportedOnResource.With()
	case q.only && len(members) == 1:
		return get(uriOf(members[0]))
	case isCollection:
		q.page(body, members)
	}
	shaped := *doc // The ETag of the whole will do for If-Match on a part.
	if q.Expands() {
		x := expander{fetch: expand, expansion: q.expand, budget: maxExpandedResources}
		if _, err := x.expand(body, q.expand.levels, false); err != nil {
			return nil, err
		}
	}
	if q.selected != nil {
		q.selected.apply(body)
	}
	if shaped.body, err = json.Marshal(body); q.Expands() {
		shaped.ETag = ETagOf(shaped.body)
	}
	return &shaped, err
}

// page cuts a collection's members, and links to the next page if any remain.
func (q *Query) page(body map[string]any, members []any) {
	skip := min(q.skip, len(members))
	size := len(members) - skip
	if q.top >= 0 {
		size = min(size, q.top)
	}
	if q.Expands() {
		size = min(size, maxExpandedPage)
	}
	body["Members"] = members[skip : skip+size]
	if size > 0 && skip+size < len(members) {
		next := maps.Clone(q.values)
		next.Set("$skip", strconv.Itoa(skip+size))
		body["Members@odata.nextLink"] = uriOf(body) + "?" + queryUnescaper.Replace(next.Encode())
	}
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
func (sel selection) apply(value any) {
	items, _ := value.([]any)
	for _, item := range items {
		sel.apply(item)
	}
	body, _ := value.(map[string]any)
	for name, member := range body {
		property, _, annotates := strings.Cut(name, "@")
		sub, selected := sel[name]
		if !selected {
			sub, selected = sel[property]
		}
		if !selected && property == "Members" {
			sub, selected = sel, true
		}
		if selected && sub != nil && !annotates {
			sub.apply(member)
		}
		if !selected && !strings.HasPrefix(name, "@odata.") {
			delete(body, name)
		}
	}
}
