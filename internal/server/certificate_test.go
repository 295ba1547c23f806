package server_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/vino-bmc/vino-bmc/internal/server"
)

func trusting(cert *tls.Certificate) *tls.Config {
	roots := x509.NewCertPool()
	roots.AddCert(cert.Leaf)
	return &tls.Config{RootCAs: roots}
}

func handshake(addr string, config *tls.Config) error {
	c, err := tls.Dial("tcp", addr, config)
	if err != nil {
		return err
	}
	return c.Close()
}

func freshCertificate() *tls.Certificate {
	return must(server.LoadCertificate(server.CertificateOptions{})).Current()
}

func wantCurrent(t *testing.T, when string, c *server.Certificate, want *tls.Certificate) {
	t.Helper()
	if !c.Current().Leaf.Equal(want.Leaf) {
		t.Errorf("%s: the wrong certificate is served", when)
	}
}

func TestAReplacementCanBeForgotten(t *testing.T) {
	o := server.CertificateOptions{StateDir: t.TempDir(), ForgetReplacement: true}
	c, replacement := must(server.LoadCertificate(o)), freshCertificate()
	original := c.Current()
	if err := c.Replace(*replacement); err != nil {
		t.Fatal(err)
	}
	wantCurrent(t, "at once", c, replacement)
	wantCurrent(t, "after a restart", must(server.LoadCertificate(server.CertificateOptions{StateDir: o.StateDir})), original)
}

func TestSelfSignedIsKeptWhileItFits(t *testing.T) {
	o := server.CertificateOptions{StateDir: t.TempDir(), Hosts: []string{"[::]:8000", "[2001:db8::1]:8000", "bmc.example"}}
	first := must(server.LoadCertificate(o)).Current()
	for _, host := range []string{"localhost", "127.0.0.1", "2001:db8::1", "bmc.example"} {
		if err := first.Leaf.VerifyHostname(host); err != nil {
			t.Error(err)
		}
	}
	wantCurrent(t, "after a restart", must(server.LoadCertificate(o)), first)
	o.Hosts = []string{"192.0.2.7:8000"}
	if err := must(server.LoadCertificate(o)).Current().Leaf.VerifyHostname("192.0.2.7"); err != nil {
		t.Errorf("after a move: %v", err)
	}
}

func TestReplaceNeedsNoRestartAndSurvivesOne(t *testing.T) {
	o := server.CertificateOptions{StateDir: t.TempDir()}
	cert, next := must(server.LoadCertificate(o)), freshCertificate()
	addr, _ := serveTLS(t, server.Options{}, cert, http.NotFound)
	if err := cert.Replace(*next); err != nil {
		t.Fatal(err)
	}
	if err := handshake(addr, trusting(next)); err != nil {
		t.Error(err)
	}
	wantCurrent(t, "after a restart", must(server.LoadCertificate(o)), next)
}

func TestFilesAreFollowed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		o := server.CertificateOptions{CertFile: filepath.Join(dir, "crt"), KeyFile: filepath.Join(dir, "key"), StateDir: dir, Logger: quiet}
		write := func(path, kind string, der []byte) {
			if err := os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600); err != nil {
				t.Fatal(err)
			}
			time.Sleep(time.Second)
		}
		first, uploaded, renewed := freshCertificate(), freshCertificate(), freshCertificate()
		write(o.CertFile, "CERTIFICATE", first.Leaf.Raw)
		write(o.KeyFile, "PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(first.PrivateKey)))
		cert := must(server.LoadCertificate(o))
		wantCurrent(t, "at first", cert, first)

		if err := cert.Replace(*uploaded); err != nil {
			t.Fatal(err)
		}
		wantCurrent(t, "after a replacement and a restart", must(server.LoadCertificate(o)), uploaded)

		write(o.CertFile, "CERTIFICATE", renewed.Leaf.Raw)
		wantCurrent(t, "half way through a renewal", cert, uploaded)
		if _, err := server.LoadCertificate(o); err == nil {
			t.Error("a certificate with the wrong key was loaded")
		}
		write(o.KeyFile, "PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(renewed.PrivateKey)))
		wantCurrent(t, "after a renewal", cert, renewed)
	})
}
