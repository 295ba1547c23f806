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

// host is the connection that the BMCs with one libvirt URI share. It opens in
// the background, so that one which is out of reach holds up no other.
type host struct {
	// domains has the names that are served. The fleet leaves all others alone.
	domains sync.Map
	abandon func()

	// The rest may be read once opened is closed.
	opened     chan struct{}
	err        error
	hypervisor vm.Hypervisor
	fleet      *vm.Fleet
	shared     ipmi.Options
}

func openHost(uri string, opts Options) *host {
	ctx, abandon := context.WithCancel(context.Background())
	h := &host{opened: make(chan struct{}), abandon: abandon}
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
	served := func(_, name string) bool {
		_, ok := h.domains.Load(name)
		return ok
	}
	h.fleet, err = vm.Open(ctx, h.hypervisor, vm.Options{StateDir: opts.StateDir, Logger: slog.Default(), Quirks: vm.Quirks{Only: served}})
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

// state tells, without waiting, whether opening has ended and how.
func (h *host) state() (ended bool, err error) {
	select {
	case <-h.opened:
		return true, h.err
	default:
		return false, nil
	}
}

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

// release stops acting on a domain.
func (h *host) release(domain string) {
	h.domains.Delete(domain)
	if ended, err := h.state(); ended && err == nil {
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
