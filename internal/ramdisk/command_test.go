package ramdisk_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/vino-bmc/vino-bmc/internal/ramdisk"
	"github.com/vino-bmc/vino-bmc/internal/ramdisk/ironictest"
	"github.com/vino-bmc/vino-bmc/vm"
)

func TestBadCommands(t *testing.T) {
	l := newLab(t)
	m, other := l.running("sim-0"), l.running("sim-1")
	const off = `{"name": "standby.power_off", "params": {}}`
	for _, c := range []struct {
		method, token, body string
		status              int
		text                string
	}{
		{http.MethodGet, "", "", http.StatusUnauthorized, "token"},
		{http.MethodPost, "wrong", off, http.StatusUnauthorized, "token"},
		{http.MethodPost, other.Token, off, http.StatusUnauthorized, "token"},
		{http.MethodPut, m.Token, off, http.StatusMethodNotAllowed, "GET or POST"},
		{http.MethodPost, m.Token, "", http.StatusBadRequest, "not a JSON object"},
		{http.MethodPost, m.Token, `{"name": hunter2}`, http.StatusBadRequest, "not a JSON object"},
		{http.MethodPost, m.Token, `[]`, http.StatusBadRequest, "not a JSON object"},
		{http.MethodPost, m.Token, `{}`, http.StatusBadRequest, "no name"},
		{http.MethodPost, m.Token, `{"name": "a.b", "params": {"step": "hunter2"}}`, http.StatusBadRequest, "params.step has the wrong type"},
		{http.MethodPost, m.Token, `{"name": "standby.dance"}`, http.StatusBadRequest, "Unknown command"},
		{http.MethodPost, m.Token, `{"name": "clean.execute_clean_step"}`, http.StatusBadRequest, "no step"},
		{http.MethodPost, m.Token, `{"name": "clean.execute_clean_step", "params": {"step": {"step": "` + strings.Repeat("x", 999) + `"}}}`, http.StatusBadRequest, "too long"},
		{http.MethodPost, m.Token, `{"name": "` + strings.Repeat("x", 32<<20), http.StatusRequestEntityTooLarge, "32 MiB"},
	} {
		// A body of unknown length is read to the limit, so the answer cannot overtake it.
		status, answer, err := m.Send(l.ctx, c.method, url.Values{"agent_token": {c.token}}, io.MultiReader(strings.NewReader(c.body)))
		var fault struct{ Faultstring string }
		if err != nil || json.Unmarshal(answer, &fault) != nil || status != c.status || !strings.Contains(fault.Faultstring, c.text) {
			t.Errorf("%s %.60s: got %d %s, %v; want %d %q", c.method, c.body, status, answer, err, c.status, c.text)
		}
	}
	if records, err := m.Commands(l.ctx); err != nil || len(records) > 0 || strings.Contains(l.record.String(), "hunter2") {
		t.Errorf("refusals left %v, %v and the record %s", records, err, &l.record)
	}
	l.fails(m.Run(l.ctx, ironictest.Step{Phase: "clean", Name: "write_image"}), `no clean step "write_image"`)
}

func TestStepsOnOffer(t *testing.T) {
	l := newLab(t, func(_ *lab, o *ramdisk.Options) { o.DeploySteps = []string{"install_coreos", "write_image"} })
	m := l.running("sim-0")
	for phase, want := range map[string]string{
		"clean":   "erase_devices_metadata erase_devices erase_devices_express delete_configuration create_configuration",
		"deploy":  "apply_configuration erase_devices_metadata write_image execute_bootc_install install_coreos",
		"service": "",
	} {
		record, err := m.Command(l.ctx, phase+".get_"+phase+"_steps", nil, true)
		l.ok(err)
		var result map[string]map[string][]struct{ Step string }
		_ = json.Unmarshal(record.Result, &result) // The versions have another shape.
		var names []string
		for _, steps := range result[phase+"_steps"] {
			for _, s := range steps {
				names = append(names, s.Step)
			}
		}
		if got := strings.Join(names, " "); got != want {
			t.Errorf("the %s steps are %q, want %q", phase, got, want)
		}
	}

	raid := ironictest.Step{Phase: "clean", Name: "create_configuration"}
	l.fails(m.Run(l.ctx, raid), "no logical disks")
	raid.Node = object{"target_raid_config": object{"logical_disks": []object{{"raid_level": "1", "size_gb": "MAX"}}}}
	l.ok(m.Run(l.ctx, raid))
	if records, _ := m.Commands(l.ctx); !strings.Contains(string(records[len(records)-1].Result), `"clean_result":{"logical_disks":[{"raid_level":"1"`) {
		t.Errorf("RAID's result is %s", records[len(records)-1].Result)
	}
	l.ok(m.Run(l.ctx, ironictest.Step{Phase: "deploy", Name: "execute_bootc_install", Args: object{"image_source": "oci://me:hunter2@registry/os:9"}}))
	m.shows("Wrote oci://registry/os:9 to")
	l.ok(m.Run(l.ctx, ironictest.Step{Phase: "deploy", Name: "install_coreos"}))
	if got := m.installed(); !strings.Contains(got, "install_coreos") {
		t.Errorf("the disk has %q", got)
	}
}

