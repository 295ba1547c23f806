package redfish

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/vino-bmc/vino-bmc/redfish/internal/odata"
	"github.com/vino-bmc/vino-bmc/vm"
)

// Certificate is the certificate of the TLS server in front of a [Service].
type Certificate interface {
	// Current returns the certificate that new connections get.
	Current() *tls.Certificate
	// Replace makes another one current. It has been checked against its key.
	Replace(tls.Certificate) error
}

var (
	httpsCertificatesPath = ManagerPath.Sub("NetworkProtocol/HTTPS/Certificates")
	httpsCertificatePath  = httpsCertificatesPath.Sub("1")
	generateCSRPath       = RootPath.Sub("CertificateService/Actions/CertificateService.GenerateCSR")
)

func init() {
	register(FeaturesFull, []Resource{
		{Path: httpsCertificatesPath, Schema: "CertificateCollection", needsTLS: true, Get: Allow(configureManager, listHTTPSCertificates)},
		{Path: httpsCertificatePath, Schema: certificateSchema, needsTLS: true, Get: Allow(configureManager, getHTTPSCertificate)},
		{Path: generateCSRPath, needsTLS: true, Post: Allow(configureManager, with(decoded[csrParameters], generateCSR))},
	})
}

func listHTTPSCertificates(r *Request) (any, error) {
	return newCollection(r, "HTTPS certificates", []link{{r.URI("1")}}), nil
}

func getHTTPSCertificate(r *Request) (any, error) {
	chain, err := x509.ParseCertificates(slices.Concat(r.opts.Certificate.Current().Certificate...))
	if err != nil {
		return nil, err
	}
	return newCertificateResource(r.uriOf(httpsCertificatePath, r.Machine.UUID), "HTTPS certificate", chain), nil
}

// replaceHTTPSCertificate refuses what would lock clients out.
func replaceHTTPSCertificate(r *Request, in certificateFields) error {
	chain, keyPEM, err := in.chain(r)
	if err != nil {
		return err
	}
	leaf := chain[0]
	if now := time.Now(); now.After(leaf.NotAfter) || now.Add(time.Hour).Before(leaf.NotBefore) {
		return r.badCertificate("it is valid only from " + odata.Timestamp(leaf.NotBefore) + " to " + odata.Timestamp(leaf.NotAfter))
	}
	if keyPEM == nil {
		if keyPEM = heldKeyFor(r, leaf); keyPEM == nil {
			return r.badCertificate("add its private key: it is for neither the current key nor that of the last GenerateCSR")
		}
	}
	cert, err := tls.X509KeyPair([]byte(encodeChain(chain)), keyPEM)
	if err != nil {
		return r.badCertificate(err.Error())
	}
	return r.opts.Certificate.Replace(cert)
}

// heldKeyFor returns the PEM key that the service has for a certificate, or nil.
func heldKeyFor(r *Request, leaf *x509.Certificate) []byte {
	keys := []crypto.PrivateKey{r.opts.Certificate.Current().PrivateKey}
	if requested := r.signingKey.Load(); requested != nil {
		keys = append(keys, *requested)
	}
	wanted, _ := leaf.PublicKey.(interface{ Equal(crypto.PublicKey) bool })
	for _, key := range keys {
		if signer, ok := key.(crypto.Signer); ok && wanted != nil && wanted.Equal(signer.Public()) {
			if der, err := x509.MarshalPKCS8PrivateKey(key); err == nil {
				return pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})
			}
		}
	}
	return nil
}

type csrParameters struct {
	CertificateCollection            reference `redfish:"required"`
	CommonName                       string    `redfish:"required"`
	AlternativeNames                 []string
	Organization, OrganizationalUnit string
	City, State, Country             string
	KeyPairAlgorithm                 *string
	KeyCurveID                       *string `json:"KeyCurveId"`
	KeyBitLength                     *int
	// These are for the CA to decide or to know, and stay out of the request.
	KeyUsage             []string
	Email, ContactPerson string
}

func (in *csrParameters) newKey(r *Request) (crypto.Signer, error) {
	const algRSA, curve384 = "TPM_ALG_RSA", "TPM_ECC_NIST_P384"
	var bad odata.Problems
	bad.Add(r.OneOf("KeyPairAlgorithm", in.KeyPairAlgorithm, "TPM_ALG_ECDSA", algRSA))
	bad.Add(r.OneOf("KeyCurveId", in.KeyCurveID, "TPM_ECC_NIST_P256", curve384))
	wantsRSA := valueOr(in.KeyPairAlgorithm, "") == algRSA
	if wantsRSA {
		bad.Add(r.Between("KeyBitLength", in.KeyBitLength, 2048, 4096))
	}
	switch err := bad.Err(); {
	case err != nil:
		return nil, err
	case wantsRSA:
		return rsa.GenerateKey(rand.Reader, valueOr(in.KeyBitLength, 2048))
	case valueOr(in.KeyCurveID, "") == curve384:
		return ecdsa.GenerateKey(elliptic.P384(), rand.Reader)
	}
	return ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
}

func (in *csrParameters) template() *x509.CertificateRequest {
	given := func(value string) []string {
		return slices.DeleteFunc([]string{value}, func(v string) bool { return v == "" })
	}
	t := &x509.CertificateRequest{Subject: pkix.Name{
		CommonName: in.CommonName, Organization: given(in.Organization), OrganizationalUnit: given(in.OrganizationalUnit),
		Locality: given(in.City), Province: given(in.State), Country: given(in.Country),
	}}
	for _, name := range in.AlternativeNames {
		if ip := net.ParseIP(name); ip != nil {
			t.IPAddresses = append(t.IPAddresses, ip)
		} else {
			t.DNSNames = append(t.DNSNames, name)
		}
	}
	return t
}

// generateCSR makes a key that stays in memory until its certificate arrives.
func generateCSR(r *Request, in csrParameters) (any, error) {
	target, err := r.lookUp(in.CertificateCollection.URI)
	if err == nil && target.route.Path != httpsCertificatesPath {
		err = vm.ErrNotFound
	}
	if err != nil {
		return nil, r.badReference("CertificateCollection", in.CertificateCollection.URI, err)
	}
	key, err := in.newKey(r)
	if err != nil {
		return nil, err
	}
	der, err := x509.CreateCertificateRequest(rand.Reader, in.template(), key)
	if err != nil {
		return nil, r.BadFormat("AlternativeNames", strings.Join(in.AlternativeNames, ", ")).Because(err.Error())
	}
	r.signingKey.Store(&key)
	r.Summary = "request a certificate for " + odata.Shorten(in.CommonName)
	return struct {
		CSRString             string
		CertificateCollection link
	}{
		string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: der})),
		link{r.uriOf(httpsCertificatesPath, target.Machine.UUID)},
	}, nil
}
