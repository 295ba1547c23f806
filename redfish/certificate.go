package redfish

import (
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/vino-bmc/vino-bmc/vm"
)

const (
	certificateServicePath   = rootPath + "/CertificateService"
	certificateLocationsPath = certificateServicePath + "/CertificateLocations"
	replaceCertificatePath   = certificateServicePath + "/Actions/CertificateService.ReplaceCertificate"

	certificateServiceType   odataType = "#CertificateService.v1_2_1.CertificateService"
	certificateLocationsType odataType = "#CertificateLocations.v1_0_4.CertificateLocations"
	certificatesType         odataType = "#CertificateCollection.CertificateCollection"
	certificateType          odataType = "#Certificate.v1_11_0.Certificate"

	// maxCertificateBytes holds some dozens of certificates.
	maxCertificateBytes = 64 << 10
)

var certificateFormats = []string{"PEM", "PEMchain"}

func (s *Service) certificateFamily() family {
	return family{
		types: []odataType{certificateServiceType, certificateLocationsType, certificatesType, certificateType},
		routes: []route{
			{http.MethodGet, certificateServicePath, login, s.getCertificateService},
			{http.MethodGet, certificateLocationsPath, configureManager, s.getCertificateLocations},
			{http.MethodPost, replaceCertificatePath, configureManager, s.replaceCertificate},
		},
	}
}

type certificateService struct {
	resource
	CertificateLocations link
	Actions              struct {
		Replace struct {
			action
			Formats []string `json:"CertificateType@Redfish.AllowableValues"`
		} `json:"#CertificateService.ReplaceCertificate"`
		GenerateCSR action `json:"#CertificateService.GenerateCSR,omitzero"`
	}
}

func (s *Service) getCertificateService(*request) (any, error) {
	body := certificateService{
		resource:             newResource(certificateServiceType, certificateServicePath, "Certificate service"),
		CertificateLocations: link{certificateLocationsPath},
	}
	body.Actions.Replace.Target, body.Actions.Replace.Formats = replaceCertificatePath, certificateFormats
	body.Actions.GenerateCSR.Target = s.linkTo(generateCSRPath).URI
	return body, nil
}

type certificateLocations struct {
	resource
	Links struct{ Certificates []link }
}

func (s *Service) getCertificateLocations(r *request) (any, error) {
	machines, err := s.visibleMachines(r)
	if err != nil {
		return nil, err
	}
	links := []link{}
	if len(machines) > 0 {
		// Every manager shows the same one.
		links = s.linksTo(httpsCertificatePath, machines[0].UUID)
	}
	for _, m := range machines {
		for _, d := range s.opts.Media {
			if mediaCAs(m, d.ID) != nil {
				links = append(links, link{fill(mediaCertificatePath, m.UUID, d.ID)})
			}
		}
	}
	body := certificateLocations{resource: newResource(certificateLocationsType, certificateLocationsPath, "Certificate locations")}
	body.Links.Certificates = links
	return body, nil
}

// certificateFields is how a client hands over a certificate.
type certificateFields struct {
	CertificateString string `redfish:"required"`
	CertificateType   string `redfish:"required"`
}

// chain parses the certificates, and returns any other PEM blocks apart.
func (in certificateFields) chain(r *request) (chain []*x509.Certificate, others []byte, _ error) {
	if p := r.oneOf("CertificateType", &in.CertificateType, certificateFormats...); p != nil {
		return nil, nil, p
	}
	chain, others, err := parseChain(in.CertificateString)
	if err != nil {
		return nil, nil, r.badCertificate(err.Error())
	}
	return chain, others, nil
}

// badCertificate does not repeat the value, which may hold a key.
func (r *request) badCertificate(why string) *problem {
	return r.badFormat("CertificateString", "").because(why)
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

func (s *Service) replaceCertificate(r *request) (any, error) {
	var in struct {
		certificateFields
		Target reference `json:"CertificateUri" redfish:"required"`
	}
	if err := s.decode(r, &in); err != nil {
		return nil, err
	}
	target, err := s.lookUp(r, in.Target.URI)
	if err == nil {
		r.summary = "replace a certificate"
		switch target.endpoint.path {
		case httpsCertificatePath:
			return nil, s.replaceHTTPSCertificate(r, in.certificateFields)
		case mediaCertificatePath, underManager(mediaCertificatePath):
			if _, err = s.getMediaCertificate(target); err == nil {
				r.machine = target.machine
				return nil, s.storeMediaCA(r, target.param("device"), in.certificateFields, nil)
			}
		default:
			err = vm.ErrNotFound
		}
	}
	return nil, r.badReference("CertificateUri", in.Target.URI, err)
}

type certificateResource struct {
	resource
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
		resource:                 newResource(certificateType, uri, name),
		CertificateString:        encodeChain(chain),
		CertificateType:          format,
		Subject:                  newCertificateName(first.Subject),
		Issuer:                   newCertificateName(first.Issuer),
		ValidNotBefore:           timestamp(first.NotBefore),
		ValidNotAfter:            timestamp(first.NotAfter),
		Fingerprint:              strings.ReplaceAll(fmt.Sprintf("% X", sha256.Sum256(first.Raw)), " ", ":"),
		FingerprintHashAlgorithm: "TPM_ALG_SHA256",
	}
}
