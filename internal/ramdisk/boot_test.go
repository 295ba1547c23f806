package ramdisk_test

import (
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/vino-bmc/vino-bmc/internal/ramdisk"
	"github.com/vino-bmc/vino-bmc/internal/ramdisk/ironictest"
	"github.com/vino-bmc/vino-bmc/vm"
	"github.com/vino-bmc/vino-bmc/vm/sim"
)

func beating(s state) bool { return s.Beats > 0 }

func TestOneBootServesInspectionCleaningAndDeployment(t *testing.T) {
	l := newLab(t)
	m := l.enroll("sim-0")
	m.Change(func(s *state) { s.Inspecting, s.Locked = true, true })
	m.bootISO(m.ISOURL(), vm.OverrideOnce)
	m.await(func(s state) bool { return s.Offers > 1 })
	l.ok(l.fleet.Eject(l.ctx, m.id, vm.SlotCD))
	m.Change(func(s *state) { s.Locked = false })
	m.await(func(s state) bool { return s.Report != nil && s.Beats > 0 })

	write := l.writeDisk()
	write.Args["configdrive"] = "cloud-password"
	l.ok(m.Run(l.ctx, write))
	m.shows("Booted from Cd", "Starting Ironic's ramdisk", "took the inventory", "deploy step write_image", "Wrote disk.raw to /dev/vda")
	m.shows(m.UUID, "deploy step write_image") // The lookup may come before the inventory, or after it.
	records, err := m.Commands(l.ctx)
	l.ok(err)
	l.ok(m.Deploy(l.ctx, write))
	if d, _ := l.host.LookupDomain(l.ctx, m.id); d.Power != vm.PowerOff {
		t.Errorf("after power_off the machine is %s", d.Power)
	}
	m.silent()
	if got := m.installed(); got != "disk.raw" {
		t.Errorf("the disk has %q", got)
	}
	m.shows("Booted from Hdd", "Running disk.raw")
	m.silent()

	xml, err := l.host.DomainXML(l.ctx, m.id, vm.XMLSecure)
	l.ok(err)
	shown := l.record.String() + xml + string(records[0].Result)
	for text, want := range map[string]bool{
		m.Token: false, "cloud-password": false,
		"/v1/continue_inspection": true, "/v1/lookup": true, "heartbeat": true, "execute deploy step write_image": true,
	} {
		if strings.Contains(shown, text) != want {
			t.Errorf("want %q shown: %v; got:\n%s", text, want, shown)
		}
	}

	m.bootISO(m.ISOURL(), vm.OverrideOnce)
	l.ok(m.AwaitBeat(l.ctx))
	if records, err := m.Commands(l.ctx); err != nil || len(records) > 0 {
		t.Errorf("a new boot has the commands %v, %v", records, err)
	}
	l.ok(m.Run(l.ctx, ironictest.Step{Phase: "clean", Name: "erase_devices_metadata"}))
	if got := m.installed(); got != "" {
		t.Errorf("the cleaned disk has %q", got)
	}
}

