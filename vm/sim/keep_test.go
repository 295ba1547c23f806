package sim_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/vino-bmc/vino-bmc/vm"
	"github.com/vino-bmc/vino-bmc/vm/sim"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// kept runs fn on a host that is kept in a file, and returns its machines.
func kept(t *testing.T, file string, machines int, fn func(*sim.Host, *vm.Fleet)) []*vm.Machine {
	t.Helper()
	host := sim.New(sim.Options{Machines: machines})
	stop, err := host.Keep(file)
	check(t, err)
	defer func() { check(t, stop()) }()
	fleet, err := vm.Open(t.Context(), host, vm.Options{})
	check(t, err)
	defer fleet.Close()
	fn(host, fleet)
	all, err := fleet.Machines()
	check(t, err)
	return all
}

func untouched(*sim.Host, *vm.Fleet) {}

func TestKeptMachinesOutliveARestart(t *testing.T) {
	ctx, file := t.Context(), filepath.Join(t.TempDir(), "host.json")
	images := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "\xffinstaller") }))
	defer images.Close()
	before := kept(t, file, 3, func(host *sim.Host, fleet *vm.Fleet) {
		for _, name := range []string{"sim-0", "sim-1"} {
			check(t, fleet.Insert(ctx, name, vm.SlotCD, vm.Image{URL: images.URL}))
			check(t, fleet.Update(ctx, name, vm.Change{Target: vm.TargetCD, Override: vm.OverrideOnce, Mode: vm.ModeLegacy}))
		}
		check(t, fleet.Power(ctx, "sim-0", vm.ActionOn))
		check(t, fleet.Power(ctx, "sim-2", vm.ActionOn))
		check(t, fleet.Power(ctx, "sim-2", vm.ActionPause))
		check(t, host.DefineNetwork(ctx, "<network><name>lab</name></network>"))
		check(t, host.StartNetwork(ctx, "lab"))
	})
	if diff := cmp.Diff(before, kept(t, file, 3, untouched)); diff != "" {
		t.Errorf("the restart changed the machines:\n%s", diff)
	}
	if fewer := kept(t, file, 2, untouched); len(fewer) != 2 {
		t.Errorf("asked for 2 machines, got %d", len(fewer))
	}
	if more := kept(t, file, 4, untouched); len(more) != 4 || more[2].Power != vm.PowerPaused {
		t.Errorf("got %d machines, of which the third is %s", len(more), more[2].Power)
	}
	kept(t, file, 3, func(host *sim.Host, fleet *vm.Fleet) {
		check(t, fleet.Power(ctx, "sim-1", vm.ActionOn))
		if boot, _ := host.LastBoot("sim-1"); boot.Content != "\xffinstaller" || !boot.OneTime {
			t.Errorf("the armed machine booted %+v", boot)
		}
		check(t, host.RebootGuest("sim-0"))
		if boot, _ := host.LastBoot("sim-0"); boot.Kind != vm.TargetDisk || boot.Count != 2 {
			t.Errorf("the machine that had booted once rebooted into %+v", boot)
		}
		if networks, _ := host.ListNetworks(ctx); len(networks) != 1 || !networks[0].Active {
			t.Errorf("the networks are %+v", networks)
		}
	})
}

func TestChangesAreSavedWithoutAStop(t *testing.T) {
	file := filepath.Join(t.TempDir(), "host.json")
	kept(t, file, 1, func(_ *sim.Host, fleet *vm.Fleet) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		check(t, fleet.Power(ctx, "sim-0", vm.ActionOn))
		for text := ""; !strings.Contains(text, `"live"`); time.Sleep(10 * time.Millisecond) {
			data, _ := os.ReadFile(file)
			text = string(data)
			check(t, ctx.Err())
		}
	})
}

func TestAFileThatCannotBeKeptIsLeftAlone(t *testing.T) {
	for text, want := range map[string]string{
		`{"version": 1, "dom`: "damaged",
		`{"version": 2}`:      "version 2",
		`{"version": 1, "domains": {"a": {"name": "a", "saved": "<domain"}}}`:                             "machine a is damaged",
		`{"version": 1, "domains": {"a": {"name": "sim-0", "saved": "<domain><name>x</name></domain>"}}}`: "name of another",
	} {
		file := filepath.Join(t.TempDir(), "host.json")
		check(t, os.WriteFile(file, []byte(text), 0o600))
		_, err := sim.New(sim.Options{Machines: 1}).Keep(file)
		if after, _ := os.ReadFile(file); err == nil || !strings.Contains(err.Error(), want) || string(after) != text {
			t.Errorf("%s: got %v and the file %s", text, err, after)
		}
	}
}
