package caller

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/vino-bmc/vino-bmc/auth"
)

// CheckOrigin refuses what a browser sends for somebody else's page. That is one
// of another origin or, without authentication, one whose own DNS name has been
// pointed at this server.
func CheckOrigin(store *auth.Store, r *http.Request) error {
	switch {
	case crossOrigin(r):
		return errors.New("pages of another origin may not use this service")
	case store.Anonymous() != nil && fromBrowser(r) && !store.OpenTo(r.Host):
		return fmt.Errorf("a browser may not use a server without authentication as %.100q: "+
			"use its IP address, or add that name to --allowed-host (VINO_BMC_ALLOWED_HOST)", r.Host)
	}
	return nil
}

// fromBrowser tells browsers from other clients. A page's GET to its own name
// over plain HTTP has neither Origin nor Sec-Fetch-Site, and some browsers let
// it replace User-Agent. It cannot remove Accept-Language or add a Sec- header.
func fromBrowser(r *http.Request) bool {
	has := func(name string) bool { return len(r.Header[name]) > 0 }
	switch {
	case has("Origin"), has("Sec-Fetch-Site"):
		return true
	case has("Sec-Fetch-Mode"):
		return false // Node's fetch sends it alone, and an Accept-Language too.
	case has("Accept-Language"):
		return true
	}
	agent := r.Header.Get("User-Agent")
	return strings.HasPrefix(agent, "Mozilla/") && !strings.Contains(agent, "PowerShell/") && !strings.Contains(agent, "(compatible;")
}

// crossOrigin reports whether a browser sent the request for a page of another
// origin. Such a page could otherwise act with the browser's remembered
// password, or with none when authentication is off. Following a link here is
// allowed. Unlike [http.CrossOriginProtection] it covers GET, which opens
// consoles and event streams.
func crossOrigin(r *http.Request) bool {
	switch r.Header.Get("Sec-Fetch-Site") {
	case "same-origin", "none":
		// Trusted before Origin, since a proxy may have rewritten Host.
		return false
	case "":
	default:
		return r.Method != http.MethodGet || r.Header.Get("Sec-Fetch-Dest") != "document"
	}
	// Browsers send Sec-Fetch-Site only to HTTPS and loopback.
	origin := r.Header.Get("Origin")
	if origin == "" {
		return false
	}
	u, err := url.Parse(origin)
	return err != nil || u.Host == "" || !strings.EqualFold(u.Host, r.Host)
}
