package odata

import "fmt"

// MaxExpandLevels is how deep $expand goes.
const MaxExpandLevels = 3

const maxExpandedResources = 2000

// expansion is a parsed $expand.
type expansion struct {
	levels int
	links  bool // expand references under Links
	others bool // expand the rest
}

// expander replaces references with the resources that they name.
type expander struct {
	expansion
	fetch  Fetch
	budget int
}

// expand returns what replaces a JSON value. It changes objects and arrays in place.
func (x *expander) expand(value any, levels int, inLinks bool) (_ any, err error) {
	items, _ := value.([]any)
	for i, item := range items {
		if items[i], err = x.expand(item, levels, inLinks); err != nil {
			return nil, err
		}
	}
	body, _ := value.(map[string]any)
	if len(body) == 1 && uriOf(body) != "" && (inLinks && x.links || !inLinks && x.others) {
		return x.follow(body, levels)
	}
	for name, member := range body {
		if isAnnotation(name) {
			continue
		}
		if body[name], err = x.expand(member, levels, inLinks || name == "Links"); err != nil {
			return nil, err
		}
	}
	return value, nil
}

func (x *expander) follow(reference any, levels int) (any, error) {
	if x.budget--; x.budget < 0 {
		return nil, InsufficientStorage.With().Because(fmt.Sprintf(
			"one answer expands at most %d resources; use $top or fewer $levels", maxExpandedResources))
	}
	switch doc, err := x.fetch(uriOf(reference)); {
	case doc == nil:
		return reference, err
	case levels == 1:
		return doc.object(), nil
	default:
		return x.expand(doc.object(), levels-1, false)
	}
}

// uriOf returns the @odata.id of a JSON value, or "".
func uriOf(value any) string {
	body, _ := value.(map[string]any)
	uri, _ := body["@odata.id"].(string)
	return uri
}
