package fault_test

import (
	"context"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/vino-bmc/vino-bmc/auth"
	"github.com/vino-bmc/vino-bmc/internal/activity"
	"github.com/vino-bmc/vino-bmc/internal/bmc/fault"
	"github.com/vino-bmc/vino-bmc/internal/redfishtest"
	"github.com/vino-bmc/vino-bmc/vm"
)

func TestMatching(t *testing.T) {
	b := newBMC(t, "")
	uuid := b.machine("sim-0").UUID
	requests := [][3]string{
		{"admin", "GET", systems + "sim-0"},
		{"admin", "GET", systems + uuid + "/"},
		{"admin", "GET", "/redfish/v1/Managers/" + uuid + "/VirtualMedia/Cd"},
		{"operator", "GET", systems + "sim-1?$select=Name"},
		{"admin", "PATCH", systems + "sim-1"},
		{"", "GET", "/redfish/v1/"},
	}
	for match, want := range map[string]string{
		"name: all":                               "xxxxxx",
		"system: sim-0":                           "xxx...",
		"system: " + strings.ToUpper(uuid):        "xxx...",
		"system: /redfish/v1/Systems/sim-1/":      "...xx.",
		"system: sim-*":                           "xxxxx.",
		"user: operator":                          "...x..",
		"method: patch, post":                     "....x.",
		"path: /redfish/v1/":                      ".....x",
		"path: /redfish/v1/Systems/sim-0":         "xx....",
		"path: /redfish/v1/systems/{id}":          "xx.xx.",
		"path: '*/VirtualMedia/*'":                "..x...",
		"system: sim-1\nmethod: [GET]\npath: '*'": "...x..",
	} {
		b.want(200, "admin", "PUT", "/faults", "status: 418\n"+match)
		got := []byte("......")
		for i, r := range requests {
			if status, _ := b.send(r[0], r[1], r[2], ""); status == http.StatusTeapot {
				got[i] = 'x'
			}
		}
		if string(got) != want {
			t.Errorf("%s: got %s, want %s", match, got, want)
		}
	}
}

func TestSchedules(t *testing.T) {
	b := newBMC(t, "")
	for rules, want := range map[string]string{
		"{status: 500, count: 2}":                             "xx......",
		"{status: 500, every: 3}":                             "..x..x..",
		"{status: 500, every: 2, count: 2}":                   ".x.x....",
		"{status: 500, probability: 0}":                       "........",
		"{status: 500, probability: 100%, count: 3}":          "xxx.....",
		"[{status: 500, count: 1}, {drop: before, count: 2}]": "xxx.....",
		"[{delay: 1ms, count: 1}, {status: 500, count: 1}]":   "x.......",
	} {
		b.want(200, "admin", "PUT", "/faults", rules)
		if got := b.pattern(len(want)); got != want {
			t.Errorf("%s: got %s, want %s", rules, got, want)
		}
	}
}

func TestAListingRepeatsARandomRun(t *testing.T) {
	b := newBMC(t, "{status: 500, probability: 0.5}")
	first := b.pattern(64)
	b.want(200, "admin", "PUT", "/faults", b.want(200, "admin", "GET", "/faults", ""))
	if again := b.pattern(64); again != first {
		t.Errorf("the runs differ:\n%s\n%s", first, again)
	}
	b.want(200, "admin", "PUT", "/faults", "{status: 500, probability: 0.25, seed: 7}")
	if n := strings.Count(b.pattern(200), "x"); n < 35 || n > 65 {
		t.Errorf("%d of 200 requests failed, want about 50", n)
	}
}

func TestCountIsExactUnderLoad(t *testing.T) {
	b := newBMC(t, "{status: 500, count: 25}")
	patterns := make([]string, 8)
	var group sync.WaitGroup
	for i := range patterns {
		group.Go(func() { patterns[i] = b.pattern(10) })
	}
	if group.Wait(); strings.Count(strings.Join(patterns, ""), "x") != 25 {
		t.Errorf("want 25 failures in %v", patterns)
	}
}

func TestStrangersUseNoRuleUp(t *testing.T) {
	b := newBMC(t, "{system: sim-1, status: 500, count: 1}")
	b.want(401, "", "GET", systems+"sim-1", "")
	b.want(404, "limited", "GET", systems+"sim-1", "")
	b.want(500, "admin", "GET", systems+"sim-1", "")
}

