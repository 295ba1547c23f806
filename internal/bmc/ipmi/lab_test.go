package ipmi_test

import (
	"bytes"
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/bougou/go-ipmi/pkg/client"
	"github.com/bougou/go-ipmi/pkg/types"

	"github.com/vino-bmc/vino-bmc/internal/activity"
	"github.com/vino-bmc/vino-bmc/internal/bmc/console"
	"github.com/vino-bmc/vino-bmc/internal/bmc/ipmi"
	"github.com/vino-bmc/vino-bmc/internal/eventlog"
	"github.com/vino-bmc/vino-bmc/vm"
	"github.com/vino-bmc/vino-bmc/vm/sim"
)

var account = ipmi.Account{User: "admin", Password: "secret"}

type machines = vm.Machines // A field of that name would hide the method.

// lab is one simulated machine with an endpoint, whose power changes it can hold up.
type lab struct {
	machines
	t        *testing.T
	host     *sim.Host
	uuid     string
	log      eventlog.Log
	endpoint *ipmi.Endpoint
	// stuck, if set, is what the endpoint reads in place of the machine.
	stuck atomic.Pointer[vm.StaleError]
	// seconds is the time on the clock of the sessions.
	seconds atomic.Int64

	mu      sync.Mutex
	results chan error // unless nil, each power change waits for its result
	actions []vm.PowerAction
	records []activity.Record
}

type setup struct {
	address string
	account ipmi.Account
	vendor  ipmi.Vendor
}

func newLab(t *testing.T, s setup) *lab {
	t.Helper()
	t.Parallel()
	l := &lab{t: t, host: sim.New(sim.Options{Machines: 1})}
	fleet, err := vm.Open(t.Context(), l.host, vm.Options{})
	check(t, err)
	t.Cleanup(func() { fleet.Close() })
	l.machines = fleet
	l.uuid = l.machine().UUID
	t.Cleanup(l.log.Follow(fleet))
	hub := console.NewHub(fleet)
	t.Cleanup(hub.Close)
	l.endpoint, err = ipmi.Listen(cmp.Or(s.address, "127.0.0.1:0"), l.uuid, cmp.Or(s.account, account),
		ipmi.Options{Machines: l, EventLog: &l.log, Consoles: hub, Vendor: s.vendor, Report: l.report, Now: l.now})
	check(t, err)
	t.Cleanup(l.endpoint.Close)
	return l
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t testing.TB, what string, ok func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !ok(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("timed out waiting for", what)
		}
	}
}

func (l *lab) now() time.Time { return time.Unix(l.seconds.Load(), 0) }

func (l *lab) machine() *vm.Machine {
	l.t.Helper()
	m, err := l.machines.Machine("sim-0")
	check(l.t, err)
	return m
}

func (l *lab) Machine(id string) (*vm.Machine, error) {
	if stuck := l.stuck.Load(); stuck != nil {
		return nil, stuck
	}
	return l.machines.Machine(id)
}

func (l *lab) Power(ctx context.Context, id string, action vm.PowerAction) error {
	l.mu.Lock()
	l.actions = append(l.actions, action)
	results := l.results
	l.mu.Unlock()
	if results != nil {
		if err := <-results; err != nil {
			return err
		}
	}
	return l.machines.Power(ctx, id, action)
}

// holdPower makes power changes wait for a result, until the channel is closed.
func (l *lab) holdPower() chan<- error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.results = make(chan error)
	return l.results
}

func (l *lab) report(r activity.Record) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.records = append(l.records, r)
}

// awaitRecord waits for the record of a write.
func (l *lab) awaitRecord(summary string) (found activity.Record) {
	l.t.Helper()
	eventually(l.t, "the record of "+summary, func() bool {
		l.mu.Lock()
		defer l.mu.Unlock()
		for _, found = range l.records {
			if found.Summary == summary {
				return true
			}
		}
		return false
	})
	return found
}

// wantActions closes the endpoint, which finishes its queue, and compares the power changes.
func (l *lab) wantActions(want ...vm.PowerAction) {
	l.t.Helper()
	if l.endpoint.Close(); fmt.Sprint(l.actions) != fmt.Sprint(want) {
		l.t.Errorf("the machine got %v, want %v", l.actions, want)
	}
}

type session struct {
	*client.Client
	t *testing.T
}

var versions = []client.Interface{client.InterfaceLan, client.InterfaceLanplus}

func dial(t *testing.T, to *net.UDPAddr, version client.Interface, a ipmi.Account, level types.PrivilegeLevel) (session, error) {
	c, err := client.NewClient(to.IP.String(), to.Port, a.User, a.Password)
	check(t, err)
	c.WithInterface(version).WithMaxPrivilegeLevel(level).WithTimeout(20 * time.Second).WithRetry(0)
	return session{c, t}, c.Connect(t.Context())
}

func (l *lab) login(version client.Interface) session {
	l.t.Helper()
	s, err := dial(l.t, l.endpoint.Addr(), version, account, types.PrivilegeLevelAdministrator)
	check(l.t, err)
	return s
}

// ask sends a network function, a command and data, and returns the completion code and data. All are in hex.
func (s session) ask(request string) string {
	s.t.Helper()
	b, err := hex.DecodeString(strings.ReplaceAll(request, " ", ""))
	check(s.t, err)
	reply, err := s.RawCommand(s.t.Context(), types.NetFn(b[0]), b[1], b[2:], "test")
	if refusal, ok := errors.AsType[*types.ResponseError](err); ok {
		return fmt.Sprintf("%02X", byte(refusal.CompletionCode()))
	}
	check(s.t, err)
	return fmt.Sprintf("% X", append([]byte{0}, reply.Response...))
}

// expect takes pairs of a request and its answer.
func (s session) expect(pairs ...string) {
	s.t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		if got := s.ask(pairs[i]); got != pairs[i+1] {
			s.t.Errorf("%s is answered with %s, want %s", pairs[i], got, pairs[i+1])
		}
	}
}

func (s session) awaitStatus(answer string) {
	s.t.Helper()
	eventually(s.t, "the status "+answer, func() bool { return s.ask(status) == answer })
}

// tap stands between a client and the endpoint, and keeps the client's last packet.
type tap struct {
	near, far *net.UDPConn
	mu        sync.Mutex
	client    net.Addr
	last      []byte
}

func (l *lab) tap() *tap {
	near, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	check(l.t, err)
	p := &tap{near: near, far: l.socket()}
	l.t.Cleanup(func() { near.Close() })
	pass := func(from net.PacketConn, forward func([]byte, net.Addr)) {
		for buf := make([]byte, 1024); ; {
			n, sender, err := from.ReadFrom(buf)
			if err != nil {
				return
			}
			p.mu.Lock()
			forward(bytes.Clone(buf[:n]), sender)
			p.mu.Unlock()
		}
	}
	go pass(near, func(packet []byte, sender net.Addr) { p.client, p.last = sender, packet; _, _ = p.far.Write(packet) })
	go pass(p.far, func(packet []byte, _ net.Addr) { _, _ = near.WriteTo(packet, p.client) })
	return p
}

func (p *tap) lastPacket() []byte {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.last
}

func (l *lab) socket() *net.UDPConn {
	conn, err := net.DialUDP("udp", nil, l.endpoint.Addr())
	check(l.t, err)
	l.t.Cleanup(func() { conn.Close() })
	return conn
}
