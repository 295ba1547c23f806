package libvirt

import (
	"context"
	"fmt"
	"time"

	golibvirt "github.com/digitalocean/go-libvirt"
	"github.com/google/uuid"

	"github.com/vino-bmc/vino-bmc/vm"
)

// domainRef needs no lookup: the daemon finds a domain by its UUID alone.
func domainRef(id string) (golibvirt.Domain, error) {
	parsed, err := uuid.Parse(id)
	if err != nil {
		return golibvirt.Domain{}, fmt.Errorf("domain %q: %w", id, vm.ErrNotFound)
	}
	return golibvirt.Domain{UUID: golibvirt.UUID(parsed)}, nil
}

func (c *Client) onDomain(ctx context.Context, limit time.Duration, id string, fn func(*golibvirt.Libvirt, golibvirt.Domain) error) error {
	domain, err := domainRef(id)
	if err != nil {
		return err
	}
	return c.do(ctx, limit, func(l *golibvirt.Libvirt) error { return fn(l, domain) })
}

func describe(d golibvirt.Domain) vm.Domain {
	domain := vm.Domain{UUID: uuid.UUID(d.UUID).String(), Name: d.Name, Power: vm.PowerOff}
	if d.ID > 0 {
		domain.Power, domain.Run = vm.PowerOn, int(d.ID)
	}
	return domain
}

// ListDomains implements [vm.Domains].
func (c *Client) ListDomains(ctx context.Context) ([]vm.Domain, error) {
	return ask(ctx, c, func(l *golibvirt.Libvirt) ([]vm.Domain, error) {
		all, _, err := l.ConnectListAllDomains(1, 0)
		if err != nil {
			return nil, err
		}
		// Only the few unusual domains need calls of their own.
		unusual := map[golibvirt.UUID]bool{}
		for _, filter := range []golibvirt.ConnectListAllDomainsFlags{golibvirt.ConnectListDomainsPaused, golibvirt.ConnectListDomainsTransient} {
			matches, _, err := l.ConnectListAllDomains(1, filter)
			if err != nil {
				return nil, err
			}
			for _, d := range matches {
				unusual[d.UUID] = true
			}
		}
		starters, _, err := l.ConnectListAllDomains(1, golibvirt.ConnectListDomainsAutostart)
		if err != nil {
			return nil, err
		}
		autostart := map[golibvirt.UUID]bool{}
		for _, d := range starters {
			autostart[d.UUID] = true
		}
		domains := make([]vm.Domain, 0, len(all))
		for _, d := range all {
			domain := describe(d)
			if unusual[d.UUID] {
				if domain, err = lookup(l, d); golibvirt.IsNotFound(err) {
					continue
				} else if err != nil {
					return nil, err
				}
			}
			domain.Autostart = autostart[d.UUID]
			domains = append(domains, domain)
		}
		return domains, nil
	})
}

// LookupDomain implements [vm.Domains].
func (c *Client) LookupDomain(ctx context.Context, id string) (domain vm.Domain, err error) {
	err = c.onDomain(ctx, quickCall, id, func(l *golibvirt.Libvirt, d golibvirt.Domain) (err error) {
		if domain, err = lookup(l, d); err != nil {
			return err
		}
		autostart, err := l.DomainGetAutostart(d)
		domain.Autostart = autostart != 0
		return err
	})
	return domain, err
}

func lookup(l *golibvirt.Libvirt, ref golibvirt.Domain) (vm.Domain, error) {
	d, err := l.DomainLookupByUUID(ref.UUID)
	domain := describe(d)
	if err != nil || domain.Power == vm.PowerOff {
		return domain, err
	}
	state, reason, err := l.DomainGetState(d, 0)
	if err != nil {
		return domain, err
	}
	// QEMU is also paused for a moment while it starts or reboots.
	passing := reason == int32(golibvirt.DomainPausedStartingUp) || reason == int32(golibvirt.DomainPausedShuttingDown)
	if state == int32(golibvirt.DomainPaused) && !passing {
		domain.Power = vm.PowerPaused
	}
	domain.Launching = state == int32(golibvirt.DomainPaused) && reason == int32(golibvirt.DomainPausedStartingUp)
	persistent, err := l.DomainIsPersistent(d)
	domain.Transient = persistent == 0
	return domain, err
}

// DomainXML implements [vm.Domains].
func (c *Client) DomainXML(ctx context.Context, id string, flags vm.XMLFlags) (xml string, err error) {
	if flags&vm.XMLMemory != 0 {
		return c.memoryXML(ctx, id)
	}
	var rpcFlags golibvirt.DomainXMLFlags
	if flags&vm.XMLSaved != 0 {
		rpcFlags |= golibvirt.DomainXMLInactive
	}
	if flags&vm.XMLSecure != 0 {
		rpcFlags |= golibvirt.DomainXMLSecure
	}
	err = c.onJob(ctx, quickCall, id, func(l *golibvirt.Libvirt, d golibvirt.Domain) (err error) {
		xml, err = l.DomainGetXMLDesc(d, rpcFlags)
		return err
	})
	return xml, err
}

// DefineDomain implements [vm.Domains]. A daemon's first one probes QEMU, which is slow.
func (c *Client) DefineDomain(ctx context.Context, xml string) error {
	return c.do(ctx, slowCall, func(l *golibvirt.Libvirt) error {
		_, err := l.DomainDefineXML(xml)
		return err
	})
}

