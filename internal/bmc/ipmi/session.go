package ipmi

import (
	"bytes"
	"time"

	"github.com/bougou/go-ipmi/pkg/bmc"
)

const (
	maxSessions = 63
	expireEvery = 10 * time.Second
	// repeatWithin is how long a client may go on sending a request whose answer it missed.
	repeatWithin = 5 * time.Second

	opCloseSession opcode = 0x063C

	codeLevelAboveLimit code = 0x81
	codeNoSuchSession   code = 0x87
)

func init() {
	register(
		command{opcode: 0x0638, name: "Get Channel Authentication Capabilities", level: anyone, quiet: true, run: askLibrary},
		command{opcode: 0x0654, name: "Get Channel Cipher Suites", level: anyone, quiet: true, run: askLibrary},
		command{opcode: 0x063B, name: "Set Session Privilege Level", level: callback, size: 1, quiet: true, run: setPrivilege},
		command{opcode: opCloseSession, name: "Close Session", level: callback, size: 4, quiet: true, run: closeSession},
		command{opcode: 0x063D, name: "Get Session Info", level: user, run: askLibrary},
	)
}

// session is one login. It has keys in IPMI 2.0, and login15 otherwise.
type session struct {
	id   uint32
	keys *bmc.Session
	*login15
	route        route
	level, limit privilege
	lastUse      time.Time
	// ending is set once it has reset the BMC. It can then only log out, for
	// which ipmitool would otherwise wait ten seconds after a warm reset.
	ending bool

	// Bit n of seenSeqs tells that the packet n before highestSeq has come.
	highestSeq uint32
	seenSeqs   uint64
	previous   *exchange
}

// exchange is a session's latest request.
type exchange struct {
	message
	seq  uint32
	time time.Time
	// answer is nil until it has been sent.
	answer *answer
}

func (s *session) used() bool { return s.seenSeqs != 0 }

// admit tells a new packet from one that the network, or someone on it, sent
// again. Only a new one keeps the session alive.
func (e *Endpoint) admit(s *session, seq uint32) bool {
	if ahead := int32(seq - s.highestSeq); ahead > 0 {
		s.highestSeq, s.seenSeqs = seq, s.seenSeqs<<ahead
	}
	bit := uint64(1) << (s.highestSeq - seq) // It is zero for a packet that is too old to tell.
	if s.seenSeqs&bit == bit {
		return false
	}
	s.seenSeqs |= bit
	s.lastUse = e.opts.Now()
	e.library.Sessions.Touch(s.id)
	return true
}

// serveInSession runs a request once, however often it comes. FreeIPMI gives a
// repeat new numbers, so a write is known by its content.
func (e *Endpoint) serveInSession(s *session, seq uint32, m message, from route, send func(answer)) {
	isNew, previous := e.admit(s, seq), s.previous
	repeats := previous != nil && previous.opcode == m.opcode && bytes.Equal(previous.data, m.data)
	switch {
	case repeats && previous.answer == nil:
	case repeats && !isNew && seq == previous.seq:
		send(*previous.answer)
	case !isNew:
	case repeats && commands[m.opcode].writes && previous.answer.code == codeOK && time.Since(previous.time) < repeatWithin:
		previous.seq = seq
		send(*previous.answer)
	case s.ending && m.opcode != opCloseSession:
		e.endSession(s)
	default:
		current := &exchange{message: m, seq: seq, time: time.Now()}
		s.previous, s.route = current, from
		e.serve(s, m, from, func(a answer) {
			current.answer = &a
			send(a)
		})
	}
}

func (e *Endpoint) endSession(s *session) {
	if s.keys != nil {
		_ = e.library.Sessions.Close(s.id) // It fails if it has ended already.
	}
	delete(e.sessions, s.id)
}

// endSessions spares one session, unless that is nil.
func (e *Endpoint) endSessions(spared *session) {
	for _, s := range e.sessions {
		if s != spared {
			e.endSession(s)
		}
	}
}

func (e *Endpoint) expireSessions() {
	e.library.Sessions.EvictExpired() // Only the library knows the unfinished logins of IPMI 2.0.
	for _, s := range e.sessions {
		if e.opts.Now().Sub(s.lastUse) > bmc.DefaultInactivityTimeout {
			e.endSession(s)
		}
	}
	if e.socket.cancelWake(); len(e.sessions)+e.library.Sessions.Count() > 0 {
		e.socket.wakeIn(expireEvery)
	}
}

func setPrivilege(r *request) ([]byte, error) {
	s, asked := r.session, privilege(r.data[0]&0x0F)
	if asked > s.limit {
		return nil, codeLevelAboveLimit
	}
	if asked != 0 {
		s.level = asked
	}
	return []byte{byte(s.level)}, nil
}

func closeSession(r *request) ([]byte, error) {
	switch s := r.sessions[le.Uint32(r.data)]; {
	case s == nil:
		return nil, codeNoSuchSession
	case s != r.session && r.session.level < administrator:
		return nil, codeForbidden
	default:
		r.endSession(s)
		return nil, nil
	}
}
