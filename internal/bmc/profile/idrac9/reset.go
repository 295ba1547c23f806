package idrac9

import (
	"net/http"
	"time"

	"github.com/vino-bmc/vino-bmc/auth"
	"github.com/vino-bmc/vino-bmc/redfish"
	"github.com/vino-bmc/vino-bmc/vm"
)

const (
	settingResetAt = "idrac.reset-at"

	// restartTime is how long a reset takes. sushy fails one unless two probes in
	// a row find the iDRAC gone, and each probe keeps trying for half a minute.
	restartTime = 90 * time.Second
)

var (
	managerResetPath = redfish.ManagerPath.Sub("Actions/Manager.Reset")
	cardServicePath  = oemPath.Sub("DelliDRACCardService")
	cardResetPath    = cardServicePath.Sub("Actions/DelliDRACCardService.iDRACReset")
	lifecyclePath    = oemPath.Sub("DellLCService")
	statusPath       = lifecyclePath.Sub("Actions/DellLCService.GetRemoteServicesAPIStatus")

	resetResources = []redfish.Resource{
		{Path: cardServicePath, Schema: "DelliDRACCardService.v1_5_0", Get: redfish.Allow(auth.Login, getCardService)},
		{Path: cardResetPath, Post: redfish.Allow(auth.ConfigureManager, resetCard)},
		{Path: lifecyclePath, Schema: "DellLCService.v1_3_0", Get: redfish.Allow(auth.Login, getLifecycleService)},
		{Path: statusPath, Post: redfish.Allow(auth.Login, getRemoteStatus)},
	}
	resetRules = []redfish.Rule{{Method: http.MethodPost, Path: managerResetPath, Wrap: restartAfter}}

	resetForces = []string{"Force", "Graceful"}
)

func restartAfter(next redfish.Handler) redfish.Handler {
	return func(r *redfish.Request) (any, error) {
		answer, err := next(r)
		if err != nil {
			return nil, err
		}
		now := map[string]string{settingResetAt: time.Now().UTC().Format(time.RFC3339)}
		return answer, r.Machines().Update(r.Context(), r.Machine.UUID, vm.Change{Settings: now})
	}
}

func restarting(m *vm.Machine) bool {
	at, err := time.Parse(time.RFC3339, m.Settings[settingResetAt])
	// A clock that was set back must not keep the iDRAC away.
	return err == nil && time.Since(at).Abs() < restartTime
}

func getCardService(r *redfish.Request) (any, error) {
	var service struct {
		redfish.Common
		Actions struct {
			Reset struct {
				redfish.Action
				Forces []string `json:"Force@Redfish.AllowableValues"`
			} `json:"#DelliDRACCardService.iDRACReset"`
		}
	}
	service.Common = r.Common("DelliDRACCardService")
	service.Actions.Reset.Action, service.Actions.Reset.Forces = r.ActionAt(cardResetPath), resetForces
	return service, nil
}

func resetCard(r *redfish.Request) (any, error) {
	var body struct{ Force *string }
	if err := r.Decode(&body); err != nil {
		return nil, err
	}
	if err := r.Choose("Force", body.Force, resetForces...); err != nil {
		return nil, err
	}
	_, err := r.Invoke(r.URIOf(managerResetPath), struct{}{})
	return succeeded("RAC064", "The iDRAC restarts."), err
}

func getLifecycleService(r *redfish.Request) (any, error) {
	var service struct {
		redfish.Common
		Actions struct {
			Status redfish.Action `json:"#DellLCService.GetRemoteServicesAPIStatus"`
		}
	}
	service.Common, service.Actions.Status = r.Common("DellLCService"), r.ActionAt(statusPath)
	return service, nil
}

// getRemoteStatus is always ready, since an iDRAC that restarts does not answer.
func getRemoteStatus(r *redfish.Request) (any, error) {
	status := struct{ LCStatus, RTStatus, Status, ServerStatus string }{"Ready", "Ready", "Ready", "OutOfPOST"}
	if r.Machine.Power == vm.PowerOff {
		status.ServerStatus = "PoweredOff"
	}
	return status, r.Decode(&struct{}{})
}
