package redfish

import (
	"errors"
	"net/http"
	"strings"

	"github.com/vino-bmc/vino-bmc/auth"
	"github.com/vino-bmc/vino-bmc/internal/caller"
	"github.com/vino-bmc/vino-bmc/vm"
)

// privilege is what a route asks of its caller, as DMTF's privilege registry
// assigns it.
type privilege = auth.Privilege

const (
	public              privilege = 0
	login                         = auth.Login
	configureComponents           = auth.ConfigureComponents
	configureManager              = auth.ConfigureManager
	configureUsers                = auth.ConfigureUsers
	// configureSelf is held by every role. Its handlers call ownOr, since whose
	// resource it is cannot be told from the path.
	configureSelf = auth.ConfigureSelf
)

var (
	// It avoids the word "password", which is many a lab's password, and which
	// scanners then find in the answer.
	msgNoValidSession = baseMessage("NoValidSession", http.StatusUnauthorized, severityCritical,
		"The request has neither a live session nor valid credentials.")
	msgInsufficientPrivilege = baseMessage("InsufficientPrivilege", http.StatusForbidden, severityCritical,
		"This account may not do that.")
	msgForbidden = baseMessage("AccessForbidden", http.StatusForbidden, severityCritical,
		"The request is not allowed.")
	msgPasswordChangeRequired = baseMessage("PasswordChangeRequired", http.StatusForbidden, severityCritical,
		"This account needs a new password first: PATCH the Password of %1.")
)

func (s *Service) checkOrigin(r *request) error {
	if err := caller.CheckOrigin(s.opts.Auth, r.Request); err != nil {
		return msgForbidden.with().because(err.Error())
	}
	return nil
}

// authenticate sets r.caller. It does not run for public routes.
func (s *Service) authenticate(r *request) (err error) {
	if r.caller, err = caller.Identify(s.opts.Auth, r.Request); err != nil {
		return loginProblem(err)
	}
	return nil
}

func loginProblem(err error) error {
	switch {
	case errors.Is(err, auth.ErrDenied):
		return msgNoValidSession.with()
	case errors.Is(err, auth.ErrBusy):
		return msgUnavailable.with(retryAfterSeconds).because(err.Error())
	case errors.Is(err, auth.ErrLimit):
		return msgSessionLimit.with().because(err.Error())
	}
	return err
}

// authorize runs for each route, public ones and those that $expand reads too.
func (s *Service) authorize(r *request, rt *route) error {
	switch c := r.caller; {
	case rt.privilege == public:
		return nil
	case c.Account == nil:
		return msgNoValidSession.with()
	case c.PasswordChangeRequired && !r.settlesPassword(rt):
		return r.passwordChangeRequired()
	case !c.Role.Has(rt.privilege):
		return msgInsufficientPrivilege.with().because("its role is " + string(c.Role))
	case c.Limited() && rt.privilege&(configureManager|configureUsers) != 0 && !strings.Contains(rt.path, "{system}"):
		return msgInsufficientPrivilege.with().because("it is limited to some systems, and this concerns the whole service")
	}
	return nil
}

// settlesPassword reports whether the request is one of the few that an account
// may make before it has changed its password: to its own account, or to log out.
func (r *request) settlesPassword(rt *route) bool {
	switch rt.path {
	case accountPath:
		return r.param("account") == r.caller.ID && rt.privilege == configureSelf
	case sessionPath:
		return rt.method == http.MethodDelete && r.param("session") == r.caller.SessionID
	}
	return false
}

func (r *request) passwordChangeRequired() *problem {
	return msgPasswordChangeRequired.with(fill(accountPath, r.caller.ID))
}

// manages reports whether the caller holds a privilege over the whole service.
// An administrator of some systems does not, or it could lift its own limit.
func (r *request) manages(p privilege) bool { return r.caller.Can(p) && !r.caller.Limited() }

// ownOr refuses what belongs to another account, unless the caller manages p.
func (r *request) ownOr(p privilege, accountID string) error {
	if accountID != r.caller.ID && !r.manages(p) {
		return msgInsufficientPrivilege.with().because("this is not its own")
	}
	return nil
}

// sees reports whether the caller may know of a machine.
func (r *request) sees(m *vm.Machine) bool { return r.caller.Sees(m.UUID) }

// seesAll reports whether an account may know of something that concerns each
// of these systems.
func seesAll(a *auth.Account, systems []string) bool {
	for _, uuid := range systems {
		if !a.Sees(uuid) {
			return false
		}
	}
	return true
}

func (r *request) userName() string {
	if r.caller.Account == nil {
		return ""
	}
	return r.caller.Name
}

// lookUp routes a URI that a client put in a body, and finds the machine that
// it names, if any. The error is for a URI that names nothing the caller sees.
func (s *Service) lookUp(r *request, uri string) (*request, error) {
	target := &request{Request: r.Clone(r.Context()), writer: r.writer, caller: r.caller}
	target.Method, target.URL.Path = http.MethodGet, uri
	if s.findRoute(target) == nil {
		return nil, vm.ErrNotFound
	}
	return target, s.resolveMachine(target)
}

// badReference explains why the URI in a property could not be looked up.
func (r *request) badReference(name, uri string, err error) error {
	if asProblem(r, err).status >= http.StatusInternalServerError {
		return err
	}
	return r.badValue(msgPropertyNotInList, msgParameterNotInList, name, uri).because("there is no such resource")
}
