package vm

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/vino-bmc/vino-bmc/internal/domxml"
)

// A machine has up to three firmwares: legacy, and UEFI without and with secure
// boot. The keys live among the UEFI variables, so each UEFI has a store of its
// own. A change sets the firmware in use aside, and switching back finds it as it was.

var (
	bothModes  = []BootMode{ModeUEFI, ModeLegacy}
	uefiOnly   = bothModes[:1]
	legacyOnly = bothModes[1:]
)

// askFirmware assumes support where the driver cannot say. A define then fails if there is none.
func (f *Fleet) askFirmware(ctx context.Context, kind domxml.Kind) (FirmwareSupport, error) {
	support, err := f.hv.Firmware(ctx, DomainKind(kind))
	if errors.Is(err, ErrUnavailable) || ctx.Err() != nil {
		return support, cmp.Or(err, ctx.Err())
	} else if err != nil {
		support = FirmwareSupport{UEFI: true, SecureBoot: true, ResetNVRAM: true}
	}
	f.firmware.Store(kind, support)
	return support, nil
}

// knownFirmware asks only once for each kind of domain, so it serves reads.
func (f *Fleet) knownFirmware(ctx context.Context, kind domxml.Kind) (FirmwareSupport, error) {
	if support, ok := f.firmware.Load(kind); ok {
		return support.(FirmwareSupport), nil
	}
	return f.askFirmware(ctx, kind)
}

// FirmwareOf tells what [Machine.Firmware] would be for a definition that libvirt has yet to get.
func (f *Fleet) FirmwareOf(xml string) (Firmware, error) {
	def, err := domxml.Parse(xml)
	if err != nil {
		return Firmware{}, refuse(ErrInvalid, "%v", err)
	}
	support, err := f.knownFirmware(f.ctx, def.Kind())
	return (&view{support: support}).firmwareOf(def, f.opts), err
}

// firmware returns the firmware of the next boot, and that of the running guest.
func (v *view) firmware(opts Options) (next, running Firmware) {
	next = v.firmwareOf(v.saved, opts)
	if v.live == nil {
		return next, next
	}
	return next, v.firmwareOf(v.live, opts)
}

func (v *view) firmwareOf(def *domxml.Domain, opts Options) Firmware {
	fw := def.Firmware()
	if !fw.UEFI {
		return Firmware{Mode: ModeLegacy}
	}
	secure := fw.Secure || fw.Undecided && v.support.KeysByDefault || opts.SecureVars != "" && fw.Vars == opts.SecureVars
	return Firmware{Mode: ModeUEFI, SecureBoot: secure}
}

// bootModes returns the modes that the machine has or can be given. Only a PC
// has a BIOS, but any machine can go back to what it had before UEFI.
func (v *view) bootModes(opts Options) []BootMode {
	kind, uefi := v.saved.Kind(), v.saved.Firmware().UEFI
	switch {
	case uefi && !kind.X86() && v.state.Legacy == nil:
		return uefiOnly
	case !uefi && !v.support.UEFI && v.state.UEFI == nil && opts.Loaders[kind.Arch] == "":
		return legacyOnly
	default:
		return bothModes
	}
}

// dropCopiedFirmware keeps a copy of a domain from using or deleting the original's variables.
func (v *view) dropCopiedFirmware() {
	for _, aside := range []**domxml.SetAside{&v.state.UEFI, &v.state.OtherUEFI} {
		if *aside != nil && (*aside).Owner != "" && (*aside).Owner != v.domain.UUID {
			*aside = nil
		}
	}
}

// switchFirmware sets the firmware aside in one place, and takes that from
// another, if there is any.
func (e *edit) switchFirmware(to, from **domxml.SetAside) (found bool, _ error) {
	next := *from
	*from, *to = nil, e.saved.TakeFirmware()
	(*to).Owner, (*to).ResetNVRAM, e.state.ResetNVRAM = e.domain.UUID, e.state.ResetNVRAM, false
	e.needFreshStart()
	if next == nil {
		return false, nil
	}
	e.state.ResetNVRAM = next.ResetNVRAM
	return true, e.saved.PutFirmware(next)
}

func (e *edit) setMode(mode BootMode) error {
	old := e.saved.Firmware()
	switch {
	case old.UEFI == (mode == ModeUEFI):
		return nil
	case mode == ModeUEFI:
		if found, err := e.switchFirmware(&e.state.Legacy, &e.state.UEFI); found || err != nil {
			return err
		}
		return e.installUEFI(old, false)
	case !slices.Contains(e.bootModes(e.fleet.opts), ModeLegacy):
		return refuse(ErrUnsupported, "%s machines have no legacy BIOS", e.saved.Kind().Arch)
	default:
		_, err := e.switchFirmware(&e.state.UEFI, &e.state.Legacy)
		return err
	}
}

func (e *edit) secureBoot() bool { return e.firmwareOf(e.saved, e.fleet.opts).SecureBoot }

func (e *edit) setSecureBoot(enable bool) error {
	old := e.saved.Firmware()
	if e.secureBoot() == enable {
		return nil
	} else if !old.UEFI {
		return refuse(ErrConflict, "secure boot needs the UEFI boot mode")
	}
	// What was set aside may not be the opposite any more, after the user's own edit.
	found, err := e.switchFirmware(&e.state.OtherUEFI, &e.state.OtherUEFI)
	if err != nil || found && e.secureBoot() == enable {
		return err
	}
	return e.installUEFI(old, enable)
}

