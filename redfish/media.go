package redfish

import (
	"net/http"
	"net/url"
	"path"
	"strconv"
	"strings"

	"github.com/vino-bmc/vino-bmc/internal/egress"
	"github.com/vino-bmc/vino-bmc/vm"
)

const (
	insertMedia = "Actions/VirtualMedia.InsertMedia"
	ejectMedia  = "Actions/VirtualMedia.EjectMedia"

	mediaListType   odataType = "#VirtualMediaCollection.VirtualMediaCollection"
	mediaDeviceType odataType = "#VirtualMedia.v1_6_5.VirtualMedia"

	settingVerifyPrefix = "verify-certificate." // and the device's id
)

// mediaFamily serves the same devices below the system and, for scripts that
// predate that place, below the manager.
func (s *Service) mediaFamily() family {
	f := family{needs: FeaturesVirtualMedia, types: []odataType{mediaListType, mediaDeviceType}}
	for _, list := range []string{systemPath + "/VirtualMedia", managerPath + "/VirtualMedia"} {
		device := list + "/{device}"
		f.routes = append(f.routes, []route{
			{http.MethodGet, list, login, s.listMedia},
			{http.MethodGet, device, login, s.getMedia},
			{http.MethodPatch, device, configureManager, s.patchMedia},
			{http.MethodPost, device + "/" + insertMedia, configureManager, s.insertMedia},
			{http.MethodPost, device + "/" + ejectMedia, configureManager, s.ejectMedia},
		}...)
	}
	return f
}

type virtualMedia struct {
	resource
	writable
	MediaTypes           []string
	Image, ImageName     *string
	Inserted             bool
	WriteProtected       bool
	ConnectedVia         string
	TransferMethod       *string
	TransferProtocolType *string
	VerifyCertificate    bool
	Status               status
	Certificates         link `json:",omitzero"`
	Actions              struct {
		Insert struct {
			action
			Protocols []string `json:"TransferProtocolType@Redfish.AllowableValues"`
			Methods   []string `json:"TransferMethod@Redfish.AllowableValues"`
		} `json:"#VirtualMedia.InsertMedia"`
		Eject action `json:"#VirtualMedia.EjectMedia"`
	}
}

var (
	imageProtocols  = []string{"HTTP", "HTTPS"}
	transferMethods = []string{"Stream", "Upload"}
)

// mediaDevice returns the device that the path names.
func (s *Service) mediaDevice(r *request) (MediaDevice, error) {
	return pick(r, "device", s.opts.Media, func(d MediaDevice) string { return d.ID })
}

func (s *Service) verifiesTLS(m *vm.Machine, d MediaDevice) bool {
	if verify, err := strconv.ParseBool(m.Settings[settingVerifyPrefix+d.ID]); err == nil {
		return verify
	}
	return s.opts.VerifyImageTLS
}

func (s *Service) listMedia(r *request) (any, error) {
	members := linkEach(s.opts.Media, func(d MediaDevice) string { return r.uri(d.ID) })
	return newCollection(mediaListType, r.uri(), "Virtual media", members), nil
}

func (s *Service) getMedia(r *request) (any, error) {
	d, err := s.mediaDevice(r)
	if err != nil {
		return nil, err
	}
	image, inserted := r.machine.Media[d.Slot]
	v := virtualMedia{
		resource:          newResource(mediaDeviceType, r.uri(), d.Name),
		writable:          mediaWritable,
		MediaTypes:        append([]string{}, d.Types...),
		Image:             orNull(r.caller.ImageURL(image.URL)),
		Inserted:          inserted,
		WriteProtected:    !image.Writable,
		ConnectedVia:      "NotConnected",
		VerifyCertificate: s.verifiesTLS(r.machine, d),
		Status:            statusOK,
		Certificates:      s.linkTo(mediaPath+"/Certificates", r.machine.UUID, d.ID),
	}
	if inserted {
		v.ConnectedVia, v.TransferMethod = "URI", new("Upload")
	}
	if u, err := url.Parse(image.URL); err == nil && u.Host != "" {
		_, name := path.Split(u.Path)
		v.ImageName, v.TransferProtocolType = orNull(name), new(strings.ToUpper(u.Scheme))
	}
	v.Actions.Insert.Protocols, v.Actions.Insert.Methods = imageProtocols, transferMethods
	v.Actions.Insert.Target, v.Actions.Eject.Target = r.uri(insertMedia), r.uri(ejectMedia)
	return v, nil
}

