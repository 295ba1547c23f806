package ipmi

import (
	"net"
	"net/netip"
	"time"

	"golang.org/x/net/ipv4"
	"golang.org/x/net/ipv6"
)

// socket answers from the address that a client dialled. On a wildcard address
// the kernel might choose another, and the client would drop the answer.
type socket struct {
	*net.UDPConn
	control []byte
	waking  bool
}

// route is the two ends of an exchange.
type route struct {
	remote netip.AddrPort
	local  net.IP
}

func listen(address string) (*socket, error) {
	local, err := net.ResolveUDPAddr("udp", address)
	if err != nil {
		return nil, err
	}
	network := "udp"
	if local.IP.To4() != nil {
		network = "udp4" // Otherwise 0.0.0.0 would take IPv6 as well.
	}
	conn, err := net.ListenUDP(network, local)
	if err != nil {
		return nil, err
	}
	// The call for the family that the socket lacks fails.
	_ = ipv4.NewPacketConn(conn).SetControlMessage(ipv4.FlagDst, true)
	_ = ipv6.NewPacketConn(conn).SetControlMessage(ipv6.FlagDst, true)
	return &socket{UDPConn: conn, control: append(ipv4.NewControlMessage(ipv4.FlagDst), ipv6.NewControlMessage(ipv6.FlagDst)...)}, nil
}

func (s *socket) receive(buf []byte) (int, route, error) {
	n, controlSize, _, remote, err := s.ReadMsgUDPAddrPort(buf, s.control)
	if err != nil {
		return 0, route{}, err
	}
	var v4 ipv4.ControlMessage
	if v4.Parse(s.control[:controlSize]) == nil && v4.Dst != nil {
		return n, route{remote, v4.Dst}, nil
	}
	var v6 ipv6.ControlMessage
	err = v6.Parse(s.control[:controlSize])
	return n, route{remote, v6.Dst}, err
}

func (s *socket) send(packet []byte, to route) {
	control := (&ipv6.ControlMessage{Src: to.local}).Marshal()
	if to.local.To4() != nil {
		control = (&ipv4.ControlMessage{Src: to.local}).Marshal()
	}
	_, _, _ = s.WriteMsgUDPAddrPort(packet, control, to.remote) // A client asks again.
}

// wakeIn makes receive fail after a time, unless that is arranged already.
func (s *socket) wakeIn(d time.Duration) {
	if !s.waking {
		s.waking = true
		_ = s.SetReadDeadline(time.Now().Add(d)) // It fails only on a closed socket.
	}
}

func (s *socket) cancelWake() {
	s.waking = false
	_ = s.SetReadDeadline(time.Time{})
}

// client is the remote end as people write it.
func (r route) client() string {
	return netip.AddrPortFrom(r.remote.Addr().Unmap(), r.remote.Port()).String()
}
