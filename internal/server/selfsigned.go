package server

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"time"
)

const (
	// Only a start renews the certificate, so it must outlast any uptime.
	validity    = 10 * 365 * 24 * time.Hour
	renewBefore = 365 * 24 * time.Hour
)

// hostOf strips a port, brackets and a zone.
func hostOf(address string) string {
	if host, _, err := net.SplitHostPort(address); err == nil {
		address = host
	}
	host, _, _ := strings.Cut(strings.Trim(address, "[]"), "%")
	return host
}

// IsWildcard reports whether a listener on address takes all of the host's addresses.
func IsWildcard(address string) bool {
	host := hostOf(address)
	ip, _ := netip.ParseAddr(host)
	return address != "" && (host == "" || ip.IsUnspecified())
}

// hostNames returns what a certificate for these addresses must cover.
func hostNames(addresses []string) []string {
	names := []string{"localhost", "127.0.0.1", "::1"}
	for _, a := range addresses {
		if a != "" && !IsWildcard(a) {
			names = append(names, hostOf(a))
		}
	}
	return names
}

// localNames returns how a wildcard listener can be reached today. They go into
// a new certificate, but do not cause one: interfaces come and go, and clients
// may have pinned it.
func localNames(addresses []string) []string {
	if !slices.ContainsFunc(addresses, IsWildcard) {
		return nil
	}
	var names []string
	if name, err := os.Hostname(); err == nil {
		names = append(names, name)
	}
	local, _ := net.InterfaceAddrs()
	for _, a := range local {
		if n, ok := a.(*net.IPNet); ok && n.IP.IsGlobalUnicast() {
			names = append(names, n.IP.String())
		}
	}
	return names
}

func stillFits(leaf *x509.Certificate, hosts []string) bool {
	return time.Until(leaf.NotAfter) > renewBefore &&
		!slices.ContainsFunc(hosts, func(h string) bool { return leaf.VerifyHostname(h) != nil })
}

func selfSigned(hosts []string) (tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return tls.Certificate{}, err
	}
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: "vino-bmc"},
		NotBefore:             time.Now().Add(-24 * time.Hour), // lab clocks drift
		NotAfter:              time.Now().Add(validity),
		KeyUsage:              x509.KeyUsageDigitalSignature,
		ExtKeyUsage:           []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		BasicConstraintsValid: true,
	}
	slices.Sort(hosts)
	for _, h := range slices.Compact(hosts) {
		if ip := net.ParseIP(h); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, h)
		}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return tls.Certificate{}, err
	}
	leaf, err := x509.ParseCertificate(der)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}, err
}
