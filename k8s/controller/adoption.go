package controller

import v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"

// limitAdoption lets only those machines adopt a domain whose BareMetalHost was
// there before them, as ViNO's are. A Vino's author chooses names and MACs, so
// those alone would hand over any guest of the node that is named like a machine.
func (p *hostPass) limitAdoption(machines []v1.Machine) {
	before := map[string]bool{}
	for _, m := range p.host.Spec.Machines {
		before[m.Name] = m.NoAdoption
	}
	for i, m := range machines {
		machines[i].NoAdoption = before[m.Name] || p.bmhs[m.Name] == nil
	}
}
