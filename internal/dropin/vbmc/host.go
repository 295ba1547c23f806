package vbmc

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"

	"github.com/vino-bmc/vino-bmc/internal/activity"
	"github.com/vino-bmc/vino-bmc/internal/bmc/console"
	"github.com/vino-bmc/vino-bmc/internal/bmc/ipmi"
	"github.com/vino-bmc/vino-bmc/internal/bmc/telemetry"
	"github.com/vino-bmc/vino-bmc/internal/eventlog"
	"github.com/vino-bmc/vino-bmc/vm"
)

// hosts has a connection for each libvirt URI, for as long as a BMC needs it.
type hosts struct {
	opts Options

	mu    sync.Mutex
	byURI map[string]*host
}

// join has a host serve a domain until [hosts.leave]. One that could not be opened is replaced.
func (all *hosts) join(c Config) *host {
	all.mu.Lock()
	defer all.mu.Unlock()
	h := all.byURI[c.LibvirtURI]
	if h == nil || h.failed() {
		h = openHost(c.LibvirtURI, all.opts)
		all.byURI[c.LibvirtURI] = h
	}
	h.count(c.Domain, +1)
	return h
}

func (all *hosts) leave(h *host, c Config) {
	all.mu.Lock()
	needed := h.count(c.Domain, -1)
	if !needed && all.byURI[c.LibvirtURI] == h {
		delete(all.byURI, c.LibvirtURI)
	}
	all.mu.Unlock()
	if needed {
		h.release(c.Domain)
	} else {
		h.close()
	}
}

// host is the connection that the BMCs with one libvirt URI share. It opens in
// the background, so that one which is out of reach holds up no other.
type host struct {
	abandon func()

	mu sync.Mutex
	// domains counts the BMCs of each name. The fleet leaves all others alone.
	domains map[string]int

	// The rest may be read once opened is closed.
	opened     chan struct{}
	err        error
	hypervisor vm.Hypervisor
	fleet      *vm.Fleet
	shared     ipmi.Options
}

func openHost(uri string, opts Options) *host {
	ctx, abandon := context.WithCancel(context.Background())
	h := &host{opened: make(chan struct{}), abandon: abandon, domains: map[string]int{}}
	go func() {
		defer close(h.opened)
		h.err = h.open(ctx, uri, opts)
	}()
	return h
}

func (h *host) open(ctx context.Context, uri string, opts Options) (err error) {
	if h.hypervisor, err = opts.Connect(ctx, uri); err != nil {
		return err
	}
	h.fleet, err = vm.Open(ctx, h.hypervisor, vm.Options{StateDir: opts.StateDir, Logger: slog.Default(), Quirks: vm.Quirks{Only: h.serves}})
	if err != nil {
		return errors.Join(err, h.hypervisor.Close())
	}
	h.shared = ipmi.Options{
		Machines: h.fleet, EventLog: &eventlog.Log{}, Consoles: console.NewHub(h.fleet), Logger: slog.Default(),
		Report: func(r activity.Record) { telemetry.Log(slog.Default(), r) },
	}
	h.shared.EventLog.Follow(h.fleet) // It ends with the fleet.
	return nil
}

// count changes the number of a domain's BMCs, and tells whether the host has any left.
func (h *host) count(domain string, change int) (needed bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.domains[domain] += change; h.domains[domain] == 0 {
		delete(h.domains, domain)
	}
	return len(h.domains) > 0
}

func (h *host) serves(_, domain string) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.domains[domain] > 0
}

func (h *host) hasOpened() bool {
	select {
	case <-h.opened:
		return true
	default:
		return false
	}
}

func (h *host) failed() bool { return h.hasOpened() && h.err != nil }

// find returns the UUID of one of [host.domains].
func (h *host) find(ctx context.Context, domain string) (string, error) {
	select {
	case <-h.opened:
	case <-ctx.Done():
		return "", errors.New("libvirt has not answered yet")
	}
	if h.err != nil {
		return "", h.err
	}
	if err := h.fleet.Reconsider(ctx, domain); err != nil {
		return "", fmt.Errorf("reading %s: %w", domain, err)
	}
	m, err := h.fleet.Machine(domain)
	if stale, ok := errors.AsType[*vm.StaleError](err); ok {
		m = stale.Last // It can still be turned off.
	} else if errors.Is(err, vm.ErrNotFound) {
		return "", unknownError(domain)
	} else if err != nil {
		return "", err
	}
	return m.UUID, nil
}

// release stops acting on a domain that has no BMC left.
func (h *host) release(domain string) {
	if h.hasOpened() && h.err == nil {
		ctx, cancel := context.WithTimeout(context.Background(), scanEvery)
		defer cancel()
		_ = h.fleet.Reconsider(ctx, domain) // If it fails, the domain's next change has the same effect.
	}
}

func (h *host) close() {
	h.abandon()
	if <-h.opened; h.err == nil {
		h.shared.Consoles.Close()
		h.fleet.Close()
		h.hypervisor.Close()
	}
}