func TestWhichBootsRunTheRamdisk(t *testing.T) {
	prebuilt := func(l *lab) string { return l.serve("ipa.iso", ironictest.ISO("quiet")) }
	stick := func(m machine, words string) {
		m.insert(vm.SlotUSB, m.l.serve("usb.img", []byte("\x00\x00"+strings.ReplaceAll(words, " ", "\r\n")+"\x00")))
	}
	for name, c := range map[string]struct {
		boot func(*lab, machine)
		runs bool
	}{
		"a lasting CD boot": {func(_ *lab, m machine) { m.bootISO(m.ISOURL(), vm.OverrideContinuous) }, true},
		"an HTTP boot": {func(l *lab, m machine) {
			l.ok(l.fleet.Update(l.ctx, m.id, vm.Change{HTTPBoot: &vm.Image{URL: m.ISOURL()}}))
			m.boot(vm.TargetUEFIHTTP, vm.OverrideOnce)
		}, true},
		"the disk, beside the ISO": {func(_ *lab, m machine) { m.insert(vm.SlotCD, m.ISOURL()); m.boot(vm.TargetDisk, vm.OverrideOnce) }, false},
		"a pre-built ISO":          {func(l *lab, m machine) { m.bootISO(prebuilt(l), vm.OverrideOnce) }, true},
		"a live ISO":               {func(l *lab, m machine) { m.bootISO(prebuilt(l), vm.OverrideContinuous) }, false},
		"settings on a stick":      {func(l *lab, m machine) { stick(m, m.Words()); m.bootISO(prebuilt(l), vm.OverrideOnce) }, true},
		"a live ISO beside them":   {func(l *lab, m machine) { stick(m, m.Words()); m.bootISO(prebuilt(l), vm.OverrideContinuous) }, false},
		"a stick with a dead token": {func(l *lab, m machine) {
			stick(m, "ipa-api-url="+l.ironic.URL+" ipa-agent-token=dead")
			m.bootISO(m.ISOURL(), vm.OverrideOnce)
		}, true},
		"a first URL that is wrong": {func(l *lab, m machine) {
			m.bootISO(l.serve("a.iso", ironictest.ISO(fmt.Sprintf("ipa-api-url=%[1]s/old,%[1]s/v1/", l.ironic.URL))), vm.OverrideOnce)
		}, true},
		"an image for an inspection that is over": {func(l *lab, m machine) {
			words := m.Words() + " ipa-inspection-callback-url=" + l.ironic.URL + "/v1/continue_inspection"
			m.bootISO(l.serve("a.iso", ironictest.ISO(words)), vm.OverrideOnce)
		}, true},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t, func(l *lab, o *ramdisk.Options) { o.Ironic = l.ironic.URL })
			m := l.enroll("sim-0")
			if c.boot(l, m); c.runs {
				m.await(beating)
			} else if l.letTimePass(); m.State().Lookups+m.State().Offers > 0 {
				t.Errorf("Ironic was called: %+v", m.State())
			}
		})
	}
}

func TestAPrebuiltImageOffersItsInventoryUntilItIsTaken(t *testing.T) {
	l := newLab(t, func(l *lab, o *ramdisk.Options) { o.Ironic = l.ironic.URL + "/v1" })
	m := l.enroll("sim-0")
	m.Change(func(s *state) { s.Inspecting, s.Locked = true, true })
	m.bootISO(l.serve("ipa.iso", ironictest.ISO("quiet")), vm.OverrideOnce)
	m.await(func(s state) bool { return s.Lookups > 1 })
	m.Change(func(s *state) { s.Locked = false })
	m.await(func(s state) bool { return s.Report != nil && s.Beats > 0 })
}

func TestInspectionWithoutFastTrackOnlyReports(t *testing.T) {
	l := newLab(t)
	m := l.enroll("sim-0")
	m.Change(func(s *state) { s.Inspecting = true })
	m.bootISO(l.serve("a.iso", ironictest.ISO("ipa-inspection-callback-url="+l.ironic.URL+"/v1/continue_inspection")), vm.OverrideOnce)
	m.shows("took the inventory")
	if l.letTimePass(); m.State().Offers != 1 || m.State().Lookups != 0 {
		t.Errorf("the node is %+v", m.State())
	}
}

