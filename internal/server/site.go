package server

import (
	"net"
	"net/http"
	"net/netip"
	"sync/atomic"
)

// A site is one address of a server, with its own handler.
type site struct {
	handler http.Handler
	removed atomic.Bool
}

// Add serves a handler at a further address, with the server's certificate and
// within its limits, until remove is called or the server ends.
func (s *Server) Add(address string, h http.Handler) (remove func(), _ error) {
	added := &site{handler: h}
	if at, err := netip.ParseAddrPort(address); err == nil && s.receives(at) {
		return s.divert(at.Addr(), added)
	}
	socket, err := net.Listen(network(address), address)
	if err != nil {
		return nil, err
	}
	removed := make(chan struct{})
	go func() {
		select {
		case <-s.serving:
			// This ends with the socket or the server. net/http outlasts other failures.
			_ = s.http.Serve(s.secure(&listener{Listener: socket, connections: s.connections, siteOf: func(net.Conn) *site { return added }}))
		case <-removed:
		}
	}()
	return func() {
		if !added.removed.Swap(true) {
			close(removed)
			socket.Close()
		}
	}, nil
}

// receives reports whether the server's first socket is on every address and
// gets the connections to this one, so that the system would refuse a second.
func (s *Server) receives(at netip.AddrPort) bool {
	own := s.Addr().(*net.TCPAddr).AddrPort()
	return own.Addr().IsUnspecified() && own.Port() == at.Port() && (at.Addr().Is4() || network(s.opts.Address) != "tcp4")
}

func (s *Server) divert(addr netip.Addr, to *site) (remove func(), _ error) {
	// Only binding tells whether the host has the address.
	probe, err := net.Listen("tcp", netip.AddrPortFrom(addr, 0).String())
	if err != nil {
		return nil, err
	}
	probe.Close()
	s.diverted.Store(addr, to)
	return func() {
		to.removed.Store(true)
		s.diverted.CompareAndDelete(addr, to)
	}, nil
}

// siteOf returns the site of a connection to the first socket, or nil if it has none.
func (s *Server) siteOf(c net.Conn) *site {
	addr := c.LocalAddr().(*net.TCPAddr).AddrPort().Addr().Unmap()
	if to, ok := s.diverted.Load(addr); ok {
		return to.(*site)
	}
	if s.opts.Withheld != nil && s.opts.Withheld(addr) {
		return nil
	}
	return &s.first
}
