package vbmc

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/vino-bmc/vino-bmc/internal/bmc/ipmi"
	"github.com/vino-bmc/vino-bmc/vm"
)

// scanEvery is how soon a change to the directory counts, and a failed start is tried again.
const scanEvery = 3 * time.Second

// Options configure [Serve].
type Options struct {
	Settings
	Connect func(ctx context.Context, libvirtURI string) (vm.Hypervisor, error)
	// StateDir has the locks that keep another vino-bmc from editing a machine at the same time.
	StateDir string
	// Ready is called once commands are accepted.
	Ready func()
}

// daemon keeps a BMC running for each active machine of its store.
type daemon struct {
	opts  Options
	store store

	// mu also guards the store against this process's own edits.
	mu    sync.Mutex
	bmcs  map[string]*bmc  // by the name of its folder
	hosts map[string]*host // by URI
}

// bmc is one that should run. If it does not, err says why.
type bmc struct {
	config   Config
	uuid     string
	endpoint *ipmi.Endpoint
	err      error
}

// Serve is vbmcd. It returns when ctx ends and the acknowledged work is done.
func Serve(ctx context.Context, opts Options) error {
	release, err := claim(opts.Settings)
	if err != nil {
		return err
	}
	defer release()
	listener, err := listenControl(opts.ConfigDir)
	if err != nil {
		return err
	}
	d := &daemon{opts: opts, store: store(opts.ConfigDir), bmcs: map[string]*bmc{}, hosts: map[string]*host{}}
	defer d.stopAll()
	var control sync.WaitGroup
	defer control.Wait()
	defer listener.Close()

	d.scan(ctx)
	control.Go(func() { d.acceptCommands(ctx, listener) })
	slog.Info("vbmcd is ready", "dir", opts.ConfigDir)
	opts.Ready()
	for ticks := time.Tick(scanEvery); ; d.scan(ctx) {
		select {
		case <-ticks:
		case <-ctx.Done():
			return nil
		}
	}
}

func (d *daemon) scan(ctx context.Context) {
	names, err := d.store.names()
	if err != nil {
		slog.Warn("cannot read the configuration directory", "error", err)
		return
	}
	d.mu.Lock()
	names = slices.AppendSeq(names, maps.Keys(d.bmcs))
	d.mu.Unlock()
	slices.Sort(names)

	ctx, cancel := context.WithTimeout(ctx, scanEvery)
	defer cancel()
	var all sync.WaitGroup
	for _, name := range slices.Compact(names) {
		all.Go(func() { _ = d.reconcile(ctx, name) }) // It logs what is new.
	}
	all.Wait()
}

// reconcile makes a BMC follow its file, and returns why an active one does not run.
func (d *daemon) reconcile(ctx context.Context, name string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	config, err := d.store.read(name)
	b := d.bmcs[name]
	_, gone := errors.AsType[unknownError](err)
	switch {
	case gone || err == nil && !config.Active:
		d.stop(name)
		return nil
	case err != nil && b != nil: // An installer may be halfway through writing the file.
		return b.fail(name, err)
	case b == nil || b.config != config:
		d.stop(name)
		b = &bmc{config: config}
		d.bmcs[name] = b
	}
	if err == nil {
		err = config.check()
	}
	if err != nil {
		return b.fail(name, err)
	}

	h := d.hostFor(config)
	d.mu.Unlock()
	uuid, err := h.find(ctx, config.Domain)
	d.mu.Lock()
	switch {
	case d.bmcs[name] != b:
		return nil // A later request has stopped or changed it.
	case err != nil && b.endpoint != nil:
		return nil // It tells its clients of the outage.
	case err != nil:
		return b.fail(name, err)
	}
	return b.listen(name, uuid, h)
}

func (d *daemon) hostFor(c Config) *host {
	h := d.hosts[c.LibvirtURI]
	if h != nil {
		if _, err := h.state(); err != nil {
			h.close()
			h = nil
		}
	}
	if h == nil {
		h = openHost(c.LibvirtURI, d.opts)
		d.hosts[c.LibvirtURI] = h
	}
	h.domains.Store(c.Domain, nil)
	return h
}

// listen also follows a domain that was defined again, with another UUID.
func (b *bmc) listen(name, uuid string, h *host) (err error) {
	if b.endpoint != nil && b.uuid == uuid {
		return nil
	}
	b.close()
	if b.endpoint, err = ipmi.Listen(b.config.listenAddress(), uuid, b.config.Account, h.shared); err != nil {
		return b.fail(name, err)
	}
	b.uuid, b.err = uuid, nil
	slog.Info("serving IPMI", "machine", name, "listen", b.endpoint.Addr().String())
	if b.config.Password == Defaults.Password && !b.endpoint.Addr().IP.IsLoopback() {
		slog.Warn("anyone who reaches this port has the machine's power and console, since it has the default password", "machine", name)
	}
	return nil
}

// fail logs a cause once, however often it is met.
func (b *bmc) fail(name string, err error) error {
	if b.err == nil || b.err.Error() != err.Error() {
		slog.Error("cannot serve IPMI as configured", "machine", name, "error", err)
	}
	b.err = err
	return fmt.Errorf("%s is not running, and vbmcd keeps trying: %w", name, err)
}

func (b *bmc) close() {
	if b.endpoint != nil {
		b.endpoint.Close()
		b.endpoint = nil
	}
}

// stop also lets go of the domain and of the host, unless another BMC needs them.
func (d *daemon) stop(name string) {
	b := d.bmcs[name]
	if b == nil {
		return
	}
	b.close()
	delete(d.bmcs, name)
	slog.Info("stopped serving IPMI", "machine", name)
	uri, hostNeeded, domainNeeded := b.config.LibvirtURI, false, false
	for _, other := range d.bmcs {
		if other.config.LibvirtURI == uri {
			hostNeeded, domainNeeded = true, domainNeeded || other.config.Domain == b.config.Domain
		}
	}
	switch h := d.hosts[uri]; {
	case h == nil:
	case !hostNeeded:
		h.close()
		delete(d.hosts, uri)
	case !domainNeeded:
		h.release(b.config.Domain)
	}
}

func (d *daemon) stopAll() {
	var all sync.WaitGroup
	for _, b := range d.bmcs {
		all.Go(b.close)
	}
	all.Wait()
	for _, h := range d.hosts {
		h.close()
	}
}
