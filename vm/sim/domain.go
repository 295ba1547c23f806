package sim

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/beevik/etree"

	"github.com/vino-bmc/vino-bmc/internal/domxml"
	"github.com/vino-bmc/vino-bmc/internal/xmldoc"
	"github.com/vino-bmc/vino-bmc/vm"
)

type domain struct {
	uuid, name string
	// ready marks one of [Options.Machines].
	ready bool
	// saved is empty for a transient domain, and live while the guest is off.
	saved, live string
	// memory is the live definition of a guest that was saved to disk.
	memory string
	// snapshots has a definition for each name.
	snapshots map[string]string
	run       int
	paused    bool
	autostart bool
	guest     guest
}

func (d *domain) info() vm.Domain {
	info := vm.Domain{UUID: d.uuid, Name: d.name, Power: vm.PowerOn, Run: d.run, Transient: d.saved == "", Autostart: d.autostart}
	if d.live == "" {
		info.Power = vm.PowerOff
	} else if d.paused {
		info.Power = vm.PowerPaused
	}
	return info
}

// onDomain runs one hypervisor call on a domain that exists.
func onDomain[T any](ctx context.Context, h *Host, method, uuid string, fn func(*domain) (T, error)) (T, error) {
	return call(ctx, h, method, func() (zero T, _ error) {
		d := h.domains[uuid]
		if d == nil {
			return zero, fmt.Errorf("domain %s: %w", uuid, vm.ErrNotFound)
		}
		return fn(d)
	})
}

func (h *Host) change(ctx context.Context, method, uuid string, fn func(*domain) error) error {
	_, err := onDomain(ctx, h, method, uuid, func(d *domain) (struct{}, error) { return struct{}{}, fn(d) })
	return err
}

func (d *domain) mustRun() error {
	if d.live == "" {
		return fmt.Errorf("%w: domain %s is not running", vm.ErrConflict, d.name)
	}
	return nil
}

// ListDomains implements [vm.Domains].
func (h *Host) ListDomains(ctx context.Context) ([]vm.Domain, error) {
	return call(ctx, h, "ListDomains", func() ([]vm.Domain, error) {
		list := make([]vm.Domain, 0, len(h.domains))
		for _, d := range h.domains {
			list = append(list, d.info())
		}
		return list, nil
	})
}

// LookupDomain implements [vm.Domains].
func (h *Host) LookupDomain(ctx context.Context, uuid string) (vm.Domain, error) {
	return onDomain(ctx, h, "LookupDomain", uuid, func(d *domain) (vm.Domain, error) { return d.info(), nil })
}

// DomainXML implements [vm.Domains].
func (h *Host) DomainXML(ctx context.Context, uuid string, flags vm.XMLFlags) (string, error) {
	xml, err := onDomain(ctx, h, "DomainXML", uuid, func(d *domain) (string, error) {
		if flags&vm.XMLMemory != 0 {
			return d.memory, nil
		}
		if flags&vm.XMLSaved != 0 {
			return cmp.Or(d.saved, d.live), nil
		}
		return cmp.Or(d.live, d.saved), nil
	})
	if err != nil || flags&vm.XMLSecure != 0 || !strings.Contains(xml, "passwd") {
		return xml, err
	}
	root, err := xmldoc.Parse(xml, "domain")
	if err != nil {
		return "", err
	}
	for _, graphics := range xmldoc.Children(xmldoc.Child(root, "devices"), "graphics") {
		graphics.RemoveAttr("passwd")
	}
	return xmldoc.String(root), nil
}

// DefineDomain implements [vm.Domains].
func (h *Host) DefineDomain(ctx context.Context, xml string) error {
	def, invalid := accept(xml)
	return do(ctx, h, "DefineDomain", func() error {
		if invalid != nil {
			return invalid
		}
		d := cmp.Or(h.domains[def.uuid], h.names[def.name])
		if d == nil {
			d = &domain{uuid: def.uuid, name: def.name}
			h.domains[d.uuid], h.names[d.name] = d, d
		} else if d.uuid != def.uuid || d.name != def.name {
			return fmt.Errorf("%w: domain %s is already defined with UUID %s", vm.ErrConflict, d.name, d.uuid)
		}
		d.saved = def.xml
		h.raise(d, vm.DomainChanged)
		return nil
	})
}

// UndefineDomain implements [vm.Domains]. A running guest becomes transient.
func (h *Host) UndefineDomain(ctx context.Context, uuid string) error {
	return h.change(ctx, "UndefineDomain", uuid, func(d *domain) error {
		if d.saved == "" {
			return fmt.Errorf("%w: domain %s is transient", vm.ErrConflict, d.name)
		}
		def, _ := domxml.Parse(d.saved) // It was accepted.
		delete(h.variables, storeOf(def))
		d.saved, d.memory, d.autostart = "", "", false
		h.changed(d)
		return nil
	})
}

