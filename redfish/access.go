package redfish

import "github.com/vino-bmc/vino-bmc/vm"

// privilege is what a route asks of its caller.
type privilege string

const (
	public              privilege = "NoAuth"
	login               privilege = "Login"
	configureComponents privilege = "ConfigureComponents"
	configureManager    privilege = "ConfigureManager"
)

// caller is who sent a request.
type caller struct{}

// authenticate sets r.caller. It does not run for public routes.
func (s *Service) authenticate(*request) error { return nil }

// authorize runs for each route, public ones and those that $expand reads too.
func (s *Service) authorize(*request, *route) error { return nil }

// sees reports whether the caller may know of a machine.
func (r *request) sees(*vm.Machine) bool { return true }

func (r *request) userName() string { return "" }
