package ilo5

import (
	"net/http"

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

// patchDevice sets BootOnNextServerReset, which may come with an image to insert first.
func patchDevice(next redfish.Handler) redfish.Handler {
	return func(r *redfish.Request) (any, error) {
		if r.Param("device") != cdID || !r.Has("Oem") {
			return next(r)
		}
		var body struct {
			Image *string
			Oem   struct {
				HPE struct {
					BootOnNextServerReset bool `redfish:"required"`
				} `json:"Hpe" redfish:"required"`
			}
		}
		if err := r.Decode(&body); err != nil {
			return nil, err
		}
		if body.Image != nil {
			if err := r.SetBody(insertParameters{*body.Image}); err != nil {
				return nil, err
			}
			if _, err := next(r); err != nil {
				return nil, err
			}
		}
		change := vm.Change{Target: vm.TargetCD, Override: vm.OverrideOnce}
		if !body.Oem.HPE.BootOnNextServerReset {
			if !bootsCDOnce(r.Machine) {
				return nil, nil
			}
			change = vm.Change{Target: vm.TargetNone, Override: vm.OverrideDisabled}
		}
		r.Summary = "boot " + string(change.Target) + " " + string(change.Override)
		return nil, r.Machines().Update(r.Context(), r.Machine.UUID, change)
	}
}
