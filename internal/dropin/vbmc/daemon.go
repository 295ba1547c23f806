package vbmc

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/vino-bmc/vino-bmc/internal/keylock"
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
	// names has a lock for each machine's file and BMC. Waiting for libvirt
	// takes only that, so one machine holds up no other.
	names keylock.Table
	hosts hosts

	mu   sync.Mutex
	bmcs map[string]*bmc // by the name of its folder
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
	d := &daemon{opts: opts, store: store(opts.ConfigDir), bmcs: map[string]*bmc{}, hosts: hosts{opts: opts, byURI: map[string]*host{}}}
	defer d.stopAll()
	var tasks sync.WaitGroup
	defer tasks.Wait()
	defer listener.Close()

	d.scan(ctx)
	tasks.Go(func() { d.acceptCommands(ctx, listener) })
	slog.Info("vbmcd is ready", "dir", opts.ConfigDir)
	opts.Ready()
	for ticks := time.Tick(scanEvery); ; {
		select {
		case <-ticks:
			tasks.Go(func() { d.scan(ctx) })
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
	names = append(names, d.active()...)
	slices.Sort(names)

	ctx, cancel := context.WithTimeout(ctx, scanEvery)
	defer cancel()
	var all sync.WaitGroup
	for _, name := range slices.Compact(names) {
		all.Go(func() { _ = d.locked(ctx, name, d.reconcile) }) // It logs what is new.
	}
	all.Wait()
}

func (d *daemon) locked(ctx context.Context, name string, do func(context.Context, string) error) error {
	unlock, err := d.names.Lock(ctx, name)
	if err != nil {
		return errors.New(name + " is still busy with an earlier command")
	}
	defer unlock()
	return do(ctx, name)
}

// reconcile makes a BMC follow its file, and returns why an active one does not run.
// It needs the name's lock.
func (d *daemon) reconcile(ctx context.Context, name string) error {
	config, err := d.store.read(name)
	if _, gone := errors.AsType[unknownError](err); gone || err == nil && !config.Active {
		d.stop(name)
		return nil
	}
	b := d.bmc(name)
	// A file that cannot be read stops nothing: an installer may be halfway through writing it.
	if b == nil || err == nil && b.config != config {
		d.stop(name)
		b = &bmc{name: name, config: config, hosts: &d.hosts}
		d.mu.Lock()
		d.bmcs[name] = b
		d.mu.Unlock()
	}
	if err == nil {
		err = b.serve(ctx)
	}
	return b.note(err)
}

func (d *daemon) bmc(name string) *bmc {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.bmcs[name]
}

func (d *daemon) active() []string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Collect(maps.Keys(d.bmcs))
}

// stop needs the name's lock.
func (d *daemon) stop(name string) {
	if b := d.bmc(name); b != nil {
		b.close()
		d.mu.Lock()
		defer d.mu.Unlock()
		delete(d.bmcs, name)
	}
}

// stopAll comes after the last scan and command.
func (d *daemon) stopAll() {
	var all sync.WaitGroup
	for _, name := range d.active() {
		all.Go(func() { d.stop(name) })
	}
	all.Wait()
}
