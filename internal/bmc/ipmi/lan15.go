package ipmi

import (
	"bytes"
	"slices"

	"github.com/bougou/go-ipmi/pkg/crypto"
	"github.com/bougou/go-ipmi/pkg/types"
)

const (
	// password15Size is the most that IPMI 1.5 carries of a password, and of a name.
	password15Size = 16

	opActivateSession opcode = 0x063A

	codeUnknownUser    code = 0x81
	codeNoAnonymous    code = 0x82
	codeInvalidSession code = 0x85
	codeLevelTooHigh   code = 0x86
)

func init() {
	register(command{opcode: 0x0639, name: "Get Session Challenge", level: anyone, size: 1 + password15Size, quiet: true, run: getChallenge})
}

// login15 is what a session of IPMI 1.5 has in place of keys.
type login15 struct {
	challenge []byte
	active    bool
	// firstSeq is the number of the client's first packet, and nextSeq of ours.
	firstSeq, nextSeq uint32
}

// speaks15 is false with a long password, whose start alone must not let anyone in.
func (e *Endpoint) speaks15() bool { return len(e.account.Password) <= password15Size }

func padded(text string) []byte {
	return append([]byte(text), make([]byte, max(0, password15Size-len(text)))...)
}

// receive15 handles a packet of IPMI 1.5, which clients call lan.
func (e *Endpoint) receive15(body []byte, from route) {
	var packet types.Session15
	if packet.Unpack(body) != nil {
		return
	}
	header := packet.SessionHeader15
	m, ok := parseMessage(packet.Payload)
	if !ok {
		return
	}
	unsigned := func(a answer) { e.send15(types.SessionHeader15{SessionID: header.SessionID}, m.pack(a), from) }
	if header.SessionID == 0 {
		e.serve(nil, m, from, unsigned)
		return
	}
	s := e.sessions[header.SessionID]
	if s == nil || s.login15 == nil {
		return
	}
	signed := func(a answer) {
		e.send15(types.SessionHeader15{AuthType: types.AuthTypeMD5, SessionID: s.id, Sequence: s.nextSeq}, m.pack(a), from)
		s.nextSeq = max(s.nextSeq+1, 1)
	}
	genuine := header.AuthType == types.AuthTypeMD5 && crypto.Equal(header.AuthCode, e.authCode15(*header, packet.Payload))
	switch {
	case genuine && m.opcode == opActivateSession && !s.used():
		signed(s.activate(m.data))
	case genuine && s.active:
		e.serveInSession(s, header.Sequence, m, from, signed)
	case m.opcode == opActivateSession && !s.active:
		e.endSession(s)
		e.reportFailedLogin(from, codeInvalidSession)
		unsigned(answer{code: codeInvalidSession})
	}
}

func (e *Endpoint) authCode15(header types.SessionHeader15, payload []byte) []byte {
	return crypto.AuthCodeMultiSession(types.AuthTypeMD5, padded(e.account.Password), header.SessionID, header.Sequence, payload)
}

func (e *Endpoint) send15(header types.SessionHeader15, payload []byte, to route) {
	header.PayloadLength = byte(len(payload))
	if header.AuthType == types.AuthTypeMD5 {
		header.AuthCode = e.authCode15(header, payload)
	}
	e.socket.send(slices.Concat([]byte{0x06, 0x00, 0xFF, classIPMI}, header.Pack(), payload), to)
}

func getChallenge(r *request) ([]byte, error) {
	switch name := r.data[1 : 1+password15Size]; {
	case types.AuthType(r.data[0]&0x0F) != types.AuthTypeMD5 || !r.speaks15():
		return nil, codeInvalidField
	case name[0] == 0:
		return nil, codeNoAnonymous
	case !bytes.Equal(name, padded(r.account.User)):
		return nil, codeUnknownUser
	case !r.makeRoom15():
		return nil, codeBusy
	}
	s := &session{lastUse: r.opts.Now(), login15: &login15{challenge: crypto.RandomBytes(16), firstSeq: randomUint32()>>1 + 1}}
	for s.id == 0 || r.sessions[s.id] != nil {
		s.id = randomUint32()
	}
	r.sessions[s.id] = s
	r.socket.wakeIn(expireEvery)
	return append(le.AppendUint32(nil, s.id), s.challenge...), nil
}

func randomUint32() uint32 { return le.Uint32(crypto.RandomBytes(4)) }

// makeRoom15 gives up the oldest unfinished login, if it must.
func (e *Endpoint) makeRoom15() bool {
	if len(e.sessions) < maxSessions {
		return true
	}
	var oldest *session
	for _, s := range e.sessions {
		if s.login15 != nil && !s.active && (oldest == nil || s.lastUse.Before(oldest.lastUse)) {
			oldest = s
		}
	}
	if oldest != nil {
		e.endSession(oldest)
	}
	return oldest != nil
}

// activate answers Activate Session, from a client that has proved the password.
func (s *session) activate(data []byte) answer {
	if len(data) < 22 {
		return answer{code: codeWrongLength}
	}
	limit, challenge, nextSeq := privilege(data[1]&0x0F), data[2:18], le.Uint32(data[18:])
	switch {
	case !bytes.Equal(challenge, s.challenge):
		return answer{code: codeInvalidSession}
	case limit < callback || limit > administrator:
		return answer{code: codeLevelTooHigh}
	}
	s.active, s.limit, s.level, s.nextSeq, s.highestSeq = true, limit, min(limit, user), nextSeq, s.firstSeq-1
	reply := le.AppendUint32([]byte{byte(types.AuthTypeMD5)}, s.id)
	return answer{data: append(le.AppendUint32(reply, s.firstSeq), byte(limit))}
}
