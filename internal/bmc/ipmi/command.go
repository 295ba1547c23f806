package ipmi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/bougou/go-ipmi/pkg/bmc"
	"github.com/bougou/go-ipmi/pkg/handlers"

	"github.com/vino-bmc/vino-bmc/internal/activity"
	"github.com/vino-bmc/vino-bmc/vm"
)

type privilege = bmc.PrivilegeLevel

const (
	anyone        privilege = 0
	callback                = bmc.PrivilegeLevelCallback
	user                    = bmc.PrivilegeLevelUser
	operator                = bmc.PrivilegeLevelOperator
	administrator           = bmc.PrivilegeLevelAdministrator
)

// A command is one kind of request.
type command struct {
	opcode opcode
	name   string
	level  privilege
	// size is the least data that run can read.
	size   int
	writes bool
	// live commands are refused while the machine cannot be read. The rest see
	// its last snapshot.
	live bool
	// quiet commands are part of every login, so they stay off the timeline.
	quiet bool
	// run returns the answer's data, or an error for [codeOf]. It must not block:
	// it leaves a change of the machine to [request.enqueue].
	run func(*request) ([]byte, error)
}

var commands = map[opcode]command{}

func register(list ...command) {
	for _, c := range list {
		commands[c.opcode] = c
	}
}

// request is a command that is being served.
type request struct {
	*Endpoint
	message
	// session is nil before a login.
	session *session
	route   route
	// unreadable says why the machine's snapshot is not current, and stuck has
	// the same if that is this machine's trouble alone.
	unreadable error
	stuck      *vm.StaleError
	record     activity.Record
	send       func(answer)
	// queued tells that a job will send the answer and the record.
	queued bool
}

func (e *Endpoint) serve(s *session, m message, from route, send func(answer)) {
	c, known := commands[m.opcode]
	r := &request{Endpoint: e, message: m, session: s, route: from, send: send, record: newRecord(from)}
	r.readMachine()
	r.record.Target, r.record.Route, r.record.Reads = c.name, c.name, !c.writes
	if !known {
		r.record.Target = fmt.Sprintf("%02X/%02X", m.opcode.netFn(), m.opcode.command())
	} else if !c.quiet {
		r.record.UUID, r.record.Machine = e.uuid, e.machine.Name
	}
	level := anyone
	if s != nil {
		level, r.record.User = s.level, e.account.User
	}

	var data []byte
	var err error
	switch {
	case !known:
		err = codeUnknownCommand
	case level < c.level:
		err = codeForbidden
	case len(m.data) < c.size:
		err = codeWrongLength
	case c.live && r.unreadable != nil:
		err = r.unreadable
	default:
		data, err = c.run(r)
	}
	if !r.queued {
		send(answer{codeOf(err), data})
		r.report(codeOf(err), err)
	}
}

func (r *request) readMachine() {
	current, err := r.opts.Machines.Machine(r.uuid)
	if r.unreadable = err; err == nil {
		r.machine = current
	} else if errors.As(err, &r.stuck) {
		r.machine = r.stuck.Last
	}
}

func newRecord(from route) activity.Record {
	return activity.Record{Start: time.Now(), Verb: activity.VerbIPMI, KnownVerb: activity.VerbIPMI, Remote: from.client()}
}

// report takes the code that was sent and the error of the work, which differ
// if the answer came first.
func (r *request) report(sent code, err error) {
	r.record.Status, r.record.Duration, r.record.Outcome = int(sent), time.Since(r.record.Start), sent.outcome()
	if err != nil {
		if r.record.Message = err.Error(); sent == codeOK {
			r.record.Outcome = activity.Failed
		}
	}
	r.opts.Report(r.record)
}

func (e *Endpoint) reportFailedLogin(from route, status code) {
	record := newRecord(from)
	record.Target, record.Route, record.UUID, record.Machine = "Login", "Login", e.uuid, e.machine.Name
	record.Status, record.Outcome = int(status), activity.Denied
	e.opts.Report(record)
}

// libraryHandlers are reached only by the commands that run [askLibrary].
var libraryHandlers = func() *handlers.Registry {
	r := handlers.NewRegistry()
	handlers.RegisterAllHandlers(r)
	return r
}()

// askLibrary has go-ipmi answer a command about logins or serial-over-LAN.
func askLibrary(r *request) ([]byte, error) {
	caller := &handlers.HandlerContext{BMC: r.library}
	if s := r.session; s != nil && s.keys != nil {
		caller.Session, s.keys.PrivilegeLevel = s.keys, s.level
	} else if s != nil {
		caller.V15Session = &bmc.V15Session{State: bmc.V15SessionStateActive, PrivilegeLevel: s.level, Channel: lanChannel}
	}
	data, status, err := libraryHandlers.Dispatch(context.Background(), caller, r.opcode.netFn(), r.opcode.command(), r.data)
	if code(status) != codeOK {
		return nil, cmp.Or(err, error(code(status)))
	}
	return data, nil
}

// code is a completion code. Those from 0x80 to 0xBE mean what their command says.
type code byte

const (
	codeOK               code = 0x00
	codeUnknownParameter code = 0x80
	codeBusy             code = 0xC0
	codeUnknownCommand   code = 0xC1
	codeWrongLength      code = 0xC7
	codeOutOfRange       code = 0xC9
	codeNotPresent       code = 0xCB
	codeInvalidField     code = 0xCC
	codeUnreachable      code = 0xD3
	codeForbidden        code = 0xD4
	codeWrongState       code = 0xD5
	codeFailed           code = 0xFF
)

func (c code) Error() string { return fmt.Sprintf("completion code %02X", byte(c)) }

// because adds the reason that the timeline shows, since a client gets only the code.
func (c code) because(format string, args ...any) error {
	return fmt.Errorf("%s (%w)", fmt.Sprintf(format, args...), c)
}

func codeOf(err error) code {
	switch c, isCode := errors.AsType[code](err); {
	case err == nil || isCode:
		return c
	case errors.Is(err, vm.ErrUnavailable):
		return codeBusy
	case errors.Is(err, vm.ErrNotFound):
		return codeUnreachable
	case errors.Is(err, vm.ErrInvalid):
		return codeInvalidField
	case errors.Is(err, vm.ErrConflict), errors.Is(err, vm.ErrUnsupported):
		return codeWrongState
	}
	return codeFailed
}

func (c code) outcome() activity.Outcome {
	switch c {
	case codeOK:
		return activity.OK
	case codeForbidden:
		return activity.Denied
	case codeBusy, codeFailed:
		return activity.Failed
	}
	return activity.Refused
}
