// Package client drives the power, boot and media of any Redfish service, for
// the command line.
package client

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
)

// Endpoint says where a service is and how to get in.
type Endpoint struct {
	// URL has a scheme, a host and, behind a proxy, the path before /redfish.
	URL *url.URL
	// System is the path of the system that the address named, if it named one.
	System string
	// User is empty for a service without authentication.
	User, Password string
	TLS            *tls.Config
}

// ParseAddress reads a service's address: a URL, a bare host, which means
// HTTPS, or the BMC address of a BareMetalHost.
func ParseAddress(address string) (Endpoint, error) {
	address = strings.TrimSpace(address)
	if !strings.Contains(address, "://") {
		address = "https://" + address
	}
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" {
		// The parser's error may quote a password.
		return Endpoint{}, errors.New("it is not an address such as https://bmc.example:8000")
	}
	e := Endpoint{URL: &url.URL{Host: u.Host}, User: u.User.Username()}
	e.Password, _ = u.User.Password()
	if e.URL.Scheme, err = webScheme(u.Scheme); err != nil {
		return Endpoint{}, err
	}
	prefix, rest, _ := strings.Cut(strings.TrimRight(u.Path, "/")+"/", "/redfish/")
	e.URL.Path = strings.TrimRight(prefix, "/")
	if parts := strings.Split(rest, "/"); len(parts) > 3 && strings.EqualFold(parts[1], "Systems") {
		e.System = "/redfish/" + parts[0] + "/" + parts[1] + "/" + url.PathEscape(parts[2])
	}
	return e, nil
}

// webScheme reduces Metal3's schemes, such as redfish-virtualmedia+http.
func webScheme(scheme string) (string, error) {
	driver, transport, found := strings.Cut(scheme, "+")
	if !found {
		transport = driver
	}
	switch {
	case transport == "http" || transport == "https":
		return transport, nil
	case !found && (strings.Contains(driver, "redfish") || strings.HasSuffix(driver, "virtualmedia")):
		return "https", nil
	}
	return "", fmt.Errorf("the scheme %q is not http, https or one of Metal3's for Redfish", scheme)
}

// HTTPClient returns a client that sends credentials to the endpoint alone,
// wherever its links and redirects point. It adds none itself.
func (e Endpoint) HTTPClient() *http.Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = e.TLS
	transport.ForceAttemptHTTP2 = false
	transport.MaxIdleConnsPerHost = parallelReads
	return &http.Client{Transport: confined{e.URL, transport}, CheckRedirect: keepMethod}
}

// parallelReads is as many requests as a small BMC takes at once.
const parallelReads = 4

var errElsewhere = errors.New("the service pointed to another address")

// confined refuses requests to any origin but its own.
type confined struct {
	origin *url.URL
	*http.Transport
}

func (c confined) RoundTrip(r *http.Request) (*http.Response, error) {
	if !sameOrigin(r.URL, c.origin) {
		return nil, fmt.Errorf("%w, %s://%s; give that as the URL if you trust it", errElsewhere, r.URL.Scheme, r.URL.Host)
	}
	return c.Transport.RoundTrip(r)
}

func sameOrigin(a, b *url.URL) bool {
	defaultPort := map[string]string{"http": ":80", "https": ":443"}[a.Scheme]
	return a.Scheme == b.Scheme &&
		strings.EqualFold(strings.TrimSuffix(a.Host, defaultPort), strings.TrimSuffix(b.Host, defaultPort))
}

// keepMethod stops a redirect that would turn a write into a read, which would
// then seem to have succeeded.
func keepMethod(r *http.Request, via []*http.Request) error {
	const maxRedirects = 5
	if r.Method != via[0].Method || len(via) > maxRedirects {
		return http.ErrUseLastResponse
	}
	return nil
}
