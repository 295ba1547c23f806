package redfish

import (
	"net/http"
	"slices"
	"strings"

	"github.com/go-chi/chi/v5"
)

// A handler answers one request with a resource, a *reply, or nil for 204.
// Errors become Redfish error bodies: see asProblem.
type handler func(*request) (any, error)

// A route is one method on one path, and the privilege that it takes.
//
// A {system} in the path is resolved before the handler runs, and the
// machine is in request.machine. HEAD, Allow, ETags, conditional requests and
// query parameters all follow from the table.
type route struct {
	method    string
	path      string
	privilege privilege
	handle    handler
}

// A family is a group of related resources, kept in one file.
type family struct {
	// needs is the smallest feature set that offers the family.
	needs FeatureSet
	// types lists what the handlers return, for $metadata.
	types  []odataType
	routes []route
}

// An endpoint holds the routes of one path.
type endpoint struct {
	path   string
	routes map[string]*route
	allow  string // the Allow header
}

// router finds the endpoint of a path. It asks chi only to match, because
// $expand and If-Match look resources up without serving a request.
type router struct {
	mux       *chi.Mux
	endpoints map[string]*endpoint
	// spellings maps each fixed path segment, in lower case, to its proper form.
	spellings map[string]string
}

func newRouter() *router {
	return &router{
		mux:       chi.NewMux(),
		endpoints: map[string]*endpoint{},
		spellings: map[string]string{},
	}
}

func (t *router) add(rt route) {
	e := t.endpoints[rt.path]
	if e == nil {
		e = &endpoint{path: rt.path, routes: map[string]*route{}}
		t.endpoints[rt.path] = e
		t.mux.Get(rt.path, http.NotFound)
		for segment := range strings.SplitSeq(rt.path, "/") {
			t.spellings[strings.ToLower(segment)] = segment
		}
	}
	e.routes[rt.method] = &rt
	if rt.method == http.MethodGet {
		e.routes[http.MethodHead] = &rt
	}
	methods := []string{http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPatch, http.MethodDelete}
	methods = slices.DeleteFunc(methods, func(m string) bool { return e.routes[m] == nil })
	e.allow = strings.Join(methods, ", ")
}

// serves reports whether a route has exactly this pattern.
func (t *router) serves(pattern string) bool { return t.endpoints[pattern] != nil }

// match sets r.endpoint, which stays nil for an unknown path, and r.params.
func (t *router) match(r *request, path string) {
	r.params = nil
	c := chi.NewRouteContext()
	r.endpoint = t.endpoints[t.mux.Find(c, http.MethodGet, path)]
	for i, key := range c.URLParams.Keys {
		r.params = append(r.params, param{key, c.URLParams.Values[i]})
	}
}

// respell corrects the letter case of a path's fixed segments. Scripts written
// for other BMCs ask for /BIOS or /systems.
func (t *router) respell(path string) string {
	segments := strings.Split(path, "/")
	for i, segment := range segments {
		isName := i == 4 && t.serves(strings.Join(segments[:i], "/")+"/{system}")
		if proper, ok := t.spellings[strings.ToLower(segment)]; ok && !isName {
			segments[i] = proper
		}
	}
	return strings.Join(segments, "/")
}
