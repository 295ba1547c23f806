package redfish

import (
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"

	"github.com/vino-bmc/vino-bmc/redfish/internal/odata"
	"github.com/vino-bmc/vino-bmc/vm"
)

const (
	certificateSchema = "Certificate.v1_11_0"

	// maxCertificateBytes holds some dozens of certificates.
	maxCertificateBytes = 64 << 10
)

var certificateFormats = []string{"PEM", "PEMchain"}

func init() {
	service := RootPath.Sub("CertificateService")
	register(FeaturesFull, []Resource{
		{Path: service, Schema: "CertificateService.v1_2_1", Linked: true, Get: Allow(login, getCertificateService)},
		{
			Path: service.Sub("CertificateLocations"), Schema: "CertificateLocations.v1_0_4", Linked: true,
			Get: Allow(configureManager, with(visibleMachines, getCertificateLocations)),
		},
		{Path: service.Sub("Actions/CertificateService.ReplaceCertificate"), Post: Allow(configureManager, replaceCertificate)},
	})
}

type certificateService struct {
	Common
	Actions struct {
		Replace struct {
			action
			Formats []string `json:"CertificateType@Redfish.AllowableValues"`
		} `json:"#CertificateService.ReplaceCertificate"`
		GenerateCSR action `json:"#CertificateService.GenerateCSR,omitzero"`
	}
}

func getCertificateService(r *Request) (any, error) {
	body := certificateService{
		Common: r.Common("Certificate service"),
	}
	body.Actions.Replace.Target, body.Actions.Replace.Formats = r.URI("Actions/CertificateService.ReplaceCertificate"), certificateFormats
	body.Actions.GenerateCSR.Target = r.uriOf(generateCSRPath)
	return body, nil
}

type certificateLocations struct {
	Common
	Links struct{ Certificates []link }
}

func getCertificateLocations(r *Request, machines []*vm.Machine) (any, error) {
	links := []link{}
	if len(machines) > 0 {
		// The service has one certificate, which every manager shows.
		links = r.linksTo(httpsCertificatePath, machines[0].UUID)
	}
	for _, m := range machines {
		for _, d := range r.profile.Media {
			if mediaCAs(m, d.ID) != nil {
				links = append(links, link{r.uriOf(mediaCertificatePath, m.UUID, d.ID)})
			}
		}
	}
	body := certificateLocations{Common: r.Common("Certificate locations")}
	body.Links.Certificates = links
	return body, nil
}

// certificateFields is how a client hands over a certificate.
type certificateFields struct {
	CertificateString string `redfish:"required"`
	CertificateType   string `redfish:"required"`
}

// chain parses the certificates, and returns any other PEM blocks apart.
func (in certificateFields) chain(r *Request) (chain []*x509.Certificate, others []byte, _ error) {
	if p := r.OneOf("CertificateType", &in.CertificateType, certificateFormats...); p != nil {
		return nil, nil, p
	}
	chain, others, err := parseChain(in.CertificateString)
	if err != nil {
		return nil, nil, r.badCertificate(err.Error())
	}
	return chain, others, nil
}

// badCertificate does not repeat the value, which may hold a key.
func (r *Request) badCertificate(why string) *odata.Problem {
	return r.BadFormat("CertificateString", "").Because(why)
}

func parseChain(text string) (chain []*x509.Certificate, others []byte, _ error) {
	if len(text) > maxCertificateBytes {
		return nil, nil, fmt.Errorf("it is longer than %d bytes", maxCertificateBytes)
	}
	blocks := 0
	for block, rest := pem.Decode([]byte(strings.TrimPrefix(text, "\ufeff"))); block != nil; block, rest = pem.Decode(rest) {
		if blocks++; block.Type != "CERTIFICATE" {
			others = append(others, pem.EncodeToMemory(block)...)
			continue
		}
		cert, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return nil, nil, err
		}
		chain = append(chain, cert)
	}
	switch {
	case blocks != strings.Count(text, "-----BEGIN "):
		return nil, nil, errors.New("a PEM block is damaged")
	case len(chain) == 0:
		return nil, nil, errors.New("it holds no PEM certificate")
	}
	return chain, others, nil
}

func encodeChain(chain []*x509.Certificate) string {
	var text strings.Builder
	for _, cert := range chain {
		text.Write(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert.Raw}))
	}
	return text.String()
}

// reference is a link in a request. Clients of sushy-tools send the bare URI.
type reference link

func (ref *reference) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, &ref.URI) == nil {
		return nil
	}
	return json.Unmarshal(data, (*link)(ref))
}

func replaceCertificate(r *Request) (any, error) {
	var in struct {
		certificateFields
		Target reference `json:"CertificateUri" redfish:"required"`
	}
	if err := r.Decode(&in); err != nil {
		return nil, err
	}
	target, err := r.lookUp(in.Target.URI)
	if err == nil {
		r.Summary = "replace a certificate"
		switch target.route.Path {
		case httpsCertificatePath:
			return nil, replaceHTTPSCertificate(r, in.certificateFields)
		case mediaCertificatePath, Path{ownerManager, mediaCertificatePath.below}:
			if _, err = with(findDevice, getMediaCertificate)(target); err == nil {
				r.Machine = target.Machine
				return nil, storeMediaCA(r, target.Param("device"), in.certificateFields, nil)
			}
		default:
			err = vm.ErrNotFound
		}
	}
	return nil, r.badReference("CertificateUri", in.Target.URI, err)
}

type certificateResource struct {
	Common
	CertificateString             string
	CertificateType               string
	Subject, Issuer               certificateName
	ValidNotBefore, ValidNotAfter string
	Fingerprint                   string
	FingerprintHashAlgorithm      string
}

type certificateName struct {
	CommonName, Organization, OrganizationalUnit string `json:",omitempty"`
	City, State, Country                         string `json:",omitempty"`
}

func newCertificateName(n pkix.Name) certificateName {
	join := func(parts []string) string { return strings.Join(parts, ", ") }
	return certificateName{n.CommonName, join(n.Organization), join(n.OrganizationalUnit), join(n.Locality), join(n.Province), join(n.Country)}
}

// newCertificateResource describes a chain by its first certificate.
func newCertificateResource(uri, name string, chain []*x509.Certificate) certificateResource {
	first, format := chain[0], "PEM"
	if len(chain) > 1 {
		format = "PEMchain"
	}
	return certificateResource{
		Common:                   odata.NewCommon(certificateSchema, uri, name),
		CertificateString:        encodeChain(chain),
		CertificateType:          format,
		Subject:                  newCertificateName(first.Subject),
		Issuer:                   newCertificateName(first.Issuer),
		ValidNotBefore:           odata.Timestamp(first.NotBefore),
		ValidNotAfter:            odata.Timestamp(first.NotAfter),
		Fingerprint:              strings.ReplaceAll(fmt.Sprintf("% X", sha256.Sum256(first.Raw)), " ", ":"),
		FingerprintHashAlgorithm: "TPM_ALG_SHA256",
	}
}
