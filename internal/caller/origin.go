package caller

import (
	"net/http"
	"net/url"
	"strings"
)

// CrossOrigin reports whether a browser sent the request for a page of another
// origin. Such a page could otherwise act with the browser's remembered
// password, or with none when authentication is off. Following a link here is
// allowed. Unlike [http.CrossOriginProtection] it covers GET, which opens
// consoles and event streams.
func CrossOrigin(r *http.Request) bool {
	switch header(r, "Sec-Fetch-Site") {
	case "same-origin", "none":
		// Trusted before Origin, since a proxy may have rewritten Host.
		return false
	case "":
	default:
		return r.Method != http.MethodGet || r.Header.Get("Sec-Fetch-Dest") != "document"
	}
	// Browsers send Sec-Fetch-Site only to HTTPS and loopback.
	origin := header(r, "Origin")
	if origin == "" {
		return false
	}
	u, err := url.Parse(origin)
	return err != nil || u.Host == "" || !strings.EqualFold(u.Host, r.Host)
}