// changed raises an event, and drops a domain that has neither definition left.
func (h *Host) changed(d *domain) {
	if d.saved == "" && d.live == "" {
		delete(h.domains, d.uuid)
		delete(h.names, d.name)
	}
	h.raise(d, vm.DomainChanged)
}

// StartDomain implements [vm.Domains].
func (h *Host) StartDomain(ctx context.Context, uuid string, opts vm.StartOptions) error {
	return h.change(ctx, "StartDomain", uuid, func(d *domain) error {
		if d.live != "" {
			return fmt.Errorf("%w: domain %s is already running", vm.ErrConflict, d.name)
		}
		def, err := accept(cmp.Or(d.memory, d.saved))
		if err != nil {
			return err
		}
		if err := h.checkSources(def.xml); err != nil {
			return err
		}
		if err := h.prepareVariables(def, opts.ResetNVRAM); err != nil {
			return err
		}
		h.lastRun++
		d.live, d.run, d.paused = def.xml, h.lastRun, opts.Paused
		d.guest.order, d.guest.stoppedItself = nil, false
		if d.memory != "" {
			d.memory = ""
			h.changed(d)
			return nil
		}
		h.rewind(d)
		h.raise(d, vm.DomainStarted)
		return nil
	})
}

// SignalDomain implements [vm.Domains].
func (h *Host) SignalDomain(ctx context.Context, uuid string, signal vm.Signal) error {
	return h.change(ctx, "SignalDomain", uuid, func(d *domain) error {
		if err := d.mustRun(); err != nil {
			return err
		}
		listens := !d.paused && !d.guest.ignoresACPI
		switch signal {
		case vm.SignalDestroy:
			h.stop(d)
		case vm.SignalShutdown:
			if listens {
				h.shutDown(d)
			}
		case vm.SignalReboot:
			if listens {
				h.reset(d)
			}
		case vm.SignalReset:
			h.reset(d)
		case vm.SignalRewind:
			h.rewind(d)
		case vm.SignalSuspend, vm.SignalResume:
			d.paused = signal == vm.SignalSuspend
			h.boot(d)
			h.changed(d)
		case vm.SignalSetupKey:
			d.enterSetup()
		case vm.SignalNMI:
			d.guest.print("NMI received\r\n")
		default:
			return fmt.Errorf("%w: signal %q", vm.ErrUnsupported, signal)
		}
		return nil
	})
}

// SetAutostart implements [vm.Domains].
func (h *Host) SetAutostart(ctx context.Context, uuid string, autostart bool) error {
	return h.change(ctx, "SetAutostart", uuid, func(d *domain) error {
		if d.saved == "" {
			return fmt.Errorf("%w: domain %s is transient", vm.ErrConflict, d.name)
		}
		d.autostart = autostart
		return nil
	})
}

// StoppedItself implements [vm.Domains].
func (h *Host) StoppedItself(ctx context.Context, uuid string) (bool, error) {
	return onDomain(ctx, h, "StoppedItself", uuid, func(d *domain) (bool, error) { return d.guest.stoppedItself, nil })
}

// DiscardMemory implements [vm.Domains].
func (h *Host) DiscardMemory(ctx context.Context, uuid string) error {
	return h.change(ctx, "DiscardMemory", uuid, func(d *domain) error { d.memory = ""; return nil })
}

// SetBootOrder implements [vm.Domains].
func (h *Host) SetBootOrder(ctx context.Context, uuid string, ids []string) error {
	return h.change(ctx, "SetBootOrder", uuid, func(d *domain) error {
		d.guest.order = append([]string{}, ids...)
		return d.mustRun()
	})
}

// SetLiveMetadata implements [vm.Domains].
func (h *Host) SetLiveMetadata(ctx context.Context, uuid, namespace, xml string) error {
	return h.change(ctx, "SetLiveMetadata", uuid, func(d *domain) error {
		if err := d.mustRun(); err != nil {
			return err
		}
		root, err := xmldoc.Parse(d.live, "domain")
		if err != nil {
			return err
		}
		doc := etree.NewDocument()
		if err := doc.ReadFromString(xml); err != nil {
			return fmt.Errorf("%w: %w", vm.ErrInvalid, err)
		}
		xmldoc.SetMetadata(root, namespace, doc.Root())
		d.live = xmldoc.String(root)
		h.changed(d)
		return nil
	})
}