// imageOptions go with an image, in the action and in a PATCH.
type imageOptions struct {
	Inserted, WriteProtected             *bool
	UserName, Password                   nullable[string]
	TransferMethod, TransferProtocolType *string
}

func (s *Service) insertMedia(r *request) (any, error) {
	d, err := s.mediaDevice(r)
	if err != nil {
		return nil, err
	}
	var body struct {
		Image string `redfish:"required"`
		imageOptions
	}
	if err := s.decode(r, &body); err != nil {
		return nil, err
	}
	return nil, s.insert(r, d, body.Image, body.imageOptions, s.verifiesTLS(r.machine, d))
}

// insert returns once the image is in the drive: Ironic powers on right after.
func (s *Service) insert(r *request, d MediaDevice, address string, o imageOptions, verify bool) error {
	var bad problems
	bad.add(r.oneOf("TransferProtocolType", o.TransferProtocolType, imageProtocols...))
	bad.add(r.oneOf("TransferMethod", o.TransferMethod, transferMethods...))
	if address == "" {
		bad.add(r.badFormat("Image", address).because("give an http or https URL"))
	}
	if !valueOr(o.Inserted, true) {
		bad.add(r.outOfRange("Inserted", "false").because("a drive cannot hold an image that is not inserted"))
	}
	if err := bad.err(); err != nil {
		return err
	}
	if o.TransferProtocolType != nil && !strings.Contains(address, "://") {
		address = strings.ToLower(*o.TransferProtocolType) + "://" + address
	}
	r.summary = "insert " + shorten(egress.Redact(address)) + " into " + d.ID
	return s.machines.Insert(r.Context(), r.machine.UUID, d.Slot, vm.Image{
		URL:       address,
		Username:  o.UserName.value,
		Password:  o.Password.value,
		Writable:  !valueOr(o.WriteProtected, true),
		VerifyTLS: verify,
		CAs:       mediaCAs(r.machine, d.ID),
	})
}

func (s *Service) ejectMedia(r *request) (any, error) {
	d, err := s.mediaDevice(r)
	if err != nil {
		return nil, err
	}
	if err := s.decode(r, &struct{}{}); err != nil {
		return nil, err
	}
	return nil, s.eject(r, d)
}

func (s *Service) eject(r *request, d MediaDevice) error {
	r.summary = "eject " + d.ID
	return s.machines.Eject(r.Context(), r.machine.UUID, d.Slot)
}

type mediaPatch struct {
	Image nullable[string]
	imageOptions
	VerifyCertificate *bool
}

var mediaWritable = writableBy[mediaPatch]()

// patchMedia is the older way to insert and eject, and sets VerifyCertificate.
func (s *Service) patchMedia(r *request) (any, error) {
	d, err := s.mediaDevice(r)
	if err != nil {
		return nil, err
	}
	var body mediaPatch
	if err := s.decode(r, &body); err != nil {
		return nil, err
	}
	verify := valueOr(body.VerifyCertificate, s.verifiesTLS(r.machine, d))
	// The image goes first, since it is what may be refused.
	switch {
	case body.Image.value != "":
		r.endTurn() // A slow download must hold up no eject.
		err = s.insert(r, d, body.Image.value, body.imageOptions, verify)
	case body.Image.present && valueOr(body.Inserted, false):
		err = msgPropertyConflict.with("Inserted", "Image").at("Inserted")
	case body.Image.present, !valueOr(body.Inserted, true):
		err = s.eject(r, d)
	case body.needsImage(r.machine, d):
		err = r.missing("Image").because("the other properties describe the image that is inserted with them")
	}
	if err != nil || body.VerifyCertificate == nil {
		return nil, err
	}
	return nil, s.store(r, map[string]string{settingVerifyPrefix + d.ID: strconv.FormatBool(verify)})
}

// needsImage reports whether a patch asks for what only an insert can change.
func (p mediaPatch) needsImage(m *vm.Machine, d MediaDevice) bool {
	image, inserted := m.Media[d.Slot]
	return valueOr(p.Inserted, inserted) != inserted ||
		valueOr(p.WriteProtected, !image.Writable) == image.Writable ||
		p.UserName.value != "" || p.Password.value != "" ||
		p.TransferMethod != nil || p.TransferProtocolType != nil
}
