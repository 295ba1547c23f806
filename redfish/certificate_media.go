package redfish

import (
	"github.com/vino-bmc/vino-bmc/redfish/internal/odata"
	"github.com/vino-bmc/vino-bmc/vm"
)

// A device has one certificate resource, under the id that sushy-tools gives
// it. That may hold several CAs.
var mediaCertificatePath = mediaPath.Sub("Certificates/Default")

func init() {
	for _, parent := range []Path{SystemPath, ManagerPath} {
		list := parent.Sub("VirtualMedia/{device}/Certificates")
		register(FeaturesVirtualMedia, []Resource{
			{
				Path: list, Schema: "CertificateCollection",
				Get:  Allow(configureComponents, with(findDevice, listMediaCertificates)),
				Post: Allow(configureComponents, with(findDevice, addMediaCertificate)),
			},
			{
				Path: list.Sub("Default"), Schema: certificateSchema,
				Get:    Allow(configureComponents, with(findDevice, getMediaCertificate)),
				Delete: Allow(configureComponents, with(findDevice, deleteMediaCertificate)),
			},
		})
	}
}

func mediaCASetting(device string) string { return "ca." + device }

// mediaCAs returns the PEM certificates that a device trusts, or nil.
func mediaCAs(m *vm.Machine, device string) []string {
	if text := m.Settings[mediaCASetting(device)]; text != "" {
		return []string{text}
	}
	return nil
}

func mediaCertificateURI(r *Request, d MediaDevice) string {
	_, device := r.devices()
	return r.URIOf(device.Sub("Certificates/Default"), d.ID)
}

func listMediaCertificates(r *Request, d MediaDevice) (any, error) {
	_, device := r.devices()
	members := linkEach(mediaCAs(r.Machine, d.ID), func(string) string { return mediaCertificateURI(r, d) })
	list := newCollection(r, "Trusted certificates", members)
	list.URI = r.URIOf(device.Sub("Certificates"), d.ID)
	return list, nil
}

func getMediaCertificate(r *Request, d MediaDevice) (any, error) {
	chain, _, err := parseChain(r.Machine.Settings[mediaCASetting(d.ID)])
	if err != nil {
		return nil, r.NotFound()
	}
	return newCertificateResource(mediaCertificateURI(r, d), "Trusted certificate", chain), nil
}

func addMediaCertificate(r *Request, d MediaDevice) (any, error) {
	var in certificateFields
	if err := r.Decode(&in); err != nil {
		return nil, err
	}
	r.Summary = "trust a certificate for " + d.ID
	err := storeMediaCA(r, d.ID, in, func(m *vm.Machine) error {
		if mediaCAs(m, d.ID) != nil {
			return odata.ResourceAlreadyExists.With("Certificate", "Id", "Default").Because("delete or replace it; a PEMchain holds several CAs")
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	chain, _, _ := parseChain(in.CertificateString) // it has just been accepted
	body := newCertificateResource(mediaCertificateURI(r, d), "Trusted certificate", chain)
	return odata.Created(body.URI, body), nil
}

func storeMediaCA(r *Request, device string, in certificateFields, onlyIf func(*vm.Machine) error) error {
	chain, others, err := in.chain(r)
	if err != nil {
		return err
	}
	// Every libvirt client can read what is stored.
	if others != nil {
		return r.badCertificate("give certificates only, and no key")
	}
	change := vm.Change{If: onlyIf, Settings: map[string]string{mediaCASetting(device): encodeChain(chain)}}
	return r.machines.Update(r.Context(), r.Machine.UUID, change)
}

func deleteMediaCertificate(r *Request, d MediaDevice) (any, error) {
	if _, err := getMediaCertificate(r, d); err != nil {
		return nil, err
	}
	r.Summary = "delete the certificate of " + d.ID
	return nil, r.store(map[string]string{mediaCASetting(d.ID): ""})
}
