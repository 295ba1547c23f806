package libvirt

import (
	"context"
	"slices"

	golibvirt "github.com/digitalocean/go-libvirt"

	"github.com/vino-bmc/vino-bmc/internal/xmldoc"
	"github.com/vino-bmc/vino-bmc/vm"
)

// resetNVRAMSince is the first libvirt that can restore UEFI variables.
const resetNVRAMSince = 8_001_000

// HostInfo implements [vm.Hypervisor].
func (c *Client) HostInfo(ctx context.Context) (vm.HostInfo, error) {
	e := c.endpoint
	info := vm.HostInfo{Local: e.transport == "unix", Session: e.session(), ImagesDir: e.imagesDir()}
	err := c.do(ctx, slowCall, func(l *golibvirt.Libvirt) error {
		version, err := l.ConnectGetLibVersion()
		if info.Version = int(version); err == nil {
			info.Capabilities, err = l.ConnectGetCapabilities()
		}
		return err
	})
	return info, err
}

// Firmware implements [vm.Hypervisor].
func (c *Client) Firmware(ctx context.Context, kind vm.DomainKind) (vm.FirmwareSupport, error) {
	return ask(ctx, c, func(l *golibvirt.Libvirt) (support vm.FirmwareSupport, _ error) {
		xml, err := l.ConnectGetDomainCapabilities(optional(kind.Emulator), optional(kind.Arch), optional(kind.Machine), optional(kind.Type), 0)
		if err != nil {
			return support, err
		}
		root, err := xmldoc.Parse(xml, "domainCapabilities")
		if err != nil {
			return support, err
		}
		offers := func(enum, value string, path ...string) bool {
			var values []string
			for _, e := range xmldoc.Children(xmldoc.Child(root, path...), "enum") {
				if xmldoc.Attr(e, "name") == enum {
					for _, v := range xmldoc.Children(e, "value") {
						values = append(values, xmldoc.Text(v))
					}
				}
			}
			return slices.Contains(values, value)
		}
		version, err := l.ConnectGetLibVersion()
		return vm.FirmwareSupport{
			UEFI:       offers("firmware", "efi", "os"),
			SecureBoot: offers("secure", "yes", "os", "loader"),
			ResetNVRAM: version >= resetNVRAMSince,
		}, err
	})
}

func optional(value string) golibvirt.OptString {
	if value == "" {
		return nil
	}
	return golibvirt.OptString{value}
}
