package sim

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/vino-bmc/vino-bmc/internal/domxml"
	"github.com/vino-bmc/vino-bmc/vm"
)

const variablesDir = "/var/lib/libvirt/qemu/nvram/"

var knownLoaders = []string{"/usr/share/OVMF/OVMF_CODE_4M.fd", "/usr/share/AAVMF/AAVMF_CODE.fd"}

// Firmware implements [vm.Hypervisor].
func (h *Host) Firmware(ctx context.Context, kind vm.DomainKind) (vm.FirmwareSupport, error) {
	return call(ctx, h, "Firmware", func() (vm.FirmwareSupport, error) {
		if h.opts.Firmware != nil {
			return *h.opts.Firmware, nil
		}
		secure := strings.Contains(kind.Machine, "q35") || kind.Arch == "aarch64"
		return vm.FirmwareSupport{
			UEFI: true, SecureBoot: secure, KeysByDefault: secure, ResetNVRAM: true, Loaders: knownLoaders,
			PlainStore: variablesDir + "sample_VARS.fd", SecureStore: variablesDir + "sample_VARS.fd",
		}, nil
	})
}

// storeOf returns the path of a domain's UEFI variables, or "" if it has none.
func storeOf(def *domxml.Domain) string {
	if !def.Firmware().UEFI {
		return ""
	}
	return cmp.Or(def.Firmware().Store, variablesDir+def.Name()+"_VARS.fd")
}

// prepareVariables can reset a store only from a template that the domain names or libvirt knows.
func (h *Host) prepareVariables(start definition, reset bool) error {
	if !reset {
		return nil
	}
	def, err := domxml.Parse(start.xml)
	if err != nil {
		return err
	}
	if fw := def.Firmware(); fw.Loader != "" && fw.Vars == "" && !slices.Contains(knownLoaders, fw.Loader) {
		return fmt.Errorf("unable to find any master var store for loader: %s", fw.Loader)
	}
	delete(h.variables, storeOf(def))
	return nil
}
