//go:build e2e

package sushy_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"testing"
	"time"
)

// newPKI returns a folder with an authority and the certificates that it gave
// to a client and to a server on loopback, under libvirt's file names.
func newPKI(t *testing.T) string {
	dir, err := os.MkdirTemp("", "pki") // libvirtd's user cannot enter a test's own folder.
	check(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	check(t, os.Chmod(dir, 0o755))

	ca := &x509.Certificate{IsCA: true, KeyUsage: x509.KeyUsageCertSign}
	var caKey *ecdsa.PrivateKey
	issue := func(name string, cert *x509.Certificate) {
		key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		check(t, err)
		if cert == ca {
			caKey = key
		}
		cert.Subject, cert.BasicConstraintsValid = pkix.Name{CommonName: name}, true
		cert.NotBefore, cert.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(time.Hour)
		der, err := x509.CreateCertificate(rand.Reader, cert, ca, key.Public(), caKey)
		check(t, err)
		write(t, dir+"/"+name+"cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})))
		der, err = x509.MarshalPKCS8PrivateKey(key)
		check(t, err)
		write(t, dir+"/"+name+"key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})))
	}
	issue("ca", ca)
	issue("client", &x509.Certificate{})
	issue("server", &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}})
	return dir
}
