package redfish

import (
	"net/http"
	"path"
	"strings"

	"github.com/vino-bmc/vino-bmc/vm"
)

// request is an HTTP request with what routing and authentication found out.
type request struct {
	*http.Request
	// writer is for handlers that stream. They return streamed{}.
	writer   http.ResponseWriter
	endpoint *endpoint
	caller   caller
	// machine is the one that {system} names. The caller may see it.
	machine *vm.Machine
	// summary is for a handler that writes to fill in: see Exchange.Summary.
	summary string

	body       []byte
	params     []param
	paramSpace [3]param // spares an allocation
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

// findMachine returns the machine with this UUID or name. One that the caller
// may not see does not exist.
func (s *Service) findMachine(r *request, id string) (*vm.Machine, error) {
	m, err := s.machines.Machine(id)
	if err != nil {
		return nil, err
	}
	if !r.sees(m) {
		return nil, vm.ErrNotFound
	}
	return m, nil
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
