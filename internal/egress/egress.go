// Package egress decides which servers a client may send the BMC to, for images,
// firmware and events alike.
package egress

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"syscall"
	"time"
)

// ErrRefused matches every error that the policy causes.
var ErrRefused = errors.New("refused URL")

const (
	maxRedirects   = 10
	maxURLBytes    = 8 << 10
	connectTimeout = 20 * time.Second
)

// Policy admits HTTP and HTTPS URLs. The zero value refuses link-local
// addresses, where clouds keep their metadata services.
type Policy struct {
	AllowLinkLocal bool
	// IPFamily, when 4 or 6, refuses URLs with an address of the other family.
	IPFamily int
}

// Parse checks a URL without contacting anything. Errors never repeat the URL,
// which may hold a secret.
func (p Policy) Parse(raw string) (*url.URL, error) {
	if len(raw) > maxURLBytes {
		return nil, fmt.Errorf("%w: it is longer than %d bytes", ErrRefused, maxURLBytes)
	}
	u, err := url.Parse(raw)
	if err != nil {
		return nil, fmt.Errorf("%w: it is malformed", ErrRefused)
	}
	return u, p.check(u)
}

func (p Policy) check(u *url.URL) error {
	if u.Scheme != "http" && u.Scheme != "https" {
		return fmt.Errorf("%w: it must begin with http:// or https://", ErrRefused)
	}
	if u.Hostname() == "" {
		return fmt.Errorf("%w: it names no host", ErrRefused)
	}
	addr, err := netip.ParseAddr(u.Hostname())
	if err != nil {
		return nil // A name is checked when it has been resolved.
	}
	if p.IPFamily != 0 && addr.Unmap().Is4() != (p.IPFamily == 4) {
		return fmt.Errorf("%w: %s is not an IPv%d address", ErrRefused, addr, p.IPFamily)
	}
	return p.checkAddr(addr)
}

func (p Policy) checkAddr(addr netip.Addr) error {
	if !p.AllowLinkLocal && addr.Unmap().IsLinkLocalUnicast() {
		return fmt.Errorf("%w: %s is a link-local address", ErrRefused, addr)
	}
	return nil
}

// Client returns a client that applies the policy to every redirect and to the
// addresses that names resolve to. It honours the proxy variables and keeps no
// idle connection, so it needs no closing. A nil tlsConfig verifies certificates.
func (p Policy) Client(tlsConfig *tls.Config) *http.Client {
	dialer := &net.Dialer{
		Timeout: connectTimeout,
		Control: func(_, address string, _ syscall.RawConn) error {
			addr, err := netip.ParseAddrPort(address)
			if err != nil {
				return err
			}
			return p.checkAddr(addr.Addr())
		},
	}
	return &http.Client{
		Transport: &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			DialContext:         dialer.DialContext,
			TLSClientConfig:     tlsConfig,
			TLSHandshakeTimeout: connectTimeout,
			DisableKeepAlives:   true,
			DisableCompression:  true,
		},
		CheckRedirect: func(req *http.Request, via []*http.Request) error {
			if len(via) > maxRedirects {
				return fmt.Errorf("more than %d redirects", maxRedirects)
			}
			// The previous URL may be signed.
			req.Header.Del("Referer")
			return p.check(req.URL)
		},
	}
}

// Cause strips the URL from a client's error, since it may hold a secret.
func Cause(err error) error {
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		err = urlErr.Err
	}
	// net/http quotes the header, and has no type for this error.
	if err != nil && strings.HasPrefix(err.Error(), "failed to parse Location header") {
		return errors.New("it redirects to a malformed URL")
	}
	return err
}

// Origin returns a URL's scheme and host. It suits a webhook, whose path is
// often its token.
func Origin(raw string) string {
	u, err := url.Parse(raw)
	if err != nil || u.Host == "" {
		return ""
	}
	return (&url.URL{Scheme: u.Scheme, Host: u.Host}).String()
}

// Redact returns a URL without the parts that can be secret: user and query.
func Redact(raw string) string {
	u, err := url.Parse(raw)
	if err != nil {
		return ""
	}
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String()
}
