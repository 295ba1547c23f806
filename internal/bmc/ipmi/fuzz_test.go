package ipmi

import (
	"net/netip"
	"testing"

	"github.com/vino-bmc/vino-bmc/internal/bmc/console"
	"github.com/vino-bmc/vino-bmc/internal/eventlog"
	"github.com/vino-bmc/vino-bmc/vm"
	"github.com/vino-bmc/vino-bmc/vm/sim"
)

// fuzzEndpoint returns an endpoint, and a route by which its answers come back to itself.
// The targets call it below its recovery from panics, which would hide them.
func fuzzEndpoint(f *testing.F) (*Endpoint, route) {
	fleet, err := vm.Open(f.Context(), sim.New(sim.Options{Machines: 1}), vm.Options{})
	if err != nil {
		f.Fatal(err)
	}
	f.Cleanup(func() { fleet.Close() })
	m, _ := fleet.Machine("sim-0")
	hub := console.NewHub(fleet)
	f.Cleanup(hub.Close)
	e, err := Listen("127.0.0.1:0", m.UUID, Account{"admin", "secret"}, Options{Machines: fleet, EventLog: &eventlog.Log{}, Consoles: hub})
	if err != nil {
		f.Fatal(err)
	}
	f.Cleanup(e.Close)
	return e, route{remote: netip.AddrPortFrom(netip.MustParseAddr("127.0.0.1"), uint16(e.Addr().Port))}
}

func FuzzPacket(f *testing.F) {
	e, from := fuzzEndpoint(f)
	packet20 := func(kind byte, payload string) []byte {
		return append(le.AppendUint16([]byte{6, 0, 0xFF, 7, 6, kind, 0, 0, 0, 0, 0, 0, 0, 0}, uint16(len(payload))), payload...)
	}
	zeros := func(n int) string { return string(make([]byte, n)) }
	f.Add([]byte("\x06\x00\xFF\x06\x00\x00\x11\xBE\x80\x07\x00\x00"))
	f.Add([]byte("\x06\x00\xFF\x07" + zeros(9) + "\x18\x20\x18\xC8\x81\x00\x39\x02admin" + zeros(12)))
	f.Add([]byte("\x06\x00\xFF\x07\x02" + zeros(12)))
	f.Add(packet20(0x00, "\x20\x18\xC8\x81\x00\x38\x8E\x04\x00"))
	f.Add(packet20(0x10, zeros(8)+"\x00\x00\x00\x08\x01\x00\x00\x00\x01\x00\x00\x08\x01\x00\x00\x00\x02\x00\x00\x08\x01\x00\x00\x00"))
	f.Add(packet20(0x12, zeros(27)+"\xFFname"))
	f.Add(packet20(0x14, zeros(28)))
	f.Fuzz(func(t *testing.T, packet []byte) {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.receive(packet, from)
		for _, s := range e.sessions {
			if s.level != anyone {
				t.Fatal("it logged in without the password")
			}
		}
	})
}

func FuzzCommand(f *testing.F) {
	e, from := fuzzEndpoint(f)
	for opcode, c := range commands {
		f.Add(uint16(opcode), make([]byte, c.size))
		f.Add(uint16(opcode), []byte{1, 1, 1, 1, 1, 1})
	}
	f.Fuzz(func(t *testing.T, number uint16, data []byte) {
		e.mu.Lock()
		defer e.mu.Unlock()
		s := &session{login15: &login15{}, level: administrator, limit: administrator}
		e.serve(s, message{opcode: opcode(number), data: data}, from, func(a answer) {
			if len(a.data) > 240 {
				t.Errorf("an answer of %d bytes does not fit a packet", len(a.data))
			}
		})
	})
}
