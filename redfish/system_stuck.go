package redfish

import "github.com/vino-bmc/vino-bmc/vm"

// stuckSystem is what is known of a running machine whose domain cannot be read.
// Clients such as Ironic read a system before they reset it, so a 503 would keep
// them from sending the ForceOff that frees it. The last snapshot would not do:
// it may lack a write that got no answer. A machine that was off keeps its 503,
// since a hung call may be starting it.
type stuckSystem struct {
	Common
	UUID       string
	PowerState vm.PowerState
	Status     status
	Boot       struct{} // sushy requires it.
	Actions    struct {
		Reset resetAction `json:"#ComputerSystem.Reset"`
	}
}

func newStuckSystem(r *Request) stuckSystem {
	m := r.Machine
	sys := stuckSystem{Common: r.Common(m.Name), UUID: m.UUID, PowerState: vm.PowerOn, Status: status{State: "Enabled", Health: "Critical"}}
	sys.Actions.Reset = resetAction{action{r.uriOf(systemResetPath, m.UUID)}, resetTypes}
	return sys
}