func TestNetworkBoot(t *testing.T) {
	const script = "#!ipxe\r\n\r\ngoto %s\r\n:boot_whole_disk\r\nsanboot --no-describe || exit 0\r\n" +
		":deploy\r\nimgfree\r\nkernel --timeout 5 /k ipa-api-url=%s BOOTIF=${mac} || goto retry\r\nboot\r\n"
	for name, c := range map[string]struct{ flag, file, label string }{
		"the second NIC's script": {"/ipxe/boot.ipxe", "pxelinux.cfg/52-54-00-aa-00-02", "deploy"},
		"the URL of the folder":   {"/ipxe", "pxelinux.cfg/52-54-00-aa-00-02", "deploy"},
		"the script for all":      {"/ipxe/", "inspector.ipxe", "deploy"},
		"a deployed node":         {"/ipxe/boot.ipxe", "pxelinux.cfg/52-54-00-aa-00-02", "boot_whole_disk"},
		"no script":               {"/ipxe/boot.ipxe", "other", ""},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t, func(l *lab, o *ramdisk.Options) { o.IPXE = l.ironic.URL + c.flag })
			l.ironic.Files.HandleFunc("/ipxe/"+c.file, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintf(w, script, c.label, l.ironic.URL) })
			l.defineBig()
			m := l.enroll("big")
			if m.boot(vm.TargetPXE, vm.OverrideOnce); c.label == "deploy" {
				l.ok(m.Deploy(l.ctx, l.writeDisk()))
			} else {
				m.shows("iPXE starts no ramdisk")
			}
		})
	}
}

func TestSettingsThatAreRefused(t *testing.T) {
	l := newLab(t)
	m := l.enroll("sim-0")
	for words, want := range map[string]string{
		"ipa-api-url=mdns":                        "mDNS",
		"ipa-api-url=ftp://127.0.0.1/":            "must begin with http",
		"ipa-inspection-callback-url=http:///v1":  "names no host",
		"ipa-api-url=,":                           "no URL",
		"ipa-api-url=" + l.ironic.URL + ",/other": "must begin with http",
	} {
		m.bootISO(l.serve("a.iso", ironictest.ISO(words)), vm.OverrideOnce)
		m.shows(want)
	}
}

func TestURLsObeyTheAddressPolicy(t *testing.T) {
	l := newLab(t, func(_ *lab, o *ramdisk.Options) { o.Policy.IPFamily = 6 })
	m := l.enroll("sim-0")
	m.bootISO(m.ISOURL(), vm.OverrideOnce)
	m.shows("ipa-api-url: refused URL: 127.0.0.1 is not an IPv6 address")
}

func TestIronicsCertificate(t *testing.T) {
	l := labWithIronic(t)
	l.ironic.StartTLS()
	l.start(sim.New(sim.Options{Machines: 2}))
	m := l.enroll("sim-0")
	iso := ironictest.ISO("ipa-api-url=" + l.ironic.URL)
	m.bootISO(l.serve("a.iso", iso), vm.OverrideOnce)
	m.shows("certificate signed by unknown authority")

	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: l.ironic.Certificate().Raw})
	m.bootISO(l.serve("a.iso", append(iso, ca...)), vm.OverrideOnce)
	l.ok(m.Deploy(l.ctx, l.writeDisk()))
	l.running("sim-1") // Its image says not to check.
}

func TestATokenThatIsGoneIsWaitedFor(t *testing.T) {
	l := newLab(t)
	m := l.enroll("sim-0")
	m.Change(func(s *state) { s.TokenGiven = true })
	m.bootISO(l.serve("a.iso", ironictest.ISO("ipa-api-url="+l.ironic.URL)), vm.OverrideOnce)
	m.shows("token went to an earlier boot")
	m.Change(func(s *state) { s.TokenGiven = false })
	m.await(beating)
}

func TestRefusedHeartbeatsGoOn(t *testing.T) {
	l := newLab(t)
	m := l.enroll("sim-0")
	m.Change(func(s *state) { s.AgentURL = "https://elsewhere" })
	m.bootISO(m.ISOURL(), vm.OverrideOnce)
	m.await(func(s state) bool { return s.Refused > 1 })
	m.Change(func(s *state) { s.AgentURL = "" })
	m.await(beating)
}

func TestHeartbeatsStayFrequentWhileIronicIsBusy(t *testing.T) {
	l := newLab(t)
	m := l.enroll("sim-0")
	m.Change(func(s *state) { s.Busy = true })
	m.bootISO(m.ISOURL(), vm.OverrideOnce)
	m.await(func(s state) bool { return s.Refused > 20 }) // Pauses that doubled would outlast the lab.
	m.Change(func(s *state) { s.Busy = false })
	m.await(beating)
}

