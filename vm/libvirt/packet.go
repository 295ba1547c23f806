package libvirt

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"

	"github.com/digitalocean/go-libvirt/socket"
)

// A packet starts with seven words: its length, program, version, procedure, type, serial and status.
const (
	typeOffset   = 4 * 4
	serialOffset = 5 * 4
	statusOffset = 6 * 4
	minPacket    = 7 * 4
	maxPacket    = 4 + 32<<20 // libvirt's own limit.
)

// packet is one whole message of libvirt's RPC.
type packet []byte

func readPacket(r *bufio.Reader) (packet, error) {
	word, err := r.Peek(4)
	if err != nil {
		return nil, err
	}
	length := binary.BigEndian.Uint32(word)
	if length < minPacket || length > maxPacket {
		return nil, errors.New("not a libvirt packet")
	}
	p := make(packet, length)
	_, err = io.ReadFull(r, p)
	return p, err
}

func (p packet) word(offset int) uint32 { return binary.BigEndian.Uint32(p[offset:]) }

func (p packet) isReply() bool { return p.word(typeOffset) == socket.Reply }

func (p packet) isStream() bool { return p.word(typeOffset) == socket.Stream }

// endsStream also knows the empty data with which libvirtd ends its own half.
func (p packet) endsStream() bool {
	return p.isStream() && (p.word(statusOffset) != socket.StatusContinue || len(p) == minPacket)
}
