//go:build e2e

package conformance_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/vino-bmc/vino-bmc/e2e/harness"
	"github.com/vino-bmc/vino-bmc/internal/redfishtest"
	"github.com/vino-bmc/vino-bmc/internal/server"
)

func trusting(cert *x509.Certificate) http.RoundTripper {
	roots := x509.NewCertPool()
	roots.AddCert(cert)
	return &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}
}

func TestOverTLS(t *testing.T) {
	t.Parallel()
	const sessions, login = "/redfish/v1/SessionService/Sessions", `{"UserName":"` + user + `","Password":"` + password + `"}`
	state := t.TempDir()
	client := serve(t, "--libvirt-uri", harness.StartLibvirtd(t).TestURI, "--tls", "--state-dir", state)
	file := filepath.Join(state, "tls", "self-signed.pem")
	first, err := tls.LoadX509KeyPair(file, file)
	if err != nil {
		t.Fatal(err)
	}
	if first.Leaf.Version != 3 {
		t.Errorf("the certificate is X.509 v%d", first.Leaf.Version)
	}
	client.Next = trusting(first.Leaf)
	client.Do(http.MethodPost, sessions, login).Want(http.StatusCreated)
	site := client.Crawl()

	plain := client
	plain.URL = strings.Replace(client.URL, "https", "http", 1)
	plain.Do(http.MethodGet, sessions, "").Want(http.StatusBadRequest)
	plain.Do(http.MethodPost, sessions, login).Want(http.StatusBadRequest)

	uri := site["/redfish/v1/CertificateService/CertificateLocations"].Text("Links/Certificates/0/@odata.id")
	client.Next = trusting(replaceCertificate(t, client, uri))
	client.Get(sessions).Has("Members@odata.count", "1")
}

func replaceCertificate(t *testing.T, client redfishtest.Client, uri string) *x509.Certificate {
	t.Helper()
	made, err := server.LoadCertificate(server.CertificateOptions{})
	if err != nil {
		t.Fatal(err)
	}
	cert := made.Current()
	key, err := x509.MarshalPKCS8PrivateKey(cert.PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	text := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert.Leaf.Raw}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	client.Post("/redfish/v1/CertificateService/Actions/CertificateService.ReplaceCertificate",
		fmt.Sprintf(`{"CertificateType":"PEM","CertificateString":%q,"CertificateUri":{"@odata.id":%q}}`, text, uri))
	return cert.Leaf
}
