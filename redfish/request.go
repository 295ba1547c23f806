package redfish

import (
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/vino-bmc/vino-bmc/internal/caller"
	"github.com/vino-bmc/vino-bmc/redfish/internal/odata"
	"github.com/vino-bmc/vino-bmc/vm"
)

// Request is an HTTP request with what routing and authentication found out.
type Request struct {
	*odata.Request
	// Machine is the one that the path belongs to, if any. The caller may see it.
	Machine *vm.Machine
	// Summary is for a handler that writes to fill in: see [Exchange].
	Summary string

	*service
	route  *route        // nil for an unknown path
	caller caller.Caller // zero for a public operation
	stuck  bool          // Machine cannot be read; see stuckSystem.
	// unlock lets in the next PATCH or DELETE of the resource before this one has ended.
	unlock func()
}

// Machines returns the service's machines, whether or not the caller may see them.
func (r *Request) Machines() Machines { return r.machines }

// Decode fills the struct that into points at from the body, or reports all that
// is wrong with it. Use pointers for what may be absent, and the tag
// `redfish:"required"` for what may not.
func (r *Request) Decode(into any) error {
	return r.DecodeBody(into, r.current)
}

// URI returns the proper URI of what the request addresses, whichever way the
// client spelled it, followed by more segments.
func (r *Request) URI(more ...string) string {
	return strings.Join(append([]string{r.uriOf(r.route.Path, r.ids()...)}, more...), "/")
}

// Common starts the body of the resource that the request addresses.
func (r *Request) Common(name string) Common {
	c := odata.NewCommon(r.route.Schema, r.URI(), name)
	c.Children = map[string]string{}
	for property, child := range r.route.children {
		c.Children[property] = r.uriOf(child, r.ids()...)
	}
	return c
}

// ids returns the values of the path's placeholders, with the machine as its UUID.
func (r *Request) ids() (values []string) {
	for _, p := range r.Params {
		values = append(values, p.Value)
	}
	if r.route.ofMachine {
		values[0] = r.Machine.UUID
	}
	return values
}

// pick returns the item that a path parameter names. Letter case counts only
// between items that differ in nothing else; Request.URI gives the item's.
func pick[T any](r *Request, name string, items []T, idOf func(T) string) (T, error) {
	want := r.Param(name)
	i := slices.IndexFunc(items, func(item T) bool { return idOf(item) == want })
	if i < 0 {
		i = slices.IndexFunc(items, func(item T) bool { return strings.EqualFold(idOf(item), want) })
	}
	if i < 0 {
		var none T
		return none, r.NotFound()
	}
	r.Params[slices.Index(r.Params, odata.Param{Name: name, Value: want})].Value = idOf(items[i])
	return items[i], nil
}

// store merges values into the settings of the request's machine.
func (r *Request) store(settings map[string]string) error {
	return r.machines.Update(r.Context(), r.Machine.UUID, vm.Change{Settings: settings})
}

// current returns the resource that the request addresses, as a GET would.
func (r *Request) current() (*odata.Document, error) {
	get := r.route.methods[http.MethodGet].handle
	if get == nil {
		return nil, odata.OperationNotAllowed.With()
	}
	answer, err := get(r)
	if err != nil {
		return nil, err
	}
	if reply, ok := answer.(*odata.Reply); ok {
		answer = reply.Body
	}
	return odata.Encode(answer)
}

// getOf returns a routed GET of another URI, by the same caller.
func (r *Request) getOf(uri string) *Request {
	get := r.WithContext(r.Context())
	get.Method, get.URL = http.MethodGet, &url.URL{Path: uri}
	target := r.newRequest(&odata.Request{Request: get, Writer: r.Writer})
	target.caller = r.caller
	return target
}

// lookUp routes a URI that a client put in a body, and finds the machine that
// it names, if any. The error is for a URI that names nothing the caller sees.
func (r *Request) lookUp(uri string) (*Request, error) {
	target := r.getOf(uri)
	if target.operation().handle == nil {
		return nil, vm.ErrNotFound
	}
	return target, target.resolveMachine()
}

// badReference explains why the URI in a property could not be looked up.
func (r *Request) badReference(name, uri string, err error) error {
	if asProblem(r, err).Status >= http.StatusInternalServerError {
		return err
	}
	return r.BadValue(odata.PropertyValueNotInList, odata.ActionParameterValueNotInList, name, uri).Because("there is no such resource")
}

// fetch reads another resource with the caller's rights.
func (r *Request) fetch(uri string) (*odata.Document, error) {
	target := r.getOf(uri)
	if target.operation().handle == nil {
		return nil, target.NotFound()
	}
	if err := target.admit(); err != nil {
		return nil, err
	}
	return target.current()
}

// fetchToExpand returns nil for what the caller may not read, what has just gone
// and a machine that hangs, so that those stay links.
func (r *Request) fetchToExpand(uri string) (*odata.Document, error) {
	doc, err := r.fetch(uri)
	if _, stale := errors.AsType[*vm.StaleError](err); stale || err != nil && asProblem(r, err).Status < http.StatusInternalServerError {
		return nil, nil
	}
	return doc, err
}
