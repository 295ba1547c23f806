package redfish

import (
	"net/url"
	"path"
	"strconv"
	"strings"

	"github.com/vino-bmc/vino-bmc/internal/egress"
	"github.com/vino-bmc/vino-bmc/redfish/internal/odata"
	"github.com/vino-bmc/vino-bmc/vm"
)

const (
	insertAction = "Actions/VirtualMedia.InsertMedia"
	ejectAction  = "Actions/VirtualMedia.EjectMedia"
	insertInfo   = "InsertMediaActionInfo"

	settingVerifyPrefix = "verify-certificate." // and the device's id
)

var mediaPath = SystemPath.Sub("VirtualMedia/{device}")

// The same devices are served below the system and, for scripts that
// predate that place, below the manager.
func init() {
	for _, parent := range []Path{SystemPath, ManagerPath} {
		device := parent.Sub("VirtualMedia/{device}")
		register(FeaturesVirtualMedia, []Resource{
			{Path: parent.Sub("VirtualMedia"), Schema: "VirtualMediaCollection", Linked: parent == SystemPath, Get: Allow(login, listMedia)},
			{
				Path: device, Schema: "VirtualMedia.v1_6_5",
				Get:   Allow(login, with(findDevice, getMedia)),
				Patch: Allow(configureManager, with(findDevice, patchMedia)),
			},
			{Path: device.Sub(insertAction), Post: Allow(configureManager, with(findDevice, insertMedia))},
			{Path: device.Sub(insertInfo), Schema: "ActionInfo.v1_5_0", Get: Allow(login, with(findDevice, describeInsert))},
			{Path: device.Sub(ejectAction), Post: Allow(configureManager, with(findDevice, ejectMedia))},
		})
	}
}

