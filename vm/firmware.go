package vm

import (
	"cmp"
	"errors"

	"github.com/vino-bmc/vino-bmc/vm/internal/domxml"
)

// firmware returns the firmware of the next boot, and that of the running guest.
func (v *view) firmware(opts Options) (next, running Firmware) {
	saved := v.saved.Firmware()
	next = opts.firmwareOf(saved)
	if v.live == nil {
		return next, next
	}
	running = opts.firmwareOf(v.live.Firmware())
	if saved.Undecided && running.Mode == ModeUEFI {
		next = running // Only a start shows what libvirt picks.
	}
	return next, running
}

func (o Options) firmwareOf(fw domxml.Firmware) Firmware {
	if !fw.UEFI {
		return Firmware{Mode: ModeLegacy}
	}
	return Firmware{Mode: ModeUEFI, SecureBoot: fw.Secure || o.SecureVars != "" && fw.Vars == o.SecureVars}
}

func (e *edit) setMode(mode BootMode) error {
	if e.saved.Firmware().UEFI == (mode == ModeUEFI) {
		return nil
	}
	e.needFreshStart()
	switch previous := e.state.UEFI; {
	case mode == ModeLegacy:
		if kind := e.saved.Kind(); !kind.X86() {
			return refuse(ErrUnsupported, "%s machines have no legacy BIOS", kind.Arch)
		}
		e.state.UEFI = e.saved.RemoveUEFI()
		return nil
	case previous != "":
		e.state.UEFI = ""
		return e.saved.RestoreUEFI(previous)
	default:
		return e.installUEFI(false)
	}
}

func (e *edit) setSecureBoot(enable bool) error {
	fw := e.saved.Firmware()
	switch {
	case !fw.UEFI && enable:
		return refuse(ErrConflict, "secure boot needs the UEFI boot mode")
	case !fw.UEFI, !fw.Undecided && e.fleet.opts.firmwareOf(fw).SecureBoot == enable:
		return nil
	}
	if err := e.installUEFI(enable); err != nil {
		return err
	}
	// The keys live among the variables, which were copied from the old template.
	return e.resetVariables()
}

func (e *edit) resetKeys(reset KeyReset) error {
	if !e.saved.Firmware().UEFI {
		return refuse(ErrConflict, "there are no secure boot keys in the legacy boot mode")
	}
	if reset == KeysDeleted {
		if err := e.setSecureBoot(false); err != nil {
			return err
		}
	}
	return e.resetVariables()
}

func (e *edit) resetVariables() error {
	support, err := e.firmwareSupport()
	if err != nil {
		return err
	}
	if !support.ResetNVRAM {
		return refuse(ErrUnsupported, "changing the secure boot keys needs libvirt 8.1 or later")
	}
	// Drivers other than QEMU's have no variables, and refuse the flag.
	if kind := e.saved.Kind(); kind.Type == "kvm" || kind.Type == "qemu" {
		e.state.ResetNVRAM = true
	}
	e.needFreshStart()
	return nil
}

// installUEFI refuses firmware that the host lacks, since libvirt may accept
// the definition and fail only at the next start.
func (e *edit) installUEFI(secure bool) error {
	kind, opts := e.saved.Kind(), e.fleet.opts
	fw := domxml.UEFI{Secure: secure}
	if kind.X86() {
		fw.Vars = opts.PlainVars
		if secure {
			fw.Vars = opts.SecureVars
		}
	}
	if secure && kind.I440FX() && kind.Machine != "" {
		return refuse(ErrUnsupported, "secure boot needs a q35 machine, and %s is %s", e.domain.Name, kind.Machine)
	}
	// A loader alone says nothing about keys, so it cannot turn them on or off.
	if current := e.saved.Firmware(); !current.Autoselected && (fw.Vars != "" || !current.UEFI) {
		fw.Loader = opts.Loaders[kind.Arch]
		if current.UEFI {
			fw.Loader = cmp.Or(fw.Loader, current.Loader) // libvirt's own choice would ignore the template.
		}
	}
	if fw.Loader == "" {
		switch support, err := e.firmwareSupport(); {
		case err != nil:
			return err
		case !support.UEFI:
			return refuse(ErrUnsupported, "the host has no UEFI firmware for %s %s; install its OVMF or AAVMF package", kind.Arch, kind.Machine)
		case secure && !support.SecureBoot:
			return refuse(ErrUnsupported, "the host has no secure boot firmware for %s %s", kind.Arch, kind.Machine)
		}
	}
	e.saved.SetUEFI(fw)
	return nil
}

// firmwareSupport leaves the verdict to libvirt's define where the driver cannot say.
func (e *edit) firmwareSupport() (FirmwareSupport, error) {
	support, err := e.fleet.hv.Firmware(e.ctx, DomainKind(e.saved.Kind()))
	if errors.Is(err, ErrUnsupported) {
		return FirmwareSupport{UEFI: true, SecureBoot: true, ResetNVRAM: true}, nil
	}
	return support, err
}
