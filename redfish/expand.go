package redfish

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/vino-bmc/vino-bmc/vm"
)

const (
	maxExpandLevels      = 3
	maxExpandedResources = 2000
)

// expansion is a parsed $expand.
type expansion struct {
	levels int
	links  bool // expand references under Links
	others bool // expand the rest
}

// fetch reads another resource with the rights of the request's caller.
func (s *Service) fetch(r *request, uri string) (*document, error) {
	get := *r.Request
	get.Method, get.URL = http.MethodGet, &url.URL{Path: uri}
	sub := &request{Request: &get, writer: r.writer, caller: r.caller}
	s.router.match(sub, strings.TrimSuffix(uri, "/"))
	if sub.endpoint == nil || sub.endpoint.routes[http.MethodGet] == nil {
		return nil, sub.notFound()
	}
	if err := s.admit(sub, sub.endpoint.routes[http.MethodGet]); err != nil {
		return nil, err
	}
	return s.current(sub)
}

// expander replaces references with the resources that they name.
type expander struct {
	expansion
	service *Service
	request *request
	budget  int
}

func (x *expander) expand(data json.RawMessage, levels int, inLinks bool) (_ json.RawMessage, err error) {
	if levels == 0 || !bytes.Contains(data, []byte(`"@odata.id"`)) {
		return data, nil
	}
	if items, ok := parseArray(data); ok {
		for i, item := range items {
			if items[i], err = x.expand(item, levels, inLinks); err != nil {
				return nil, err
			}
		}
		return encodeArray(items), nil
	}
	body, ok := parseObject(data)
	if !ok {
		return data, nil
	}
	if uri := body.get("@odata.id"); uri != nil && len(body) == 1 {
		if inLinks && !x.links || !inLinks && !x.others {
			return data, nil
		}
		return x.follow(data, plainText(uri), levels)
	}
	for i, m := range body {
		if isAnnotation(m.name) {
			continue
		}
		if body[i].value, err = x.expand(m.value, levels, inLinks || m.name == "Links"); err != nil {
			return nil, err
		}
	}
	return body.encode(), nil
}

func (x *expander) follow(reference json.RawMessage, uri string, levels int) (json.RawMessage, error) {
	if x.budget--; x.budget < 0 {
		return nil, msgNoSpace.with().because(fmt.Sprintf(
			"one answer expands at most %d resources; use $top or fewer $levels", maxExpandedResources))
	}
	doc, err := x.service.fetch(x.request, uri)
	if err == nil {
		return x.expand(doc.body, levels-1, false)
	}
	if _, stale := errors.AsType[*vm.StaleError](err); stale || asProblem(x.request, err).status < http.StatusInternalServerError {
		// What the caller may not read, what has just gone and a machine that hangs stay links.
		return reference, nil
	}
	return nil, err
}
