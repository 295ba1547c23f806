// Package ipmi serves one machine over IPMI on a UDP socket.
//
// go-ipmi supplies the packet formats, the key exchange, the ciphers and
// serial-over-LAN. Its server loop is not used: that runs replayed packets
// again, cannot answer late, gives a user one IPMI 1.5 session, and lets a panic
// in a parser end the process.
//
// To add a command, register it in a file of its own, as chassis.go does.
package ipmi

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bougou/go-ipmi/pkg/bmc"
	"github.com/bougou/go-ipmi/pkg/types"
	"github.com/google/uuid"

	"github.com/vino-bmc/vino-bmc/internal/activity"
	"github.com/vino-bmc/vino-bmc/internal/bmc/console"
	"github.com/vino-bmc/vino-bmc/internal/eventlog"
	"github.com/vino-bmc/vino-bmc/vm"
)

// Port is the UDP port that clients use unless they are told another.
const Port = 623

// maxPacket is well above the largest request, which carries 255 bytes of serial input.
const maxPacket = 1024

// Account is the one login of an endpoint, and has every privilege.
type Account struct {
	User, Password string
}

// Check refuses an account that clients could not log in with.
func (a Account) Check() error {
	switch {
	case a.User == "" || len(a.User) > bmc.MaxUserNameLen:
		return fmt.Errorf("an IPMI user name has 1 to %d bytes, not %d", bmc.MaxUserNameLen, len(a.User))
	case a.Password == "" || len(a.Password) > bmc.MaxPasswordLen:
		return fmt.Errorf("an IPMI password has 1 to %d bytes", bmc.MaxPasswordLen)
	case strings.ContainsRune(a.User+a.Password, 0):
		return errors.New("an IPMI user name or password cannot hold a zero byte")
	}
	return nil
}

// Vendor says how a BMC differs from the standard one, which is its zero value.
type Vendor struct {
	// Name is the manufacturer in the FRU.
	Name string
	// ID is the IANA enterprise number, from which Ironic takes the vendor.
	ID uint32
	// UEFIDisk, if set, is the only boot device number for a disk when the EFI flag is set.
	UEFIDisk byte
}

// Options are what any number of endpoints can share. The first three are required.
type Options struct {
	Machines vm.Machines
	EventLog *eventlog.Log
	Consoles *console.Hub
	Vendor   Vendor
	// NoConsole, if set, is the reason for refusing serial-over-LAN.
	NoConsole string
	// Report is told of each request, once its work is done.
	Report func(activity.Record)
	Logger *slog.Logger
	// Now is the clock by which idle sessions end. The default is [time.Now].
	Now func() time.Time
}

// An Endpoint serves one machine. While it is idle it has one goroutine and no timer.
type Endpoint struct {
	opts    Options
	uuid    string
	account Account
	socket  *socket
	reading sync.WaitGroup
	working sync.WaitGroup

	// mu is held while a packet is handled, so no handler may block.
	mu       sync.Mutex
	closed   bool
	library  *bmc.BMC
	sessions map[uint32]*session
	// machine is the last snapshot that could be read.
	machine     *vm.Machine
	jobs        []*job
	lastFlags   *bootFlags
	identifyEnd *time.Timer
}

// Listen serves the machine with a UUID at a host and port, until [Endpoint.Close].
// The machine need not exist yet.
func Listen(address, machineUUID string, account Account, opts Options) (*Endpoint, error) {
	guid, err := uuid.Parse(machineUUID)
	if err := cmp.Or(account.Check(), err); err != nil {
		return nil, err
	}
	opts.Logger = cmp.Or(opts.Logger, slog.New(slog.DiscardHandler))
	if opts.Report == nil {
		opts.Report = func(activity.Record) {}
	}
	if opts.Now == nil {
		opts.Now = time.Now
	}
	id := guid.String()
	e := &Endpoint{opts: opts, uuid: id, account: account, sessions: map[uint32]*session{}, machine: &vm.Machine{UUID: id}}
	slices.Reverse(guid[:]) // IPMI sends the least significant byte first.
	if err := e.openLibrary(guid); err != nil {
		return nil, err
	}
	if e.socket, err = listen(address); err != nil {
		return nil, err
	}
	e.offerSerial()
	e.reading.Go(e.read)
	return e, nil
}

func (e *Endpoint) openLibrary(guid [16]byte) error {
	options := []bmc.Option{bmc.WithCipherSuites([]types.CipherSuiteID{types.CipherSuiteID3, types.CipherSuiteID17})}
	if !e.speaks15() {
		options = append(options, bmc.WithV15Disabled())
	}
	b := bmc.New(bmc.DeviceInfo{}, guid, serialHardware{hub: e.opts.Consoles, uuid: e.uuid}, options...)
	e.library = b
	bmc.WithMaxSessions(maxSessions)(b.Sessions)
	b.Sessions.SetOnRemove(func(id uint32) {
		b.SOL.DeactivateBySession(id)
		delete(e.sessions, id)
	})
	return errors.Join(
		b.Users.Update(anonymousSlot, func(u *bmc.User) error {
			u.Enabled = false
			return nil
		}),
		b.Users.Upsert(accountSlot, func(u *bmc.User) error {
			u.Name, u.Enabled = e.account.User, true
			u.SetPassword([]byte(e.account.Password))
			u.ChannelAccess[lanChannel] = bmc.UserChannelAccess{MaxPrivilege: administrator, Enabled: true}
			return nil
		}))
}

// Addr returns the address that the endpoint is bound to.
func (e *Endpoint) Addr() *net.UDPAddr { return e.socket.LocalAddr().(*net.UDPAddr) }

// Close ends the sessions, and waits for the work that has been acknowledged.
func (e *Endpoint) Close() {
	e.mu.Lock()
	e.closed = true
	e.endSessions(nil)
	if e.identifyEnd != nil {
		e.endIdentify()
	}
	e.mu.Unlock()
	e.working.Wait()
	e.socket.Close()
	e.reading.Wait()
}

func (e *Endpoint) read() {
	buf := make([]byte, maxPacket)
	for {
		n, from, err := e.socket.receive(buf)
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case errors.Is(err, os.ErrDeadlineExceeded):
			e.guarded(e.expireSessions)
		case err == nil:
			e.guarded(func() { e.receive(slices.Clone(buf[:n]), from) })
		}
	}
}

// guarded runs fn under the lock. Anyone can send a packet, so one that makes a
// parser panic must cost no more than its answer.
func (e *Endpoint) guarded(fn func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	defer func() {
		if cause := recover(); cause != nil {
			e.opts.Logger.Error("dropped an IPMI packet", "uuid", e.uuid, "panic", cause, "stack", string(debug.Stack()))
		}
	}()
	if !e.closed {
		fn()
	}
}
