package ramdisk_test

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/vino-bmc/vino-bmc/internal/activity"
	"github.com/vino-bmc/vino-bmc/internal/ramdisk"
	"github.com/vino-bmc/vino-bmc/internal/ramdisk/ironictest"
	"github.com/vino-bmc/vino-bmc/vm"
	"github.com/vino-bmc/vino-bmc/vm/sim"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type (
	object = ironictest.JSON
	state  = ironictest.State
)

// lab is a simulator with ramdisks, its fleet, and a stand-in for Ironic.
type lab struct {
	*testing.T
	ctx     context.Context
	ironic  *ironictest.Ironic
	host    *sim.Host
	fleet   *vm.Fleet
	service *ramdisk.Service
	// record has the log and all calls.
	record lockedBuffer
	files  atomic.Int32
}

type lockedBuffer struct {
	mu  sync.Mutex
	buf bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.String()
}

type configure = func(*lab, *ramdisk.Options)

func newLab(t *testing.T, changes ...configure) *lab {
	l := labWithIronic(t)
	l.ironic.Start()
	l.start(sim.New(sim.Options{Machines: 8}), changes...)
	return l
}

func labWithIronic(t *testing.T) *lab {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	l := &lab{T: t, ctx: ctx, ironic: ironictest.New()}
	l.ironic.Config.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelInfo)
	t.Cleanup(func() { cancel(); l.ironic.Close() })
	return l
}

func (l *lab) start(host *sim.Host, changes ...configure) {
	opts := ramdisk.Options{
		Listen: "127.0.0.1:0", Pause: 2 * time.Millisecond, Logger: slog.New(slog.NewTextHandler(&l.record, nil)),
		Report: func(c activity.Record) { fmt.Fprintf(&l.record, "%+v\n", c) },
	}
	for _, change := range changes {
		change(l, &opts)
	}
	service := ramdisk.New(opts)
	host.Install(service)
	fleet, err := vm.Open(l.ctx, host, vm.Options{Logger: opts.Logger})
	l.ok(err)
	l.host, l.service, l.fleet = host, service, fleet
	l.Cleanup(func() { service.Close(); fleet.Close() })
}

func (l *lab) ok(err error) {
	l.Helper()
	if err != nil {
		l.Fatal(err)
	}
}

// fails wants an error that has a text in it, or none if that is empty.
func (l *lab) fails(err error, text string) {
	l.Helper()
	if (err == nil) != (text == "") || err != nil && !strings.Contains(err.Error(), text) {
		l.Errorf("got the error %v, want %q", err, text)
	}
}

// serve returns the URL of a file.
func (l *lab) serve(name string, content []byte) string {
	path := fmt.Sprintf("/files/%d/%s", l.files.Add(1), name)
	l.ironic.Files.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
		http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
	})
	return l.ironic.URL + path
}

var disk = bytes.Repeat([]byte("\x00system"), 1000)

func sum(content []byte) string { return fmt.Sprintf("%x", sha256.Sum256(content)) }

func (l *lab) writeDisk() ironictest.Step {
	return ironictest.WriteImage(l.serve("disk.raw", disk), sum(disk))
}

// machine is a simulated machine and its node.
type machine struct {
	*ironictest.Node
	l        *lab
	id, name string
}

func (l *lab) enroll(name string) machine {
	m, err := l.fleet.Machine(name)
	l.ok(err)
	return machine{l.ironic.Enroll(m.NICs[len(m.NICs)-1].MAC), l, m.UUID, m.Name}
}

// running returns a machine whose agent has beaten.
func (l *lab) running(name string) machine {
	m := l.enroll(name)
	m.bootISO(m.ISOURL(), vm.OverrideOnce)
	m.await(func(s state) bool { return s.Beats > 0 })
	return m
}

func (m machine) insert(slot vm.Slot, url string) {
	m.l.ok(m.l.fleet.Insert(m.l.ctx, m.id, slot, vm.Image{URL: url}))
}

func (m machine) bootISO(url string, override vm.Override) {
	m.insert(vm.SlotCD, url)
	m.boot(vm.TargetCD, override)
}

