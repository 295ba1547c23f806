package main

import (
	"net"
	"strconv"

	"github.com/spf13/pflag"

	"github.com/vino-bmc/vino-bmc/internal/bmc"
	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
)

const defaultPort = 8000

// endpointFlags say where the BMC listens and how clients reach it. Commands
// that only write its URL into BareMetalHosts take them too.
type endpointFlags struct{ bmc.Endpoint }

func (e *endpointFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&e.Listen, "listen", "", "`address` that the BMC listens on (default 127.0.0.1:8000)")
	flags.StringVar(&e.Address, "bmc-address", "", "`host:port` in BMC URLs (default the listen address)")
	flags.BoolVar(&e.TLS, "tls", false, "serve HTTPS; without --tls-cert, make and keep a self-signed certificate")
	flags.StringVar(&e.CertFile, "tls-cert", "", "PEM `file` with the server's certificate")
	flags.StringVar(&e.KeyFile, "tls-key", "", "PEM `file` with the certificate's key")
}

// complete checks the flags. Without --listen, the BMC is on port, or on 8000 if that is zero.
func (e *endpointFlags) complete(port int) error {
	if (e.CertFile == "") != (e.KeyFile == "") {
		return usageError("--tls-cert and --tls-key go together")
	}
	e.TLS = e.TLS || e.CertFile != ""
	if port == 0 {
		port = defaultPort
	}
	if e.Listen == "" {
		e.Listen = net.JoinHostPort(bmc.DefaultHost, strconv.Itoa(port))
	}
	if err := checkAddress("--listen", e.Listen); err != nil || e.Address == "" {
		return err
	}
	return checkAddress("--bmc-address", e.Address)
}

// completeFor is complete for the BMC that a Vino asks for.
func (e *endpointFlags) completeFor(wanted v1.BMC) error {
	e.TLS = e.TLS || wanted.TLS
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