func TestStatusIsARedfishError(t *testing.T) {
	b := newBMC(t, `[{status: 503, count: 1}, {status: 401, count: 1},
		{status: 400, messageId: ActionParameterMissing, message: <Say> more., property: Image, count: 1},
		{resetType: ForceOff, status: 204}, {resetType: "On", status: 409}]`)
	get := func() redfishtest.Response { return b.Do("GET", systems+"sim-0", "") }
	get().Refused(503, "ServiceTemporarilyUnavailable")
	if get().Refused(401, "NoValidSession").Header.Get("WWW-Authenticate") == "" {
		t.Error("a 401 has no challenge")
	}
	get().Refused(400, "ActionParameterMissing").
		Has("error/message", "<Say> more.", "error/@Message.ExtendedInfo/0/RelatedProperties/0", "#/Image")

	b.reset(409, "sim-0", "On")
	b.wantPower("sim-0", vm.PowerOff)
	b.reset(204, "sim-0", "ForceOn")
	b.reset(204, "sim-0", "ForceOff")
	b.wantPower("sim-0", vm.PowerOn)
}

func TestDrop(t *testing.T) {
	for moment, want := range map[string]vm.PowerState{"before": vm.PowerOff, "after": vm.PowerOn} {
		b := newBMC(t, "drop: "+moment)
		b.reset(0, "sim-0", "On")
		b.wantPower("sim-0", want)
		if e := b.awaitFaulty(); e.Status != 0 || e.User != "admin" || e.Machine != "sim-0" {
			t.Errorf("drop %s was observed as %+v", moment, e)
		}
		b.want(0, "admin", "GET", "/redfish/v1/EventService/SSE", "")
	}
}

func TestDelay(t *testing.T) {
	b := newBMC(t, "[{system: sim-0, delay: 50ms}, {system: sim-1, delay: 1h}]")
	b.reset(204, "sim-0", "On")
	b.wantPower("sim-0", vm.PowerOn)
	if e := b.awaitFaulty(); e.Duration < 50*time.Millisecond {
		t.Errorf("it took %s", e.Duration)
	}

	// The server closes at the end of the test only if a client that gives up ends the wait.
	ctx, giveUp := context.WithCancel(t.Context())
	req := must(http.NewRequestWithContext(ctx, http.MethodPost, b.URL+systems+"sim-1/Actions/ComputerSystem.Reset", strings.NewReader(`{"ResetType": "On"}`)))
	req.SetBasicAuth("admin", password)
	var client sync.WaitGroup
	client.Go(func() {
		if resp, err := redfishtest.Plain.Do(req); err == nil {
			resp.Body.Close()
			t.Errorf("got %s at once", resp.Status)
		}
	})
	b.await("the delay to begin", func() bool { return strings.Contains(b.want(200, "admin", "GET", "/faults/2", ""), `"fired": 1`) })
	giveUp()
	client.Wait()
	b.wantPower("sim-1", vm.PowerOff)
}

func TestExpireSessions(t *testing.T) {
	b := newBMC(t, "{method: GET, expireSessions: true, every: 2, count: 1}")
	b.User = ""
	logIn := func() string {
		return b.Do("POST", "/redfish/v1/SessionService/Sessions", `{"UserName": "admin", "Password": "`+password+`"}`).Want(201).Header.Get("X-Auth-Token")
	}
	token := logIn()
	b.Do("GET", systems+"sim-0", "", "X-Auth-Token", token).Want(200)
	b.Do("GET", systems+"sim-0", "", "X-Auth-Token", token).Want(401)
	b.Do("GET", systems+"sim-0", "", "X-Auth-Token", logIn()).Want(200)
}

func TestIgnorePower(t *testing.T) {
	b := newBMC(t, "{ignorePower: true, count: 1}")
	b.Get(systems + "sim-0")
	b.reset(400, "sim-0", "Sideways") // Neither uses the rule up.
	b.reset(204, "sim-0", "On")
	b.Get(systems+"sim-0").Has("PowerState", "Off")
	b.reset(204, "sim-0", "On")
	b.wantPower("sim-0", vm.PowerOn)
}

func TestPowerDelay(t *testing.T) {
	b := newBMC(t, "{powerDelay: 20ms}")
	b.reset(204, "sim-0", "On")
	b.await("the power", func() bool { return b.machine("sim-0").Power == vm.PowerOn })

	b.want(200, "admin", "PUT", "/faults", "{powerDelay: 1h, count: 3}")
	b.reset(204, "sim-0", "ForceOff")
	b.reset(204, "sim-0", "Nmi") // It is no power change, so it replaces none.
	b.reset(204, "sim-1", "On")
	b.wantPower("sim-0", vm.PowerOn)
	b.wantPower("sim-1", vm.PowerOff)
	b.reset(204, "sim-1", "ForceOff") // This overtakes the On.

	b.injector.Close()
	b.wantPower("sim-0", vm.PowerOff)
	b.wantPower("sim-1", vm.PowerOff)
}

