package redfish

import (
	"net/http"
	"strings"

	"github.com/vino-bmc/vino-bmc/vm"
)

// A device has one certificate resource, under the id that sushy-tools gives
// it. That may hold several CAs.
const (
	mediaCertificatesPath = mediaPath + "/Certificates"
	mediaCertificatePath  = mediaCertificatesPath + "/Default"
)

func (s *Service) mediaCertificateFamily() family {
	f := family{needs: FeaturesVirtualMedia, types: []odataType{certificatesType, certificateType}}
	for _, rt := range []route{
		{http.MethodGet, mediaCertificatesPath, configureComponents, s.listMediaCertificates},
		{http.MethodPost, mediaCertificatesPath, configureComponents, s.addMediaCertificate},
		{http.MethodGet, mediaCertificatePath, configureComponents, s.getMediaCertificate},
		{http.MethodDelete, mediaCertificatePath, configureComponents, s.deleteMediaCertificate},
	} {
		f.routes = append(f.routes, rt, route{rt.method, underManager(rt.path), rt.privilege, rt.handle})
	}
	return f
}

// underManager returns the other route of something below a system.
func underManager(pattern string) string {
	return managerPath + strings.TrimPrefix(pattern, systemPath)
}

func mediaCASetting(device string) string { return "ca." + device }

// mediaCAs returns the PEM certificates that a device trusts, or nil.
func mediaCAs(m *vm.Machine, device string) []string {
	if text := m.Settings[mediaCASetting(device)]; text != "" {
		return []string{text}
	}
	return nil
}

func (s *Service) listMediaCertificates(r *request) (any, error) {
	d, err := s.mediaDevice(r)
	if err != nil {
		return nil, err
	}
	uuid := r.machine.UUID
	members := linkEach(mediaCAs(r.machine, d.ID), func(string) string { return fill(mediaCertificatePath, uuid, d.ID) })
	return newCollection(certificatesType, fill(mediaCertificatesPath, uuid, d.ID), "Trusted certificates", members), nil
}

func (s *Service) getMediaCertificate(r *request) (any, error) {
	d, err := s.mediaDevice(r)
	if err != nil {
		return nil, err
	}
	chain, _, err := parseChain(r.machine.Settings[mediaCASetting(d.ID)])
	if err != nil {
		return nil, r.notFound()
	}
	return newCertificateResource(fill(mediaCertificatePath, r.machine.UUID, d.ID), "Trusted certificate", chain), nil
}

func (s *Service) addMediaCertificate(r *request) (any, error) {
	d, err := s.mediaDevice(r)
	if err != nil {
		return nil, err
	}
	var in certificateFields
	if err := s.decode(r, &in); err != nil {
		return nil, err
	}
	r.summary = "trust a certificate for " + d.ID
	err = s.storeMediaCA(r, d.ID, in, func(m *vm.Machine) error {
		if mediaCAs(m, d.ID) != nil {
			return msgAlreadyExists.with("Certificate", "Id", "Default").because("delete or replace it; a PEMchain holds several CAs")
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	chain, _, _ := parseChain(in.CertificateString) // it has just been accepted
	body := newCertificateResource(fill(mediaCertificatePath, r.machine.UUID, d.ID), "Trusted certificate", chain)
	return created(body.URI, body), nil
}

func (s *Service) storeMediaCA(r *request, device string, in certificateFields, onlyIf func(*vm.Machine) error) error {
	chain, others, err := in.chain(r)
	if err != nil {
		return err
	}
	// Every libvirt client can read what is stored.
	if others != nil {
		return r.badCertificate("give certificates only, and no key")
	}
	change := vm.Change{If: onlyIf, Settings: map[string]string{mediaCASetting(device): encodeChain(chain)}}
	return s.machines.Update(r.Context(), r.machine.UUID, change)
}

func (s *Service) deleteMediaCertificate(r *request) (any, error) {
	if _, err := s.getMediaCertificate(r); err != nil {
		return nil, err
	}
	device := r.param("device")
	r.summary = "delete the certificate of " + device
	return nil, s.machines.Update(r.Context(), r.machine.UUID, vm.Change{Settings: map[string]string{mediaCASetting(device): ""}})
}