func faultAt(stage ramdisk.Stage, step string, fault ramdisk.Fault) configure {
	return func(_ *lab, o *ramdisk.Options) {
		o.Fault = func(m ramdisk.Moment) ramdisk.Fault {
			if m.Stage == stage && m.Step == step && m.Name != "sim-7" {
				return fault
			}
			return ramdisk.Fault{}
		}
	}
}

func TestAStepThatFails(t *testing.T) {
	l := newLab(t, faultAt(ramdisk.StageStep, "write_image", ramdisk.Fault{Delay: time.Millisecond, Fail: "bad \x1b[2J sector"}))
	m := l.running("sim-0")
	l.fails(m.Deploy(l.ctx, l.writeDisk()), "sector")
	m.shows("The step failed: bad ?[2J sector")
	if got := m.installed(); got != "" {
		t.Errorf("the disk has %q", got)
	}
}

func TestAStepThatHangsOrIsSlowKeepsTheAgentBusy(t *testing.T) {
	for _, fault := range []ramdisk.Fault{{Hang: true}, {Delay: time.Hour}} {
		l := newLab(t, faultAt(ramdisk.StageStep, "write_image", fault))
		m := l.running("sim-0")
		l.ok(m.Begin(l.ctx, l.writeDisk()))
		l.ok(m.AwaitBeat(l.ctx))
		l.ok(m.AwaitBeat(l.ctx))
		_, err := m.Command(l.ctx, "standby.sync", nil, true)
		l.fails(err, "409")
		if records, err := m.Commands(l.ctx); err != nil || len(records) != 1 || records[0].Status != "RUNNING" {
			t.Errorf("the commands are %+v, %v", records, err)
		}
	}
}

func TestARamdiskThatNeverComesUp(t *testing.T) {
	l := newLab(t, faultAt(ramdisk.StageBoot, "", ramdisk.Fault{Hang: true}))
	m := l.enroll("sim-0")
	m.bootISO(m.ISOURL(), vm.OverrideOnce)
	m.shows("does not come up")
	if l.letTimePass(); m.State().Lookups > 0 {
		t.Errorf("the node is %+v", m.State())
	}
}

func TestAnInspectionThatFails(t *testing.T) {
	l := newLab(t, faultAt(ramdisk.StageInspection, "", ramdisk.Fault{Fail: "no LLDP"}))
	m := l.enroll("sim-0")
	m.Change(func(s *state) { s.Inspecting = true })
	m.bootISO(m.ISOURL(), vm.OverrideOnce)
	m.await(func(s state) bool { return s.Report != nil })
	if report := string(m.State().Report); !strings.Contains(report, `"error":"no LLDP"`) {
		t.Errorf("the report is %s", report)
	}
}

func TestHeartbeatsThatStop(t *testing.T) {
	var beats atomic.Int32
	l := newLab(t, func(_ *lab, o *ramdisk.Options) {
		o.Fault = func(m ramdisk.Moment) ramdisk.Fault {
			if m.Stage != ramdisk.StageHeartbeat || m.Name != "sim-0" {
				return ramdisk.Fault{}
			}
			return map[int32]ramdisk.Fault{2: {Fail: "lost"}, 4: {Hang: true}}[beats.Add(1)]
		}
	})
	m := l.running("sim-0")
	m.shows("Heartbeat: lost", "Heartbeats have stopped")
	l.ok(m.Begin(l.ctx, l.writeDisk()))
	if l.letTimePass(); m.State().Beats != 2 {
		t.Errorf("the node is %+v", m.State())
	}
}
