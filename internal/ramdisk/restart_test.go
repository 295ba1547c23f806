package ramdisk_test

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/vino-bmc/vino-bmc/internal/ramdisk"
	"github.com/vino-bmc/vino-bmc/internal/ramdisk/ironictest"
	"github.com/vino-bmc/vino-bmc/vm"
	"github.com/vino-bmc/vino-bmc/vm/sim"
)

// keep starts a simulator that is kept in a folder. stop returns its file.
func (l *lab) keep(dir string, changes ...configure) (stop func() string) {
	host, file := sim.New(sim.Options{Machines: 3}), filepath.Join(dir, "host.json")
	save, err := host.Keep(file)
	l.ok(err)
	l.start(host, append(changes, func(_ *lab, o *ramdisk.Options) { o.StateDir = dir })...)
	return func() string {
		l.service.Close()
		l.fleet.Close()
		l.ok(save())
		data, err := os.ReadFile(file)
		l.ok(err)
		return string(data)
	}
}

func TestAKeptMachinesRamdiskOutlivesARestart(t *testing.T) {
	l, dir := labWithIronic(t), t.TempDir()
	l.ironic.Start()
	stop := l.keep(dir, faultAt(ramdisk.StageStep, "erase_devices", ramdisk.Fault{Hang: true}))
	deployed, busy, locked := l.running("sim-0"), l.running("sim-1"), l.running("sim-2")
	l.ok(deployed.Deploy(l.ctx, l.writeDisk()))
	l.ok(busy.Begin(l.ctx, ironictest.Step{Phase: "clean", Name: "erase_devices"}))
	_, err := locked.Command(l.ctx, "system.lockdown", nil, false)
	l.ok(err)
	u, _ := url.Parse(busy.State().AgentURL)
	stop()

	busy.Change(func(s *state) { s.Locked = true }) // A running agent needs no second lookup.
	defer l.keep(dir, func(_ *lab, o *ramdisk.Options) { o.Listen = u.Host })()
	l.ok(busy.AwaitBeat(l.ctx))
	l.ok(busy.AwaitBeat(l.ctx)) // The first may have been on its way during the stop.
	records, err := busy.Commands(l.ctx)
	if err != nil || len(records) != 1 || !strings.Contains(records[0].Error.Details, "restarted") {
		t.Errorf("the interrupted step reads %+v, %v", records, err)
	}
	l.ok(busy.Deploy(l.ctx, l.writeDisk()))
	locked.silent()
	if got := deployed.installed(); got != "disk.raw" {
		t.Errorf("the disk has %q", got)
	}
	deployed.boot(vm.TargetCD, vm.OverrideOnce) // Its ISO is still there.
	l.ok(deployed.AwaitBeat(l.ctx))
}

func TestARamdiskThatWasStillBootingComesUpAfterARestart(t *testing.T) {
	l, dir := labWithIronic(t), t.TempDir()
	l.ironic.Start()
	ipxe := func(folder string) configure {
		return func(l *lab, o *ramdisk.Options) { o.IPXE = l.ironic.URL + folder }
	}
	l.ironic.Files.HandleFunc("/down/", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) })
	l.ironic.Files.HandleFunc("/up/", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "kernel /k ipa-api-url=", l.ironic.URL) })
	stop := l.keep(dir, ipxe("/down"), faultAt(ramdisk.StageBoot, "", ramdisk.Fault{Delay: time.Hour}))
	cd, network := l.enroll("sim-0"), l.enroll("sim-1")
	cd.bootISO(cd.ISOURL(), vm.OverrideOnce)
	cd.shows("Starting Ironic's ramdisk")
	network.boot(vm.TargetPXE, vm.OverrideOnce)
	network.shows("iPXE: the server answered 503")
	stop()

	defer l.keep(dir, ipxe("/up"))()
	cd.await(beating)
	network.await(beating)
}

func TestAKeptMachineHoldsItsTokenNoLongerThanNeeded(t *testing.T) {
	l, dir := labWithIronic(t), t.TempDir()
	l.ironic.Start()
	stop := l.keep(dir)
	done, busy, write := l.running("sim-0"), l.running("sim-1"), l.writeDisk()
	write.Args["configdrive"] = "hunter2"
	write.Args["image_info"].(object)["image_server_password"] = "hunter2"
	l.ok(busy.Run(l.ctx, write))
	l.ok(done.Deploy(l.ctx, write))
	l.ok(l.fleet.Eject(l.ctx, done.id, vm.SlotCD))
	file := stop()
	for text, want := range map[string]bool{busy.Token: true, done.Token: false, "hunter2": false} {
		if strings.Contains(file, text) != want {
			t.Errorf("want %q kept: %v; got:\n%s", text, want, file)
		}
	}
}