func TestWhatEndsAnAgent(t *testing.T) {
	l := newLab(t)
	for i, end := range []func(machine){
		func(m machine) { m.power(vm.ActionForceOff) },
		func(m machine) { l.ok(l.host.RebootGuest(m.id)) },
		func(m machine) { l.ok(l.fleet.Remove(l.ctx, m.id)) },
		func(m machine) { _, err := m.Command(l.ctx, "system.lockdown", nil, false); l.ok(err) },
		func(m machine) { _, err := m.Command(l.ctx, "rescue.finalize_rescue", nil, false); l.ok(err) },
		func(m machine) { _, err := m.Command(l.ctx, "standby.run_image", nil, false); l.ok(err) },
	} {
		m := l.running(fmt.Sprint("sim-", i))
		end(m)
		m.silent()
	}
	m := l.running("sim-6")
	m.power(vm.ActionPause)
	m.silent()
	m.power(vm.ActionResume)
	l.ok(m.Run(l.ctx, l.writeDisk()))
}

func TestTheListenerOpensWhenItIsNeeded(t *testing.T) {
	busy, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer busy.Close()
	_, port, _ := net.SplitHostPort(busy.Addr().String())
	l := newLab(t, func(_ *lab, o *ramdisk.Options) { o.Listen, o.Address = busy.Addr().String(), "localhost" })
	m := l.enroll("sim-0")
	m.bootISO(m.ISOURL(), vm.OverrideOnce)
	m.shows("address already in use")
	busy.Close()
	l.ok(m.Deploy(l.ctx, l.writeDisk()))
	if u, _ := url.Parse(m.State().AgentURL); u.Host != "localhost:"+port {
		t.Errorf("Ironic was told %s", u)
	}
}

func TestTwoSimulatorsShareTheDefaultPort(t *testing.T) {
	onDefault := func(_ *lab, o *ramdisk.Options) { o.Listen = "127.0.0.1" }
	first, second := newLab(t, onDefault).running("sim-0"), newLab(t, onDefault).running("sim-0")
	if first.State().AgentURL == second.State().AgentURL {
		t.Errorf("both are at %s", first.State().AgentURL)
	}
}

func TestAnIdleRamdiskHoldsNoGoroutine(t *testing.T) {
	const machines = 200
	l := labWithIronic(t)
	l.ironic.Config.SetKeepAlivesEnabled(false)
	l.ironic.Start()
	l.start(sim.New(sim.Options{Machines: machines}))
	before := runtime.NumGoroutine()
	var all []machine
	for i := range machines {
		all = append(all, l.enroll(fmt.Sprint("sim-", i)))
		all[i].bootISO(all[i].ISOURL(), vm.OverrideOnce)
	}
	for _, m := range all {
		m.await(beating)
	}
	for runtime.NumGoroutine() > before+machines/10 {
		if time.Sleep(10 * time.Millisecond); l.ctx.Err() != nil {
			t.Fatalf("%d goroutines became %d", before, runtime.NumGoroutine())
		}
	}
}

func TestSlowRamdisksHoldUpNoOther(t *testing.T) {
	const machines = 270 // More than may call at once.
	l := labWithIronic(t)
	l.ironic.Files.HandleFunc("/ipxe/", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "kernel /k ipa-api-url=", l.ironic.URL) })
	l.ironic.Start()
	l.start(sim.New(sim.Options{Machines: machines}), faultAt(ramdisk.StageBoot, "", ramdisk.Fault{Delay: time.Hour}),
		func(l *lab, o *ramdisk.Options) { o.IPXE = l.ironic.URL + "/ipxe" })
	for i := 8; i < machines; i++ {
		m := l.enroll(fmt.Sprint("sim-", i))
		m.boot(vm.TargetPXE, vm.OverrideContinuous)
		m.shows("Starting Ironic's ramdisk")
	}
	l.letTimePass()
}
