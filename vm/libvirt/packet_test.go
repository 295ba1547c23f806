package libvirt

import (
	"bufio"
	"bytes"
	"testing"
)

func FuzzReadPacket(f *testing.F) {
	reply := make([]byte, minPacket)
	reply[3], reply[typeOffset+3] = minPacket, 1
	f.Add(append(reply, reply...))
	f.Add(reply[:typeOffset])
	f.Add([]byte("\x00\x00\x00\x04"))
	f.Add([]byte("SSH-2.0-OpenSSH\r\n"))
	f.Fuzz(func(t *testing.T, wire []byte) {
		r := bufio.NewReader(bytes.NewReader(wire))
		for p, err := readPacket(r); err == nil; p, err = readPacket(r) {
			rest, ok := bytes.CutPrefix(wire, p)
			if !ok || len(p) < minPacket {
				t.Fatalf("read %x from %x", p, wire)
			}
			if want := string(wire[16:20]) == "\x00\x00\x00\x01"; p.isReply() != want {
				t.Fatalf("%x: isReply is not %v", p, want)
			}
			wire = rest
		}
	})
}
