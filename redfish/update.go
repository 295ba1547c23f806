package redfish

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/vino-bmc/vino-bmc/internal/egress"
	"github.com/vino-bmc/vino-bmc/redfish/internal/odata"
	"github.com/vino-bmc/vino-bmc/vm"
)

const maxUpdateTargets = 256

var updateProtocols = []string{"HTTP", "HTTPS"}

func init() {
	register(FeaturesFull, []Resource{
		{Path: RootPath.Sub("UpdateService"), Schema: "UpdateService.v1_17_0", Linked: true, Get: Allow(login, getUpdateService)},
		{
			Path: RootPath.Sub("UpdateService/Actions/UpdateService.SimpleUpdate"),
			Post: Allow(configureComponents, with(decoded[updateParameters], simpleUpdate)),
		},
	})
}

type updateService struct {
	Common
	Status                        status
	ServiceEnabled                bool
	MaxImageSizeBytes             int64
	VerifyRemoteServerCertificate bool
	Actions                       struct {
		SimpleUpdate struct {
			action
			Protocols []string `json:"TransferProtocol@Redfish.AllowableValues"`
		} `json:"#UpdateService.SimpleUpdate"`
	}
}

func getUpdateService(r *Request) (any, error) {
	body := updateService{
		Common:                        r.Common("Update service"),
		Status:                        statusOK,
		ServiceEnabled:                true,
		MaxImageSizeBytes:             maxFirmwareBytes,
		VerifyRemoteServerCertificate: r.opts.VerifyImageTLS,
	}
	body.Actions.SimpleUpdate.Target = r.URI("Actions/UpdateService.SimpleUpdate")
	body.Actions.SimpleUpdate.Protocols = updateProtocols
	return body, nil
}

type updateParameters struct {
	ImageURI           string `redfish:"required"`
	TransferProtocol   *string
	Targets            []string
	Username, Password string
	// ForceUpdate changes nothing, since no image is ever too old.
	ForceUpdate bool
}

func simpleUpdate(r *Request, in updateParameters) (any, error) {
	if p := r.OneOf("TransferProtocol", in.TransferProtocol, updateProtocols...); p != nil {
		return nil, p
	}
	// The URI's own scheme wins: Ironic says HTTP for an https URL.
	if in.TransferProtocol != nil && !strings.Contains(in.ImageURI, "://") {
		in.ImageURI = strings.ToLower(*in.TransferProtocol) + "://" + in.ImageURI
	}
	u := &firmwareUpdate{service: r.service, image: in, imageName: odata.Shorten(egress.Redact(in.ImageURI))}
	if _, err := r.egress.Parse(in.ImageURI); err != nil && (!r.profile.SkipFirmwareDownload || in.ImageURI == "") {
		return nil, r.BadFormat("ImageURI", u.imageName).Because(err.Error())
	}
	var err error
	if u.targets, err = updateTargets(r, in); err != nil {
		return nil, err
	}

	t := &task{name: "Firmware update", key: in.ImageURI}
	for _, f := range u.targets {
		t.key += " " + f.key()
		t.systems = append(t.systems, f.machine.UUID)
	}
	if len(u.targets) == 1 {
		r.Machine = u.targets[0].machine
	}
	r.Summary = "update firmware from " + u.imageName
	return startUpdate(r, t, u)
}

func startUpdate(r *Request, t *task, u *firmwareUpdate) (any, error) {
	stopWatching := u.watchBoots()
	started, err := r.tasks.start(t, func(ctx context.Context) ([]odata.Message, bool) {
		defer stopWatching()
		return u.run(ctx)
	})
	if started != t {
		stopWatching()
	}
	if err != nil {
		return nil, err
	}
	if r.profile.SkipFirmwareDownload {
		// Clients of such a BMC do not expect to have to wait.
		select {
		case <-started.done:
		case <-r.Context().Done():
		}
	}
	return accepted(r, started), nil
}

// updateTargets returns each target once. A system has no component, since that
// depends on the image: Ironic names the system whichever component it means.
func updateTargets(r *Request, in updateParameters) ([]firmware, error) {
	if len(in.Targets) > maxUpdateTargets {
		return nil, odata.ArraySizeTooLong.With("Targets", strconv.Itoa(maxUpdateTargets)).At("Targets")
	}
	if len(in.Targets) == 0 {
		machines, err := visibleMachines(r)
		if err != nil {
			return nil, err
		} else if len(machines) != 1 {
			return nil, r.Missing("Targets").Because(fmt.Sprintf("there are %d systems", len(machines)))
		}
		return []firmware{{machine: machines[0]}}, nil
	}
	var targets []firmware
	for i, uri := range in.Targets {
		f, err := updateTarget(r, uri)
		if err != nil {
			return nil, r.badReference("Targets/"+strconv.Itoa(i), uri, err)
		}
		if !slices.ContainsFunc(targets, func(other firmware) bool { return other.key() == f.key() }) {
			targets = append(targets, f)
		}
	}
	return targets, nil
}

func updateTarget(r *Request, uri string) (firmware, error) {
	if !strings.Contains(uri, "/") {
		uri = r.uriOf(SystemPath, uri)
	}
	target, err := r.lookUp(uri)
	if err != nil {
		return firmware{}, err
	}
	switch target.route.Path {
	case SystemPath:
		return firmware{machine: target.Machine}, nil
	case biosPath:
		return firmware{biosFirmware, target.Machine}, nil
	case ManagerPath:
		return firmware{bmcFirmware, target.Machine}, nil
	case firmwarePath:
		return findFirmware(target)
	}
	return firmware{}, vm.ErrNotFound
}
