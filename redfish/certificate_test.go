package redfish_test

import (
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/vino-bmc/vino-bmc/internal/redfishtest"
	"github.com/vino-bmc/vino-bmc/internal/server"
	"github.com/vino-bmc/vino-bmc/redfish"
)

const (
	certificateActions  = "/redfish/v1/CertificateService/Actions/CertificateService."
	httpsCertificateURI = "/redfish/v1/Managers/sim-0/NetworkProtocol/HTTPS/Certificates/1"
)

func selfSigned(t *testing.T) *server.Certificate {
	cert, err := server.LoadCertificate(server.CertificateOptions{})
	succeed(t, err)
	return cert
}

func pemOf(cert *tls.Certificate) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert.Certificate[0]}))
}

func keyOf(cert *tls.Certificate) string {
	der, _ := x509.MarshalPKCS8PrivateKey(cert.PrivateKey)
	return string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))
}

func certificateBody(text, more string) string {
	return fmt.Sprintf(`{"CertificateType":"PEM","CertificateString":%q%s}`, text, more)
}

func (g *guarded) replaceCertificate(uri, text string) redfishtest.Response {
	return g.Do(http.MethodPost, certificateActions+"ReplaceCertificate", certificateBody(text, `,"CertificateUri":{"@odata.id":"`+uri+`"}`))
}

func wantCertificateRefused(t *testing.T, resp redfishtest.Response, cause string) {
	t.Helper()
	if body := string(resp.Want(http.StatusBadRequest).Body); !strings.Contains(body, cause) || strings.Contains(body, "BEGIN") {
		t.Errorf("want %q and no PEM in %s", cause, body)
	}
}

func TestMediaCA(t *testing.T) {
	g, ca, stranger := startGuarded(t, redfish.Options{}), selfSigned(t).Current(), selfSigned(t).Current()
	images := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "disc") }))
	images.TLS = &tls.Config{Certificates: []tls.Certificate{*ca}}
	images.StartTLS()
	defer images.Close()
	cd := g.system[0] + "/VirtualMedia/Cd"
	insert := func() bool {
		return g.Do(http.MethodPost, cd+"/Actions/VirtualMedia.InsertMedia", `{"Image":"`+images.URL+`/a.iso"}`).Status == http.StatusNoContent
	}
	g.Patch(cd, `{"VerifyCertificate":true}`)

	certificates := g.Get(cd).Text("Certificates/@odata.id")
	for text, cause := range map[string]string{
		"hello":                          "no PEM certificate",
		pemOf(ca) + keyOf(ca):            "no key",
		pemOf(ca) + pemOf(stranger)[:90]: "damaged",
	} {
		wantCertificateRefused(t, g.Do(http.MethodPost, certificates, certificateBody(text, "")), cause)
	}
	uri := createAt(g.Client, certificates, certificateBody("\ufeff"+strings.ReplaceAll(pemOf(stranger), "\n", "\r\n"), ""))
	g.Get(uri).Has("Id", "Default", "CertificateString", pemOf(stranger), "Subject/CommonName", "vino-bmc")
	g.Do(http.MethodPost, certificates, certificateBody(pemOf(ca), "")).Refused(http.StatusConflict, "ResourceAlreadyExists")
	g.Get("/redfish/v1/CertificateService/CertificateLocations").Has("Links/Certificates", `[{"@odata.id":"`+uri+`"}]`)
	if insert() {
		t.Error("an image of a server that is not trusted was inserted")
	}

	g.replaceCertificate("/redfish/v1/Managers/sim-0/VirtualMedia/Cd/Certificates/Default", pemOf(stranger)+pemOf(ca)).Want(http.StatusNoContent)
	if !insert() {
		t.Error("an image of a trusted server was refused")
	}
	g.Do(http.MethodDelete, uri, "").Want(http.StatusNoContent)
	g.Get(certificates).Has("Members@odata.count", "0")
	g.replaceCertificate(uri, pemOf(ca)).Refused(http.StatusBadRequest, "ActionParameterValueNotInList")
}

func TestReplaceTheServersCertificate(t *testing.T) {
	cert, next := selfSigned(t), selfSigned(t).Current()
	g, first := startGuarded(t, redfish.Options{Certificate: cert}), cert.Current()
	wantCertificateRefused(t, g.replaceCertificate(httpsCertificateURI, pemOf(next)), "private key")
	wantCertificateRefused(t, g.replaceCertificate(httpsCertificateURI, pemOf(next)+keyOf(first)), "does not match")
	g.Get(httpsCertificateURI).Has("CertificateString", pemOf(first))

	g.replaceCertificate(httpsCertificateURI, keyOf(next)+pemOf(next)).Want(http.StatusNoContent)
	g.Get(httpsCertificateURI).Has("CertificateString", pemOf(next))
	if !cert.Current().Leaf.Equal(next.Leaf) {
		t.Error("the server still has the old certificate")
	}
}

func TestCertificateFromASigningRequest(t *testing.T) {
	cert, ca := selfSigned(t), selfSigned(t).Current()
	g := startGuarded(t, redfish.Options{Certificate: cert})
	resp := g.Do(http.MethodPost, certificateActions+"GenerateCSR", `{"CommonName":"bmc","AlternativeNames":["bmc.example","::1"],
		"CertificateCollection":{"@odata.id":"`+strings.TrimSuffix(httpsCertificateURI, "/1")+`"}}`).Want(http.StatusOK)
	block, _ := pem.Decode([]byte(resp.Text("CSRString")))
	csr, err := x509.ParseCertificateRequest(block.Bytes)
	succeed(t, err)
	sign := func(until time.Time) string {
		template := &x509.Certificate{Subject: csr.Subject, DNSNames: csr.DNSNames, IPAddresses: csr.IPAddresses, NotAfter: until}
		der, err := x509.CreateCertificate(rand.Reader, template, ca.Leaf, csr.PublicKey, ca.PrivateKey)
		succeed(t, err)
		return pemOf(&tls.Certificate{Certificate: [][]byte{der}})
	}
	wantCertificateRefused(t, g.replaceCertificate(httpsCertificateURI, sign(time.Now().Add(-time.Hour))), "valid only")
	g.replaceCertificate(httpsCertificateURI, sign(time.Now().Add(time.Hour))).Want(http.StatusNoContent)
	succeed(t, cert.Current().Leaf.VerifyHostname("bmc.example"))
	succeed(t, cert.Current().Leaf.VerifyHostname("::1"))
}
