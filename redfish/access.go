package redfish

import (
	"errors"
	"net/http"

	"github.com/vino-bmc/vino-bmc/auth"
	"github.com/vino-bmc/vino-bmc/redfish/internal/odata"
)

// The privileges that an operation asks of its caller, as DMTF's privilege registry assigns them.
const (
	public              auth.Privilege = 0
	login                              = auth.Login
	configureComponents                = auth.ConfigureComponents
	configureManager                   = auth.ConfigureManager
	configureUsers                     = auth.ConfigureUsers
	// configureSelf is held by every role. Its handlers call ownOr, since whose
	// resource it is cannot be told from the path.
	configureSelf = auth.ConfigureSelf
)

func loginProblem(err error) error {
	switch {
	case errors.Is(err, auth.ErrDenied):
		return odata.NoValidSession.With()
	case errors.Is(err, auth.ErrBusy):
		return odata.ServiceTemporarilyUnavailable.With(odata.RetryAfterSeconds).Because(err.Error())
	case errors.Is(err, auth.ErrLimit):
		return odata.SessionLimitExceeded.With().Because(err.Error())
	}
	return err
}

// authorize runs for each operation, public ones and those that $expand reads too.
func authorize(r *Request, op Operation) error {
	switch c := r.caller; {
	case op.privilege == public:
		return nil
	case c.Account == nil:
		return odata.NoValidSession.With()
	case c.PasswordChangeRequired && !r.allowedBeforePasswordChange(op):
		return r.passwordChangeRequired()
	case !c.Role.Has(op.privilege):
		return odata.InsufficientPrivilege.With().Because("its role is " + string(c.Role))
	case c.Limited() && op.privilege&(configureManager|configureUsers) != 0 && !r.route.ofMachine:
		return odata.InsufficientPrivilege.With().Because("it is limited to some systems, and this concerns the whole service")
	}
	return nil
}

// allowedBeforePasswordChange holds for a request to the caller's own account,
// and for logging out.
func (r *Request) allowedBeforePasswordChange(op Operation) bool {
	switch r.route.Path {
	case accountPath:
		return r.Param("account") == r.caller.ID && op.privilege == configureSelf
	case sessionPath:
		return r.Method == http.MethodDelete && r.Param("session") == r.caller.SessionID
	}
	return false
}

func (r *Request) passwordChangeRequired() *odata.Problem {
	return odata.PasswordChangeRequired.With(r.uriOf(accountPath, r.caller.ID))
}

// manages reports whether the caller holds a privilege over the whole service.
// An administrator of some systems does not, or it could lift its own limit.
func (r *Request) manages(p auth.Privilege) bool { return r.caller.Can(p) && !r.caller.Limited() }

// ownOr refuses access to another account's resource, unless the caller holds the
// privilege p over the whole service.
func (r *Request) ownOr(p auth.Privilege, accountID string) error {
	if accountID != r.caller.ID && !r.manages(p) {
		return odata.InsufficientPrivilege.With().Because("this is not its own")
	}
	return nil
}
