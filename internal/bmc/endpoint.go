package bmc

import (
	"net"
	"os"

	"github.com/vino-bmc/vino-bmc/internal/server"
)

// DefaultHost is the address on which a BMC listens unless it is told another.
const DefaultHost = "127.0.0.1"

// Endpoint says where a BMC listens, and how clients reach it.
type Endpoint struct {
	// Listen is a host and port. Address, if set, is what clients are told instead.
	Listen, Address string
	// TLS without the files uses a self-signed certificate.
	TLS               bool
	CertFile, KeyFile string
}

// Advertised is the host and port that clients are told. A listener on every
// address has none of its own, so it goes by the host's name.
func (e *Endpoint) Advertised() string {
	if e.Address != "" {
		return e.Address
	}
	host, port, _ := net.SplitHostPort(e.Listen)
	if server.IsWildcard(e.Listen) {
		host, _ = os.Hostname()
	}
	return net.JoinHostPort(host, port)
}

// LocalURL is the BMC's root as seen from this host.
func (e *Endpoint) LocalURL() string {
	host, port, _ := net.SplitHostPort(e.Listen)
	if server.IsWildcard(e.Listen) {
		host = DefaultHost
	}
	return e.url(net.JoinHostPort(host, port))
}

// AdvertisedURL is the BMC's root as clients are told it.
func (e *Endpoint) AdvertisedURL() string { return e.url(e.Advertised()) }

func (e *Endpoint) url(address string) string {
	if e.TLS {
		return "https://" + address
	}
	return "http://" + address
}