func TestTheDashboardsReadsUseUpNoRule(t *testing.T) {
	b := newBMC(t, "{system: sim-0, status: 503, count: 2}")
	b.Do(http.MethodGet, systems+"sim-0", "", "X-Requested-With", "dashboard").Want(http.StatusOK)
	b.Do(http.MethodPatch, systems+"sim-0", `{"AssetTag":"a"}`, "X-Requested-With", "dashboard").Want(http.StatusServiceUnavailable)
	b.Do(http.MethodGet, systems+"sim-0", "").Want(http.StatusServiceUnavailable)
}

func TestPowerRulesReachAFaceThatIsNotRedfish(t *testing.T) {
	b := newBMC(t, `{system: sim-0, user: operator, resetType: "On", ignorePower: true}`)
	for user, want := range map[string]vm.PowerState{"operator": vm.PowerOff, "admin": vm.PowerOn} {
		record := activity.Record{User: user}
		ctx := activity.NewContext(t.Context(), &record)
		for _, action := range []vm.PowerAction{vm.ActionForceOff, vm.ActionOn} {
			if err := b.injector.Machines().Power(ctx, "sim-0", action); err != nil {
				t.Fatal(err)
			}
		}
		b.wantPower("sim-0", want)
		if (record.Fault != "") != (want == vm.PowerOff) {
			t.Errorf("the record of %s has the fault %q", user, record.Fault)
		}
	}
}

// stuckFleet can read no machine, but can still turn one off.
type stuckFleet struct{ *vm.Fleet }

func (f stuckFleet) Machine(id string) (*vm.Machine, error) {
	return nil, &vm.StaleError{Last: must(f.Fleet.Machine(id)), Err: vm.ErrUnavailable}
}

func TestAStuckGuestCanBeForcedOff(t *testing.T) {
	b := newBMC(t, "")
	b.reset(204, "sim-0", "On")
	injector := must(fault.New(fault.Options{Machines: stuckFleet{b.fleet}, Auth: must(auth.New(auth.Options{})), Logger: slog.New(slog.DiscardHandler)}))
	defer injector.Close()
	if err := injector.Machines().Power(t.Context(), "sim-0", vm.ActionForceOff); err != nil {
		t.Fatal(err)
	}
	b.wantPower("sim-0", vm.PowerOff)
}

func TestAfterWaitsForAWrite(t *testing.T) {
	b := newBMC(t, "{system: sim-0, after: '*/ComputerSystem.Reset', method: GET, status: 500, count: 1}")
	b.reset(204, "sim-1", "On")
	b.want(405, "admin", "GET", systems+"sim-0/Actions/ComputerSystem.Reset", "")
	before := b.pattern(2)
	b.reset(204, "sim-0", "On")
	if got := before + b.pattern(2); got != "..x." {
		t.Errorf("the reads went %s", got)
	}
}

func TestShowReplacesOnlyWhatIsThere(t *testing.T) {
	b := newBMC(t, "{method: GET, show: {Status: {Health: Critical}, Inserted: true}}")
	b.Get(systems+"sim-0").Has("Status/Health", "Critical", "Status/State", "Enabled", "Inserted", redfishtest.Absent)
	if answer := b.want(200, "admin", "GET", "/redfish/v1/$metadata", ""); !strings.Contains(answer, "<edmx:") {
		t.Errorf("the metadata became %.100s", answer)
	}
	for _, rule := range []string{"{show: {A: 1}}", "{method: GET, show: text}", "{method: GET, show: {A: 1}, status: 500}", "{after: Reset, status: 500}"} {
		b.want(400, "admin", "POST", "/faults", rule)
	}
}

func TestAnIDRACsSlowEject(t *testing.T) {
	const cd = systems + "sim-0/VirtualMedia/Cd"
	b := newBMC(t, "scenario: idrac-slow-eject")
	b.Get(cd).Has("Inserted", "false")
	b.Post(cd+"/Actions/VirtualMedia.EjectMedia", "{}")
	for _, shown := range []string{"true", "true", "false"} {
		b.Get(cd).Has("Inserted", shown)
	}
	for _, status := range []int{500, 400} {
		b.want(status, "admin", "POST", cd+"/Actions/VirtualMedia.InsertMedia", "{}")
	}
}

func TestAnILOsUnknownPower(t *testing.T) {
	b := newBMC(t, "scenario: ilo-unknown-power")
	b.Unchecked = true // The schema knows no such states.
	b.reset(204, "sim-0", "On")
	for _, shown := range []string{"Reset", "Unknown", "null", "On"} {
		b.Get(systems+"sim-0").Has("PowerState", shown)
	}
}