func (e *edit) resetKeys(reset KeyReset) error {
	fw := e.saved.Firmware()
	switch {
	case !fw.UEFI:
		return refuse(ErrConflict, "there are no secure boot keys in the legacy boot mode")
	case reset == KeysDeleted && e.secureBoot():
		return e.setSecureBoot(false)
	case !e.saved.Kind().QEMU():
		return nil // Other drivers have no variables.
	}
	switch support, err := e.fleet.askFirmware(e.ctx, e.saved.Kind()); {
	case err != nil:
		return err
	case !support.ResetNVRAM:
		return refuse(ErrUnsupported, "resetting the secure boot keys needs libvirt 8.1 or later")
	case fw.Unresettable || fw.Loader != "" && fw.Vars == "" && !slices.Contains(support.Loaders, fw.Loader):
		return refuse(ErrUnsupported, "the UEFI variables of %s have no template to be reset from", e.domain.Name)
	}
	e.state.ResetNVRAM = true
	e.needFreshStart()
	return nil
}

// installUEFI replaces old. It refuses firmware that the host lacks, since
// libvirt may accept the definition and fail only at the next start.
func (e *edit) installUEFI(old domxml.Firmware, secure bool) error {
	kind := e.saved.Kind()
	if secure && kind.X86() && !kind.Q35() && kind.Machine != "" {
		return refuse(ErrUnsupported, "secure boot needs a q35 machine, and %s is %s", e.domain.Name, kind.Machine)
	}
	support, err := e.fleet.askFirmware(e.ctx, kind)
	if err != nil {
		return err
	}
	fw := e.fleet.opts.namedUEFI(kind, old, secure)
	sample := support.sampleStore(secure)
	switch {
	case fw.Loader != "": // Named templates are raw, whatever libvirt would choose.
		if sample = cmp.Or(old.Store, sample); sample != "" {
			sample = path.Join(path.Dir(sample), "VARS.fd")
		}
	case !support.UEFI:
		return refuse(ErrUnsupported, "the host has no UEFI firmware for %s %s; install its OVMF or AAVMF package", kind.Arch, kind.Machine)
	case secure && !support.SecureBoot:
		return refuse(ErrUnsupported, "the host has no secure boot firmware for %s %s", kind.Arch, kind.Machine)
	}
	if fw.Store = ownStore(sample, e.domain.UUID, secure); fw.Store == "" && old.UEFI && old.Store == "" && kind.QEMU() {
		return refuse(ErrUnsupported, "libvirt does not tell where it keeps UEFI variables; give %s an <nvram> path", e.domain.Name)
	}
	e.saved.SetUEFI(fw)
	return nil
}

// namedUEFI returns the files that the options name. Without a loader, libvirt selects them.
func (o Options) namedUEFI(kind domxml.Kind, old domxml.Firmware, secure bool) domxml.UEFI {
	fw := domxml.UEFI{Secure: secure}
	if kind.X86() {
		if fw.Vars = o.PlainVars; secure {
			fw.Vars = o.SecureVars
		}
	}
	switch {
	case !old.UEFI:
		fw.Loader = o.Loaders[kind.Arch]
	case old.Loader == "" || fw.Vars == "": // A loader alone cannot turn keys on or off.
	case secure && old.NoSecureBoot:
		fw.Loader = o.Loaders[kind.Arch]
	default:
		fw.Loader = cmp.Or(o.Loaders[kind.Arch], old.Loader) // libvirt's own choice would ignore the template.
	}
	return fw
}

func (s FirmwareSupport) sampleStore(secure bool) string {
	if secure {
		return s.SecureStore
	}
	return s.PlainStore
}

// ownStore returns a path like sample. libvirt's own goes by the domain's name,
// so it may hold the variables of an earlier or a renamed domain.
func ownStore(sample, uuid string, secure bool) string {
	if sample == "" {
		return ""
	}
	name := uuid + "_VARS"
	if secure {
		name += ".secure"
	}
	return path.Join(path.Dir(sample), name+path.Ext(sample))
}

// giveOwnStore is for a new domain that leaves its variables' path to libvirt.
func (f *Fleet) giveOwnStore(ctx context.Context, def *domxml.Domain, uuid string) error {
	fw := def.Firmware()
	if !fw.UEFI || fw.Store != "" || fw.Unresettable {
		return nil
	}
	support, err := f.knownFirmware(ctx, def.Kind())
	secure := fw.Secure || fw.Undecided && support.KeysByDefault
	sample := support.sampleStore(secure)
	if fw.Loader == "" || path.Ext(sample) == path.Ext(fw.Loader) {
		def.SetStore(ownStore(sample, uuid, secure))
	}
	return err
}

// undefine removes the domain with all its UEFI variables. libvirt deletes only
// those that a definition names, so each firmware that was set aside gets one.
func (e *edit) undefine() error {
	hv, uuid := e.fleet.hv, e.domain.UUID
	if err := hv.UndefineDomain(e.ctx, uuid); err != nil {
		return err
	}
	for _, aside := range []*domxml.SetAside{e.state.UEFI, e.state.OtherUEFI} {
		if aside == nil || e.saved.PutFirmware(aside) != nil {
			continue
		}
		// A path that the user chose may serve another domain too.
		store := e.saved.Firmware().Store
		if name := path.Base(store); store != "" && !strings.HasPrefix(name, uuid) && !strings.HasPrefix(name, e.domain.Name+"_VARS") {
			continue
		}
		if err := hv.DefineDomain(e.ctx, e.saved.String()); err != nil {
			e.fleet.opts.Logger.Warn("cannot delete a store of UEFI variables", "machine", e.domain.Name, "path", store, "error", err)
		} else if err := hv.UndefineDomain(e.ctx, uuid); err != nil {
			return err
		}
	}
	return nil
}
