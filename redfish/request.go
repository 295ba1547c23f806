package redfish

import (
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/vino-bmc/vino-bmc/internal/caller"
	"github.com/vino-bmc/vino-bmc/vm"
)

// request is an HTTP request with what routing and authentication found out.
type request struct {
	*http.Request
	// writer is for handlers that stream. They return streamed{}.
	writer   http.ResponseWriter
	endpoint *endpoint
	caller   caller.Caller // zero on a public route
	// machine is the one that {system} names. The caller may see it.
	machine *vm.Machine
	// summary is for a handler that writes to fill in: see Exchange.Summary.
	summary string
	// endTurn lets in the next PATCH or DELETE of the resource: see Service.modify.
	endTurn func()

	body   []byte
	params []param
}

type param struct{ name, value string }

// param returns what stood for {name} in the route's path.
func (r *request) param(name string) string {
	for _, p := range r.params {
		if p.name == name {
			return p.value
		}
	}
	return ""
}

// action returns the name of the action that the request invokes, such as
// "ComputerSystem.Reset", or "" if it is not an action.
func (r *request) action() string {
	dir, name := path.Split(r.endpoint.path)
	if strings.HasSuffix(dir, "/Actions/") {
		return name
	}
	return ""
}

// notFound is the error for a URI that names nothing.
func (r *request) notFound() error { return msgResourceMissing.with(r.URL.Path) }

// fill replaces the placeholders of a route's path with values, in order.
func fill(pattern string, values ...string) string {
	for _, v := range values {
		before, rest, _ := strings.Cut(pattern, "{")
		_, after, _ := strings.Cut(rest, "}")
		pattern = before + v + after
	}
	return pattern
}

// visibleMachines lists the machines that the caller may see.
func (s *Service) visibleMachines(r *request) ([]*vm.Machine, error) {
	all, err := s.machines.Machines()
	if err != nil {
		return nil, err
	}
	visible := make([]*vm.Machine, 0, len(all))
	for _, m := range all {
		if r.sees(m) {
			visible = append(visible, m)
		}
	}
	return visible, nil
}

// uri returns the proper URI of what the request addresses, whichever way the
// client spelled it, followed by more segments.
func (r *request) uri(more ...string) string {
	uri := r.endpoint.path
	for _, p := range r.params {
		if p.name == "system" {
			p.value = r.machine.UUID
		}
		uri = strings.Replace(uri, "{"+p.name+"}", p.value, 1)
	}
	return strings.Join(append([]string{uri}, more...), "/")
}

// pick returns the item that a path parameter names. Letter case counts only
// between items that differ in nothing else; request.uri gives the item's.
func pick[T any](r *request, name string, items []T, idOf func(T) string) (T, error) {
	want := r.param(name)
	i := slices.IndexFunc(items, func(item T) bool { return idOf(item) == want })
	if i < 0 {
		i = slices.IndexFunc(items, func(item T) bool { return strings.EqualFold(idOf(item), want) })
	}
	if i < 0 {
		var none T
		return none, r.notFound()
	}
	r.params[slices.Index(r.params, param{name, want})].value = idOf(items[i])
	return items[i], nil
}
