package ipmi

import (
	"bytes"
	"context"
	"net"
	"slices"

	"github.com/bougou/go-ipmi/pkg/bmc"
	"github.com/bougou/go-ipmi/pkg/crypto"
	"github.com/bougou/go-ipmi/pkg/handlers"
	"github.com/bougou/go-ipmi/pkg/protocol"
	"github.com/bougou/go-ipmi/pkg/types"
)

const header20Size = 12

// receive20 handles a packet of IPMI 2.0, which clients call lanplus.
func (e *Endpoint) receive20(packet []byte, from route) {
	id, seq, number, flags, payload, ok := protocol.ParseRMCPPlusHeader(packet)
	if !ok {
		return
	}
	kind := types.PayloadType(number)
	if id == 0 {
		e.receiveBeforeLogin(kind, payload, from)
		return
	}
	s := e.sessions[id]
	if s == nil || s.keys == nil || !isSigned(packet, len(payload), s.keys) {
		return
	}
	encrypted := flags&types.PayloadFlagEncrypted != 0
	if encrypted {
		var err error
		if payload, err = crypto.DecryptAESPayload(payload, s.keys.K2); err != nil {
			return
		}
	}
	if kind == types.PayloadTypeSOL && e.admit(s, seq) {
		e.receiveSerial(s, payload, from)
	} else if m, ok := parseMessage(payload); ok && kind == types.PayloadTypeIPMI {
		e.serveInSession(s, seq, m, from, func(a answer) { e.send20(s.keys, kind, encrypted, m.pack(a), from) })
	}
}

// receiveBeforeLogin answers the questions that precede a login, and its three steps.
func (e *Endpoint) receiveBeforeLogin(kind types.PayloadType, payload []byte, from route) {
	const nameLengthAt = 27
	send := func(kind types.PayloadType, reply []byte) {
		e.socket.send(protocol.BuildRMCPPlusPacket(byte(kind), 0, 0, 0, reply), from)
	}
	// The handlers put their errors in the reply too.
	switch ctx := context.Background(); {
	case kind == types.PayloadTypeIPMI:
		if m, ok := parseMessage(payload); ok {
			e.serve(nil, m, from, func(a answer) { send(kind, m.pack(a)) })
		}
	case kind == types.PayloadTypeRmcpOpenSessionRequest:
		reply, _ := handlers.HandleOpenSession(ctx, e.library, payload)
		send(types.PayloadTypeRmcpOpenSessionResponse, reply)
		e.socket.wakeIn(expireEvery)
	case kind == types.PayloadTypeRAKPMessage1 && len(payload) > nameLengthAt && payload[nameLengthAt] <= bmc.MaxUserNameLen:
		reply, _ := handlers.HandleRAKP1(ctx, e.library, payload) // A longer name can make it panic.
		send(types.PayloadTypeRAKPMessage2, reply)
	case kind == types.PayloadTypeRAKPMessage3:
		if reply := e.finishLogin(payload, from); reply != nil {
			send(types.PayloadTypeRAKPMessage4, reply)
		}
	}
}

// finishLogin checks the client's proof of the password.
func (e *Endpoint) finishLogin(payload []byte, from route) (reply []byte) {
	if len(payload) < 8 {
		return nil
	}
	id := le.Uint32(payload[4:])
	keys, err := e.library.Sessions.Get(id)
	// The message is not signed, so it must not disturb a session that is in use.
	if s := e.sessions[id]; err != nil || s != nil && s.used() {
		return nil
	}
	reply, _ = handlers.HandleRAKP3(context.Background(), e.library, payload)
	if status := reply[1]; status != 0 {
		e.reportFailedLogin(from, code(status))
		return reply
	}
	limit := keys.MaxPrivilege
	if asked := privilege(keys.Role & 0x0F); asked != 0 {
		limit = min(limit, asked)
	}
	keys.SetAddr(net.UDPAddrFromAddrPort(from.remote))
	e.sessions[id] = &session{id: id, keys: keys, route: from, level: limit, limit: limit, lastUse: e.opts.Now()}
	return reply
}

func (e *Endpoint) send20(keys *bmc.Session, kind types.PayloadType, encrypt bool, payload []byte, to route) {
	flags := types.PayloadFlagAuthenticated
	if encrypt {
		flags |= types.PayloadFlagEncrypted
		payload, _ = crypto.EncryptAESPayload(payload, keys.K2, crypto.RandomBytes(16)) // The login made a key that fits.
	}
	packet := protocol.BuildRMCPPlusPacket(byte(kind), flags, keys.ConsoleID, keys.NextOutboundSeq(), payload)
	e.socket.send(sign(packet, keys), to)
}

// sign returns a packet with its padding and its integrity code.
func sign(packet []byte, keys *bmc.Session) []byte {
	padding := types.IntegrityPadLen(header20Size, len(packet)-rmcpHeaderSize-header20Size)
	packet = slices.Concat(packet, bytes.Repeat([]byte{0xFF}, padding), []byte{byte(padding), classIPMI})
	sum, err := crypto.SessionIntegrityAuthCode(keys.IntegrityAlg, packet[rmcpHeaderSize:], keys.K1, "")
	if err != nil {
		return nil
	}
	return append(packet, sum...)
}

func isSigned(packet []byte, payloadSize int, keys *bmc.Session) bool {
	return crypto.Equal(packet, sign(packet[:rmcpHeaderSize+header20Size+payloadSize], keys))
}
