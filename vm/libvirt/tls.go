package libvirt

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
)

// dialTLS stands in for go-libvirt's dialer, which takes no context, and
// crashes for a user that the password file lacks, as in a container.
func (e endpoint) dialTLS(ctx context.Context) (net.Conn, error) {
	config, err := e.tlsConfig()
	if err != nil {
		return nil, err
	}
	conn, err := (&tls.Dialer{Config: config}).DialContext(ctx, "tcp", net.JoinHostPort(e.host(), cmp.Or(e.url.Port(), "16514")))
	if err != nil {
		return nil, err
	}
	// The daemon sends one byte if it accepts our certificate.
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	var verdict [1]byte
	if _, err := io.ReadFull(conn, verdict[:]); err != nil || verdict[0] != 1 {
		conn.Close()
		return nil, cmp.Or(context.Cause(ctx), errors.New("the daemon refused the client certificate"))
	}
	return conn, nil
}

func (e endpoint) tlsConfig() (*tls.Config, error) {
	pair, err := tls.LoadX509KeyPair(e.pkiFile("/etc/pki/libvirt/clientcert.pem"), e.pkiFile("/etc/pki/libvirt/private/clientkey.pem"))
	if err != nil {
		return nil, fmt.Errorf("the client certificate: %w", err)
	}
	config := &tls.Config{Certificates: []tls.Certificate{pair}, RootCAs: x509.NewCertPool(), InsecureSkipVerify: e.enabled("no_verify")}
	if config.InsecureSkipVerify {
		return config, nil
	}
	path := e.pkiFile("/etc/pki/CA/cacert.pem")
	authorities, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("the certificate authority: %w", err)
	}
	if !config.RootCAs.AppendCertsFromPEM(authorities) {
		return nil, fmt.Errorf("%s holds no PEM certificate", path)
	}
	return config, nil
}

// pkiFile prefers the URI's pkipath, and then the user's own file, to the system's.
func (e endpoint) pkiFile(system string) string {
	if dir := e.options.Get("pkipath"); dir != "" {
		return filepath.Join(dir, filepath.Base(system))
	}
	own := filepath.Join(os.Getenv("HOME"), ".pki", "libvirt", filepath.Base(system))
	if _, err := os.Stat(own); err == nil {
		return own
	}
	return system
}
