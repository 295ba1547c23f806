package bmc

import (
	"net"
	"net/netip"
	"os"
	"strconv"

	"github.com/vino-bmc/vino-bmc/internal/server"
	"github.com/vino-bmc/vino-bmc/ipam"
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

// of returns the endpoint of a machine, which differs from e in its address or its port.
func (e *Endpoint) of(at ipam.Endpoint) *Endpoint {
	own := *e
	host, port, _ := net.SplitHostPort(e.Listen)
	if at.Addr.IsValid() {
		own.Listen, own.Address = net.JoinHostPort(at.Addr.String(), port), ""
		return &own
	}
	advertised, _, _ := net.SplitHostPort(e.Advertised())
	port = strconv.Itoa(at.Port)
	own.Listen, own.Address = net.JoinHostPort(host, port), net.JoinHostPort(advertised, port)
	return &own
}

// reserved returns the ports and addresses by which e is reached, and which no machine can have.
func (e *Endpoint) reserved() []ipam.Endpoint {
	reserved := []ipam.Endpoint{{Addr: netip.MustParseAddr(DefaultHost)}}
	for _, address := range []string{e.Listen, e.Address} {
		host, port, _ := net.SplitHostPort(address)
		if addr, err := netip.ParseAddr(host); err == nil {
			reserved = append(reserved, ipam.Endpoint{Addr: addr})
		}
		if number, err := strconv.Atoi(port); err == nil {
			reserved = append(reserved, ipam.Endpoint{Port: number})
		}
	}
	return reserved
}

// LocalURL is the BMC's root as seen from this host.
func (e *Endpoint) LocalURL() string {
	host, port, _ := net.SplitHostPort(e.Listen)
	if server.IsWildcard(e.Listen) {
		host = DefaultHost
	}
	return e.URL(net.JoinHostPort(host, port))
}

// AdvertisedURL is the BMC's root as clients are told it.
func (e *Endpoint) AdvertisedURL() string { return e.URL(e.Advertised()) }

// URL is the root of the BMC, or of a machine's own, at a host and port.
func (e *Endpoint) URL(address string) string {
	if e.TLS {
		return "https://" + address
	}
	return "http://" + address
}
