package ipmi

import (
	"context"
	"slices"

	"github.com/bougou/go-ipmi/pkg/bmc"
	"github.com/bougou/go-ipmi/pkg/hal"
	"github.com/bougou/go-ipmi/pkg/types"

	"github.com/vino-bmc/vino-bmc/internal/bmc/console"
)

func init() {
	register(
		command{opcode: 0x0648, name: "Activate Payload", level: operator, writes: true, live: true, run: activateSerial},
		command{opcode: 0x0649, name: "Deactivate Payload", level: operator, writes: true, run: askLibrary},
		command{opcode: 0x064A, name: "Get Payload Activation Status", level: user, run: askLibrary},
		command{opcode: 0x064B, name: "Get Payload Instance Info", level: user, run: askLibrary},
		command{opcode: 0x064C, name: "Set User Payload Access", level: administrator, size: 2, writes: true, run: setPayloadAccess},
		command{opcode: 0x064D, name: "Get User Payload Access", level: operator, run: askLibrary},
		command{opcode: 0x064E, name: "Get Channel Payload Support", level: user, run: askLibrary},
		command{opcode: 0x064F, name: "Get Channel Payload Version", level: user, run: askLibrary},
		command{opcode: 0x0C21, name: "Set SOL Configuration Parameters", level: administrator, size: 3, writes: true, run: setSerialParameter},
		command{opcode: 0x0C22, name: "Get SOL Configuration Parameters", level: user, run: askLibrary},
	)
}

// offerSerial sets up serial-over-LAN, which shares the login's port.
func (e *Endpoint) offerSerial() {
	const access, gathering, retries = 2, 3, 4
	config := e.library.SOL.Config()
	config.PayloadPort = uint16(e.Addr().Port)
	// Output waits 10 ms for more. It is sent up to 7 more times, 500 ms apart:
	// by default a client that stalls for 0.2 s would lose some.
	for parameter, value := range map[byte][]byte{access: {byte(operator)}, gathering: {2, bmc.SOLMaxPayloadChars}, retries: {7, 50}} {
		_ = config.SetParam(parameter, value) // Each is valid.
	}

	e.library.SOL.SetSenderFactory(func(keys *bmc.Session, link *bmc.SOLInstance) bmc.SOLSendFunc {
		to := e.sessions[keys.BMCID].route
		return func(packet *types.SOLPayloadPacket) error {
			e.send20(keys, types.PayloadTypeSOL, link.OutboundEncrypted(), packet.Pack(), to)
			return nil
		}
	})
}

func activateSerial(r *request) ([]byte, error) {
	const codeDisabled code = 0x81
	if r.opts.NoConsole != "" {
		return nil, codeDisabled.because("%s", r.opts.NoConsole)
	}
	if !r.machine.HasConsole {
		return nil, codeDisabled.because("%s has no serial port", r.machine.Name)
	}
	return askLibrary(r)
}

// errAlwaysEnabled keeps true what Redfish says. Scripts may still enable the console.
var errAlwaysEnabled = codeInvalidField.because("serial-over-LAN cannot be disabled")

func setPayloadAccess(r *request) ([]byte, error) {
	const disable = 0x40
	if r.data[1]&disable != 0 {
		return nil, errAlwaysEnabled
	}
	return askLibrary(r)
}

func setSerialParameter(r *request) ([]byte, error) {
	const enabled = 1
	if r.data[1] == enabled && r.data[2]&1 == 0 {
		return nil, errAlwaysEnabled
	}
	return askLibrary(r)
}

func (e *Endpoint) receiveSerial(s *session, payload []byte, from route) {
	var packet types.SOLPayloadPacket
	link := e.library.SOL.InstanceBySession(s.id)
	if link == nil || packet.Unpack(payload) != nil {
		return
	}
	if reply := link.ProcessPacket(context.Background(), &packet); reply != nil {
		e.send20(s.keys, types.PayloadTypeSOL, link.OutboundEncrypted(), reply.Pack(), from)
	}
}

// serialHardware is the only hardware that the library is asked to use.
type serialHardware struct {
	hal.HAL
	hub  *console.Hub
	uuid string
}

func (h serialHardware) Console() hal.ConsoleHAL { return h }

// Open joins the viewers of the machine's console, which outlasts a power cycle.
func (h serialHardware) Open(context.Context) (hal.ConsoleConn, error) {
	viewer, err := h.hub.Join(h.uuid, console.Mode{Raw: true, Types: true})
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	port := &serialPort{viewer: viewer, input: make(chan []byte, 64), stop: stop}
	go port.typeInput(ctx)
	return port, nil
}

// serialPort never blocks, since the endpoint calls it between packets.
type serialPort struct {
	viewer *console.Viewer
	output []byte
	input  chan []byte
	stop   func()
}

func (p *serialPort) typeInput(ctx context.Context) {
	for input := range p.input {
		p.viewer.Type(ctx, input)
	}
}

func (p *serialPort) ReadAvailable(buf []byte) (int, error) {
	if len(p.output) == 0 {
		update, err := p.viewer.Next()
		if err != nil {
			return 0, err
		}
		p.output = update.Output
	}
	n := copy(buf, p.output)
	p.output = p.output[n:]
	return n, nil
}

// Write takes nothing while the guest is behind, and the client then sends it again.
func (p *serialPort) Write(input []byte) (int, error) {
	if len(input) == 0 {
		return 0, nil
	}
	select {
	case p.input <- slices.Clone(input):
		return len(input), nil
	default:
		return 0, nil
	}
}

// SendBreak fails, since libvirt's console has no break.
func (*serialPort) SendBreak(context.Context) error { return hal.ErrNotSupported }

// Close does not wait for typeInput, which a guest that reads nothing can hold up.
func (p *serialPort) Close() error {
	p.stop()
	p.viewer.Leave()
	close(p.input)
	return nil
}
