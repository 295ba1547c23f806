package ipmi

import (
	"encoding/binary"
	"slices"

	"github.com/bougou/go-ipmi/pkg/protocol"
	"github.com/bougou/go-ipmi/pkg/types"
)

// Every packet starts with RMCP's header, which ends in a class.
const (
	rmcpHeaderSize = 4
	classASF       = 0x06
	classIPMI      = 0x07

	asfPing = 0x80
	// bmcAddress is the BMC's address on the imaginary management bus.
	bmcAddress = 0x20
)

var le = binary.LittleEndian

func (e *Endpoint) receive(packet []byte, from route) {
	const smallest = 12
	if len(packet) < smallest {
		return
	}
	switch class, body := packet[rmcpHeaderSize-1], packet[rmcpHeaderSize:]; {
	case class == classASF && body[4] == asfPing:
		e.socket.send(protocol.BuildASFPresencePong(body[5]), from)
	case class == classIPMI && body[0] == byte(types.AuthTypeRMCPPlus):
		e.receive20(packet, from)
	case class == classIPMI:
		e.receive15(body, from)
	}
}

// opcode is a network function in its high byte, and a command in its low one.
type opcode uint16

func (o opcode) netFn() byte   { return byte(o >> 8) }
func (o opcode) command() byte { return byte(o) }

// message is a request, as both versions of the protocol carry it.
type message struct {
	header []byte
	opcode opcode
	data   []byte
}

// parseMessage refuses an answer, which has an odd network function, so that two
// servers never answer each other for ever.
func parseMessage(payload []byte) (message, bool) {
	netFn, command, data, _, ok := protocol.ParseIPMIRequest(payload)
	return message{payload, opcode(netFn)<<8 | opcode(command), data}, ok && netFn%2 == 0
}

// answer is a completion code and the data that follows it.
type answer struct {
	code code
	data []byte
}

// pack addresses an answer to the sender of a message.
func (m message) pack(a answer) []byte {
	const lunMask = 3
	to, function, from, number := m.header[0], m.header[1], m.header[3], m.header[4]
	head := []byte{from, (m.opcode.netFn()+1)<<2 | number&lunMask}
	rest := append([]byte{to, number&^lunMask | function&lunMask, m.opcode.command(), byte(a.code)}, a.data...)
	return slices.Concat(head, []byte{protocol.Checksum(head)}, rest, []byte{protocol.Checksum(rest)})
}
