package main

import (
	"net"
	"net/netip"
	"os"
	"strconv"

	"github.com/spf13/pflag"

	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
)

const (
	defaultListenHost = "127.0.0.1"
	defaultPort       = 8000
)

// endpointFlags say where the BMC listens and how clients reach it. Commands
// that only write its URL into BareMetalHosts take them too.
type endpointFlags struct {
	listen, bmcAddress string
	tls                bool
	certFile, keyFile  string
}

func (e *endpointFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&e.listen, "listen", "", "`address` that the BMC listens on (default 127.0.0.1:8000)")
	flags.StringVar(&e.bmcAddress, "bmc-address", "", "`host:port` in BMC URLs (default the listen address)")
	flags.BoolVar(&e.tls, "tls", false, "serve HTTPS; without --tls-cert, make and keep a self-signed certificate")
	flags.StringVar(&e.certFile, "tls-cert", "", "PEM `file` with the server's certificate")
	flags.StringVar(&e.keyFile, "tls-key", "", "PEM `file` with the certificate's key")
}

// complete checks the flags. Without --listen, the BMC is on port, or on 8000 if that is zero.
func (e *endpointFlags) complete(port int) error {
	if (e.certFile == "") != (e.keyFile == "") {
		return usageError("--tls-cert and --tls-key go together")
	}
	e.tls = e.tls || e.certFile != ""
	if port == 0 {
		port = defaultPort
	}
	if e.listen == "" {
		e.listen = net.JoinHostPort(defaultListenHost, strconv.Itoa(port))
	}
	if err := checkAddress("--listen", e.listen); err != nil || e.bmcAddress == "" {
		return err
	}
	return checkAddress("--bmc-address", e.bmcAddress)
}

// completeFor is complete for the BMC that a Vino asks for.
func (e *endpointFlags) completeFor(wanted v1.BMC) error {
	e.tls = e.tls || wanted.TLS
	return e.complete(wanted.Port)
}

func checkAddress(flag, address string) error {
	_, port, err := net.SplitHostPort(address)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil {
		return usageError("%s %q is not HOST:PORT, such as 127.0.0.1:8000 or [::]:8000", flag, address)
	}
	return nil
}

// advertised is the host and port that clients are told. A listener on every
// address has none of its own, so it goes by the host's name.
func (e *endpointFlags) advertised() string {
	if e.bmcAddress != "" {
		return e.bmcAddress
	}
	host, port, _ := net.SplitHostPort(e.listen)
	if isWildcard(host) {
		host, _ = os.Hostname()
	}
	return net.JoinHostPort(host, port)
}

// localURL is the BMC's root as seen from this host.
func (e *endpointFlags) localURL() string {
	host, port, _ := net.SplitHostPort(e.listen)
	if isWildcard(host) {
		host = defaultListenHost
	}
	return e.url(net.JoinHostPort(host, port))
}

// advertisedURL is the BMC's root as clients are told it.
func (e *endpointFlags) advertisedURL() string { return e.url(e.advertised()) }

func (e *endpointFlags) url(address string) string {
	if e.tls {
		return "https://" + address
	}
	return "http://" + address
}

func isWildcard(host string) bool {
	addr, err := netip.ParseAddr(host)
	return host == "" || err == nil && addr.IsUnspecified()
}
