package ilo5

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/vino-bmc/vino-bmc/auth"
	"github.com/vino-bmc/vino-bmc/redfish"
	"github.com/vino-bmc/vino-bmc/vm"
)

const (
	cdID = "2"

	device       = "VirtualMedia/{device}"
	insertAction = "Actions/VirtualMedia.InsertMedia"
	ejectAction  = "Actions/VirtualMedia.EjectMedia"
)

var (
	devicePath = redfish.ManagerPath.Sub(device)
	insertPath = devicePath.Sub("Actions/Oem/Hpe/HpeiLOVirtualMedia.InsertVirtualMedia")
	ejectPath  = devicePath.Sub("Actions/Oem/Hpe/HpeiLOVirtualMedia.EjectVirtualMedia")

	mediaResources = []redfish.Resource{
		{Path: insertPath, Post: redfish.Allow(auth.ConfigureManager, invoke[insertParameters](insertAction))},
		{Path: ejectPath, Post: redfish.Allow(auth.ConfigureManager, invoke[struct{}](ejectAction))},
	}
)

// mediaRules cover the system's devices too, which are moved onto the manager's.
func mediaRules() (rules []redfish.Rule) {
	for _, path := range []redfish.Path{redfish.SystemPath.Sub(device), devicePath} {
		rules = append(rules,
			redfish.Amend(path, amendDevice),
			redfish.Rule{Method: http.MethodPatch, Path: path, Wrap: patchDevice},
			redfish.Guard(http.MethodPost, path.Sub(ejectAction), needBody))
	}
	return rules
}

type insertParameters struct {
	Image string `redfish:"required"`
}

// invoke makes HPE's own action run the standard one.
func invoke[Parameters any](action string) redfish.Handler {
	return func(r *redfish.Request) (any, error) {
		var parameters Parameters
		if err := r.Decode(&parameters); err != nil {
			return nil, err
		}
		return r.Invoke(r.URIOf(devicePath.Sub(action), r.Param("device")), parameters)
	}
}

func needBody(r *redfish.Request) error {
	if body, err := r.ReadBody(); err != nil || len(body) > 0 {
		return err
	}
	return redfish.Refusal{Status: http.StatusUnsupportedMediaType, MessageID: "HeaderInvalid", Message: "The action needs a JSON body, such as {}."}
}

func bootsCDOnce(m *vm.Machine) bool {
	return m.Boot.Target == vm.TargetCD && m.Boot.Override == vm.OverrideOnce
}

type deviceOEM struct {
	BootOnNextServerReset *bool `json:",omitempty"`
	Actions               struct {
		Insert redfish.Action `json:"#HpeiLOVirtualMedia.InsertVirtualMedia"`
		Eject  redfish.Action `json:"#HpeiLOVirtualMedia.EjectVirtualMedia"`
	}
}

func amendDevice(r *redfish.Request) (any, error) {
	var hpe deviceOEM
	id := r.Param("device")
	if id == cdID {
		hpe.BootOnNextServerReset = new(bootsCDOnce(r.Machine))
	}
	hpe.Actions.Insert, hpe.Actions.Eject = r.ActionAt(insertPath, id), r.ActionAt(ejectPath, id)
	return struct{ Oem oem[deviceOEM] }{oem[deviceOEM]{hpe}}, nil
}

// patchDevice sets BootOnNextServerReset, which may come with an insert or an eject.
func patchDevice(next redfish.Handler) redfish.Handler {
	return func(r *redfish.Request) (any, error) {
		if r.Param("device") != cdID || !r.Has("Oem") {
			return next(r)
		}
		var body struct {
			Image redfish.Nullable[string]
			Oem   struct {
				HPE struct {
					BootOnNextServerReset bool `redfish:"required"`
				} `json:"Hpe" redfish:"required"`
			}
		}
		if err := r.Decode(&body); err != nil {
			return nil, err
		}
		if err := r.SetBody(insertParameters{body.Image.Value}); err != nil {
			return nil, err
		}
		boot := body.Oem.HPE.BootOnNextServerReset
		if body.Image.Value != "" {
			return nil, insertAndBoot(r, next, boot)
		}
		if err := setBootOnce(r, boot); err != nil || !body.Image.Present {
			return nil, err
		}
		return next(r)
	}
}

// insertAndBoot wants an empty drive, so that an eject can take the insert back.
func insertAndBoot(r *redfish.Request, insert redfish.Handler, boot bool) error {
	if _, full := r.Machine.Media[vm.SlotCD]; full {
		return redfish.Refusal{
			Status: http.StatusBadRequest, MessageID: "iLO.2.15.MaxVirtualMediaConnectionEstablished", Property: "Image",
			Message: "The drive holds an image. Eject that first.",
		}
	}
	if _, err := insert(r); err != nil {
		return err
	}
	if err := setBootOnce(r, boot); err != nil {
		return errors.Join(err, r.Machines().Eject(context.WithoutCancel(r.Context()), r.Machine.UUID, vm.SlotCD))
	}
	return nil
}

var errOtherOverride = errors.New("the machine has another override")

func setBootOnce(r *redfish.Request, boot bool) error {
	change := vm.Change{Target: vm.TargetCD, Override: vm.OverrideOnce}
	if !boot {
		change = vm.Change{Target: vm.TargetNone, Override: vm.OverrideDisabled, If: func(m *vm.Machine) error {
			if !bootsCDOnce(m) {
				return errOtherOverride
			}
			return nil
		}}
	}
	r.Summary = strings.TrimPrefix(fmt.Sprintf("%s, BootOnNextServerReset %t", r.Summary, boot), ", ")
	if err := r.Machines().Update(r.Context(), r.Machine.UUID, change); !errors.Is(err, errOtherOverride) {
		return err
	}
	return nil
}
