package redfish

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/vino-bmc/vino-bmc/internal/egress"
	"github.com/vino-bmc/vino-bmc/vm"
)

const (
	updateServicePath = rootPath + "/UpdateService"
	simpleUpdatePath  = updateServicePath + "/Actions/UpdateService.SimpleUpdate"

	updateServiceType odataType = "#UpdateService.v1_17_0.UpdateService"

	maxUpdateTargets = 256
)

var updateProtocols = []string{"HTTP", "HTTPS"}

func (s *Service) updateFamily() family {
	return family{
		types: []odataType{updateServiceType},
		routes: []route{
			{http.MethodGet, updateServicePath, login, s.getUpdateService},
			{http.MethodPost, simpleUpdatePath, configureComponents, s.simpleUpdate},
		},
	}
}

type updateService struct {
	resource
	Status                        status
	ServiceEnabled                bool
	MaxImageSizeBytes             int64
	VerifyRemoteServerCertificate bool
	FirmwareInventory             link
	Actions                       struct {
		SimpleUpdate struct {
			action
			Protocols []string `json:"TransferProtocol@Redfish.AllowableValues"`
		} `json:"#UpdateService.SimpleUpdate"`
	}
}

func (s *Service) getUpdateService(*request) (any, error) {
	body := updateService{
		resource:                      newResource(updateServiceType, updateServicePath, "Update service"),
		Status:                        statusOK,
		ServiceEnabled:                true,
		MaxImageSizeBytes:             maxFirmwareBytes,
		VerifyRemoteServerCertificate: s.opts.VerifyImageTLS,
		FirmwareInventory:             link{firmwareListPath},
	}
	body.Actions.SimpleUpdate.Target = simpleUpdatePath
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

func (s *Service) simpleUpdate(r *request) (any, error) {
	var in updateParameters
	if err := s.decode(r, &in); err != nil {
		return nil, err
	}
	if p := r.oneOf("TransferProtocol", in.TransferProtocol, updateProtocols...); p != nil {
		return nil, p
	}
	// The URI's own scheme wins: Ironic says HTTP for an https URL.
	if in.TransferProtocol != nil && !strings.Contains(in.ImageURI, "://") {
		in.ImageURI = strings.ToLower(*in.TransferProtocol) + "://" + in.ImageURI
	}
	u := &firmwareUpdate{service: s, image: in, imageName: shorten(egress.Redact(in.ImageURI))}
	if _, err := s.events.policy.Parse(in.ImageURI); err != nil && (!s.opts.SkipFirmwareDownload || in.ImageURI == "") {
		return nil, r.badFormat("ImageURI", u.imageName).because(err.Error())
	}
	var err error
	if u.targets, err = s.updateTargets(r, in); err != nil {
		return nil, err
	}

	t := &task{name: "Firmware update", key: in.ImageURI}
	for _, f := range u.targets {
		t.key += " " + f.uri()
		t.systems = append(t.systems, f.machine.UUID)
	}
	if len(u.targets) == 1 {
		r.machine = u.targets[0].machine
	}
	r.summary = "update firmware from " + u.imageName
	return s.startUpdate(r.Context(), t, u)
}

func (s *Service) startUpdate(ctx context.Context, t *task, u *firmwareUpdate) (any, error) {
	stopWatching := u.watchBoots()
	started, err := s.tasks.start(t, func(ctx context.Context) ([]message, bool) {
		defer stopWatching()
		return u.run(ctx)
	})
	if started != t {
		stopWatching()
	}
	if err != nil {
		return nil, err
	}
	if s.opts.SkipFirmwareDownload {
		// Clients of such a BMC do not expect to have to wait.
		select {
		case <-started.done:
		case <-ctx.Done():
		}
	}
	return accepted(started), nil
}

// updateTargets returns each target once. A system has no component, since that
// depends on the image: Ironic names the system whichever component it means.
func (s *Service) updateTargets(r *request, in updateParameters) ([]firmware, error) {
	if len(in.Targets) > maxUpdateTargets {
		return nil, msgArrayTooLong.with("Targets", strconv.Itoa(maxUpdateTargets)).at("Targets")
	}
	if len(in.Targets) == 0 {
		machines, err := s.visibleMachines(r)
		if err != nil {
			return nil, err
		} else if len(machines) != 1 {
			return nil, r.missing("Targets").because(fmt.Sprintf("there are %d systems", len(machines)))
		}
		return []firmware{{machine: machines[0]}}, nil
	}
	var targets []firmware
	for i, uri := range in.Targets {
		f, err := s.updateTarget(r, uri)
		if err != nil {
			return nil, r.badReference("Targets/"+strconv.Itoa(i), uri, err)
		}
		if !slices.ContainsFunc(targets, func(other firmware) bool { return other.uri() == f.uri() }) {
			targets = append(targets, f)
		}
	}
	return targets, nil
}

func (s *Service) updateTarget(r *request, uri string) (firmware, error) {
	if !strings.Contains(uri, "/") {
		uri = fill(systemPath, uri)
	}
	target, err := s.lookUp(r, uri)
	if err != nil {
		return firmware{}, err
	}
	switch target.endpoint.path {
	case systemPath:
		return firmware{machine: target.machine}, nil
	case systemPath + "/Bios":
		return firmware{biosFirmware, target.machine}, nil
	case managerPath:
		return firmware{bmcFirmware, target.machine}, nil
	case firmwarePath:
		return s.findFirmware(target)
	}
	return firmware{}, vm.ErrNotFound
}
