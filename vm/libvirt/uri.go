package libvirt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"
	"time"
)

// endpoint is a parsed libvirt URI. See https://libvirt.org/uri.html.
type endpoint struct {
	url               *url.URL
	options           url.Values
	driver, transport string
	// name is the URI that the daemon is asked to open.
	name string
}

func parseURI(uri string) (endpoint, error) {
	u, err := url.Parse(uri)
	if err != nil || u.Scheme == "" || u.Opaque != "" {
		return endpoint{}, errors.New("the libvirt URI must look like qemu:///system or qemu+ssh://user@host/system")
	}
	options, err := parseOptions(u.RawQuery)
	if err != nil {
		return endpoint{}, fmt.Errorf("the libvirt URI's options: %w", err)
	}
	e := endpoint{url: u, options: options}
	e.driver, e.transport, _ = strings.Cut(u.Scheme, "+")
	if e.transport == "" {
		e.transport = "unix"
		if u.Host != "" {
			e.transport = "tls"
		}
	}
	e.name = cmp.Or(options.Get("name"), e.driver+"://"+u.Path)

	if !slices.Contains([]string{"unix", "tcp", "tls", "ssh", "libssh", "libssh2"}, e.transport) {
		return endpoint{}, fmt.Errorf("libvirt URI %s: transport %q is not one of unix, tcp, tls and ssh", e, e.transport)
	}
	if mode := options.Get("mode"); !slices.Contains([]string{"", "auto", "direct", "legacy"}, mode) {
		return endpoint{}, fmt.Errorf("libvirt URI %s: mode %q is not one of auto, direct and legacy", e, mode)
	}
	if _, has := u.User.Password(); has {
		return endpoint{}, fmt.Errorf("libvirt URI %s: a password is not supported; use a key", e)
	}
	if e.transport == "unix" && e.host() != "localhost" {
		return endpoint{}, fmt.Errorf("libvirt URI %s: a unix socket cannot be on another host", e)
	}
	if u.Path == "" && !options.Has("name") {
		return endpoint{}, fmt.Errorf("libvirt URI %s: it lacks a path, as in qemu:///system with its three slashes", e)
	}
	return e, nil
}

// parseOptions follows libvirt: a semicolon separates options too, a plus is no
// space, names are in any letter case, and the last value counts.
func parseOptions(query string) (url.Values, error) {
	options := url.Values{}
	for _, option := range strings.FieldsFunc(query, func(r rune) bool { return r == '&' || r == ';' }) {
		name, escaped, _ := strings.Cut(option, "=")
		value, err := url.PathUnescape(escaped)
		if err != nil {
			return nil, err
		}
		options.Set(strings.ToLower(name), value)
	}
	return options, nil
}

func (e endpoint) String() string { return e.url.Redacted() }

func (e endpoint) session() bool { return strings.HasSuffix(e.name, "/session") }

func (e endpoint) host() string { return cmp.Or(e.url.Hostname(), "localhost") }

func (e endpoint) enabled(option string) bool { return cmp.Or(e.options.Get(option), "0") != "0" }

// dialLimit gives ssh longer, since sshd may first wait for a name lookup to fail.
func (e endpoint) dialLimit() time.Duration {
	if strings.Contains(e.transport, "ssh") {
		return quickCall
	}
	return pingLimit
}

func (e endpoint) dial(ctx context.Context) (net.Conn, error) {
	switch e.transport {
	case "unix":
		return e.dialUnix(ctx)
	case "tcp":
		return new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(e.host(), cmp.Or(e.url.Port(), "16509")))
	case "tls":
		return e.dialTLS(ctx)
	default:
		return e.dialSSH()
	}
}
