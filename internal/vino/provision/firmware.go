package provision

import (
	"context"

	"github.com/vino-bmc/vino-bmc/internal/domxml"
	v1 "github.com/vino-bmc/vino-bmc/k8s/api/v1"
	"github.com/vino-bmc/vino-bmc/vm"
)

func bootModeOf(fw vm.Firmware) v1.BootMode {
	switch {
	case fw.Mode != vm.ModeUEFI:
		return v1.BootLegacy
	case fw.SecureBoot:
		return v1.BootUEFISecure
	}
	return v1.BootUEFI
}

// existingBootMode is the one in a domain's mark or, for one that is about to
// be adopted, what the BMC reports.
func (p *Plan) existingBootMode(ctx context.Context, m *machine) (v1.BootMode, error) {
	if m.old.BootMode != "" {
		return m.old.BootMode, nil
	}
	if err := p.await(ctx, m.domain); err != nil {
		return "", err
	}
	seen, err := p.host.fleet.Machine(m.domain.UUID)
	if err != nil {
		return "", err
	}
	return bootModeOf(seen.Firmware), nil
}

// chooseFirmware gives a new domain its role's firmware, unless its base has
// that, and returns its boot mode. Secure boot starts off: Ironic first boots
// an unsigned iPXE, and turns secure boot on for the instance.
func (p *Plan) chooseFirmware(def *domxml.Domain, mode v1.BootMode) v1.BootMode {
	fw, _ := p.host.fleet.FirmwareOf(def.String()) // What it cannot read, libvirt refuses.
	base := bootModeOf(fw)
	if mode == "" && (def.Kind().Arch != "aarch64" || base != v1.BootLegacy) {
		return base
	}
	if mode == "" {
		mode = v1.BootUEFI
	}
	if mode == base {
		return mode
	}
	if mode == v1.BootLegacy {
		def.TakeFirmware()
	} else {
		def.SetUEFI(domxml.UEFI{})
	}
	return mode
}
