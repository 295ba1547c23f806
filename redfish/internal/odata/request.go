// Package odata is the Redfish protocol: paths, bodies, queries, ETags and
// errors. It knows no resource, machine or account.
package odata

import (
	"mime"
	"net/http"
	"path"
	"strconv"
	"strings"
)

const version = "4.0"

// Request is an HTTP request with the route that it matched, and the means to answer it.
type Request struct {
	*http.Request
	// Writer is for handlers that stream. They return [Streamed].
	Writer http.ResponseWriter
	// Route is the pattern that matched, and Params what stood for its placeholders, in order.
	Route  string
	Params []Param
	// Lenient takes whatever has an evident meaning, and ignores the headers that would refuse a request.
	Lenient bool
	// Synonyms has, by property, other words for its choices.
	Synonyms map[string]map[string]string

	body []byte
}

// NewRequest sets the headers that every answer has.
func NewRequest(w http.ResponseWriter, r *http.Request) *Request {
	w.Header().Set("OData-Version", version)
	w.Header().Set("Cache-Control", "no-store")
	return &Request{Request: r, Writer: w}
}

// Param returns what stood for {name} in the route.
func (r *Request) Param(name string) string {
	for _, p := range r.Params {
		if p.Name == name {
			return p.Value
		}
	}
	return ""
}

// action returns the name of the action that the request invokes, such as
// "ComputerSystem.Reset", or "" if it is not an action.
func (r *Request) action() string {
	if !strings.Contains(r.Route, "/Actions/") {
		return ""
	}
	return path.Base(r.Route)
}

// Reads reports whether the request is a GET or a HEAD.
func (r *Request) Reads() bool { return r.Method == http.MethodGet || r.Method == http.MethodHead }

// NotFound is the error for a URI that names nothing.
func (r *Request) NotFound() error { return ResourceMissingAtURI.With(r.URL.Path) }

// header joins the lines of a header.
func (r *Request) header(name string) string { return strings.Join(r.Header.Values(name), ",") }

// CheckVersion refuses a client that asks for another version of OData.
func (r *Request) CheckVersion() error {
	if v := r.header("OData-Version"); v != "" && v != version && !r.Lenient {
		return HeaderInvalid.With("OData-Version: " + Shorten(v)).
			Because("this service speaks " + version).WithStatus(http.StatusPreconditionFailed)
	}
	return nil
}

// CheckAccept refuses a client that does not take a media type.
func (r *Request) CheckAccept(mediaType string) error {
	if accept := r.header("Accept"); !accepts(accept, mediaType) && !r.Lenient {
		return HeaderInvalid.With("Accept: " + Shorten(accept)).
			Because("this resource is " + mediaType).WithStatus(http.StatusNotAcceptable)
	}
	return nil
}

// accepts reports whether an Accept header allows a media type.
func accepts(header, mediaType string) bool {
	if header == "" {
		return true
	}
	for item := range strings.SplitSeq(header, ",") {
		kind, params, _ := mime.ParseMediaType(item)
		if q, err := strconv.ParseFloat(params["q"], 64); err == nil && q == 0 {
			continue
		}
		if kind == mediaType || kind == path.Dir(mediaType)+"/*" || kind == "*/*" {
			return true
		}
	}
	return false
}

// CheckPreconditions compares a write's If-Match and If-None-Match with the resource.
func (r *Request) CheckPreconditions(current func() (*Document, error)) error {
	match, noneMatch := r.header("If-Match"), r.header("If-None-Match")
	if match == "" && noneMatch == "" || r.Lenient {
		return nil
	}
	doc, err := current()
	if err == nil && (match != "" && !doc.matches(match) || noneMatch != "" && doc.matches(noneMatch)) {
		return PreconditionFailed.With()
	}
	return err
}