func (m machine) boot(target vm.BootTarget, override vm.Override) {
	m.l.ok(m.l.fleet.Update(m.l.ctx, m.id, vm.Change{Target: target, Override: override}))
	m.power(vm.ActionForceRestart)
}

func (m machine) power(action vm.PowerAction) { m.l.ok(m.l.fleet.Power(m.l.ctx, m.id, action)) }

func (m machine) await(ok func(state) bool) {
	m.l.Helper()
	m.l.ok(m.Await(m.l.ctx, ok))
}

// shows waits until the console has shown texts, in order.
func (m machine) shows(texts ...string) {
	m.l.Helper()
	console, err := m.l.host.OpenConsole(m.l.ctx, m.id, true)
	m.l.ok(err)
	defer console.Close()
	defer context.AfterFunc(m.l.ctx, func() { console.Close() })()
	var seen []string
	for lines := bufio.NewScanner(console); len(texts) > 0; {
		if !lines.Scan() {
			m.l.Fatalf("the console shows no %q, only %q", texts[0], seen)
		}
		if seen = append(seen, lines.Text()); strings.Contains(lines.Text(), texts[0]) {
			texts = texts[1:]
		}
	}
}

// installed boots the disk, and returns what runs.
func (m machine) installed() string {
	m.boot(vm.TargetDisk, vm.OverrideContinuous)
	boot, err := m.l.host.LastBoot(m.id)
	m.l.ok(err)
	return boot.Installed
}

// silent wants the machine to drop a command's connection.
func (m machine) silent() {
	m.l.Helper()
	if status, _, err := m.Send(m.l.ctx, http.MethodGet, nil, nil); err == nil {
		m.l.Errorf("a machine without an agent answered %d", status)
	}
}

// letTimePass waits for so many heartbeats of another machine that m's would have come.
func (l *lab) letTimePass() {
	clock := l.running("sim-7")
	clock.await(func(s state) bool { return s.Beats > 5 })
}

// bigMachine has two NICs, of which one has a lease, and three disks.
const bigMachine = `<domain type="kvm"><name>big</name><uuid>7c1d2e90-55aa-4b10-9c3e-0000000000f0</uuid>
<metadata><p:machine xmlns:p="urn:vino-bmc:provision">{"nics": [{"mac": "52:54:00:aa:00:01", "address": "127.0.0.9/8"},
{"mac": "52:54:00:aa:00:02", "address": "192.0.2.7/24"}]}</p:machine></metadata>
<memory unit="GiB">6</memory><vcpu>4</vcpu><cpu mode="host-model"/><os><type arch="x86_64" machine="q35">hvm</type></os>
<sysinfo type="smbios"><system><entry name="product">Rack 9</entry></system></sysinfo><devices>
<disk type="volume" device="disk"><source pool="disks" volume="100"/><target dev="vda" bus="virtio"/></disk>
<disk type="volume" device="disk"><source pool="disks" volume="1"/><target dev="vdb" bus="virtio"/><serial>Tiny-1</serial></disk>
<disk type="volume" device="disk"><source pool="disks" volume="8"/><target dev="sdc" bus="scsi" rotation_rate="1"/>
<wwn>5000c50015ea71ac</wwn><product>Fast Disk</product></disk>
<interface type="user"><mac address="52:54:00:aa:00:01"/></interface>
<interface type="user"><mac address="52:54:00:aa:00:02"/><model type="virtio"/></interface></devices></domain>`

func (l *lab) defineBig() {
	l.ok(l.host.DefinePool(l.ctx, "disks", "/disks"))
	l.ok(l.host.StartPool(l.ctx, "disks"))
	for _, gib := range []int64{1, 8, 100} {
		_, err := l.host.CreateVolume(l.ctx, "disks", vm.NewVolume{Name: fmt.Sprint(gib), Format: "raw", Bytes: gib << 30})
		l.ok(err)
	}
	l.ok(l.fleet.Define(l.ctx, bigMachine))
}
