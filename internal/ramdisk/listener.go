package ramdisk

import (
	"cmp"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/vino-bmc/vino-bmc/internal/server"
)

const (
	// defaultPort is that of a real agent, which firewalls are likely to know.
	defaultPort = "9999"
	agentsPath  = "/agents/"
)

// callback is how Ironic reaches all agents.
type callback struct {
	url string
	// certificate is in PEM.
	certificate string
}

type listener struct {
	mu   sync.Mutex
	open *callback
	// problem is the last failure to open, which is logged once.
	problem string
}

// listen opens the listener, unless it is open. localHost is an address that Ironic has seen.
func (s *Service) listen(localHost string) (*callback, error) {
	l := &s.listener
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.open != nil {
		return l.open, nil
	}
	var err error
	if l.open, err = s.openListener(localHost); err != nil {
		if err.Error() != l.problem {
			l.problem = err.Error()
			s.opts.Logger.Error("the simulated ramdisks cannot take Ironic's commands", "error", err)
		}
		return nil, fmt.Errorf("cannot listen for commands: %w", err)
	}
	return l.open, nil
}

func (s *Service) openListener(localHost string) (*callback, error) {
	srv, err := s.bind()
	if err != nil {
		return nil, err
	}
	bound := srv.Addr().(*net.TCPAddr)
	if !bound.IP.IsUnspecified() {
		localHost = bound.IP.String()
	}
	host, port := SplitAddress(s.opts.Address)
	address := net.JoinHostPort(cmp.Or(host, localHost), cmp.Or(port, strconv.Itoa(bound.Port)))
	certificate, err := server.LoadCertificate(server.CertificateOptions{StateDir: s.opts.StateDir, Hosts: []string{address}, Logger: s.opts.Logger})
	if err != nil {
		srv.Close()
		return nil, err
	}
	srv.UseTLS(certificate)

	routes := http.NewServeMux()
	routes.HandleFunc(agentsPath+"{machine}/{path...}", s.serveAgent)
	// An agent calls this, for which Close is still waiting.
	s.work.Go(func() {
		if err := srv.Serve(s.ctx, routes); err != nil {
			s.opts.Logger.Error("the simulated ramdisks take no more commands", "error", err)
		}
	})
	s.opts.Logger.Info("simulated ramdisks take Ironic's commands", "address", address, "listen", bound.String())
	leaf := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Current().Certificate[0]})
	return &callback{url: "https://" + address, certificate: string(leaf)}, nil
}

func (s *Service) bind() (*server.Server, error) {
	host, port := SplitAddress(s.opts.Listen)
	opts := server.Options{Address: net.JoinHostPort(host, cmp.Or(port, defaultPort)), Drain: time.Second, Logger: s.opts.Logger}
	srv, err := server.Listen(opts)
	// Another port is of no use if Ironic is told a fixed one.
	if _, told := SplitAddress(s.opts.Address); port == "" && told == "" && errors.Is(err, syscall.EADDRINUSE) {
		opts.Address = net.JoinHostPort(host, "0")
		return server.Listen(opts)
	}
	return srv, err
}

// SplitAddress takes a host with or without a port.
func SplitAddress(address string) (host, port string) {
	if host, port, err := net.SplitHostPort(address); err == nil {
		return host, port
	}
	return strings.Trim(address, "[]"), ""
}
