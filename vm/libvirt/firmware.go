package libvirt

import (
	"context"
	"regexp"
	"slices"

	"github.com/beevik/etree"
	golibvirt "github.com/digitalocean/go-libvirt"

	"github.com/vino-bmc/vino-bmc/internal/domxml"
	"github.com/vino-bmc/vino-bmc/internal/xmldoc"
	"github.com/vino-bmc/vino-bmc/vm"
)

// resetNVRAMSince is the first libvirt that can restore UEFI variables.
const resetNVRAMSince = 8_001_000

// Firmware implements [vm.Hypervisor]. Domain capabilities say nothing of keys,
// and of secure boot only on x86. So it also asks how libvirt would start a
// sample domain, which changes nothing on the host.
func (c *Client) Firmware(ctx context.Context, kind vm.DomainKind) (support vm.FirmwareSupport, err error) {
	err = c.do(ctx, slowCall, func(l *golibvirt.Libvirt) error {
		if support, err = capabilities(l, kind); err != nil || !support.UEFI {
			return err
		}
		var commands [3]string
		for i, keys := range []string{"", "no", "yes"} {
			// A refusal means that there is no such firmware.
			if commands[i], err = l.ConnectDomainXMLToNative("qemu-argv", sampleDomain(kind, keys), 0); err != nil && !hasReply(err) {
				return err
			}
		}
		if anyUEFI, plain, secure := commands[0], commands[1], commands[2]; anyUEFI != "" {
			support.SecureBoot, support.KeysByDefault = secure != "", secure == anyUEFI
			support.PlainStore, support.SecureStore = sampleStore.FindString(plain), sampleStore.FindString(secure)
		}
		return nil
	})
	return support, err
}

func capabilities(l *golibvirt.Libvirt, kind vm.DomainKind) (support vm.FirmwareSupport, _ error) {
	xml, err := l.ConnectGetDomainCapabilities(optional(kind.Emulator), optional(kind.Arch), optional(kind.Machine), optional(kind.Type), 0)
	if err != nil {
		return support, err
	}
	root, err := xmldoc.Parse(xml, "domainCapabilities")
	if err != nil {
		return support, err
	}
	values := func(path string) (texts []string) {
		for _, e := range root.FindElements(path + "/value") {
			texts = append(texts, xmldoc.Text(e))
		}
		return texts
	}
	version, err := l.ConnectGetLibVersion()
	return vm.FirmwareSupport{
		UEFI:       slices.Contains(values("os/enum[@name='firmware']"), "efi"),
		SecureBoot: slices.Contains(values("os/loader/enum[@name='secure']"), "yes"),
		Loaders:    values("os/loader"),
		ResetNVRAM: version >= resetNVRAMSince,
	}, err
}

// sampleStore finds the sample domain's variables in QEMU's command line.
var sampleStore = regexp.MustCompile(`/[^"=]*/vino-bmc-sample(_VARS\.\w+|\.json)`)

// sampleDomain asks for UEFI with or without keys or, if keys is empty, for any.
func sampleDomain(kind vm.DomainKind, keys string) string {
	root := etree.NewElement("domain")
	root.CreateAttr("type", kind.Type)
	xmldoc.Add(root, "name").SetText("vino-bmc-sample")
	xmldoc.Add(root, "uuid").SetText("76696e6f-0000-4000-8000-000000000000")
	xmldoc.Add(root, "memory", "unit", "MiB").SetText("256")
	os := xmldoc.Add(root, "os", "firmware", "efi")
	xmldoc.Add(os, "type", "arch", kind.Arch, "machine", kind.Machine).SetText("hvm")
	if keys != "" {
		domxml.RequestKeys(os, keys == "yes")
	}
	xmldoc.Ensure(root, "features", "acpi")
	if kind.Emulator != "" {
		xmldoc.Ensure(root, "devices", "emulator").SetText(kind.Emulator)
	}
	return xmldoc.String(root)
}

func optional(value string) golibvirt.OptString {
	if value == "" {
		return nil
	}
	return golibvirt.OptString{value}
}
