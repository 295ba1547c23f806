// Package caller finds out who sent an HTTP request. Redfish, the console, the
// fault rules and the metrics all ask it, so they agree.
package caller

import (
	"errors"
	"net/http"
	"unicode/utf8"

	"github.com/vino-bmc/vino-bmc/auth"
	"github.com/vino-bmc/vino-bmc/internal/egress"
	"github.com/vino-bmc/vino-bmc/internal/server"
)

// TokenHeader carries a session's token. Cookies never authenticate.
const TokenHeader = "X-Auth-Token"

// A Caller is an authenticated client.
type Caller struct {
	*auth.Account
	// SessionID is empty unless the request carried a token.
	SessionID string
}

// Identify checks the request's token or Basic credentials. The error is
// [auth.ErrDenied], [auth.ErrBusy] or that of the request's context.
func Identify(store *auth.Store, r *http.Request) (Caller, error) {
	c, err := identify(store, r)
	if err == nil {
		server.Trust(r.Context())
	}
	return c, err
}

func identify(store *auth.Store, r *http.Request) (Caller, error) {
	name, password, basic := r.BasicAuth()
	if token := r.Header.Get(TokenHeader); token != "" {
		// A dead token is refused even when authentication is off, so that
		// clients meet expiry there too.
		account, session, err := store.Resume(token)
		if err == nil || !basic {
			return Caller{account, session}, err
		}
	}
	if basic {
		account, err := store.Authenticate(r.Context(), asUTF8(name), asUTF8(password))
		return Caller{Account: account}, err
	}
	if account := store.Anonymous(); account != nil {
		return Caller{Account: account}, nil
	}
	return Caller{}, auth.ErrDenied
}

// asUTF8 reads what is not UTF-8 as Latin-1, in which Python's requests, and so
// Ironic, sends Basic credentials.
func asUTF8(s string) string {
	if utf8.ValidString(s) {
		return s
	}
	runes := make([]rune, len(s))
	for i := range runes {
		runes[i] = rune(s[i])
	}
	return string(runes)
}

// Can reports whether the caller may use these privileges now. What concerns
// the whole service is beyond an account that is limited to some systems:
// check Limited or Sees as well.
func (c Caller) Can(p auth.Privilege) bool {
	return c.Role.Has(p) && !c.PasswordChangeRequired
}

// MayInsert reports whether the caller may give the machines that it sees an image.
func (c Caller) MayInsert() bool { return c.Can(auth.ConfigureManager) }

// ImageURL returns as much of an image's URL as the caller may read. Its user
// and query may be a signature, which is only for those who may insert.
func (c Caller) ImageURL(url string) string {
	if url == "" || c.MayInsert() {
		return url
	}
	return egress.Redact(url)
}

// Challenge adds the header that a 401 needs. A browser would answer a Basic
// challenge with a password dialog over the dashboard, and then send that
// password unasked, so scripts in a page get another scheme.
func Challenge(w http.ResponseWriter, r *http.Request) {
	challenge := `Basic realm="vino-bmc", charset="UTF-8"`
	if r.Header.Get("Sec-Fetch-Dest") == "empty" || r.Header.Get("X-Requested-With") != "" {
		challenge = `Session realm="vino-bmc"`
	}
	w.Header().Set("WWW-Authenticate", challenge)
}

// Admit lets a request in if it passes [CheckOrigin] and its
// caller has the privilege. Otherwise it answers in plain text and returns false.
// The caller has an account whenever its credentials were accepted.
func Admit(store *auth.Store, w http.ResponseWriter, r *http.Request, p auth.Privilege) (Caller, bool) {
	if err := CheckOrigin(store, r); err != nil {
		http.Error(w, err.Error(), http.StatusForbidden)
		return Caller{}, false
	}
	switch c, err := Identify(store, r); {
	case errors.Is(err, auth.ErrDenied):
		Challenge(w, r)
		http.Error(w, "valid credentials are required", http.StatusUnauthorized)
	case err != nil:
		w.Header().Set("Retry-After", "1")
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
	case !c.Can(p):
		http.Error(w, "this account may not do that", http.StatusForbidden)
		return c, false
	default:
		return c, true
	}
	return Caller{}, false
}

// AdmitUnlimited is [Admit] for what concerns the whole service: it also refuses
// a caller that is limited to some systems.
func AdmitUnlimited(store *auth.Store, w http.ResponseWriter, r *http.Request, p auth.Privilege) (Caller, bool) {
	c, ok := Admit(store, w, r, p)
	if ok && c.Limited() {
		http.Error(w, "this account is limited to some systems", http.StatusForbidden)
		return c, false
	}
	return c, ok
}

// Require guards a handler with [AdmitUnlimited].
func Require(store *auth.Store, p auth.Privilege, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, ok := AdmitUnlimited(store, w, r, p); ok {
			next.ServeHTTP(w, r)
		}
	})
}
