package odata

import (
	"iter"
	"net/http"
	"strings"

	"github.com/go-chi/chi/v5"
)

// A Param is the value of a placeholder in a route.
type Param struct{ Name, Value string }

// A Router finds the pattern of a path, such as /Systems/{system}. It only
// matches, because $expand and If-Match look resources up without serving a request.
type Router struct {
	mux      *chi.Mux
	patterns map[string]string // by their lower-case form, which is what mux knows
}

// NewRouter returns a router for the patterns.
func NewRouter(patterns iter.Seq[string]) *Router {
	t := &Router{chi.NewMux(), map[string]string{}}
	for pattern := range patterns {
		t.patterns[strings.ToLower(pattern)] = pattern
		t.mux.Get(strings.ToLower(pattern), http.NotFound)
	}
	return t
}

// Match returns the pattern of a clean path, or "". Letter case does not count,
// since scripts written for other BMCs ask for /BIOS or /systems.
func (t *Router) Match(path string) (pattern string, params []Param) {
	pattern = t.patterns[t.mux.Find(chi.NewRouteContext(), http.MethodGet, strings.ToLower(path))]
	for segment := range strings.SplitSeq(pattern, "/") {
		var value string
		if value, path, _ = strings.Cut(path, "/"); strings.HasPrefix(segment, "{") {
			params = append(params, Param{strings.Trim(segment, "{}"), value})
		}
	}
	return pattern, params
}

// CleanPath drops empty segments, which scripts make when they join a base URL and a link.
func CleanPath(path string) string {
	for strings.Contains(path, "//") {
		path = strings.ReplaceAll(path, "//", "/")
	}
	return "/" + strings.Trim(path, "/")
}

// Fill replaces the placeholders of a pattern with values, in order.
func Fill(pattern string, values ...string) string {
	segments := strings.Split(pattern, "/")
	for i, segment := range segments {
		if strings.HasPrefix(segment, "{") {
			segments[i], values = values[0], values[1:]
		}
	}
	return strings.Join(segments, "/")
}