// UndefineDomain implements [vm.Domains].
func (c *Client) UndefineDomain(ctx context.Context, id string) error {
	const common = golibvirt.DomainUndefineManagedSave | golibvirt.DomainUndefineSnapshotsMetadata
	return c.onDomain(ctx, quickCall, id, func(l *golibvirt.Libvirt, d golibvirt.Domain) error {
		err := l.DomainUndefineFlags(d, common|golibvirt.DomainUndefineNvram|golibvirt.DomainUndefineCheckpointsMetadata)
		if hasCode(err, golibvirt.ErrInvalidArg) { // Only QEMU's driver knows all the flags.
			err = l.DomainUndefineFlags(d, common)
		}
		return err
	})
}

// StartDomain implements [vm.Domains].
func (c *Client) StartDomain(ctx context.Context, id string, opts vm.StartOptions) error {
	var flags golibvirt.DomainCreateFlags
	if opts.ResetNVRAM {
		flags |= golibvirt.DomainStartResetNvram
	}
	if opts.Paused {
		flags |= golibvirt.DomainStartPaused
	}
	return c.onDomain(ctx, slowCall, id, func(l *golibvirt.Libvirt, d golibvirt.Domain) (err error) {
		_, err = l.DomainCreateWithFlags(d, uint32(flags))
		if hasCode(err, golibvirt.ErrNoNetwork) || hasCode(err, golibvirt.ErrNoStoragePool) || hasCode(err, golibvirt.ErrNoStorageVol) {
			return &daemonError{vm.ErrConflict, "libvirt: " + err.Error()} // It is not the domain that is missing.
		}
		return err
	})
}

// SignalDomain implements [vm.Domains].
func (c *Client) SignalDomain(ctx context.Context, id string, signal vm.Signal) error {
	if signal == vm.SignalDestroy { // It kills QEMU first, which ends any job.
		return c.onDomain(ctx, slowCall, id, (*golibvirt.Libvirt).DomainDestroy)
	}
	return c.onJob(ctx, slowCall, id, func(l *golibvirt.Libvirt, d golibvirt.Domain) error {
		switch signal {
		case vm.SignalShutdown:
			return l.DomainShutdown(d)
		case vm.SignalReboot:
			return l.DomainReboot(d, 0)
		case vm.SignalReset:
			return l.DomainReset(d, 0)
		case vm.SignalRewind:
			return c.rewind(l, d)
		case vm.SignalSuspend:
			return l.DomainSuspend(d)
		case vm.SignalResume:
			return l.DomainResume(d)
		case vm.SignalSetupKey:
			const linuxF2 = 60
			return l.DomainSendKey(d, uint32(golibvirt.KeycodeSetLinux), 0, []uint32{linuxF2}, 0)
		case vm.SignalNMI:
			return l.DomainInjectNmi(d, 0)
		default:
			return fmt.Errorf("%w: signal %q", vm.ErrUnsupported, signal)
		}
	})
}

// SetAutostart implements [vm.Domains].
func (c *Client) SetAutostart(ctx context.Context, id string, autostart bool) error {
	var value int32
	if autostart {
		value = 1
	}
	return c.onJob(ctx, quickCall, id, func(l *golibvirt.Libvirt, d golibvirt.Domain) error {
		return l.DomainSetAutostart(d, value)
	})
}

// StoppedItself implements [vm.Domains].
func (c *Client) StoppedItself(ctx context.Context, id string) (stopped bool, err error) {
	err = c.onDomain(ctx, quickCall, id, func(l *golibvirt.Libvirt, d golibvirt.Domain) error {
		state, reason, err := l.DomainGetState(d, 0)
		stopped = state == int32(golibvirt.DomainShutoff) && reason == int32(golibvirt.DomainShutoffShutdown)
		return err
	})
	return stopped, err
}

// SetLiveMetadata implements [vm.Domains].
func (c *Client) SetLiveMetadata(ctx context.Context, id, namespace, xml string) error {
	return c.onJob(ctx, quickCall, id, func(l *golibvirt.Libvirt, d golibvirt.Domain) error {
		return l.DomainSetMetadata(d, int32(golibvirt.DomainMetadataElement), optional(xml), optional("vino"), optional(namespace), golibvirt.DomainAffectLive)
	})
}

// ChangeDisk implements [vm.Domains]. It opens a tray that the guest has locked.
func (c *Client) ChangeDisk(ctx context.Context, id string, op vm.DiskOp, xml string) error {
	const live = golibvirt.DomainDeviceModifyLive
	return c.onJob(ctx, slowCall, id, func(l *golibvirt.Libvirt, d golibvirt.Domain) error {
		switch op {
		case vm.DiskAttach:
			return l.DomainAttachDeviceFlags(d, xml, uint32(live))
		case vm.DiskDetach:
			return l.DomainDetachDeviceFlags(d, xml, uint32(live))
		case vm.DiskUpdate:
			return l.DomainUpdateDeviceFlags(d, xml, live|golibvirt.DomainDeviceModifyForce)
		default:
			return fmt.Errorf("%w: disk operation %q", vm.ErrUnsupported, op)
		}
	})
}

// DiskSize implements [vm.Domains].
func (c *Client) DiskSize(ctx context.Context, id, target string) (int64, error) {
	var capacity uint64
	err := c.onJob(ctx, quickCall, id, func(l *golibvirt.Libvirt, d golibvirt.Domain) (err error) {
		_, capacity, _, err = l.DomainGetBlockInfo(d, target, 0)
		return err
	})
	return int64(capacity), err
}
