//go:build e2e

package survival_test

import (
	"encoding/binary"
	"io"
	"net"
	"path/filepath"
	"slices"
	"sync"
	"testing"
)

// The procedures of libvirt's protocol that change something.
const (
	procDefine       = 11
	procDestroy      = 12
	procCreateVolume = 93
	procDeleteVolume = 94
	procUpdateDevice = 174
	procCreate       = 196
	procUpload       = 208
)

const (
	procDump       = 14
	procResume     = 28
	procLookupPool = 84
	procGetVersion = 157
	procSubscribe  = 316
)

var writeProcs = []uint32{procDefine, procDestroy, procCreateVolume, procDeleteVolume, procUpdateDevice, procCreate, procUpload}

type procSet map[uint32]bool

// proxy is the way to libvirtd, which a test can cut, or leave open but dead.
type proxy struct {
	socket, target string

	mu      sync.Mutex
	down    bool
	silent  bool
	conns   map[net.Conn]procSet // What each open connection has carried.
	onReply func(proc uint32) (pass bool)
	onCall  func(call) (pass bool)
}

func newProxy(t *testing.T, target string) *proxy {
	p := &proxy{socket: filepath.Join(filepath.Dir(target), "proxy"), target: target, conns: map[net.Conn]procSet{}}
	listener, err := net.Listen("unix", p.socket)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close(); p.cut() })
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go p.carry(client)
		}
	}()
	return p
}

func (p *proxy) uri() string { return "qemu+unix:///session?socket=" + p.socket }

func (p *proxy) change(fn func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	fn()
}

// cut closes every connection, and refuses new ones.
func (p *proxy) cut() {
	p.change(func() {
		p.down = true
		for conn := range p.conns {
			conn.Close()
		}
	})
}

// silence swallows all that libvirtd sends.
func (p *proxy) silence() { p.change(func() { p.silent = true }) }

func (p *proxy) restore() {
	p.change(func() { p.down, p.silent, p.onReply, p.onCall = false, false, nil, nil })
}

// intercept shows fn each answer first. If fn does not pass it, that one connection is closed.
func (p *proxy) intercept(fn func(proc uint32) (pass bool)) { p.change(func() { p.onReply = fn }) }

// carrying returns the open connections on which libvirtd has answered proc.
func (p *proxy) carrying(proc uint32) (conns []net.Conn) {
	p.change(func() {
		for conn, procs := range p.conns {
			if procs[proc] {
				conns = append(conns, conn)
			}
		}
	})
	return conns
}

func (p *proxy) carry(client net.Conn) {
	defer client.Close()
	daemon, err := net.Dial("unix", p.target)
	if err != nil {
		return
	}
	defer daemon.Close()
	var down bool
	p.change(func() { down, p.conns[client] = p.down, procSet{} })
	defer p.change(func() { delete(p.conns, client) })
	if down {
		return
	}
	go func() {
		for p.forward(client, daemon) {
		}
		daemon.Close()
	}()
	for p.relay(daemon, client) {
	}
}

// packet is a length, program, version, procedure, type, serial, status and payload.
type packet []byte

func readPacket(r io.Reader) (packet, bool) {
	p := make(packet, 4)
	if _, err := io.ReadFull(r, p); err != nil {
		return nil, false
	}
	p = append(p, make([]byte, binary.BigEndian.Uint32(p)-4)...)
	_, err := io.ReadFull(r, p[4:])
	return p, err == nil
}

func (p packet) proc() uint32 { return binary.BigEndian.Uint32(p[12:]) }

// call is a packet on its way to libvirtd.
type call struct {
	packet
	client net.Conn
}

// refuse answers with an internal error of libvirt's.
func (c call) refuse(message string) {
	const reply, failed, internalError = 1, 1, 1
	answer := slices.Clone(c.packet[:28])
	binary.BigEndian.PutUint32(answer[16:], reply)
	binary.BigEndian.PutUint32(answer[24:], failed)
	for _, word := range []int{internalError, 0, 1, len(message)} {
		answer = binary.BigEndian.AppendUint32(answer, uint32(word))
	}
	answer = append(append(answer, message...), make([]byte, -len(message)&3+36)...) // The other fields are empty.
	binary.BigEndian.PutUint32(answer, uint32(len(answer)))
	_, _ = c.client.Write(answer) // A client that has left needs no answer.
}

// filter shows fn each call first. If fn does not pass it, libvirtd never sees it.
func (p *proxy) filter(fn func(call) (pass bool)) { p.change(func() { p.onCall = fn }) }

func (p *proxy) forward(client, daemon net.Conn) bool {
	packet, ok := readPacket(client)
	if !ok {
		return false
	}
	var onCall func(call) bool
	p.change(func() { onCall = p.onCall })
	if onCall != nil && !onCall(call{packet, client}) {
		return true
	}
	_, err := daemon.Write(packet)
	return err == nil
}

// relay passes on one packet from libvirtd.
func (p *proxy) relay(daemon, client net.Conn) bool {
	packet, ok := readPacket(daemon)
	if !ok {
		return false
	}
	proc := packet.proc()
	p.mu.Lock()
	p.conns[client][proc] = true
	silent, onReply := p.silent, p.onReply
	p.mu.Unlock()
	if silent {
		return true
	}
	if onReply != nil && !onReply(proc) {
		return false
	}
	_, err := client.Write(packet)
	return err == nil
}