type virtualMedia struct {
	Common
	odata.Writable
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
			Info      string   `json:"@Redfish.ActionInfo"`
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

// devices returns the media devices below the request's system or manager, and the path of one.
func (r *Request) devices() ([]MediaDevice, Path) {
	if r.route.Path.owner == ownerManager && r.profile.ManagerMedia != nil {
		return r.profile.ManagerMedia, ManagerPath.Sub("VirtualMedia/{device}")
	}
	return r.profile.media(r.Machine), mediaPath
}

// findDevice returns the device that the path names.
func findDevice(r *Request) (MediaDevice, error) {
	devices, _ := r.devices()
	return pick(r, "device", devices, func(d MediaDevice) string { return d.ID })
}

func verifiesTLS(r *Request, d MediaDevice) bool {
	if verify, err := strconv.ParseBool(r.Machine.Settings[settingVerifyPrefix+d.ID]); err == nil {
		return verify
	}
	return r.opts.VerifyImageTLS
}

func listMedia(r *Request) (any, error) {
	devices, _ := r.devices()
	return listOf(r, "Virtual media", devices, func(d MediaDevice) string { return d.ID }), nil
}

func getMedia(r *Request, d MediaDevice) (any, error) {
	image, inserted := r.Machine.Media[d.Slot]
	_, device := r.devices()
	v := virtualMedia{
		Common:            r.Common(d.Name),
		Writable:          mediaWritable,
		MediaTypes:        append([]string{}, d.Types...),
		Image:             orNull(r.caller.ImageURL(image.URL)),
		Inserted:          inserted,
		WriteProtected:    !image.Writable,
		ConnectedVia:      "NotConnected",
		VerifyCertificate: verifiesTLS(r, d),
		Status:            statusOK,
		Certificates:      r.linkTo(device.Sub("Certificates"), r.Machine.UUID, d.ID),
	}
	if inserted {
		v.ConnectedVia, v.TransferMethod = "URI", new("Upload")
	}
	if u, err := url.Parse(image.URL); err == nil && u.Host != "" {
		_, name := path.Split(u.Path)
		v.ImageName, v.TransferProtocolType = orNull(name), new(strings.ToUpper(u.Scheme))
	}
	v.Actions.Insert.Protocols, v.Actions.Insert.Methods = imageProtocols, transferMethods
	v.Actions.Insert.Target, v.Actions.Eject.Target = r.URI(insertAction), r.URI(ejectAction)
	v.Actions.Insert.Info = r.URI(insertInfo)
	return v, nil
}

type actionInfo struct {
	Common
	Parameters []actionParameter
}

type actionParameter struct {
	Name, DataType  string
	Required        bool
	AllowableValues []string `json:",omitempty"`
}

func describeInsert(r *Request, _ MediaDevice) (any, error) {
	return actionInfo{r.Common("Parameters of InsertMedia"), []actionParameter{
		{Name: "Image", DataType: "String", Required: true},
		{Name: "Inserted", DataType: "Boolean"},
		{Name: "WriteProtected", DataType: "Boolean"},
		{Name: "UserName", DataType: "String"},
		{Name: "Password", DataType: "String"},
		{Name: "TransferProtocolType", DataType: "String", AllowableValues: imageProtocols},
		{Name: "TransferMethod", DataType: "String", AllowableValues: transferMethods},
	}}, nil
}

// imageOptions go with an image, in the action and in a PATCH.
type imageOptions struct {
	Inserted, WriteProtected             *bool
	UserName, Password                   odata.Nullable[string]
	TransferMethod, TransferProtocolType *string
}

func insertMedia(r *Request, d MediaDevice) (any, error) {
	var body struct {
		Image string `redfish:"required"`
		imageOptions
	}
	if err := r.Decode(&body); err != nil {
		return nil, err
	}
	return nil, insert(r, d, body.Image, body.imageOptions, verifiesTLS(r, d))
}

// insert returns once the image is in the drive: Ironic powers on right after.
func insert(r *Request, d MediaDevice, address string, o imageOptions, verify bool) error {
	var bad odata.Problems
	bad.Add(r.OneOf("TransferProtocolType", o.TransferProtocolType, imageProtocols...))
	bad.Add(r.OneOf("TransferMethod", o.TransferMethod, transferMethods...))
	if address == "" {
		bad.Add(r.BadFormat("Image", address).Because("give an http or https URL"))
	}
	if !valueOr(o.Inserted, true) {
		bad.Add(r.OutOfRange("Inserted", "false").Because("a drive cannot hold an image that is not inserted"))
	}
	if err := bad.Err(); err != nil {
		return err
	}
	if o.TransferProtocolType != nil && !strings.Contains(address, "://") {
		address = strings.ToLower(*o.TransferProtocolType) + "://" + address
	}
	r.Summary = "insert " + odata.Shorten(egress.Redact(address)) + " into " + d.ID
	return insertInto(r, d, vm.Image{
		URL:       address,
		Username:  o.UserName.Value,
		Password:  o.Password.Value,
		Writable:  !valueOr(o.WriteProtected, true),
		VerifyTLS: verify,
		CAs:       mediaCAs(r.Machine, d.ID),
	})
}

func ejectMedia(r *Request, d MediaDevice) (any, error) {
	if err := r.Decode(&struct{}{}); err != nil {
		return nil, err
	}
	return nil, eject(r, d)
}

func eject(r *Request, d MediaDevice) error {
	r.Summary = "eject " + d.ID
	return r.machines.Eject(r.Context(), r.Machine.UUID, d.Slot)
}

type mediaPatch struct {
	Image odata.Nullable[string]
	imageOptions
	VerifyCertificate *bool
}

var mediaWritable = odata.WritableBy[mediaPatch]()

// patchMedia is the older way to insert and eject, and sets VerifyCertificate.
func patchMedia(r *Request, d MediaDevice) (any, error) {
	var body mediaPatch
	if err := r.Decode(&body); err != nil {
		return nil, err
	}
	verify := valueOr(body.VerifyCertificate, verifiesTLS(r, d))
	var err error
	// The image goes first, since it is what may be refused.
	switch {
	case body.Image.Value != "":
		r.unlock() // A slow download must hold up no eject.
		err = insert(r, d, body.Image.Value, body.imageOptions, verify)
	case body.Image.Present && valueOr(body.Inserted, false):
		err = odata.PropertyValueConflict.With("Inserted", "Image").At("Inserted")
	case body.Image.Present, !valueOr(body.Inserted, true):
		err = eject(r, d)
	case body.needsImage(r.Machine, d):
		err = r.Missing("Image").Because("the other properties describe the image that is inserted with them")
	}
	if err != nil || body.VerifyCertificate == nil {
		return nil, err
	}
	return nil, r.store(map[string]string{settingVerifyPrefix + d.ID: strconv.FormatBool(verify)})
}

// needsImage reports whether a patch asks for what only an insert can change.
func (p mediaPatch) needsImage(m *vm.Machine, d MediaDevice) bool {
	image, inserted := m.Media[d.Slot]
	return valueOr(p.Inserted, inserted) != inserted ||
		valueOr(p.WriteProtected, !image.Writable) == image.Writable ||
		p.UserName.Value != "" || p.Password.Value != "" ||
		p.TransferMethod != nil || p.TransferProtocolType != nil
}
