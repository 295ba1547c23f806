package fault_test

import (
	"testing"
	"time"

	"github.com/vino-bmc/vino-bmc/internal/ramdisk"
)

func TestRulesForTheRamdisk(t *testing.T) {
	b := newBMC(t, `
- {step: deploy.Write_Image, system: sim-0, delay: 1m}
- {ramdisk: step, fail: bad sector, count: 1}
- {ramdisk: Heartbeat, hang: true, every: 2}
- {status: 503, path: "*/Chassis"}`)
	b.want(200, "admin", "GET", systems+"sim-0", "") // No request uses them up, or waits.
	for i, c := range []struct {
		name  string
		stage ramdisk.Stage
		step  string
		want  ramdisk.Fault
	}{
		{"sim-0", ramdisk.StageBoot, "", ramdisk.Fault{}},
		{"sim-0", ramdisk.StageStep, "write_image", ramdisk.Fault{Delay: time.Minute, Fail: "bad sector", Cause: "rule 1: delay by 1m0s; rule 2: fail"}},
		{"sim-0", ramdisk.StageStep, "erase_devices", ramdisk.Fault{}},
		{"sim-1", ramdisk.StageStep, "write_image", ramdisk.Fault{}},
		{"sim-1", ramdisk.StageHeartbeat, "", ramdisk.Fault{}},
		{"sim-1", ramdisk.StageHeartbeat, "", ramdisk.Fault{Hang: true, Cause: "rule 3: hang"}},
	} {
		if got := b.injector.Ramdisk(ramdisk.Moment{UUID: b.machine(c.name).UUID, Name: c.name, Stage: c.stage, Step: c.step}); got != c.want {
			t.Errorf("moment %d: got %+v, want %+v", i, got, c.want)
		}
	}
	wantText(t, b.want(400, "admin", "POST", "/faults", "{step: write_imag, hang: true}"), `"write_imag" is not one of`, "write_image")
}
