package web

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/vino-bmc/vino-bmc/auth"
	"github.com/vino-bmc/vino-bmc/internal/bmc/console"
	"github.com/vino-bmc/vino-bmc/internal/caller"
	"github.com/vino-bmc/vino-bmc/vm"
)

// apiHandler returns an error only if it has written nothing.
type apiHandler func(http.ResponseWriter, *http.Request, caller.Caller) error

// api admits whoever may read Redfish, and answers an error in plain text.
func (d *Dashboard) api(handle apiHandler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c, ok := caller.Admit(d.opts.Auth, w, r, auth.Login)
		if !ok {
			return
		}
		if err := handle(w, r, c); err != nil {
			http.Error(w, err.Error(), statusOf(err))
		}
	})
}

var errNoConsoles = errors.New("screens and consoles are off, as this server lets anyone in: " +
	"set SUSHY_EMULATOR_AUTH_FILE, or VINO_BMC_CONSOLES=true")

func (d *Dashboard) ifConsoles(handle apiHandler) apiHandler {
	if d.opts.NoConsoles {
		return func(http.ResponseWriter, *http.Request, caller.Caller) error { return errNoConsoles }
	}
	return handle
}

func statusOf(err error) int {
	switch {
	case errors.Is(err, errNoConsoles):
		return http.StatusForbidden
	case errors.Is(err, vm.ErrNotFound):
		return http.StatusNotFound
	case errors.Is(err, vm.ErrConflict), errors.Is(err, vm.ErrUnsupported), errors.Is(err, vm.ErrInvalid):
		return http.StatusConflict
	case errors.Is(err, vm.ErrUnavailable), errors.Is(err, console.ErrBusy), errors.Is(err, errTooManyWrites):
		return http.StatusServiceUnavailable
	default:
		return http.StatusInternalServerError
	}
}

// machine finds a machine by UUID or name. One that the caller may not see
// looks like one that does not exist.
func (d *Dashboard) machine(c caller.Caller, id string) (*vm.Machine, error) {
	m, err := d.fleet.Machine(id)
	if stale, ok := errors.AsType[*vm.StaleError](err); ok {
		m, err = stale.Last, nil
	}
	if errors.Is(err, vm.ErrNotFound) || err == nil && !c.Sees(m.UUID) {
		return nil, fmt.Errorf("machine %.100q: %w", id, vm.ErrNotFound)
	}
	return m, err
}

func writeJSON(w http.ResponseWriter, body any) error {
	data, err := json.Marshal(body)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(data) // The client may have gone.
	return nil
}

// user tells the page which controls to offer. Redfish decides what is allowed.
type user struct {
	Name string    `json:"name"`
	Role auth.Role `json:"role"`
	// Anonymous means that authentication is off.
	Anonymous   bool `json:"anonymous"`
	Operates    bool `json:"operates"`
	MountsMedia bool `json:"mountsMedia"`
	// NoConsoles says why there are no screens and consoles, if so.
	NoConsoles string `json:"noConsoles,omitempty"`
}

func (d *Dashboard) getUser(w http.ResponseWriter, _ *http.Request, c caller.Caller) error {
	return writeJSON(w, d.userOf(c))
}

func (d *Dashboard) userOf(c caller.Caller) user {
	u := user{
		Name:        c.Name,
		Role:        c.Role,
		Anonymous:   d.opts.Auth.Anonymous() != nil,
		Operates:    c.Can(auth.ConfigureComponents),
		MountsMedia: c.MayInsert(),
	}
	if d.opts.NoConsoles {
		u.NoConsoles = errNoConsoles.Error()
	}
	return u
}
