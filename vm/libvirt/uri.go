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

	"github.com/digitalocean/go-libvirt/socket/dialers"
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
	// libvirt takes semicolons between options too.
	options, err := url.ParseQuery(strings.ReplaceAll(u.RawQuery, ";", "&"))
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
	return e, nil
}

func (e endpoint) String() string { return e.url.Redacted() }

func (e endpoint) session() bool { return strings.HasSuffix(e.name, "/session") }

func (e endpoint) host() string { return cmp.Or(e.url.Hostname(), "localhost") }

func (e endpoint) enabled(option string) bool { return cmp.Or(e.options.Get(option), "0") != "0" }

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

func (e endpoint) dialTLS(ctx context.Context) (net.Conn, error) {
	options := []dialers.TLSOption{dialers.UseTLSPort(cmp.Or(e.url.Port(), "16514"))}
	if dir := e.options.Get("pkipath"); dir != "" {
		options = append(options, dialers.UsePKIPath(dir))
	}
	if e.enabled("no_verify") {
		options = append(options, dialers.WithInsecureNoVerify())
	}

	// The dialer takes no context.
	type result struct {
		conn net.Conn
		err  error
	}
	dialed := make(chan result)
	go func() {
		conn, err := dialers.NewTLS(e.host(), options...).Dial()
		select {
		case dialed <- result{conn, err}:
		case <-ctx.Done():
			if err == nil {
				conn.Close()
			}
		}
	}()
	select {
	case r := <-dialed:
		return r.conn, r.err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}
