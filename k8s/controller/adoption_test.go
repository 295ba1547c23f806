package controller

import (
	"fmt"
	"testing"

	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
)

func TestOnlyAMachineThatViNOPublishedMayAdopt(t *testing.T) {
	w := newWorld(t, "a")
	left := bmh("a-worker-0")
	left.Spec.BMC.Address = "redfish+http://192.0.2.1:8000/redfish/v1/Systems/worker-0"
	w.ok(w.Create(t.Context(), left))
	w.expectReady(w.create(newVino("lab", 2)), v1.ReasonSucceeded)
	var got []bool
	for _, m := range get(w, &v1.VinoHost{ObjectMeta: named("a")}).Spec.Machines {
		got = append(got, m.NoAdoption)
	}
	w.expect("NoAdoption", fmt.Sprint(got), "[false true]")
}
